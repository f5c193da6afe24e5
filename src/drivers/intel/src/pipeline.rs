//! The commands that run kernels on the GPGPU pipeline, and the flushes between them.
//!
//! This crate's `differences.toml` says why Intel's drivers program things that these do not.

use std::mem;
use std::sync::Arc;

use cruller_binary::gen_code::PUSHED_BYTES;
use cruller_hw::cmd::{
    CcStatePointers, GpgpuWalker, MediaCurbeLoad, MediaInterfaceDescriptorLoad, MediaStateFlush,
    MediaVfeState, Pipeline, PipelineSelect, PostSync, StateBaseAddress,
};
use cruller_hw::eu::Grf;
use cruller_hw::reg::{self, BarrierMode, DebugControl2, GpgpuPreemption, PreemptionControl};
use cruller_hw::state::{BindingTableEntry, InterfaceDescriptor, ScratchSize, SlmSize};
use cruller_hw::workaround::driver as wa;
use cruller_hw::{Generation, Layout};

use crate::batch::{Batch, COMPLETION, STATE_ALIGN, STATE_BYTES};
use crate::connection::Object;
use crate::dispatch::{BoundSurface, Dispatch};
use crate::part::Part;
use crate::thread_memory::Scratch;
use crate::walk::Walk;
use crate::{flush, l3, surface};

/// The largest size or bound of a heap.
const UNBOUNDED: u32 = 0xFFFF_F000;
/// The most binding table entries that can be prefetched.
const MAX_PREFETCHED_SURFACES: usize = 31;

/// The state that can change only while the pipeline is empty. Buffers are named by their
/// [`Object::identity`].
#[derive(Clone, Copy, PartialEq)]
struct Setup {
    has_slm: bool,
    program: usize,
    scratch: Option<(usize, ScratchSize)>,
    /// It only grows.
    curbe_registers: u16,
}

/// Records a batch.
pub struct Encoder {
    pub batch: Batch,
    part: Part,
    setup: Option<Setup>,
    /// Whether a walker has started since the last stall.
    is_running: bool,
    /// Whether one has started since the read-only caches were last invalidated.
    may_be_stale: bool,
}

impl Encoder {
    /// Starts a batch, assuming nothing of the context's state.
    pub fn new(batch: Batch) -> Self {
        let part = batch.part;
        let mut encoder = Self { batch, part, setup: None, is_running: false, may_be_stale: false };
        encoder.select_gpgpu();
        // Before Gen9 i915 preempts no batch, and has these registers closed.
        if part.generation() == Generation::Gen9 {
            let preemption = PreemptionControl { gpgpu: GpgpuPreemption::ThreadGroup, mask: 0b110 };
            encoder.batch.load_register(reg::CS_CHICKEN1, &preemption);
            // With the oldest thread first, one that spins on a lock could starve the holder.
            encoder.batch.load_register(reg::DEBUG_CONTROL2, &DebugControl2 { round_robin: true });
        }
        encoder
    }

    /// Brings the pipeline to the state that `dispatch` needs.
    pub fn prepare(&mut self, dispatch: &Dispatch<'_>) {
        let (program, scratch) = (&dispatch.kernel.code, dispatch.scratch.as_ref());
        self.batch.use_buffer(dispatch.kernel.data().0.object, false);
        for buffer in dispatch.buffers() {
            self.batch.use_buffer(buffer, true);
        }
        self.batch.follows_pointers |= dispatch.follows_pointers;
        let before = self.setup;
        let curbe_registers = (dispatch.curbe.len() / Grf::BYTES) as u16;
        let setup = Setup {
            has_slm: dispatch.slm != SlmSize::None && self.part.needs(wa::RESERVE_L3_FOR_SLM),
            program: program.identity(),
            scratch: scratch.map(|scratch| (scratch.buffer.identity(), scratch.per_thread)),
            curbe_registers: before.map_or(0, |it| it.curbe_registers).max(curbe_registers),
        };
        self.setup = Some(setup);
        if before.is_none_or(|before| before.has_slm != setup.has_slm) {
            self.clean_l3();
            l3::partition(&mut self.batch, setup.has_slm);
            if before.is_none() {
                l3::set_haswell_atomics(&mut self.batch, true);
            }
        }
        if before.is_none_or(|it| (it.program, it.scratch) != (setup.program, setup.scratch)) {
            self.set_base_addresses(program, scratch);
        }
        if before != Some(setup) {
            // Intel's runtime flushes here as well as stalling.
            if self.part.needs(wa::STALL_BEFORE_VFE_STATE) {
                self.flush();
            }
            self.set_vfe_state(scratch, setup.curbe_registers);
        }
        if dispatch.uses_sampler
            && self.may_be_stale
            && self.part.needs(wa::INVALIDATE_BEFORE_SAMPLING)
        {
            self.flush();
            self.invalidate();
        }
    }

