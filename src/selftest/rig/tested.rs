//! The port under test, and how two queue pairs on it are joined.

use std::rc::Rc;

use super::{Checked, Fault, Side, ensure, manager, shape};
use crate::model::host::{AtomicCap, Device, DeviceAttributes};
use crate::model::traffic::PortAddress;
use crate::model::{CM_QKEY, Protocol, QpState, QpType, Result};
use crate::sys::verbs::{
    Access, AddressVector, CompletionQueue, Context, Datagram, GlobalRoute, ProtectionDomain,
    QpMask, QpSettings, QpShape, ReadDepth, RnrPolicy,
};

pub struct TestedPort {
    pub device: Device,
    /// The port's best end, or why it has none.
    pub end: Result<PortAddress>,
    /// Where multicast is sent from, since some devices do not hear their own.
    pub neighbour: Option<PortAddress>,
}

impl TestedPort {
    /// The names of the devices that checks open.
    pub fn devices(&self) -> Vec<&str> {
        let neighbour = self.neighbour.as_ref().map(|other| other.device.as_str());
        std::iter::once(self.device.name.as_str()).chain(neighbour).collect()
    }

    pub fn attributes(&self) -> DeviceAttributes {
        self.device.attributes.as_deref().cloned().unwrap_or_default()
    }

    pub fn protocol(&self) -> Option<Protocol> {
        self.device.protocol(self.device.ports.first()?)
    }

    pub fn is_iwarp(&self) -> bool {
        self.protocol() == Some(Protocol::Iwarp)
    }

    pub fn has_rc(&self) -> bool {
        !matches!(self.protocol(), Some(Protocol::Efa | Protocol::Usnic))
    }

    pub fn has_atomics(&self) -> bool {
        self.attributes().atomic_cap != Some(AtomicCap::NONE)
    }

    /// For a check that any kind of queue pair will do for.
    pub fn usual_qp_type(&self) -> QpType {
        if self.has_rc() { QpType::RC } else { QpType::UD }
    }

    pub fn end(&self) -> Checked<&PortAddress> {
        self.end.as_ref().map_err(|failure| Fault::Wrong(failure.message.clone()))
    }

    /// A domain in a context of its own.
    pub fn domain(&self) -> Checked<Rc<ProtectionDomain>> {
        Ok(ProtectionDomain::new(&Context::open(&self.device.name)?)?)
    }

    /// A domain for `link`. The connection manager takes only queue pairs of its own context.
    pub fn linkable_domain(&self) -> Checked<Rc<ProtectionDomain>> {
        let end = self.end()?;
        if self.is_iwarp() {
            manager::domain_of(&manager::bound(end, QpType::RC)?)
        } else {
            self.domain()
        }
    }

    /// The settings of a queue pair whose peer is on this same port.
    pub fn settings(&self, peer_qpn: u32) -> Checked<QpSettings> {
        let end = self.end()?;
        let grh = GlobalRoute {
            dgid: end.gid,
            sgid_index: end.gid_index as u8,
            hop_limit: 1,
            ..GlobalRoute::default()
        };
        let full_member = end.pkeys.iter().find(|entry| entry.pkey.is_full());
        let mut access = Access::REMOTE_READ | Access::REMOTE_WRITE;
        // mlx5 refuses the right where the function has no atomics.
        access.set(Access::REMOTE_ATOMIC, self.has_atomics());
        Ok(QpSettings {
            path: AddressVector {
                port: end.port,
                dlid: end.lid,
                grh: end.needs_grh.then_some(grh),
                ..Default::default()
            },
            pkey_index: full_member.map_or(0, |entry| entry.index),
            qkey: CM_QKEY,
            access,
            mtu: end.mtu,
            peer_qpn,
            receive_psn: 0xff_fffe,
            send_psn: 0xff_fffe,
            reads: ReadDepth::ONE,
            rnr: RnrPolicy::GiveUp,
        })
    }

    /// Two queue pairs of one kind in one domain, connected.
    pub fn pair(&self, kind: QpType) -> Checked<(Side, Side)> {
        let domain = self.linkable_domain()?;
        self.link(shape(&domain, kind)?, shape(&domain, kind)?)
    }

    /// Makes two queue pairs and connects them. On iWARP the first must be the first to send.
    pub fn link(&self, a: QpShape, b: QpShape) -> Checked<(Side, Side)> {
        if self.is_iwarp() {
            let connection = manager::connect(self.end()?, a, b, &[])?;
            return Ok((connection.a, connection.b));
        }
        let a = Side::of(a, None)?;
        let b = Side::of(b, None)?;
        for (side, peer) in [(&a, &b), (&b, &a)] {
            let settings = self.settings(peer.qp.number())?;
            for state in [QpState::INIT, QpState::RTR, QpState::RTS] {
                side.qp.advance(state, &settings)?;
                is_in(side, state)?;
            }
        }
        Ok((a, b))
    }

    /// As `pair`, and the second can sleep on its completion queue.
    pub fn pair_with_channel(&self, kind: QpType) -> Checked<(Side, Side)> {
        let domain = self.linkable_domain()?;
        let completions = CompletionQueue::with_channel(domain.context(), 32)?;
        self.link(shape(&domain, kind)?, QpShape { completions, ..shape(&domain, kind)? })
    }

    /// What a send from one queue pair to the other needs besides: for UD alone, an address.
    pub fn address(&self, from: &Side, to: &Side) -> Checked<Option<Datagram>> {
        let is_ud = from.qp.shape().kind == QpType::UD;
        is_ud.then(|| self.datagram(from, to, CM_QKEY)).transpose()
    }

    pub fn datagram(&self, from: &Side, to: &Side, qkey: u32) -> Checked<Datagram> {
        from.datagram((self.settings(0)?.path, to.qp.number(), qkey))
    }
}

fn is_in(side: &Side, state: QpState) -> Checked<()> {
    let read_back = side.qp.query(QpMask::STATE)?.state;
    ensure(read_back == state, &format!("ibv_query_qp gives the state {read_back}, not {state}"))
}
