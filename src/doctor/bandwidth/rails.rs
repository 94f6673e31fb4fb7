//! What rails share, as shown by their figures alone and together.

use super::FULL_SHARE;
use super::causes::limiting_links;
use crate::doctor::limits::MIN_SHARE;
use crate::doctor::outcome::{Outcome, Outcomes, PASSED, warning};
use crate::model::host::pci_slot;
use crate::model::traffic::{BandwidthEnd, BandwidthRun, Measurement};
use crate::model::{Subject, text};

pub fn shared(runs: &[BandwidthRun]) -> Outcomes {
    let figures =
        |run: &BandwidthRun| Some((run.sizes.last()?.gbps(), run.together.as_ref()?.gbps()));
    let has_slowed = |run: &&BandwidthRun| {
        figures(run).is_some_and(|(alone, together)| together < alone * FULL_SHARE)
    };
    if runs.iter().filter_map(figures).count() < 2 {
        return Vec::new();
    }
    let slowed: Vec<_> = runs.iter().filter(has_slowed).collect();
    if slowed.is_empty() {
        return vec![(Subject::Host, PASSED)];
    }
    let (alone, together) = slowed
        .iter()
        .filter_map(|run| figures(run))
        .fold((0.0, 0.0), |sums, (alone, together)| (sums.0 + alone, sums.1 + together));
    let evidence = format!(
        "with all rails running the bandwidth is {}, and one at a time it adds up to {}",
        text::gbps(together),
        text::gbps(alone)
    );
    let outcome = if slowed.iter().any(|run| run.is_software()) {
        Outcome::Note(format!("{evidence}; software devices share the CPU"))
    } else if let Some(link) = shared_link(runs, &slowed) {
        // The host was built so.
        Outcome::Note(format!("{evidence}: {link}"))
    } else if together >= alone * MIN_SHARE {
        Outcome::Note(evidence)
    } else {
        warning(
            format!("{evidence}; no PCIe link that they share explains it"),
            "look at the hosts' memory bandwidth, and at the links between the switches",
        )
    };
    let ports = slowed.iter().flat_map(|run| &run.local).map(|end| end.port.subject());
    vec![(Subject::Several(ports.collect()), outcome)]
}

/// A PCIe link above several rails that is about full when they run together.
fn shared_link(runs: &[BandwidthRun], slowed: &[&BandwidthRun]) -> Option<String> {
    let sides: [fn(&BandwidthRun) -> Option<&BandwidthEnd>; 2] =
        [|run| run.local.as_ref(), |run| run.peer.as_ref()];
    for end_of in sides {
        for end in slowed.iter().filter_map(|run| end_of(run)) {
            for link in &end.facts.pcie {
                let slot = pci_slot(&link.pci_address);
                let is_below = |run: &&BandwidthRun| {
                    let mut links = end_of(run).into_iter().flat_map(|end| &end.facts.pcie);
                    links.any(|link| pci_slot(&link.pci_address) == slot)
                };
                let below: Vec<_> = runs.iter().filter(is_below).collect();
                let load =
                    below.iter().flat_map(|run| &run.together).map(Measurement::gbps_each_way);
                let mut full = limiting_links(end, load.sum());
                if let Some((address, rate)) =
                    full.find(|(address, _)| *address == link.pci_address)
                    && below.len() > 1
                {
                    let names = below.iter().filter_map(|run| end_of(run)).map(BandwidthEnd::name);
                    return Some(format!(
                        "{} share the PCIe link at {address}, {rate}",
                        text::list(names)
                    ));
                }
            }
        }
    }
    None
}
