//! What the Gen back end hands to the GPU driver.

use serde::{Deserialize, Serialize};

use crate::{Binding, SamplerState};

/// EU code, and the state that it expects.
///
/// A thread starts with the r0 header in register 0. The block of [`Kernel::params`] follows as
/// cross-thread CURBE data, padded to whole registers. Then comes the per-thread data: one register
/// for each `true` in `local_ids`, holding that axis's local id of each lane as 16-bit numbers.
/// Work-items fill the lanes of a group's threads in order, with X counting fastest.
///
/// The code takes its group id from r0 as it is, and sets its own floating-point mode.
///
/// It reaches a buffer through a [`Surface`] where it can, and otherwise by A64 messages. Local
/// memory has an index that the hardware reserves, so it takes no place in the binding table.
///
/// Spilled registers and private arrays share the thread's scratch space. The code reaches spills
/// with scratch block messages, and arrays with stateless A32 messages at the offset in r0.5. Both
/// count from the General State Base Address, whose bound has to cover the scratch buffer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GenCode {
    /// The instructions.
    pub instructions: Vec<u8>,
    /// The work-items in a thread: 8 or 16.
    pub simd: u32,
    /// The axes whose local ids the thread reads.
    pub local_ids: [bool; 3],
    /// The bytes of scratch space that one thread uses: at most 2 MiB, and not rounded up.
    pub scratch_bytes: u32,
    /// Whether it sends barrier messages.
    pub uses_barrier: bool,
    /// The binding table, by index. A 1D or 1D array image is a surface of type 1D, and an image
    /// made from a buffer is one of type buffer.
    pub surfaces: Vec<Surface>,
    /// The sampler state table, by index: at most 16.
    pub samplers: Vec<Binding<SamplerState>>,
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
}
