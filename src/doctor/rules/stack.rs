//! The layers from the adapter up to the library.

use crate::doctor::*;
use crate::model::VerbsState as State;

pub fn devices(facts: &Facts) -> Looks {
    if facts.host.devices.is_empty() {
        let failure = facts.host.why_no_device();
        return of_host(critical(failure.message, failure.hint));
    }
    facts.each_device(|device| {
        Some(match device.unreadable.get("sysfs") {
            Some(reason) if reason.starts_with("no answer") => critical(
                format!("reading its attributes: {reason}"),
                "its firmware may be stuck; see dmesg, then reset the adapter or reboot",
            ),
            Some(reason) => Look::Unknown(format!("its folder in sysfs cannot be read: {reason}")),
            None => FINE,
        })
    })
}

pub fn driver(facts: &Facts) -> Looks {
    let stack = &facts.host.stack;
    let Some(adapters) = &stack.idle_adapters else { return of_host(unknown("what is on PCI")) };
    // A VF often waits, unbound, for a guest; and a container sees all of PCI but not every device.
    let elsewhere = stack.container == Some(true) || stack.shared_namespaces == Some(false);
    let at_fault = |adapter: &&IdleAdapter| {
        adapter.function == Function::PF && (adapter.driver.is_none() || !elsewhere)
    };
    let look = |adapter: &IdleAdapter| {
        let judge = if adapter.driver.is_none() { critical } else { warning };
        (adapter.pci_address.clone(), judge(adapter.problem(), adapter.fix()))
    };
    adapters.iter().filter(at_fault).map(look).chain(of_host(FINE)).collect()
}

/// A layer is at fault in `faults`, and cannot be seen behind `lower`.
fn layer(facts: &Facts, faults: &[State], lower: &[State]) -> Looks {
    facts.each_device(|device| {
        let Some(access) = &device.verbs else {
            return Some(unknown("what libibverbs makes of it"));
        };
        let detail = access.detail.as_deref().unwrap_or_default();
        Some(match access.state {
            state if faults.contains(&state) => critical(detail, access.fix()),
            state if lower.contains(&state) => {
                Look::Unknown(format!("a lower layer is at fault ({state})"))
            }
            _ => FINE,
        })
    })
}

pub fn uverbs(facts: &Facts) -> Looks {
    match facts.host.stack.ib_uverbs {
        _ if facts.host.devices.is_empty() => Vec::new(),
        Some(false) => of_host(critical(
            "the kernel module ib_uverbs is not loaded",
            VerbsAccess::broken(State::NO_UVERBS, "").fix(),
        )),
        Some(true) => of_host(FINE),
        None => of_host(unknown("which modules are loaded")),
    }
}

pub fn umad(facts: &Facts) -> Looks {
    of_host(match facts.host.stack.ib_umad {
        Some(true) => FINE,
        Some(false) => Look::Fine(Some(
            "ib_umad is not loaded; verbs is unaffected, but ibv fabric needs it".into(),
        )),
        None => unknown("which modules are loaded"),
    })
}

pub fn device_files(facts: &Facts) -> Looks {
    let mut looks = layer(
        facts,
        &[State::NO_DEVICE_FILE, State::DENIED],
        &[State::NO_UVERBS, State::NO_LIBRARY, State::NO_PROVIDER, State::WRONG_ABI],
    );
    let usable = facts
        .host
        .devices
        .iter()
        .filter(|device| device.verbs == Some(VerbsAccess::USABLE))
        .count();
    for (_, look) in looks.iter_mut().filter(|_| usable > 0) {
        if let Look::Problem(_, evidence, fix) = look {
            let evidence = format!(
                "{evidence}; only {usable} of {} devices can be used here",
                facts.host.devices.len()
            );
            *look = warning(evidence, format!("if the job is to have it: {fix}"));
        }
    }
    looks
}

pub fn library(facts: &Facts) -> Looks {
    // One library serves every device, so one problem says it all.
    let mut looks = layer(facts, &[State::NO_LIBRARY], &[State::NO_UVERBS, State::NO_DEVICE_FILE]);
    match looks.iter().position(|(_, look)| matches!(look, Look::Problem(..))) {
        Some(at) => of_host(looks.swap_remove(at).1),
        None => looks,
    }
}

pub fn provider(facts: &Facts) -> Looks {
    let faults = [State::NO_PROVIDER, State::WRONG_ABI, State::FAILED, State::CRASHED, State::HUNG];
    layer(
        facts,
        &faults,
        &[State::NO_UVERBS, State::NO_DEVICE_FILE, State::DENIED, State::NO_LIBRARY],
    )
}

pub fn namespace(facts: &Facts) -> Looks {
    of_host(match facts.host.stack.shared_namespaces {
        None => unknown("the namespace mode"),
        Some(true) => FINE,
        Some(false) if facts.host.devices.is_empty() => warning(
            "the mode is exclusive, and this network namespace was given no device",
            "on the host, give it one, or share them all:\n  rdma dev set DEVICE netns NAME\n  rdma system set netns shared",
        ),
        Some(false) => Look::Fine(Some(
            "exclusive: a namespace sees only the devices that it was given".into(),
        )),
    })
}

pub fn memlock(facts: &Facts) -> Looks {
    const AMPLE: u64 = 1 << 30;
    let Some(Memlock { soft_bytes, hard_bytes, cap_ipc_lock }) = facts.host.stack.memlock else {
        return of_host(unknown("the memlock limit"));
    };
    let Some(soft) = soft_bytes.filter(|_| !cap_ipc_lock) else { return of_host(FINE) };
    let hard = hard_bytes.map_or("unlimited".into(), text::bytes);
    let evidence = format!(
        "this process may lock {} (hard limit: {hard}), and lacks CAP_IPC_LOCK",
        text::bytes(soft)
    );
    let fix = "systemd ignores limits.conf: set LimitMEMLOCK=infinity in the unit (slurmd, containerd), or use docker run \
               --ulimit memlock=-1; up to the hard limit:\n  ulimit -l unlimited";
    of_host(if soft >= AMPLE { Look::Fine(Some(evidence)) } else { warning(evidence, fix) })
}
