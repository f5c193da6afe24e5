//! The host's calls for queues on the device.

use std::ptr::null_mut;

use cruller_utests::raw::{self, Owned, check, try_create};
use cruller_utests::{Arg, Pod, Session, device, sys};

use crate::{OPTIONS, arg};

pub const DEFAULT: u64 = sys::CL_QUEUE_ON_DEVICE_DEFAULT;

pub fn try_queue(cl: &Session, bits: u64, size: Option<u32>) -> Result<Owned, i32> {
    let bits = bits | sys::CL_QUEUE_ON_DEVICE | sys::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    let mut list = vec![sys::CL_QUEUE_PROPERTIES.into(), bits];
    list.extend(size.into_iter().flat_map(|size| [sys::CL_QUEUE_SIZE, size].map(u64::from)));
    list.push(0);
    try_create(|e| unsafe {
        sys::clCreateCommandQueueWithProperties(cl.context(), device(), list.as_ptr(), e)
    })
    .map(|queue| unsafe { Owned::new(queue, sys::clReleaseCommandQueue) })
}

/// A session on a device that has such queues. Any other must refuse them.
pub fn session() -> Option<Session> {
    let cl = Session::new();
    let has_queues = cl.device_value::<u64>(sys::CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES) != 0;
    let version = cl.device_text(sys::CL_DEVICE_OPENCL_C_VERSION);
    assert!(version.starts_with(if has_queues { "OpenCL C 2.0 " } else { "OpenCL C 1.2 " }));
    if has_queues {
        return Some(cl);
    }
    assert_eq!(try_queue(&cl, 0, None).err(), Some(sys::CL_INVALID_QUEUE_PROPERTIES));
    let status = unsafe { sys::clSetDefaultDeviceCommandQueue(cl.context(), device(), null_mut()) };
    assert_eq!(status, sys::CL_INVALID_OPERATION);
    None
}

fn info<T: Pod>(queue: sys::cl_command_queue, name: u32) -> T {
    raw::value(|n, p, size| unsafe { sys::clGetCommandQueueInfo(queue, name, n, p, size) })
}

#[test]
fn only_a_device_with_queues_builds_a_kernel_that_enqueues() {
    let source = "kernel void k(global int *p) {
                      enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{ *p = 1; });
                  }";
    assert_eq!(Session::new().try_build(source, OPTIONS).is_ok(), session().is_some());
}

#[test]
fn there_is_one_default_queue_while_it_lives() {
    let Some(cl) = session() else { return };
    let default = || info::<usize>(cl.queue(), sys::CL_QUEUE_DEVICE_DEFAULT);
    let other = try_queue(&cl, 0, Some(5000)).unwrap();
    assert_eq!((default(), info::<u32>(other.raw(), sys::CL_QUEUE_SIZE)), (0, 5000));

    let [first, again] = [(); 2].map(|()| try_queue(&cl, DEFAULT, None).unwrap());
    assert_eq!([default(), arg(&again)], [arg(&first); 2]);
    assert_eq!(info::<u32>(first.raw(), sys::CL_QUEUE_REFERENCE_COUNT), 2);

    let set = |queue| unsafe { sys::clSetDefaultDeviceCommandQueue(cl.context(), device(), queue) };
    assert_eq!(set(cl.queue()), sys::CL_INVALID_COMMAND_QUEUE);
    check(set(other.raw()));
    assert_eq!(default(), arg(&other));
    drop(other);
    assert_eq!(default(), 0);
}

#[test]
fn the_two_kinds_of_queue_do_not_mix() {
    let Some(cl) = session() else { return };
    let most: u32 = cl.device_value(sys::CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE);
    assert_eq!(try_queue(&cl, 0, Some(most + 1)).err(), Some(sys::CL_INVALID_VALUE));
    let queue = try_queue(&cl, 0, Some(most)).unwrap();
    assert_eq!(unsafe { sys::clFinish(queue.raw()) }, sys::CL_INVALID_COMMAND_QUEUE);
    let kernel = cl.build("kernel void k(queue_t q) {}", OPTIONS).kernel("k");
    assert_eq!(cl.queue().expose_provenance().set(&kernel, 0), sys::CL_INVALID_DEVICE_QUEUE);
}

#[test]
fn a_kernel_tells_queues_apart() {
    let Some(cl) = session() else { return };
    let source = "kernel void k(queue_t a, queue_t b, global int *out) {
                      queue_t none = CLK_NULL_QUEUE, usual = get_default_queue();
                      out[0] = a == usual;
                      out[1] = b == usual;
                      out[2] = usual != CLK_NULL_QUEUE;
                      out[3] = ^{ queue_t inner = 0; return inner == none; }();
                  }";
    let (kernel, out) = (cl.build(source, OPTIONS).kernel("k"), cl.buffer(&[9; 4]));
    let plain = try_queue(&cl, 0, None).unwrap();
    kernel.run(&[&arg(&plain), &arg(&plain), &out], &[1], None);
    assert_eq!(out.read(), [0, 0, 0, 1]);
    let default = try_queue(&cl, DEFAULT, None).unwrap();
    kernel.run(&[&arg(&plain), &arg(&default), &out], &[1], None);
    assert_eq!(out.read(), [0, 1, 1, 1]);
}
