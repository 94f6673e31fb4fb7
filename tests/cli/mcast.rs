use crate::common::*;

#[test]
fn a_bad_group_or_size_is_refused_before_anything_is_sent() {
    ibv("mcast send 127.0.0.1").run().exits(2).says("127.0.0.1 is not a multicast address");
    ibv("mcast recv ::1").run().exits(2).says("is not a multicast address");
    ibv("mcast send 239.1.1.1 -s 8").run().exits(2).says("needs 24 bytes");
}
