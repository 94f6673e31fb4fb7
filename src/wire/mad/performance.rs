//! A port's error counters, from its performance agent.

use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::model::PortError;

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct PortCounters([u8; 24]);

attributes! { PortCounters = 0x12 }

/// Each counter under its name in sysfs, with its first bit and its width.
const FIELDS: [(&str, usize, usize); 12] = [
    ("symbol_error", 32, 16),
    ("link_error_recovery", 48, 8),
    ("link_downed", 56, 8),
    ("port_rcv_errors", 64, 16),
    ("port_rcv_remote_physical_errors", 80, 16),
    ("port_rcv_switch_relay_errors", 96, 16),
    ("port_xmit_discards", 112, 16),
    ("port_xmit_constraint_errors", 128, 8),
    ("port_rcv_constraint_errors", 136, 8),
    ("local_link_integrity_errors", 152, 4),
    ("excessive_buffer_overrun_errors", 156, 4),
    ("VL15_dropped", 176, 16),
];

/// The value at which one of the fixed counters stops. The rest have 32 bits, or more.
pub fn ceiling(name: &str) -> u64 {
    (1 << FIELDS.iter().find(|field| field.0 == name).map_or(32, |field| field.2)) - 1
}

impl PortCounters {
    pub fn selecting(port: u8) -> Self {
        Self(std::array::from_fn(|at| if at == 1 { port } else { 0 }))
    }

    /// Those that are not zero.
    pub fn errors(&self) -> Vec<PortError> {
        let read = |&(name, start, bits): &(&'static str, usize, usize)| {
            let word = u16::from_be_bytes([self.0[start / 16 * 2], self.0[start / 16 * 2 + 1]]);
            let value = word << (start % 16) >> (16 - bits);
            PortError { name: name.into(), value, saturated: u64::from(value) == ceiling(name) }
        };
        FIELDS.iter().map(read).filter(|error| error.value != 0).collect()
    }
}
