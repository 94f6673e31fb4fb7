//! Telling the user of options that changed nothing.

use crate::connect::ports::Constraints;
use crate::model::text;

/// A sentence that names the given ones of `flags`, if there are any. `reason` follows "because".
pub fn note(flags: &[(&str, bool)], reason: &str) -> Option<String> {
    let given: Vec<_> = flags.iter().filter(|(_, given)| *given).map(|(flag, _)| flag).collect();
    let (last, others) = given.split_last()?;
    let flags = if others.is_empty() {
        last.to_string()
    } else {
        format!("{} and {last}", text::list(others))
    };
    Some(format!("{flags} had no effect, because {reason}."))
}

pub fn by_soft_endpoint(constraints: &Constraints) -> Option<String> {
    let flags = [
        ("--ib-port", constraints.selector.port.is_some_and(|port| port != 1)),
        ("--gid-idx", constraints.gid_index.is_some()),
    ];
    let reason = "the soft endpoint has one port, and --bind chooses its address";
    note(&flags, reason).filter(|_| constraints.is_soft())
}
