//! Commands that set up, feed and drain the GPGPU pipeline.

use crate::codes::codes;
use crate::layout::layout;

layout! {
    pub struct PipeControl "PIPE_CONTROL": 6 dwords [Gen7 | Gen75: 5], header 0x7A00_0000 {
        depth_cache_flush: bool = dw 1, bit 0,
        stall_at_pixel_scoreboard: bool = dw 1, bit 1,
        state_cache_invalidate: bool = dw 1, bit 2,
        constant_cache_invalidate: bool = dw 1, bit 3,
        vf_cache_invalidate: bool = dw 1, bit 4,
        dc_flush: bool = dw 1, bit 5,
        pipe_control_flush: bool = dw 1, bit 7,
        notify: bool = dw 1, bit 8,
        texture_cache_invalidate: bool = dw 1, bit 10,
        instruction_cache_invalidate: bool = dw 1, bit 11,
        render_target_cache_flush: bool = dw 1, bit 12,
        depth_stall: bool = dw 1, bit 13,
        post_sync: Option<PostSync> = dw 1, bits 15:14,
        generic_media_state_clear: bool = dw 1, bit 16,
        tlb_invalidate: bool = dw 1, bit 18,
        cs_stall: bool = dw 1, bit 20,
        use_global_gtt: bool = dw 1, bit 24,
        /// Intel's driver sets it on Gen8 before it partitions the L3 anew, to clear SLM.
        protected_memory_disable: bool = dw 1, bit 27 [since Gen8],
        address: u64 = dw 2, aligned 63:2 [before Gen8: dw 2, aligned 31:2],
        immediate_data: u64 = dw 4, bits 63:0 [before Gen8: dw 3, bits 63:0],
    }

    pub struct PipelineSelect "PIPELINE_SELECT": 1 dwords, header 0x6904_0000 {
        pipeline: Pipeline = dw 0, bits 1:0,
        media_sampler_dop_clock_gate: bool = dw 0, bit 4 [since Gen9],
        force_media_awake: bool = dw 0, bit 5 [since Gen9],
        /// Which of bits 7:0 take effect.
        mask: u8 = dw 0, bits 15:8 [since Gen9] else 0b11,
    }

    /// Of the 3D pipeline. It is cleared before GPGPU is selected.
    pub struct CcStatePointers "3DSTATE_CC_STATE_POINTERS": 2 dwords, header 0x780E_0000 {
        valid: bool = dw 1, bit 0,
        pointer: u32 = dw 1, aligned 31:6,
    }

    /// An address or size takes effect only with its `modify` bit. Sizes count bytes.
    ///
    /// Before Gen8 a heap has a bound in place of a size, under the same `modify` bit: the address
    /// at which it ends, or 0 for none.
    pub struct StateBaseAddress "STATE_BASE_ADDRESS":
        19 dwords [Gen8: 16] [Gen7 | Gen75: 10], header 0x6101_0000
    {
        general_state_modify: bool = dw 1, bit 0,
        general_state_mocs: u8 = dw 1, bits 10:4 [before Gen8: dw 1, bits 11:8],
        general_state_base: u64 = dw 1, aligned 63:12 [before Gen8: dw 1, aligned 31:12],
        stateless_mocs: u8 = dw 3, bits 22:16 [before Gen8: dw 1, bits 7:4],
        surface_state_modify: bool = dw 4, bit 0 [before Gen8: dw 2, bit 0],
        /// Reserved, but Beignet repeats `stateless_mocs` here.
        ignored_mocs: u8 = dw 2, bits 7:4 [until Gen75],
        surface_state_mocs: u8 = dw 4, bits 10:4 [before Gen8: dw 2, bits 11:8],
        surface_state_base: u64 = dw 4, aligned 63:12 [before Gen8: dw 2, aligned 31:12],
        dynamic_state_modify: bool = dw 6, bit 0 [before Gen8: dw 3, bit 0],
        dynamic_state_mocs: u8 = dw 6, bits 10:4 [before Gen8: dw 3, bits 11:8],
        dynamic_state_base: u64 = dw 6, aligned 63:12 [before Gen8: dw 3, aligned 31:12],
        indirect_object_modify: bool = dw 8, bit 0 [before Gen8: dw 4, bit 0],
        indirect_object_mocs: u8 = dw 8, bits 10:4 [before Gen8: dw 4, bits 11:8],
        indirect_object_base: u64 = dw 8, aligned 63:12 [before Gen8: dw 4, aligned 31:12],
        instruction_modify: bool = dw 10, bit 0 [before Gen8: dw 5, bit 0],
        instruction_mocs: u8 = dw 10, bits 10:4 [before Gen8: dw 5, bits 11:8],
        instruction_base: u64 = dw 10, aligned 63:12 [before Gen8: dw 5, aligned 31:12],
        general_state_size_modify: bool = dw 12, bit 0 [before Gen8: dw 6, bit 0],
        general_state_size: u32 = dw 12, aligned 31:12 [since Gen8],
        general_state_bound: u32 = dw 6, aligned 31:12 [until Gen75],
        dynamic_state_size_modify: bool = dw 13, bit 0 [before Gen8: dw 7, bit 0],
        dynamic_state_size: u32 = dw 13, aligned 31:12 [since Gen8],
        dynamic_state_bound: u32 = dw 7, aligned 31:12 [until Gen75],
        indirect_object_size_modify: bool = dw 14, bit 0 [before Gen8: dw 8, bit 0],
        indirect_object_size: u32 = dw 14, aligned 31:12 [since Gen8],
        indirect_object_bound: u32 = dw 8, aligned 31:12 [until Gen75],
        instruction_size_modify: bool = dw 15, bit 0 [before Gen8: dw 9, bit 0],
        instruction_size: u32 = dw 15, aligned 31:12 [since Gen8],
        instruction_bound: u32 = dw 9, aligned 31:12 [until Gen75],
        bindless_surface_state_modify: bool = dw 16, bit 0 [since Gen9],
        bindless_surface_state_mocs: u8 = dw 16, bits 10:4 [since Gen9],
        bindless_surface_state_base: u64 = dw 16, aligned 63:12 [since Gen9],
        bindless_surface_states: u32 = dw 18, count 31:12 [since Gen9],
    }

    pub struct StateSip "STATE_SIP": 3 dwords [Gen7 | Gen75: 2], header 0x6102_0000 {
        system_instruction_pointer: u64 = dw 1, aligned 63:4 [before Gen8: dw 1, aligned 31:4],
    }

    pub struct GpgpuCsrBaseAddress "GPGPU_CSR_BASE_ADDRESS":
        3 dwords [Gen75: 2] [Gen7: 0], header 0x6104_0000
    {
        address: u64 = dw 1, aligned 63:12 [before Gen8: dw 1, aligned 31:12],
    }

    pub struct MediaVfeState "MEDIA_VFE_STATE": 9 dwords [Gen7 | Gen75: 8], header 0x7000_0000 {
        /// See [`ScratchSize`](crate::state::ScratchSize).
        per_thread_scratch_space: u8 = dw 1, bits 3:0,
        stack_size: u8 = dw 1, bits 7:4 [since Gen75],
        /// From the general state base address.
        scratch_space_base: u64 = dw 1, aligned 47:10 [before Gen8: dw 1, aligned 31:10],
        /// The front end serves walkers, and not media objects.
        gpgpu_mode: bool = dw 2, bit 2 [until Gen75] else true,
        /// Reserved on Gen9, where Beignet still sets it.
        bypass_gateway_control: bool = dw 3, bit 6 [before Gen8: dw 2, bit 6],
        reset_gateway_timer: bool = dw 3, bit 7 [before Gen8: dw 2, bit 7],
        urb_entries: u8 = dw 3, bits 15:8 [before Gen8: dw 2, bits 15:8],
        max_threads: u32 = dw 3, count 31:16 [before Gen8: dw 2, count 31:16],
        slice_disable: u8 = dw 4, bits 1:0 [since Gen75] [before Gen8: dw 3, bits 1:0],
        /// In registers.
        curbe_allocation_size: u16 = dw 5, bits 15:0 [before Gen8: dw 4, bits 15:0],
        /// In registers.
        urb_entry_allocation_size: u16 = dw 5, bits 31:16 [before Gen8: dw 4, bits 31:16],
        scoreboard_enable: bool = dw 6, bit 31 [before Gen8: dw 5, bit 31],
    }

    pub struct MediaCurbeLoad "MEDIA_CURBE_LOAD": 4 dwords, header 0x7001_0000 {
        /// In bytes; a multiple of 64.
        length: u32 = dw 2, bits 16:0,
        /// From the dynamic state base address; a multiple of 64.
        start: u32 = dw 3, bits 31:0,
    }

    pub struct MediaInterfaceDescriptorLoad "MEDIA_INTERFACE_DESCRIPTOR_LOAD":
        4 dwords, header 0x7002_0000
    {
        /// In bytes.
        length: u32 = dw 2, bits 16:0,
        /// From the dynamic state base address; a multiple of 64.
        start: u32 = dw 3, bits 31:0,
    }

    pub struct MediaStateFlush "MEDIA_STATE_FLUSH": 2 dwords, header 0x7004_0000 {
        interface_descriptor: u8 = dw 1, bits 5:0,
        watermark_required: bool = dw 1, bit 6,
        flush_to_go: bool = dw 1, bit 7 [since Gen75],
    }

    /// Group ids run from the three starting values, X fastest. An id that reaches its dimension
    /// goes back to 0 on Ivy Bridge. That Gen9 goes back to the starting value is unverified.
    pub struct GpgpuWalker "GPGPU_WALKER": 15 dwords [Gen7 | Gen75: 11], header 0x7105_0000 {
        predicate_enable: bool = dw 0, bit 8,
        /// The dimensions come from the `GPGPU_DISPATCHDIM` registers.
        indirect_parameters: bool = dw 0, bit 10,
        interface_descriptor: u8 = dw 1, bits 5:0 [before Gen75: dw 1, bits 4:0],
        indirect_data_length: u32 = dw 2, bits 16:0 [since Gen8],
        /// From the indirect object base address.
        indirect_data_start: u32 = dw 3, aligned 31:6 [since Gen8],
        thread_width: u32 = dw 4, count 5:0 [before Gen8: dw 2, count 5:0],
        thread_height: u32 = dw 4, count 13:8 [before Gen8: dw 2, count 13:8],
        thread_depth: u32 = dw 4, count 21:16 [before Gen8: dw 2, count 21:16],
        simd_size: SimdSize = dw 4, bits 31:30 [before Gen8: dw 2, bits 31:30],
        start_x: u32 = dw 5, bits 31:0 [before Gen8: dw 3, bits 31:0],
        dimension_x: u32 = dw 7, bits 31:0 [before Gen8: dw 4, bits 31:0],
        start_y: u32 = dw 8, bits 31:0 [before Gen8: dw 5, bits 31:0],
        dimension_y: u32 = dw 10, bits 31:0 [before Gen8: dw 6, bits 31:0],
        start_z: u32 = dw 11, bits 31:0 [before Gen8: dw 7, bits 31:0],
        dimension_z: u32 = dw 12, bits 31:0 [before Gen8: dw 8, bits 31:0],
        /// The channels of the last thread of each row of a group.
        right_execution_mask: u32 = dw 13, bits 31:0 [before Gen8: dw 9, bits 31:0],
        /// The channels of the threads in the last row of a group.
        bottom_execution_mask: u32 = dw 14, bits 31:0 [before Gen8: dw 10, bits 31:0],
    }
}

codes! {
    /// What a [`PipeControl`] writes to its address when it is done.
    pub enum PostSync {
        Immediate = 1 "Write Immediate Data",
        DepthCount = 2 "Write PS Depth Count",
        Timestamp = 3 "Write Timestamp",
    }
}

codes! {
    /// A pipeline of the render engine.
    pub enum Pipeline {
        Render = 0 "3D",
        Media = 1 "Media",
        Gpgpu = 2 "GPGPU",
    }
}

codes! {
    /// The work-items in a thread.
    pub enum SimdSize {
        Simd8 = 0 "SIMD8",
        Simd16 = 1 "SIMD16",
        Simd32 = 2 "SIMD32",
    }
}

impl SimdSize {
    /// The number of work-items.
    pub const fn lanes(self) -> u32 {
        8 << self.code()
    }

    /// The size with this many work-items.
    pub fn from_lanes(lanes: u32) -> Option<Self> {
        Self::ALL.iter().copied().find(|size| size.lanes() == lanes)
    }
}