    /// Runs some groups of a prepared dispatch, once all earlier walks are done.
    pub fn walk(&mut self, dispatch: &Dispatch<'_>, [x, y, z]: &Walk) {
        let descriptor = self.interface_descriptor(dispatch);
        let descriptor = self.batch.add_table(&[descriptor]);
        let curbe = self.add_curbe(dispatch);
        self.stall_if_running();
        self.batch.emit(&MediaStateFlush::default());
        self.batch.emit(&MediaCurbeLoad { length: dispatch.curbe.len() as u32, start: curbe });
        let length = InterfaceDescriptor::bytes(self.part.generation()) as u32;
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
        (self.is_running, self.may_be_stale) = (true, true);
        // Intel's drivers do this on Gen7 too.
        if !wa::FLUSH_AFTER_WALKER.is_switched_off() {
            self.batch.emit(&MediaStateFlush::default());
            if self.part.needs(wa::SECOND_MEDIA_FLUSH) {
                self.batch.emit(&MediaStateFlush::default());
            }
        }
    }

    /// Has the GPU report the time at which all earlier work is done.
    pub fn timestamp(&mut self) {
        let offset = self.batch.add_timestamp();
        self.post_sync(PostSync::Timestamp, offset, 0);
    }

    /// Makes the batch's writes visible to the host, and marks it as complete.
    pub fn finish(mut self) -> Batch {
        let has_slm = self.setup.is_some_and(|setup| setup.has_slm);
        if self.part.needs(wa::RESTORE_L3) && has_slm {
            self.clean_l3();
            l3::partition(&mut self.batch, false);
        }
        self.flush();
        if self.part.needs(wa::RESTORE_L3) {
            l3::set_haswell_atomics(&mut self.batch, false);
        }
        self.post_sync(PostSync::Immediate, COMPLETION, 1);
        self.batch
    }

    fn add_curbe(&mut self, dispatch: &Dispatch<'_>) -> u32 {
        let start = self.batch.add_bytes(&dispatch.curbe);
        for copy in dispatch.kernel.curbe.copies(dispatch.threads as usize) {
            self.point_params(dispatch, start as usize + copy, PUSHED_BYTES as usize);
        }
        start
    }

    /// Notes the addresses among the first `length` bytes of the parameters at `start`.
    fn point_params(&mut self, dispatch: &Dispatch<'_>, start: usize, length: usize) {
        for &(offset, object) in dispatch.addresses.iter().filter(|address| address.0 < length) {
            self.batch.point(start + offset, object);
        }
    }

    fn add_surface(&mut self, dispatch: &Dispatch<'_>, surface: &BoundSurface) -> u32 {
        let (state, object) = match surface {
            BoundSurface::Ready(state, object) => (*state, object.clone()),
            BoundSurface::Params => {
                let (heap, length) = (self.batch.state_heap(), dispatch.params.len());
                let start = self.batch.add_bytes(&dispatch.params) as usize;
                self.point_params(dispatch, start, length);
                (surface::raw_buffer(&self.part, heap.at(start).address(), length), Some(heap))
            }
        };
        self.batch.add_pointing(&state, object.as_ref().map(|object| ("base_address", object)))
    }

    fn interface_descriptor(&mut self, dispatch: &Dispatch<'_>) -> InterfaceDescriptor {
        let add_surface = |surface| BindingTableEntry {
            surface_state_pointer: self.add_surface(dispatch, surface),
        };
        let entries: Vec<_> = dispatch.surfaces.iter().map(add_surface).collect();
        InterfaceDescriptor {
            kernel_start: dispatch.kernel.start,
            denorms_set_by_kernel: true,
            sampler_count: dispatch.samplers.len().div_ceil(4) as u8,
            sampler_state_pointer: self.batch.add_table(&dispatch.samplers),
            binding_table_entry_count: entries.len().min(MAX_PREFETCHED_SURFACES) as u8,
            binding_table_pointer: self.batch.add_table(&entries),
            constant_urb_read_length: dispatch.kernel.curbe.per_thread_registers() as u16,
            cross_thread_read_length: dispatch.kernel.curbe.cross_thread_registers() as u8,
            threads_in_group: dispatch.threads as u16,
            shared_local_memory_size: dispatch.slm,
            barrier_enable: dispatch.uses_barrier,
            ..InterfaceDescriptor::default()
        }
    }

    fn select_gpgpu(&mut self) {
        if self.part.needs(wa::CLEAR_CC_STATE) {
            self.batch.emit(&CcStatePointers::default());
        }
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
        if self.part.needs(wa::VFE_STATE_AFTER_SELECT) {
            self.set_vfe_state(None, 0);
        }
        if self.part.needs(wa::GPGPU_BARRIER_MODE) {
            let mode = BarrierMode { hull_shader: false, mask: 1 << 7 };
            self.batch.load_register(reg::SLICE_COMMON_ECO_CHICKEN1, &mode);
        }
    }

