//! The SPIR-V reader. It needs no LLVM, so the runtime uses it too, to check a module's outline and
//! to find its specialisation constants.

mod module;
mod support;
mod translate;

pub use module::{LATEST_MINOR_VERSION, Module};
pub use support::{INSTRUCTION_SETS, capabilities, extensions};
pub use translate::translate;

/// What is wrong with a module, or what it needs that the device lacks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

type Result<T> = std::result::Result<T, Error>;

/// The number by which instructions refer to a type, value, label or function.
type Id = u32;

fn error(message: impl Into<String>) -> Error {
    Error(message.into())
}

fn require(condition: bool, message: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(error(message)) }
}

fn unsupported<T>(what: impl std::fmt::Display) -> Result<T> {
    Err(error(format!("this device does not support {what}")))
}
