//! The commands that run kernels on Gen9's GPGPU pipeline, and the flushes between them.
//!
//! "WA" is a row of the Skylake PRM, volume 16: Workarounds.

use std::sync::Arc;

use cruller_hw::Generation::Gen9;
use cruller_hw::cmd::{
    CcStatePointers, GpgpuWalker, MediaCurbeLoad, MediaInterfaceDescriptorLoad, MediaStateFlush,
    MediaVfeState, MiLoadRegisterImm, PipeControl, Pipeline, PipelineSelect, PostSync,
    StateBaseAddress,
};
use cruller_hw::reg::{self, DebugControl2, GpgpuPreemption, L3Control, PreemptionControl};
use cruller_hw::state::{
    BindingTableEntry, InterfaceDescriptor, ScratchSize, SlmSize, SurfaceState,
};
use cruller_hw::{Device as Model, Layout};
use cruller_winsys::PAGE;

use crate::batch::{Batch, COMPLETION, STATE_BYTES};
use crate::connection::Pinned;
use crate::curbe::Curbe;
use crate::dispatch::Dispatch;
use crate::walk::Walk;

/// Entry 2 of i915's fixed table of memory object control states: write-back in L3 and the LLC.
pub const MOCS_CACHED: u8 = 2 << 1;
/// The largest bound of a heap.
const UNBOUNDED: u32 = 0xFFFF_F000;
/// The most binding table entries that can be prefetched.
const MAX_PREFETCHED_SURFACES: usize = 31;

/// The scratch space of every hardware thread.
#[derive(Clone)]
pub struct Scratch {
    pub buffer: Arc<Pinned>,
    pub per_thread: ScratchSize,
}

impl Scratch {
    /// Where the first thread's space starts. Like Intel's runtime, this avoids a pointer of 0.
    const OFFSET: usize = PAGE;

    /// The size of the buffer.
    pub fn bytes(model: &Model, per_thread: ScratchSize) -> usize {
        Self::OFFSET + model.scratch_slots() as usize * per_thread.bytes(Gen9) as usize
    }
}

/// The state that can change only while the pipeline is empty.
#[derive(Clone, Copy, PartialEq)]
struct Setup {
    has_slm: bool,
    instruction_base: u64,
    scratch: Option<(u64, ScratchSize)>,
}

/// Records a batch.
pub struct Encoder {
    pub batch: Batch,
    max_threads: u32,
    setup: Option<Setup>,
}

impl Encoder {
    /// Starts a batch, assuming nothing of the context's state.
    pub fn new(batch: Batch, model: &Model) -> Self {
        let mut encoder = Self { batch, max_threads: model.threads(), setup: None };
        encoder.select_gpgpu();
        let preemption = PreemptionControl { gpgpu: GpgpuPreemption::ThreadGroup, mask: 0b110 };
        encoder.load_register(reg::CS_CHICKEN1, &preemption);
        // With the oldest thread first, one that spins on a lock could starve the holder.
        encoder.load_register(reg::DEBUG_CONTROL2, &DebugControl2 { round_robin: true });
        encoder
    }

    /// Brings the pipeline to the state that `dispatch` needs.
    pub fn prepare(&mut self, dispatch: &Dispatch<'_>, scratch: Option<&Scratch>) {
        let program = &dispatch.kernel.program;
        self.batch.use_buffer(program, false);
        for buffer in dispatch.memory.iter().copied().chain(scratch.map(|it| &it.buffer)) {
            self.batch.use_buffer(buffer, true);
        }
        let setup = Setup {
            has_slm: dispatch.slm != SlmSize::None,
            instruction_base: program.address,
            scratch: scratch.map(|scratch| (scratch.buffer.address, scratch.per_thread)),
        };
        let before = self.setup.replace(setup);
        if before.is_none_or(|before| before.has_slm != setup.has_slm) {
            self.partition_l3(setup.has_slm);
        }
        if before != Some(setup) {
            self.set_base_addresses(program, scratch);
            self.set_vfe_state(scratch);
        } else if dispatch.uses_sampler {
            // An earlier kernel of this batch may have written the images.
            self.flush();
            self.invalidate();
        }
    }

