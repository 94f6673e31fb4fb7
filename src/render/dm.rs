//! `ibv dm`: I/O units, their controllers and their services.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Page, Report, Tone};
use crate::model::*;

impl Report for IoUnit {
    fn draw(&self, page: &mut Page) {
        let Self { class_info, change_id, slots, controllers } = self;
        let (count, version) =
            (text::count(controllers.len(), "controller"), class_info.class_version);
        page.line(
            Tone::Plain,
            format!(
                "I/O unit: {count} in {slots} slots, change id {change_id}, class version {version}"
            ),
        );
        for c in controllers {
            page.gap();
            page.line(Tone::Heading, format!("slot {}: {}", c.slot, c.id));
            let mut fields = vec![
                ("guid", c.guid.to_string()),
                (
                    "device",
                    format!(
                        "vendor {:#08x}, device {:#x}, version {}",
                        c.vendor_id, c.device_id, c.device_version
                    ),
                ),
                ("class", format!("{:#06x}, subclass {:#06x}", c.io_class, c.io_subclass)),
                (
                    "protocol",
                    format!(
                        "{:#06x}, version {}, operations {:#04x}",
                        c.protocol, c.protocol_version, c.operations
                    ),
                ),
                ("sends", format!("{} deep, of {} bytes", c.send_queue_depth, c.send_size)),
                ("RDMA", format!("{} reads deep, of {} bytes", c.rdma_read_depth, c.rdma_size)),
            ];
            fields.extend(
                c.services
                    .iter()
                    .map(|service| ("service", format!("{} {}", service.id, service.name))),
            );
            page.fields(2, &fields);
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Agents {
    /// Whether the sweep reached every port.
    pub complete: bool,
    pub probed: bool,
    pub agents: Vec<Agent>,
}

impl Report for Agents {
    fn draw(&self, page: &mut Page) {
        for agent in &self.agents {
            page.line(
                Tone::Heading,
                format!(
                    "LID {}, GUID {}, {}",
                    agent.lid,
                    agent.guid,
                    agent.description.as_deref().unwrap_or("-")
                ),
            );
            agent.unit.iter().for_each(|unit| unit.draw(page));
            agent.error.iter().for_each(|failure| page.paragraph(Tone::Bad, failure));
            page.gap();
        }
        let how = match self.probed {
            true => "The subnet manager's own port is not probed; ibv dm query asks it.",
            false => "Only the kernel's agents set the capability bit; --probe finds the others.",
        };
        page.paragraph(
            Tone::Plain,
            format!("Found {}. {how}", text::count(self.agents.len(), "agent")),
        );
        if !self.complete {
            page.paragraph(
                Tone::Warning,
                "Part of the subnet was not reached; ibv fabric says which.",
            );
        }
    }
}
