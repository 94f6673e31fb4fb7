//! The controllers and services that `ibv dm serve` offers.

use std::path::Path;

use serde::Deserialize;
use toml::Spanned;

use super::toml_file::{self, Mistake};
use crate::model::fabric::{Controller, IoUnit, Service, ServiceId};
use crate::model::{Guid, Result};
use crate::wire::mad::dm::{MAX_ID_LENGTH, MAX_NAME_LENGTH};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default, alias = "controllers")]
    controller: Vec<Spanned<Entry>>,
}

/// What is left out is as for an SRP target.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    guid: Spanned<Wide>,
    id: Spanned<String>,
    slot: Option<Spanned<u8>>,
    vendor_id: Option<Spanned<u32>>,
    device_id: Option<u32>,
    device_version: Option<u16>,
    subsystem_vendor_id: Option<Spanned<u32>>,
    subsystem_id: Option<u32>,
    io_class: Option<u16>,
    io_subclass: Option<u16>,
    protocol: Option<u16>,
    protocol_version: Option<u16>,
    send_queue_depth: Option<u16>,
    rdma_read_depth: Option<u8>,
    send_size: Option<u32>,
    rdma_size: Option<u32>,
    operations: Option<u8>,
    #[serde(default, alias = "services")]
    service: Vec<ServiceEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ServiceEntry {
    name: Spanned<String>,
    id: Wide,
}

/// TOML's integers stop at 63 bits, so text will do too.
#[derive(Clone, Copy, Deserialize)]
#[serde(untagged, expecting = "expected a number, or text such as \"0002:c903:00f9:bfa0\"")]
enum Wide {
    Number(u64),
    Text(ServiceId),
}

impl Wide {
    fn get(self) -> u64 {
        let (Self::Number(value) | Self::Text(ServiceId(value))) = self;
        value
    }
}

pub fn load(path: &Path) -> Result<Vec<Controller>> {
    toml_file::kind("ibv dm serve --help shows the format").load(path, toml_file::MAX_BYTES, parse)
}

pub fn parse(content: &str) -> Result<Vec<Controller>, String> {
    toml_file::parse(content, |file: File| controllers(&file.controller))
}

fn controllers(entries: &[Spanned<Entry>]) -> Result<Vec<Controller>, Mistake> {
    let named = entries.iter().flat_map(|entry| &entry.get_ref().slot);
    let named: Vec<u8> = named.map(|slot| *slot.get_ref()).collect();
    let mut free = (1..=IoUnit::SLOTS).filter(|slot| !named.contains(slot));
    let mut controllers: Vec<Controller> = Vec::new();
    for entry in entries {
        let (span, entry) = (entry.span(), entry.get_ref());
        let too_many = (span.clone(), "too many controllers: a unit has 16 slots".into());
        let (slot, place) = match &entry.slot {
            Some(slot) => (*slot.get_ref(), slot.span()),
            None => (free.next().ok_or(too_many)?, span),
        };
        let controller = controller(entry, slot)?;
        if !(1..=IoUnit::SLOTS).contains(&slot) || controllers.iter().any(|it| it.slot == slot) {
            return Err((place, format!("slot {slot} is taken, or is not one of 1 to 16")));
        } else if controllers.iter().any(|other| other.guid == controller.guid) {
            return Err((entry.guid.span(), format!("duplicate GUID {}", controller.guid)));
        }
        controllers.push(controller);
    }
    controllers.sort_by_key(|controller| controller.slot);
    Ok(controllers)
}

fn fitting(text: &Spanned<String>, what: &str, most: usize) -> Result<String, Mistake> {
    match text.get_ref() {
        long if long.len() > most => Err((
            text.span(),
            format!("the {what} is too long: {} bytes, of at most {most}", long.len()),
        )),
        cut if cut.contains('\0') => Err((text.span(), format!("the {what} holds a NUL"))),
        fine => Ok(fine.clone()),
    }
}

fn vendor(id: &Option<Spanned<u32>>) -> Result<u32, Mistake> {
    match id {
        Some(id) if *id.get_ref() >> 24 != 0 => Err((id.span(), "a vendor id has 24 bits".into())),
        id => Ok(id.as_ref().map_or(0, |id| *id.get_ref())),
    }
}

fn controller(entry: &Entry, slot: u8) -> Result<Controller, Mistake> {
    if let Some(extra) = entry.service.get(255) {
        return Err((extra.name.span(), "too many services: a controller has at most 255".into()));
    }
    let service = |entry: &ServiceEntry| {
        Ok(Service {
            name: fitting(&entry.name, "name", MAX_NAME_LENGTH)?,
            id: ServiceId(entry.id.get()),
        })
    };
    Ok(Controller {
        slot,
        guid: Guid(entry.guid.get_ref().get()),
        id: fitting(&entry.id, "id", MAX_ID_LENGTH)?,
        vendor_id: vendor(&entry.vendor_id)?,
        device_id: entry.device_id.unwrap_or(0),
        device_version: entry.device_version.unwrap_or(0),
        subsystem_vendor_id: vendor(&entry.subsystem_vendor_id)?,
        subsystem_id: entry.subsystem_id.unwrap_or(0),
        io_class: entry.io_class.unwrap_or(0x0100),
        io_subclass: entry.io_subclass.unwrap_or(0x609e),
        protocol: entry.protocol.unwrap_or(0x0108),
        protocol_version: entry.protocol_version.unwrap_or(1),
        send_queue_depth: entry.send_queue_depth.unwrap_or(0),
        rdma_read_depth: entry.rdma_read_depth.unwrap_or(0),
        send_size: entry.send_size.unwrap_or(0),
        rdma_size: entry.rdma_size.unwrap_or(0),
        operations: entry.operations.unwrap_or(0x2b),
        services: entry.service.iter().map(service).collect::<Result<_, _>>()?,
    })
}
