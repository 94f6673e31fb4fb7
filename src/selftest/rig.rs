//! What checks are built from: the port under test, and two queue pairs joined through it.

use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::model::*;
use crate::sys;
use crate::sys::cm::CmId;
use crate::sys::verbs::*;
use crate::wire::payload;

pub const WAIT: Duration = Duration::from_secs(4);

/// How long something that must not happen is given to happen.
pub const QUIET: Duration = Duration::from_millis(100);

/// Each side's buffer has an outbox, and then an inbox with room for a GRH.
pub const MESSAGE: usize = 200;
pub const INBOX: usize = 2048;
const BUFFER: usize = 4096;

pub struct Subject {
    pub device: Device,
    /// The port's best end, or why it has none.
    pub end: Result<End, Failure>,
    /// Where multicast is sent from, since some devices do not hear their own.
    pub neighbour: Option<End>,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("{}", with_memlock(.0))]
    Verb(#[from] sys::Error),
    #[error("{0}")]
    Wrong(String),
    /// The host, not the device, lacks what the check needs.
    #[error("{0}")]
    Lacking(String),
}

fn with_memlock(error: &sys::Error) -> String {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Memlock).current;
    let limit = limit.filter(|_| error.errno() == Some(libc::ENOMEM));
    limit.map_or_else(
        || error.to_string(),
        |bytes| format!("{error} (the memlock limit is {})", text::bytes(bytes)),
    )
}

impl Fault {
    pub fn is_refusal(&self) -> bool {
        match self {
            Self::Verb(error) => {
                error.is_unsupported() || matches!(error.errno(), Some(libc::EINVAL | libc::EPERM))
            }
            Self::Lacking(_) => true,
            Self::Wrong(_) => false,
        }
    }
}

pub type Checked<T = String> = Result<T, Fault>;

pub fn ensure(holds: bool, otherwise: &str) -> Checked<()> {
    holds.then_some(()).ok_or_else(|| Fault::Wrong(otherwise.into()))
}

