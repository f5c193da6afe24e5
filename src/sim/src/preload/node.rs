//! The open render node: ioctl, mmap and close; and the unmapping of pages that the GPU uses.
//!
//! The node's descriptor is really an empty, sparse memory file of a peculiar size. Its inode
//! number identifies the DRM client, so duplicates of the descriptor need no tracking.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Arc, Once};
use std::{fs, io, mem, ptr};

use libc::{c_int, c_ulong, c_void};
use parking_lot::Mutex;

use super::{fail, paths, replace};
use crate::config::Config;
use crate::i915::{Client, Device, Errno};

const STAND_IN_SIZE: u64 = 0x915;
/// A memory file has no links; this mode is set on it so that no other file looks the same.
const STAND_IN_MODE: u32 = 0o7606;
const DRM_IOCTL_TYPE: c_ulong = b'd' as c_ulong;

/// The simulated device of this process, and its clients by inode number.
struct Process {
    id: u32,
    device: Arc<Device>,
    clients: Mutex<HashMap<u64, Arc<Client>>>,
}

/// Null until the node is first used. It is never freed.
static PROCESS: AtomicPtr<Process> = AtomicPtr::new(ptr::null_mut());

/// A forked child has none of the GPU's threads, so it starts again with a new device.
extern "C" fn forget_device() {
    PROCESS.store(ptr::null_mut(), Ordering::Release);
}

fn existing_process() -> Option<&'static Process> {
    // SAFETY: the pointer is null or comes from a leaked box.
    unsafe { PROCESS.load(Ordering::Acquire).as_ref() }
}

fn process() -> Option<&'static Process> {
    static AT_FORK: Once = Once::new();
    if existing_process().is_none() {
        // SAFETY: the handler only stores to an atomic.
        AT_FORK.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(forget_device)) });
        let device = Device::new(Config::of_process()?.clone());
        let new = Box::new(Process { id: std::process::id(), device, clients: Mutex::default() });
        let (null, new) = (ptr::null_mut(), Box::into_raw(new));
        // A thread that loses the race leaks an idle device.
        _ = PROCESS.compare_exchange(null, new, Ordering::AcqRel, Ordering::Acquire);
    }
    existing_process()
}

/// Whether a file with this status stands in for the render node.
pub fn is_stand_in(size: u64, mode: u32) -> bool {
    size == STAND_IN_SIZE && mode == libc::S_IFREG | STAND_IN_MODE
}

/// Opens the render node.
pub fn open(flags: c_int) -> io::Result<fs::File> {
    let file = paths::memory_file(c"renderD128", flags)?;
    file.set_len(STAND_IN_SIZE)?;
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(STAND_IN_MODE))?;
    Ok(file)
}

/// The inode number of `fd`, if it is the render node.
fn inode(fd: c_int) -> Option<u64> {
    // SAFETY: the structure is plain integers. The raw call avoids the replaced `fstat`.
    let (result, status) = unsafe {
        let mut status: libc::stat = mem::zeroed();
        (libc::syscall(libc::SYS_fstat, fd, &raw mut status), status)
    };
    (result == 0 && is_stand_in(status.st_size as u64, status.st_mode)).then_some(status.st_ino)
}

/// Runs `call` on the client behind `fd`; `None` if `fd` is another file.
fn with_client<T>(
    fd: c_int,
    call: impl FnOnce(&Client) -> Result<T, Errno>,
) -> Option<Result<T, Errno>> {
    let inode = inode(fd)?;
    let call = AssertUnwindSafe(|| {
        let process = process().ok_or(Errno(libc::ENODEV))?;
        let new = || Arc::new(Client::new(process.device.clone()));
        let client = process.clients.lock().entry(inode).or_insert_with(new).clone();
        call(&client)
    });
    Some(catch_unwind(call).unwrap_or(Err(Errno(libc::EIO))))
}

/// Frees a client if the process has no descriptor for it left.
fn release(process: &Process, client: u64) {
    let Ok(descriptors) = fs::read_dir("/proc/self/fd") else { return };
    let mut numbers = descriptors.filter_map(|entry| {
        str::from_utf8(entry.ok()?.file_name().as_bytes()).ok()?.parse::<c_int>().ok()
    });
    if !numbers.any(|fd| inode(fd) == Some(client)) {
        process.clients.lock().remove(&client);
    }
}

/// Waits until the GPU has finished with some of the application's pages. i915 would hold on to
/// them, which a process cannot do.
fn await_pages(start: *mut c_void, size: usize) {
    if let Some(process) = existing_process() {
        process.device.await_pages(start as usize..(start as usize).saturating_add(size));
    }
}

replace!([munmap] (at: *mut c_void, size: usize) -> c_int, |next| {
    await_pages(at, size);
    next(at, size)
});

replace!(
    [mremap]
    (at: *mut c_void, size: usize, new_size: usize, flags: c_int, to: *mut c_void) -> *mut c_void,
    |next| {
        await_pages(at, size);
        if flags & libc::MREMAP_FIXED != 0 {
            await_pages(to, new_size);
        }
        next(at, size, new_size, flags, to)
    }
);

replace!([ioctl] (fd: c_int, request: c_ulong, argument: *mut c_void) -> c_int, |next| {
    let answer = ((request >> 8) & 0xff == DRM_IOCTL_TYPE)
        .then(|| with_client(fd, |client| client.ioctl(request as u32, argument.cast())));
    match answer.flatten() {
        None => next(fd, request, argument),
        Some(Ok(())) => 0,
        Some(Err(Errno(errno))) => fail(errno, -1),
    }
});

replace!(
    [mmap, mmap64]
    (at: *mut c_void, size: usize, access: c_int, flags: c_int, fd: c_int, offset: i64)
        -> *mut c_void,
    |next| {
        let fixed = (flags & libc::MAP_FIXED != 0).then_some(at);
        if fixed.is_some() {
            await_pages(at, size);
        }
        let answer = (flags & libc::MAP_ANONYMOUS == 0 && existing_process().is_some())
            .then(|| with_client(fd, |client| client.mmap(offset as u64, size, access, fixed)));
        match answer.flatten() {
            None => next(at, size, access, flags, fd, offset),
            Some(Ok(address)) => address,
            Some(Err(Errno(errno))) => fail(errno, libc::MAP_FAILED),
        }
    }
);

replace!([close] (fd: c_int) -> c_int, |next| {
    // A vfork child shares this memory but not the descriptors, hence the process id.
    let client = existing_process()
        .and_then(|process| Some((process, inode(fd)?)))
        .filter(|(process, _)| process.id == std::process::id());
    let result = next(fd);
    if let Some((process, client)) = client {
        release(process, client);
    }
    result
});
