//! Our client and our server, each against the messages that the first release sent.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use serde_json::{Value, json};

use crate::common::*;

const LOOPBACK: &str = "pingpong -d soft --bind 127.0.0.1 --json";

/// The options with which the successful run was recorded.
const RECORDED: &str = "-n 5 -s 64 --transport ud --timeout 5s --send-flags signaled -m 1024";

fn recorded(name: &str) -> Vec<Value> {
    let path = format!("{ROOT}/tests/samples/release-1/pingpong-{name}.jsonl");
    let text = std::fs::read_to_string(path).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The release refuses a message that lacks one of its keys, or has another type there.
#[track_caller]
fn assert_release_reads(ours: &Value, released: &Value) {
    match (ours, released) {
        (Value::Object(ours), Value::Object(released)) => {
            for (key, value) in released {
                assert_release_reads(ours.get(key).unwrap_or_else(|| panic!("no {key}")), value);
            }
        }
        (Value::Array(ours), Value::Array(released)) => {
            for (ours, released) in ours.iter().zip(released) {
                assert_release_reads(ours, released);
            }
        }
        _ => {
            let is_same_type = std::mem::discriminant(ours) == std::mem::discriminant(released);
            assert!(is_same_type, "we send {ours} where the release has {released}");
        }
    }
}

/// One of our processes, and the test's end of its rendezvous.
struct Ours {
    process: Running,
    stream: BufReader<TcpStream>,
}

impl Ours {
    fn client(options: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let port = listener.local_addr().unwrap().port();
        let process = ibv(&format!("{LOOPBACK} 127.0.0.1 -p {port} {options}")).start();
        let mut accepted = None;
        wait_until("the client connects", || {
            accepted = listener.accept().ok();
            accepted.is_some()
        });
        Self::new(process, accepted.unwrap().0)
    }

    fn server(options: &str) -> Self {
        let process = ibv(&format!("{LOOPBACK} -p 0 {options}")).start().awaiting("for a client");
        let port = process.printed().split_whitespace().find_map(|word| word.parse().ok());
        Self::new(process, TcpStream::connect(("127.0.0.1", port.unwrap())).unwrap())
    }

    fn new(process: Running, stream: TcpStream) -> Self {
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        Self { process, stream: BufReader::new(stream) }
    }

    fn tell(&mut self, message: &Value) {
        self.stream.get_mut().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    /// Its next message, which must be one that the release could read in place of `released`.
    #[track_caller]
    fn hear(&mut self, released: &Value) -> Value {
        let mut lines = (&mut self.stream).lines().map(Result::unwrap);
        let message = serde_json::from_str(&lines.find(|line| !line.is_empty()).unwrap()).unwrap();
        assert_release_reads(&message, released);
        message
    }
}

/// A recorded address with a live queue pair and port, so that the traffic has somewhere to go.
fn redirect(recorded: &mut Value, live: &Value) {
    for key in ["qps", "udp_port"] {
        recorded[key] = live[key].clone();
    }
}

#[test]
fn each_side_completes_a_run_on_the_releases_messages() {
    let [hello, mut address, client_outcome] = recorded("success-client").try_into().unwrap();
    let [mut accept, ready, server_outcome] = recorded("success-server").try_into().unwrap();
    let mut client = Ours::client(RECORDED);
    let mut server = Ours::server("");

    assert_eq!(client.hear(&hello)["hello"]["plan"], hello["hello"]["plan"]);
    server.tell(&hello);
    let live = server.hear(&accept);
    redirect(&mut accept["accept"]["card"], &live["accept"]["card"]);
    client.tell(&accept);
    let live = client.hear(&address);
    redirect(&mut address["card"], &live["card"]);
    server.tell(&address);
    assert_eq!(server.hear(&ready), ready);
    client.tell(&ready);
    client.hear(&client_outcome);
    client.tell(&server_outcome);
    server.tell(&client_outcome);
    server.hear(&server_outcome);

    let counts = json!({"ok": true, "size": 64, "received": 5, "server_received": 5});
    assert_has(&client.process.finish().ok().json(), counts.clone());
    let json = server.process.finish().ok().json();
    assert_has(&json, counts);
    assert_eq!(json["rtt_us"], client_outcome["farewell"]["sizes"][0]["rtt_us"]);
}

#[test]
fn each_side_tells_and_hears_a_failure_as_the_release_does() {
    let [hello, client_outcome] = recorded("failure-client").try_into().unwrap();
    let [refusal] = recorded("failure-server").try_into().unwrap();

    let mut client = Ours::client("--pkey=0x8002");
    client.hear(&hello);
    client.tell(&refusal);
    client.hear(&client_outcome);
    let json = client.process.finish().exits(1).says("on the server: no partition").json();
    assert_eq!(json["error"]["stage"], "partition");

    let mut server = Ours::server("--pkey=0x8001");
    server.tell(&hello);
    assert_eq!(server.hear(&refusal)["farewell"]["error"]["stage"], "partition");
    server.tell(&client_outcome);
    server.process.finish().exits(1);
}

#[test]
fn a_greeting_that_is_refused_gets_an_answer_that_the_release_reads() {
    let mut hello = recorded("failure-client").remove(0);
    hello["hello"]["version"] = 2.into();
    let mut server = Ours::server("");
    server.tell(&hello);
    let refusal = server.hear(&recorded("failure-server")[0]);
    assert_eq!(refusal["farewell"]["error"]["cause"], "too_new");
}
