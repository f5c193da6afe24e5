//! The contents of `core.h`, and the table that it declares.

use std::ffi::{CString, c_char, c_void};
use std::panic::{self, AssertUnwindSafe};
use std::sync::OnceLock;
use std::{env, ptr};

use crate::driver::{DeviceKind, Probe};
use crate::platform::{c_diagnosis, c_text, find_devices};
use crate::{Device, Driver};

/// The version of the table that this header describes. Later versions only add entries at the end.
pub const VERSION: u32 = 1;

/// The kind of a device.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The host's processor.
    Cpu,
    /// An integrated GPU.
    Gpu,
}

/// What a device can do. The strings live as long as the process.
#[repr(C)]
pub struct DeviceInfo {
    /// Its kind.
    pub kind: Kind,
    /// The PCI vendor id of the silicon's maker.
    pub vendor_id: u32,
    /// Its name.
    pub name: *const c_char,
    /// The maker of the silicon.
    pub vendor: *const c_char,
    /// Threads of a CPU, or EUs.
    pub compute_units: u32,
    /// The highest clock frequency.
    pub clock_mhz: u32,
    /// The most work-items in a group.
    pub max_group_size: usize,
    /// The size of global memory.
    pub global_bytes: u64,
    /// The local memory of one group.
    pub local_bytes: u64,
    /// A GPU's part and kernel, for a bug report. Empty for the CPU.
    pub hardware: *const c_char,
}

/// Hears of a check of the self-test. `failure` is null if it passed. The strings last for the call.
pub type CheckReporter =
    unsafe extern "C" fn(user: *mut c_void, name: *const c_char, failure: *const c_char);

/// Why a device is missing. The strings live as long as the process.
#[repr(C)]
pub struct Advice {
    /// What is wrong.
    pub problem: *const c_char,
    /// What the user can do about it.
    pub remedy: *const c_char,
}

/// The platform. Any thread may call any entry at any time.
#[repr(C)]
pub struct Table {
    /// The newest version that this table serves.
    pub version: u32,
    /// The device at `index` in the order of `clGetDeviceIDs`, or null past the last.
    pub device: extern "C" fn(index: usize) -> *const Device,
    /// Describes a device that `device` returned.
    pub describe: unsafe extern "C" fn(device: *const Device) -> DeviceInfo,
    /// The diagnosis at `index`. Past the last, its strings are null. A self-test may add or
    /// remove one.
    pub diagnosis: extern "C" fn(index: usize) -> Advice,
    /// Runs the full self-test on a device that `device` returned, and returns whether it passed.
    /// A GPU is compared with the CPU device, and the verdict replaces that of its first use.
    pub self_test: unsafe extern "C" fn(
        device: *const Device,
        report: CheckReporter,
        user: *mut c_void,
    ) -> bool,
}

unsafe extern "C" {
    /// The table, or null if the library does not serve `version`. The first call finds the
    /// devices.
    pub fn cruller_core_get_table(version: u32) -> *const Table;
}

struct Found {
    devices: Vec<Device>,
    diagnoses: Vec<[CString; 2]>,
    /// Finds the CPU device, even if it is not among `devices`.
    cpu: Option<fn() -> Probe>,
}

static FOUND: OnceLock<Found> = OnceLock::new();
static TABLE: Table = Table { version: VERSION, device, describe, diagnosis, self_test };

/// What `cruller_core_get_table` returns in a library that is made of `drivers`.
pub fn table(drivers: &[Driver], version: u32) -> Option<&'static Table> {
    if !(1..=VERSION).contains(&version) {
        return None;
    }
    FOUND.get_or_init(|| {
        let choice = env::var_os("CRULLER_DEVICES").unwrap_or_default();
        let probe = find_devices(drivers, &choice.to_string_lossy());
        let diagnoses = probe.diagnoses.iter().inspect(|it| log::info!("{}", it.problem));
        Found {
            diagnoses: diagnoses.map(c_diagnosis).collect(),
            devices: probe.devices.into_iter().map(Device::new).collect(),
            cpu: drivers.iter().find(|it| it.kind == DeviceKind::Cpu).map(|it| it.probe),
        }
    });
    Some(&TABLE)
}

extern "C" fn device(index: usize) -> *const Device {
    FOUND.get().and_then(|found| found.devices.get(index)).map_or(ptr::null(), ptr::from_ref)
}

unsafe extern "C" fn describe(device: *const Device) -> DeviceInfo {
    // SAFETY: the caller got it from `device`.
    let device = unsafe { &*device };
    let caps = device.caps();
    DeviceInfo {
        kind: match caps.kind {
            DeviceKind::Cpu => Kind::Cpu,
            DeviceKind::Gpu => Kind::Gpu,
        },
        vendor_id: caps.vendor_id,
        name: device.name.as_ptr(),
        vendor: device.vendor.as_ptr(),
        compute_units: caps.compute_units,
        clock_mhz: caps.clock_mhz,
        max_group_size: caps.max_group_size,
        global_bytes: caps.global_bytes,
        local_bytes: caps.local_bytes.into(),
        hardware: device.description.as_ptr(),
    }
}

extern "C" fn diagnosis(index: usize) -> Advice {
    let mut all = FOUND.get().into_iter().flat_map(|found| {
        let verdicts = found.devices.iter().filter_map(|device| *device.diagnosis.lock());
        found.diagnoses.iter().chain(verdicts)
    });
    match all.nth(index) {
        Some([problem, remedy]) => Advice { problem: problem.as_ptr(), remedy: remedy.as_ptr() },
        None => Advice { problem: ptr::null(), remedy: ptr::null() },
    }
}

unsafe extern "C" fn self_test(
    device: *const Device,
    report: CheckReporter,
    user: *mut c_void,
) -> bool {
    // SAFETY: the caller got it from `device`.
    let device = unsafe { &*device };
    let tell = |name: &str, failure: Option<&str>| {
        let (name, failure) = (c_text(name), failure.map(c_text));
        let failure = failure.as_ref().map_or(ptr::null(), |text| text.as_ptr());
        // SAFETY: the caller gave the callback for this.
        unsafe { report(user, name.as_ptr(), failure) }
    };
    let run = || {
        let cpu = FOUND.get().and_then(|found| found.cpu);
        let cpu = cpu.filter(|_| device.caps().kind == DeviceKind::Gpu);
        let reference = cpu.and_then(|probe| probe().devices.pop());
        device.test_fully(reference.as_deref(), tell).map_err(|error| error.to_string())
    };
    let outcome = panic::catch_unwind(AssertUnwindSafe(run));
    let outcome = outcome.unwrap_or_else(|_| Err("the driver has a bug".to_owned()));
    outcome.inspect_err(|error| tell("set-up", Some(error))).unwrap_or(false)
}
