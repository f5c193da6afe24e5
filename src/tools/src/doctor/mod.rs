//! `cruller doctor`: what the driver finds on this machine, and whether it works.

pub mod loader;
mod machine;

use std::ffi::{CStr, c_char, c_void};
use std::path::Path;
use std::{env, ptr};

use cruller_core::Device;
use cruller_core::abi::{self, Kind, Table};
use cruller_core::driver::Diagnosis;

use crate::Result;

/// Prints the report. Fails if there is no device, or if one does not pass the self-test.
pub fn run() -> Result<()> {
    let driver = env::current_exe()?.with_file_name("libcl.so");
    println!("Cruller {}, {}", env!("CARGO_PKG_VERSION"), driver.display());
    machine::describe().iter().for_each(|line| println!("{line}"));
    let registration = loader::examine(&driver);

    let table = table(&driver)?;
    let devices = (0..).map(|index| (table.device)(index)).take_while(|it| !it.is_null());
    let passes: Vec<_> = devices.map(|device| examine(table, device)).collect();

    let advice = (0..).map(|index| (table.diagnosis)(index));
    let advice = advice.take_while(|it| !it.problem.is_null());
    let advice = advice.map(|it| Diagnosis { problem: text(it.problem), remedy: text(it.remedy) });
    for Diagnosis { problem, remedy } in advice.chain(registration.err()) {
        println!("\n{problem}\n  {remedy}");
    }
    match passes.iter().min() {
        None => Err("there is no device".into()),
        Some(false) => {
            Err("a device fails the self-test; please report it, with all of the above".into())
        }
        Some(true) => Ok(()),
    }
}

fn table(driver: &Path) -> Result<&'static Table> {
    // SAFETY: it is our own library, and the function has the type that its header gives.
    unsafe {
        let library = load(driver)?;
        let get = library.get::<extern "C" fn(u32) -> *const Table>("cruller_core_get_table")?;
        Ok(get(abi::VERSION).as_ref().ok_or("libcl.so is older than this tool")?)
    }
}

/// Loads a library for the rest of the process.
///
/// # Safety
///
/// The library's initialisers are sound.
unsafe fn load(path: &Path) -> Result<&'static libloading::Library> {
    // SAFETY: the caller's duty.
    let library = unsafe { libloading::Library::new(path) }.map_err(|error| {
        let cause = std::error::Error::source(&error).unwrap_or(&error);
        format!("cannot load {}: {cause}", path.display())
    })?;
    Ok(Box::leak(Box::new(library)))
}

/// Describes and tests a device of `table`, and returns whether it passed.
fn examine(table: &Table, device: *const Device) -> bool {
    // SAFETY: the table gave the device.
    let info = unsafe { (table.describe)(device) };
    let is_gpu = info.kind == Kind::Gpu;
    println!("\n{}: {}", if is_gpu { "GPU" } else { "CPU" }, text(info.name));
    let mib = info.global_bytes >> 20;
    println!("  {} compute units, {} MHz, {mib} MiB", info.compute_units, info.clock_mhz);
    if is_gpu {
        println!("  {}", text(info.hardware));
    }
    println!("  Self-test{}:", if is_gpu { ", against the CPU device" } else { "" });
    // SAFETY: the table gave the device, and `print_check` ignores its first argument.
    let passed = unsafe { (table.self_test)(device, print_check, ptr::null_mut()) };
    println!("  It {} the self-test.", if passed { "passes" } else { "FAILS" });
    passed
}

/// Each line is out before the next check starts, so a report shows where a machine froze.
unsafe extern "C" fn print_check(_: *mut c_void, name: *const c_char, failure: *const c_char) {
    let outcome =
        if failure.is_null() { "ok".into() } else { format!("FAILED: {}", text(failure)) };
    println!("    {:16}{outcome}", text(name));
}

fn text(string: *const c_char) -> String {
    // SAFETY: the table's strings are terminated.
    unsafe { CStr::from_ptr(string) }.to_string_lossy().into_owned()
}