/// Checks that a request was refused, and by a message that has `word` in it.
pub fn refused_naming<T>(outcome: sys::Result<T>, word: &str) -> Checked<()> {
    match outcome {
        Ok(_) => Err(Fault::Wrong(format!("a bad request ({word}) was accepted"))),
        Err(error) if error.to_string().contains(word) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

impl Subject {
    pub fn attributes(&self) -> DeviceAttributes {
        self.device.attributes.as_deref().cloned().unwrap_or_default()
    }

    pub fn protocol(&self) -> Option<Protocol> {
        self.device.protocol(self.device.ports.first()?)
    }

    pub fn end(&self) -> Checked<&End> {
        self.end.as_ref().map_err(|failure| Fault::Wrong(failure.message.clone()))
    }

    pub fn domain(&self) -> Checked<Rc<ProtectionDomain>> {
        Ok(ProtectionDomain::new(&Context::open(&self.device.name)?)?)
    }

    /// The settings of a queue pair whose peer is on this same port.
    pub fn settings(&self, peer_qpn: u32) -> Checked<QpSettings> {
        let end = self.end()?;
        let grh = GlobalRoute {
            dgid: end.gid,
            sgid_index: end.gid_index as u8,
            hop_limit: 1,
            traffic_class: 0,
        };
        Ok(QpSettings {
            path: AddressVector {
                port: end.port,
                dlid: end.lid,
                grh: end.needs_grh.then_some(grh),
                ..Default::default()
            },
            pkey_index: end
                .pkeys
                .iter()
                .find(|entry| entry.pkey.is_full())
                .map_or(0, |entry| entry.index),
            qkey: CM_QKEY,
            access: Access::REMOTE_READ | Access::REMOTE_WRITE | Access::REMOTE_ATOMIC,
            mtu: end.mtu,
            peer_qpn,
            receive_psn: 0xff_fffe,
            send_psn: 0xff_fffe,
        })
    }

    /// Two queue pairs of one kind in one domain, connected.
    pub fn pair(&self, kind: QpType) -> Checked<(Side, Side)> {
        self.end()?;
        let domain = self.domain()?;
        let sides = (Side::new(&domain, kind)?, Side::new(&domain, kind)?);
        self.connect(&sides.0, &sides.1).map(|()| sides)
    }

    /// Walks both through their states, and reads each state back.
    pub fn connect(&self, a: &Side, b: &Side) -> Checked<()> {
        for (side, peer) in [(a, b), (b, a)] {
            let settings = self.settings(peer.qp.number())?;
            for state in [QpState::INIT, QpState::RTR, QpState::RTS] {
                side.qp.advance(state, &settings)?;
                let read_back = side.qp.query(QpMask::STATE)?.state;
                ensure(
                    read_back == state,
                    &format!("ibv_query_qp gives the state {read_back}, not {state}"),
                )?;
            }
        }
        Ok(())
    }
}

/// A queue pair with a completion queue and a buffer of its own.
pub struct Side {
    pub qp: QueuePair,
    pub region: Region,
}

pub fn shape(domain: &Rc<ProtectionDomain>, kind: QpType) -> Checked<QpShape> {
    let completions = CompletionQueue::new(&domain.context, 32)?;
    Ok(QpShape {
        kind,
        domain: domain.clone(),
        completions,
        shared: None,
        send_depth: 8,
        receive_depth: 8,
        inline: 64,
    })
}

pub fn pattern(number: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    payload::fill(&mut bytes, number);
    bytes
}

impl Side {
    pub fn new(domain: &Rc<ProtectionDomain>, kind: QpType) -> Checked<Self> {
        Self::of(shape(domain, kind)?, None)
    }

    pub fn of(shape: QpShape, manager: Option<&Rc<CmId>>) -> Checked<Self> {
        let qp = QueuePair::with_inline_if_possible(shape, manager)?;
        let access = Access::LOCAL_WRITE | Access::REMOTE_READ | Access::REMOTE_WRITE;
        Ok(Self { region: Region::new(&qp.shape.domain, BUFFER, access)?, qp })
    }

    /// A request for the outbox, which is first filled with the pattern of this number.
    pub fn outgoing<'a>(&'a self, number: u64, action: Action<'a>) -> Work<'a> {
        self.region.buffer.write(0, &pattern(number, MESSAGE));
        Work::new(number, action, self.region.span(0, MESSAGE))
    }

    /// A request that fills the inbox.
    pub fn incoming<'a>(&'a self, action: Action<'a>, length: usize) -> Work<'a> {
        Work::new(0, action, self.region.span(INBOX, length))
    }

    pub fn post_receive(&self) -> Checked<()> {
        let header = if self.qp.shape.kind == QpType::UD { GRH_BYTES } else { 0 };
        Ok(self.qp.post_receive(0, self.region.span(INBOX - header, header + MESSAGE))?)
    }

    pub fn completion_within(&self, patience: Duration) -> Checked<Option<Completion>> {
        let deadline = Instant::now() + patience;
        loop {
            match self.qp.shape.completions.poll()? {
                None if Instant::now() < deadline => std::thread::sleep(Duration::from_micros(100)),
                completion => return Ok(completion),
            }
        }
    }

    /// The next completion, which must have this status.
    pub fn completes_with(&self, status: WcStatus) -> Checked<Completion> {
        let Some(done) = self.completion_within(WAIT)? else {
            return Err(Fault::Wrong("ibv_poll_cq: no completion came".into()));
        };
        let got = done.status();
        ensure(
            got == status,
            &format!("ibv_poll_cq: {} ({}), where {} was due", got.words(), got.0, status.words()),
        )
        .map(|()| done)
    }

    /// Posts a request and waits for its success.
    pub fn run(&self, work: &Work) -> Checked<()> {
        self.qp.post(work)?;
        self.completes_with(WcStatus::SUCCESS).map(drop)
    }

    pub fn inbox(&self, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        self.region.buffer.read(INBOX, &mut bytes);
        bytes
    }

    pub fn holds(&self, number: u64, length: usize) -> Checked<()> {
        ensure(
            self.inbox(length) == pattern(number, length),
            "the data that arrived is not what was sent",
        )
    }

    /// Waits for a message, and checks its bytes.
    pub fn receives(&self, number: u64) -> Checked<Completion> {
        let done = self.completes_with(WcStatus::SUCCESS)?;
        self.holds(number, MESSAGE).map(|()| done)
    }

    pub fn sends_to(&self, peer: &Self, number: u64, action: Action) -> Checked<Completion> {
        peer.post_receive()?;
        self.run(&self.outgoing(number, action))?;
        peer.receives(number)
    }

    pub fn datagram(&self, (path, qpn, qkey): (AddressVector, u32, u32)) -> Checked<Datagram> {
        Ok(Datagram { handle: AddressHandle::new(&self.qp.shape.domain, &path)?, qpn, qkey })
    }

    /// Reads a peer's memory, and checks that it holds this pattern.
    pub fn reads(&self, remote: RemoteMemory, number: u64) -> Checked<()> {
        self.region.buffer.write(INBOX, &[0; MESSAGE]);
        self.run(&self.incoming(Action::Read(remote), MESSAGE))?;
        self.holds(number, MESSAGE)
    }

    /// This leaves both queue pairs in error.
    pub fn is_denied(&self, work: &Work) -> Checked<()> {
        self.qp.post(work)?;
        self.completes_with(WcStatus::REM_ACCESS_ERR).map(drop)
    }
}
