//! Everything that is spelled differently in another version of LLVM. This is LLVM 22's spelling.

use std::ptr;

use llvm_sys::core::LLVMDisposeMemoryBuffer;
use llvm_sys::ir_reader::LLVMParseIRInContext2;
use llvm_sys::prelude::{LLVMContextRef, LLVMMemoryBufferRef, LLVMModuleRef};

use crate::{Error, take_message};

/// Reads assembly or bitcode, and frees `buffer`.
///
/// # Safety
///
/// `context` is live, and `buffer` has no other owner.
pub(crate) unsafe fn parse_ir(
    context: LLVMContextRef,
    buffer: LLVMMemoryBufferRef,
) -> Result<LLVMModuleRef, Error> {
    let (mut module, mut message) = (ptr::null_mut(), ptr::null_mut());
    // SAFETY: by the contract above; the message is ours to free.
    unsafe {
        let failed = LLVMParseIRInContext2(context, buffer, &mut module, &mut message);
        LLVMDisposeMemoryBuffer(buffer);
        if failed == 0 { Ok(module) } else { Err(Error(take_message(message))) }
    }
}

/// The pass that combines instructions. Named alone, it would treat work left over as a fatal
/// error.
pub const INSTCOMBINE: &str = "instcombine<no-verify-fixpoint>";

/// The start of the name of the function that holds a kernel's body. Clang makes the kernel itself
/// a wrapper, so that other kernels can call the body.
pub const KERNEL_BODY_PREFIX: &str = "__clang_ocl_kern_imp_";
