//! The floor for the soft endpoint: two threads that echo 64 bytes over loopback UDP, and wait as
//! it does, in `poll`. Prints the median round trip in microseconds.

use std::io::{self, Write};
use std::net::UdpSocket;
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

const ROUND_TRIPS: usize = 20_000;

fn receive(socket: &UdpSocket, message: &mut [u8]) -> io::Result<()> {
    poll(
        &mut [PollFd::new(socket, PollFlags::IN)],
        Some(&Timespec { tv_sec: 0, tv_nsec: 100_000_000 }),
    )?;
    socket.recv_from(message).map(drop)
}

fn main() -> io::Result<()> {
    let (client, server) = (UdpSocket::bind("127.0.0.1:0")?, UdpSocket::bind("127.0.0.1:0")?);
    let (client_address, server_address) = (client.local_addr()?, server.local_addr()?);
    let mut message = [0; 64];
    std::thread::spawn(move || {
        while receive(&server, &mut message)
            .and_then(|()| server.send_to(&message, client_address))
            .is_ok()
        {}
    });
    let mut times = Vec::with_capacity(ROUND_TRIPS);
    for _ in 0..ROUND_TRIPS {
        let start = Instant::now();
        client.send_to(&message, server_address)?;
        receive(&client, &mut message)?;
        times.push(start.elapsed());
    }
    times.sort();
    writeln!(io::stdout(), "{}", times[ROUND_TRIPS / 2].as_secs_f64() * 1e6)
}
