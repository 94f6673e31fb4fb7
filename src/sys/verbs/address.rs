//! Address handles. The kernel can only create and destroy them, so we keep their attributes.

use std::rc::Rc;

use super::abi::RawGid;
use super::{Completion, ProtectionDomain, queue_abi as abi};
use crate::model::{GRH_BYTES, Gid, Lid};
use crate::sys::Result;

/// How to reach a peer.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct AddressVector {
    pub port: u8,
    pub dlid: Lid,
    pub sl: u8,
    pub src_path_bits: u8,
    /// A code of `enum ibv_rate`; 0 is the port's own rate.
    pub static_rate: u8,
    pub grh: Option<GlobalRoute>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct GlobalRoute {
    pub dgid: Gid,
    pub sgid_index: u8,
    pub hop_limit: u8,
    pub traffic_class: u8,
}

impl From<&AddressVector> for abi::AhAttr {
    fn from(vector: &AddressVector) -> Self {
        let GlobalRoute { dgid, sgid_index, hop_limit, traffic_class } =
            vector.grh.unwrap_or_default();
        Self {
            grh: abi::GlobalRoute {
                dgid: RawGid(dgid.0),
                flow_label: 0,
                sgid_index,
                hop_limit,
                traffic_class,
            },
            dlid: vector.dlid.0,
            sl: vector.sl,
            src_path_bits: vector.src_path_bits,
            static_rate: vector.static_rate,
            is_global: vector.grh.is_some().into(),
            port_num: vector.port,
        }
    }
}

impl From<&abi::AhAttr> for AddressVector {
    fn from(raw: &abi::AhAttr) -> Self {
        let abi::GlobalRoute { dgid, sgid_index, hop_limit, traffic_class, .. } = raw.grh;
        let grh = GlobalRoute { dgid: Gid(dgid.0), sgid_index, hop_limit, traffic_class };
        Self {
            port: raw.port_num,
            dlid: Lid(raw.dlid),
            sl: raw.sl,
            src_path_bits: raw.src_path_bits,
            static_rate: raw.static_rate,
            grh: (raw.is_global != 0).then_some(grh),
        }
    }
}

pub struct AddressHandle {
    pub(super) raw: *mut abi::Ah,
    _domain: Rc<ProtectionDomain>,
}

impl AddressHandle {
    /// On RoCE this asks for the peer's MAC address, and the kernel gives up after a second.
    pub fn new(domain: &Rc<ProtectionDomain>, vector: &AddressVector) -> Result<Self> {
        // SAFETY: the domain is alive.
        let raw = unsafe { abi::ibv_create_ah(domain.raw, &mut vector.into()) }?;
        Ok(Self { raw, _domain: domain.clone() })
    }

    /// The way back to a datagram's sender. `header` is what came before its payload.
    pub fn to_sender(
        domain: &Rc<ProtectionDomain>,
        port: u8,
        completion: &Completion,
        header: &[u8; GRH_BYTES],
    ) -> Result<Self> {
        let mut aligned: [u64; GRH_BYTES / 8] = zerocopy::transmute!(*header);
        let (mut completion, mut attr) = (completion.0, abi::AhAttr::default());
        let context = domain.context.raw;
        // SAFETY: the context is open, and the rest are our own copies.
        unsafe {
            abi::ibv_init_ah_from_wc(
                context,
                port,
                &mut completion,
                aligned.as_mut_ptr().cast(),
                &mut attr,
            )
        }?;
        Self::new(domain, &(&attr).into())
    }
}

impl Drop for AddressHandle {
    fn drop(&mut self) {
        // SAFETY: the handle is ours. A send that still names it fails with a completion error.
        let _ = unsafe { abi::ibv_destroy_ah(self.raw) };
    }
}
