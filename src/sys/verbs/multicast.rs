//! Having a queue pair receive a group's packets. This is local: a fabric delivers after a join.

use std::ptr;

use super::abi::RawGid;
use super::{QueuePair, queue_abi as abi};
use crate::model::{Gid, Lid};
use crate::sys::Result;

/// Detaches when dropped.
pub struct Attachment<'pair> {
    pair: &'pair QueuePair,
    to: Target,
}

enum Target {
    Group(RawGid, Lid),
    Flow(*mut abi::Flow),
}

impl QueuePair {
    /// Only UD attaches. A queue pair that is attached twice still gets one copy of each message.
    pub fn attach(&self, mgid: Gid, mlid: Lid) -> Result<Attachment<'_>> {
        let mgid = RawGid(mgid.0);
        // SAFETY: the queue pair is alive, and the attachment borrows it.
        unsafe { abi::ibv_attach_mcast(self.raw, &mgid, mlid.0) }?;
        Ok(Attachment { pair: self, to: Target::Group(mgid, mlid) })
    }

    /// For a raw-packet queue pair, which takes a multicast MAC address through a flow rule.
    pub fn attach_mac(&self, port: u8, mac: [u8; 6]) -> Result<Attachment<'_>> {
        #[repr(C)]
        struct Rule(abi::FlowAttr, abi::FlowSpecEth);
        let attr = abi::FlowAttr {
            size: size_of::<Rule>() as u16,
            num_of_specs: 1,
            port,
            ..Default::default()
        };
        let filter = |dst_mac| abi::FlowEthFilter { dst_mac, ..Default::default() };
        let size = size_of::<abi::FlowSpecEth>() as u16;
        let kind = abi::IBV_FLOW_SPEC_ETH;
        let spec = abi::FlowSpecEth { kind, size, val: filter(mac), mask: filter([0xff; 6]) };
        let mut rule = Rule(attr, spec);
        let context = self.shape().domain.context.raw;
        // SAFETY: the queue pair is alive, and the rule is as long as it says.
        let flow = unsafe { abi::create_flow(context, self.raw, ptr::from_mut(&mut rule).cast()) }?;
        Ok(Attachment { pair: self, to: Target::Flow(flow) })
    }
}

impl Drop for Attachment<'_> {
    fn drop(&mut self) {
        // SAFETY: the queue pair is alive, and the attachment is ours.
        let _ = unsafe {
            match self.to {
                Target::Group(mgid, mlid) => abi::ibv_detach_mcast(self.pair.raw, &mgid, mlid.0),
                Target::Flow(flow) => abi::destroy_flow(self.pair.shape().domain.context.raw, flow),
            }
        };
    }
}
