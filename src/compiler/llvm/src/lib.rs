//! Owned wrappers around LLVM's C API, which is re-exported as [`sys`].
//!
//! Nothing here uses LLVM's global context or its process-wide options, so builds on different
//! threads do not meet. What differs between LLVM versions lives in [`version`].

mod annotation;
mod context;
mod edit;
mod machine;
mod module;
mod types;
mod value;
pub mod version;

use std::ffi::{CStr, c_char};

pub use annotation::Place;
pub use context::Context;
pub use llvm_sys as sys;
pub use machine::{OptLevel, TargetMachine};
pub use module::Module;
pub use types::{Layout, Shape, Type};
pub use value::{Block, Function, Value};

/// LLVM's own words for a failure.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

/// Copies and frees a string that LLVM allocated. Null gives an empty one.
///
/// # Safety
///
/// `message` is null, or the caller's to free with `LLVMDisposeMessage`.
pub unsafe fn take_message(message: *mut c_char) -> String {
    if message.is_null() {
        return String::new();
    }
    // SAFETY: LLVM's messages end in a NUL, and the caller gives this one up.
    unsafe {
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        sys::core::LLVMDisposeMessage(message);
        text
    }
}

fn c_string(text: &str) -> Result<std::ffi::CString, Error> {
    std::ffi::CString::new(text).map_err(|error| Error(error.to_string()))
}
