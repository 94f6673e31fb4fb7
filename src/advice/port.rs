//! Why a port is not active.

use crate::model::{Cause, Failure, PhysState, Port, PortState, Role, Stage, Subject};

pub struct Inactive {
    /// The words follow the port's name.
    pub problem: &'static str,
    pub fix: String,
}

const START_FABRIC_MANAGER: &str =
    "on the host:\n  modprobe ib_umad && systemctl restart nvidia-fabricmanager";
const START_SUBNET_MANAGER: &str =
    "start a subnet manager (systemctl start opensm), or the switch's own";
const CHECK_CABLE: &str = "check the cable and the switch port";
const PLUG_IN: &str = "check that the cable is plugged in; then look in dmesg for a module fault, \
                       or enable the port with ibportstate";

fn awaits_manager(port: &Port) -> bool {
    matches!(port.state, Some(PortState::INIT | PortState::ARMED)) && !port.is_ethernet()
}

pub fn why_inactive(port: &Port) -> Inactive {
    let netdev = port.netdev_name().unwrap_or("its interface");
    let bring_up =
        format!("check the cable, and bring the interface up:\n  ip link set {netdev} up");
    let (problem, fix) = match (port.state, port.phys_state) {
        _ if awaits_manager(port) && port.role == Role::NVLINK_MANAGEMENT => (
            "manages NVLink, and NVIDIA's fabric manager has not configured it",
            START_FABRIC_MANAGER,
        ),
        _ if awaits_manager(port) => {
            ("has a link, but no subnet manager has configured it", START_SUBNET_MANAGER)
        }
        (Some(PortState::DOWN), _) if port.is_ethernet() => ("is down", bring_up.as_str()),
        (Some(PortState::DOWN), Some(PhysState::DISABLED)) => {
            ("is down: it is disabled, as a port with no cable often is", PLUG_IN)
        }
        (Some(PortState::DOWN), Some(PhysState::POLLING)) => {
            ("is down: it is polling, and nothing answers", CHECK_CABLE)
        }
        (None, _) => ("does not tell its state", "ibv devinfo -v gives the reason"),
        _ => ("is down", CHECK_CABLE),
    };
    Inactive { problem, fix: fix.to_owned() }
}

/// For a command that needs the port to be active.
pub fn inactive(device: &str, port: &Port) -> Failure {
    let Inactive { problem, fix } = why_inactive(port);
    let cause = if awaits_manager(port) { Cause::NoSubnetManager } else { Cause::PortDown };
    let subject = Subject::Port { device: device.to_owned(), port: port.port };
    Failure::new(Stage::Port, cause, format!("port {subject} {problem}"), fix).about(subject)
}
