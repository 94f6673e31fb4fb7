//! Traffic on Soft-iWARP, a second real provider.

use super::*;

#[test]
#[ignore = "lab"]
fn two_ends_need_no_flags() {
    let _iwarp = soft_iwarp();
    let server = serve(&mut ibv("pingpong -d siw0"));
    ibv("pingpong 127.0.0.1 -d siw1 -n 20").run().ok().says("20 received, 0 lost, 0 corrupt");
    server.finish().ok();
}
