//! Programs from SPIR-V and SPIR, and the binaries that keep them.
//!
//! These are the cases that no compiler's output covers. `CRULLER_TEST_FORM` sends the kernels of
//! the other tests through clang 15.

#![expect(clippy::undocumented_unsafe_blocks, reason = "each block calls OpenCL with local data")]

mod binaries;
mod features;
mod instructions;
mod malformed;
mod spir;
mod spirv;

use cruller_utests::offline::assemble_spirv;
use cruller_utests::{Program, Session};

/// SPIR-V's assembly language for a kernel `k`, which has the argument `%out` and runs `code`.
fn kernel_text(annotations: &str, declarations: &str, code: &str) -> String {
    format!(
        "OpCapability Addresses
         OpCapability Kernel
         OpCapability Linkage
         OpCapability Int8
         OpCapability Int64
         OpMemoryModel Physical64 OpenCL
         OpEntryPoint Kernel %k \"k\"
         {annotations}
         %void = OpTypeVoid
         %bool = OpTypeBool
         %char = OpTypeInt 8 0
         %int = OpTypeInt 32 0
         %long = OpTypeInt 64 0
         %float = OpTypeFloat 32
         %int2 = OpTypeVector %int 2
         %int_pointer = OpTypePointer CrossWorkgroup %int
         %signature = OpTypeFunction %void %int_pointer
         %0 = OpConstant %int 0
         %1 = OpConstant %int 1
         %2 = OpConstant %int 2
         {declarations}
         %k = OpFunction %void None %signature
         %out = OpFunctionParameter %int_pointer
         %entry = OpLabel
         {code}
         OpReturn
         OpFunctionEnd"
    )
}

fn kernel_module(annotations: &str, declarations: &str, code: &str) -> Vec<u8> {
    assemble_spirv(&kernel_text(annotations, declarations, code), "1.4")
}

/// A module whose kernel stores the specialisation constant 7, which is 5 by default.
fn specialisable() -> Vec<u8> {
    kernel_module("OpDecorate %n SpecId 7", "%n = OpSpecConstant %int 5", "OpStore %out %n")
}

#[track_caller]
fn built(program: Program) -> Program {
    program.build("").unwrap();
    assert_eq!(program.log(), "");
    program
}

/// What one work-item of the kernel `k` leaves in a buffer that held `contents`.
#[track_caller]
fn run(cl: &Session, program: &Program, contents: &[i32]) -> Vec<i32> {
    let buffer = cl.buffer(contents);
    program.kernel("k").run(&[&buffer], &[1], None);
    buffer.read()
}

#[track_caller]
fn result(cl: &Session, program: &Program) -> i32 {
    run(cl, program, &[0])[0]
}
