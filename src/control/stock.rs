//! Reading from a stock tool, whose messages have fixed lengths and no framing.

use std::io::{self, ErrorKind, Read};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use crate::sys::cancel::Cancel;

/// The error is `TimedOut` after the timeout, and `Interrupted` once the run is cancelled.
pub fn read_exactly(
    mut stream: &TcpStream,
    length: usize,
    timeout: Duration,
    cancel: &Cancel,
) -> io::Result<Vec<u8>> {
    let deadline = Instant::now() + timeout;
    let mut bytes = vec![0; length];
    let mut filled = 0;
    while filled < length {
        if !cancel.readable(stream, deadline) {
            let kind =
                if cancel.is_requested() { ErrorKind::Interrupted } else { ErrorKind::TimedOut };
            return Err(kind.into());
        }
        match stream.read(&mut bytes[filled..])? {
            0 => return Err(io::Error::new(ErrorKind::UnexpectedEof, "it hung up")),
            count => filled += count,
        }
    }
    Ok(bytes)
}
