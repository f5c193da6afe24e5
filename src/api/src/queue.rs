//! Command queues.

use std::ptr;

use cruller_core::QueueMode;
use opencl_sys::{
    self as sys, cl_command_queue, cl_command_queue_info, cl_command_queue_properties, cl_context,
    cl_device_id, cl_int, cl_queue_properties, cl_uint,
};

use crate::context::Context;
use crate::device::device_among;
use crate::entry::{creation, entry};
use crate::error::{ClError, Result, require};
use crate::handle::{Handle, Object};
use crate::info::{Info, query};
use crate::pointers::Properties;

/// The properties that a queue can have.
pub const HOST_QUEUE_PROPERTIES: cl_command_queue_properties =
    sys::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | sys::CL_QUEUE_PROFILING_ENABLE;

pub struct Queue {
    pub core: cruller_core::Queue,
    pub context: Handle<Context>,
    bits: cl_command_queue_properties,
    properties: Properties<cl_queue_properties>,
}

impl Object for Queue {
    const INVALID: ClError = ClError::InvalidCommandQueue;
}

fn create_queue(
    context: Handle<Context>,
    device: cl_device_id,
    bits: cl_command_queue_properties,
    properties: Properties<cl_queue_properties>,
) -> Result<cl_command_queue> {
    let device = device_among(device, context.devices())?;
    let has = |bit| bits & bit != 0;
    let mode = QueueMode {
        out_of_order: has(sys::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
        profiling: has(sys::CL_QUEUE_PROFILING_ENABLE),
    };
    let on_device = has(sys::CL_QUEUE_ON_DEVICE);
    let needs_device =
        has(sys::CL_QUEUE_ON_DEVICE_DEFAULT) || properties.get(sys::CL_QUEUE_SIZE.into()).is_some();
    require(
        !has(!(HOST_QUEUE_PROPERTIES | sys::CL_QUEUE_ON_DEVICE | sys::CL_QUEUE_ON_DEVICE_DEFAULT)),
        ClError::InvalidValue,
    )?;
    require(if on_device { mode.out_of_order } else { !needs_device }, ClError::InvalidValue)?;
    require(!on_device, ClError::InvalidQueueProperties)?;
    let core = cruller_core::Queue::new(context.core.clone(), device, mode)
        .map_err(|error| ClError::OutOfResources.for_driver(&error))?;
    Handle::create(Queue { core, context, bits, properties })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateCommandQueue(
    context: cl_context,
    device: cl_device_id,
    bits: cl_command_queue_properties,
    errcode_ret: *mut cl_int,
) -> cl_command_queue {
    let made =
        creation(|| create_queue(Handle::get(context)?, device, bits, Properties::default()));
    // SAFETY: the pointer is null or writable.
    unsafe { made.report(errcode_ret) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateCommandQueueWithProperties(
    context: cl_context,
    device: cl_device_id,
    properties: *const cl_queue_properties,
    errcode_ret: *mut cl_int,
) -> cl_command_queue {
    let made = creation(|| {
        let context = Handle::get(context)?;
        let known = [sys::CL_QUEUE_PROPERTIES, sys::CL_QUEUE_SIZE].map(Into::into);
        // SAFETY: the list is null or terminated.
        let properties = unsafe { Properties::read(properties, &known, ClError::InvalidValue) }?;
        let bits = properties.get(sys::CL_QUEUE_PROPERTIES.into()).unwrap_or(0);
        create_queue(context, device, bits, properties)
    });
    // SAFETY: the pointer is null or writable.
    unsafe { made.report(errcode_ret) }
}

#[unsafe(no_mangle)]
pub extern "C" fn clRetainCommandQueue(queue: cl_command_queue) -> cl_int {
    entry(|| Handle::<Queue>::get(queue)?.retain().map(drop))
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseCommandQueue(queue: cl_command_queue) -> cl_int {
    entry(|| {
        let queue = Handle::<Queue>::get(queue)?;
        queue.core.flush();
        queue.release()
    })
}

query!(clGetCommandQueueInfo(name: cl_command_queue_info) => queue_info);

fn queue_info(queue: cl_command_queue, name: cl_command_queue_info, info: Info) -> Result<()> {
    let queue = Handle::<Queue>::get(queue)?;
    match name {
        sys::CL_QUEUE_CONTEXT => info.value::<cl_context>(queue.context.raw()),
        sys::CL_QUEUE_DEVICE => {
            info.list::<cl_device_id>(&queue.context.handles_of(&[queue.core.device()]))
        }
        sys::CL_QUEUE_REFERENCE_COUNT => info.value::<cl_uint>(queue.reference_count()),
        sys::CL_QUEUE_PROPERTIES => info.value::<cl_command_queue_properties>(queue.bits),
        sys::CL_QUEUE_PROPERTIES_ARRAY => {
            info.list::<cl_queue_properties>(queue.properties.as_slice())
        }
        sys::CL_QUEUE_DEVICE_DEFAULT => info.value::<cl_command_queue>(ptr::null_mut()),
        // Only a queue on the device has a size.
        sys::CL_QUEUE_SIZE => Err(ClError::InvalidCommandQueue),
        _ => Err(ClError::InvalidValue),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn clFlush(queue: cl_command_queue) -> cl_int {
    entry(|| Handle::<Queue>::get(queue).map(|queue| queue.core.flush()))
}

#[unsafe(no_mangle)]
pub extern "C" fn clFinish(queue: cl_command_queue) -> cl_int {
    entry(|| Ok(Handle::<Queue>::get(queue)?.core.finish()?))
}
