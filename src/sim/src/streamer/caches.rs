//! Tracks what the GPU's caches could hold, to find the flushes that a batch leaves out.
//!
//! i915 invalidates every cache before a batch and flushes after it, so tracking starts afresh
//! with each. It works on whole objects.

use std::sync::atomic::Ordering;

use cruller_hw::cmd::PipeControl;

use crate::memory::{Access, AddressSpace};

/// The caches, as bits of a set. The first three are also the [`Access`]es that threads record.
const DATA: u8 = Access::Write as u8;
const SAMPLER: u8 = Access::Sampler as u8;
const CONSTANT: u8 = Access::Constant as u8;
const RENDER: u8 = 1 << 5;
pub const STATE: u8 = 1 << 6;
pub const INSTRUCTION: u8 = 1 << 7;

const READ_ONLY: [(u8, &str); 4] = [
    (SAMPLER, "sampling what a kernel has written needs a texture cache invalidation"),
    (CONSTANT, "reading what a kernel has written needs a constant cache invalidation"),
    (STATE, "using state that a kernel has written needs a state cache invalidation"),
    (INSTRUCTION, "running code that a kernel has written needs an instruction cache invalidation"),
];
const NOT_FLUSHED: &str = "the read-only caches see a kernel's writes only after a DC flush";
const RENDER_NOT_FLUSHED: &str =
    "before Haswell, a kernel's writes to images are seen only after a render target cache flush";

/// Each field is a set of caches.
#[derive(Clone, Copy, Default)]
struct Lines {
    /// The caches that may hold lines of the object. Those of the data and render caches are dirty.
    held: u8,
    /// Those of them whose lines a kernel has since overwritten.
    stale: u8,
}

/// What a dispatch does to the caches, besides the accesses that its threads record.
pub struct Traffic {
    /// The addresses of its code and state, each with its cache.
    pub fetches: [(u64, u8); 3],
    /// Whether any of its writes may go through the render cache.
    pub renders: bool,
}

/// The state of the caches, for each object of a submission.
pub struct Caches(Vec<Lines>);

impl Caches {
    /// Empty caches.
    pub fn new(space: &AddressSpace) -> Self {
        Self(vec![Lines::default(); space.mappings().len()])
    }

    /// Accounts for a dispatch that has just run, and calls `broke` with each rule and object.
    ///
    /// `unified` says whether the read-only caches share their part of the L3 with the data cache.
    pub fn collect(
        &mut self,
        space: &AddressSpace,
        traffic: &Traffic,
        unified: bool,
        broke: impl Fn(&str, u32),
    ) {
        for &(address, cache) in &traffic.fetches {
            if let Some(index) = space.index_of(address) {
                space.mappings()[index].accesses.fetch_or(cache, Ordering::Relaxed);
            }
        }
        for (lines, mapping) in self.0.iter_mut().zip(space.mappings()) {
            let accesses = mapping.accesses.swap(0, Ordering::Relaxed);
            for (cache, rule) in READ_ONLY.into_iter().filter(|at| accesses & at.0 != 0) {
                let checks = [
                    (lines.stale & cache != 0, rule),
                    (lines.held & DATA != 0 && !unified, NOT_FLUSHED),
                    (lines.held & RENDER != 0, RENDER_NOT_FLUSHED),
                ];
                checks.iter().filter(|check| check.0).for_each(|at| broke(at.1, mapping.handle));
            }
            lines.held |= accesses;
            if accesses & DATA != 0 {
                lines.held |= u8::from(traffic.renders) * RENDER;
                lines.stale = lines.held;
            }
        }
    }

    /// Applies the flushes and invalidations of a `PIPE_CONTROL`.
    pub fn flush(&mut self, control: &PipeControl) {
        let bit = |selected: bool, cache: u8| u8::from(selected) * cache;
        let emptied = bit(control.dc_flush, DATA)
            | bit(control.render_target_cache_flush, RENDER)
            | invalidated_by(control);
        for lines in &mut self.0 {
            (lines.held, lines.stale) = (lines.held & !emptied, lines.stale & !emptied);
        }
    }

    /// Whether the caches may hold writes to the object with this index.
    pub fn is_dirty(&self, index: usize) -> bool {
        self.0[index].held & (DATA | RENDER) != 0
    }

    /// Whether every cache has been flushed or invalidated since it was last used.
    pub fn are_empty(&self) -> bool {
        self.0.iter().all(|lines| lines.held & (DATA | RENDER | ALL_READ_ONLY) == 0)
    }
}

/// The set of all read-only caches.
pub const ALL_READ_ONLY: u8 = SAMPLER | CONSTANT | STATE | INSTRUCTION;

/// The set of read-only caches that a `PIPE_CONTROL` invalidates.
pub fn invalidated_by(control: &PipeControl) -> u8 {
    let bit = |selected: bool, cache: u8| u8::from(selected) * cache;
    bit(control.texture_cache_invalidate, SAMPLER)
        | bit(control.constant_cache_invalidate, CONSTANT)
        | bit(control.state_cache_invalidate, STATE)
        | bit(control.instruction_cache_invalidate, INSTRUCTION)
}
