//! What the stock pingpongs tell each other over TCP.

use crate::model::{Gid, Lid};

/// `LID:QPN:PSN:GID` in fixed-width hex, then a NUL.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Record {
    pub lid: Lid,
    pub qpn: u32,
    pub psn: u32,
    pub gid: Gid,
}

/// The client's last word.
pub const DONE: &[u8] = b"done\0";

/// `ibv_srq_pingpong` always sends this many records, the unused ones all zeroes.
pub const SRQ_RECORDS: usize = 256;

impl Record {
    pub const BYTES: usize = 52;

    pub fn to_bytes(self) -> Vec<u8> {
        let (qpn, psn) = (self.qpn & 0xff_ffff, self.psn & 0xff_ffff);
        format!("{:04x}:{qpn:06x}:{psn:06x}:{:032x}\0", self.lid.0, u128::from_be_bytes(self.gid.0))
            .into()
    }

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let mut fields = std::str::from_utf8(bytes.strip_suffix(b"\0")?).ok()?.split(':');
        let mut hex = |digits: usize| {
            let field = fields
                .next()
                .filter(|f| f.len() == digits && f.bytes().all(|b| b.is_ascii_hexdigit()))?;
            u128::from_str_radix(field, 16).ok()
        };
        let (lid, qpn, psn) = (Lid(hex(4)? as u16), hex(6)? as u32, hex(6)? as u32);
        let gid = Gid(hex(32)?.to_be_bytes());
        (bytes.len() == Self::BYTES).then_some(Self { lid, qpn, psn, gid })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const SAMPLE: &[u8] = b"0000:000011:0a1b2c:00000000000000000000ffff0a000001\0";

    #[test]
    fn a_record_in_both_directions() {
        let record =
            Record { lid: Lid(0), qpn: 0x11, psn: 0x0a1b2c, gid: "10.0.0.1".parse().unwrap() };
        assert_eq!((Record::parse(SAMPLE), &*record.to_bytes()), (Some(record), SAMPLE));
    }

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn only_what_could_be_written_is_read(at in 0..Record::BYTES, byte: u8) {
            let mut bytes = SAMPLE.to_vec();
            bytes[at] = byte;
            if let Some(record) = Record::parse(&bytes) {
                prop_assert_eq!(record.to_bytes(), bytes.to_ascii_lowercase());
            }
        }
    }
}
