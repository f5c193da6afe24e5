//! `clGetKernelSubGroupInfo`. A sub-group is a run of work-items by linear local id, and only the
//! last of a group may be short.

use std::ffi::c_void;

use opencl_sys::{self as sys, cl_device_id, cl_int, cl_kernel, cl_kernel_sub_group_info};

use crate::entry::entry;
use crate::error::{ClError, Result, require};
use crate::handle::Handle;
use crate::info::Info;
use crate::kernel::Kernel;
use crate::language_info::has_sub_groups;
use crate::ndrange::allows_group;
use crate::pointers::items;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetKernelSubGroupInfo(
    kernel: cl_kernel,
    device: cl_device_id,
    name: cl_kernel_sub_group_info,
    input_size: usize,
    input: *const c_void,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    let words = |bytes: usize| {
        let count = bytes / size_of::<usize>();
        (bytes.is_multiple_of(size_of::<usize>()) && (1..=3).contains(&count)).then_some(count)
    };
    // SAFETY: the application's pointers are as the specification says.
    let (input, info) = unsafe {
        (
            words(input_size).and_then(|count| items(input.cast::<usize>(), count)),
            Info::new(size, value, size_ret),
        )
    };
    let axes = if value.is_null() {
        words(size).or(Some(3))
    } else {
        words(size.min(size_of::<[usize; 3]>()))
    };
    entry(|| sub_group_info(kernel, device, name, input, axes, info))
}

/// `input` is there if it has one to three sizes, and `axes` if the answer has room for as many.
fn sub_group_info(
    kernel: cl_kernel,
    device: cl_device_id,
    name: cl_kernel_sub_group_info,
    input: Option<&[usize]>,
    axes: Option<usize>,
    info: Info,
) -> Result<()> {
    let kernel = Handle::<Kernel>::get(kernel)?;
    let (device, code) = kernel.code_for(device)?;
    require(has_sub_groups(device.caps()), ClError::InvalidOperation)?;
    let (metadata, max_group) = (code.metadata(), code.group_limits().max_size);
    let (lanes, input) = (metadata.sub_group_size as usize, input.ok_or(ClError::InvalidValue));
    match name {
        sys::CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => {
            input.and_then(|_| info.value::<usize>(lanes))
        }
        sys::CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => {
            let items = input?.iter().copied().fold(1, usize::saturating_mul);
            info.value::<usize>(items.div_ceil(lanes))
        }
        sys::CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
            let (&[count], Some(axes)) = (input?, axes) else { return Err(ClError::InvalidValue) };
            let items = count.saturating_mul(lanes);
            let local = [items, 1, 1];
            let is_possible = (1..=max_group).contains(&items) && allows_group(metadata, local);
            info.list::<usize>(&(if is_possible { local } else { [0; 3] })[..axes])
        }
        sys::CL_KERNEL_MAX_NUM_SUB_GROUPS => info.value::<usize>(max_group.div_ceil(lanes)),
        sys::CL_KERNEL_COMPILE_NUM_SUB_GROUPS => {
            info.value::<usize>(metadata.signature.required_sub_groups.unwrap_or(0) as usize)
        }
        sys::CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL => {
            info.value::<usize>(metadata.signature.required_sub_group_size.unwrap_or(0) as usize)
        }
        _ => Err(ClError::InvalidValue),
    }
}
