//! Describing kernels.

use cruller_binary::{Access, ArgKind, ImageType};
use opencl_sys::{
    self as sys, cl_bitfield, cl_context, cl_device_id, cl_kernel, cl_kernel_arg_access_qualifier,
    cl_kernel_arg_address_qualifier, cl_kernel_arg_info, cl_kernel_info, cl_kernel_work_group_info,
    cl_program, cl_uint, cl_ulong,
};

use crate::error::{ClError, Result, require};
use crate::handle::Handle;
use crate::info::{Info, query, when};
use crate::kernel::Kernel;
use crate::motion;

query!(clGetKernelInfo(name: cl_kernel_info) => kernel_info);

fn kernel_info(kernel: cl_kernel, name: cl_kernel_info, info: Info) -> Result<()> {
    let kernel = Handle::<Kernel>::get(kernel)?;
    let signature = kernel.core.signature();
    match name {
        sys::CL_KERNEL_FUNCTION_NAME => info.text(&signature.name),
        sys::CL_KERNEL_NUM_ARGS => info.value::<cl_uint>(signature.args.len() as cl_uint),
        sys::CL_KERNEL_REFERENCE_COUNT => info.value::<cl_uint>(kernel.reference_count()),
        sys::CL_KERNEL_CONTEXT => info.value::<cl_context>(kernel.program.context.raw()),
        sys::CL_KERNEL_PROGRAM => info.value::<cl_program>(kernel.program.raw()),
        sys::CL_KERNEL_ATTRIBUTES => info.text(&signature.attributes),
        _ => Err(ClError::InvalidValue),
    }
}

query!(clGetKernelWorkGroupInfo(device: cl_device_id, name: cl_kernel_work_group_info)
    => group_info);

fn group_info(
    kernel: cl_kernel,
    handle: cl_device_id,
    name: cl_kernel_work_group_info,
    info: Info,
) -> Result<()> {
    let kernel = Handle::<Kernel>::get(kernel)?;
    let (device, code) = kernel.code_for(handle)?;
    let (metadata, limits) = (code.metadata(), code.group_limits());
    let required =
        metadata.signature.required_group_size.unwrap_or_default().map(|size| size as usize);
    match name {
        sys::CL_KERNEL_WORK_GROUP_SIZE => info.value::<usize>(limits.max_size),
        sys::CL_KERNEL_COMPILE_WORK_GROUP_SIZE => info.list::<usize>(&required),
        sys::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
            info.value::<usize>(limits.preferred_multiple)
        }
        sys::CL_KERNEL_LOCAL_MEM_SIZE => {
            info.value::<cl_ulong>(kernel.core.local_bytes(code) as cl_ulong)
        }
        sys::CL_KERNEL_GLOBAL_WORK_SIZE if kernel.program.core.is_built_in() => {
            info.list::<usize>(&motion::largest_range(device.caps()))
        }
        sys::CL_KERNEL_PRIVATE_MEM_SIZE => info.value::<cl_ulong>(metadata.private_bytes.into()),
        sys::CL_KERNEL_SPILL_MEM_SIZE_INTEL => info.value::<cl_ulong>(metadata.code.spill_bytes()),
        _ => Err(ClError::InvalidValue),
    }
}

query!(clGetKernelArgInfo(index: cl_uint, name: cl_kernel_arg_info) => arg_info);

fn arg_info(kernel: cl_kernel, index: cl_uint, name: cl_kernel_arg_info, info: Info) -> Result<()> {
    let kernel = Handle::<Kernel>::get(kernel)?;
    let arg = kernel.core.signature().args.get(index as usize).ok_or(ClError::InvalidArgIndex)?;
    require(kernel.program.has_arg_info(), ClError::KernelArgInfoNotAvailable)?;
    match name {
        sys::CL_KERNEL_ARG_NAME => info.text(&arg.name),
        sys::CL_KERNEL_ARG_TYPE_NAME => info.text(&arg.type_name),
        sys::CL_KERNEL_ARG_ADDRESS_QUALIFIER => {
            info.value::<cl_kernel_arg_address_qualifier>(match arg.kind {
                ArgKind::Global | ArgKind::Image(_) | ArgKind::Pipe(_) => {
                    sys::CL_KERNEL_ARG_ADDRESS_GLOBAL
                }
                ArgKind::Constant => sys::CL_KERNEL_ARG_ADDRESS_CONSTANT,
                ArgKind::Local { .. } => sys::CL_KERNEL_ARG_ADDRESS_LOCAL,
                ArgKind::Value { .. } | ArgKind::Sampler | ArgKind::Queue => {
                    sys::CL_KERNEL_ARG_ADDRESS_PRIVATE
                }
            })
        }
        sys::CL_KERNEL_ARG_ACCESS_QUALIFIER => {
            info.value::<cl_kernel_arg_access_qualifier>(match arg.kind {
                ArgKind::Image(ImageType { access: Access::Read, .. })
                | ArgKind::Pipe(Access::Read) => sys::CL_KERNEL_ARG_ACCESS_READ_ONLY,
                ArgKind::Image(ImageType { access: Access::Write, .. })
                | ArgKind::Pipe(Access::Write) => sys::CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
                ArgKind::Image(ImageType { access: Access::ReadWrite, .. }) => {
                    sys::CL_KERNEL_ARG_ACCESS_READ_WRITE
                }
                _ => sys::CL_KERNEL_ARG_ACCESS_NONE,
            })
        }
        // opencl-sys declares this bit field as 32 bits.
        sys::CL_KERNEL_ARG_TYPE_QUALIFIER => info.value::<cl_bitfield>(cl_bitfield::from(
            when(arg.qualifiers.is_const, sys::CL_KERNEL_ARG_TYPE_CONST)
                | when(arg.qualifiers.is_restrict, sys::CL_KERNEL_ARG_TYPE_RESTRICT)
                | when(arg.qualifiers.is_volatile, sys::CL_KERNEL_ARG_TYPE_VOLATILE)
                | when(matches!(arg.kind, ArgKind::Pipe(_)), sys::CL_KERNEL_ARG_TYPE_PIPE),
        )),
        _ => Err(ClError::InvalidValue),
    }
}
