//! Why a kernel could not be compiled.

/// A failed compile. Its text goes into the build log.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CompileError {
    /// The program needs something that the device or the compiler lacks, or passes a limit.
    #[error("{0}")]
    Unsupported(String),
    /// The compiler is at fault.
    #[error("internal compiler error: {0}")]
    Internal(String),
}
