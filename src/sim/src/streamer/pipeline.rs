//! The commands that set up, feed and drain the GPGPU pipeline.
//!
//! "WA" is the Skylake PRM's vol. 16, by workaround number. The other rules on stalls and flushes
//! are second-hand: Mesa's Intel drivers quote them from the PRMs.

use cruller_hw::Layout;
use cruller_hw::cmd::{
    GpgpuWalker, MediaCurbeLoad, MediaInterfaceDescriptorLoad, MediaVfeState, PipeControl,
    Pipeline, PipelineSelect, PostSync, StateBaseAddress,
};
use cruller_hw::reg::{self, L3Control};
use cruller_hw::state::{InterfaceDescriptor, ScratchSize};

use super::Streamer;
use crate::dispatch::Dispatch;
use crate::memory::{ADDRESS_MASK, Access};
use crate::report::{Fault, Trace};

/// Walkers that may overlap. Hardware runs out of threads long before.
const MAX_RUNNING: usize = 16;
/// The ways of the L3, and those that SLM takes when it is enabled.
const L3_WAYS: u32 = 96;
const SLM_WAYS: u32 = 32;
/// How far the EUs may read past a kernel's end (Ivy Bridge PRM vol. 4 part 3, section 3.9).
const PREFETCH_BYTES: usize = 128;

/// An area that offsets in commands, state or messages count from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Heap {
    pub base: u64,
    pub size: u64,
}

impl Heap {
    /// The address of `length` bytes at `offset`, which `what` names if they are past the bound.
    pub fn address(&self, offset: u64, length: usize, what: &str) -> Result<u64, Fault> {
        if offset + length as u64 > self.size {
            return Err(Fault::illegal(format!("{what} is past its size in STATE_BASE_ADDRESS")));
        }
        Ok((self.base + offset) & ADDRESS_MASK)
    }
}

/// What `STATE_BASE_ADDRESS` sets.
#[derive(Clone, Copy, Debug, Default)]
pub struct Heaps {
    pub general: Heap,
    /// It has no bound.
    pub surface: u64,
    pub dynamic: Heap,
    indirect: Heap,
    instruction: Heap,
}

/// The pipeline's part of a context.
#[derive(Default)]
pub struct PipelineState {
    is_gpgpu: bool,
    heaps: Heaps,
    front_end: Option<MediaVfeState>,
    curbe: Vec<u8>,
    descriptors: Vec<u32>,
}

/// What a batch must still do because of the walkers that it has started.
#[derive(Default)]
pub struct Duties {
    /// A `MEDIA_STATE_FLUSH`.
    pub media_flush: bool,
    /// The surface state base under which binding tables may have been cached.
    cached_surface_base: Option<u64>,
}

