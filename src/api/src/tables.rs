//! The getters of the C tables that libcl.so exports. This is the one place that names the drivers.

use std::ptr;

use cruller_core::driver::DeviceKind;
use cruller_core::{Driver, abi};

use crate::entry::guard;

const DRIVERS: &[Driver] = &[
    Driver { kind: DeviceKind::Gpu, probe: cruller_driver_intel::probe },
    Driver { kind: DeviceKind::Cpu, probe: cruller_driver_cpu::probe },
];

/// The table of `core.h`.
#[unsafe(no_mangle)]
pub extern "C" fn cruller_core_get_table(version: u32) -> *const abi::Table {
    guard(|| Ok(abi::table(DRIVERS, version))).ok().flatten().map_or(ptr::null(), ptr::from_ref)
}
