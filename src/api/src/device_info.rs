//! `clGetDeviceInfo`.

use std::ptr;

use cruller_core::Compiler;
use cruller_core::driver::{Caps, DeviceKind};
use opencl_sys::{
    self as sys, cl_bitfield, cl_command_queue_properties, cl_device_exec_capabilities,
    cl_device_id, cl_device_info, cl_device_local_mem_type, cl_device_mem_cache_type,
    cl_device_partition_property, cl_device_type, cl_platform_id, cl_uint, cl_ulong, cl_version,
};

use crate::device::{CoreDevice, Device, device_type};
use crate::error::Result;
use crate::external::{handle_types, imports_dma_bufs};
use crate::handle::Handle;
use crate::image_format::has_read_write_images;
use crate::info::{Info, query, when};
use crate::language_info::language_info;
use crate::native::runs_native_kernels;
use crate::platform::{platform, version_text, with_revision};
use crate::queue::HOST_QUEUE_PROPERTIES;
use crate::{motion, sub_device, usm};

query!(clGetDeviceInfo(name: cl_device_info) => device_info);

fn device_info(handle: cl_device_id, name: cl_device_info, info: Info) -> Result<()> {
    let handle = Handle::<Device>::get(handle)?;
    let (device, caps) = (handle.core, handle.core.caps());
    match name {
        sys::CL_DEVICE_TYPE => info.value::<cl_device_type>(device_type(device)),
        sys::CL_DEVICE_NAME => info.text(&caps.name),
        sys::CL_DEVICE_VENDOR => info.text(&caps.vendor),
        sys::CL_DEVICE_VENDOR_ID => info.value::<cl_uint>(caps.vendor_id),
        sys::CL_DEVICE_PLATFORM => info.value::<cl_platform_id>(platform()?),
        sys::CL_DEVICE_PROFILE => info.text("FULL_PROFILE"),
        sys::CL_DEVICE_VERSION => info.text(version_text(version(caps))),
        sys::CL_DEVICE_NUMERIC_VERSION => info.value::<cl_version>(version(caps)),
        sys::CL_DRIVER_VERSION => info.text(driver_version()),
        // The specification fixes the form, and has no value for a device that has passed none.
        sys::CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => info.text("v0000-01-01-00"),
        sys::CL_DEVICE_AVAILABLE => info.flag(device.is_available()),
        sys::CL_DEVICE_COMPILER_AVAILABLE | sys::CL_DEVICE_LINKER_AVAILABLE => info.flag(true),
        sys::CL_DEVICE_UUID => info.list::<u8>(&device.uuid()),
        sys::CL_DRIVER_UUID => info.list::<u8>(&device.driver_uuid()),
        // Only Windows has these.
        sys::CL_DEVICE_LUID_VALID => info.flag(false),
        sys::CL_DEVICE_LUID => info.list::<u8>(&[0; 8]),
        sys::CL_DEVICE_NODE_MASK => info.value::<cl_uint>(0),
        sys::CL_DEVICE_EXTENSIONS => info.text(extensions(caps).collect::<Vec<_>>().join(" ")),
        sys::CL_DEVICE_EXTENSIONS_WITH_VERSION => {
            info.versions(extensions(caps).map(with_revision))
        }

        sys::CL_DEVICE_MAX_COMPUTE_UNITS => info.value::<cl_uint>(caps.compute_units),
        sys::CL_DEVICE_MAX_CLOCK_FREQUENCY => info.value::<cl_uint>(caps.clock_mhz),
        sys::CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => info.value::<cl_uint>(3),
        sys::CL_DEVICE_MAX_WORK_ITEM_SIZES => info.list::<usize>(&[caps.max_group_size; 3]),
        sys::CL_DEVICE_MAX_WORK_GROUP_SIZE => info.value::<usize>(caps.max_group_size),
        // Neither kind of device runs more work-items side by side.
        sys::CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => info.value::<usize>(16),
        sys::CL_DEVICE_EXECUTION_CAPABILITIES => {
            let native = when(runs_native_kernels(caps), sys::CL_EXEC_NATIVE_KERNEL);
            info.value::<cl_device_exec_capabilities>(sys::CL_EXEC_KERNEL | native)
        }
        sys::CL_DEVICE_BUILT_IN_KERNELS => info.text(motion::KERNEL_NAME),
        sys::CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => {
            info.versions([(motion::KERNEL_NAME, sys::make_version(1, 0, 0))])
        }
        sys::CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => {
            info.value::<cl_bitfield>(sys::CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR)
        }
        sys::CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => info.value::<cl_bitfield>(0),
        sys::CL_DEVICE_QUEUE_ON_HOST_PROPERTIES
        | sys::CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => {
            info.value::<cl_command_queue_properties>(HOST_QUEUE_PROPERTIES)
        }
        sys::CL_DEVICE_PROFILING_TIMER_RESOLUTION => info.value::<usize>(caps.timer_resolution_ns),
        sys::CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => info.flag(true),
        _ => partition_info(&handle, name, info),
    }
}

fn partition_info(device: &Handle<Device>, name: cl_device_info, info: Info) -> Result<()> {
    let partition = device.partition.as_ref();
    match name {
        sys::CL_DEVICE_REFERENCE_COUNT => {
            info.value::<cl_uint>(partition.map_or(1, |_| device.reference_count()))
        }
        sys::CL_DEVICE_PARENT_DEVICE => {
            info.value::<cl_device_id>(partition.map_or(ptr::null_mut(), |it| it.parent.raw()))
        }
        sys::CL_DEVICE_PARTITION_TYPE => {
            info.list::<cl_device_partition_property>(partition.map_or(&[0], |it| &it.properties))
        }
        sys::CL_DEVICE_PARTITION_PROPERTIES => {
            info.list::<cl_device_partition_property>(sub_device::schemes(device.core))
        }
        sys::CL_DEVICE_PARTITION_MAX_SUB_DEVICES => info.value::<cl_uint>(device.core.max_parts()),
        sys::CL_DEVICE_PARTITION_AFFINITY_DOMAIN => info.value::<cl_bitfield>(0),
        _ => memory_info(device.core, name, info),
    }
}

