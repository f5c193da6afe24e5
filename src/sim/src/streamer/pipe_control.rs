//! `PIPE_CONTROL`, and the combinations of its bits that each generation insists on.
//!
//! "WA" is the Skylake PRM's vol. 16. The other rules are second-hand: Mesa's `genX_pipe_control.c`
//! quotes them from the PRMs.

use cruller_hw::Generation;
use cruller_hw::cmd::{PipeControl, PostSync};

use super::Streamer;
use super::caches::invalidated_by;
use crate::report::Fault;

impl Streamer<'_> {
    fn check_bits(&mut self, control: &PipeControl) {
        let (generation, is_gpgpu) = (self.generation(), self.state.pipeline.is_gpgpu);
        let (stalls, writes) = (control.cs_stall, control.post_sync.is_some());
        let is_busy = !self.running.is_empty();
        let flushes = control.dc_flush
            || control.render_target_cache_flush
            || control.depth_cache_flush
            || control.depth_stall;
        let has_companion = flushes || writes || control.stall_at_pixel_scoreboard;
        self.forbid(
            generation < Generation::Gen9 && stalls && !has_companion,
            "before Gen9 a CS stall needs a flush, another stall or a post-sync operation with it",
        );
        self.forbid(
            generation < Generation::Gen9 && control.state_cache_invalidate && is_busy && !stalls,
            "before Gen9 a state cache invalidation needs a CS stall first",
        );
        self.forbid(
            generation == Generation::Gen8
                && is_gpgpu
                && (flushes || writes || control.notify)
                && !stalls,
            "in Gen8's GPGPU pipeline a flush or a post-sync operation needs a CS stall with it",
        );
        self.forbid(
            generation == Generation::Gen9
                && is_gpgpu
                && control.texture_cache_invalidate
                && !stalls,
            "in Gen9's GPGPU pipeline a texture cache invalidation needs a CS stall with it",
        );
        self.forbid(
            generation == Generation::Gen9 && writes && is_busy,
            "a post-sync operation needs an earlier PIPE_CONTROL with a CS stall (WA 0673)",
        );
        self.forbid(
            (control.tlb_invalidate || control.generic_media_state_clear) && !stalls,
            "invalidating the TLBs or clearing the media state needs a CS stall with it",
        );

        let only_invalidates =
            !has_companion && (invalidated_by(control) != 0 || control.vf_cache_invalidate);
        self.since_stall = if stalls { 0 } else { self.since_stall + u32::from(!only_invalidates) };
        self.forbid(
            generation == Generation::Gen7 && self.since_stall == 4,
            "before Haswell every fourth PIPE_CONTROL needs a CS stall",
        );
    }

    pub(super) fn pipe_control(&mut self, control: &PipeControl) -> Result<(), Fault> {
        self.check_bits(control);
        if control.cs_stall || control.post_sync.is_some() {
            self.drain()?;
        }
        self.caches.flush(control);
        self.duties.l3.advance(control);
        if control.state_cache_invalidate || control.texture_cache_invalidate {
            self.duties.cached_bases.take_if(|_| self.running.is_empty());
        }
        let value = match control.post_sync {
            None => return Ok(()),
            Some(PostSync::Immediate) => control.immediate_data,
            Some(PostSync::Timestamp) => self.gpu.clock.now(),
            Some(PostSync::DepthCount) => return Err(Fault::unsupported("the depth count")),
        };
        self.forbid_global(control.use_global_gtt);
        // The write is of a qword, and bit 2 of its address is ignored.
        self.space.write(control.address & !7, value, "the post-sync address")
    }
}
