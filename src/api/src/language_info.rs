//! The queries of `clGetDeviceInfo` that tell what a kernel may use. The optional parts follow from
//! the compiler's list of features, and so always agree with a kernel's macros.

use cruller_core::driver::Caps;
use cruller_core::{DeviceQueue, PRINTF_BYTES, SpirV};
use opencl_sys::{
    self as sys, cl_bitfield, cl_bool, cl_device_atomic_capabilities, cl_device_fp_config,
    cl_device_info, cl_uint, cl_version,
};

use crate::device_queue::has_device_queues;
use crate::error::{ClError, Result};
use crate::il;
use crate::image_format::has_read_write_images;
use crate::info::{Info, when};
use crate::pipe::MAX_PACKET_BYTES;
use crate::queue::HOST_QUEUE_PROPERTIES;

/// The size of the largest program-scope variable that is promised.
const MAX_VARIABLE_BYTES: usize = 1 << 20;
/// The work-items of the narrowest sub-group that a back end makes.
const LEAST_SUB_GROUP: usize = 8;

pub fn has_sub_groups(caps: &Caps) -> bool {
    caps.target.language.has("__opencl_c_subgroups")
}

pub fn language_info(caps: &Caps, name: cl_device_info, info: Info) -> Result<()> {
    const IEEE: cl_device_fp_config =
        sys::CL_FP_INF_NAN | sys::CL_FP_ROUND_TO_NEAREST | sys::CL_FP_FMA;
    let language = &caps.target.language;
    let has = |name: &str| language.has(name);
    // The newest version of which the device has every part.
    let (major, minor) = if language.meets_2_0() { (2, 0) } else { (1, 2) };
    match name {
        sys::CL_DEVICE_OPENCL_C_VERSION => info.text(format!("OpenCL C {major}.{minor} Cruller")),
        sys::CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => {
            info.value::<cl_version>(sys::make_version(major, minor, 0))
        }
        sys::CL_DEVICE_OPENCL_C_ALL_VERSIONS => info.versions(
            [(1, 0), (1, 1), (1, 2)]
                .into_iter()
                .chain(language.meets_2_0().then_some((2, 0)))
                .chain([(3, 0)])
                .chain(language.meets_3_1().then_some((3, 1)))
                .map(|(major, minor)| ("OpenCL C", sys::make_version(major, minor, 0))),
        ),
        sys::CL_DEVICE_IL_VERSION => info.text(il::versions_as_text()),
        sys::CL_DEVICE_ILS_WITH_VERSION => info.versions(il::versions()),
        sys::CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS => info.names(SpirV::INSTRUCTION_SETS),
        sys::CL_DEVICE_SPIRV_EXTENSIONS => info.names(&SpirV::extensions(language)),
        sys::CL_DEVICE_SPIRV_CAPABILITIES => info.list::<cl_uint>(&SpirV::capabilities(language)),
        sys::CL_DEVICE_SPIR_VERSIONS => info.text("1.2"),
        sys::CL_DEVICE_OPENCL_C_FEATURES => info
            .versions(language.features.iter().map(|name| (&**name, sys::make_version(3, 0, 0)))),

        // On every device a work-item is one SIMD lane. Programs that follow a wider hint only make
        // their kernels longer, and slower to compile.
        sys::CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR
        | sys::CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR
        | sys::CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT
        | sys::CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT
        | sys::CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT
        | sys::CL_DEVICE_NATIVE_VECTOR_WIDTH_INT
        | sys::CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG
        | sys::CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG
        | sys::CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
        | sys::CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => info.value::<cl_uint>(1),
        sys::CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        | sys::CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => {
            info.value::<cl_uint>(has("cl_khr_fp64").into())
        }
        sys::CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | sys::CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => {
            info.value::<cl_uint>(has("cl_khr_fp16").into())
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
            info.value::<cl_device_fp_config>(when(has("cl_khr_fp16"), IEEE | sys::CL_FP_DENORM))
        }

        // From here on, the least that the full profile asks for.
        sys::CL_DEVICE_MAX_PARAMETER_SIZE => info.value::<usize>(1024),
        sys::CL_DEVICE_MAX_CONSTANT_ARGS => info.value::<cl_uint>(8),
        sys::CL_DEVICE_MAX_READ_IMAGE_ARGS => info.value::<cl_uint>(128),
        sys::CL_DEVICE_MAX_WRITE_IMAGE_ARGS => info.value::<cl_uint>(64),
        sys::CL_DEVICE_MAX_SAMPLERS => info.value::<cl_uint>(16),
        sys::CL_DEVICE_PRINTF_BUFFER_SIZE => info.value::<usize>(PRINTF_BYTES),
        _ => optional_feature_info(caps, name, info),
    }
}