fn memory_info(device: CoreDevice, name: cl_device_info, info: Info) -> Result<()> {
    let (caps, svm) = (device.caps(), device.svm());
    let images = &caps.images;
    match name {
        sys::CL_DEVICE_ADDRESS_BITS => info.value::<cl_uint>(64),
        sys::CL_DEVICE_ENDIAN_LITTLE | sys::CL_DEVICE_HOST_UNIFIED_MEMORY => info.flag(true),
        sys::CL_DEVICE_ERROR_CORRECTION_SUPPORT => info.flag(false),
        sys::CL_DEVICE_GLOBAL_MEM_SIZE => info.value::<cl_ulong>(caps.global_bytes),
        sys::CL_DEVICE_MAX_MEM_ALLOC_SIZE | sys::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => {
            info.value::<cl_ulong>(caps.max_alloc_bytes)
        }
        sys::CL_DEVICE_MEM_BASE_ADDR_ALIGN => info.value::<cl_uint>(Caps::BASE_ALIGN as u32 * 8),
        sys::CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => info.value::<cl_uint>(Caps::BASE_ALIGN as u32),
        sys::CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => {
            info.value::<cl_device_mem_cache_type>(sys::CL_READ_WRITE_CACHE)
        }
        sys::CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => info.value::<cl_uint>(64),
        sys::CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => info.value::<cl_ulong>(caps.cache_bytes),
        sys::CL_DEVICE_LOCAL_MEM_TYPE => info.value::<cl_device_local_mem_type>(match caps.kind {
            DeviceKind::Cpu => sys::CL_GLOBAL,
            DeviceKind::Gpu => sys::CL_LOCAL,
        }),
        sys::CL_DEVICE_LOCAL_MEM_SIZE => info.value::<cl_ulong>(caps.local_bytes.into()),
        sys::CL_DEVICE_SVM_CAPABILITIES => info.value::<cl_bitfield>(
            when(svm.coarse_buffers, sys::CL_DEVICE_SVM_COARSE_GRAIN_BUFFER)
                | when(svm.fine_buffers, sys::CL_DEVICE_SVM_FINE_GRAIN_BUFFER)
                | when(svm.system, sys::CL_DEVICE_SVM_FINE_GRAIN_SYSTEM)
                | when(svm.atomics, sys::CL_DEVICE_SVM_ATOMICS),
        ),

        sys::CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL
        | sys::CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL
        | sys::CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL
        | sys::CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL
        | sys::CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL
            if usm::has_usm(device) =>
        {
            info.value::<cl_bitfield>(usm::capabilities(device, name))
        }
        // An image is linear unless the kernel knows its memory to be tiled.
        sys::CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR
        | sys::CL_DEVICE_EXTERNAL_MEMORY_IMPORT_ASSUME_LINEAR_IMAGES_HANDLE_TYPES_KHR
            if imports_dma_bufs(device) =>
        {
            info.list::<cl_uint>(handle_types(&[device]))
        }

        sys::CL_DEVICE_IMAGE_SUPPORT => info.flag(true),
        sys::CL_DEVICE_IMAGE2D_MAX_WIDTH | sys::CL_DEVICE_IMAGE2D_MAX_HEIGHT => {
            info.value::<usize>(images.max_2d)
        }
        sys::CL_DEVICE_IMAGE3D_MAX_WIDTH
        | sys::CL_DEVICE_IMAGE3D_MAX_HEIGHT
        | sys::CL_DEVICE_IMAGE3D_MAX_DEPTH => info.value::<usize>(images.max_3d),
        sys::CL_DEVICE_PLANAR_YUV_MAX_WIDTH_INTEL => info.value::<usize>(images.max_planar()[0]),
        sys::CL_DEVICE_PLANAR_YUV_MAX_HEIGHT_INTEL => info.value::<usize>(images.max_planar()[1]),
        sys::CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => info.value::<usize>(images.max_layers),
        sys::CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => info.value::<usize>(images.max_buffer_texels),
        // These count texels, of which the smallest is a byte.
        sys::CL_DEVICE_IMAGE_PITCH_ALIGNMENT | sys::CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => {
            info.value::<cl_uint>(images.row_pitch_align as cl_uint)
        }
        sys::CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => {
            info.value::<cl_uint>(if has_read_write_images(caps) { 64 } else { 0 })
        }
        _ => language_info(caps, name, info),
    }
}

/// The newest version of OpenCL whose requirements a device meets. 3.0 leaves all optional that
/// any device lacks, and what 3.1 adds beside the language is the same for every device.
fn version(caps: &Caps) -> cl_version {
    sys::make_version(3, caps.target.language.meets_3_1().into(), 0)
}

fn extensions(caps: &Caps) -> impl Iterator<Item = &str> {
    caps.target.language.extensions.iter().map(String::as_str)
}

/// Applications key their own caches of binaries on this, so it changes with the compiler.
fn driver_version() -> String {
    let build = Compiler::shared()
        .identity()
        .iter()
        .take(4)
        .fold(0, |sum, &byte| sum << 8 | u32::from(byte));
    format!("{}+{build:08x}", env!("CARGO_PKG_VERSION"))
}
