//! The compiler, as the runtime and the drivers reach it.

use cruller_binary::{CompileError, Request, Response};

/// The compiler, behind the disk cache.
pub struct Compiler {}

impl Compiler {
    /// Answers `request` from the cache, or else from the compiler. Blocks; any thread may call it.
    pub fn run(&self, _request: &Request) -> Response {
        Response::failure(CompileError::Compiler, "there is no compiler")
    }
}
