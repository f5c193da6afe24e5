//! Dividing a device's compute units among sub-devices.

use cruller_core::SubDevice;
use opencl_sys::{self as sys, cl_device_id, cl_device_partition_property, cl_int, cl_uint};

use crate::device::{CoreDevice, Device};
use crate::entry::entry;
use crate::error::{ClError, Result, require};
use crate::handle::Handle;
use crate::pointers::store_list;

type Property = cl_device_partition_property;

/// What makes a device a part of another.
pub struct Partition {
    /// Keeps the device from being handed out again.
    _lease: SubDevice,
    pub parent: Handle<Device>,
    /// The list that it was made with.
    pub properties: Vec<Property>,
}

/// The answer to `CL_DEVICE_PARTITION_PROPERTIES`.
pub fn schemes(device: CoreDevice) -> &'static [Property] {
    match device.max_parts() {
        0 => &[0],
        _ => &[sys::CL_DEVICE_PARTITION_EQUALLY, sys::CL_DEVICE_PARTITION_BY_COUNTS],
    }
}

/// The compute units of each part that the list at `start` asks for, and a copy of that list.
///
/// # Safety
///
/// `start` is null or terminated.
unsafe fn read_scheme(
    device: CoreDevice,
    start: *const Property,
) -> Result<(Vec<u32>, Vec<Property>)> {
    require(!start.is_null() && device.max_parts() > 0, ClError::InvalidValue)?;
    // SAFETY: each use stops at the list's end.
    let mut list = (0..).map(|index| unsafe { *start.add(index) });
    let (scheme, units) = (list.next().unwrap_or(0), device.caps().compute_units);
    require(scheme != 0 && schemes(device).contains(&scheme), ClError::InvalidValue)?;
    let given: Vec<Property> = list.take_while(|&count| count != 0).collect();
    let count = |&count: &Property| u32::try_from(count).ok().filter(|&count| count <= units);
    let counts = given.iter().map(count).collect::<Option<Vec<u32>>>();
    let counts = counts.ok_or(ClError::InvalidDevicePartitionCount);
    match (scheme, given.len()) {
        (sys::CL_DEVICE_PARTITION_EQUALLY, 1) => {
            let each = counts?[0];
            require(each < units, ClError::DevicePartitionFailed)?;
            Ok((vec![each; (units / each) as usize], vec![scheme, given[0], 0]))
        }
        (sys::CL_DEVICE_PARTITION_BY_COUNTS, 1..) => {
            let counts = counts?;
            let total: u64 = counts.iter().copied().map(u64::from).sum();
            require(total <= units.into(), ClError::InvalidDevicePartitionCount)?;
            let ends = [sys::CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0];
            Ok((counts, [&[scheme][..], &given, &ends].concat()))
        }
        _ => Err(ClError::InvalidValue),
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateSubDevices(
    device: cl_device_id,
    properties: *const cl_device_partition_property,
    room: cl_uint,
    devices: *mut cl_device_id,
    count_ret: *mut cl_uint,
) -> cl_int {
    entry(|| {
        let parent = Handle::<Device>::get(device)?;
        // SAFETY: the list is null or terminated.
        let (counts, properties) = unsafe { read_scheme(parent.core, properties) }?;
        require(devices.is_null() || counts.len() <= room as usize, ClError::InvalidValue)?;
        let mut parts = Vec::new();
        let mut first = 0;
        for count in counts {
            let lease = parent.core.part(first..first + count);
            let lease = lease.ok_or(ClError::DevicePartitionFailed)?;
            let (core, parent, properties) = (lease.device(), parent.clone(), properties.clone());
            let partition = Some(Partition { _lease: lease, parent, properties });
            parts.push(Handle::new(Device { core, partition })?);
            first += count;
        }
        let hand_out =
            |part: &Handle<Device>| if devices.is_null() { Ok(part.raw()) } else { part.retain() };
        let handles = parts.iter().map(hand_out).collect::<Result<Vec<_>>>()?;
        // SAFETY: the application's pointers are as the specification says.
        unsafe { store_list(&handles, room, devices, count_ret) };
        Ok(())
    })
}
