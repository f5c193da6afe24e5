//! `cl_intel_accelerator`. The one type of accelerator holds the settings of motion estimation.

use std::ffi::c_void;

use cruller_core::Argument;
use opencl_sys::{self as sys, cl_accelerator_intel, cl_context, cl_uint};

use crate::context::Context;
use crate::error::{ClError, Result, require};
use crate::handle::{Handle, Object};
use crate::info::Info;
use crate::motion::Search;

/// The fields of a `cl_motion_estimation_desc_intel`.
type Descriptor = [cl_uint; 4];

pub struct Accelerator {
    context: Handle<Context>,
    descriptor: Descriptor,
    search: Search,
}

impl Object for Accelerator {
    const INVALID: ClError = ClError::InvalidAccelerator;
}

/// # Safety
///
/// `descriptor` is null or has `size` bytes.
pub unsafe fn create(
    context: cl_context,
    kind: cl_uint,
    size: usize,
    descriptor: *const c_void,
) -> Result<cl_accelerator_intel> {
    let context = Handle::<Context>::get(context)?;
    let is_known = kind == sys::CL_ACCELERATOR_TYPE_MOTION_ESTIMATION_INTEL;
    require(is_known, ClError::InvalidAcceleratorType)?;
    let is_whole = size == size_of::<Descriptor>() && !descriptor.is_null();
    require(is_whole, ClError::InvalidAcceleratorDescriptor)?;
    // SAFETY: passed on from the caller.
    let descriptor = unsafe { descriptor.cast::<Descriptor>().read_unaligned() };
    let search = Search::new(descriptor).ok_or(ClError::InvalidAcceleratorDescriptor)?;
    Handle::create(Accelerator { context, descriptor, search })
}

pub fn describe(accelerator: cl_accelerator_intel, name: cl_uint, info: Info) -> Result<()> {
    let accelerator = Handle::<Accelerator>::get(accelerator)?;
    match name {
        sys::CL_ACCELERATOR_DESCRIPTOR_INTEL => info.value::<Descriptor>(accelerator.descriptor),
        sys::CL_ACCELERATOR_REFERENCE_COUNT_INTEL => {
            info.value::<cl_uint>(accelerator.reference_count())
        }
        sys::CL_ACCELERATOR_CONTEXT_INTEL => info.value::<cl_context>(accelerator.context.raw()),
        sys::CL_ACCELERATOR_TYPE_INTEL => {
            info.value::<cl_uint>(sys::CL_ACCELERATOR_TYPE_MOTION_ESTIMATION_INTEL)
        }
        _ => Err(ClError::InvalidValue),
    }
}

/// The argument for a kernel of `context`. It is a copy, so the accelerator may go at any time.
///
/// # Safety
///
/// `value` is null or has `size` bytes.
pub unsafe fn argument(
    context: &Handle<Context>,
    size: usize,
    value: *const c_void,
) -> Result<Argument> {
    require(size == size_of::<cl_accelerator_intel>(), ClError::InvalidArgSize)?;
    require(!value.is_null(), ClError::InvalidAccelerator)?;
    // SAFETY: passed on from the caller.
    let handle = unsafe { value.cast::<cl_accelerator_intel>().read_unaligned() };
    let accelerator = Handle::<Accelerator>::get(handle)?;
    require(accelerator.context == *context, ClError::InvalidContext)?;
    Ok(Argument::Value(accelerator.search.to_bytes().into()))
}
