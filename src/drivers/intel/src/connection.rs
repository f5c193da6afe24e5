//! One process's hold on a GPU, and the buffers made through it.

use std::ptr::NonNull;
use std::sync::Arc;
use std::{io, slice};

use cruller_core::driver::{DriverError, HostMemory, Memory, Result};
use cruller_hw::Device as Model;
use cruller_winsys::{self as winsys, Map, PAGE, Placement};

pub const CACHE_LINE: usize = 64;

/// An open render node.
pub struct Connection {
    pub device: winsys::Device,
    pub model: Model,
}

/// A buffer at a fixed GPU address.
pub struct Pinned {
    pub buffer: winsys::Buffer,
    pub address: u64,
    /// Whole pages.
    pub size: usize,
    connection: Arc<Connection>,
    /// The pages of an imported buffer. It comes after `buffer`, and so is dropped after it.
    _host: Option<Arc<HostMemory>>,
}

/// The storage of an OpenCL buffer or image: host memory, which the GPU snoops.
pub struct GpuMemory {
    pub pages: Arc<Pinned>,
    /// The GPU address of its first byte.
    pub address: u64,
    host: Arc<HostMemory>,
}

/// Turns the failure of a system call that was to do `action` into a driver's error.
pub fn failed(action: &'static str) -> impl Fn(io::Error) -> DriverError {
    move |error| match error.kind() {
        io::ErrorKind::OutOfMemory | io::ErrorKind::StorageFull => DriverError::OutOfMemory,
        _ => DriverError::Failed(format!("cannot {action}: {error}")),
    }
}

impl Connection {
    pub fn open(minor: u32, model: Model) -> Result<Self> {
        Ok(Self { device: winsys::Device::open(minor).map_err(failed("open the GPU"))?, model })
    }

    /// A buffer of zeros for the driver's own use.
    pub fn allocate(self: &Arc<Self>, size: usize) -> Result<Arc<Pinned>> {
        let buffer = self.device.create_buffer(size, Placement::Pinned);
        self.pin(buffer.map_err(failed("make a buffer"))?, size.next_multiple_of(PAGE), None)
    }

    pub fn import(self: &Arc<Self>, host: Arc<HostMemory>) -> Result<GpuMemory> {
        let start = host.address().as_ptr();
        // The GPU writes whole cache lines back, which would undo the host's writes beside them.
        let is_aligned = |bytes: usize| bytes.is_multiple_of(CACHE_LINE);
        if !is_aligned(start.addr()) || !is_aligned(host.capacity()) {
            return Err(DriverError::Failed("it is not made of whole cache lines".to_owned()));
        }
        let offset = start.addr() % PAGE;
        let size = (offset + host.capacity()).next_multiple_of(PAGE);
        // SAFETY: the pages are those that `host` lies in, and `Pinned` keeps it. A batch keeps
        // each `Pinned` that it uses until it has run.
        let buffer =
            unsafe { self.device.wrap(start.wrapping_sub(offset), size, Placement::Pinned) };
        let buffer = buffer.map_err(failed("share memory with the GPU"))?;
        let pages = self.pin(buffer, size, Some(host.clone()))?;
        Ok(GpuMemory { address: pages.address + offset as u64, pages, host })
    }

    fn pin(
        self: &Arc<Self>,
        buffer: winsys::Buffer,
        size: usize,
        host: Option<Arc<HostMemory>>,
    ) -> Result<Arc<Pinned>> {
        let address = buffer.address().map_err(failed("pin a buffer"))?;
        Ok(Arc::new(Pinned { buffer, address, size, connection: self.clone(), _host: host }))
    }
}

impl Pinned {
    /// Whether batches of `connection` can use it. A forked child has a connection of its own.
    pub fn belongs_to(&self, connection: &Arc<Connection>) -> bool {
        Arc::ptr_eq(&self.connection, connection)
    }

    /// Waits for the GPU, and runs `access` on the bytes of a buffer from [`Connection::allocate`].
    ///
    /// # Safety
    ///
    /// Meanwhile no other thread accesses the buffer, or submits a batch that uses it.
    pub unsafe fn with_bytes<T>(&self, access: impl FnOnce(&mut [u8]) -> T) -> Result<T> {
        let has_llc = self.connection.model.platform.has_llc;
        let map = if has_llc { Map::Cached } else { Map::WriteCombined };
        let data = self.buffer.map(map).map_err(failed("map a buffer"))?;
        // SAFETY: the map covers the buffer, the GPU is done with it, and the caller has it alone.
        Ok(access(unsafe { slice::from_raw_parts_mut(data.as_ptr(), self.size) }))
    }
}

impl Memory for GpuMemory {
    fn host_address(&self) -> Result<NonNull<u8>> {
        Ok(self.host.address())
    }
}
