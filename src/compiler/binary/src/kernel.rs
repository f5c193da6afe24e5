//! What the runtime knows of a compiled kernel.

use serde::{Deserialize, Serialize};

use crate::{ImageType, ParamTable, SamplerState};

/// What an application passes for an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArgKind {
    /// A scalar, vector or structure.
    Value {
        /// Its size in bytes.
        size: u32,
    },
    /// A pointer to global memory.
    Global,
    /// A pointer to constant memory.
    Constant,
    /// A pointer to local memory.
    Local {
        /// The alignment of the type pointed to, in bytes.
        align: u32,
    },
    /// An image.
    Image(ImageType),
    /// A sampler.
    Sampler,
}

/// The qualifiers of an argument's type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TypeQualifiers {
    /// `const`.
    pub is_const: bool,
    /// `restrict`.
    pub is_restrict: bool,
    /// `volatile`.
    pub is_volatile: bool,
}

/// One argument of a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Arg {
    /// What is passed.
    pub kind: ArgKind,
    /// Its name in the source.
    pub name: String,
    /// Its type as the source spells it, without qualifiers.
    pub type_name: String,
    /// The qualifiers.
    pub qualifiers: TypeQualifiers,
}

/// The part of a kernel's metadata that is the same for every device.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    /// The kernel's name.
    pub name: String,
    /// Its arguments.
    pub args: Vec<Arg>,
    /// `reqd_work_group_size`.
    pub required_group_size: Option<[u32; 3]>,
    /// The text of `CL_KERNEL_ATTRIBUTES`.
    pub attributes: String,
    /// The bytes of local memory that its own variables take. Local arguments go after them.
    pub local_bytes: u32,
}

/// A compiled kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kernel {
    /// Its name and arguments.
    pub signature: Signature,
    /// The values that `code` reads at launch.
    pub params: ParamTable,
    /// The bytes of private arrays that one work-item keeps in memory.
    pub private_bytes: u32,
    /// The machine code.
    pub code: Code,
}

/// Machine code for one kind of device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Code {
    /// For the CPU.
    Cpu(CpuCode),
    /// For an Intel GPU.
    Gen(GenCode),
}

/// Host code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CpuCode {
    /// A relocatable ELF object.
    pub object: Vec<u8>,
    /// The work-items that run side by side.
    pub lanes: u32,
}

/// EU code, and the state that it expects.
///
/// A thread starts with the r0 header in register 0. The block of [`Kernel::params`] follows as
/// cross-thread CURBE data, padded to whole registers. Then comes the per-thread data: one register
/// for each `true` in `local_ids`, holding that axis's local id of each lane as 16-bit numbers.
/// Work-items fill the lanes of a group's threads in order, with X counting fastest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GenCode {
    /// The instructions.
    pub instructions: Vec<u8>,
    /// The work-items in a thread: 8 or 16.
    pub simd: u32,
    /// The axes whose local ids the thread reads.
    pub local_ids: [bool; 3],
    /// The bytes of scratch space that one thread uses.
    pub scratch_bytes: u32,
    /// Whether it sends barrier messages.
    pub uses_barrier: bool,
    /// The binding table, by index.
    pub surfaces: Vec<Surface>,
    /// The sampler state table, by index.
    pub samplers: Vec<Binding<SamplerState>>,
}

/// An entry of a kernel's binding table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Surface {
    /// The image argument with this index, for the sampler.
    SampledImage(u32),
    /// The image argument with this index, for typed surface messages.
    StorageImage(u32),
}

/// Something that is either an argument or a constant of the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Binding<T> {
    /// The argument with this index.
    Arg(u32),
    /// A constant.
    Const(T),
}
