use crate::common::*;

#[test]
fn the_manual_has_a_row_for_each_check() {
    let manual = std::fs::read_to_string(format!("{ROOT}/docs/testing.md")).unwrap();
    let checks = ibv("selftest --list --json").run().ok().json()["checks"].take();
    for name in column(&checks, "name").as_array().unwrap() {
        assert!(manual.contains(&format!("`{}`", name.as_str().unwrap())), "{name}");
    }
}

#[test]
fn a_name_picks_a_check_or_a_group() {
    let checks =
        ibv("selftest --list --json mr.relaxed cq. srq").run().ok().json()["checks"].take();
    assert_eq!(column(&checks, "name"), serde_json::json!(["mr.relaxed", "srq", "cq.channel"]));
    ibv("selftest qp.r").run().exits(2).says("no check is called 'qp.r'");
}

#[test]
fn the_help_says_what_monitoring_will_see() {
    let help = ibv("selftest --help").run().ok();
    help.says("qkey_viol_cntr").says("req_remote_access_errors").says("239.255.47.0/24");
}

#[test]
fn completion_offers_the_checks_and_their_groups() {
    let script = "source <($IBV completions bash); COMP_WORDS=(ibv selftest sen); COMP_CWORD=2
                  _ibv ibv sen selftest; echo ${COMPREPLY[*]}";
    let offered = shell(script).run().ok().stdout;
    assert_eq!(offered, "send send.fence send.inline send.signaled send.solicited\n");
}
