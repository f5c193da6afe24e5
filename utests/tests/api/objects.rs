//! Handles, lifetimes, and the queries of platforms, devices, contexts and queues.

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};

use cruller_utests::raw::{self, check, create, try_create};
use cruller_utests::{Session, device, platform, sys};
use std::sync::Mutex;

use crate::{fill, mem_info, try_buffer, try_sub_buffer, user_event};

#[test]
fn stale_and_wrongly_typed_handles_get_errors() {
    let cl = Session::new();
    let stale = try_buffer(&cl, 0, 4, null_mut()).unwrap().raw();
    unsafe {
        assert_eq!(sys::clRetainMemObject(stale), sys::CL_INVALID_MEM_OBJECT);
        assert_eq!(sys::clReleaseMemObject(stale), sys::CL_INVALID_MEM_OBJECT);
        assert_eq!(sys::clReleaseMemObject(cl.queue()), sys::CL_INVALID_MEM_OBJECT);
        assert_eq!(sys::clFinish(cl.context()), sys::CL_INVALID_COMMAND_QUEUE);
        assert_eq!(sys::clReleaseContext(device()), sys::CL_INVALID_CONTEXT);
        assert_eq!(sys::clRetainDevice(platform()), sys::CL_INVALID_DEVICE);
    }
    let not_a_handle = cl.context().wrapping_byte_add(8);
    for bad in [null_mut(), not_a_handle, std::ptr::dangling_mut()] {
        assert_eq!(crate::try_read(&cl, bad, 0, 1, &[]), Err(sys::CL_INVALID_MEM_OBJECT));
    }
}

#[test]
fn a_released_parent_lives_on_for_its_child() {
    let cl = Session::new();
    let parent = try_buffer(&cl, 0, 256, null_mut()).unwrap();
    let (child, handle) = (try_sub_buffer(parent.raw(), 0, 128, 4).unwrap(), parent.raw());
    assert_eq!(mem_info::<u32>(handle, sys::CL_MEM_REFERENCE_COUNT), 2);
    drop(parent);
    assert_eq!(mem_info::<usize>(child.raw(), sys::CL_MEM_ASSOCIATED_MEMOBJECT), handle.addr());
    assert_eq!(mem_info::<usize>(handle, sys::CL_MEM_SIZE), 256);
    assert_eq!(unsafe { sys::clReleaseMemObject(handle) }, sys::CL_INVALID_MEM_OBJECT);
}

#[test]
fn destructor_callbacks_wait_for_commands_and_run_latest_first() {
    static CALLS: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    unsafe extern "C" fn note(_: *mut c_void, number: *mut c_void) {
        CALLS.lock().unwrap().push(number.addr());
    }
    let cl = Session::new();
    let (buffer, gate) = (cl.zeros::<i32>(1), user_event(&cl));
    for number in [1, 2] {
        check(unsafe {
            sys::clSetMemObjectDestructorCallback(buffer.raw(), Some(note), number as _)
        });
    }
    fill(&cl, buffer.raw(), 0, &[gate.raw()]);
    drop(buffer);
    assert_eq!(*CALLS.lock().unwrap(), []);
    check(unsafe { sys::clSetUserEventStatus(gate.raw(), sys::CL_COMPLETE) });
    cl.finish();
    assert_eq!(*CALLS.lock().unwrap(), [2, 1]);

    unsafe {
        let context = create(|e| sys::clCreateContext(null(), 1, &device(), None, null_mut(), e));
        check(sys::clSetContextDestructorCallback(context, Some(note), 3 as _));
        check(sys::clReleaseContext(context));
    }
    assert_eq!(*CALLS.lock().unwrap(), [2, 1, 3]);
}

#[test]
fn strings_are_what_applications_check_for() {
    let cl = Session::new();
    let text = |name| {
        raw::text(|n, p, size| unsafe { sys::clGetPlatformInfo(platform(), name, n, p, size) })
    };
    assert_eq!(
        [text(sys::CL_PLATFORM_NAME), text(sys::CL_PLATFORM_VENDOR)],
        ["Cruller", "Cruller project"]
    );
    assert!(text(sys::CL_PLATFORM_VERSION).starts_with("OpenCL 3.1 "));
    assert!(cl.device_text(sys::CL_DEVICE_VERSION).starts_with("OpenCL 3.1 "));
    assert!(cl.device_text(sys::CL_DEVICE_NAME).len() < 64);
    if cl.is_gpu() {
        assert_eq!(cl.device_text(sys::CL_DEVICE_VENDOR), "Intel(R) Corporation");
    }
}

#[test]
fn spir_v_is_described_by_strings_that_last() {
    let names = |name| {
        let list = raw::list::<usize>(|n, p, size| unsafe {
            sys::clGetDeviceInfo(device(), name, n, p, size)
        });
        list.into_iter().map(|it| unsafe { CStr::from_ptr(it as _) }).collect::<Vec<_>>()
    };
    let sets = names(sys::CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS);
    assert!(names(sys::CL_DEVICE_SPIRV_EXTENSIONS).contains(&c"SPV_KHR_integer_dot_product"));
    assert!(sets.contains(&c"OpenCL.std"));
}

#[test]
fn a_query_takes_more_room_than_it_needs_but_not_less() {
    let (mut value, mut size) = (u64::MAX, 0);
    let mut ask = |name, room| unsafe {
        sys::clGetDeviceInfo(device(), name, room, (&raw mut value).cast(), &raw mut size)
    };
    assert_eq!(ask(sys::CL_DEVICE_ADDRESS_BITS, 3), sys::CL_INVALID_VALUE);
    assert_eq!(ask(0, 8), sys::CL_INVALID_VALUE);
    check(ask(sys::CL_DEVICE_ADDRESS_BITS, 8));
    assert_eq!((value, size), (0xFFFF_FFFF_0000_0040, 4));
}

#[test]
fn bad_devices_contexts_and_queues() {
    let cl = Session::new();
    let mut count = 9;
    let mut devices =
        |kind| unsafe { sys::clGetDeviceIDs(platform(), kind, 0, null_mut(), &raw mut count) };
    assert_eq!(devices(0), sys::CL_INVALID_DEVICE_TYPE);
    assert_eq!(devices(sys::CL_DEVICE_TYPE_ACCELERATOR), sys::CL_DEVICE_NOT_FOUND);
    assert_eq!(count, 0);

    let context = |list: &[isize]| {
        try_create(|e| unsafe {
            sys::clCreateContext(list.as_ptr(), 1, &device(), None, null_mut(), e)
        })
    };
    let (name, value) = (sys::CL_CONTEXT_PLATFORM, platform() as isize);
    assert_eq!(context(&[name, value, name, value, 0]), Err(sys::CL_INVALID_PROPERTY));
    assert_eq!(context(&[1, 1, 0]), Err(sys::CL_INVALID_PROPERTY));

    let queue = |bits| {
        try_create(|e| unsafe { sys::clCreateCommandQueue(cl.context(), device(), bits, e) })
    };
    assert_eq!(queue(1 << 20), Err(sys::CL_INVALID_VALUE));
    // A queue on the device has to be out of order.
    assert_eq!(queue(sys::CL_QUEUE_ON_DEVICE), Err(sys::CL_INVALID_VALUE));
}

#[test]
fn features_that_are_not_listed_are_refused() {
    let cl = Session::new();
    let shared = try_create(|e| unsafe { sys::clCreateFromGLBuffer(cl.context(), 0, 1, e) });
    assert_eq!(shared, Err(sys::CL_INVALID_CONTEXT));
}
