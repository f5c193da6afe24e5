//! OpenCL's objects, and the traits that drivers implement. Knows no Gen, i915 or LLVM.
//!
//! The caller validates: a size, region or device that is wrong for its object is a bug here.

pub mod abi;
mod cache;
pub mod clock;
mod command;
mod compiler;
mod context;
mod device;
pub mod driver;
mod event;
mod family;
mod host_transfer;
mod kernel;
mod memory;
mod platform;
mod printf;
pub mod process;
mod program;
mod queue;
mod recording;
mod rect;
mod self_test;
mod spirv;
mod svm;
mod texel;

pub use command::{Command, Order, Work};
pub use compiler::Compiler;
pub use context::{Context, Reporter};
pub use device::{Device, SubDevice, Unusable};
pub use event::{Event, Failure, Stage, Status, Times};
pub use family::{DeviceQueue, Family};
pub use kernel::{Argument, Kernel, LaunchError};
pub use memory::{Contents, MapMode, Mapped, MemObject};
pub use platform::Driver;
pub use printf::PRINTF_BYTES;
pub use program::{Build, BuildError, BuildStatus, Input, Loaded, Program};
pub use queue::{Queue, QueueMode};
pub use recording::Recording;
pub use rect::{Pitches, Rect, Region};
pub use spirv::SpirV;
pub use svm::{SvmHeap, SvmPlace, Unified, UnifiedKind};
pub use texel::encode_texel;
