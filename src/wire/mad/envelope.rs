//! The header that the kernel puts before each datagram: where it goes, or where it came from.

use zerocopy::big_endian::{U16, U32};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes, native_endian};

use crate::model::{Gid, Lid};

pub const GENERAL_QKEY: u32 = 0x8001_0000;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Address {
    pub lid: Lid,
    pub qpn: u32,
    pub qkey: u32,
    pub sl: u8,
    pub path_bits: u8,
    pub grh: Option<Grh>,
    pub pkey_index: u16,
}

/// A global route header.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Grh {
    /// The peer's.
    pub gid: Gid,
    /// The index of our own GID.
    pub gid_index: u8,
    pub hop_limit: u8,
}

impl Grh {
    /// One that routers may forward.
    pub fn routable(gid: Gid, gid_index: u8) -> Self {
        Self { gid, gid_index, hop_limit: 64 }
    }
}

pub struct Envelope {
    pub from: Address,
    /// Whether this is a request of our own, returned because nothing answered.
    pub returned: bool,
    pub bytes: Vec<u8>,
}

/// The old form stops before `pkey_index`.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Header {
    agent: native_endian::U32,
    status: native_endian::U32,
    timing: [u8; 12],
    qpn: U32,
    qkey: U32,
    lid: U16,
    sl: u8,
    path_bits: u8,
    grh_present: u8,
    gid_index: u8,
    hop_limit: u8,
    traffic_class: u8,
    gid: [u8; 16],
    flow_label: U32,
    pkey_index: native_endian::U16,
    reserved: [u8; 6],
}

impl Address {
    /// Fills a header of either form.
    pub fn write_header(&self, out: &mut [u8]) {
        let Grh { gid, gid_index, hop_limit } = self.grh.unwrap_or_default();
        let header = Header {
            qpn: self.qpn.into(),
            qkey: self.qkey.into(),
            lid: self.lid.0.into(),
            sl: self.sl,
            path_bits: self.path_bits,
            grh_present: self.grh.is_some().into(),
            gid_index,
            hop_limit,
            gid: gid.0,
            pkey_index: self.pkey_index.into(),
            ..Header::new_zeroed()
        };
        out.iter_mut().zip(header.as_bytes()).for_each(|(out, byte)| *out = *byte);
    }
}

impl Envelope {
    /// The kernel does not report the Q_Key, so `from` gets the one that a reply needs.
    pub fn parse(bytes: &[u8], header_length: usize) -> Option<Self> {
        let (raw, mad) = bytes.split_at_checked(header_length)?;
        let mut header = Header::new_zeroed();
        header.as_mut_bytes().get_mut(..header_length)?.copy_from_slice(raw);
        let from = Address {
            lid: Lid(header.lid.get()),
            qpn: header.qpn.get(),
            qkey: GENERAL_QKEY,
            sl: header.sl,
            path_bits: header.path_bits,
            grh: (header.grh_present != 0)
                .then(|| Grh::routable(Gid(header.gid), header.gid_index)),
            pkey_index: header.pkey_index.get(),
        };
        Some(Self { from, returned: header.status.get() != 0, bytes: mad.to_vec() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pkey_index_is_in_host_order_and_only_in_the_new_header() {
        let address = Address {
            lid: Lid(0x0102),
            qpn: 1,
            qkey: GENERAL_QKEY,
            pkey_index: 3,
            ..Address::default()
        };
        let mut bytes = [0xee; 64];
        address.write_header(&mut bytes);
        assert_eq!((&bytes[28..30], &bytes[56..58]), (&[1, 2][..], &3u16.to_ne_bytes()[..]));
        assert_eq!(Envelope::parse(&bytes, 64).unwrap().from, address);
        assert_eq!(Envelope::parse(&bytes, 56).unwrap().from, Address { pkey_index: 0, ..address });
    }
}
