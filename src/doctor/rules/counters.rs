//! Error counters, judged by their rise: a total may date from before the last repair.

use crate::doctor::*;

const LINK: &str = "reseat or replace the cable; ibv asyncwatch shows flaps as they happen";
const DROPS: &str =
    "packets are being lost under load: check PFC and ECN on RoCE; a pingpong cannot show this";

/// Each counter, the rise a second that it may have, how bad more is, and what to do.
const LIMITS: &[(&str, f64, Status, &str)] = &[
    ("link_downed", 0.0, Status::CRITICAL, LINK),
    ("local_link_integrity_errors", 0.0, Status::CRITICAL, LINK),
    ("excessive_buffer_overrun_errors", 0.0, Status::CRITICAL, LINK),
    ("rnr_nak_retry_err", 0.0, Status::WARNING, "a receiver posts its buffers too late"),
    ("symbol_error", 120.0 / 3600.0, Status::WARNING, LINK),
    ("link_error_recovery", 5.0 / 60.0, Status::WARNING, LINK),
    ("port_rcv_errors", 10.0, Status::WARNING, LINK),
    ("port_xmit_discards", 10.0, Status::WARNING, DROPS),
    ("local_ack_timeout_err", 1.0, Status::WARNING, DROPS),
    ("packet_seq_err", 10.0, Status::WARNING, DROPS),
    ("roce_slow_restart", 10.0, Status::WARNING, DROPS),
    ("retry_exceeded_err", 0.0, Status::WARNING, DROPS),
];

pub fn errors(facts: &Facts) -> Looks {
    let Some((earlier, interval)) = facts.earlier else {
        return of_host(Look::Unknown("counters are read only with --interval".into()));
    };
    let look = |counter: &Counter| {
        let (name, own) = (&counter.name, facts.expected.thresholds.get(&counter.name).copied());
        let usual = LIMITS.iter().find(|limit| limit.0 == name).copied();
        let (_, limit, status, fix) = usual.or(own.map(|limit| {
            ("", limit, Status::WARNING, "see the vendor's manual for this counter")
        }))?;
        let seconds = interval.as_secs_f64();
        Some(match counter.since(earlier) {
            Some(rise) if rise as f64 > own.unwrap_or(limit) * seconds => Look::Problem(
                status,
                format!("{name} rose by {rise} in {seconds:.1} s"),
                fix.into(),
            ),
            _ if counter.saturated => Look::Unknown(format!(
                "{name} is stuck at its largest value; perfquery -R resets it"
            )),
            None => Look::Unknown("some counters cannot be read".into()),
            Some(_) => FINE,
        })
    };
    let judged =
        facts.host.ports().filter(|(_, port)| port.state.is_some()).flat_map(|(device, port)| {
            let own = device.counters.iter().flatten().filter(|counter| counter.port == port.port);
            own.filter_map(look).map(|look| (device.port_name(port), look))
        });
    judged.collect()
}
