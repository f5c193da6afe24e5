//! What only the CPU device has: native kernels and sub-devices. A GPU must refuse them.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use cruller_utests::raw::{self, Owned, check};
use cruller_utests::{Pod, Session, device, sys};

use crate::{ADD, user_event};

#[test]
fn a_native_kernel_gets_a_copy_of_its_arguments_with_addresses_for_buffers() {
    #[repr(C)]
    struct Args {
        factor: i32,
        data: *mut c_void,
    }
    unsafe extern "C" fn scale(args: *mut c_void) {
        let args = unsafe { &*args.cast::<Args>() };
        unsafe { *args.data.cast::<i32>() *= args.factor };
    }
    let cl = Session::new();
    let (buffer, gate) = (cl.buffer(&[7]), user_event(&cl));
    let mut args = Args { factor: 6, data: buffer.raw() };
    let (start, place) = ((&raw mut args).cast(), (&raw const args.data).cast::<c_void>());
    let enqueue = |size| unsafe {
        let (queue, buffer, gate) = (cl.queue(), buffer.raw(), gate.raw());
        sys::clEnqueueNativeKernel(
            queue,
            Some(scale),
            start,
            size,
            1,
            &buffer,
            &place,
            1,
            &gate,
            null_mut(),
        )
    };
    if cl.is_gpu() {
        return assert_eq!(enqueue(16), sys::CL_INVALID_OPERATION);
    }
    assert_eq!([15, 16].map(enqueue), [sys::CL_INVALID_VALUE, sys::CL_SUCCESS]);
    unsafe { start.cast::<i32>().write(0) };
    check(unsafe { sys::clSetUserEventStatus(gate.raw(), sys::CL_COMPLETE) });
    assert_eq!(buffer.read(), [42]);
}

fn divide(properties: &[isize]) -> Result<Vec<Owned>, i32> {
    let (mut parts, mut count) = ([null_mut(); 1024], 0);
    let (list, room) = (properties.as_ptr(), parts.len() as u32);
    match unsafe {
        sys::clCreateSubDevices(device(), list, room, parts.as_mut_ptr(), &raw mut count)
    } {
        sys::CL_SUCCESS => {
            let own = |&part| unsafe { Owned::new(part, sys::clReleaseDevice) };
            Ok(parts[..count as usize].iter().map(own).collect())
        }
        error => Err(error),
    }
}

fn info<T: Pod>(device: sys::cl_device_id, name: u32) -> Vec<T> {
    raw::list(|n, p, size| unsafe { sys::clGetDeviceInfo(device, name, n, p, size) })
}

#[test]
fn a_sub_device_runs_kernels_and_lasts_as_long_as_its_context() {
    let (equally, by_counts) =
        (sys::CL_DEVICE_PARTITION_EQUALLY, sys::CL_DEVICE_PARTITION_BY_COUNTS);
    let most = info::<u32>(device(), sys::CL_DEVICE_PARTITION_MAX_SUB_DEVICES)[0] as isize;
    if most == 0 {
        return assert_eq!(divide(&[equally, 1, 0]).err(), Some(sys::CL_INVALID_VALUE));
    }
    assert_eq!(divide(&[equally, 1, 0]).unwrap().len(), most as usize);
    assert_eq!(divide(&[equally, 0, 0]).err(), Some(sys::CL_INVALID_VALUE));
    let too_many = divide(&[by_counts, most, 1, 0, 0]);
    assert_eq!(too_many.err(), Some(sys::CL_INVALID_DEVICE_PARTITION_COUNT));

    let properties = [by_counts, 1, most - 1, 0, 0];
    let parts = divide(&properties).unwrap();
    let part = parts[0].raw();
    assert_eq!(info::<u32>(part, sys::CL_DEVICE_MAX_COMPUTE_UNITS), [1]);
    assert_eq!(info::<isize>(part, sys::CL_DEVICE_PARTITION_TYPE), properties);
    assert_eq!(info::<usize>(part, sys::CL_DEVICE_PARENT_DEVICE), [device().addr()]);
    let uuid = |device| info::<u8>(device, sys::CL_DEVICE_UUID);
    assert!(uuid(part) != uuid(device()) && uuid(part) != uuid(parts[1].raw()));

    let cl = Session::on_devices(&[part, device()]);
    drop(parts);
    let data = cl.buffer(&[1, 2]);
    // A part needs no build of its own.
    let program = cl.source(ADD);
    check(unsafe { sys::clBuildProgram(program.raw(), 1, &device(), null(), None, null_mut()) });
    let status: i32 = raw::value(|n, p, size| unsafe {
        sys::clGetProgramBuildInfo(program.raw(), part, sys::CL_PROGRAM_BUILD_STATUS, n, p, size)
    });
    assert_eq!(status, sys::CL_BUILD_SUCCESS);
    program.kernel("add").run(&[&data, &10], &[2], None);
    assert_eq!(data.read(), [11, 12]);
    drop((program, data, cl));
    assert_eq!(unsafe { sys::clRetainDevice(part) }, sys::CL_INVALID_DEVICE);
}
