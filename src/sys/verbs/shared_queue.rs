//! Shared receive queues, and the domains that XRC keeps them in.

use std::rc::Rc;

use super::{CompletionQueue, Context, ProtectionDomain, queue_abi as abi};
use crate::sys::{Error, Result};

/// Private to this process: it is tied to no file.
pub struct XrcDomain {
    pub(super) raw: *mut abi::Xrcd,
    context: Rc<Context>,
}

impl XrcDomain {
    pub fn new(context: &Rc<Context>) -> Result<Rc<Self>> {
        let comp_mask = abi::IBV_XRCD_INIT_ATTR_FD | abi::IBV_XRCD_INIT_ATTR_OFLAGS;
        let mut attr = abi::XrcdInitAttr { comp_mask, fd: -1, oflags: libc::O_CREAT };
        // SAFETY: the context is open.
        let raw = unsafe { abi::open_xrcd(context.raw, context.raw, &mut attr) }?;
        Ok(Rc::new(Self { raw, context: context.clone() }))
    }
}

impl Drop for XrcDomain {
    fn drop(&mut self) {
        // SAFETY: all that was made in the domain holds it, so nothing is left in it.
        let _ = unsafe { abi::close_xrcd(self.context.raw, self.raw) };
    }
}

pub struct SharedQueue {
    pub(super) raw: *mut abi::Srq,
    pub(super) domain: Rc<ProtectionDomain>,
    pub(super) xrc: Option<Rc<XrcDomain>>,
    /// An XRC queue has one of its own.
    _completions: Option<Rc<CompletionQueue>>,
}

impl SharedQueue {
    fn attr(depth: u32) -> abi::SrqAttr {
        abi::SrqAttr { max_wr: depth, max_sge: 1, srq_limit: 0 }
    }

    pub fn new(domain: &Rc<ProtectionDomain>, depth: u32) -> Result<Rc<Self>> {
        let mut attr = abi::SrqInitAttr { attr: Self::attr(depth), ..Default::default() };
        // SAFETY: the domain is alive.
        let raw = unsafe { abi::ibv_create_srq(domain.raw, &mut attr) }?;
        Ok(Rc::new(Self { raw, domain: domain.clone(), xrc: None, _completions: None }))
    }

    /// An XRC queue, in a domain of its own.
    pub fn xrc(
        domain: &Rc<ProtectionDomain>,
        depth: u32,
        completions: &Rc<CompletionQueue>,
    ) -> Result<Rc<Self>> {
        if completions.context.raw != domain.context.raw {
            let detail = "the completion queue and the protection domain are of two contexts";
            return Err(Error::refused("ibv_create_srq_ex", detail));
        }
        let xrc = XrcDomain::new(&domain.context)?;
        let mut attr = abi::SrqInitAttrEx {
            attr: Self::attr(depth),
            comp_mask: abi::IBV_SRQ_INIT_ATTR_TYPE
                | abi::IBV_SRQ_INIT_ATTR_PD
                | abi::IBV_SRQ_INIT_ATTR_XRCD
                | abi::IBV_SRQ_INIT_ATTR_CQ,
            srq_type: abi::IBV_SRQT_XRC,
            pd: domain.raw,
            xrcd: xrc.raw,
            cq: completions.raw,
            ..Default::default()
        };
        // SAFETY: all that `attr` names is alive, and the queue holds it from here on.
        let raw = unsafe { abi::create_srq_ex(domain.context.raw, domain.context.raw, &mut attr) }?;
        let _completions = Some(completions.clone());
        Ok(Rc::new(Self { raw, domain: domain.clone(), xrc: Some(xrc), _completions }))
    }

    /// What an XRC sender names the queue by.
    pub fn number(&self) -> Result<u32> {
        let mut number = 0;
        // SAFETY: the queue is alive.
        unsafe { abi::get_srq_num(self.domain.context.raw, self.raw, &mut number) }.map(|()| number)
    }

    /// Asks for one event when fewer receives than this are left.
    pub fn set_limit(&self, srq_limit: u32) -> Result<()> {
        let mut attr = abi::SrqAttr { srq_limit, ..Default::default() };
        // SAFETY: the queue is alive.
        unsafe { abi::ibv_modify_srq(self.raw, &mut attr, abi::IBV_SRQ_LIMIT) }
    }
}

impl Drop for SharedQueue {
    fn drop(&mut self) {
        // SAFETY: each queue pair that uses the queue holds it, so none is left.
        let _ = unsafe { abi::ibv_destroy_srq(self.raw) };
    }
}
