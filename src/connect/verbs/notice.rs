//! What follows an RDMA write where it cannot carry immediate data, which most iWARP devices lack.
//! A send is delivered only after the writes before it have been placed.

/// Where a write landed, and its length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WriteNotice {
    pub slot: u32,
    pub length: u32,
}

impl WriteNotice {
    pub const BYTES: usize = 8;

    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        (u64::from(self.slot) << 32 | u64::from(self.length)).to_be_bytes()
    }

    pub fn from_bytes(bytes: [u8; Self::BYTES]) -> Self {
        let word = u64::from_be_bytes(bytes);
        Self { slot: (word >> 32) as u32, length: word as u32 }
    }
}

#[cfg(test)]
mod tests {
    use super::WriteNotice;

    #[test]
    fn a_notice_is_big_endian() {
        let notice = WriteNotice { slot: 1, length: 0x0203 };
        let bytes = [0, 0, 0, 1, 0, 0, 2, 3];
        assert_eq!(notice.to_bytes(), bytes);
        assert_eq!(WriteNotice::from_bytes(bytes), notice);
    }
}
