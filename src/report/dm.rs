//! `ibv dm`: I/O units, their controllers and their services.

use serde::Serialize;

use super::{Document, Report, Tone};
use crate::model::fabric::{Agent, Controller, IoUnit, Service};
use crate::model::text;

impl Report for IoUnit {
    fn write(&self, document: &mut Document) {
        let Self { class_info, change_id, slots, controllers } = self;
        let count = text::count(controllers.len(), "controller");
        let version = class_info.class_version;
        let summary = format!("{count} in {slots} slots, change id {change_id}");
        document.line(Tone::Plain, format!("I/O unit: {summary}, class version {version}"));
        for controller in controllers {
            let title = format!("slot {}: {}", controller.slot, controller.id);
            document.section(title, |section| section.fields(fields(controller)));
        }
    }
}

fn fields(controller: &Controller) -> Vec<(&'static str, String)> {
    let Controller { vendor_id, device_id, device_version, io_class, io_subclass, .. } = controller;
    let Controller { protocol, protocol_version: version, operations, .. } = controller;
    let Controller { send_queue_depth, send_size, rdma_read_depth, rdma_size, .. } = controller;
    let device = format!("vendor {vendor_id:#08x}, device {device_id:#x}");
    let mut fields = vec![
        ("guid", controller.guid.to_string()),
        ("device", format!("{device}, version {device_version}")),
        ("class", format!("{io_class:#06x}, subclass {io_subclass:#06x}")),
        ("protocol", format!("{protocol:#06x}, version {version}, operations {operations:#04x}")),
        ("sends", format!("{send_queue_depth} deep, of {send_size} bytes")),
        ("RDMA", format!("{rdma_read_depth} reads deep, of {rdma_size} bytes")),
    ];
    for Service { name, id } in &controller.services {
        fields.push(("service", format!("{id} {name}")));
    }
    fields
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Agents {
    /// Whether the sweep reached every port.
    pub complete: bool,
    pub probed: bool,
    pub agents: Vec<Agent>,
}

impl Report for Agents {
    fn write(&self, document: &mut Document) {
        for Agent { lid, guid, description, unit, error } in &self.agents {
            let description = description.as_deref().unwrap_or("-");
            document.line(Tone::Strong, format!("LID {lid}, GUID {guid}, {description}"));
            if let Some(unit) = unit {
                unit.write(document);
            }
            document.paragraphs(Tone::Bad, error);
            document.gap();
        }
        let how = if self.probed {
            "The subnet manager's own port is not probed; ibv dm query asks it."
        } else {
            "Only the kernel's agents set the capability bit; --probe finds the others."
        };
        document.paragraph(
            Tone::Plain,
            format!("Found {}. {how}", text::count(self.agents.len(), "agent")),
        );
        if !self.complete {
            document.paragraph(
                Tone::Warning,
                "Part of the subnet was not reached; ibv fabric says which.",
            );
        }
    }
}
