//! OpenCL's host API: what each call does, and the error that each bad call gets.

#![expect(clippy::undocumented_unsafe_blocks, reason = "each block calls OpenCL with local data")]
#![expect(deprecated, reason = "applications still make the old calls")]

mod buffers;
mod command_buffers;
mod events;
mod host;
mod images;
mod kernels;
mod macros;
mod motion;
mod objects;
mod planar;
mod process;
mod programs;
mod ranges;
mod svm;
mod usm;

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use cruller_utests::raw::{self, Owned, check, try_create};
use cruller_utests::sys::{self, cl_event, cl_int, cl_mem};
use cruller_utests::{Pod, Session};

const ADD: &str = "kernel void add(global int *p, int n) { p[get_global_id(0)] += n; }";

fn counting(length: usize) -> Vec<u8> {
    (0..length).map(|n| (n % 251) as u8).collect()
}

fn try_buffer(cl: &Session, flags: u64, size: usize, host: *mut u8) -> Result<Owned, cl_int> {
    own_mem(try_create(|e| unsafe {
        sys::clCreateBuffer(cl.context(), flags, size, host.cast(), e)
    }))
}

fn try_sub_buffer(parent: cl_mem, flags: u64, origin: usize, size: usize) -> Result<Owned, cl_int> {
    let (kind, region) = (sys::CL_BUFFER_CREATE_TYPE_REGION, [origin, size]);
    own_mem(try_create(|e| unsafe {
        sys::clCreateSubBuffer(parent, flags, kind, region.as_ptr().cast(), e)
    }))
}

fn own_mem(made: Result<cl_mem, cl_int>) -> Result<Owned, cl_int> {
    made.map(|mem| unsafe { Owned::new(mem, sys::clReleaseMemObject) })
}

fn mem_info<T: Pod>(mem: cl_mem, name: u32) -> T {
    raw::value(|n, p, size| unsafe { sys::clGetMemObjectInfo(mem, name, n, p, size) })
}

fn try_read(
    cl: &Session,
    mem: cl_mem,
    offset: usize,
    size: usize,
    after: &[cl_event],
) -> Result<Vec<u8>, cl_int> {
    let mut data = vec![0u8; size.min(1 << 24)];
    let (host, (count, after)) = (data.as_mut_ptr().cast(), wait_list(after));
    match unsafe {
        sys::clEnqueueReadBuffer(cl.queue(), mem, 1, offset, size, host, count, after, null_mut())
    } {
        sys::CL_SUCCESS => Ok(data),
        error => Err(error),
    }
}

fn unmap(cl: &Session, mem: cl_mem, address: *mut c_void) -> cl_int {
    unsafe { sys::clEnqueueUnmapMemObject(cl.queue(), mem, address, 0, null(), null_mut()) }
}

fn wait_list(events: &[cl_event]) -> (u32, *const cl_event) {
    (events.len() as u32, if events.is_empty() { null() } else { events.as_ptr() })
}

/// The event of a call that enqueues.
#[track_caller]
fn event_of(call: impl FnOnce(*mut cl_event) -> cl_int) -> Owned {
    let mut event = null_mut();
    check(call(&raw mut event));
    unsafe { Owned::new(event, sys::clReleaseEvent) }
}

fn user_event(cl: &Session) -> Owned {
    unsafe {
        Owned::new(raw::create(|e| sys::clCreateUserEvent(cl.context(), e)), sys::clReleaseEvent)
    }
}

/// Enqueues a fill of a buffer's first four bytes.
fn fill(cl: &Session, mem: cl_mem, value: i32, after: &[cl_event]) -> Owned {
    let (pattern, (count, after)) = ((&raw const value).cast(), wait_list(after));
    event_of(|event| unsafe {
        sys::clEnqueueFillBuffer(cl.queue(), mem, pattern, 4, 0, 4, count, after, event)
    })
}
