//! Where TCP clients wait until they have said who they are. None can hold up another.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use socket2::{Domain, Socket, Type};

use super::control::{Control, Farewell, Hello, Message};
use crate::model::{Cause, Failure, Stage, text};
use crate::sys::wait;
use crate::traffic::{Observer, Progress};
use crate::wire::stock::Record;

const MOST_WAITING: usize = 16;
pub const TIME_TO_GREET: Duration = Duration::from_secs(5);

pub struct Lobby {
    listener: TcpListener,
    waiting: Vec<Guest>,
}

struct Guest {
    control: Control,
    address: SocketAddr,
    since: Instant,
    speaks_json: bool,
}

pub(super) enum Greeting {
    Native(Control, Box<Hello>),
    /// Its first record is whole, and still unread.
    Stock(TcpStream),
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    socket.bind(&address.into())?;
    socket.listen(64)?;
    socket.set_nonblocking(true).map(|()| socket.into())
}

impl Lobby {
    /// Listens on `ip`, or on every IPv4 and IPv6 address.
    pub fn open(ip: Option<IpAddr>, port: u16) -> Result<Self, Failure> {
        let listener = match ip {
            Some(ip) => listen((ip, port).into()),
            None => listen((Ipv6Addr::UNSPECIFIED, port).into())
                .or_else(|_| listen((Ipv4Addr::UNSPECIFIED, port).into())),
        };
        let listener = listener.map_err(|error| {
            let message = format!("cannot listen on TCP port {port}: {}", text::cause(&error));
            Failure::new(
                Stage::Listen,
                Cause::of_io(&error),
                message,
                "another server may be running; choose another port with -p, and check --bind",
            )
        })?;
        Ok(Self { listener, waiting: Vec::new() })
    }

    pub fn address(&self) -> Option<SocketAddr> {
        self.listener.local_addr().ok()
    }

    pub(super) fn next(
        &mut self,
        deadline: Instant,
        observer: Observer,
    ) -> Result<Greeting, Failure> {
        while Instant::now() < deadline {
            if wait::stop_requested() {
                return Err(super::interrupted());
            }
            // A guest's unread bytes keep its socket readable, so guests are looked at in turns.
            let turn =
                (!self.waiting.is_empty()).then(|| Instant::now() + Duration::from_millis(5));
            wait::any_readable(&[self.listener.as_fd()], turn.or(Some(deadline)));
            if let Ok((stream, address)) = self.listener.accept() {
                if self.waiting.len() == MOST_WAITING {
                    observer(Progress::Dropped(
                        self.waiting.remove(0).address,
                        "too many are waiting",
                    ));
                }
                let address = SocketAddr::new(address.ip().to_canonical(), address.port());
                let control = Control::new(stream.into(), "client");
                self.waiting.push(Guest {
                    control,
                    address,
                    since: Instant::now(),
                    speaks_json: false,
                });
            }
            for at in (0..self.waiting.len()).rev() {
                match self.waiting[at].hear() {
                    Ok(Heard::Nothing) => {}
                    Ok(Heard::Hello(hello)) => {
                        return Ok(Greeting::Native(self.waiting.remove(at).control, hello));
                    }
                    Ok(Heard::Record) => {
                        return Ok(Greeting::Stock(self.waiting.remove(at).control.socket.into()));
                    }
                    Err(why) => observer(Progress::Dropped(self.waiting.remove(at).address, &why)),
                }
            }
        }
        Err(Failure::new(
            Stage::Rendezvous,
            Cause::Timeout,
            "no client came in time",
            "run ibv pingpong HOST on the other machine; --timeout sets how long to wait",
        ))
    }
}

enum Heard {
    Nothing,
    Hello(Box<Hello>),
    Record,
}

impl Guest {
    fn hear(&mut self) -> Result<Heard, String> {
        if self.since.elapsed() > TIME_TO_GREET {
            return Err("it did not greet us in time".into());
        }
        if !self.speaks_json {
            let mut start = [0; Record::BYTES];
            let flags = rustix::net::RecvFlags::PEEK | rustix::net::RecvFlags::DONTWAIT;
            match rustix::net::recv(&self.control.socket, &mut start, flags) {
                Err(rustix::io::Errno::AGAIN) => return Ok(Heard::Nothing),
                Err(_) | Ok((0, _)) => return Err("it left without a word".into()),
                Ok(_) if start[0] == b'{' => self.speaks_json = true,
                Ok((Record::BYTES, _)) if Record::parse(&start).is_some() => {
                    return Ok(Heard::Record);
                }
                Ok((..Record::BYTES, _)) if start[0].is_ascii_hexdigit() => {
                    return Ok(Heard::Nothing);
                }
                Ok(_) => return Err("it is not a pingpong client".into()),
            }
        }
        match self.control.poll().map_err(|failure| failure.message)? {
            None => Ok(Heard::Nothing),
            Some(Message::Hello(hello)) => match hello.check() {
                Ok(()) => Ok(Heard::Hello(hello)),
                Err(failure) => {
                    self.control.part(
                        Farewell { error: Some(failure.clone()), ..Farewell::default() },
                        Duration::ZERO,
                    );
                    Err(failure.message)
                }
            },
            Some(_) => Err(self.control.unexpected().message),
        }
    }
}
