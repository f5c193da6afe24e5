//! Memory as drivers see it.

use std::any::Any;
use std::os::fd::OwnedFd;
use std::ptr::NonNull;
use std::sync::Arc;

use cruller_binary::{ImageDim, ImageFormat, ImageQuery};

use super::Result;

/// What the host does with memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostAccess {
    /// It only reads.
    Read,
    /// It may read and write.
    Write,
}

/// The storage of a buffer or image on one device. Any number of threads may call it at once.
pub trait Memory: Any + Send + Sync {
    /// The address at which the host sees the bytes, in linear order. It is the same at each call,
    /// and valid until the memory is dropped.
    fn host_address(&self) -> Result<NonNull<u8>>;

    /// Lets the host see what this device's completed commands wrote. Accesses may overlap in time.
    fn begin_host_access(&self, access: HostAccess) -> Result<()> {
        let _ = access;
        Ok(())
    }

    /// Ends an access, and lets this device's later commands see what the host wrote.
    fn end_host_access(&self, access: HostAccess) -> Result<()> {
        let _ = access;
        Ok(())
    }

    /// Makes a dma-buf of it, if it is of a kind that can be one.
    fn export(&self) -> Option<Result<OwnedFd>> {
        None
    }
}

/// A part of a [`Memory`]: a buffer, a sub-buffer or an image's texels.
#[derive(Clone)]
pub struct MemoryRef {
    /// The whole.
    pub memory: Arc<dyn Memory>,
    /// Where the part starts.
    pub offset: usize,
    /// Its size in bytes.
    pub size: usize,
}

impl MemoryRef {
    /// The memory as the driver's own type.
    pub fn downcast<T: Memory>(&self) -> Option<&T> {
        (&*self.memory as &dyn Any).downcast_ref()
    }

    /// The address at which the host sees the part.
    pub fn host_address(&self) -> Result<*mut u8> {
        Ok(self.memory.host_address()?.as_ptr().wrapping_add(self.offset))
    }

    /// Calls `body` with that address, while the host has `access` to the part.
    pub fn access<T>(&self, access: HostAccess, body: impl FnOnce(*mut u8) -> T) -> Result<T> {
        let start = self.host_address()?;
        self.memory.begin_host_access(access)?;
        let result = body(start);
        self.memory.end_host_access(access).and(Ok(result))
    }
}

/// The shape of an image, and where its texels lie. Texel (x, y) of slice or layer z is at
/// `x * texel_bytes + y * row_pitch + z * slice_pitch`; a 1D array has one row in each layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageLayout {
    /// Its shape.
    pub dim: ImageDim,
    /// How texels are stored.
    pub format: ImageFormat,
    /// Texels in a row.
    pub width: usize,
    /// Rows in a slice; 1 if it has no height.
    pub height: usize,
    /// Slices of a 3D image or layers of an array; otherwise 1.
    pub slices: usize,
    /// Bytes between rows.
    pub row_pitch: usize,
    /// Bytes between slices or layers, or between the planes of a planar format.
    pub slice_pitch: usize,
}

impl ImageLayout {
    /// The answer to a kernel's question.
    pub fn query(&self, query: ImageQuery) -> usize {
        match query {
            ImageQuery::Width => self.width,
            ImageQuery::Height => self.height,
            ImageQuery::Depth if self.dim == ImageDim::D3 => self.slices,
            ImageQuery::ArraySize if self.dim.is_array() => self.slices,
            ImageQuery::Depth | ImageQuery::ArraySize => 1,
            ImageQuery::ChannelOrder => self.format.order as usize,
            ImageQuery::ChannelType => self.format.ty as usize,
            ImageQuery::RowPitch => self.row_pitch,
            ImageQuery::SlicePitch => self.slice_pitch,
            ImageQuery::TexelBytes => self.format.texel_bytes(),
        }
    }

    /// The row at which U and V start, if the format is planar.
    pub fn second_plane_row(&self) -> Option<usize> {
        self.format.is_planar().then(|| self.slice_pitch / self.row_pitch)
    }
}

/// An image on one device.
#[derive(Clone)]
pub struct ImageRef {
    /// Its texels.
    pub data: MemoryRef,
    /// Their layout.
    pub layout: ImageLayout,
}
