//! What the Gen back end hands to the GPU driver.

use cruller_hw::eu::Grf;
use cruller_hw::message::Message;
use cruller_hw::{Generation, Platform};
use serde::{Deserialize, Serialize};

use crate::{Binding, SamplerState};

/// Whether a kernel may read an image that it writes. It has to empty the sampler's cache between
/// the two.
pub fn has_read_write_images(platform: &Platform) -> bool {
    Message::SamplerCacheFlush.exists_on(platform.generation)
}

/// Whether atomic operations can act on 64 bits.
pub fn has_int64_atomics(platform: &Platform) -> bool {
    platform.generation >= Generation::Gen8 && platform.has_llc
}

/// Whether the math unit's `rsqt` and `exp` meet OpenCL's limits. Intel's compiler uses them bare
/// from Gen8 on. Ivy Bridge's manual allows each 3 ulp.
pub fn has_precise_math(platform: &Platform) -> bool {
    platform.generation >= Generation::Gen8
}

/// Whether a program can have `global` variables. They can hold addresses, so buffers must stay put.
pub fn has_program_variables(platform: &Platform) -> bool {
    platform.has_private_address_space
}

/// Whether memory can have the host's address on the GPU too.
pub fn has_shared_addresses(platform: &Platform) -> bool {
    platform.address_bits >= 48
}

/// How much of a kernel's parameters a thread starts with. Registers that hold them cannot be
/// spilled, and the smallest CURBE has 31 for each of a group's 32 threads, local ids included.
pub const PUSHED_BYTES: u32 = 28 * Grf::BYTES as u32;

/// EU code, and the state that it expects.
///
/// A thread starts with the r0 header in register 0. The block of [`Kernel::params`] follows, up
/// to [`PUSHED_BYTES`] and padded to whole registers. Then comes one register for each `true` in
/// `local_ids`, holding that axis's local id of each lane as 16-bit numbers. With 32 lanes those
/// registers have the first 16, and as many again follow for the rest.
///
/// Work-items fill the lanes of a group's threads
/// in order, with X counting fastest. The registers are the same on every part: where the CURBE has
/// no cross-thread data, each thread's share of it starts with a copy of the parameters.
///
/// The code takes its group id from r0 as it is, and sets its own floating-point mode. On Haswell
/// it also sets its own offset into local memory.
///
/// It reaches a buffer through that buffer's [`Surface`] where it can. Any other pointer is a GPU
/// address, for A64 messages or, on a part whose addresses have at most 32 bits, for
/// [`Surface::AddressSpace`]. No buffer may lie at address 0. An address among the parameters takes
/// 4 or 8 bytes, and a relocation patches the first 4. Local memory has an index that the hardware
/// reserves, so it takes no place in the binding table.
///
/// The code reaches spilled registers with scratch block messages. Private arrays are in
/// [`Surface::Private`] if there is one, as are the spills for which scratch space is too small.
/// Otherwise they follow the spills in the thread's scratch space, and take stateless A32 messages
/// at the offset in r0.5. Both kinds of message count from the General State Base Address, whose
/// bound has to cover the scratch buffer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GenCode {
    /// The instructions.
    pub instructions: Vec<u8>,
    /// The work-items in a thread: 8, 16 or 32.
    pub simd: u32,
    /// The axes whose local ids the thread reads.
    pub local_ids: [bool; 3],
    /// The bytes of scratch space that one thread uses, not rounded up: at most 12 KiB on Ivy
    /// Bridge and Bay Trail, and 2 MiB elsewhere.
    pub scratch_bytes: u32,
    /// Whether it sends barrier messages.
    pub uses_barrier: bool,
    /// The binding table, by index. A 1D or 1D array image is a surface of type 1D, and an image
    /// made from a buffer is one of type buffer.
    pub surfaces: Vec<Surface>,
    /// The sampler state table, by index: at most 16.
    pub samplers: Vec<Binding<SamplerState>>,
    /// The kernel's IR, if it has a [`Surface::Buffer`] on a part with shared addresses. A surface
    /// reaches nothing before its start, so a launch with a pointer into the middle of some memory
    /// needs other code. [`Request::Specialise`](crate::Request::Specialise) makes that.
    pub ir: Option<Vec<u8>>,
    /// How long a thread should take.
    pub estimate: Estimate,
    /// Beside code for 32 lanes, that for 16. It has the same parameters, and is for launches whose
    /// groups would leave lanes idle, or whose local memory leaves room for few threads.
    pub narrower: Option<Box<Self>>,
    /// Figures for people.
    pub statistics: Statistics,
}

/// A guess at the cycles of one thread. It only serves to compare forms of one kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Estimate {
    /// Those in which it issues instructions.
    pub busy: u64,
    /// Those from its start to its end, if it has the EU to itself.
    pub lifetime: u64,
}

impl Estimate {
    /// The cycles for which it takes one of the two pipelines of an EU that holds `threads`.
    pub fn cycles(self, threads: f64) -> f64 {
        f64::max(self.busy as f64, 2.0 * self.lifetime as f64 / threads)
    }
}

/// The size of a kernel's code, and how well its values fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statistics {
    /// The EU instructions.
    pub instructions: u32,
    /// The general registers that ever hold a value.
    pub registers: u32,
    /// The places in the code that write a value to scratch space.
    pub spills: u32,
    /// Those that read one back.
    pub fills: u32,
    /// The bytes that a thread's spilled values take.
    pub spill_bytes: u32,
}

/// An entry of a kernel's binding table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Surface {
    /// The image argument with this index, for the sampler.
    SampledImage(u32),
    /// The image argument with this index, for typed surface messages.
    StorageImage(u32),
    /// The global or constant pointer argument with this index, as a raw buffer that starts at its
    /// [`Param::Buffer`](crate::Param::Buffer) and ends on a cache line. A null one is a null
    /// surface.
    Buffer(u32),
    /// The program's constant data, as a raw buffer.
    ConstantData,
    /// A raw buffer of 2 GiB that starts at GPU address 0, with no relocation. All memory that the
    /// kernel is given has to lie within it.
    AddressSpace,
    /// A raw buffer with room for every thread that may run: as many times `thread_bytes` as the
    /// device has scratch slots. A thread finds its share by the number in bits 8:0 of r0.5. The
    /// contents need not be kept between launches.
    Private {
        /// A multiple of 64, and at most 2 MiB.
        thread_bytes: u32,
    },
    /// The 1D array image argument with this index, for the sampler, as a 2D array of height 1.
    SampledRows(u32),
    /// The whole block of parameters, as a raw buffer.
    Params,
    /// The 2D image argument with this index, for media block messages.
    ImageBytes(u32),
}
