//! Everything that differs between LLVM 19 and 22. `clang.h`, beside this file, is its C++ half.
//!
//! The bindings are LLVM 22's. The C API only grows, so they serve LLVM 19 as long as nothing calls
//! a function that it lacks, which `scripts/check-llvm` checks.

use std::ptr;

use llvm_sys::prelude::{LLVMContextRef, LLVMMemoryBufferRef, LLVMModuleRef};

use crate::{Error, take_message};

const IS_19: bool = matches!(env!("LLVM_MAJOR").as_bytes(), b"19");

/// Reads assembly or bitcode, and frees `buffer`.
///
/// # Safety
///
/// `context` is live, and `buffer` has no other owner.
#[allow(deprecated, reason = "its successor is new in LLVM 22")]
pub(crate) unsafe fn parse_ir(
    context: LLVMContextRef,
    buffer: LLVMMemoryBufferRef,
) -> Result<LLVMModuleRef, Error> {
    let (mut module, mut message) = (ptr::null_mut(), ptr::null_mut());
    // SAFETY: by the contract above; the message is ours to free.
    unsafe {
        let failed =
            llvm_sys::ir_reader::LLVMParseIRInContext(context, buffer, &mut module, &mut message);
        if failed == 0 { Ok(module) } else { Err(Error(take_message(message))) }
    }
}

/// The pass that combines instructions. Named alone, it would treat work left over as a fatal
/// error.
pub const INSTCOMBINE: &str = "instcombine<no-verify-fixpoint>";

/// A pass that removes unreachable blocks, and makes no `switch`. LLVM 19 has none for that alone.
pub const REMOVE_UNREACHABLE: &str = if IS_19 { "sccp" } else { "unreachableblockelim" };

/// The start of the name of the function that holds a kernel's body. Clang 22 makes the kernel
/// itself a wrapper, so that other kernels can call the body. Clang 19 calls the kernel.
pub const KERNEL_BODY_PREFIX: &str = "__clang_ocl_kern_imp_";
