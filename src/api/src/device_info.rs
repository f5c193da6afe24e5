//! `clGetDeviceInfo`.

use std::ptr;

use cruller_core::driver::{Caps, DeviceKind};
use cruller_core::{Compiler, PRINTF_BYTES};
use opencl_sys::{
    self as sys, cl_bitfield, cl_command_queue_properties, cl_device_atomic_capabilities,
    cl_device_exec_capabilities, cl_device_fp_config, cl_device_id, cl_device_info,
    cl_device_local_mem_type, cl_device_mem_cache_type, cl_device_partition_property,
    cl_device_type, cl_platform_id, cl_uint, cl_ulong, cl_version,
};

use crate::device::{device, device_type};
use crate::error::{ClError, Result};
use crate::il;
use crate::image_format::has_read_write_images;
use crate::info::{Info, query};
use crate::platform::{self, EXTENSION_VERSION, platform};
use crate::queue::HOST_QUEUE_PROPERTIES;

query!(clGetDeviceInfo(name: cl_device_info) => device_info);

fn device_info(handle: cl_device_id, name: cl_device_info, info: Info) -> Result<()> {
    let device = device(handle)?;
    let caps = device.caps();
    match name {
        sys::CL_DEVICE_TYPE => info.value::<cl_device_type>(device_type(device)),
        sys::CL_DEVICE_NAME => info.text(&caps.name),
        sys::CL_DEVICE_VENDOR => info.text(&caps.vendor),
        sys::CL_DEVICE_VENDOR_ID => info.value::<cl_uint>(caps.vendor_id),
        sys::CL_DEVICE_PLATFORM => info.value::<cl_platform_id>(platform()?),
        sys::CL_DEVICE_PROFILE => info.text("FULL_PROFILE"),
        sys::CL_DEVICE_VERSION => info.text(platform::VERSION),
        sys::CL_DEVICE_NUMERIC_VERSION => info.value::<cl_version>(platform::NUMERIC_VERSION),
        sys::CL_DRIVER_VERSION => info.text(driver_version()),
        // The specification fixes the form, and has no value for a device that has passed none.
        sys::CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => info.text("v0000-01-01-00"),
        sys::CL_DEVICE_AVAILABLE => info.flag(device.is_available()),
        sys::CL_DEVICE_COMPILER_AVAILABLE | sys::CL_DEVICE_LINKER_AVAILABLE => info.flag(true),
        sys::CL_DEVICE_REFERENCE_COUNT => info.value::<cl_uint>(1),
        sys::CL_DEVICE_EXTENSIONS => info.text(extensions(caps).collect::<Vec<_>>().join(" ")),
        sys::CL_DEVICE_EXTENSIONS_WITH_VERSION => {
            info.versions(extensions(caps).map(|name| (name, EXTENSION_VERSION)))
        }

        sys::CL_DEVICE_MAX_COMPUTE_UNITS => info.value::<cl_uint>(caps.compute_units),
        sys::CL_DEVICE_MAX_CLOCK_FREQUENCY => info.value::<cl_uint>(caps.clock_mhz),
        sys::CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => info.value::<cl_uint>(3),
        sys::CL_DEVICE_MAX_WORK_ITEM_SIZES => info.list::<usize>(&[caps.max_group_size; 3]),
        sys::CL_DEVICE_MAX_WORK_GROUP_SIZE => info.value::<usize>(caps.max_group_size),
        // Neither kind of device runs more work-items side by side.
        sys::CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => info.value::<usize>(16),
        sys::CL_DEVICE_EXECUTION_CAPABILITIES => {
            info.value::<cl_device_exec_capabilities>(sys::CL_EXEC_KERNEL)
        }
        sys::CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => {
            info.value::<cl_command_queue_properties>(HOST_QUEUE_PROPERTIES)
        }
        sys::CL_DEVICE_PROFILING_TIMER_RESOLUTION => info.value::<usize>(caps.timer_resolution_ns),
        sys::CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => info.flag(true),
        _ => memory_info(caps, name, info),
    }
}

