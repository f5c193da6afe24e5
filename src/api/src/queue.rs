//! Command queues.

use std::ptr;

use cruller_core::QueueMode;
use opencl_sys::{
    self as sys, cl_command_queue, cl_command_queue_info, cl_command_queue_properties, cl_context,
    cl_device_id, cl_int, cl_queue_properties, cl_uint,
};

use crate::context::Context;
use crate::device::{CoreDevice, device_among};
use crate::device_queue::{self, DeviceQueue};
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
    settings: Settings,
}

/// What the application asked of a queue, on the host or on a device.
pub struct Settings {
    pub bits: cl_command_queue_properties,
    pub properties: Properties<cl_queue_properties>,
}

impl Settings {
    /// Answers the queries that both kinds of queue have in common.
    pub fn info(
        &self,
        context: &Handle<Context>,
        device: CoreDevice,
        name: cl_command_queue_info,
        info: Info,
    ) -> Result<()> {
        let default = || context.default_queues.of(device).map_or(ptr::null_mut(), |it| it.raw());
        match name {
            sys::CL_QUEUE_CONTEXT => info.value::<cl_context>(context.raw()),
            sys::CL_QUEUE_DEVICE => info.list::<cl_device_id>(&context.handles_of(&[device])),
            sys::CL_QUEUE_PROPERTIES => info.value::<cl_command_queue_properties>(self.bits),
            sys::CL_QUEUE_PROPERTIES_ARRAY => {
                info.list::<cl_queue_properties>(self.properties.as_slice())
            }
            sys::CL_QUEUE_DEVICE_DEFAULT => info.value::<cl_command_queue>(default()),
            _ => Err(ClError::InvalidValue),
        }
    }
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
    let settings = Settings { bits, properties };
    if on_device {
        return device_queue::create(context, device, settings);
    }
    let core = cruller_core::Queue::new(context.core.clone(), device, mode)
        .map_err(|error| ClError::OutOfResources.for_driver(&error))?;
    Handle::create(Queue { core, context, settings })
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
    entry(|| match Handle::<Queue>::get(queue) {
        Ok(queue) => queue.retain().map(drop),
        Err(_) => Handle::<DeviceQueue>::get(queue)?.retain().map(drop),
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseCommandQueue(queue: cl_command_queue) -> cl_int {
    entry(|| match Handle::<Queue>::get(queue) {
        Ok(queue) => {
            queue.core.flush();
            queue.release()
        }
        Err(_) => Handle::<DeviceQueue>::get(queue)?.release(),
    })
}

query!(clGetCommandQueueInfo(name: cl_command_queue_info) => queue_info);

fn queue_info(handle: cl_command_queue, name: cl_command_queue_info, info: Info) -> Result<()> {
    let Ok(queue) = Handle::<Queue>::get(handle) else {
        return device_queue::queue_info(&Handle::get(handle)?, name, info);
    };
    match name {
        sys::CL_QUEUE_REFERENCE_COUNT => info.value::<cl_uint>(queue.reference_count()),
        // Only a queue on the device has a size.
        sys::CL_QUEUE_SIZE => Err(ClError::InvalidCommandQueue),
        _ => queue.settings.info(&queue.context, queue.core.device(), name, info),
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
