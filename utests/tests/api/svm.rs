//! Shared virtual memory. A device that has none must refuse it.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering};

use cruller_utests::raw::check;
use cruller_utests::{Arg, Kernel, Session, sys};

use crate::{ADD, mem_info, try_buffer, try_read, try_sub_buffer, user_event};

/// An argument that is an address.
pub struct Shared<T>(pub *mut T);

impl<T> Arg for Shared<T> {
    fn set(&self, kernel: &Kernel, index: u32) -> i32 {
        unsafe { sys::clSetKernelArgSVMPointer(kernel.raw(), index, self.0.cast()) }
    }
}

fn has(cl: &Session, capability: u64) -> bool {
    cl.device_value::<u64>(sys::CL_DEVICE_SVM_CAPABILITIES) & capability != 0
}

/// A session on a device that has SVM.
pub fn session() -> Option<Session> {
    let cl = Session::new();
    if has(&cl, sys::CL_DEVICE_SVM_COARSE_GRAIN_BUFFER) {
        return Some(cl);
    }
    assert!(unsafe { sys::clSVMAlloc(cl.context(), 0, 4, 0) }.is_null());
    assert_eq!(copy(&cl, &mut 0, &0, 1), sys::CL_INVALID_OPERATION);
    None
}

fn copy<T>(cl: &Session, to: *mut T, from: *const T, count: usize) -> i32 {
    let (to, from, size) = (to.cast(), from.cast(), count * size_of::<T>());
    unsafe { sys::clEnqueueSVMMemcpy(cl.queue(), 1, to, from, size, 0, null(), null_mut()) }
}

/// An allocation that holds `data`. It goes with its context.
pub fn allocate<T>(cl: &Session, data: &[T]) -> *mut T {
    let start = unsafe { sys::clSVMAlloc(cl.context(), 0, size_of_val(data), 0) }.cast();
    check(copy(cl, start, data.as_ptr(), data.len()));
    start
}

pub fn read(cl: &Session, start: *mut i32, count: usize) -> Vec<i32> {
    let (queue, size) = (cl.queue(), 4 * count);
    unsafe {
        let flags = sys::CL_MAP_READ;
        check(sys::clEnqueueSVMMap(queue, 1, flags, start.cast(), size, 0, null(), null_mut()));
        let data = std::slice::from_raw_parts(start, count).to_vec();
        check(sys::clEnqueueSVMUnmap(queue, start.cast(), 0, null(), null_mut()));
        data
    }
}

#[test]
fn a_kernel_follows_the_hosts_pointers() {
    let Some(cl) = session() else { return };
    let source = "typedef struct { global int *p; } Link;
    kernel void k(global Link *link, global int *middle, global int *none) {
        middle[-1] = link->p[1] + (none == 0);
        link->p[0] = link[1].p - middle;
    }";
    let kernel = cl.build(source, "").kernel("k");
    let (far, near) = (allocate(&cl, &[1, 20, 300]), allocate(&cl, &[0; 5]));
    let links = allocate(&cl, &[far.wrapping_add(1), near.wrapping_add(5)]);
    let (name, inside) = (sys::CL_KERNEL_EXEC_INFO_SVM_PTRS, far.wrapping_add(2));
    check(unsafe { sys::clSetKernelExecInfo(kernel.raw(), name, 8, (&raw const inside).cast()) });
    let middle = Shared(near.wrapping_add(3));
    kernel.run(&[&Shared(links), &middle, &Shared(null_mut::<i32>())], &[1], None);
    assert_eq!([read(&cl, far, 3), read(&cl, near, 3)], [[1, 2, 300], [0, 0, 301]]);
}

#[test]
fn a_buffer_on_an_allocation_is_the_same_memory() {
    let Some(cl) = session() else { return };
    let start = allocate(&cl, &[0; 96]);
    let on = |offset: usize, size| {
        try_buffer(&cl, sys::CL_MEM_USE_HOST_PTR, size, start.wrapping_add(offset).cast())
    };
    assert_eq!(on(32, 257).err(), Some(sys::CL_INVALID_BUFFER_SIZE));
    let buffer = on(32, 256).unwrap();
    let part = try_sub_buffer(buffer.raw(), 0, 128, 8).unwrap();
    let offsets = [&buffer, &part].map(|it| mem_info::<usize>(it.raw(), sys::CL_MEM_OFFSET));
    assert_eq!(offsets, [0, 128]);
    assert_eq!(mem_info::<u32>(part.raw(), sys::CL_MEM_USES_SVM_POINTER), sys::CL_TRUE);

    let pair: [i32; 2] = [5, 6];
    let (pattern, to) = (pair.as_ptr().cast(), start.wrapping_add(64).cast());
    check(unsafe {
        sys::clEnqueueSVMMemFill(cl.queue(), to, pattern, 8, 8, 0, null(), null_mut())
    });
    cl.build(ADD, "").kernel("add").run(&[&part.raw().addr(), &10], &[1], None);
    assert_eq!(read(&cl, start.wrapping_add(63), 4), [0, 15, 6, 0]);
    assert_eq!(try_read(&cl, buffer.raw(), 132, 1, &[]), Ok(vec![6]));
}

