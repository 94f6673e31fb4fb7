//! Relaxed registration, as Solaris has it: cheap, and not exact.
//!
//! A region covers whole pages and is used again for any range inside it. Letting go of one only
//! marks it, so its key works on until a flush. This is not relaxed ordering.

use std::ops::Range;
use std::rc::Rc;

use super::{Access, Buffer, ProtectionDomain, Region};
use crate::sys::Result;

pub struct RelaxedRegions {
    domain: Rc<ProtectionDomain>,
    access: Access,
    cached: Vec<(Range<usize>, Rc<Region>)>,
}

impl RelaxedRegions {
    pub fn new(domain: &Rc<ProtectionDomain>, access: Access) -> Self {
        Self { domain: domain.clone(), access, cached: Vec::new() }
    }

    /// Dropping the result is the deferred deregistration.
    pub fn register(&mut self, buffer: &Rc<Buffer>, range: Range<usize>) -> Result<Rc<Region>> {
        let covers = |(pages, region): &&(Range<usize>, Rc<Region>)| {
            Rc::ptr_eq(region.buffer(), buffer)
                && pages.start <= range.start
                && range.end <= pages.end
        };
        if let Some((_, region)) = self.cached.iter().find(covers) {
            return Ok(region.clone());
        }
        let page = rustix::param::page_size();
        let pages = range.start / page * page..range.end.next_multiple_of(page);
        let region =
            Rc::new(Region::over(&self.domain, buffer.clone(), pages.clone(), self.access)?);
        self.cached.push((pages, region.clone()));
        Ok(region)
    }

    /// Deregisters each region that has been let go of.
    pub fn flush(&mut self) {
        self.cached.retain(|(_, region)| Rc::strong_count(region) > 1);
    }
}
