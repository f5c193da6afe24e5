//! Queues on a device. They are objects of another type than the host's, so every call that
//! enqueues refuses them.

use std::sync::atomic::{AtomicU64, Ordering};

use cruller_core::DeviceQueue as CoreQueue;
use cruller_core::driver::Caps;
use opencl_sys::{
    self as sys, cl_command_queue, cl_command_queue_info, cl_context, cl_device_id, cl_int, cl_uint,
};
use parking_lot::Mutex;

use crate::context::Context;
use crate::device::{CoreDevice, device_among};
use crate::entry::entry;
use crate::error::{ClError, Result, require};
use crate::handle::{Handle, Object, WeakHandle};
use crate::info::Info;
use crate::queue::Settings;

pub fn has_device_queues(caps: &Caps) -> bool {
    caps.target.language.has("__opencl_c_device_enqueue")
}

pub struct DeviceQueue {
    pub core: CoreQueue,
    pub context: Handle<Context>,
    device: CoreDevice,
    settings: Settings,
}

impl Object for DeviceQueue {
    const INVALID: ClError = ClError::InvalidCommandQueue;
}

/// The default queues of a context's devices. Being one does not keep a queue alive.
#[derive(Default)]
pub struct Defaults(Mutex<Vec<(CoreDevice, WeakHandle<DeviceQueue>)>>);

impl Defaults {
    pub fn of(&self, device: CoreDevice) -> Option<Handle<DeviceQueue>> {
        self.0.lock().iter().find(|it| it.0 == device)?.1.upgrade()
    }

    /// Makes `queue` the default of its device, if there is none or it `replaces` that. Returns the
    /// default.
    fn offer(&self, queue: Handle<DeviceQueue>, replaces: bool) -> Handle<DeviceQueue> {
        let mut defaults = self.0.lock();
        let old = defaults.extract_if(.., |it| it.0 == queue.device).next();
        let default = old.filter(|_| !replaces).and_then(|it| it.1.upgrade()).unwrap_or(queue);
        defaults.push((default.device, default.downgrade()));
        default
    }
}

/// Makes a queue, or gives a new reference to the default one if that is asked for and exists.
pub fn create(
    context: Handle<Context>,
    device: CoreDevice,
    settings: Settings,
) -> Result<cl_command_queue> {
    static NEXT_ID: AtomicU64 = AtomicU64::new(1);
    require(has_device_queues(device.caps()), ClError::InvalidQueueProperties)?;
    let bytes = settings.properties.get(sys::CL_QUEUE_SIZE.into());
    let bytes = bytes.unwrap_or(CoreQueue::PREFERRED_BYTES.into());
    require(bytes <= CoreQueue::MAX_BYTES.into(), ClError::InvalidValue)?;
    let core = CoreQueue { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), bytes: bytes as u32 };
    let is_default = settings.bits & sys::CL_QUEUE_ON_DEVICE_DEFAULT != 0;
    let queue = Handle::new(DeviceQueue { core, context: context.clone(), device, settings })?;
    if is_default { context.default_queues.offer(queue, false) } else { queue }.retain()
}

pub fn queue_info(
    queue: &Handle<DeviceQueue>,
    name: cl_command_queue_info,
    info: Info,
) -> Result<()> {
    match name {
        sys::CL_QUEUE_REFERENCE_COUNT => info.value::<cl_uint>(queue.reference_count()),
        sys::CL_QUEUE_SIZE => info.value::<cl_uint>(queue.core.bytes),
        _ => queue.settings.info(&queue.context, queue.device, name, info),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetDefaultDeviceCommandQueue(
    context: cl_context,
    device: cl_device_id,
    queue: cl_command_queue,
) -> cl_int {
    entry(|| {
        let context = Handle::<Context>::get(context)?;
        let device = device_among(device, context.devices())?;
        // A program that could make no such queue may well pass none.
        require(has_device_queues(device.caps()) || !queue.is_null(), ClError::InvalidOperation)?;
        let queue = Handle::<DeviceQueue>::get(queue)?;
        require(queue.context == context && queue.device == device, ClError::InvalidCommandQueue)?;
        context.default_queues.offer(queue, true);
        Ok(())
    })
}
