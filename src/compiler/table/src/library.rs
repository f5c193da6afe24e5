//! The compiler library, loaded into this process.

use std::error::Error;
use std::path::Path;

use libloading::os::unix::{self, RTLD_LAZY, RTLD_LOCAL};

use crate::abi::{Table, VERSION};

/// A loaded compiler. It is never unloaded, since LLVM cannot be.
#[derive(Clone, Copy)]
pub struct Library {
    table: &'static Table,
}

impl Library {
    /// Loads the library at `path`. The error is a line for the build log.
    pub fn load(path: &Path) -> Result<Self, String> {
        let explain = |error: libloading::Error| {
            let cause = error.source().map_or_else(|| error.to_string(), ToString::to_string);
            format!("cannot load the compiler: {cause}")
        };
        type GetTable = unsafe extern "C" fn(u32) -> *const Table;
        // SAFETY: the library is Cruller's own, and RTLD_NODELETE keeps its table alive.
        let table = unsafe {
            let flags = RTLD_LAZY | RTLD_LOCAL | libc::RTLD_NODELETE;
            let library = unix::Library::open(Some(path), flags).map_err(explain)?;
            library.get::<GetTable>(c"cruller_compiler_get_table").map_err(explain)?(VERSION)
                .as_ref()
        };
        let stale = || format!("{} is from an older release of Cruller", path.display());
        table.map(|table| Self { table }).ok_or_else(stale)
    }

    /// Answers an encoded request.
    pub fn serve(self, request: &[u8]) -> Vec<u8> {
        // SAFETY: the request is live for the call, and the answer is released once.
        unsafe {
            let bytes = (self.table.serve)(request.as_ptr(), request.len());
            let response = bytes.as_slice().to_vec();
            (self.table.release)(bytes);
            response
        }
    }
}
