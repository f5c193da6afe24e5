//! The contents of `cl_ext.h`.

use std::ffi::c_void;
use std::ptr;

use opencl_sys::{
    cl_command_queue, cl_context, cl_device_id, cl_int, cl_kernel, cl_platform_id, cl_program,
    cl_queue_properties_khr, cl_uint,
};

use crate::{il, ndrange, platform, queue, sub_group};

/// The extension function called `name`, or null.
pub fn address(name: &[u8]) -> *mut c_void {
    match name {
        b"clIcdGetPlatformIDsKHR" => clIcdGetPlatformIDsKHR as _,
        b"clCreateCommandQueueWithPropertiesKHR" => clCreateCommandQueueWithPropertiesKHR as _,
        b"clCreateProgramWithILKHR" => clCreateProgramWithILKHR as _,
        b"clGetKernelSuggestedLocalWorkSizeKHR" => clGetKernelSuggestedLocalWorkSizeKHR as _,
        b"clGetKernelSubGroupInfoKHR" => clGetKernelSubGroupInfoKHR as _,
        _ => ptr::null_mut(),
    }
}

/// `cl_khr_icd`: how the ICD loader finds the platform.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clIcdGetPlatformIDsKHR(
    num_entries: cl_uint,
    platforms: *mut cl_platform_id,
    num_platforms: *mut cl_uint,
) -> cl_int {
    // SAFETY: both have the same contract.
    unsafe { platform::clGetPlatformIDs(num_entries, platforms, num_platforms) }
}

/// `cl_khr_create_command_queue`: `clCreateCommandQueueWithProperties` for OpenCL 1.2 programs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateCommandQueueWithPropertiesKHR(
    context: cl_context,
    device: cl_device_id,
    properties: *const cl_queue_properties_khr,
    errcode_ret: *mut cl_int,
) -> cl_command_queue {
    // SAFETY: both have the same contract.
    unsafe { queue::clCreateCommandQueueWithProperties(context, device, properties, errcode_ret) }
}

/// `cl_khr_il_program`: `clCreateProgramWithIL` for OpenCL 1.2 programs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateProgramWithILKHR(
    context: cl_context,
    il: *const c_void,
    length: usize,
    errcode_ret: *mut cl_int,
) -> cl_program {
    // SAFETY: both have the same contract.
    unsafe { il::clCreateProgramWithIL(context, il, length, errcode_ret) }
}

/// `cl_khr_suggested_local_work_size`: the local size that a launch gets if it gives none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetKernelSuggestedLocalWorkSizeKHR(
    command_queue: cl_command_queue,
    kernel: cl_kernel,
    work_dim: cl_uint,
    global_work_offset: *const usize,
    global_work_size: *const usize,
    suggested_local_work_size: *mut usize,
) -> cl_int {
    // SAFETY: both have the same contract.
    unsafe {
        ndrange::clGetKernelSuggestedLocalWorkSize(
            command_queue,
            kernel,
            work_dim,
            global_work_offset,
            global_work_size,
            suggested_local_work_size,
        )
    }
}

/// `cl_khr_subgroups`: `clGetKernelSubGroupInfo` for OpenCL 2.0 programs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetKernelSubGroupInfoKHR(
    kernel: cl_kernel,
    device: cl_device_id,
    param_name: cl_uint,
    input_value_size: usize,
    input_value: *const c_void,
    param_value_size: usize,
    param_value: *mut c_void,
    param_value_size_ret: *mut usize,
) -> cl_int {
    // SAFETY: both have the same contract.
    unsafe {
        sub_group::clGetKernelSubGroupInfo(
            kernel,
            device,
            param_name,
            input_value_size,
            input_value,
            param_value_size,
            param_value,
            param_value_size_ret,
        )
    }
}