fn memory_info(caps: &Caps, name: cl_device_info, info: Info) -> Result<()> {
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

        sys::CL_DEVICE_IMAGE_SUPPORT => info.flag(true),
        sys::CL_DEVICE_IMAGE2D_MAX_WIDTH | sys::CL_DEVICE_IMAGE2D_MAX_HEIGHT => {
            info.value::<usize>(images.max_2d)
        }
        sys::CL_DEVICE_IMAGE3D_MAX_WIDTH
        | sys::CL_DEVICE_IMAGE3D_MAX_HEIGHT
        | sys::CL_DEVICE_IMAGE3D_MAX_DEPTH => info.value::<usize>(images.max_3d),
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

fn language_info(caps: &Caps, name: cl_device_info, info: Info) -> Result<()> {
    const IEEE: cl_device_fp_config =
        sys::CL_FP_INF_NAN | sys::CL_FP_ROUND_TO_NEAREST | sys::CL_FP_FMA;
    const RELAXED_IN_GROUP: cl_device_atomic_capabilities =
        sys::CL_DEVICE_ATOMIC_ORDER_RELAXED | sys::CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP;
    let language = &caps.target.language;
    let has = |extension: &str| language.extensions.iter().any(|it| it == extension);
    let when = |present: bool, bits: cl_bitfield| if present { bits } else { 0 };
    let width = |present: bool, bytes: u32| {
        if present { (caps.vector_bytes / bytes).clamp(1, 16) } else { 0 }
    };
    match name {
        sys::CL_DEVICE_OPENCL_C_VERSION => info.text("OpenCL C 1.2 Cruller"),
        sys::CL_DEVICE_OPENCL_C_ALL_VERSIONS => info.versions(
            [(1, 0), (1, 1), (1, 2), (3, 0)]
                .map(|(major, minor)| ("OpenCL C", sys::make_version(major, minor, 0))),
        ),
        sys::CL_DEVICE_IL_VERSION => info.text(il::versions_as_text()),
        sys::CL_DEVICE_ILS_WITH_VERSION => info.versions(il::versions()),
        sys::CL_DEVICE_SPIR_VERSIONS => info.text("1.2"),
        sys::CL_DEVICE_OPENCL_C_FEATURES => info
            .versions(language.features.iter().map(|name| (&**name, sys::make_version(3, 0, 0)))),

        sys::CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR | sys::CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR => {
            info.value::<cl_uint>(width(true, 1))
        }
        sys::CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT | sys::CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT => {
            info.value::<cl_uint>(width(true, 2))
        }
        sys::CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT
        | sys::CL_DEVICE_NATIVE_VECTOR_WIDTH_INT
        | sys::CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
        | sys::CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => info.value::<cl_uint>(width(true, 4)),
        sys::CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG | sys::CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG => {
            info.value::<cl_uint>(width(true, 8))
        }
        sys::CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        | sys::CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => {
            info.value::<cl_uint>(width(has("cl_khr_fp64"), 8))
        }
        sys::CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | sys::CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => {
            info.value::<cl_uint>(width(has("cl_khr_fp16"), 2))
        }

        sys::CL_DEVICE_SINGLE_FP_CONFIG => info.value::<cl_device_fp_config>(
            IEEE | when(caps.float.denormals, sys::CL_FP_DENORM)
                | when(
                    caps.float.correctly_rounded_divide_sqrt,
                    sys::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
                ),
        ),
        // The rounding modes were required of doubles before OpenCL 2.0, and conversions have them.
        sys::CL_DEVICE_DOUBLE_FP_CONFIG => info.value::<cl_device_fp_config>(when(
            has("cl_khr_fp64"),
            IEEE | sys::CL_FP_DENORM | sys::CL_FP_ROUND_TO_ZERO | sys::CL_FP_ROUND_TO_INF,
        )),
        sys::CL_DEVICE_HALF_FP_CONFIG => {
            info.value::<cl_device_fp_config>(when(has("cl_khr_fp16"), IEEE))
        }

        // From here on, the least that the full profile asks for.
        sys::CL_DEVICE_MAX_PARAMETER_SIZE => info.value::<usize>(1024),
        sys::CL_DEVICE_MAX_CONSTANT_ARGS => info.value::<cl_uint>(8),
        sys::CL_DEVICE_MAX_READ_IMAGE_ARGS => info.value::<cl_uint>(128),
        sys::CL_DEVICE_MAX_WRITE_IMAGE_ARGS => info.value::<cl_uint>(64),
        sys::CL_DEVICE_MAX_SAMPLERS => info.value::<cl_uint>(16),
        sys::CL_DEVICE_PRINTF_BUFFER_SIZE => info.value::<usize>(PRINTF_BYTES),
        sys::CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => {
            info.value::<cl_device_atomic_capabilities>(RELAXED_IN_GROUP)
        }
        sys::CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => info.value::<cl_device_atomic_capabilities>(
            RELAXED_IN_GROUP | sys::CL_DEVICE_ATOMIC_ORDER_ACQ_REL,
        ),
        _ => absent_feature_info(name, info),
    }
}

/// What the specification has a device say of the optional features that it lacks.
fn absent_feature_info(name: cl_device_info, info: Info) -> Result<()> {
    match name {
        sys::CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT
        | sys::CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT
        | sys::CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT
        | sys::CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS
        | sys::CL_DEVICE_PIPE_SUPPORT => info.flag(false),
        sys::CL_DEVICE_MAX_PIPE_ARGS
        | sys::CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS
        | sys::CL_DEVICE_PIPE_MAX_PACKET_SIZE
        | sys::CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | sys::CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | sys::CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | sys::CL_DEVICE_MAX_ON_DEVICE_EVENTS
        | sys::CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | sys::CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | sys::CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT
        | sys::CL_DEVICE_MAX_NUM_SUB_GROUPS
        | sys::CL_DEVICE_PARTITION_MAX_SUB_DEVICES => info.value::<cl_uint>(0),
        sys::CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE
        | sys::CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => info.value::<usize>(0),
        sys::CL_DEVICE_SVM_CAPABILITIES
        | sys::CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES
        | sys::CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES
        | sys::CL_DEVICE_PARTITION_AFFINITY_DOMAIN => info.value::<cl_bitfield>(0),
        sys::CL_DEVICE_PARTITION_PROPERTIES | sys::CL_DEVICE_PARTITION_TYPE => {
            info.value::<cl_device_partition_property>(0)
        }
        sys::CL_DEVICE_PARENT_DEVICE => info.value::<cl_device_id>(ptr::null_mut()),
        sys::CL_DEVICE_BUILT_IN_KERNELS => info.text(""),
        sys::CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => info.versions([]),
        _ => Err(ClError::InvalidValue),
    }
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
