//! What the runtime knows of a compiled kernel.

use serde::{Deserialize, Serialize};

use crate::cpu_code::CpuCode;
use crate::gen_code::GenCode;
use crate::{Access, ImageType, ParamTable};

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
    /// A pipe, which is passed as a pointer to its [memory](crate::pipe).
    Pipe(Access),
    /// A queue on the device, which is passed as a value of 8 bytes.
    Queue,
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
    /// `intel_reqd_sub_group_size`.
    pub required_sub_group_size: Option<u32>,
    /// The size of sub-group that it may take for granted, if it requires none.
    pub assumed_sub_group_size: Option<u32>,
    /// How many sub-groups a group must have: SPIR-V's `SubgroupsPerWorkgroup`.
    pub required_sub_groups: Option<u32>,
    /// Whether the local size need not divide the global size.
    pub allows_uneven_groups: bool,
    /// The text of `CL_KERNEL_ATTRIBUTES`.
    pub attributes: String,
    /// The bytes of local memory that its own variables take. Local arguments go after them.
    pub local_bytes: u32,
    /// `None` for a kernel that applications launch.
    pub block: Option<Block>,
}

/// What makes a kernel the code of a block that other kernels enqueue. It takes the block's
/// captured values as one argument, the literal. Then come the images and samplers among those, and
/// last the block's own local arguments.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    /// Its number among the program's blocks.
    pub index: u32,
    /// Where each image or sampler is in the literal. An image is there as the index of the
    /// enqueuing kernel's argument, and a sampler as its bits.
    pub handles: Vec<u32>,
}

impl Signature {
    /// The size that its sub-groups get, unless a back end is free to choose.
    pub fn fixed_sub_group_size(&self) -> Option<u32> {
        self.required_sub_group_size.or(self.assumed_sub_group_size)
    }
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
    /// The work-items in a whole sub-group.
    pub sub_group_size: u32,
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

impl Code {
    /// The most memory that one thread needs for values that did not fit its registers.
    pub fn spill_bytes(&self) -> u64 {
        match self {
            Self::Cpu(code) => code.frame_bytes,
            Self::Gen(code) => code.statistics.spill_bytes.into(),
        }
    }
}

/// Something that is either an argument or a constant of the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Binding<T> {
    /// The argument with this index.
    Arg(u32),
    /// A constant.
    Const(T),
}
