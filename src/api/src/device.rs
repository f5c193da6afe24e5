//! Devices.

use std::sync::LazyLock;

use cruller_core::driver::DeviceKind;
use cruller_core::{abi, clock};
use opencl_sys::{
    self as sys, cl_device_id, cl_device_type, cl_int, cl_platform_id, cl_uint, cl_ulong,
};

use crate::entry::entry;
use crate::error::{ClError, Result, require};
use crate::handle::{Handle, Object};
use crate::platform::check_platform;
use crate::pointers::{store, store_handles};
use crate::sub_device::Partition;
use crate::tables::cruller_core_get_table;

/// A device of core.
pub type CoreDevice = &'static cruller_core::Device;

pub struct Device {
    pub core: CoreDevice,
    /// `None` for a root device.
    pub partition: Option<Partition>,
}

impl Object for Device {
    const INVALID: ClError = ClError::InvalidDevice;
}

/// The platform's devices. The first is the default.
static DEVICES: LazyLock<Vec<Handle<Device>>> = LazyLock::new(|| {
    // SAFETY: the table and its devices live as long as the process.
    let device =
        |index| unsafe { (cruller_core_get_table(abi::VERSION).as_ref()?.device)(index).as_ref() };
    (0..)
        .map_while(|index| Handle::new(Device { core: device(index)?, partition: None }).ok())
        .collect()
});

/// The device that `handle` names.
pub fn device(handle: cl_device_id) -> Result<CoreDevice> {
    Ok(Handle::<Device>::get(handle)?.core)
}

/// The device that `handle` names, which must be one of `allowed`.
pub fn device_among(handle: cl_device_id, allowed: &[CoreDevice]) -> Result<CoreDevice> {
    device(handle).and_then(|device| {
        require(allowed.contains(&device), ClError::InvalidDevice).and(Ok(device))
    })
}

/// The devices that `handles` name, each once. They must be among `allowed`.
pub fn devices_among(handles: &[cl_device_id], allowed: &[CoreDevice]) -> Result<Vec<CoreDevice>> {
    let mut devices = Vec::new();
    for &handle in handles {
        let device = device_among(handle, allowed)?;
        if !devices.contains(&device) {
            devices.push(device);
        }
    }
    Ok(devices)
}

/// The answer to `CL_DEVICE_TYPE`.
pub fn device_type(device: CoreDevice) -> cl_device_type {
    match device.caps().kind {
        DeviceKind::Cpu => sys::CL_DEVICE_TYPE_CPU,
        DeviceKind::Gpu => sys::CL_DEVICE_TYPE_GPU,
    }
}

/// The devices of any of the `types`.
pub fn devices_of_type(types: cl_device_type) -> Result<Vec<Handle<Device>>> {
    const KNOWN: cl_device_type = sys::CL_DEVICE_TYPE_DEFAULT
        | sys::CL_DEVICE_TYPE_CPU
        | sys::CL_DEVICE_TYPE_GPU
        | sys::CL_DEVICE_TYPE_ACCELERATOR
        | sys::CL_DEVICE_TYPE_CUSTOM;
    // Applications spell "all" with 64 ones too.
    let all = types & sys::CL_DEVICE_TYPE_ALL == sys::CL_DEVICE_TYPE_ALL;
    require(all || (types != 0 && types & !KNOWN == 0), ClError::InvalidDeviceType)?;
    let matches = |&(index, device): &(usize, &Handle<Device>)| {
        types & device_type(device.core) != 0
            || (index == 0 && types & sys::CL_DEVICE_TYPE_DEFAULT != 0)
    };
    Ok(DEVICES.iter().enumerate().filter(matches).map(|(_, it)| it.clone()).collect())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetDeviceIDs(
    platform: cl_platform_id,
    device_type: cl_device_type,
    num_entries: cl_uint,
    devices: *mut cl_device_id,
    num_devices: *mut cl_uint,
) -> cl_int {
    entry(|| {
        check_platform(platform)?;
        let found: Vec<_> = devices_of_type(device_type)?.iter().map(Handle::raw).collect();
        // SAFETY: the application's pointers are as the specification says.
        unsafe { store_handles(&found, num_entries, devices, num_devices) }?;
        require(!found.is_empty(), ClError::DeviceNotFound)
    })
}

/// The sub-device that `handle` names, or `None` for a root device, which has no reference count.
fn counted(handle: cl_device_id) -> Result<Option<Handle<Device>>> {
    Ok(Some(Handle::<Device>::get(handle)?).filter(|device| device.partition.is_some()))
}

#[unsafe(no_mangle)]
pub extern "C" fn clRetainDevice(handle: cl_device_id) -> cl_int {
    entry(|| counted(handle)?.map_or(Ok(()), |device| device.retain().map(drop)))
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseDevice(handle: cl_device_id) -> cl_int {
    entry(|| counted(handle)?.map_or(Ok(()), |device| device.release()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetHostTimer(
    handle: cl_device_id,
    host_timestamp: *mut cl_ulong,
) -> cl_int {
    // SAFETY: the pointer is null or writable.
    unsafe { clGetDeviceAndHostTimer(handle, &mut 0, host_timestamp) }
}

/// Drivers give their times on the host's clock.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetDeviceAndHostTimer(
    handle: cl_device_id,
    device_timestamp: *mut cl_ulong,
    host_timestamp: *mut cl_ulong,
) -> cl_int {
    entry(|| {
        device(handle)?;
        require(!device_timestamp.is_null() && !host_timestamp.is_null(), ClError::InvalidValue)?;
        let now = clock::now();
        for place in [device_timestamp, host_timestamp] {
            // SAFETY: both are writable.
            unsafe { store(place, now) };
        }
        Ok(())
    })
}