fn optional_feature_info(caps: &Caps, name: cl_device_info, info: Info) -> Result<()> {
    let has = |name: &str| caps.target.language.has(name);
    let atomics = sys::CL_DEVICE_ATOMIC_ORDER_RELAXED
        | when(has("__opencl_c_atomic_order_acq_rel"), sys::CL_DEVICE_ATOMIC_ORDER_ACQ_REL)
        | when(has("__opencl_c_atomic_order_seq_cst"), sys::CL_DEVICE_ATOMIC_ORDER_SEQ_CST)
        | sys::CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
        | when(has("__opencl_c_atomic_scope_device"), sys::CL_DEVICE_ATOMIC_SCOPE_DEVICE)
        | when(has("__opencl_c_atomic_scope_all_devices"), sys::CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES);
    match name {
        sys::CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => {
            info.value::<cl_device_atomic_capabilities>(atomics)
        }
        // A fence for one work-item orders its writes to an image before its reads.
        sys::CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => info.value::<cl_device_atomic_capabilities>(
            atomics
                | sys::CL_DEVICE_ATOMIC_ORDER_ACQ_REL
                | when(has_read_write_images(caps), sys::CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM),
        ),
        // 0 stands for the type's own alignment.
        sys::CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | sys::CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | sys::CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => info.value::<cl_uint>(0),

        sys::CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => info.flag(true),
        sys::CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            info.flag(has("__opencl_c_work_group_collective_functions"))
        }
        sys::CL_DEVICE_MAX_NUM_SUB_GROUPS => info.value::<cl_uint>(when(
            has_sub_groups(caps),
            caps.max_group_size.div_ceil(LEAST_SUB_GROUP) as cl_uint,
        )),
        sys::CL_DEVICE_SUB_GROUP_SIZES_INTEL => {
            info.list::<usize>(caps.target.isa.sub_group_sizes())
        }
        sys::CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => info.flag(has("cl_khr_subgroups")),
        sys::CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => {
            info.flag(has("__opencl_c_generic_address_space"))
        }
        sys::CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE
        | sys::CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => info.value::<usize>(when(
            has("__opencl_c_program_scope_global_variables"),
            MAX_VARIABLE_BYTES,
        )),

        sys::CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES => info.value::<cl_bitfield>(
            when(
                has("__opencl_c_integer_dot_product_input_4x8bit"),
                sys::CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT,
            ) | when(
                has("__opencl_c_integer_dot_product_input_4x8bit_packed"),
                sys::CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED,
            ),
        ),
        // None of the six forms is faster than the arithmetic that it stands for.
        sys::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
        | sys::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED => {
            info.list::<cl_bool>(&[sys::CL_FALSE; 6])
        }

        sys::CL_DEVICE_PIPE_SUPPORT => info.flag(true),
        // Only the last of these three is a limit.
        sys::CL_DEVICE_MAX_PIPE_ARGS | sys::CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS => {
            info.value::<cl_uint>(16)
        }
        sys::CL_DEVICE_PIPE_MAX_PACKET_SIZE => info.value::<cl_uint>(MAX_PACKET_BYTES),
        _ => device_queue_info(has_device_queues(caps), name, info),
    }
}

fn device_queue_info(has_queues: bool, name: cl_device_info, info: Info) -> Result<()> {
    const CAPABILITIES: cl_bitfield =
        sys::CL_DEVICE_QUEUE_SUPPORTED | sys::CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT;
    match name {
        sys::CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => {
            info.value::<cl_bitfield>(when(has_queues, CAPABILITIES))
        }
        sys::CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => {
            info.value::<cl_bitfield>(when(has_queues, HOST_QUEUE_PROPERTIES))
        }
        sys::CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE => {
            info.value::<cl_uint>(when(has_queues, DeviceQueue::PREFERRED_BYTES))
        }
        sys::CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE => {
            info.value::<cl_uint>(when(has_queues, DeviceQueue::MAX_BYTES))
        }
        // There is no limit.
        sys::CL_DEVICE_MAX_ON_DEVICE_QUEUES => info.value::<cl_uint>(when(has_queues, 64)),
        sys::CL_DEVICE_MAX_ON_DEVICE_EVENTS => {
            info.value::<cl_uint>(when(has_queues, DeviceQueue::EVENTS))
        }
        _ => Err(ClError::InvalidValue),
    }
}
