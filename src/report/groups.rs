//! `ibv mcast groups` and `ibv mcast join`.

use serde::Serialize;

use super::{Cell, Document, Report, Table, Tone};
use crate::model::fabric::Group;
use crate::model::text;

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Groups {
    /// False if the subnet administrator's table came cut short.
    pub complete: bool,
    pub groups: Vec<Group>,
    pub notes: Vec<&'static str>,
}

impl Report for Groups {
    fn write(&self, document: &mut Document) {
        let row = |group: &Group| {
            [
                Cell::of(group.mgid),
                Cell::of(format!("{:#x}", group.mlid.0)),
                Cell::of(group.pkey),
                Cell::of(format!("{:#x}", group.qkey)),
                Cell::of(group.mtu),
                Cell::maybe(group.rate_gbps),
                Cell::of(group.sl),
            ]
        };
        let titles = ["MGID", "MLID", "P_KEY", "Q_KEY", "MTU", "Gb/s", "SL"];
        document.table(
            Table::new(titles, self.groups.iter().map(row)).optional(&["SL", "Gb/s", "Q_KEY"]),
        );
        for group in &self.groups {
            let Some(members) = &group.members else { continue };
            let title = format!("{} has {}", group.mgid, text::count(members.len(), "member"));
            document.section(title, |section| {
                for member in members {
                    section.line(Tone::Plain, member);
                }
            });
        }
        if !self.complete {
            document.paragraph(
                Tone::Warning,
                "The subnet administrator's table came cut short; there are more.",
            );
        }
        document.paragraphs(Tone::Faint, &self.notes);
    }
}
