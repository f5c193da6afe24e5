//! The contents of `cl_ext.h`.

use std::ffi::{c_int, c_uint, c_void};
use std::ptr;

use opencl_sys::{
    self as sys, cl_accelerator_info_intel, cl_accelerator_intel, cl_accelerator_type_intel,
    cl_command_queue, cl_context, cl_device_id, cl_event, cl_image_format, cl_int, cl_kernel,
    cl_mem, cl_mem_flags, cl_mem_object_type, cl_platform_id, cl_program, cl_queue_properties_khr,
    cl_uint,
};

use crate::accelerator::{self, Accelerator};
use crate::enqueue::Enqueue;
use crate::entry::{creation, entry};
use crate::error::{ClError, require};
use crate::handle::Handle;
use crate::info::Info;
use crate::pointers::{optional_list, store_handles};
use crate::{
    beignet, buffer_commands, command_buffer, external, il, image_commands, ndrange, platform,
    queue, sub_group, svm, usm, va_api,
};

/// The extension function called `name`, or null.
pub fn address(name: &[u8]) -> *mut c_void {
    match name {
        b"clIcdGetPlatformIDsKHR" => clIcdGetPlatformIDsKHR as _,
        b"clCreateCommandQueueWithPropertiesKHR" => clCreateCommandQueueWithPropertiesKHR as _,
        b"clCreateProgramWithILKHR" => clCreateProgramWithILKHR as _,
        b"clGetKernelSuggestedLocalWorkSizeKHR" => clGetKernelSuggestedLocalWorkSizeKHR as _,
        b"clGetKernelSubGroupInfoKHR" => clGetKernelSubGroupInfoKHR as _,
        b"clEnqueueAcquireExternalMemObjectsKHR" => clEnqueueAcquireExternalMemObjectsKHR as _,
        b"clEnqueueReleaseExternalMemObjectsKHR" => clEnqueueReleaseExternalMemObjectsKHR as _,
        b"clGetDeviceIDsFromVA_APIMediaAdapterINTEL" => {
            clGetDeviceIDsFromVA_APIMediaAdapterINTEL as _
        }
        b"clCreateFromVA_APIMediaSurfaceINTEL" => clCreateFromVA_APIMediaSurfaceINTEL as _,
        b"clEnqueueAcquireVA_APIMediaSurfacesINTEL" => {
            clEnqueueAcquireVA_APIMediaSurfacesINTEL as _
        }
        b"clEnqueueReleaseVA_APIMediaSurfacesINTEL" => {
            clEnqueueReleaseVA_APIMediaSurfacesINTEL as _
        }
        b"clCreateBufferFromFdINTEL" => clCreateBufferFromFdINTEL as _,
        b"clCreateImageFromFdINTEL" => clCreateImageFromFdINTEL as _,
        b"clCreateBufferFromLibvaIntel" => clCreateBufferFromLibvaIntel as _,
        b"clCreateImageFromLibvaIntel" => clCreateImageFromLibvaIntel as _,
        b"clGetMemObjectFdIntel" => clGetMemObjectFdIntel as _,
        b"clCreateAcceleratorINTEL" => clCreateAcceleratorINTEL as _,
        b"clRetainAcceleratorINTEL" => clRetainAcceleratorINTEL as _,
        b"clReleaseAcceleratorINTEL" => clReleaseAcceleratorINTEL as _,
        b"clGetAcceleratorInfoINTEL" => clGetAcceleratorInfoINTEL as _,
        // `CL/cl_ext.h` declares the rest.
        b"clHostMemAllocINTEL" => usm::clHostMemAllocINTEL as _,
        b"clDeviceMemAllocINTEL" => usm::clDeviceMemAllocINTEL as _,
        b"clSharedMemAllocINTEL" => usm::clSharedMemAllocINTEL as _,
        b"clMemFreeINTEL" => usm::clMemFreeINTEL as _,
        b"clMemBlockingFreeINTEL" => usm::clMemBlockingFreeINTEL as _,
        b"clGetMemAllocInfoINTEL" => usm::clGetMemAllocInfoINTEL as _,
        b"clSetKernelArgMemPointerINTEL" => usm::clSetKernelArgMemPointerINTEL as _,
        b"clEnqueueMemFillINTEL" => usm::clEnqueueMemFillINTEL as _,
        b"clEnqueueMemcpyINTEL" => usm::clEnqueueMemcpyINTEL as _,
        b"clEnqueueMigrateMemINTEL" => usm::clEnqueueMigrateMemINTEL as _,
        b"clEnqueueMemAdviseINTEL" => usm::clEnqueueMemAdviseINTEL as _,
        b"clCreateCommandBufferKHR" => command_buffer::clCreateCommandBufferKHR as _,
        b"clFinalizeCommandBufferKHR" => command_buffer::clFinalizeCommandBufferKHR as _,
        b"clRetainCommandBufferKHR" => command_buffer::clRetainCommandBufferKHR as _,
        b"clReleaseCommandBufferKHR" => command_buffer::clReleaseCommandBufferKHR as _,
        b"clEnqueueCommandBufferKHR" => command_buffer::clEnqueueCommandBufferKHR as _,
        b"clGetCommandBufferInfoKHR" => command_buffer::clGetCommandBufferInfoKHR as _,
        b"clCommandBarrierWithWaitListKHR" => command_buffer::clCommandBarrierWithWaitListKHR as _,
        b"clCommandCopyBufferKHR" => buffer_commands::clCommandCopyBufferKHR as _,
        b"clCommandCopyBufferRectKHR" => buffer_commands::clCommandCopyBufferRectKHR as _,
        b"clCommandFillBufferKHR" => buffer_commands::clCommandFillBufferKHR as _,
        b"clCommandCopyBufferToImageKHR" => image_commands::clCommandCopyBufferToImageKHR as _,
        b"clCommandCopyImageKHR" => image_commands::clCommandCopyImageKHR as _,
        b"clCommandCopyImageToBufferKHR" => image_commands::clCommandCopyImageToBufferKHR as _,
        b"clCommandFillImageKHR" => image_commands::clCommandFillImageKHR as _,
        b"clCommandNDRangeKernelKHR" => ndrange::clCommandNDRangeKernelKHR as _,
        b"clCommandSVMMemcpyKHR" => svm::clCommandSVMMemcpyKHR as _,
        b"clCommandSVMMemFillKHR" => svm::clCommandSVMMemFillKHR as _,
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

/// `cl_khr_external_memory`: takes imported objects from their other users.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueAcquireExternalMemObjectsKHR(
    command_queue: cl_command_queue,
    num_objects: cl_uint,
    mem_objects: *const cl_mem,
    num_events: cl_uint,
    events: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    let kind = sys::CL_COMMAND_ACQUIRE_EXTERNAL_MEM_OBJECTS_KHR;
    // SAFETY: the application's pointers are as the specification says.
    entry(|| unsafe {
        let call = Enqueue::new(kind, command_queue, num_events, events, event)?;
        external::hand_over(call, optional_list(mem_objects, num_objects))
    })
}

/// `cl_khr_external_memory`: gives them back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueReleaseExternalMemObjectsKHR(
    command_queue: cl_command_queue,
    num_objects: cl_uint,
    mem_objects: *const cl_mem,
    num_events: cl_uint,
    events: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    let kind = sys::CL_COMMAND_RELEASE_EXTERNAL_MEM_OBJECTS_KHR;
    // SAFETY: the application's pointers are as the specification says.
    entry(|| unsafe {
        let call = Enqueue::new(kind, command_queue, num_events, events, event)?;
        external::hand_over(call, optional_list(mem_objects, num_objects))
    })
}

