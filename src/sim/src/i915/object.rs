//! GEM objects and their CPU mappings.

use std::ptr;
use std::sync::atomic::AtomicU64;

use cruller_hw::tiling::Tiling;
use libc::{c_int, c_void};
use parking_lot::Mutex;

use super::Errno;

/// The size of a page, on the GPU as on the CPU.
pub const PAGE: u64 = 4096;

/// Shared anonymous memory. Mappings made from it keep its pages after it is gone.
struct Pages {
    start: usize,
    size: usize,
}

impl Pages {
    fn new(size: usize) -> Result<Self, Errno> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_SHARED | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new mapping disturbs nothing.
        match unsafe { libc::mmap(ptr::null_mut(), size, access, flags, -1, 0) } {
            libc::MAP_FAILED => Err(Errno(libc::ENOMEM)),
            start => Ok(Self { start: start as usize, size }),
        }
    }

    /// Maps some of the pages a second time.
    ///
    /// # Safety
    /// Whatever is mapped at `window.fixed` may be replaced.
    unsafe fn alias(&self, window: Window) -> Result<*mut c_void, Errno> {
        let Window { offset, size, access, fixed } = window;
        if size == 0 || offset.checked_add(size).is_none_or(|end| end > self.size) {
            return Err(Errno(libc::EINVAL));
        }
        let flags = libc::MREMAP_MAYMOVE | fixed.map_or(0, |_| libc::MREMAP_FIXED);
        let (from, to) = ((self.start + offset) as *mut c_void, fixed.unwrap_or(ptr::null_mut()));
        // SAFETY: with an old size of 0, mremap leaves the old mapping as it is.
        unsafe {
            let alias = libc::mremap(from, 0, size, flags, to);
            if alias == libc::MAP_FAILED || libc::mprotect(alias, size, access) != 0 {
                return Err(Errno::last());
            }
            Ok(alias)
        }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own.
        unsafe { libc::munmap(self.start as *mut c_void, self.size) };
    }
}

/// The part of an object to map, and how.
#[derive(Clone, Copy)]
pub struct Window {
    pub offset: usize,
    pub size: usize,
    pub access: c_int,
    pub fixed: Option<*mut c_void>,
}

enum Backing {
    Own(Pages),
    /// The application's memory.
    User {
        start: usize,
        read_only: bool,
    },
}

/// What a GTT map of a tiled object shows: its rows, one after another.
///
/// Hardware translates each access. Here the view is a copy, merged with the object whenever one
/// side could next see the other's writes.
struct LinearView {
    pages: Pages,
    /// The view as of the last merge, which tells which side has changed a byte.
    merged: Vec<[u8; 16]>,
}

/// The properties of an object that ioctls change.
pub struct Properties {
    pub tiling: Tiling,
    pub stride: u32,
    pub swizzles: bool,
    pub caching: u32,
    /// Where the last submission put it.
    pub address: Option<u64>,
    /// Whether the application's pages have been found accessible.
    probed: bool,
    view: Option<LinearView>,
}

/// A GEM object.
pub struct Object {
    backing: Backing,
    pub size: u64,
    /// The last request that uses it.
    pub last_use: AtomicU64,
    /// The last request that says it writes it.
    pub last_write: AtomicU64,
    pub properties: Mutex<Properties>,
}

impl Object {
    fn with_backing(backing: Backing, size: u64) -> Self {
        let (tiling, cached) = (Tiling::Linear, 1);
        let properties = Properties {
            tiling,
            stride: 0,
            swizzles: false,
            caching: cached,
            address: None,
            probed: false,
            view: None,
        };
        let (last_use, last_write) = Default::default();
        Self { backing, size, last_use, last_write, properties: Mutex::new(properties) }
    }

    /// A new object of zeros. `size` is a multiple of [`PAGE`].
    pub fn new(size: u64) -> Result<Self, Errno> {
        Ok(Self::with_backing(Backing::Own(Pages::new(size as usize)?), size))
    }

    /// An object made of the application's pages.
    pub fn wrapping(start: u64, size: u64, read_only: bool) -> Self {
        Self::with_backing(Backing::User { start: start as usize, read_only }, size)
    }

    /// Where its bytes are.
    pub fn host(&self) -> *mut u8 {
        let (Backing::Own(Pages { start, .. }) | Backing::User { start, .. }) = self.backing;
        start as *mut u8
    }

    /// Whether it is made of the application's pages.
    pub fn is_user(&self) -> bool {
        matches!(self.backing, Backing::User { .. })
    }

    /// Whether the GPU may write it.
    pub fn is_writable(&self) -> bool {
        !matches!(self.backing, Backing::User { read_only: true, .. })
    }

    /// Checks that the application's pages are there, as pinning them would.
    pub fn pin(&self) -> Result<(), Errno> {
        if !self.is_user() {
            return Ok(());
        }
        let (start, size) = (self.host().cast(), self.size as usize);
        let advice =
            if self.is_writable() { libc::MADV_POPULATE_WRITE } else { libc::MADV_POPULATE_READ };
        let probed = &mut self.properties.lock().probed;
        // SAFETY: neither call changes any byte. Kernels before 5.14 refuse the advice even for
        // an empty range, and then only the first check is possible.
        let accessible = unsafe {
            libc::msync(start, size, libc::MS_ASYNC) == 0
                && (*probed
                    || libc::madvise(start, size, advice) == 0
                    || libc::madvise(start, 0, advice) != 0)
        };
        *probed = accessible;
        if accessible { Ok(()) } else { Err(Errno(libc::EFAULT)) }
    }

    /// Maps the object's bytes as they are, or with `linear` as a fence register shows them.
    ///
    /// # Safety
    /// Whatever is mapped at `window.fixed` may be replaced.
    pub unsafe fn map(&self, window: Window, linear: bool) -> Result<*mut c_void, Errno> {
        let Backing::Own(pages) = &self.backing else { return Err(Errno(libc::ENXIO)) };
        let mut properties = self.properties.lock();
        if linear && properties.tiling != Tiling::Linear && properties.view.is_none() {
            let merged = vec![[0; 16]; pages.size / 16];
            properties.view = Some(LinearView { pages: Pages::new(pages.size)?, merged });
        }
        self.merge(&mut properties);
        let pages = properties.view.as_ref().filter(|_| linear).map_or(pages, |view| &view.pages);
        // SAFETY: the caller's promise.
        unsafe { pages.alias(window) }
    }

    /// Brings the object and its linear view, if it has one, up to date with each other.
    pub fn merge_view(&self) {
        self.merge(&mut self.properties.lock());
    }

    fn merge(&self, properties: &mut Properties) {
        let Some(view) = &mut properties.view else { return };
        let stride = (properties.stride as usize).max(16);
        for (index, merged) in view.merged.iter_mut().enumerate() {
            let offset = properties.tiling.offset(stride, index * 16 % stride, index * 16 / stride);
            let offset =
                if properties.swizzles { properties.tiling.swizzle(offset) } else { offset };
            if offset >= view.pages.size {
                continue;
            }
            let linear = (view.pages.start + index * 16) as *mut [u8; 16];
            // SAFETY: both owords are inside mappings that this object owns.
            unsafe {
                let tiled = self.host().add(offset).cast::<[u8; 16]>();
                let (viewed, stored) = (linear.read(), tiled.read());
                if viewed != *merged || stored != *merged {
                    let newer = |at| if viewed[at] == merged[at] { stored[at] } else { viewed[at] };
                    *merged = std::array::from_fn(|at: usize| newer(at));
                    linear.write(*merged);
                    tiled.write(*merged);
                }
            }
        }
    }
}
