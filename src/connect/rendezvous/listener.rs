//! Accepts TCP clients, and holds them until they have said who they are. None can hold up another.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::net::RecvFlags;
use socket2::{Domain, Socket, Type};

use super::message::{Hello, Message, Outcome};
use super::{ControlChannel, TestPlan};
use crate::connect::{RemovalWatch, Side};
use crate::model::{Cause, Failure, PortAddress, Stage, text};
use crate::sys::cancel::Cancel;
use crate::sys::wait;

/// Every rank of a cluster may call at once.
const BACKLOG: i32 = 4096;
const MOST_WAITING: usize = 16;
pub const TIME_TO_GREET: Duration = Duration::from_secs(5);

/// A client's unread bytes keep its socket readable, so waiting clients are polled.
const POLL_INTERVAL: Duration = Duration::from_millis(5);

pub struct Listener {
    socket: TcpListener,
    waiting: Vec<WaitingClient>,
    timeout: Duration,
    deadline: Option<Instant>,
    cancel: Cancel,
}

/// A client that has shown what it is.
pub enum Caller<P> {
    Ibv(ControlChannel, Hello<P>),
    /// Its greeting is whole, and still unread.
    Stock(TcpStream),
    Dropped {
        address: SocketAddr,
        reason: String,
    },
}

struct WaitingClient {
    control: ControlChannel,
    address: SocketAddr,
    since: Instant,
    speaks_json: bool,
}

enum Greeting<P> {
    Unfinished,
    Ibv(Hello<P>),
    Stock,
    Refused(String),
}

impl Listener {
    /// Listens on `ip`, or on every IPv4 and IPv6 address, for at most `timeout`.
    pub fn open(
        ip: Option<IpAddr>,
        port: u16,
        timeout: Duration,
        cancel: &Cancel,
    ) -> Result<Self, Failure> {
        let socket = listen(ip, port)?;
        let deadline = Some(Instant::now() + timeout);
        Ok(Self { socket, waiting: Vec::new(), timeout, deadline, cancel: cancel.clone() })
    }

    pub fn address(&self) -> Option<SocketAddr> {
        self.socket.local_addr().ok()
    }

    /// Starts the wait for a client anew. `None` leaves only a signal to end it.
    pub fn wait_at_most(&mut self, timeout: Option<Duration>) {
        self.timeout = timeout.unwrap_or(self.timeout);
        self.deadline = timeout.map(|timeout| Instant::now() + timeout);
    }

    /// A server whose every device has been removed has nothing left to wait for.
    pub fn next_caller_on<P: TestPlan>(
        &mut self,
        ports: &[PortAddress],
    ) -> Result<Caller<P>, Failure> {
        let watch = RemovalWatch::until_all_are_gone(ports, &self.cancel);
        self.next_caller()
            .map_err(|failure| watch.as_ref().and_then(RemovalWatch::removal).unwrap_or(failure))
    }

    pub fn next_caller<P: TestPlan>(&mut self) -> Result<Caller<P>, Failure> {
        while self.deadline.is_none_or(|deadline| Instant::now() < deadline) {
            if self.cancel.is_requested() {
                return Err(super::interrupted());
            }
            let wake_at = if self.waiting.is_empty() {
                self.deadline
            } else {
                Some(Instant::now() + POLL_INTERVAL)
            };
            self.cancel.any_readable(&[self.socket.as_fd()], wake_at);
            self.admit();
            if let Some(caller) = self.take_one_that_has_greeted() {
                return Ok(caller);
            }
            if self.waiting.len() > MOST_WAITING {
                let reason = format!("{MOST_WAITING} later clients are waiting to greet us");
                return Ok(Caller::Dropped { address: self.waiting.remove(0).address, reason });
            }
        }
        let message = format!("no client came in {}", humantime::format_duration(self.timeout));
        let hint = format!(
            "run ibv {} HOST on the other machine; --timeout sets how long to wait",
            P::COMMAND
        );
        Err(Failure::new(Stage::Rendezvous, Cause::Timeout, message, hint))
    }

    /// A second view of the same socket, for a thread that watches it while this one is busy.
    pub fn lend(&mut self) -> io::Result<Self> {
        Ok(Self {
            socket: self.socket.try_clone()?,
            waiting: std::mem::take(&mut self.waiting),
            cancel: self.cancel.clone(),
            ..*self
        })
    }

    pub fn take_back(&mut self, lent: Self) {
        self.waiting.extend(lent.waiting);
    }

