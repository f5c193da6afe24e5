//! OpenCL's objects, and the traits that drivers implement. Knows no Gen, i915 or LLVM.

pub mod clock;
mod compiler;
pub mod driver;
pub mod process;

pub use compiler::Compiler;