impl Streamer<'_> {
    /// Runs the walkers that have been started.
    pub(super) fn drain(&mut self) -> Result<(), Fault> {
        let (report, unified) = (&self.gpu.config.report, self.l3().read_only_allocation == 0);
        let running = std::mem::take(&mut self.running);
        let mut order: Vec<usize> = (0..running.len()).collect();
        if self.gpu.config.is_strict() {
            order.reverse();
        }
        let mut statistics = vec![None; running.len()];
        for index in order {
            statistics[index] = Some(running[index].run()?);
            self.caches.collect(self.space, unified, |rule, object| {
                report
                    .rule(rule, format!("kernel {}, object {object}", running[index].kernel.hash));
            });
        }
        statistics.iter().flatten().for_each(|statistics| report.dispatch(statistics));
        Ok(())
    }

    /// For a command that must not overlap a walker.
    fn require_idle(&mut self) -> Result<(), Fault> {
        let rule = "after a walker, this command needs a PIPE_CONTROL with a CS stall first";
        self.forbid(!self.running.is_empty(), rule);
        self.drain()
    }

    fn require_media_flush(&mut self) {
        let rule = "a walker must be followed by MEDIA_STATE_FLUSH (WA 0243)";
        self.forbid(self.duties.media_flush, rule);
        self.duties.media_flush = false;
    }

    fn require_gpgpu(&self) -> Result<(), Fault> {
        let selected = self.state.pipeline.is_gpgpu.then_some(());
        selected.ok_or_else(|| Fault::hang("PIPELINE_SELECT has not selected the GPGPU pipeline"))
    }

    pub(super) fn end(&mut self) -> Result<(), Fault> {
        self.require_media_flush();
        self.drain()
    }

    pub(super) fn pipe_control(&mut self, control: &PipeControl) -> Result<(), Fault> {
        if control.post_sync.is_some() {
            self.forbid_global(control.use_global_gtt);
            self.forbid(
                !self.running.is_empty(),
                "a post-sync operation needs an earlier PIPE_CONTROL with a CS stall (WA 0673)",
            );
        }
        if control.cs_stall || control.post_sync.is_some() {
            self.drain()?;
        }
        self.caches.flush(control);
        if control.state_cache_invalidate || control.texture_cache_invalidate {
            self.duties.cached_surface_base.take_if(|_| self.running.is_empty());
        }
        let value = match control.post_sync {
            None => return Ok(()),
            Some(PostSync::Immediate) => control.immediate_data,
            Some(PostSync::Timestamp) => self.gpu.clock.now(),
            Some(PostSync::DepthCount) => return Err(Fault::unsupported("the depth count")),
        };
        self.space.write(control.address, value, "the post-sync address")
    }

    pub(super) fn select_pipeline(&mut self, select: &PipelineSelect) -> Result<(), Fault> {
        self.require_idle()?;
        let is_gpgpu = select.pipeline == Pipeline::Gpgpu;
        if select.mask & 3 == 3 && is_gpgpu != self.state.pipeline.is_gpgpu {
            self.forbid(
                self.caches.hold_any(&[Access::Write, Access::Sampler, Access::Constant]),
                "changing pipelines needs the caches flushed and invalidated first",
            );
            self.state.pipeline.is_gpgpu = is_gpgpu;
        }
        Ok(())
    }

    fn l3(&self) -> L3Control {
        L3Control::decode(&[self.read_register(reg::L3CNTLREG)]).unwrap_or_default()
    }

    pub(super) fn partition_l3(&mut self, value: u32) -> Result<(), Fault> {
        self.require_idle()?;
        let is_dirty = self.caches.hold_any(&[Access::Write]);
        self.forbid(is_dirty, "the L3 can be partitioned only after a DC flush");
        let l3 = L3Control::decode(&[value]).map_err(Fault::illegal)?;
        let parts =
            [l3.urb_allocation, l3.read_only_allocation, l3.dc_allocation, l3.all_allocation];
        let ways =
            parts.into_iter().map(u32::from).sum::<u32>() + SLM_WAYS * u32::from(l3.slm_enable);
        self.forbid(ways != L3_WAYS, "the partitions of the L3 must add up to its 96 ways");
        Ok(())
    }

    pub(super) fn set_bases(&mut self, new: &StateBaseAddress) -> Result<(), Fault> {
        self.require_idle()?;
        let Heaps { general, surface, dynamic, indirect, instruction } =
            &mut self.state.pipeline.heaps;
        let fields = [
            (&mut general.base, new.general_state_modify, new.general_state_base),
            (surface, new.surface_state_modify, new.surface_state_base),
            (&mut dynamic.base, new.dynamic_state_modify, new.dynamic_state_base),
            (&mut indirect.base, new.indirect_object_modify, new.indirect_object_base),
            (&mut instruction.base, new.instruction_modify, new.instruction_base),
            (&mut general.size, new.general_state_size_modify, new.general_state_size.into()),
            (&mut dynamic.size, new.dynamic_state_size_modify, new.dynamic_state_size.into()),
            (&mut indirect.size, new.indirect_object_size_modify, new.indirect_object_size.into()),
            (&mut instruction.size, new.instruction_size_modify, new.instruction_size.into()),
        ];
        for (field, _, value) in fields.into_iter().filter(|field| field.1) {
            *field = value & ADDRESS_MASK;
        }
        Ok(())
    }

    pub(super) fn set_front_end(&mut self, vfe: MediaVfeState) -> Result<(), Fault> {
        self.require_gpgpu()?;
        self.require_idle()?;
        if vfe.per_thread_scratch_space > ScratchSize::MAX.0 {
            return Err(Fault::illegal("a thread has at most 2 MiB of scratch space"));
        }
        self.forbid(vfe.urb_entries == 0, "the front end needs at least one URB entry");
        self.forbid(
            vfe.max_threads > self.gpu.config.device.threads() + 1,
            "the maximum number of threads is more than the GPU has",
        );
        self.state.pipeline.front_end = Some(vfe);
        Ok(())
    }

    fn front_end(&self) -> Result<MediaVfeState, Fault> {
        self.require_gpgpu()?;
        self.state.pipeline.front_end.ok_or_else(|| Fault::hang("MEDIA_VFE_STATE has not been set"))
    }

    fn load<T: bytemuck::Pod>(&self, start: u32, length: u32, what: &str) -> Result<Vec<T>, Fault> {
        self.forbid(!start.is_multiple_of(64), "the data must start at a multiple of 64 bytes");
        let address =
            self.state.pipeline.heaps.dynamic.address(start.into(), length as usize, what)?;
        self.space.read(address, length as usize / size_of::<T>(), what)
    }

    pub(super) fn load_curbe(&mut self, load: &MediaCurbeLoad) -> Result<(), Fault> {
        let room = u32::from(self.front_end()?.curbe_allocation_size) * 32;
        self.forbid(load.length > room, "the CURBE is larger than MEDIA_VFE_STATE allows");
        self.forbid(
            load.length == 0 || !load.length.is_multiple_of(32),
            "the CURBE must be one or more whole registers",
        );
        self.state.pipeline.curbe = self.load(load.start, load.length, "the CURBE")?;
        Ok(())
    }

    pub(super) fn load_descriptors(
        &mut self,
        load: &MediaInterfaceDescriptorLoad,
    ) -> Result<(), Fault> {
        self.front_end()?;
        self.require_media_flush();
        self.state.pipeline.descriptors = self.load(load.start, load.length, "the descriptor")?;
        Ok(())
    }

    fn descriptor(&self, index: u8) -> Result<InterfaceDescriptor, Fault> {
        let mut loaded = self.state.pipeline.descriptors.chunks_exact(InterfaceDescriptor::DWORDS);
        let dwords = loaded
            .nth(index.into())
            .ok_or_else(|| Fault::illegal("no such descriptor is loaded"))?;
        let descriptor = InterfaceDescriptor::decode(dwords).map_err(Fault::illegal)?;
        self.gpu.config.report.trace(Trace::Batches, descriptor);
        Ok(descriptor)
    }

    fn payload(
        &self,
        walker: &GpgpuWalker,
        descriptor: &InterfaceDescriptor,
    ) -> Result<Vec<u8>, Fault> {
        let PipelineState { heaps, curbe, .. } = &self.state.pipeline;
        match walker.indirect_data_length as usize {
            0 => {
                let start = 32 * usize::from(descriptor.constant_urb_read_offset);
                Ok(curbe.get(start..).unwrap_or_default().to_vec())
            }
            length => {
                let (start, what) = (walker.indirect_data_start.into(), "the indirect data");
                self.space.read(heaps.indirect.address(start, length, what)?, length, what)
            }
        }
    }

    pub(super) fn start_walker(&mut self, mut walker: GpgpuWalker) -> Result<(), Fault> {
        let (config, front_end, heaps) =
            (self.gpu.config, self.front_end()?, self.state.pipeline.heaps);
        self.require_media_flush();
        if walker.predicate_enable {
            return Err(Fault::unsupported("a predicated walker"));
        }
        if walker.indirect_parameters {
            [walker.dimension_x, walker.dimension_y, walker.dimension_z] =
                reg::GPGPU_DISPATCHDIM.map(|register| self.read_register(register));
        }
        let descriptor = self.descriptor(walker.interface_descriptor)?;
        let code = self.space.code(heaps.instruction.base + descriptor.kernel_start)?;
        let kernel = self.gpu.kernels.get(code, &config.device, &config.report);
        heaps.instruction.address(descriptor.kernel_start, kernel.bytes(), "the kernel")?;
        self.forbid(
            kernel.bytes() + PREFETCH_BYTES > code.len(),
            "the EUs prefetch 128 bytes past the end of a kernel, so its object must have them",
        );
        let (slm_bytes, has_slm) =
            (descriptor.shared_local_memory_size.bytes(), self.l3().slm_enable);
        self.forbid(slm_bytes != 0 && !has_slm, "SLM exists only while L3CNTLREG enables it");
        self.forbid(
            self.duties.cached_surface_base.is_some_and(|base| base != heaps.surface),
            "a new surface state base needs a state or texture cache invalidation",
        );
        let dispatch = Dispatch {
            config,
            space: self.space,
            kernel,
            heaps,
            front_end,
            descriptor,
            walker,
            payload: self.payload(&walker, &descriptor)?,
            slm_bytes: if has_slm { slm_bytes as usize } else { 0 },
        };
        dispatch.check(|is_broken, rule| self.forbid(is_broken, rule))?;
        self.duties = Duties { media_flush: true, cached_surface_base: Some(heaps.surface) };
        if self.running.len() == MAX_RUNNING {
            self.drain()?;
        }
        self.running.push(dispatch);
        Ok(())
    }
}
