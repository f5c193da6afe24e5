//! Workarounds in the driver's commands, state and memory.

workarounds! {
    /// `MEDIA_VFE_STATE` may change only after a stalling `PIPE_CONTROL`.
    STALL_BEFORE_VFE_STATE on [IVB, BYT, HSW, BDW, CHV, SKL, BXT, KBL, GLK, CFL],
        "Skylake PRM vol. 2a, MEDIA_VFE_STATE, as cited by Mesa's Intel drivers";

    /// `STATE_BASE_ADDRESS` does not wait for kernels that use the old bases, so a stall and a
    /// flush come first.
    FLUSH_BEFORE_BASE_ADDRESSES on [IVB, BYT, HSW, BDW, CHV, SKL, BXT, KBL, GLK, CFL],
        "Skylake PRM vol. 16, workaround 0290; Mesa, brw_upload_state_base_address";

    /// The L3 must be idle and clean when its partitions change: flush, invalidate, flush again.
    FLUSH_BEFORE_L3_CHANGE on [IVB, BYT, HSW, BDW, CHV, SKL, BXT, KBL, GLK, CFL],
        "Mesa, gen7_l3_state.c";

    /// Shared local memory exists only while ways of the L3 are set aside for it.
    RESERVE_L3_FOR_SLM on [IVB, BYT, HSW, BDW, CHV, SKL, BXT, KBL, GLK, CFL],
        "Ivy Bridge PRM vol. 1 part 7; Broadwell PRM vol. 15, Shared Local Memory";

    /// The last flush before the L3's partitions change has Protected Memory Disable set, which
    /// clears shared local memory.
    CLEAR_SLM on [BDW],
        "Intel's runtime, setClearSlmWorkAroundParameter";

    /// A new context may inherit the last one's L3, so a batch ends without shared local memory
    /// and, on Haswell, with atomics out of the L3 as i915 left them.
    RESTORE_L3 on [IVB, BYT, HSW],
        "Mesa, gen7_restore_default_l3_config; Beignet on Haswell";

    /// The sampler's cache does not see what earlier kernels wrote until it is invalidated.
    INVALIDATE_BEFORE_SAMPLING on [IVB, BYT, HSW, BDW, CHV, SKL, BXT, KBL, GLK, CFL],
        "Mesa, brw_memory_barrier";

    /// A `PIPE_CONTROL` cannot only stall, so one with nothing else to do flushes.
    FLUSH_WITH_EVERY_STALL on [IVB, BYT, HSW, BDW, CHV],
        "PIPE_CONTROL, Command Streamer Stall Enable, as cited by Mesa's Intel drivers";

    /// In GPGPU mode a post-sync write needs a stalling `PIPE_CONTROL` of its own before it.
    STALL_BEFORE_POST_SYNC on [SKL, BXT, KBL, GLK, CFL],
        "Skylake PRM vol. 16, workaround 0673";

    /// A walker is followed by a `MEDIA_STATE_FLUSH` with no options.
    FLUSH_AFTER_WALKER on [BDW, CHV, SKL, BXT, KBL, GLK, CFL],
        "Broadwell PRM vol. 15, MEDIA_STATE_FLUSH; Skylake PRM vol. 16, workaround 0243";

    /// It takes two `MEDIA_STATE_FLUSH` commands to be sure that the flush is complete.
    SECOND_MEDIA_FLUSH on [BDW, CHV, SKL, BXT, KBL, GLK, CFL],
        "Broadwell PRM vol. 15, Media State and Primitive Commands; Skylake PRM vol. 16, 0240";

    /// No colour calculator state may be valid in GPGPU mode, or restoring the context can hang.
    CLEAR_CC_STATE on [BDW, CHV, SKL, BXT, KBL, GLK, CFL],
        "Broadwell PRM vol. 15, WaClearCCStatePriorPipelineSelect; Skylake PRM vol. 16, 0642";

    /// Some `MEDIA_VFE_STATE` follows `PIPELINE_SELECT` at once, or restoring the context can hang.
    VFE_STATE_AFTER_SELECT on [BDW, CHV],
        "Broadwell PRM vol. 15, WaSendDummyVFEafterPipelineSelect";

    /// The barriers have to be told which pipeline was selected.
    GPGPU_BARRIER_MODE on [GLK],
        "SLICE_COMMON_ECO_CHICKEN1, as cited by Mesa's Intel drivers";

    /// All of shared local memory is out of bounds while the general state's size is 0.
    GENERAL_STATE_FOR_SLM on [BDW, CHV],
        "Broadwell PRM vol. 15, Shared Local Memory";

    /// The border colour is out of bounds unless the dynamic state has a bound, though 0 should
    /// mean that there is none.
    BOUND_DYNAMIC_STATE on [IVB, BYT, HSW],
        "Mesa, brw_upload_state_base_address";

    /// A null surface has to be marked as tiled.
    TILED_NULL_SURFACE on [IVB, BYT, HSW],
        "Bay Trail PRM vol. 2d, RENDER_SURFACE_STATE, Tiled Surface";

    /// Threads are numbered with gaps, so memory for each thread has more slots than the GPU has
    /// threads. The other parts from Gen8 get as many, in case some are fused off.
    SPARSE_THREAD_SLOTS on [HSW, CHV, SKL, KBL, CFL],
        "Mesa, brw_alloc_stage_scratch";
}
