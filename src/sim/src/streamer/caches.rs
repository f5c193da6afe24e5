//! Tracks what the GPU's caches could hold, to find the flushes that a batch leaves out.
//!
//! i915 invalidates every cache before a batch and flushes after it, so tracking starts afresh
//! with each. It works on whole objects.

use std::sync::atomic::Ordering;

use cruller_hw::cmd::PipeControl;

use crate::memory::{Access, AddressSpace};

const READ_ONLY: [(Access, &str); 2] = [
    (Access::Sampler, "sampling what a kernel has written needs a texture cache invalidation"),
    (Access::Constant, "reading what a kernel has written needs a constant cache invalidation"),
];
const NOT_FLUSHED: &str = "the read-only caches see a kernel's writes only after a DC flush";

/// Each field is a set of [`Access`] bits that stand for the caches.
#[derive(Clone, Copy, Default)]
struct Lines {
    /// The caches that may hold lines of the object. The data cache's are dirty.
    held: u8,
    /// Those of them whose lines a kernel has since overwritten.
    stale: u8,
}

/// The state of the caches, for each object of a submission.
pub struct Caches(Vec<Lines>);

impl Caches {
    /// Empty caches.
    pub fn new(space: &AddressSpace) -> Self {
        Self(vec![Lines::default(); space.mappings().len()])
    }

    /// Accounts for the accesses of a dispatch, and calls `broke` with each rule and object.
    ///
    /// `unified` says whether the sampler shares its part of the L3 with the data cache.
    pub fn collect(&mut self, space: &AddressSpace, unified: bool, broke: impl Fn(&str, u32)) {
        for (lines, mapping) in self.0.iter_mut().zip(space.mappings()) {
            let accesses = mapping.accesses.swap(0, Ordering::Relaxed);
            for (cache, rule) in READ_ONLY.into_iter().filter(|at| accesses & at.0 as u8 != 0) {
                if lines.stale & cache as u8 != 0 {
                    broke(rule, mapping.handle);
                }
                if !unified && lines.held & Access::Write as u8 != 0 {
                    broke(NOT_FLUSHED, mapping.handle);
                }
            }
            lines.held |= accesses;
            if accesses & Access::Write as u8 != 0 {
                lines.stale = lines.held;
            }
        }
    }

    /// Applies the flushes and invalidations of a `PIPE_CONTROL`.
    pub fn flush(&mut self, control: &PipeControl) {
        let bit = |selected: bool, cache: Access| u8::from(selected) * cache as u8;
        let emptied = bit(control.dc_flush, Access::Write)
            | bit(control.texture_cache_invalidate, Access::Sampler)
            | bit(control.constant_cache_invalidate, Access::Constant);
        for lines in &mut self.0 {
            (lines.held, lines.stale) = (lines.held & !emptied, lines.stale & !emptied);
        }
    }

    /// Whether the data cache may hold writes to the object with this index.
    pub fn is_dirty(&self, index: usize) -> bool {
        self.0[index].held & Access::Write as u8 != 0
    }

    /// Whether any object may have lines in one of `caches`.
    pub fn hold_any(&self, caches: &[Access]) -> bool {
        self.0.iter().any(|lines| caches.iter().any(|&cache| lines.held & cache as u8 != 0))
    }
}
