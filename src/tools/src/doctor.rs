//! `cruller doctor`: what the driver finds on this machine, and whether it works.

use std::env;
use std::ffi::{CStr, c_char, c_void};
use std::process::ExitCode;
use std::ptr::{null, null_mut};

use cruller_core::abi::{self, Kind, Table};
use libloading::Library;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{self as sys, cl_device_id, cl_int, cl_platform_id};

use crate::Result;

/// Each group of 16 reverses its ids through local memory, and squares them.
const SOURCE: &CStr = c"
kernel void check(global uint *out) {
    local uint ids[16];
    ids[get_local_id(0)] = get_global_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    uint id = ids[15 - get_local_id(0)];
    out[get_global_id(0)] = id * id;
}";
const GROUP: usize = 16;
const ITEMS: usize = 64;

/// Prints the report. Fails if there is no device, or if one does not work.
pub fn run() -> ExitCode {
    match examine() {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("cruller: {error}");
            ExitCode::FAILURE
        }
    }
}

fn examine() -> Result<bool> {
    let path = env::current_exe()?.with_file_name("libcl.so");
    // SAFETY: it is our own library, and the two functions have the types that their headers give.
    // The library is never unloaded.
    let (table, platform) = unsafe {
        let library = Library::new(&path).map_err(|error| {
            let cause = std::error::Error::source(&error).unwrap_or(&error);
            format!("cannot load {}: {cause}", path.display())
        })?;
        let get_table =
            library.get::<extern "C" fn(u32) -> *const Table>("cruller_core_get_table")?;
        let get_platforms =
            library.get::<unsafe extern "C" fn(u32, *mut cl_platform_id, *mut u32) -> cl_int>(
                "clGetPlatformIDs",
            )?;
        let mut platform = null_mut();
        check("clGetPlatformIDs", get_platforms(1, &raw mut platform, null_mut()))?;
        (get_table(abi::VERSION).as_ref().ok_or("libcl.so is older than this tool")?, platform)
    };
    println!("Driver: {}", path.display());

    let devices: Vec<_> =
        (0..).map(|index| (table.device)(index)).take_while(|it| !it.is_null()).collect();
    let mut healthy = !devices.is_empty();
    for (index, &device) in devices.iter().enumerate() {
        // SAFETY: the table gave the device.
        let info = unsafe { (table.describe)(device) };
        let kind = if info.kind == Kind::Gpu { "GPU" } else { "CPU" };
        println!("\n{kind}: {}", text(info.name));
        println!(
            "  {} compute units, {} MHz, {} MiB",
            info.compute_units,
            info.clock_mhz,
            info.global_bytes >> 20
        );
        match try_kernel(platform, index) {
            Ok(()) => println!("  A test kernel builds, and gives the right answer."),
            Err(error) => {
                println!("  A test kernel fails: {error}");
                healthy = false;
            }
        }
    }
    if devices.is_empty() {
        println!("\nThere is no device.");
    }
    for advice in (0..).map(|index| (table.diagnosis)(index)).take_while(|it| !it.problem.is_null())
    {
        println!("\n{}\n  {}", text(advice.problem), text(advice.remedy));
    }
    Ok(healthy)
}

fn text(string: *const c_char) -> String {
    // SAFETY: the table's strings are terminated, and live as long as the process.
    unsafe { CStr::from_ptr(string) }.to_string_lossy().into_owned()
}

fn check(function: &str, status: cl_int) -> Result<()> {
    if status == sys::CL_SUCCESS {
        Ok(())
    } else {
        Err(format!("{function} returned {status}").into())
    }
}

/// Builds and runs [`SOURCE`] on device number `index`, calling as the ICD loader does. The objects
/// last until the command exits.
fn try_kernel(platform: cl_platform_id, index: usize) -> Result<()> {
    // SAFETY: every OpenCL handle starts with the address of its dispatch table.
    let dispatch = unsafe { &**platform.cast::<*const cl_icd_dispatch>() };
    macro_rules! call {
        ($function:ident($($argument:expr),*)) => {
            check(stringify!($function), dispatch.$function.ok_or("no entry point")?($($argument),*))
        };
    }
    macro_rules! create {
        ($function:ident($($argument:expr),*)) => {{
            let mut status = 0;
            let made = dispatch.$function.ok_or("no entry point")?($($argument,)* &raw mut status);
            check(stringify!($function), status).map(|()| made)
        }};
    }
    let mut devices: Vec<cl_device_id> = vec![null_mut(); index + 1];
    let mut results = [0u32; ITEMS];
    let (bytes, out) = (size_of_val(&results), results.as_mut_ptr().cast::<c_void>());
    // SAFETY: each pointer is to as much as its call states, and the read blocks.
    unsafe {
        let (all, count) = (sys::CL_DEVICE_TYPE_ALL, u32::try_from(devices.len())?);
        call!(clGetDeviceIDs(platform, all, count, devices.as_mut_ptr(), null_mut()))?;
        let device = devices[index];
        let context = create!(clCreateContext(null(), 1, &device, None, null_mut()))?;
        let queue = create!(clCreateCommandQueue(context, device, 0))?;
        let program = create!(clCreateProgramWithSource(context, 1, &mut SOURCE.as_ptr(), null()))?;
        if let Err(error) = call!(clBuildProgram(program, 0, null(), null(), None, null_mut())) {
            let (name, mut size) = (sys::CL_PROGRAM_BUILD_LOG, 0);
            call!(clGetProgramBuildInfo(program, device, name, 0, null_mut(), &raw mut size))?;
            let mut log = vec![0u8; size];
            call!(clGetProgramBuildInfo(
                program,
                device,
                name,
                size,
                log.as_mut_ptr().cast(),
                null_mut()
            ))?;
            return Err(format!(
                "{error}\n{}",
                CStr::from_bytes_until_nul(&log)?.to_string_lossy()
            )
            .into());
        }
        let kernel = create!(clCreateKernel(program, c"check".as_ptr()))?;
        let buffer = create!(clCreateBuffer(context, 0, bytes, null_mut()))?;
        call!(clSetKernelArg(kernel, 0, size_of_val(&buffer), (&raw const buffer).cast()))?;
        call!(clEnqueueNDRangeKernel(
            queue,
            kernel,
            1,
            null(),
            &ITEMS,
            &GROUP,
            0,
            null(),
            null_mut()
        ))?;
        call!(clEnqueueReadBuffer(
            queue,
            buffer,
            sys::CL_TRUE,
            0,
            bytes,
            out,
            0,
            null(),
            null_mut()
        ))?;
    }
    match (0..ITEMS).find(|&id| results[id] as usize != (id ^ (GROUP - 1)).pow(2)) {
        Some(id) => Err(format!("work-item {id} gave the wrong answer {}", results[id]).into()),
        None => Ok(()),
    }
}
