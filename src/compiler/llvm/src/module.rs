//! Modules: reading, linking, checking and optimising them.

use std::ffi::CStr;
use std::mem::ManuallyDrop;
use std::{fmt, ptr};

use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use llvm_sys::bit_reader::LLVMGetBitcodeModuleInContext2;
use llvm_sys::core::{
    LLVMContextSetDiscardValueNames, LLVMCreateMemoryBufferWithMemoryRange,
    LLVMCreateMemoryBufferWithMemoryRangeCopy, LLVMDisposeModule, LLVMGetTarget,
    LLVMModuleCreateWithNameInContext, LLVMPrintModuleToString,
};
use llvm_sys::error::{LLVMDisposeErrorMessage, LLVMGetErrorMessage};
use llvm_sys::linker::LLVMLinkModules2;
use llvm_sys::prelude::LLVMModuleRef;
use llvm_sys::transforms::pass_builder::{
    LLVMCreatePassBuilderOptions, LLVMDisposePassBuilderOptions, LLVMRunPasses,
};

use crate::{Context, Error, TargetMachine, c_string, take_message, version};

/// An LLVM module. It displays as LLVM's assembly language.
pub struct Module<'c> {
    raw: LLVMModuleRef,
    context: &'c Context,
}

impl<'c> Module<'c> {
    /// An empty module.
    pub fn new(context: &'c Context) -> Self {
        // SAFETY: the new module has no other owner.
        unsafe {
            Self::from_raw(context, LLVMModuleCreateWithNameInContext(c"".as_ptr(), context.raw()))
        }
    }

    /// Takes over a module.
    ///
    /// # Safety
    ///
    /// `raw` is a module of `context` that has no other owner.
    pub unsafe fn from_raw(context: &'c Context, raw: LLVMModuleRef) -> Self {
        Self { raw, context }
    }

    /// Reads LLVM's assembly language, or bitcode.
    pub fn parse(context: &'c Context, bytes: &[u8]) -> Result<Self, Error> {
        // SAFETY: the buffer is a copy of `bytes`, and `parse_ir` frees it.
        unsafe {
            // Clang turns this on in a context that it has used, and then no text can be read.
            LLVMContextSetDiscardValueNames(context.raw(), 0);
            let (start, name) = (bytes.as_ptr().cast(), c"".as_ptr());
            let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(start, bytes.len(), name);
            version::parse_ir(context.raw(), buffer).map(|raw| Self::from_raw(context, raw))
        }
    }

    /// Opens bitcode, leaving each function's body unread until something needs it.
    pub fn parse_lazily(context: &'c Context, bitcode: &'c [u8]) -> Result<Self, Error> {
        let mut raw = ptr::null_mut();
        // SAFETY: the module takes over the buffer, and `bitcode` outlives the module.
        unsafe {
            let (start, name) = (bitcode.as_ptr().cast(), c"".as_ptr());
            let buffer = LLVMCreateMemoryBufferWithMemoryRange(start, bitcode.len(), name, 0);
            if LLVMGetBitcodeModuleInContext2(context.raw(), buffer, &mut raw) != 0 {
                return Err(context.failure());
            }
            Ok(Self::from_raw(context, raw))
        }
    }

    /// The handle for [`sys`](crate::sys).
    pub fn raw(&self) -> LLVMModuleRef {
        self.raw
    }

    /// The context that it lives in.
    pub fn context(&self) -> &'c Context {
        self.context
    }

    /// The target that it was made for.
    pub fn triple(&self) -> String {
        // SAFETY: the module is live, and its triple ends in a NUL.
        unsafe { CStr::from_ptr(LLVMGetTarget(self.raw)) }.to_string_lossy().into_owned()
    }

    /// Moves the contents of `other` into this module.
    pub fn link(&mut self, other: Self) -> Result<(), Error> {
        assert!(ptr::eq(self.context, other.context), "linking across contexts");
        // SAFETY: both modules are live, and LLVM frees the second whatever happens.
        let failed = unsafe { LLVMLinkModules2(self.raw, ManuallyDrop::new(other).raw) };
        if failed == 0 { Ok(()) } else { Err(self.context.failure()) }
    }

    /// Runs LLVM's verifier.
    pub fn verify(&self) -> Result<(), Error> {
        let mut message = ptr::null_mut();
        let action = LLVMVerifierFailureAction::LLVMReturnStatusAction;
        // SAFETY: the module is live, and the message is ours to free.
        let (failed, message) =
            unsafe { (LLVMVerifyModule(self.raw, action, &mut message), take_message(message)) };
        if failed == 0 { Ok(()) } else { Err(Error(message)) }
    }

    /// Runs a pipeline, written as for `opt -passes`, with the costs of `machine` if there is one.
    pub fn run_passes(
        &mut self,
        pipeline: &str,
        machine: Option<&TargetMachine>,
    ) -> Result<(), Error> {
        let pipeline = c_string(pipeline)?;
        let machine = machine.map_or(ptr::null_mut(), TargetMachine::raw);
        // SAFETY: every handle is live, and what is made here is freed once.
        unsafe {
            let options = LLVMCreatePassBuilderOptions();
            let error = LLVMRunPasses(self.raw, pipeline.as_ptr(), machine, options);
            LLVMDisposePassBuilderOptions(options);
            if !error.is_null() {
                let message = LLVMGetErrorMessage(error);
                let text = CStr::from_ptr(message).to_string_lossy().into_owned();
                LLVMDisposeErrorMessage(message);
                return Err(Error(text));
            }
        }
        self.context.check()
    }
}

impl fmt::Display for Module<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // SAFETY: the module is live, and the text is ours to free.
        f.write_str(&unsafe { take_message(LLVMPrintModuleToString(self.raw)) })
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the module's only owner.
        unsafe { LLVMDisposeModule(self.raw) }
    }
}
