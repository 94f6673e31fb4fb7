//! What datagrams go through: the kernel's port or, in tests, a scripted one.

use std::path::Path;
use std::time::Duration;

use crate::host::sysfs::{Dir, parsed};
use crate::model::fabric::LocalPort;
use crate::model::{Failure, Result, Stage, text};
use crate::sys;
use crate::sys::umad::UmadPort;
use crate::wire::mad::envelope::{Address, Envelope};
use crate::wire::mad::{Mad, class};

/// Sending and receiving are apart, so that many requests can be in flight.
pub trait MadPort {
    /// Asks for the requests of a class whose method's bit is in `methods`. It must come before
    /// any send in that class.
    fn listen(&mut self, class: u8, methods: u64) -> sys::Result<()>;
    /// `timeout` is zero for what expects no reply.
    fn send(&mut self, to: &Address, mad: &Mad, timeout: Duration) -> sys::Result<()>;
    fn receive(&mut self, timeout: Duration) -> sys::Result<Option<Envelope>>;
}

pub struct KernelPort {
    port: UmadPort,
    agents: Vec<(u8, u32)>,
}

impl KernelPort {
    pub fn open(local: &LocalPort) -> Result<Self> {
        let port = UmadPort::open(local).map_err(|error| why_not_open(local, &error))?;
        Ok(Self { port, agents: Vec::new() })
    }

    fn agent(&mut self, class: u8, methods: u64) -> sys::Result<u32> {
        if let Some((_, agent)) = self.agents.iter().find(|(known, _)| *known == class) {
            return Ok(*agent);
        }
        let is_segmented = class == class::ADMINISTRATION;
        let agent = self.port.register(class, class::version(class), is_segmented, methods)?;
        self.agents.push((class, agent));
        Ok(agent)
    }
}

impl MadPort for KernelPort {
    fn listen(&mut self, class: u8, methods: u64) -> sys::Result<()> {
        self.agent(class, methods).map(drop)
    }

    fn send(&mut self, to: &Address, mad: &Mad, timeout: Duration) -> sys::Result<()> {
        let agent = self.agent(mad.header.class, 0)?;
        self.port.send(agent, to, mad.bytes(), timeout)
    }

    fn receive(&mut self, timeout: Duration) -> sys::Result<Option<Envelope>> {
        self.port.receive(timeout)
    }
}

/// libibumad answers EIO, whatever the cause.
fn why_not_open(local: &LocalPort, error: &sys::Error) -> Failure {
    let class = Path::new("/sys/class/infiniband_mad");
    let own = Dir::open(class).ok().and_then(|class| {
        let is_own = |name: &String| {
            class.get(&format!("{name}/ibdev"), parsed).as_ref() == Some(&local.device)
                && class.get(&format!("{name}/port"), parsed) == Some(local.port.port)
        };
        class.list_those(".", |name| name.starts_with("umad")).into_iter().find(is_own)
    });
    let file = own.map(|name| Path::new("/dev/infiniband").join(name));
    let refusal = file.and_then(|file| {
        Some((std::fs::File::options().read(true).write(true).open(&file).err()?, file))
    });
    let (cause, hint) = match refusal {
        _ if !class.exists() => {
            ("the kernel module ib_umad is not loaded".into(), "on the host: modprobe ib_umad")
        }
        Some((error, file)) => (
            format!("{}: {}", file.display(), text::cause(&error)),
            "management datagrams need root, and a container needs /dev/infiniband passed in",
        ),
        None => (error.to_string(), "a virtual function may not be allowed management datagrams"),
    };
    let message = format!("cannot open {}: {cause}", local.name());
    Failure::new(Stage::OpenPort, error.cause(), message, hint).about(local.subject())
}