/// `cl_intel_va_api_media_sharing`: the devices that can share the surfaces of a `VADisplay`. The
/// extension's constants are in `CL/cl_va_api_media_sharing_intel.h`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetDeviceIDsFromVA_APIMediaAdapterINTEL(
    platform: cl_platform_id,
    media_adapter_type: cl_uint,
    media_adapter: *mut c_void,
    media_adapter_set: cl_uint,
    num_entries: cl_uint,
    devices: *mut cl_device_id,
    num_devices: *mut cl_uint,
) -> cl_int {
    // SAFETY: the application's pointers are as the specification says.
    entry(|| unsafe {
        let found =
            va_api::devices_for(platform, media_adapter_type, media_adapter, media_adapter_set)?;
        store_handles(&found, num_entries, devices, num_devices)?;
        require(!found.is_empty(), ClError::DeviceNotFound)
    })
}

/// `cl_intel_va_api_media_sharing`: an image of a plane of an NV12 or P010 surface.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateFromVA_APIMediaSurfaceINTEL(
    context: cl_context,
    flags: cl_mem_flags,
    surface: *mut cl_uint,
    plane: cl_uint,
    errcode_ret: *mut cl_int,
) -> cl_mem {
    // SAFETY: each pointer is null or valid.
    unsafe { creation(|| va_api::create_image(context, flags, surface, plane)).report(errcode_ret) }
}

/// `cl_intel_va_api_media_sharing`: takes such images from VA-API.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueAcquireVA_APIMediaSurfacesINTEL(
    command_queue: cl_command_queue,
    num_objects: cl_uint,
    mem_objects: *const cl_mem,
    num_events: cl_uint,
    events: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    let kind = va_api::COMMAND_ACQUIRE;
    // SAFETY: the application's pointers are as the specification says.
    entry(|| unsafe {
        let call = Enqueue::new(kind, command_queue, num_events, events, event)?;
        va_api::hand_over(call, optional_list(mem_objects, num_objects), true)
    })
}

/// `cl_intel_va_api_media_sharing`: gives them back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueReleaseVA_APIMediaSurfacesINTEL(
    command_queue: cl_command_queue,
    num_objects: cl_uint,
    mem_objects: *const cl_mem,
    num_events: cl_uint,
    events: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    let kind = va_api::COMMAND_RELEASE;
    // SAFETY: the application's pointers are as the specification says.
    entry(|| unsafe {
        let call = Enqueue::new(kind, command_queue, num_events, events, event)?;
        va_api::hand_over(call, optional_list(mem_objects, num_objects), false)
    })
}

