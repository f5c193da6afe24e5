//! Contexts.

use std::ffi::{CString, c_char, c_void};
use std::ptr;
use std::sync::Arc;

use cruller_binary::limits::Limit;
use cruller_core::driver::SvmCaps;
use cruller_core::{Reporter, SvmHeap};
use opencl_sys::{
    self as sys, cl_context, cl_context_info, cl_context_properties, cl_device_id, cl_device_type,
    cl_int, cl_uint,
};

use crate::device::{CoreDevice, Device, devices_of_type};
use crate::device_queue::Defaults;
use crate::entry::{creation, entry};
use crate::error::{ClError, Result, require};
use crate::handle::{Handle, counted_object};
use crate::info::{Info, query};
use crate::libva::Display;
use crate::platform::Platform;
use crate::pointers::{Notify, Opaque, Properties, bind, required_list};
use crate::va_api;

type ErrorCallback = Option<unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void)>;

pub struct Context {
    pub svm: SvmHeap,
    pub core: Arc<cruller_core::Context>,
    pub default_queues: Defaults,
    pub va_display: Option<Display>,
    /// The devices of `core`.
    devices: Vec<Handle<Device>>,
    properties: Properties<cl_context_properties>,
}

counted_object!(Context, InvalidContext, clRetainContext, clReleaseContext);

impl Context {
    pub fn devices(&self) -> &[CoreDevice] {
        self.core.devices()
    }

    /// The handles of some of its devices.
    pub fn handles_of(&self, devices: &[CoreDevice]) -> Vec<cl_device_id> {
        let find = |&device: &CoreDevice| self.devices.iter().find(|it| it.core == device);
        devices.iter().filter_map(find).map(Handle::raw).collect()
    }

    /// Whether the application orders OpenCL's work with that of other APIs.
    pub fn has_user_sync(&self) -> bool {
        self.properties.get(sys::CL_CONTEXT_INTEROP_USER_SYNC) == Some(1)
    }

    /// Whether every device can have a memory object of `size` bytes.
    pub fn fits(&self, size: usize) -> bool {
        self.devices().iter().all(|device| size as u64 <= device.caps().max_alloc_bytes)
    }

    /// Fails with `error`, and says why, if `bytes` are past `limit`.
    pub fn check_limit(&self, limit: Limit, bytes: usize, error: ClError) -> Result<()> {
        limit.check(bytes).inspect_err(|why| self.core.report(why)).or(Err(error))
    }

    /// Whether any device's shared virtual memory passes `test`.
    pub fn any_svm(&self, test: impl Fn(SvmCaps) -> bool) -> bool {
        self.devices().iter().any(|device| test(device.svm()))
    }
}

/// What the two entry points that make a context have in common.
unsafe fn create_context(
    properties: *const cl_context_properties,
    notify: ErrorCallback,
    user_data: *mut c_void,
    devices: impl FnOnce() -> Result<Vec<Handle<Device>>>,
) -> Result<cl_context> {
    let known =
        [sys::CL_CONTEXT_PLATFORM, sys::CL_CONTEXT_INTEROP_USER_SYNC, va_api::CONTEXT_DISPLAY];
    // SAFETY: the list is null or terminated.
    let properties = unsafe { Properties::read(properties, &known, ClError::InvalidProperty) }?;
    if let Some(platform) = properties.get(sys::CL_CONTEXT_PLATFORM) {
        Handle::<Platform>::get(ptr::without_provenance_mut(platform.cast_unsigned()))?;
    }
    let user_sync = properties.get(sys::CL_CONTEXT_INTEROP_USER_SYNC);
    require(matches!(user_sync, None | Some(0 | 1)), ClError::InvalidProperty)?;
    require(notify.is_some() || user_data.is_null(), ClError::InvalidValue)?;
    let devices = devices()?;
    require(!devices.is_empty(), ClError::DeviceNotFound)?;
    let cores: Vec<_> = devices.iter().map(|it| it.core).collect();
    let va_display = properties.get(va_api::CONTEXT_DISPLAY).filter(|&raw| raw != 0).map(|raw| {
        let raw = ptr::with_exposed_provenance_mut(raw.cast_unsigned());
        // SAFETY: the application gave its display for this.
        unsafe { va_api::display_for(&cores, raw) }.ok_or(ClError::InvalidVaDisplay)
    });
    let va_display = va_display.transpose()?;

    let user_data = Opaque::new(user_data);
    let reporter = notify.map(|notify| -> Reporter {
        Box::new(move |message| {
            let message = CString::new(message).unwrap_or_default();
            // SAFETY: the application gave the callback for this.
            unsafe { notify(message.as_ptr(), ptr::null(), 0, user_data.get()) };
        })
    });
    let core = Arc::new(cruller_core::Context::new(cores, reporter)?);
    let (svm, default_queues) = Default::default();
    Handle::create(Context { svm, default_queues, core, va_display, devices, properties })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateContext(
    properties: *const cl_context_properties,
    num_devices: cl_uint,
    devices: *const cl_device_id,
    notify: ErrorCallback,
    user_data: *mut c_void,
    errcode_ret: *mut cl_int,
) -> cl_context {
    // SAFETY: the application's pointers are as the specification says.
    unsafe {
        let devices = || {
            let list = required_list(devices, num_devices)?;
            let firsts = list.iter().enumerate().filter(|&(at, it)| !list[..at].contains(it));
            firsts.map(|(_, &device)| Handle::get(device)).collect()
        };
        creation(|| create_context(properties, notify, user_data, devices)).report(errcode_ret)
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateContextFromType(
    properties: *const cl_context_properties,
    device_type: cl_device_type,
    notify: ErrorCallback,
    user_data: *mut c_void,
    errcode_ret: *mut cl_int,
) -> cl_context {
    let devices = || devices_of_type(device_type);
    // SAFETY: the application's pointers are as the specification says.
    unsafe {
        creation(|| create_context(properties, notify, user_data, devices)).report(errcode_ret)
    }
}

query!(clGetContextInfo(name: cl_context_info) => context_info);

fn context_info(context: cl_context, name: cl_context_info, info: Info) -> Result<()> {
    let context = Handle::<Context>::get(context)?;
    match name {
        sys::CL_CONTEXT_REFERENCE_COUNT => info.value::<cl_uint>(context.reference_count()),
        sys::CL_CONTEXT_NUM_DEVICES => info.value::<cl_uint>(context.devices().len() as cl_uint),
        sys::CL_CONTEXT_DEVICES => {
            info.list::<cl_device_id>(&context.handles_of(context.devices()))
        }
        sys::CL_CONTEXT_PROPERTIES => {
            info.list::<cl_context_properties>(context.properties.as_slice())
        }
        _ => Err(ClError::InvalidValue),
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clSetContextDestructorCallback(
    context: cl_context,
    notify: Notify,
    user_data: *mut c_void,
) -> cl_int {
    // SAFETY: the application gave the callback for this.
    let callback = unsafe { bind(notify, context, user_data) };
    entry(|| {
        Handle::<Context>::get(context)?
            .core
            .on_destruction(callback.ok_or(ClError::InvalidValue)?);
        Ok(())
    })
}
