//! The platform.

use std::ffi::{c_char, c_void};
use std::ptr;
use std::sync::LazyLock;

use cruller_binary::platform_extensions;
use opencl_sys::{
    self as sys, cl_int, cl_platform_id, cl_platform_info, cl_uint, cl_ulong, cl_version,
};

use crate::device::devices_of_type;
use crate::entry::{entry, guard};
use crate::error::{ClError, Result};
use crate::ext;
use crate::external::handle_types;
use crate::handle::{Handle, Object};
use crate::info::{Info, query};
use crate::pointers::{store_handles, text};

/// The version of OpenCL that the platform reports. A device may report an older one.
pub const VERSION: cl_version = sys::make_version(3, 1, 0);

/// A version of OpenCL as `CL_PLATFORM_VERSION` and `CL_DEVICE_VERSION` give it.
pub fn version_text(version: cl_version) -> String {
    let (major, minor) = (sys::version_major(version), sys::version_minor(version));
    format!("OpenCL {major}.{minor} Cruller {}", env!("CARGO_PKG_VERSION"))
}

/// An extension's name, and the revision of it that Cruller has.
pub fn with_revision(name: &str) -> (&str, cl_version) {
    let (major, minor, patch) = match name {
        "cl_intel_subgroups_short" => (1, 1, 0),
        "cl_khr_command_buffer" => (0, 9, 8),
        "cl_khr_external_memory" => (1, 0, 1),
        "cl_khr_integer_dot_product" => (2, 0, 0),
        _ => (1, 0, 0),
    };
    (name, sys::make_version(major, minor, patch))
}

pub struct Platform;

impl Object for Platform {
    const INVALID: ClError = ClError::InvalidPlatform;
}

/// The one platform.
pub fn platform() -> Result<cl_platform_id> {
    static PLATFORM: LazyLock<Result<Handle<Platform>>> = LazyLock::new(|| Handle::new(Platform));
    PLATFORM.as_ref().map(Handle::raw).map_err(|&error| error)
}

/// Checks a platform argument, for which null means the default.
pub fn check_platform(platform: cl_platform_id) -> Result<()> {
    if platform.is_null() { Ok(()) } else { Handle::<Platform>::get(platform).map(drop) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetPlatformIDs(
    num_entries: cl_uint,
    platforms: *mut cl_platform_id,
    num_platforms: *mut cl_uint,
) -> cl_int {
    // SAFETY: the application's pointers are as the specification says.
    entry(|| unsafe { store_handles(&[platform()?], num_entries, platforms, num_platforms) })
}

query!(clGetPlatformInfo(name: cl_platform_info) => platform_info);

fn platform_info(platform: cl_platform_id, name: cl_platform_info, info: Info) -> Result<()> {
    check_platform(platform)?;
    match name {
        sys::CL_PLATFORM_PROFILE => info.text("FULL_PROFILE"),
        sys::CL_PLATFORM_VERSION => info.text(version_text(VERSION)),
        sys::CL_PLATFORM_NUMERIC_VERSION => info.value::<cl_version>(VERSION),
        sys::CL_PLATFORM_NAME => info.text("Cruller"),
        sys::CL_PLATFORM_VENDOR => info.text("Cruller project"),
        sys::CL_PLATFORM_EXTENSIONS => info.text(Vec::from_iter(platform_extensions()).join(" ")),
        sys::CL_PLATFORM_EXTENSIONS_WITH_VERSION => {
            info.versions(platform_extensions().map(with_revision))
        }
        sys::CL_PLATFORM_HOST_TIMER_RESOLUTION => info.value::<cl_ulong>(1),
        sys::CL_PLATFORM_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR => {
            let devices = devices_of_type(sys::CL_DEVICE_TYPE_ALL)?;
            info.list::<cl_uint>(handle_types(&Vec::from_iter(devices.iter().map(|it| it.core))))
        }
        sys::CL_PLATFORM_ICD_SUFFIX_KHR => info.text("CRULLER"),
        _ => Err(ClError::InvalidValue),
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void {
    // SAFETY: the name is null or terminated.
    match unsafe { text(name) }.unwrap_or_default() {
        // Some ICD loaders find this one here.
        b"clGetPlatformInfo" => clGetPlatformInfo as *mut c_void,
        name => ext::address(name),
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetExtensionFunctionAddressForPlatform(
    platform: cl_platform_id,
    name: *const c_char,
) -> *mut c_void {
    // SAFETY: the name is null or terminated.
    let name = unsafe { text(name) }.unwrap_or_default();
    guard(|| Handle::<Platform>::get(platform)).map_or(ptr::null_mut(), |_| ext::address(name))
}

/// The compiler is in another process, which ends by itself when it is idle.
#[unsafe(no_mangle)]
pub extern "C" fn clUnloadPlatformCompiler(platform: cl_platform_id) -> cl_int {
    entry(|| Handle::<Platform>::get(platform).map(drop))
}

#[unsafe(no_mangle)]
pub extern "C" fn clUnloadCompiler() -> cl_int {
    sys::CL_SUCCESS
}
