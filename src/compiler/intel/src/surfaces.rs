//! The binding table and the sampler state table of a kernel.

use cruller_binary::gen_code::{Surface, has_int64_atomics};
use cruller_binary::{Access, ArgKind, Binding, ImageDim, SamplerState, Signature};
use cruller_hw::device::Platform;
use cruller_hw::message;
use cruller_ir::{CompileError, Inst, Space, Type, Values};

use crate::lower::wide_atomic;

/// The samplers that a message's descriptor can name.
const MAX_SAMPLERS: usize = 16;

/// The entries that arguments may take. Three are kept for the address space, private memory and
/// the parameters.
const MAX_ARGUMENT_SURFACES: usize = message::Surface::MAX_BOUND as usize - 3;

/// Whether one surface covers every address, so that no message needs more than 32 bits of one.
pub fn has_address_space(platform: &Platform) -> bool {
    platform.address_bits <= 32
}

/// Whether `inst` has to move 64 bits of global memory at once, which only a message with 64-bit
/// addresses does.
pub fn needs_whole_address(platform: &Platform, values: &Values, inst: &Inst) -> bool {
    has_int64_atomics(platform)
        && wide_atomic(values, inst)
            .is_some_and(|(ptr, _)| values.ty(ptr) == Type::Ptr(Space::Global))
}

/// Whether buffers may take entries. Images have no other way, so they do only if every argument
/// and the constant data can have all that it might ask for.
pub fn has_room_for_buffers(signature: &Signature) -> bool {
    let entries = signature.args.iter().map(|arg| match arg.kind {
        ArgKind::Image(image)
            if image.dim == ImageDim::D1Array || image.access == Access::ReadWrite =>
        {
            2
        }
        ArgKind::Image(_) | ArgKind::Global | ArgKind::Constant | ArgKind::Pipe(_) => 1,
        _ => 0,
    });
    entries.sum::<usize>() < MAX_ARGUMENT_SURFACES
}

/// The entries that a kernel's messages have named so far.
#[derive(Default)]
pub struct Tables {
    /// The binding table.
    pub surfaces: Vec<Surface>,
    /// The sampler state table.
    pub samplers: Vec<Binding<SamplerState>>,
}

impl Tables {
    /// The entry of a surface that is sure of one: any but an image's.
    pub fn memory(&mut self, surface: Surface) -> message::Surface {
        message::Surface::Bound(index_in(&mut self.surfaces, surface) as u8)
    }

    /// The entry of an image's surface.
    pub fn image(&mut self, surface: Surface) -> Result<message::Surface, CompileError> {
        let index = index_in(&mut self.surfaces, surface);
        let is_argument = |it: &&_| {
            !matches!(it, Surface::AddressSpace | Surface::Private { .. } | Surface::Params)
        };
        fits(self.surfaces.iter().filter(is_argument).count(), MAX_ARGUMENT_SURFACES, "images")?;
        Ok(message::Surface::Bound(index as u8))
    }

    /// The entry of a sampler.
    pub fn sampler(&mut self, sampler: Binding<SamplerState>) -> Result<u8, CompileError> {
        let index = index_in(&mut self.samplers, sampler);
        fits(self.samplers.len(), MAX_SAMPLERS, "samplers").map(|()| index as u8)
    }

    /// The entry of private memory, where a thread gets at least `bytes`.
    pub fn private(&mut self, bytes: u32) -> message::Surface {
        for (index, surface) in self.surfaces.iter_mut().enumerate() {
            if let Surface::Private { thread_bytes } = surface {
                *thread_bytes = bytes.max(*thread_bytes);
                return message::Surface::Bound(index as u8);
            }
        }
        self.memory(Surface::Private { thread_bytes: bytes })
    }
}

/// The place of `entry` in `table`, where it is added if need be.
fn index_in<T: PartialEq>(table: &mut Vec<T>, entry: T) -> usize {
    table.iter().position(|known| *known == entry).unwrap_or_else(|| {
        table.push(entry);
        table.len() - 1
    })
}

fn fits(count: usize, capacity: usize, what: &str) -> Result<(), CompileError> {
    let error = || format!("the kernel uses more than {capacity} {what}");
    if count <= capacity { Ok(()) } else { Err(CompileError::Unsupported(error())) }
}
