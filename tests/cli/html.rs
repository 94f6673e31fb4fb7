use crate::common::tree::Tree;
use crate::common::*;

const MARKUP: &str = "<script>alert(1)</script>\"><img src=//x>&amp;\x1b[2J";

#[track_caller]
fn page(ran: Ran) -> String {
    let page = ran.stdout;
    assert!(page.starts_with("<!DOCTYPE html>") && page.ends_with("</html>\n"), "{page}");
    for fetches in ["<script", "<link", "<img", "url(", "@import", "href="] {
        assert!(!page.contains(fetches), "{fetches} in {page}");
    }
    page
}

#[test]
fn each_report_is_a_page_with_the_same_exit_status() {
    for (command, words) in [
        ("devices", "<td>mlx5_2/1</td>"),
        ("devinfo -v", "<dt>max_qp</dt>"),
        ("gid", "::ffff:10.40.0.17"),
        ("pkey", "0x8001"),
        ("counters", "symbol_error"),
        ("doctor", "port.down"),
        ("pingpong -n 20", "class=\"histogram\""),
        ("selftest --list", "qp.rc"),
    ] {
        let status = ibv(&format!("--demo {command}")).run().code.unwrap();
        let page = page(ibv(&format!("--demo {command} --html")).run().exits(status));
        assert!(page.contains(words), "no {words} in {page}");
    }
}

#[test]
fn the_page_of_doctor_stands_alone() {
    let page = page(ibv("--demo doctor --html").run());
    for words in ["ibv doctor on gpu-017", "2026-03-14T03:07:00Z", "<h2>Ports", "stack.uverbs"] {
        assert!(page.contains(words), "no {words} in {page}");
    }
}

#[test]
fn markup_from_a_device_stays_text() {
    let tree = Tree::new();
    tree.infiniband(0);
    for file in ["node_desc", "fw_ver", "board_id"] {
        std::fs::write(tree.path(&format!("class/infiniband/mlx5_0/{file}")), MARKUP).unwrap();
    }
    let escaped =
        "&lt;script&gt;alert(1)&lt;/script&gt;&quot;&gt;&lt;img src=//x&gt;&amp;amp;\\x1b";
    for command in ["devinfo --html", "devices --html", "doctor --html"] {
        assert!(page(tree.ibv(command).run()).contains(escaped), "{command}");
    }
}

#[test]
fn a_failure_is_a_page_and_is_told_on_stderr_too() {
    let ran = ibv("--demo devices --html -d <b>").run().exits(2);
    assert!(ran.stderr.contains("no device is called '<b>'"));
    assert!(page(ran).contains("no device is called '&lt;b&gt;'"));
}

#[test]
fn what_is_no_report_refuses_html() {
    for command in ["asyncwatch", "snapshot", "doctor --env", "completions bash"] {
        ibv(&format!("--demo --html {command}"))
            .run()
            .exits(2 + i32::from(command == "doctor --env"))
            .says("has no HTML form");
    }
    ibv("--demo --html devices --json").run().exits(2).says("--json and --html each name a format");
    ibv("--demo --html counters --prometheus").run().exits(2).says("each name a format");
}
