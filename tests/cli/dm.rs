use crate::common::*;

#[test]
fn a_bad_file_is_refused_with_its_line() {
    let controller = |guid: u32| format!("[[controller]]\nguid = {guid}\nid = 'x'\n");
    let file = tempfile::NamedTempFile::new().unwrap();
    for (content, refusal) in [
        (controller(1) + &controller(1), "line 5: duplicate GUID 0000:0000:0000:0001"),
        ((1..=17).map(controller).collect(), "line 49: too many controllers"),
        (
            controller(1) + &format!("[[controller.service]]\nname = '{}'\nid = 1", "n".repeat(41)),
            "line 5: the name is too long",
        ),
        (controller(1) + "slot = 17", "line 4: slot 17"),
        (controller(1) + "vendor = 1", "line 4: unknown field `vendor`"),
        ("[[controller]]\nid = 'x'\nguid = 'bfa0z'".into(), "line 3: expected a number"),
    ] {
        std::fs::write(&file, content).unwrap();
        ibv("dm serve").arg(file.path()).run().exits(2).says(refusal);
    }
}