    fn clean_l3(&mut self) {
        if self.part.needs(wa::FLUSH_BEFORE_L3_CHANGE) {
            self.flush();
            self.invalidate();
            // This waits for the invalidation.
            self.flush();
            if self.part.needs(wa::CLEAR_SLM) {
                flush::clear_slm(&mut self.batch);
            }
        }
    }

    /// The buffer that the general state base points to. Before Gen8 the base is 0 and the scratch
    /// pointer is an address, as in Beignet.
    fn general_state<'a>(&self, scratch: Option<&'a Scratch>) -> Option<&'a Arc<Object>> {
        scratch.filter(|_| self.part.generation() >= Generation::Gen8).map(|it| &it.buffer)
    }

    fn set_base_addresses(&mut self, program: &Arc<Object>, scratch: Option<&Scratch>) {
        let (state, mocs) = (self.batch.state_heap(), self.part.mocs());
        let general = self.general_state(scratch);
        let has_general_state = general.is_some() || !wa::GENERAL_STATE_FOR_SLM.is_switched_off();
        let bases = StateBaseAddress {
            general_state_modify: true,
            general_state_mocs: mocs,
            general_state_base: general.map_or(0, |buffer| buffer.base),
            general_state_size_modify: true,
            general_state_size: if has_general_state { UNBOUNDED } else { 0 },
            stateless_mocs: mocs,
            surface_state_modify: true,
            surface_state_mocs: mocs,
            surface_state_base: state.base,
            dynamic_state_modify: true,
            dynamic_state_mocs: mocs,
            dynamic_state_base: state.base,
            dynamic_state_size_modify: true,
            dynamic_state_size: STATE_BYTES as u32,
            dynamic_state_bound: if self.part.needs(wa::BOUND_DYNAMIC_STATE) {
                UNBOUNDED
            } else {
                0
            },
            indirect_object_modify: true,
            indirect_object_mocs: mocs,
            indirect_object_base: state.base,
            indirect_object_size_modify: true,
            indirect_object_size: STATE_BYTES as u32,
            instruction_modify: true,
            instruction_mocs: mocs,
            instruction_base: program.base,
            instruction_size_modify: true,
            instruction_size: program.size as u32,
            // Nothing is bindless, but every other driver gives this base a value.
            bindless_surface_state_modify: true,
            bindless_surface_state_mocs: mocs,
            bindless_surface_state_base: state.base,
            bindless_surface_states: (STATE_BYTES / STATE_ALIGN) as u32,
            ..StateBaseAddress::default()
        };
        let mut pointers = vec![
            ("surface_state_base", &state),
            ("dynamic_state_base", &state),
            ("indirect_object_base", &state),
            ("instruction_base", program),
        ];
        // The bindless base needs none: Gen9 pins all its buffers.
        pointers.extend(general.map(|buffer| ("general_state_base", buffer)));
        if self.part.needs(wa::FLUSH_BEFORE_BASE_ADDRESSES) {
            self.flush();
        }
        self.batch.emit_pointing(&bases, &pointers);
        // Cached state and instructions were found through the old bases.
        self.invalidate();
    }

    fn set_vfe_state(&mut self, scratch: Option<&Scratch>, curbe_registers: u16) {
        let generation = self.part.generation();
        let absolute = scratch.filter(|_| self.general_state(scratch).is_none());
        let absolute = absolute.map(|scratch| &scratch.buffer);
        let offset = scratch.map_or(0, |_| Scratch::OFFSET as u64);
        // No walker here has indirect data, but from Gen8 there has to be an entry for it.
        let urb_entries = if generation >= Generation::Gen8 { 2 } else { 0 };
        let state = MediaVfeState {
            per_thread_scratch_space: scratch.map_or(0, |scratch| scratch.per_thread.0),
            scratch_space_base: absolute.map_or(0, |buffer| buffer.base) + offset,
            gpgpu_mode: true,
            bypass_gateway_control: generation < Generation::Gen9,
            reset_gateway_timer: true,
            urb_entries,
            urb_entry_allocation_size: urb_entries.into(),
            max_threads: self.part.model.threads(),
            curbe_allocation_size: curbe_registers,
            ..MediaVfeState::default()
        };
        let pointer = absolute.map(|buffer| ("scratch_space_base", buffer));
        self.batch.emit_pointing(&state, pointer.as_slice());
    }

    fn stall_if_running(&mut self) {
        if mem::take(&mut self.is_running) {
            flush::stall(&mut self.batch);
        }
    }

    fn flush(&mut self) {
        self.is_running = false;
        flush::flush(&mut self.batch);
    }

    fn invalidate(&mut self) {
        (self.is_running, self.may_be_stale) = (false, false);
        flush::invalidate(&mut self.batch);
    }

    fn post_sync(&mut self, operation: PostSync, offset: usize, immediate_data: u64) {
        if self.part.needs(wa::STALL_BEFORE_POST_SYNC) {
            self.is_running = false;
            flush::stall(&mut self.batch);
        }
        // The next walker still gets a stall of its own, for the flush that comes with that.
        flush::post_sync(&mut self.batch, operation, offset, immediate_data);
    }
}