    /// Runs some groups of a prepared dispatch, and waits for them.
    pub fn walk(&mut self, dispatch: &Dispatch<'_>, [x, y, z]: &Walk) {
        let descriptor = self.interface_descriptor(dispatch);
        let descriptor = self.batch.add_table(&[descriptor]);
        let curbe = self.batch.add_bytes(dispatch.curbe.data.iter().copied());
        self.batch.emit(&MediaStateFlush::default());
        self.batch.emit(&MediaCurbeLoad { length: dispatch.curbe.data.len() as u32, start: curbe });
        let length = InterfaceDescriptor::bytes(Gen9) as u32;
        self.batch.emit(&MediaInterfaceDescriptorLoad { length, start: descriptor });
        self.batch.emit(&GpgpuWalker {
            thread_width: dispatch.threads,
            simd_size: dispatch.kernel.simd,
            start_x: x.start as u32,
            dimension_x: x.end as u32,
            start_y: y.start as u32,
            dimension_y: y.end as u32,
            start_z: z.start as u32,
            dimension_z: z.end as u32,
            right_execution_mask: dispatch.last_thread_mask,
            bottom_execution_mask: u32::MAX,
            ..GpgpuWalker::default()
        });
        // WA 0243: a walker is followed by a plain flush. WA 0240: it takes two to be sure of one.
        self.batch.emit(&MediaStateFlush::default());
        self.batch.emit(&MediaStateFlush::default());
        // All EUs share the L3, so the next kernel's loads need no flush of it.
        self.stall();
    }

    /// Has the GPU report the time at which all earlier work is done.
    pub fn timestamp(&mut self) {
        let address = self.batch.add_timestamp();
        self.post_sync(PostSync::Timestamp, address, 0);
    }

    /// Makes the batch's writes visible to the host, and marks it as complete.
    pub fn finish(mut self) -> Batch {
        self.flush();
        self.post_sync(PostSync::Immediate, self.batch.state_address() + u64::from(COMPLETION), 1);
        self.batch
    }

    fn interface_descriptor(&mut self, dispatch: &Dispatch<'_>) -> InterfaceDescriptor {
        let surfaces = self.batch.add_table(&dispatch.surfaces);
        let entries: Vec<_> = (surfaces..)
            .step_by(SurfaceState::bytes(Gen9))
            .take(dispatch.surfaces.len())
            .map(|surface_state_pointer| BindingTableEntry { surface_state_pointer })
            .collect();
        InterfaceDescriptor {
            kernel_start: dispatch.kernel.start,
            denorms_set_by_kernel: true,
            sampler_count: dispatch.samplers.len().div_ceil(4) as u8,
            sampler_state_pointer: self.batch.add_table(&dispatch.samplers),
            binding_table_entry_count: entries.len().min(MAX_PREFETCHED_SURFACES) as u8,
            binding_table_pointer: self.batch.add_table(&entries),
            constant_urb_read_length: dispatch.curbe.per_thread_registers as u16,
            cross_thread_read_length: dispatch.curbe.cross_thread_registers as u8,
            threads_in_group: dispatch.threads as u16,
            shared_local_memory_size: dispatch.slm,
            barrier_enable: dispatch.uses_barrier,
            ..InterfaceDescriptor::default()
        }
    }

    fn select_gpgpu(&mut self) {
        // WA 0642: no colour calculator state may be valid in GPGPU mode.
        self.batch.emit(&CcStatePointers::default());
        // PIPELINE_SELECT, as cited by Mesa's Intel drivers: flush the caches that are written,
        // then invalidate those that are only read.
        self.flush();
        self.invalidate();
        self.batch.emit(&PipelineSelect {
            pipeline: Pipeline::Gpgpu,
            media_sampler_dop_clock_gate: true,
            force_media_awake: false,
            mask: 0b1_0011,
        });
    }

