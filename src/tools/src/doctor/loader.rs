//! Whether applications find the driver. The ICD loader itself is asked, since loaders differ in
//! where they look. That happens in a child process, since it starts every other driver too.

use std::ffi::{CStr, OsStr, c_void};
use std::io::{self, Write};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, ptr};

use cruller_core::driver::Diagnosis;
use opencl_sys::{self as sys, cl_int, cl_platform_id};

use crate::Result;

/// The hidden command that runs [`list_drivers`].
pub const COMMAND: &str = "icd-drivers";
const LOADER: &str = "libOpenCL.so.1";
/// Comes before each path, because other drivers may print too.
const MARK: &[u8] = b"\0driver=";
/// Each of these makes the loader pass over its usual directory.
const OVERRIDES: [&str; 2] = ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"];

/// Prints the drivers that the loader offers, and says what is wrong unless `driver` is one.
pub fn examine(driver: &Path) -> std::result::Result<(), Diagnosis> {
    let drivers = offered_drivers()?;
    drivers.iter().for_each(|path| println!("ICD: {}", path.display()));
    let real = |path: &Path| fs::canonicalize(path).ok();
    if drivers.iter().any(|path| real(path) == real(driver)) {
        return Ok(());
    }
    let is_set = |name: &&&str| env::var_os(name).is_some_and(|value| !value.is_empty());
    let (cause, first_step) = match OVERRIDES.iter().find(is_set) {
        Some(name) => (format!("{name} does not lead to it"), format!("Unset {name}, and see")),
        None => ("no .icd file names it".to_owned(), "See".to_owned()),
    };
    Err(Diagnosis {
        problem: format!("Applications will not find this driver, because {cause}."),
        remedy: format!(
            "{first_step} that /etc/OpenCL/vendors/cruller.icd holds the line {}. Without root, \
             set OCL_ICD_VENDORS to that path.",
            driver.display()
        ),
    })
}

fn offered_drivers() -> std::result::Result<Vec<PathBuf>, Diagnosis> {
    let trouble = |problem: String, remedy: &str| Diagnosis { problem, remedy: remedy.to_owned() };
    let output = env::current_exe().and_then(|tool| Command::new(tool).arg(COMMAND).output());
    let output = output.map_err(|error| {
        trouble(format!("The ICD loader could not be asked: {error}."), "Try clinfo -l.")
    })?;
    let said = String::from_utf8_lossy(&output.stderr);
    if said.starts_with(&format!("cruller: cannot load {LOADER}")) {
        return Err(trouble(
            format!("Applications cannot use OpenCL without the ICD loader ({}).", said.trim()),
            "Install it (on Debian: sudo apt install ocl-icd-libopencl1).",
        ));
    }
    if !output.status.success() {
        return Err(trouble(
            format!("Listing the OpenCL drivers fails ({}). {}", output.status, said.trim()),
            "One of them is broken, and takes applications down with it. Set OCL_ICD_VENDORS to \
             each file of /etc/OpenCL/vendors in turn, and remove the one that fails.",
        ));
    }
    let records = output.stdout.split(|&byte| byte == 0);
    let paths = records.filter_map(|record| record.strip_prefix(&MARK[1..]));
    Ok(paths.map(|path| OsStr::from_bytes(path).into()).collect())
}

/// Writes the path of each platform's library.
pub fn list_drivers() -> Result<()> {
    type GetPlatforms = unsafe extern "C" fn(u32, *mut cl_platform_id, *mut u32) -> cl_int;
    let mut count = 0;
    // SAFETY: this is what every OpenCL application does first. The list has the room it states.
    let platforms = unsafe {
        let get = super::load(LOADER.as_ref())?.get::<GetPlatforms>("clGetPlatformIDs")?;
        get(0, ptr::null_mut(), &raw mut count);
        let mut platforms = vec![ptr::null_mut(); count as usize];
        if count > 0 && get(count, platforms.as_mut_ptr(), ptr::null_mut()) != sys::CL_SUCCESS {
            return Err("clGetPlatformIDs fails".into());
        }
        platforms
    };
    let mut out = io::stdout().lock();
    for path in platforms.into_iter().filter_map(library_of) {
        out.write_all(&[MARK, path.to_bytes_with_nul()].concat())?;
    }
    Ok(out.flush()?)
}

fn library_of(platform: cl_platform_id) -> Option<&'static CStr> {
    let mut info = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: a handle starts with the address of its dispatch table, whose second entry is
    // `clGetPlatformInfo`. `dladdr` fills `info` when it succeeds. Drivers are never unloaded.
    unsafe {
        let function = (*platform.cast::<*const *const c_void>()).add(1).read();
        let info = (libc::dladdr(function, info.as_mut_ptr()) != 0).then(|| info.assume_init())?;
        Some(CStr::from_ptr(info.dli_fname))
    }
}
