//! `ibv ps`: who uses each device.

use serde::Serialize;

use super::{Cell, Document, Report, Table, Tone};
use crate::model::host::{Host, QpEntry, User};
use crate::model::{QpState, text};

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Processes<'a> {
    /// A row for each device that a process or a kernel module uses.
    processes: Vec<Row<'a>>,
    /// Whether a container hides some processes, or may.
    hidden: bool,
    /// What could not be seen, and why.
    notes: Vec<String>,
    #[serde(skip)]
    verbose: bool,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
struct Row<'a> {
    device: &'a str,
    #[serde(flatten)]
    user: &'a User,
}

impl<'a> Processes<'a> {
    pub fn new(host: &'a Host, verbose: bool) -> Self {
        let mut processes = Vec::new();
        let mut notes = Vec::new();
        for device in &host.devices {
            processes.extend(
                device.users.iter().flatten().map(|user| Row { device: &device.name, user }),
            );
            if device.users.is_none() {
                let why = device.why_users_are_unknown();
                notes.push(format!("The users of {} are unknown: {why}.", device.name));
            }
        }
        processes.sort_by_key(|row| (row.user.is_kernel, row.user.is_hidden(), row.user.pid));
        let has_hidden = processes.iter().any(|row| row.user.is_hidden());
        // An older kernel leaves out what a namespace may not see.
        let hidden = has_hidden || host.stack.pid_namespace == Some(true);
        if hidden {
            let verb = if has_hidden { "hides" } else { "may hide" };
            notes.push(format!(
                "This container {verb} processes outside it; run ibv ps on the host to see them."
            ));
        }
        Self { processes, hidden, notes, verbose }
    }

    fn queue_pairs(&self) -> Table {
        let row = |row: &Row, qp: &QpEntry| {
            [
                Cell::maybe(row.user.pid),
                Cell::of(row.name()),
                Cell::of(
                    qp.port.map_or(row.device.into(), |port| format!("{}/{port}", row.device)),
                ),
                Cell::of(qp.qpn),
                Cell::of(qp.kind),
                Cell::of(qp.state),
                Cell::maybe(qp.peer_qpn),
                Cell::maybe(qp.peer),
            ]
        };
        let rows = self
            .processes
            .iter()
            .flat_map(|it| it.user.queue_pairs.iter().map(move |qp| row(it, qp)));
        Table::new(["PID", "COMMAND", "PORT", "QPN", "TYPE", "STATE", "PEER QPN", "PEER"], rows)
    }
}

impl Row<'_> {
    fn name(&self) -> String {
        match self.user.command.as_deref() {
            _ if self.user.is_hidden() => "(outside this container)".into(),
            Some(module) if self.user.is_kernel => format!("[{module}]"),
            command => command.unwrap_or("-").into(),
        }
    }

    fn cells(&self) -> [Cell; 8] {
        let user = self.user;
        let states =
            text::list(user.qp_states.iter().map(|(state, count)| format!("{count} {state}")));
        let has_failed = user.qp_states.contains_key(&QpState::ERR.to_string());
        // Without the connection manager, the kernel tells only the numbers of the far queue pairs.
        let far_qps = user.queue_pairs.iter().filter_map(|qp| Some(format!("QP {}", qp.peer_qpn?)));
        let peers = match user.peers.is_empty() {
            true => text::short_list(far_qps, 2),
            false => text::short_list(&user.peers, 2),
        };
        [
            Cell::maybe(user.pid),
            Cell::of(self.name()),
            Cell::of(self.device),
            Cell::of(user.qps),
            Cell::maybe((user.qps > 0).then_some(states)).toned(if has_failed {
                Tone::Bad
            } else {
                Tone::Plain
            }),
            Cell::of(user.mrs),
            Cell::of(text::rough_bytes(user.registered_bytes)),
            Cell::maybe((!peers.is_empty()).then_some(peers)),
        ]
    }
}

impl Report for Processes<'_> {
    fn write(&self, document: &mut Document) {
        if !self.processes.is_empty() {
            let titles = ["PID", "COMMAND", "DEVICE", "QPS", "STATES", "MRS", "MEMORY", "PEERS"];
            document.table(
                Table::new(titles, self.processes.iter().map(Row::cells)).optional(&["PEERS"]),
            );
        } else if self.notes.is_empty() {
            document.paragraph(Tone::Plain, "Nothing uses these devices.");
        }
        if self.verbose && self.processes.iter().any(|row| row.user.qps > 0) {
            document.gap();
            document.table(self.queue_pairs());
        }
        document.paragraphs(Tone::Warning, &self.notes);
    }
}