/// The start of a dma-buf.
#[repr(C)]
pub struct cl_import_buffer_info_intel {
    /// The dma-buf. It stays the caller's.
    pub fd: c_int,
    /// The size of the buffer.
    pub size: c_int,
}

/// An image in a dma-buf, tiled as the kernel has it.
#[repr(C)]
pub struct cl_import_image_info_intel {
    /// The dma-buf. It stays the caller's.
    pub fd: c_int,
    /// Ignored: the kernel knows the size of a dma-buf.
    pub size: c_int,
    /// `CL_MEM_OBJECT_IMAGE2D`.
    pub r#type: cl_mem_object_type,
    pub fmt: cl_image_format,
    /// The byte at which it starts.
    pub offset: u32,
    pub width: u32,
    pub height: u32,
    pub row_pitch: u32,
}

/// A 2D image in a buffer object that has a global name, tiled as the kernel has it.
#[repr(C)]
pub struct cl_libva_image {
    /// The name, as `vaAcquireBufferHandle` or `GEM_FLINK` gives it.
    pub bo_name: c_uint,
    /// The byte at which it starts.
    pub offset: u32,
    pub width: u32,
    pub height: u32,
    pub fmt: cl_image_format,
    pub row_pitch: u32,
    pub reserved: [u32; 8],
}

/// Beignet's: a buffer on a dma-buf.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateBufferFromFdINTEL(
    context: cl_context,
    info: *const cl_import_buffer_info_intel,
    errcode_ret: *mut cl_int,
) -> cl_mem {
    // SAFETY: each pointer is null or valid.
    unsafe { creation(|| beignet::buffer_from_fd(context, info.as_ref())).report(errcode_ret) }
}

/// Beignet's: an image in a dma-buf.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateImageFromFdINTEL(
    context: cl_context,
    info: *const cl_import_image_info_intel,
    errcode_ret: *mut cl_int,
) -> cl_mem {
    // SAFETY: each pointer is null or valid.
    unsafe { creation(|| beignet::image_from_fd(context, info.as_ref())).report(errcode_ret) }
}

/// Beignet's: a buffer of all the buffer object that has a global name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateBufferFromLibvaIntel(
    context: cl_context,
    bo_name: c_uint,
    errcode_ret: *mut cl_int,
) -> cl_mem {
    // SAFETY: each pointer is null or valid.
    unsafe { creation(|| beignet::buffer_from_name(context, bo_name)).report(errcode_ret) }
}

/// Beignet's: an image in such a buffer object.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateImageFromLibvaIntel(
    context: cl_context,
    info: *const cl_libva_image,
    errcode_ret: *mut cl_int,
) -> cl_mem {
    // SAFETY: each pointer is null or valid.
    unsafe { creation(|| beignet::image_from_name(context, info.as_ref())).report(errcode_ret) }
}

/// Beignet's: makes a dma-buf of a buffer or image. The caller closes `fd`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetMemObjectFdIntel(
    context: cl_context,
    memobj: cl_mem,
    fd: *mut c_int,
) -> cl_int {
    // SAFETY: the pointer is null or writable.
    entry(|| beignet::export(context, memobj, unsafe { fd.as_mut() }))
}

/// `cl_intel_accelerator`: makes an accelerator. The one type is that of motion estimation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateAcceleratorINTEL(
    context: cl_context,
    accelerator_type: cl_accelerator_type_intel,
    descriptor_size: usize,
    descriptor: *const c_void,
    errcode_ret: *mut cl_int,
) -> cl_accelerator_intel {
    // SAFETY: each pointer is null or valid.
    unsafe {
        creation(|| accelerator::create(context, accelerator_type, descriptor_size, descriptor))
            .report(errcode_ret)
    }
}

/// `cl_intel_accelerator`: adds a reference.
#[unsafe(no_mangle)]
pub extern "C" fn clRetainAcceleratorINTEL(accelerator: cl_accelerator_intel) -> cl_int {
    entry(|| Handle::<Accelerator>::get(accelerator)?.retain().map(drop))
}

/// `cl_intel_accelerator`: gives up a reference.
#[unsafe(no_mangle)]
pub extern "C" fn clReleaseAcceleratorINTEL(accelerator: cl_accelerator_intel) -> cl_int {
    entry(|| Handle::<Accelerator>::get(accelerator)?.release())
}

/// `cl_intel_accelerator`: describes an accelerator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetAcceleratorInfoINTEL(
    accelerator: cl_accelerator_intel,
    param_name: cl_accelerator_info_intel,
    param_value_size: usize,
    param_value: *mut c_void,
    param_value_size_ret: *mut usize,
) -> cl_int {
    // SAFETY: the application's pointers are as the specification says.
    let info = unsafe { Info::new(param_value_size, param_value, param_value_size_ret) };
    entry(|| accelerator::describe(accelerator, param_name, info))
}
