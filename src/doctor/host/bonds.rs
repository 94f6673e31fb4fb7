//! Bonds: whether RDMA has the whole of each.

use itertools::Itertools;

use super::Facts;
use crate::doctor::outcome::{Outcome, Outcomes, remark, warning};
use crate::model::host::{Bond, Host, Port, Role, pci_slot};
use crate::model::{Subject, text};

pub fn check(facts: &Facts) -> Outcomes {
    let bonded = facts.host.data_ports().filter_map(|(_, port)| Some((port, port.bond.as_ref()?)));
    let outcome = |(port, bond): (_, &Bond)| {
        (Subject::Interface(bond.name.clone()), judge(facts.host, port, bond))
    };
    bonded.unique_by(|(_, bond)| &bond.name).map(outcome).collect()
}

fn judge(host: &Host, port: &Port, bond: &Bond) -> Outcome {
    if port.role == Role::BondMember {
        return not_bonded(host, bond);
    }
    let down = bond.members.iter().filter(|member| member.up == Some(false));
    let down = text::list(down.map(|member| &member.name));
    let rate = port.usable_gbps().map(|gbps| format!(", and it carries {gbps} Gb/s"));
    let rate = rate.unwrap_or_default();
    if down.is_empty() {
        let members = text::list(bond.members.iter().map(|member| &member.name));
        remark(format!("one RDMA device has all of it ({members}){rate}"))
    } else {
        let evidence = format!("of its {} members, {down} has no link{rate}", bond.members.len());
        warning(evidence, "check that member's cable and its switch port")
    }
}

fn not_bonded(host: &Host, bond: &Bond) -> Outcome {
    let members: Vec<_> = host
        .ports()
        .filter(|(_, port)| port.bond.as_ref().is_some_and(|its| its.name == bond.name))
        .collect();
    let of_devices = members.iter().filter_map(|(device, _)| device.pci_address.as_deref());
    let of_members = bond.members.iter().filter_map(|member| member.pci_address.as_deref());
    let are_apart = !of_devices.chain(of_members).map(pci_slot).all_equal();
    let names = text::list(members.iter().map(|(device, port)| device.port_name(port)));
    let evidence = format!(
        "it formed no bonded RDMA device, so RDMA sees single members ({names}), and neither \
         joins their rates nor fails over"
    );
    let is_for_management = host.rails().next().is_some()
        && !members.iter().any(|(_, port)| host.rivals_the_rails(port));
    let cause = if are_apart {
        "its members are on different cards, and a driver bonds only the ports of one card. Bond \
         those instead, or give each port an address of its own"
    } else {
        "a driver bonds all ports of one card, in the modes 802.3ad, balance-xor and \
         active-backup, while they have no VFs; dmesg may say why it did not"
    };
    if is_for_management {
        warning(evidence, format!("{cause}. If it is for TCP alone, add --ignore-rule port.bond"))
    } else {
        warning(evidence, cause)
    }
}
