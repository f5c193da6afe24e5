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
    reports: Rc<RefCell<Reports>>,
}

#[derive(Default)]
struct Reports {
    errors: Vec<String>,
    frame_bytes: u64,
}

extern "C" fn record(info: LLVMDiagnosticInfoRef, reports: *mut c_void) {
    // SAFETY: LLVM passes a live diagnostic, and the list that `Context::new` gave it.
    unsafe {
        let reports = &*reports.cast::<RefCell<Reports>>();
        let text = || take_message(LLVMGetDiagInfoDescription(info));
        match LLVMGetDiagInfoSeverity(info) {
            LLVMDiagnosticSeverity::LLVMDSError => reports.borrow_mut().errors.push(text()),
            LLVMDiagnosticSeverity::LLVMDSWarning => {
                reports.borrow_mut().frame_bytes += frame_bytes_in(&text()).unwrap_or(0);
            }
            _ => {}
        }
    }
}

/// The C API tells the size of a stack frame only in this warning.
fn frame_bytes_in(warning: &str) -> Option<u64> {
    warning.split_once("stack frame size (")?.1.split_once(')')?.0.parse().ok()
}

impl Context {
    /// An empty context.
    pub fn new() -> Self {
        let reports = Rc::default();
        // SAFETY: the list outlives the context, which `drop` disposes of first.
        unsafe {
            let raw = LLVMContextCreate();
            let list: *const RefCell<Reports> = Rc::as_ptr(&reports);
            LLVMContextSetDiagnosticHandler(raw, Some(record), list.cast_mut().cast());
            Self { raw, reports }
        }
    }

    /// The handle for [`sys`](crate::sys).
    pub fn raw(&self) -> LLVMContextRef {
        self.raw
    }

    /// Fails with the errors that LLVM has reported since the last call, if there are any.
    pub fn check(&self) -> Result<(), Error> {
        let errors = std::mem::take(&mut self.reports.borrow_mut().errors);
        if errors.is_empty() { Ok(()) } else { Err(Error(errors.join("\n"))) }
    }

    /// The stack frames of the functions with `"warn-stack-size"="0"` that got machine code since
    /// the last call.
    pub fn take_frame_bytes(&self) -> u64 {
        std::mem::take(&mut self.reports.borrow_mut().frame_bytes)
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
