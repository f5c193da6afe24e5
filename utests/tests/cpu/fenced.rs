//! Buffers on the test's own memory, where a stray access faults.

use std::{ptr, slice};

use cruller_utests::raw::{Owned, create};
use cruller_utests::{Arg, Kernel, Session, sys};

pub const PAGE: usize = 4096;

/// A buffer with an inaccessible page on either side. Pages that nothing touches take no memory.
pub struct Fenced {
    handle: Owned,
    start: *mut u8,
    size: usize,
}

impl Fenced {
    /// `size` is a multiple of [`PAGE`].
    pub fn new(cl: &Session, size: usize) -> Self {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: the mapping is new, and outlives every command on the buffer.
        unsafe {
            let fence = libc::mmap(ptr::null_mut(), size + 2 * PAGE, libc::PROT_NONE, flags, -1, 0);
            assert_ne!(fence, libc::MAP_FAILED);
            let start = fence.byte_add(PAGE);
            assert_eq!(libc::mprotect(start, size, libc::PROT_READ | libc::PROT_WRITE), 0);
            let flags = sys::CL_MEM_USE_HOST_PTR;
            let raw =
                create(|status| sys::clCreateBuffer(cl.context(), flags, size, start, status));
            Self { handle: Owned::new(raw, sys::clReleaseMemObject), start: start.cast(), size }
        }
    }

    /// The contents, which the CPU device uses in place.
    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the range is mapped, and `Kernel::run` leaves no command running.
        unsafe { slice::from_raw_parts_mut(self.start, self.size) }
    }
}

impl Arg for Fenced {
    fn set(&self, kernel: &Kernel, index: u32) -> sys::cl_int {
        self.handle.raw().expose_provenance().set(kernel, index)
    }
}

impl Drop for Fenced {
    fn drop(&mut self) {
        // SAFETY: `new` mapped this range.
        unsafe { libc::munmap(self.start.sub(PAGE).cast(), self.size + 2 * PAGE) };
    }
}
