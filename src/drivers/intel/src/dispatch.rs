//! All that a launch needs, worked out and checked before any of it goes into a batch.

use std::sync::Arc;

use cruller_binary::Binding;
use cruller_binary::gen_code::Surface;
use cruller_core::driver::{
    Address, ArgValue, DriverError, Kernel as _, Launch, MemoryRef, Result,
};
use cruller_hw::state::{SamplerState, ScratchSize, SlmSize, SurfaceState};

use crate::batch::{BORDER_COLOR, STATE_ALIGN};
use crate::connection::{Connection, GpuMemory, Object, Place};
use crate::dma_buf::DmaBuf;
use crate::part::Part;
use crate::program::Kernel;
use crate::surface::{self, Usage};
use crate::thread_memory::{Scratch, ThreadMemory};
use crate::tiled::TiledImage;
use crate::width;

/// An entry of the binding table.
pub enum BoundSurface {
    /// Its state, and the buffer that its address lies in.
    Ready(SurfaceState, Option<Arc<Object>>),
    /// The parameters, which get their address in a batch.
    Params,
}

pub struct Dispatch<'a> {
    pub kernel: &'a Kernel,
    pub params: Vec<u8>,
    pub curbe: Vec<u8>,
    /// The addresses among the parameters: the offset of each, and the buffer that it lies in.
    pub addresses: Vec<(usize, &'a Arc<Object>)>,
    pub surfaces: Vec<BoundSurface>,
    pub samplers: Vec<SamplerState>,
    /// The memory that the kernel was given.
    memory: Vec<&'a Arc<Object>>,
    /// Whether it might reach any shared virtual memory besides.
    pub follows_pointers: bool,
    private: Option<Arc<Object>>,
    pub scratch: Option<Scratch>,
    /// The threads of a group.
    pub threads: u32,
    /// The channels of a group's last thread.
    pub last_thread_mask: u32,
    pub slm: SlmSize,
    pub uses_barrier: bool,
    pub uses_sampler: bool,
}

impl<'a> Dispatch<'a> {
    pub fn new(
        launch: &'a Launch,
        connection: &Arc<Connection>,
        thread_memory: &mut ThreadMemory,
    ) -> Result<Self> {
        let kernel = launch.kernel_as::<Kernel>().ok_or_else(|| refused("is another device's"))?;
        let follows_pointers = kernel.follows_pointers;
        let surfaces = &kernel.form()?.surfaces;
        let kernel = match surfaces.iter().all(|&entry| can_bind(launch, entry)) {
            true => width::faster(kernel, launch, &connection.part)?,
            false => kernel.with_whole_addresses()?,
        };
        let (code, part) = (kernel.form()?, &connection.part);
        let memory: Vec<_> =
            launch.memory().map(|memory| Ok(place_of(memory)?.object)).collect::<Result<_>>()?;
        if !memory.iter().chain([&&kernel.code]).all(|buffer| buffer.belongs_to(connection)) {
            return Err(refused("uses objects from both sides of a fork"));
        }
        if launch.range.groups().into_iter().any(|count| u32::try_from(count).is_err()) {
            return Err(refused("has 2^32 or more work-groups along one axis"));
        }
        if launch.range.group_size() > kernel.group_limits().max_size {
            return Err(refused("has too large a work-group"));
        }

        let table = &kernel.metadata().params;
        let (mut params, mut addresses) = (vec![0; table.size() as usize], Vec::new());
        launch.write_params(table, &mut params, |target, slot| {
            let place = match target {
                Address::Memory(memory) => place_of(memory)?,
                Address::ConstantData => kernel.data().0,
            };
            addresses.push((slot.offset as usize, place.object));
            Ok(place.address())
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
            let size = ScratchSize::holding(part.generation(), code.scratch_bytes);
            thread_memory
                .scratch(connection, size.ok_or_else(|| refused("needs too much scratch"))?)
        });
        let private = code.surfaces.iter().find_map(|entry| match entry {
            Surface::Private { thread_bytes } => {
                Some(thread_memory.private(connection, *thread_bytes))
            }
            _ => None,
        });
        let private = private.transpose()?;
        let bind = |&entry| bind(part, launch, kernel, private.as_ref(), entry);
        let is_sampled =
            |entry: &Surface| matches!(entry, Surface::SampledImage(_) | Surface::SampledRows(_));

        let (items, lanes) = (launch.range.group_size() as u32, kernel.simd.lanes());
        Ok(Self {
            kernel,
            curbe: kernel.curbe.fill(&params, launch.range.local),
            params,
            addresses,
            surfaces: code.surfaces.iter().map(bind).collect::<Result<_>>()?,
            uses_sampler: code.surfaces.iter().any(is_sampled),
            samplers: code.samplers.iter().map(sampler).collect::<Result<_>>()?,
            memory,
            follows_pointers,
            private,
            scratch: scratch.transpose()?,
            threads: items.div_ceil(lanes),
            last_thread_mask: u32::MAX >> (31 - (items - 1) % lanes),
            slm: SlmSize::holding(launch.local_bytes)
                .ok_or_else(|| refused("needs too much local memory"))?,
            uses_barrier: code.uses_barrier,
        })
    }