    /// Gives ways of the L3 to shared local memory, or to the cache. The shares are those of
    /// Intel's runtime.
    fn partition_l3(&mut self, has_slm: bool) {
        // The L3 must be idle and clean. The second stall waits for the invalidation.
        self.flush();
        self.invalidate();
        self.flush();
        let (urb_allocation, all_allocation) = if has_slm { (16, 48) } else { (32, 64) };
        let partition = L3Control {
            slm_enable: has_slm,
            urb_allocation,
            all_allocation,
            gpgpu_credit_mode: true,
            error_detection_behavior: true,
            ..L3Control::default()
        };
        self.load_register(reg::L3CNTLREG, &partition);
    }

    fn set_base_addresses(&mut self, program: &Pinned, scratch: Option<&Scratch>) {
        let state = self.batch.state_address();
        // WA 0290: stall and flush first, so that the command's own flush cannot delay preemption.
        self.flush();
        self.batch.emit(&StateBaseAddress {
            general_state_modify: true,
            general_state_mocs: MOCS_CACHED,
            general_state_base: scratch.map_or(0, |scratch| scratch.buffer.address),
            general_state_size_modify: true,
            general_state_size: UNBOUNDED,
            stateless_mocs: MOCS_CACHED,
            surface_state_modify: true,
            surface_state_mocs: MOCS_CACHED,
            surface_state_base: state,
            dynamic_state_modify: true,
            dynamic_state_mocs: MOCS_CACHED,
            dynamic_state_base: state,
            dynamic_state_size_modify: true,
            dynamic_state_size: STATE_BYTES as u32,
            indirect_object_modify: true,
            indirect_object_mocs: MOCS_CACHED,
            indirect_object_base: state,
            indirect_object_size_modify: true,
            indirect_object_size: STATE_BYTES as u32,
            instruction_modify: true,
            instruction_mocs: MOCS_CACHED,
            instruction_base: program.address,
            instruction_size_modify: true,
            instruction_size: program.size as u32,
            ..StateBaseAddress::default()
        });
        // Cached state and instructions were found through the old bases.
        self.invalidate();
    }

    fn set_vfe_state(&mut self, scratch: Option<&Scratch>) {
        // MEDIA_VFE_STATE, as cited by Mesa's Intel drivers, needs a stall first. Intel's runtime
        // also flushes on Skylake.
        self.flush();
        self.batch.emit(&MediaVfeState {
            per_thread_scratch_space: scratch.map_or(0, |scratch| scratch.per_thread.0),
            scratch_space_base: scratch.map_or(0, |_| Scratch::OFFSET as u64),
            reset_gateway_timer: true,
            urb_entries: 2,
            urb_entry_allocation_size: 2,
            max_threads: self.max_threads,
            curbe_allocation_size: Curbe::ALLOCATION_REGISTERS,
            ..MediaVfeState::default()
        });
    }

    fn load_register(&mut self, register: u32, value: &impl Layout) {
        let data = value.pack(Gen9)[0];
        self.batch.emit(&MiLoadRegisterImm { register, data });
    }

    fn stall(&mut self) {
        self.batch.emit(&stalling());
    }

    fn flush(&mut self) {
        self.batch.emit(&PipeControl {
            dc_flush: true,
            render_target_cache_flush: true,
            depth_cache_flush: true,
            ..stalling()
        });
    }

    fn invalidate(&mut self) {
        self.batch.emit(&PipeControl {
            texture_cache_invalidate: true,
            constant_cache_invalidate: true,
            state_cache_invalidate: true,
            instruction_cache_invalidate: true,
            ..stalling()
        });
    }

    fn post_sync(&mut self, operation: PostSync, address: u64, immediate_data: u64) {
        // In GPGPU mode a post-sync write needs a stall of its own before it.
        self.stall();
        let post_sync = Some(operation);
        self.batch.emit(&PipeControl { post_sync, address, immediate_data, ..stalling() });
    }
}

fn stalling() -> PipeControl {
    PipeControl { cs_stall: true, ..PipeControl::default() }
}
