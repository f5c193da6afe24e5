//! Everything that crosses between the compiler and the runtime: requests and their answers,
//! kernel metadata, and the program binary. Needs no LLVM.

pub mod cpu_code;
pub mod gen_code;
mod image;
mod kernel;
pub mod ledger;
pub mod limits;
mod message;
mod param;
pub mod pipe;
pub mod printf;
mod program;
mod target;

pub use image::{
    Access, AddressMode, ChannelOrder, ChannelType, Filter, ImageDim, ImageFormat, ImageQuery,
    ImageType, SamplerState,
};
pub use kernel::{Arg, ArgKind, Binding, Block, Code, Kernel, Signature, TypeQualifiers};
pub use message::{CompileError, Header, Outcome, Request, Response, decode, encode};
pub use param::{Axis, Param, ParamTable, Slot, WholeQuery};
pub use program::{BinaryError, Executable, ProgramBinary, ProgramKind, Unit, UnitSource};
pub use target::{CpuTarget, Isa, Language, Target, platform_extensions};
