//! Traffic between ports that are addressed by LID, through `as-infiniband`.

use serde_json::json;

use super::*;

#[test]
#[ignore = "lab"]
fn limited_members_find_the_partition_that_works() {
    let server = serve(&mut as_infiniband("--limited", &ibv("pingpong -d rxe0")));
    let client = ibv("pingpong 127.0.0.1 -d rxe1 -n 20 --json");
    let json = as_infiniband("--limited", &client).run().ok().json();
    assert_has(&json["local"], json!({"lid": 2, "pkeys": [{"index": 1, "pkey": "0x8001"}]}));
    server.finish().ok();
}
