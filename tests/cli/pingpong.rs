use crate::common::*;

#[test]
fn what_does_not_apply_is_refused_by_name() {
    for (arguments, refusal) in [
        ("--transport ud --op write", "UD has no RDMA write"),
        ("--transport uc --op read", "UC has no RDMA read"),
        ("--transport uc --send-flags fence", "the send flag fence applies to RC, not to UC"),
        ("--op read --send-flags inline", "the send flag inline applies to send and write"),
        ("--op read --send-flags solicited", "the send flag solicited applies to send and write"),
        ("--cm --transport srq", "--cm connects RC and UD, not SRQ"),
        ("-q 4", "--num-qp applies to SRQ"),
        ("-n 0", "--iters is at least 1"),
        ("-s 65MiB", "--size is at most 64 MiB"),
        ("-m 1000", "an MTU is 256"),
        ("--stock --sweep", "cannot take part in --sweep"),
    ] {
        let json = ibv(&format!("pingpong 127.0.0.1 --json {arguments}"))
            .run()
            .exits(2)
            .says(refusal)
            .json();
        assert_eq!(json["error"]["stage"], "arguments");
    }
}
