//! Pipes, and kernels that enqueue kernels.

#![expect(clippy::undocumented_unsafe_blocks, reason = "each block calls OpenCL with local data")]

mod enqueue;
mod pipes;
mod queues;

use cruller_utests::offline::spirv;
use cruller_utests::raw::Owned;
use cruller_utests::{Program, Session};

const OPTIONS: &str = "-cl-std=CL2.0";

/// A program from `source`, and one from the SPIR-V that outside tools make of it.
fn both_forms(cl: &Session, source: &str) -> [Program; 2] {
    let module = cl.il(&spirv(source, OPTIONS)).unwrap();
    module.build("").unwrap();
    [cl.build(source, OPTIONS), module]
}

/// An object as a kernel's argument.
fn arg(object: &Owned) -> usize {
    object.raw().expose_provenance()
}
