//! The owner of types, constants and diagnostics.

use std::cell::RefCell;
use std::ffi::c_void;
use std::rc::Rc;

use llvm_sys::LLVMDiagnosticSeverity;
use llvm_sys::core::{
    LLVMContextCreate, LLVMContextDispose, LLVMContextSetDiagnosticHandler,
    LLVMGetDiagInfoDescription, LLVMGetDiagInfoSeverity,
};
use llvm_sys::prelude::{LLVMContextRef, LLVMDiagnosticInfoRef};

use crate::{Error, take_message};

/// An LLVM context that records errors. LLVM's default is to print them and exit.
pub struct Context {
    raw: LLVMContextRef,
    errors: Rc<RefCell<Vec<String>>>,
}

extern "C" fn record(info: LLVMDiagnosticInfoRef, errors: *mut c_void) {
    // SAFETY: LLVM passes a live diagnostic, and the list that `Context::new` gave it.
    unsafe {
        if LLVMGetDiagInfoSeverity(info) == LLVMDiagnosticSeverity::LLVMDSError {
            let errors = &*errors.cast::<RefCell<Vec<String>>>();
            errors.borrow_mut().push(take_message(LLVMGetDiagInfoDescription(info)));
        }
    }
}

impl Context {
    /// An empty context.
    pub fn new() -> Self {
        let errors = Rc::default();
        // SAFETY: the list outlives the context, which `drop` disposes of first.
        unsafe {
            let raw = LLVMContextCreate();
            let list: *const RefCell<Vec<String>> = Rc::as_ptr(&errors);
            LLVMContextSetDiagnosticHandler(raw, Some(record), list.cast_mut().cast());
            Self { raw, errors }
        }
    }

    /// The handle for [`sys`](crate::sys).
    pub fn raw(&self) -> LLVMContextRef {
        self.raw
    }

    /// Fails with the errors that LLVM has reported since the last call, if there are any.
    pub fn check(&self) -> Result<(), Error> {
        let errors = self.errors.take();
        if errors.is_empty() { Ok(()) } else { Err(Error(errors.join("\n"))) }
    }

    /// The error behind a call that returned failure.
    pub(crate) fn failure(&self) -> Error {
        self.check().err().unwrap_or_else(|| Error("LLVM failed and gave no reason".into()))
    }
}

impl Default for Context {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: modules borrow their context, so none is left.
        unsafe { LLVMContextDispose(self.raw) }
    }
}
