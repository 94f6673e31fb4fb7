//! `ibv devinfo`: every attribute. The text is drawn from the JSON, so the two cannot differ.

use serde::Serialize;
use serde_json::Value;

use super::devices::{DeviceSummary, PortSummary, bond_line};
use super::{Document, Report, Text, Tone};
use crate::advice::stack::verbs_fix;
use crate::model::host::{
    Device, DeviceAttributes, GidEntry, Host, PciLink, Port, PortAttributes, PortCaps, VerbsAccess,
};
use crate::model::{Guid, Lid, NodeType, PortState, Speed, Unreadable, Width, text};

/// What is shown without `-v`.
const BRIEF: &[&str] = &[
    "node_guid",
    "sys_image_guid",
    "node_desc",
    "driver",
    "fw_ver",
    "hca_type",
    "board_id",
    "vendor_id",
    "vendor_part_id",
    "pci_address",
    "function",
    "numa_node",
    "state",
    "phys_state",
    "link_layer",
    "protocol",
    "rate_gbps",
    "active_width",
    "active_speed",
    "active_mtu",
    "max_mtu",
    "lid",
    "sm_lid",
    "port_guid",
    "netdev",
    "netdev_mtu",
    "address",
];
const IN_HEX: &[&str] =
    &["vendor_id", "hw_ver", "max_mr_size", "page_size_cap", "completion_timestamp_mask"];
const DRAWN_APART: &[&str] =
    &["name", "port", "ports", "gids", "verbs", "unreadable", "pcie", "bond"];

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct DevInfo<'a> {
    devices: Vec<DeviceDetail<'a>>,
    #[serde(skip)]
    verbose: bool,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
struct DeviceDetail<'a> {
    #[serde(flatten)]
    summary: DeviceSummary<'a>,
    sys_image_guid: Option<Guid>,
    node_type: Option<NodeType>,
    hca_type: Option<&'a str>,
    hw_rev: Option<&'a str>,
    board_id: Option<&'a str>,
    physfn: Option<&'a str>,
    /// The device's own PCIe link, then those of the bridges above it.
    pcie: &'a [PciLink],
    #[serde(flatten)]
    attributes: DeviceAttributes,
    verbs: Option<&'a VerbsAccess>,
    unreadable: &'a Unreadable,
    ports: Vec<PortDetail<'a>>,
    #[serde(skip)]
    device: &'a Device,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
struct PortDetail<'a> {
    #[serde(flatten)]
    summary: PortSummary<'a>,
    active_width: Option<Width>,
    active_speed: Option<Speed>,
    lmc: Option<u8>,
    sm_lid: Option<Lid>,
    sm_sl: Option<u8>,
    port_guid: Option<Guid>,
    port_cap_flags: Option<PortCaps>,
    #[serde(flatten)]
    attributes: PortAttributes,
    pkey_tbl_len: Option<u32>,
    gid_tbl_len: Option<u32>,
    gids: Option<&'a [GidEntry]>,
    unreadable: &'a Unreadable,
}

impl<'a> DevInfo<'a> {
    pub fn new(host: &'a Host, verbose: bool) -> Self {
        Self { devices: host.devices.iter().map(DeviceDetail::new).collect(), verbose }
    }
}

impl<'a> DeviceDetail<'a> {
    fn new(device: &'a Device) -> Self {
        let port = |port: &'a Port| PortDetail {
            summary: PortSummary::new(device, port),
            active_width: port.active_width,
            active_speed: port.active_speed,
            lmc: port.lmc,
            sm_lid: port.sm_lid,
            sm_sl: port.sm_sl,
            port_guid: port.port_guid,
            port_cap_flags: port.port_cap_flags,
            attributes: port.attributes.unwrap_or_default(),
            pkey_tbl_len: port.pkey_tbl_len,
            gid_tbl_len: port.gid_tbl_len,
            gids: port.gids.as_deref(),
            unreadable: &port.unreadable,
        };
        Self {
            summary: DeviceSummary::new(device),
            sys_image_guid: device.sys_image_guid,
            node_type: device.node_type,
            hca_type: device.hca_type.as_deref(),
            hw_rev: device.hw_rev.as_deref(),
            board_id: device.board_id.as_deref(),
            physfn: device.physfn.as_deref(),
            pcie: &device.pcie,
            attributes: device.attributes.as_deref().cloned().unwrap_or_default(),
            verbs: device.verbs.as_ref(),
            unreadable: &device.unreadable,
            ports: device.ports.iter().map(port).collect(),
            device,
        }
    }
}

impl Report for DevInfo<'_> {
    fn write(&self, document: &mut Document) {
        for detail in &self.devices {
            document.section(&detail.device.name, |section| self.write_device(section, detail));
        }
    }
}

