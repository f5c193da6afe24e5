//! The contents of `compiler.h`.

use std::ffi::c_char;
use std::{ptr, slice};

/// The version of the table that this header describes. Later versions only add entries at the end.
pub const VERSION: u32 = 1;

/// Bytes that the compiler allocated. The table's `release` frees them.
#[repr(C)]
pub struct Bytes {
    /// The first byte.
    pub data: *mut u8,
    /// How many there are.
    pub size: usize,
}

/// How a build ended.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// There is a binary.
    Built,
    /// The device's name is unknown.
    BadDevice,
    /// An option is unknown or incomplete.
    BadOptions,
    /// The program is wrong, or uses something that the compiler lacks.
    BadProgram,
    /// The compiler itself failed.
    Failed,
}

/// What a build made. Release both fields, whatever the status.
#[repr(C)]
pub struct Build {
    /// How it ended.
    pub status: Status,
    /// A binary for `clCreateProgramWithBinary`; empty after a failure.
    pub binary: Bytes,
    /// The build log, in UTF-8 with no final NUL; empty after a clean build.
    pub log: Bytes,
}

/// The compiler. Any thread may call any entry at any time.
#[repr(C)]
pub struct Table {
    /// The newest version that this table serves.
    pub version: u32,
    /// Builds `size` bytes of OpenCL C. `device` is `sse2`, `avx2`, `avx512`, or the PCI id of an
    /// Intel GPU, such as `0x1912`. `options` are those of `clBuildProgram`, and may be null.
    pub build: unsafe extern "C" fn(
        device: *const c_char,
        source: *const c_char,
        size: usize,
        options: *const c_char,
    ) -> Build,
    /// Answers a request from the driver. The format of both belongs to one build of Cruller.
    pub serve: unsafe extern "C" fn(request: *const u8, size: usize) -> Bytes,
    /// Frees bytes that another entry returned.
    pub release: unsafe extern "C" fn(bytes: Bytes),
}

unsafe extern "C" {
    /// The table, or null if the library does not serve `version`.
    pub fn cruller_compiler_get_table(version: u32) -> *const Table;
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self { size: bytes.len(), data: Box::into_raw(bytes.into_boxed_slice()).cast() }
    }
}

impl Bytes {
    /// The bytes.
    ///
    /// # Safety
    ///
    /// They came from the table, and have not been released.
    pub unsafe fn as_slice(&self) -> &[u8] {
        // SAFETY: they were a boxed slice.
        unsafe { slice::from_raw_parts(self.data, self.size) }
    }

    /// Frees the bytes.
    ///
    /// # Safety
    ///
    /// They were made from a `Vec` in this same library, and have not been released.
    pub unsafe extern "C" fn release(self) {
        // SAFETY: they were a boxed slice.
        drop(unsafe { Box::from_raw(ptr::slice_from_raw_parts_mut(self.data, self.size)) });
    }
}