#[test]
fn other_memory_needs_system_sharing() {
    let Some(cl) = session() else { return };
    let (kernel, mut data) = (cl.build(ADD, "").kernel("add"), [0; 2]);
    check(copy(&cl, data.as_mut_ptr(), [1, 2].as_ptr(), 2));
    let status = kernel.set_args(&[&Shared(data.as_mut_ptr()), &10]).enqueue(None, &[2], None);
    cl.finish();
    match has(&cl, sys::CL_DEVICE_SVM_FINE_GRAIN_SYSTEM) {
        true => assert_eq!((status, data), (sys::CL_SUCCESS, [11, 12])),
        false => assert_eq!((status, data), (sys::CL_INVALID_OPERATION, [1, 2])),
    }
}

#[test]
fn freeing_waits_its_turn_and_spares_what_is_in_use() {
    static FREED: AtomicUsize = AtomicUsize::new(0);
    unsafe extern "C" fn note(_: *mut c_void, _: u32, list: *mut *mut c_void, _: *mut c_void) {
        FREED.store(unsafe { *list }.addr(), Ordering::SeqCst);
    }
    let Some(cl) = session() else { return };
    let (start, gate, mut out) = (allocate(&cl, &[7; 1 << 10]), user_event(&cl), [0]);
    let (queue, to, mut list) = (cl.queue(), out.as_mut_ptr().cast(), [start.cast::<c_void>()]);
    unsafe {
        check(sys::clEnqueueSVMMemcpy(queue, 0, to, list[0], 4, 1, &gate.raw(), null_mut()));
        let pointers = list.as_mut_ptr().cast();
        check(sys::clEnqueueSVMFree(
            queue,
            1,
            pointers,
            Some(note),
            null_mut(),
            0,
            null(),
            null_mut(),
        ));
        sys::clSVMFree(cl.context(), std::mem::replace(&mut list[0], null_mut()));
        allocate(&cl.with_queue(0), &[8; 1 << 10]);
        assert_eq!(FREED.load(Ordering::SeqCst), 0);
        check(sys::clSetUserEventStatus(gate.raw(), sys::CL_COMPLETE));
    }
    cl.finish();
    assert_eq!((out, FREED.load(Ordering::SeqCst)), ([7], start.addr()));
}

#[test]
fn bad_allocations_and_ranges() {
    let Some(cl) = session() else { return };
    let refused =
        |flags, size, align| unsafe { sys::clSVMAlloc(cl.context(), flags, size, align) }.is_null();
    assert!(refused(0, 0, 0) && refused(0, usize::MAX, 0) && refused(0, 4, 3));
    assert!(refused(sys::CL_MEM_SVM_ATOMICS, 4, 0) && refused(sys::CL_MEM_USE_HOST_PTR, 4, 0));
    assert!(refused(sys::CL_MEM_READ_ONLY | sys::CL_MEM_WRITE_ONLY, 4, 0));
    let is_fine = has(&cl, sys::CL_DEVICE_SVM_FINE_GRAIN_BUFFER);
    assert_eq!(refused(sys::CL_MEM_SVM_FINE_GRAIN_BUFFER, 4, 128), !is_fine);

    let start = allocate(&cl, &[0u8; 16]);
    assert_eq!(copy(&cl, start.wrapping_add(7), start, 8), sys::CL_MEM_COPY_OVERLAP);
    assert_eq!(copy(&cl, start.wrapping_add(9), start, 8), sys::CL_INVALID_VALUE);
    assert_eq!(copy(&cl, start, null(), 0), sys::CL_INVALID_VALUE);
    check(copy(&cl, start, start, 0));
    let migrate = |size: usize| unsafe {
        let list = [start.wrapping_add(8).cast_const().cast()];
        sys::clEnqueueSVMMigrateMem(cl.queue(), 1, list.as_ptr(), &size, 0, 0, null(), null_mut())
    };
    assert_eq!([0, 8, 9].map(migrate), [0, 0, sys::CL_INVALID_VALUE]);
    assert_eq!(Shared(start).set(&cl.build(ADD, "").kernel("add"), 1), sys::CL_INVALID_ARG_VALUE);
}