impl DevInfo<'_> {
    fn write_device(&self, document: &mut Document, detail: &DeviceDetail) {
        let device = detail.device;
        if let Some(fault) = device.verbs_fault() {
            let cause = Text::plain(fault.detail.as_deref().unwrap_or_default());
            document.labelled(Text::new(Tone::Bad, "Programs cannot use it: "), cause);
            document.advice("fix", verbs_fix(fault.state));
        }
        let mut fields = self.fields(detail, &device.unreadable);
        fields.extend(pcie_field(device));
        if self.verbose && device.verbs.is_none() && !device.ports.is_empty() {
            fields.push(("verbs".into(), "not asked: these facts come from sysfs alone".into()));
        }
        document.fields(fields);
        for (detail, port) in detail.ports.iter().zip(&device.ports) {
            let fields = self.port_fields(detail, port);
            document.section(format!("port {}", port.port), |section| section.fields(fields));
        }
    }

    fn port_fields(&self, detail: &PortDetail, port: &Port) -> Vec<(String, String)> {
        let mut fields = self.fields(detail, &port.unreadable);
        // An Ethernet port has no LIDs, whatever it reports.
        if port.is_ethernet() && !self.verbose {
            fields.retain(|(name, _)| !name.ends_with("lid"));
        }
        // The driver invents a rate for a link that is down.
        if port.state == Some(PortState::DOWN) {
            let invented = ["rate_gbps", "active_width", "active_speed", "active_speed_ex"];
            fields.retain(|(name, _)| !invented.contains(&name.as_str()));
        }
        fields.extend(bond_line(port).map(|line| ("bond".to_owned(), line)));
        if self.verbose {
            fields.extend(port.gids().iter().map(gid_field));
        }
        fields
    }

    fn fields(&self, detail: &impl Serialize, unreadable: &Unreadable) -> Vec<(String, String)> {
        let mut fields = Vec::new();
        flatten("", &serde_json::to_value(detail).unwrap_or_default(), &mut fields);
        fields.retain(|(name, _)| self.verbose || BRIEF.contains(&name.as_str()));
        let reasons = unreadable.iter().filter(|(name, _)| self.verbose || *name == "sysfs");
        let reasons = text::short_list(reasons.map(|(name, why)| format!("{name} ({why})")), 16);
        fields.extend((!reasons.is_empty()).then(|| ("not read".to_owned(), reasons)));
        fields
    }
}

fn flatten(name: &str, value: &Value, fields: &mut Vec<(String, String)>) {
    let shown = match value {
        Value::Null => return,
        Value::Object(members) => {
            for (key, member) in members.iter().filter(|m| !DRAWN_APART.contains(&m.0.as_str())) {
                flatten(format!("{name}.{key}").trim_start_matches('.'), member, fields);
            }
            return;
        }
        Value::Array(flags) if flags.is_empty() => "none".to_owned(),
        Value::Array(flags) => text::list(flags.iter().filter_map(Value::as_str)),
        Value::String(text) => text.clone(),
        other => match other.as_u64().filter(|_| IN_HEX.contains(&name)) {
            Some(number) => format!("{number:#x}"),
            None => other.to_string().trim_end_matches(".0").to_owned(),
        },
    };
    fields.push((name.to_owned(), shown));
}

fn pcie_field(device: &Device) -> Option<(String, String)> {
    let link = device.pcie.first()?;
    let trained = link.trained()?;
    let mut shown = format!("{trained} ({} Gb/s)", trained.gbps());
    let ends = [("card", Some(link)), ("slot", device.pcie.get(1))];
    for (end, link) in ends {
        if let Some(capable) = link.and_then(PciLink::capable).filter(|most| *most != trained) {
            shown += &format!("; the {end} allows {capable}");
        }
    }
    Some(("pcie".to_owned(), shown))
}

fn gid_field(entry: &GidEntry) -> (String, String) {
    let parts =
        [Some(entry.gid.to_string()), entry.kind.map(|k| k.to_string()), entry.netdev.clone()];
    (format!("gid {}", entry.index), text::list(parts.into_iter().flatten()))
}

/// `ibv devinfo -l`.
#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Names<'a> {
    devices: Vec<DeviceSummary<'a>>,
}

impl<'a> Names<'a> {
    pub fn new(host: &'a Host) -> Self {
        Self { devices: host.devices.iter().map(DeviceSummary::new).collect() }
    }
}

impl Report for Names<'_> {
    fn write(&self, document: &mut Document) {
        for device in &self.devices {
            document.line(Tone::Plain, device.name);
        }
    }
}
