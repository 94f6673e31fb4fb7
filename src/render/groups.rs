//! `ibv mcast groups` and `ibv mcast join`.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Cell, Page, Report, Table, Tone};
use crate::model::{Group, text};

#[derive(Serialize, JsonSchema)]
pub struct Groups {
    /// False if the subnet administrator's table came cut short.
    pub complete: bool,
    pub groups: Vec<Group>,
    pub notes: Vec<&'static str>,
}

impl Report for Groups {
    fn draw(&self, page: &mut Page) {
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
        page.table(
            &Table::new(titles, self.groups.iter().map(row)).optional(&["SL", "Gb/s", "Q_KEY"]),
        );
        for (group, members) in
            self.groups.iter().filter_map(|group| Some((group, group.members.as_ref()?)))
        {
            page.gap();
            page.line(
                Tone::Heading,
                format!("{} has {}", group.mgid, text::count(members.len(), "member")),
            );
            members.iter().for_each(|member| page.line(Tone::Plain, format!("  {member}")));
        }
        if !self.complete {
            page.paragraph(
                Tone::Warning,
                "The subnet administrator's table came cut short; there are more.",
            );
        }
        self.notes.iter().for_each(|note| page.paragraph(Tone::Faint, note));
    }
}
