//! InfiniBand's partition tables.

use super::Facts;
use crate::doctor::middleware::nccl;
use crate::doctor::outcome::{Outcome, Outcomes, PASSED, critical, unknown, warning};
use crate::model::host::{Device, PKeyEntry, Port};
use crate::model::{Protocol, text};

/// `judge` sees only ports whose table is known.
pub(super) fn each_table(
    facts: &Facts,
    judge: impl Fn(&Device, &Port) -> Option<Outcome>,
) -> Outcomes {
    facts.each_data_port(|device, port| {
        let applies = port.is_active() && device.protocol(port) == Some(Protocol::Infiniband);
        let known = port.knows_pkeys();
        applies.then(|| if known { judge(device, port) } else { Some(unknown("its P_Keys")) })?
    })
}

pub fn none_usable(facts: &Facts) -> Outcomes {
    let fix = "have the subnet manager make the port a full member of the job's partition";
    each_table(facts, |_, port| {
        let keys = text::short_list(port.pkeys().iter().map(|entry| entry.pkey), 8);
        Some(match port.full_pkey() {
            Some(_) => PASSED,
            None if port.pkeys().is_empty() => critical("its P_Key table is empty", fix),
            None => warning(
                format!("it is only a limited member ({keys}), and two of those cannot talk"),
                fix,
            ),
        })
    })
}

pub fn index_0(facts: &Facts) -> Outcomes {
    each_table(facts, |_, port| {
        let PKeyEntry { index, pkey } = port.full_pkey()?;
        let mended = nccl::pkey(facts.host, port).is_some_and(|entry| entry.pkey.is_full());
        let first = port
            .pkeys()
            .first()
            .filter(|entry| entry.index == 0)
            .map_or("empty".into(), |entry| format!("limited ({})", entry.pkey));
        let evidence = format!(
            "index 0, which NCCL takes, is {first}; the full member's key {pkey} is at \
             index {index}"
        );
        Some(if index == 0 || mended {
            PASSED
        } else {
            warning(
                evidence,
                format!("  export NCCL_IB_PKEY={index} UCX_IB_PKEY={}", pkey.partition()),
            )
        })
    })
}

/// An IPoIB interface always shows the full member's bit, so only the partition is compared.
pub fn ipoib(facts: &Facts) -> Outcomes {
    each_table(facts, |_, port| {
        let netdev = port.netdev.as_ref()?;
        let Some(key) = netdev.pkey else { return Some(unknown("its interface's partition")) };
        let evidence =
            format!("{} is in partition {}, and the port is not", netdev.name, key.partition());
        Some(port.pkey_for(key).map_or_else(
            || warning(evidence, "add the port to that partition at the subnet manager"),
            |_| PASSED,
        ))
    })
}