    /// Whether a client has spoken, and has not given up since. A probe of the port is none.
    pub fn has_waiting_client(&mut self) -> bool {
        self.waiting.retain(|client| !wait::has_hung_up(&client.control.socket));
        if self.waiting.len() < MOST_WAITING {
            self.admit();
        }
        self.waiting
            .iter()
            .map(|client| &client.control.socket)
            .any(|socket| wait::readable(socket, Instant::now()) && !wait::has_hung_up(socket))
    }

    fn admit(&mut self) {
        let Ok((stream, address)) = self.socket.accept() else { return };
        self.waiting.push(WaitingClient {
            control: ControlChannel::new(stream.into(), Side::Client, &self.cancel),
            address: SocketAddr::new(address.ip().to_canonical(), address.port()),
            since: Instant::now(),
            speaks_json: false,
        });
    }

    fn take_one_that_has_greeted<P: TestPlan>(&mut self) -> Option<Caller<P>> {
        for index in 0..self.waiting.len() {
            let caller = match self.waiting[index].greeting() {
                Greeting::Unfinished => continue,
                Greeting::Ibv(hello) => Caller::Ibv(self.waiting.remove(index).control, hello),
                Greeting::Stock => Caller::Stock(self.waiting.remove(index).control.socket.into()),
                Greeting::Refused(reason) => {
                    Caller::Dropped { address: self.waiting.remove(index).address, reason }
                }
            };
            return Some(caller);
        }
        None
    }
}

impl WaitingClient {
    fn greeting<P: TestPlan>(&mut self) -> Greeting<P> {
        match self.greeting_so_far() {
            Greeting::Unfinished if self.since.elapsed() > TIME_TO_GREET => {
                let waited = humantime::format_duration(TIME_TO_GREET);
                Greeting::Refused(format!("it sent no greeting in {waited}"))
            }
            greeting => greeting,
        }
    }

    fn greeting_so_far<P: TestPlan>(&mut self) -> Greeting<P> {
        if self.speaks_json {
            return self.json_greeting();
        }
        let mut buffer = [0; 256];
        let flags = RecvFlags::PEEK | RecvFlags::DONTWAIT;
        let start = match rustix::net::recv(&self.control.socket, &mut buffer, flags) {
            Err(Errno::AGAIN) => return Greeting::Unfinished,
            Err(_) | Ok((0, _)) => return Greeting::Refused("it left without a word".into()),
            Ok((length, _)) => &buffer[..length],
        };
        if start.starts_with(b"{") {
            self.speaks_json = true;
            return self.json_greeting();
        }
        match P::is_stock_greeting(start) {
            None => Greeting::Unfinished,
            Some(true) => Greeting::Stock,
            Some(false) => Greeting::Refused(format!("it is not a {} client", P::COMMAND)),
        }
    }

    fn json_greeting<P: TestPlan>(&mut self) -> Greeting<P> {
        let hello = match self.control.poll() {
            Ok(None) => return Greeting::Unfinished,
            Ok(Some(Message::Hello(hello))) => hello,
            Ok(Some(_)) => return Greeting::Refused(self.control.unexpected_message().message),
            Err(failure) => return Greeting::Refused(failure.message),
        };
        match hello.checked() {
            Ok(hello) => Greeting::Ibv(hello),
            Err(failure) => {
                let reason = failure.message.clone();
                let mut outcome = Outcome::with_figures(&P::Figures::default());
                outcome.error = Some(failure);
                self.control.trade_outcomes(outcome, Duration::ZERO);
                Greeting::Refused(reason)
            }
        }
    }
}

/// A socket on `ip`, or on every IPv4 and IPv6 address, whose `accept` does not wait.
pub fn listen(ip: Option<IpAddr>, port: u16) -> Result<TcpListener, Failure> {
    let socket = match ip {
        Some(ip) => listen_at((ip, port).into()),
        None => listen_at((Ipv6Addr::UNSPECIFIED, port).into())
            .or_else(|_| listen_at((Ipv4Addr::UNSPECIFIED, port).into())),
    };
    socket.map_err(|error| cannot_listen(port, &error))
}

fn listen_at(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    socket.set_nonblocking(true)?;
    Ok(socket.into())
}

fn cannot_listen(port: u16, error: &io::Error) -> Failure {
    let cause = Cause::of_io(error);
    let hint = match cause {
        Cause::InUse => "another server may be running; stop it, or choose another port with -p",
        Cause::NoAddress => "give --bind an address of this host; ip address lists them",
        Cause::Denied => "choose a port above 1023 with -p",
        _ => "choose another port with -p, and check --bind",
    };
    let message = format!("cannot listen on TCP port {port}: {}", text::cause(error));
    Failure::new(Stage::Listen, cause, message, hint)
}
