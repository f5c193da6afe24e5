//! All that a launch needs, worked out and checked before any of it goes into a batch.

use std::sync::Arc;

use cruller_binary::Binding;
use cruller_binary::gen_code::Surface;
use cruller_core::driver::{
    Address, ArgValue, DriverError, Kernel as _, Launch, MemoryRef, Result,
};
use cruller_hw::Generation::Gen9;
use cruller_hw::Layout;
use cruller_hw::state::{SamplerState, ScratchSize, SlmSize, SurfaceState};

use crate::batch::{self, BORDER_COLOR};
use crate::connection::{Connection, GpuMemory, Pinned};
use crate::curbe::Curbe;
use crate::program::{self, Kernel};
use crate::surface::{self, Usage};

pub struct Dispatch<'a> {
    pub kernel: &'a Kernel,
    pub curbe: Curbe,
    pub surfaces: Vec<SurfaceState>,
    pub samplers: Vec<SamplerState>,
    /// The memory that the kernel was given.
    pub memory: Vec<&'a Arc<Pinned>>,
    /// The threads of a group.
    pub threads: u32,
    /// The channels of a group's last thread.
    pub last_thread_mask: u32,
    pub slm: SlmSize,
    pub uses_barrier: bool,
    pub uses_sampler: bool,
    pub scratch: Option<ScratchSize>,
}

impl<'a> Dispatch<'a> {
    pub fn new(launch: &'a Launch, connection: &Arc<Connection>) -> Result<Self> {
        let kernel = launch.kernel_as::<Kernel>().ok_or_else(|| refused("is another device's"))?;
        let code = program::gen_code(kernel.metadata())?;
        let memory: Vec<_> =
            launch.memory().map(|part| Ok(&storage(part)?.pages)).collect::<Result<_>>()?;
        if !memory.iter().chain([&&kernel.program]).all(|buffer| buffer.belongs_to(connection)) {
            return Err(refused("uses objects from both sides of a fork"));
        }

        if launch.range.groups().into_iter().any(|count| u32::try_from(count).is_err()) {
            return Err(refused("has 2^32 or more work-groups along one axis"));
        }

        let lanes = kernel.simd.lanes();
        let params = &kernel.metadata().params;
        let param_bytes = params.size() as usize;
        let mut curbe = Curbe::new(param_bytes, code.local_ids, launch.range.local, lanes as usize);
        launch.write_params(params, &mut curbe.data, |target, _| match target {
            Address::Memory(part) => address_of(part),
            Address::ConstantData => Ok(kernel.program.address),
        })?;

        let sampler = |&binding: &Binding<_>| {
            let sampler = match binding {
                Binding::Arg(arg) => {
                    launch.sampler(arg).ok_or_else(|| refused("lacks a sampler"))?
                }
                Binding::Const(sampler) => sampler,
            };
            Ok(surface::sampler(sampler, BORDER_COLOR))
        };
        let scratch = (code.scratch_bytes > 0).then(|| {
            ScratchSize::holding(Gen9, code.scratch_bytes)
                .ok_or_else(|| refused("needs too much scratch"))
        });

        let items = launch.range.group_size() as u32;
        Ok(Self {
            kernel,
            curbe,
            surfaces: code
                .surfaces
                .iter()
                .map(|&entry| surface_state(launch, kernel, entry))
                .collect::<Result<_>>()?,
            uses_sampler: code.surfaces.iter().any(|it| matches!(it, Surface::SampledImage(_))),
            samplers: code.samplers.iter().map(sampler).collect::<Result<_>>()?,
            memory,
            threads: items.div_ceil(lanes),
            last_thread_mask: u32::MAX >> (31 - (items - 1) % lanes),
            slm: SlmSize::holding(launch.local_bytes)
                .ok_or_else(|| refused("needs too much local memory"))?,
            uses_barrier: code.uses_barrier,
            scratch: scratch.transpose()?,
        })
    }

    /// A guess at the instructions that one group runs.
    pub fn group_cost(&self) -> u64 {
        u64::from(self.threads) * self.kernel.thread_cost
    }

    /// An upper bound on the state that one walk puts into a batch.
    pub fn state_bytes(&self) -> usize {
        /// The interface descriptor, two timestamps, and the padding of each table.
        const SMALL_BLOCKS: usize = 8;
        self.curbe.data.len()
            + self.surfaces.len() * (SurfaceState::bytes(Gen9) + size_of::<u32>())
            + self.samplers.len() * SamplerState::bytes(Gen9)
            + SMALL_BLOCKS * batch::STATE_ALIGN
    }
}

fn surface_state(launch: &Launch, kernel: &Kernel, entry: Surface) -> Result<SurfaceState> {
    let image = |arg, usage| {
        let image = launch.image(arg).ok_or_else(|| refused("lacks an image"))?;
        surface::image(&image.layout, address_of(&image.data)?, usage)
    };
    match entry {
        Surface::SampledImage(arg) => image(arg, Usage::Sampled),
        Surface::StorageImage(arg) => image(arg, Usage::Storage),
        Surface::Buffer(arg) => match launch.args.get(arg as usize) {
            Some(ArgValue::Buffer(Some(part))) => {
                Ok(surface::raw_buffer(address_of(part)?, part.size))
            }
            Some(ArgValue::Buffer(None)) => Ok(surface::null()),
            _ => Err(refused("lacks a buffer")),
        },
        Surface::ConstantData => {
            Ok(surface::raw_buffer(kernel.program.address, kernel.constant_bytes()))
        }
        Surface::AddressSpace | Surface::Private { .. } | Surface::SampledRows(_) => {
            Err(refused("was compiled for another GPU"))
        }
    }
}

fn storage(part: &MemoryRef) -> Result<&GpuMemory> {
    part.downcast().ok_or_else(|| refused("uses another device's memory"))
}

fn address_of(part: &MemoryRef) -> Result<u64> {
    Ok(storage(part)?.address + part.offset as u64)
}

fn refused(why: &str) -> DriverError {
    DriverError::Failed(format!("cannot launch a kernel that {why}"))
}
