//! Address handles. The kernel can only create and destroy them, so we keep their attributes.

use std::rc::Rc;

use super::abi::RawGid;
use super::{Completion, Context, ProtectionDomain, queue_abi as abi};
use crate::model::host::PortFlags;
use crate::model::traffic::FlowLabel;
use crate::model::{GRH_BYTES, Gid, Lid};
use crate::sys::{Error, Result};

const FIRST_MULTICAST_LID: u16 = 0xc000;

/// The last code of `enum ibv_rate`.
const LAST_RATE: u8 = 24;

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
    pub flow_label: Option<FlowLabel>,
}

impl AddressVector {
    /// The field at fault, in a vector that no device could send by. A query that fails for
    /// another reason proves nothing, and leaves the vector to the provider.
    fn fault(&self, context: &Context) -> Option<Error> {
        let invalid =
            |attribute, problem| Some(Error::Invalid { call: "ibv_create_ah", attribute, problem });
        let Self { sl, static_rate, .. } = *self;
        if sl > 15 {
            return invalid("sl", format!("{sl} is above 15"));
        }
        if !matches!(static_rate, 0 | 2..=LAST_RATE) {
            return invalid("static_rate", format!("{static_rate} is not the code of a rate"));
        }
        let port = match context.query_port(self.port) {
            Err(error) if error.errno() == Some(libc::EINVAL) => {
                return invalid("port_num", format!("{} is not a port of the device", self.port));
            }
            outcome => outcome.ok()?,
        };
        let is_empty = |index: u8| {
            port.gid_tbl_len.is_some_and(|length| u32::from(index) >= length)
                || context.query_gid(self.port, index).is_ok_and(|gid| !port.is_filled(gid))
        };
        let flags = port.attributes.and_then(|attributes| attributes.flags);
        let needs_grh = port.is_ethernet()
            || flags.is_some_and(|flags| flags.contains(PortFlags::GRH_REQUIRED))
            || self.dlid.0 >= FIRST_MULTICAST_LID;
        match self.grh {
            Some(grh) if is_empty(grh.sgid_index) => {
                invalid("sgid_index", format!("{} names no GID", grh.sgid_index))
            }
            None if needs_grh => {
                invalid("is_global", "must be set on RoCE, on a VF and for multicast".into())
            }
            None if self.dlid.0 == 0 => invalid("dlid", "is 0".into()),
            _ => None,
        }
    }
}

impl From<&AddressVector> for abi::AhAttr {
    fn from(vector: &AddressVector) -> Self {
        let GlobalRoute { dgid, sgid_index, hop_limit, traffic_class, flow_label } =
            vector.grh.unwrap_or_default();
        Self {
            grh: abi::GlobalRoute {
                dgid: RawGid(dgid.0),
                flow_label: flow_label.map_or(0, |label| label.0),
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
        let abi::GlobalRoute { dgid, sgid_index, hop_limit, traffic_class, flow_label } = raw.grh;
        let flow_label = (flow_label != 0).then_some(FlowLabel(flow_label));
        let grh =
            GlobalRoute { dgid: Gid(dgid.0), sgid_index, hop_limit, traffic_class, flow_label };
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
    /// Shared with each queue pair that has sent by it.
    pub(super) owned: Rc<OwnedHandle>,
    vector: AddressVector,
}

pub(super) struct OwnedHandle {
    pub raw: *mut abi::Ah,
    domain: Rc<ProtectionDomain>,
}

impl AddressHandle {
    /// On RoCE this asks for the peer's MAC address, and the kernel gives up after a second.
    pub fn new(domain: &Rc<ProtectionDomain>, vector: &AddressVector) -> Result<Self> {
        // On InfiniBand mlx4 and mlx5 build a handle unchecked, and every driver masks the SL
        // and the rate. Either would send other than what was asked.
        if let Some(fault) = vector.fault(&domain.context) {
            return Err(fault);
        }
        // SAFETY: the domain is alive.
        let raw = unsafe { abi::ibv_create_ah(domain.raw, &mut vector.into()) }?;
        Ok(Self { owned: Rc::new(OwnedHandle { raw, domain: domain.clone() }), vector: *vector })
    }

    #[inline]
    pub(super) fn is_in(&self, domain: &Rc<ProtectionDomain>) -> bool {
        Rc::ptr_eq(&self.owned.domain, domain)
    }

    pub fn query(&self) -> &AddressVector {
        &self.vector
    }

    /// Replaces every attribute, or on a refusal none.
    pub fn modify(&mut self, vector: &AddressVector) -> Result<()> {
        *self = Self::new(&self.owned.domain, vector)?;
        Ok(())
    }

    /// As dropping it does, but with the outcome.
    pub fn destroy(self) -> Result<()> {
        let Some(mut owned) = Rc::into_inner(self.owned) else {
            let detail = "a queue pair that has sent by the handle still exists";
            return Err(Error::refused("ibv_destroy_ah", detail));
        };
        // SAFETY: the handle is ours alone, and the null keeps `drop` from destroying it again.
        unsafe { abi::ibv_destroy_ah(std::mem::take(&mut owned.raw)) }
    }

    /// The way back to a datagram's sender. `header` is what came before its payload.
    pub fn to_sender(
        domain: &Rc<ProtectionDomain>,
        port: u8,
        completion: &Completion,
        header: &[u8; GRH_BYTES],
    ) -> Result<Self> {
        let mut aligned: [u64; GRH_BYTES / 8] = zerocopy::transmute!(*header);
        let mut completion = completion.0;
        let mut attr = abi::AhAttr::default();
        let context = domain.context.raw;
        let grh = aligned.as_mut_ptr().cast();
        // SAFETY: the context is open, and the rest are our own copies.
        unsafe { abi::ibv_init_ah_from_wc(context, port, &mut completion, grh, &mut attr) }?;
        Self::new(domain, &(&attr).into())
    }
}

impl Drop for OwnedHandle {
    fn drop(&mut self) {
        if !self.raw.is_null() {
            // SAFETY: each queue pair that has sent by the handle holds it, so none is left.
            let _ = unsafe { abi::ibv_destroy_ah(self.raw) };
        }
    }
}
