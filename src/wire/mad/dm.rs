//! Device Management: an I/O unit, its controllers and their services.

use zerocopy::big_endian::{U16, U32, U64};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

use crate::model::fabric::{Controller, IoUnit, Service, ServiceId};
use crate::model::{Guid, text};

pub const NO_CONTROLLER: u16 = 0x0100;
pub const SERVICES_PER_REPLY: usize = 4;
pub const MAX_ID_LENGTH: usize = 64;
pub const MAX_NAME_LENGTH: usize = 40;

fn padded<const N: usize>(text: &str) -> [u8; N] {
    std::array::from_fn(|at| text.as_bytes().get(at).copied().unwrap_or(0))
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct UnitInfo {
    pub change_id: U16,
    pub slots: u8,
    flags: u8,
    /// Four bits a slot, the high ones first: 0 empty, 1 present, 15 no such slot.
    states: [u8; 128],
}

impl UnitInfo {
    pub fn of(unit: &IoUnit) -> Self {
        let state = |slot: usize| {
            if slot <= unit.slots.into() {
                unit.controllers
                    .iter()
                    .any(|controller| usize::from(controller.slot) == slot)
                    .into()
            } else {
                15
            }
        };
        let states = std::array::from_fn(|at| state(2 * at + 1) << 4 | state(2 * at + 2));
        Self { change_id: unit.change_id.into(), slots: unit.slots, flags: 0, states }
    }

    pub fn present(&self) -> impl Iterator<Item = u8> {
        (1..=self.slots)
            .filter(|slot| self.states[usize::from(slot - 1) / 2] >> (slot % 2 * 4) & 15 == 1)
    }
}

/// The two vendor fields hold 24 bits, at the top.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Profile {
    guid: U64,
    vendor_id: U32,
    device_id: U32,
    device_version: U16,
    reserved_1: U16,
    subsystem_vendor_id: U32,
    subsystem_id: U32,
    io_class: U16,
    io_subclass: U16,
    protocol: U16,
    protocol_version: U16,
    reserved_2: U32,
    send_queue_depth: U16,
    reserved_3: u8,
    rdma_read_depth: u8,
    send_size: U32,
    rdma_size: U32,
    operations: u8,
    reserved_4: u8,
    pub service_count: u8,
    reserved_5: [u8; 9],
    id: [u8; MAX_ID_LENGTH],
}

/// The fields that a profile and a controller have alike, copied either way.
macro_rules! with_plain_fields {
    ($from:expr => $to:ident { $($rest:tt)* }) => {
        with_plain_fields!($from => $to { $($rest)* }
            device_id device_version subsystem_id io_class io_subclass protocol protocol_version
            send_queue_depth rdma_read_depth send_size rdma_size operations)
    };
    ($from:expr => $to:ident { $($rest:tt)* } $($field:ident)+) => {
        $to { $($field: $from.$field.into(),)+ $($rest)* }
    };
}

impl Profile {
    pub fn of(controller: &Controller) -> Self {
        with_plain_fields!(controller => Self {
            guid: controller.guid.0.into(),
            vendor_id: (controller.vendor_id << 8).into(),
            subsystem_vendor_id: (controller.subsystem_vendor_id << 8).into(),
            service_count: controller.services.len() as u8,
            id: padded(&controller.id),
            ..Self::new_zeroed()
        })
    }

    /// Without its services.
    pub fn controller(&self, slot: u8) -> Controller {
        with_plain_fields!(self => Controller {
            slot,
            guid: Guid(self.guid.get()),
            vendor_id: self.vendor_id.get() >> 8,
            subsystem_vendor_id: self.subsystem_vendor_id.get() >> 8,
            id: text::from_padded(&self.id),
            services: Vec::new(),
        })
    }
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Services([Entry; SERVICES_PER_REPLY]);

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Entry {
    name: [u8; MAX_NAME_LENGTH],
    id: U64,
}

impl Services {
    pub fn modifier(slot: u8, first: u8, last: u8) -> u32 {
        u32::from_be_bytes([0, slot, last, first])
    }

    pub fn of(services: &[Service]) -> Self {
        let entry =
            |service: &Service| Entry { name: padded(&service.name), id: service.id.0.into() };
        Self(std::array::from_fn(|at| services.get(at).map_or_else(Entry::new_zeroed, entry)))
    }

    pub fn iter(&self) -> impl Iterator<Item = Service> {
        self.0.iter().map(|entry| Service {
            name: text::from_padded(&entry.name),
            id: ServiceId(entry.id.get()),
        })
    }
}

attributes! { UnitInfo = 0x10, Profile = 0x11, Services = 0x12 }
