use crate::common::*;

#[test]
fn a_bad_group_or_size_is_refused_before_anything_is_sent() {
    ibv("mcast send 127.0.0.1").run().exits(2).says("127.0.0.1 is not a multicast address");
    ibv("mcast recv ::1").run().exits(2).says("is not a multicast address");
    ibv("mcast send 239.1.1.1 -s 8").run().exits(2).says("needs 24 bytes");
}

#[test]
fn a_refusal_names_this_commands_own_flag() {
    let ran = ibv("mcast send 239.1.1.1 -n 0").run().exits(2).says("--count must be at least 1");
    assert!(!ran.stderr.contains("pingpong"));
}

#[test]
fn a_receivers_help_has_none_of_the_senders_flags() {
    let send = ibv("mcast send --help").run().ok().stdout;
    let recv = ibv("mcast recv --help").run().ok().stdout;
    for flag in ["--size", "--rate", "--send-only"] {
        assert!(send.contains(flag) && !recv.contains(flag), "{flag}");
    }
}