    /// The buffers that the kernel may write to.
    pub fn buffers(&self) -> Vec<&Arc<Object>> {
        let scratch = self.scratch.as_ref().map(|scratch| &scratch.buffer);
        let own = self.private.iter().chain(scratch).chain(self.kernel.variables());
        self.memory.iter().copied().chain(own).collect()
    }

    /// A guess at the instructions that one group runs.
    pub fn group_cost(&self) -> u64 {
        u64::from(self.threads) * self.kernel.thread_cost
    }

    /// An upper bound on the state that one walk puts into a batch.
    pub fn state_bytes(&self) -> usize {
        /// The interface descriptor, two timestamps, and the padding of each table.
        const SMALL_BLOCKS: usize = 9;
        self.curbe.len()
            + self.params.len()
            + self.surfaces.len() * size_of::<u32>()
            + (self.surfaces.len() + self.samplers.len() + SMALL_BLOCKS) * STATE_ALIGN
    }
}

/// Whether a surface would reach all that the kernel may. It has to start on a dword, and shared
/// virtual memory may be read backwards from a pointer.
fn can_bind(launch: &Launch, entry: Surface) -> bool {
    let Surface::Buffer(arg) = entry else { return true };
    let address_of = |memory| place_of(memory).map(Place::address);
    match launch.args.get(arg as usize) {
        Some(ArgValue::Buffer(Some(memory))) => {
            address_of(memory).is_ok_and(|start| start.is_multiple_of(4))
        }
        Some(ArgValue::Shared { address, memory }) => {
            memory.as_ref().map_or(Ok(0), address_of) == Ok(*address)
        }
        _ => true,
    }
}

fn bind(
    part: &Part,
    launch: &Launch,
    kernel: &Kernel,
    private: Option<&Arc<Object>>,
    entry: Surface,
) -> Result<BoundSurface> {
    use BoundSurface::Ready;
    let image = |arg, usage| {
        let image = launch.image(arg).ok_or_else(|| refused("lacks an image"))?;
        let place = place_of(&image.data)?;
        let state = surface::image(part, &image.layout, place.address(), usage)?;
        let tiling = image.data.downcast().map_or(state.tiling, |it: &TiledImage| it.tiling);
        Ok(Ready(SurfaceState { tiling, ..state }, Some(place.object.clone())))
    };
    let raw = |place: Place<'_>, size| {
        Ok(Ready(surface::raw_buffer(part, place.address(), size), Some(place.object.clone())))
    };
    match entry {
        Surface::SampledImage(arg) => image(arg, Usage::Sampled),
        Surface::SampledRows(arg) => image(arg, Usage::SampledRows),
        Surface::StorageImage(arg) => image(arg, Usage::Storage),
        Surface::ImageBytes(arg) => image(arg, Usage::Blocks),
        Surface::Buffer(arg) => match launch.args.get(arg as usize) {
            Some(
                ArgValue::Buffer(Some(memory)) | ArgValue::Shared { memory: Some(memory), .. },
            ) => raw(place_of(memory)?, memory.size),
            Some(ArgValue::Buffer(None) | ArgValue::Shared { .. }) => {
                Ok(Ready(surface::null(part), None))
            }
            _ => Err(refused("lacks a buffer")),
        },
        Surface::ConstantData => {
            let (place, size) = kernel.data();
            raw(place, size)
        }
        Surface::AddressSpace => {
            Ok(Ready(surface::raw_buffer(part, 0, surface::MAX_RAW_BYTES), None))
        }
        Surface::Params => Ok(BoundSurface::Params),
        Surface::Private { .. } => {
            let buffer = private.ok_or_else(|| refused("lacks private memory"))?;
            raw(buffer.at(0), buffer.size)
        }
    }
}

fn place_of(memory: &MemoryRef) -> Result<Place<'_>> {
    if let Some(image) = memory.downcast::<TiledImage>() {
        return Ok(image.object.at(memory.offset));
    }
    if let Some(shared) = memory.downcast::<DmaBuf>() {
        return Ok(shared.object.at(memory.offset));
    }
    let storage: &GpuMemory =
        memory.downcast().ok_or_else(|| refused("uses another device's memory"))?;
    Ok(storage.pages.at(storage.offset + memory.offset))
}

fn refused(why: &str) -> DriverError {
    DriverError::Failed(format!("cannot launch a kernel that {why}"))
}
