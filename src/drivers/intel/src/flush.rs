//! The kinds of `PIPE_CONTROL`.
//!
//! Every one stalls the command streamer. Broadwell asks for that in GPGPU mode, Gen9 for a texture
//! invalidation, and Ivy Bridge in every fourth. A flush and an invalidation take two: within one,
//! the invalidation comes first, and a cache could refill with what the flush has yet to replace.

use cruller_hw::Generation;
use cruller_hw::cmd::{PipeControl, PostSync};
use cruller_hw::workaround::driver::FLUSH_WITH_EVERY_STALL;

use crate::batch::Batch;

/// Waits for all walkers. All EUs share the L3, so the next kernel's loads need no flush of it.
pub fn stall(batch: &mut Batch) {
    batch.emit(&stalling(batch));
}

/// Also writes back all that kernels have written.
pub fn flush(batch: &mut Batch) {
    batch.emit(&PipeControl {
        dc_flush: true,
        render_target_cache_flush: true,
        depth_cache_flush: true,
        ..stalling(batch)
    });
}

/// Empties the caches that are only read. It follows a [`flush`].
pub fn invalidate(batch: &mut Batch) {
    batch.emit(&PipeControl {
        texture_cache_invalidate: true,
        constant_cache_invalidate: true,
        state_cache_invalidate: true,
        instruction_cache_invalidate: true,
        ..stalling(batch)
    });
}

/// A flush of the data cache that also clears shared local memory, on Broadwell.
pub fn clear_slm(batch: &mut Batch) {
    batch.emit(&PipeControl { dc_flush: true, protected_memory_disable: true, ..stalling(batch) });
}

/// Waits for all walkers, and then writes 8 bytes at `offset` in the state heap.
pub fn post_sync(batch: &mut Batch, operation: PostSync, offset: usize, immediate_data: u64) {
    let heap = batch.state_heap();
    let control = PipeControl {
        cs_stall: true,
        post_sync: Some(operation),
        address: heap.at(offset).address(),
        immediate_data,
        ..PipeControl::default()
    };
    batch.emit_pointing(&control, &[("address", &heap)]);
}

fn stalling(batch: &Batch) -> PipeControl {
    let flushes = batch.part.needs(FLUSH_WITH_EVERY_STALL);
    PipeControl {
        cs_stall: true,
        dc_flush: flushes,
        // Typed writes go through the render cache there, which no other message sees into.
        render_target_cache_flush: flushes && batch.part.generation() == Generation::Gen7,
        ..PipeControl::default()
    }
}
