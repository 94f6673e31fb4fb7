//! A multi-plane adapter, such as a ConnectX-8 on XDR. Its port has QP 1 and no QP 0. A second
//! device, of the type `smi`, has a port with QP 0 for each plane, and all share one port GUID.
//!
//! Only the newest libibumad pairs the two, so we do it from facts that every release gives.

use std::time::Duration;

use super::mad_port::MadPort;
use crate::model::PortState;
use crate::model::fabric::LocalPort;
use crate::sys;
use crate::wire::mad::envelope::{Address, Envelope};
use crate::wire::mad::{Mad, class};

/// How long to wait on one of the two ports before looking at the other.
const POLL_TIMEOUT: Duration = Duration::from_millis(2);

/// The ports that a command uses.
#[derive(Debug)]
pub(super) struct PortPair {
    pub gsi: LocalPort,
    /// Only on a multi-plane adapter.
    pub smi: Option<LocalPort>,
}

fn is_plane_of(plane: &LocalPort, parent: &LocalPort) -> bool {
    let is_sm_disabled = |local: &LocalPort| local.port.is_sm_disabled() == Some(true);
    // Virtual functions that have not been given a GUID all have 0.
    let has_guid = parent.port.port_guid.is_some_and(|guid| guid.0 != 0);
    has_guid
        && plane.port.port_guid == parent.port.port_guid
        && plane.device != parent.device
        && !parent.port.is_ethernet()
        && is_sm_disabled(parent)
        && !is_sm_disabled(plane)
}

impl PortPair {
    /// `chosen` may be the parent or a plane. The parent takes its first plane that has a link.
    pub fn of(chosen: &LocalPort, all: &[LocalPort]) -> Self {
        if let Some(parent) = all.iter().find(|other| is_plane_of(chosen, other)) {
            return Self { gsi: parent.clone(), smi: Some(chosen.clone()) };
        }
        let planes = all.iter().filter(|other| is_plane_of(other, chosen));
        let smi = planes.min_by_key(|plane| plane.port.state == Some(PortState::DOWN));
        Self { gsi: chosen.clone(), smi: smi.cloned() }
    }
}

/// Sends each datagram through the port that has its queue pair.
pub(super) struct SplitPort<P> {
    gsi: P,
    smi: P,
    /// Until then nothing can arrive by `smi`, and a listener need not wake to look.
    has_sent_smp: bool,
    is_smis_turn: bool,
}

impl<P> SplitPort<P> {
    pub fn new(gsi: P, smi: P) -> Self {
        Self { gsi, smi, has_sent_smp: false, is_smis_turn: false }
    }

    fn port(&mut self, is_smi: bool) -> &mut P {
        if is_smi { &mut self.smi } else { &mut self.gsi }
    }
}

impl<P: MadPort> MadPort for SplitPort<P> {
    fn listen(&mut self, class: u8, methods: u64) -> sys::Result<()> {
        self.gsi.listen(class, methods)
    }

    fn send(&mut self, to: &Address, mad: &Mad, timeout: Duration) -> sys::Result<()> {
        let is_smp = class::is_subnet_management(mad.header.class);
        self.has_sent_smp |= is_smp;
        self.is_smis_turn = is_smp;
        self.port(is_smp).send(to, mad, timeout)
    }

    /// libibumad waits on one port at a time, so the two take turns, the last to send first.
    fn receive(&mut self, timeout: Duration) -> sys::Result<Option<Envelope>> {
        if !self.has_sent_smp {
            return self.gsi.receive(timeout);
        }
        let envelope = self.port(self.is_smis_turn).receive(timeout.min(POLL_TIMEOUT))?;
        if envelope.is_none() {
            self.is_smis_turn = !self.is_smis_turn;
        }
        Ok(envelope)
    }
}

#[cfg(test)]
mod tests {
    use super::PortPair;
    use crate::model::fabric::LocalPort;
    use crate::model::host::{Port, PortCaps};
    use crate::model::{Guid, PortState};

    const PARENT: u32 = 0xa751_ec48;
    const PLANE: u32 = 0xa750_e848;

    fn port(device: &str, number: u8, guid: u64, caps: u32, state: PortState) -> LocalPort {
        let port = Port {
            port: number,
            state: Some(state),
            port_guid: Some(Guid(guid)),
            port_cap_flags: Some(PortCaps::from_bits_retain(caps)),
            ..Port::default()
        };
        LocalPort { device: device.into(), port }
    }

    #[test]
    fn a_parent_and_its_planes_are_paired_by_guid_whichever_is_named() {
        let (up, down) = (PortState::ACTIVE, PortState::DOWN);
        let all = [
            port("mlx5_0", 1, 0xa, PARENT, up),
            port("mlx5_1", 1, 0xb, PARENT, up),
            port("no_smi", 1, 0xc, PARENT, up),
            port("one_plane", 1, 0xd, PLANE, up),
            port("smi0", 1, 0xb, PLANE, down),
            port("smi0", 2, 0xb, PLANE, up),
            port("smi0", 3, 0xb, PLANE, up),
            port("smi1", 1, 0xa, PLANE, up),
            port("unset_vf", 1, 0, PARENT, down),
            port("unset_other", 1, 0, PLANE, down),
        ];
        for (named, gsi, smi) in [
            ("mlx5_0/1", "mlx5_0/1", Some("smi1/1")),
            ("mlx5_1/1", "mlx5_1/1", Some("smi0/2")),
            ("smi0/3", "mlx5_1/1", Some("smi0/3")),
            ("smi1/1", "mlx5_0/1", Some("smi1/1")),
            ("no_smi/1", "no_smi/1", None),
            ("one_plane/1", "one_plane/1", None),
            ("unset_vf/1", "unset_vf/1", None),
        ] {
            let pair = PortPair::of(all.iter().find(|port| port.name() == named).unwrap(), &all);
            assert_eq!(pair.gsi.name(), gsi);
            assert_eq!(pair.smi.map(|plane| plane.name()).as_deref(), smi);
        }
    }
}
