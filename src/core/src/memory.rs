//! Buffers, images and pipes.
//!
//! An object has one set of bytes, which every device of its context sees, so nothing migrates.
//! They are the application's own if it offered some and every device can use them in place. If
//! not, the offered memory is a *mirror*, which mapping brings up to date and unmapping copies
//! back.

mod planar;

use std::os::fd::OwnedFd;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cruller_binary::pipe::{self, Pipe};
use cruller_binary::{ImageDim, ImageFormat};
use parking_lot::{Mutex, RwLock};

use crate::context::Destructors;
use crate::driver::{
    DriverError, External, ExternalImage, HostAccess, HostMemory, ImageLayout, ImportError, Memory,
    MemoryRef, Result, Transfer, Window,
};
use crate::{Context, Device, Pitches, Rect, Region, Work, host_transfer};

/// What a new object holds.
#[derive(Clone, Copy)]
pub enum Contents {
    /// Anything.
    Undefined,
    /// A copy of the application's memory.
    Copy(Mapped),
    /// The application's memory itself.
    Use(Mapped),
}

/// Rows and slices in the host's address space.
#[derive(Clone, Copy)]
pub struct Mapped {
    /// The first byte.
    pub address: NonNull<u8>,
    /// The steps from there.
    pub pitches: Pitches,
}

// SAFETY: it is only an address.
unsafe impl Send for Mapped {}
// SAFETY: as for `Send`.
unsafe impl Sync for Mapped {}

/// What the host will do with a mapping.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MapMode {
    /// Only read.
    Read,
    /// Read and write.
    Write,
    /// Write, with no use for the old contents.
    Overwrite,
}

struct Mapping {
    address: usize,
    unmap: Work,
}

/// A buffer, sub-buffer, image or pipe.
// Fields drop in order: a destructor callback may free memory that the devices were using.
pub struct MemObject {
    mappings: Mutex<Vec<Mapping>>,
    /// The memory, for each device of the context. Only [`Self::export`] changes it.
    views: RwLock<Vec<Arc<dyn Memory>>>,
    destructors: Destructors,
    parent: Option<Arc<MemObject>>,
    context: Arc<Context>,
    offset: usize,
    size: usize,
    image: Option<ImageLayout>,
    pipe: Option<Pipe>,
    mirror: Option<Mapped>,
    /// The pitches that the application stated for an image, if it did.
    stated: Option<Pitches>,
    is_withheld: AtomicBool,
}

impl MemObject {
    /// A buffer of `size` bytes.
    ///
    /// # Safety
    ///
    /// `contents` has that many bytes. If they are used, they outlive the buffer.
    pub unsafe fn buffer(context: &Arc<Context>, size: usize, contents: Contents) -> Result<Self> {
        // SAFETY: passed on from the caller.
        unsafe {
            Self::in_place(context, size, None, contents)
                .map_or_else(|| Self::allocate(context, size, None, contents), Ok)
        }
    }

    /// A pipe with no packets in it.
    pub fn empty_pipe(context: &Arc<Context>, pipe: Pipe) -> Result<Self> {
        let size = pipe.bytes().ok_or(DriverError::OutOfMemory)?;
        // SAFETY: there are no contents.
        let buffer = unsafe { Self::allocate(context, size, None, Contents::Undefined) }?;
        // SAFETY: the memory is aligned and larger than the header, and nothing else has it yet.
        buffer.data(context.devices()[0]).access(HostAccess::Write, |start| unsafe {
            start.write_bytes(0, pipe::HEADER_BYTES);
            start.cast::<[u32; _]>().write(pipe.header());
        })?;
        Ok(Self { pipe: Some(pipe), ..buffer })
    }

    /// A buffer on `host`, which devices with shared virtual memory find at the host's address.
    pub(crate) fn shared(context: &Arc<Context>, host: HostMemory) -> Result<Self> {
        let host = Arc::new(host);
        let import = |device: &&Device| match device.svm().coarse_buffers {
            true => device.driver.import_shared(host.clone()),
            false => device.driver.import(host.clone()),
        };
        let views = context.devices().iter().map(import).collect::<Result<_>>()?;
        Ok(Self::new(context, views, host.size(), None))
    }

    /// An image whose `size` is its width, its height, and its slices or layers.
    ///
    /// # Safety
    ///
    /// `contents` has all its texels. If they are used, they outlive the image.
    pub unsafe fn image(
        context: &Arc<Context>,
        dim: ImageDim,
        format: ImageFormat,
        size: [usize; 3],
        contents: Contents,
    ) -> Result<Self> {
        let [width, height, slices] = size;
        let caps = context.devices().iter().map(|device| &device.caps().images);
        let packs_slices = caps.clone().any(|caps| caps.packs_slices);
        let (row_align, rows_align) = caps.fold((format.texel_bytes(), 1), |(row, rows), caps| {
            (row.max(caps.row_pitch_align), rows.max(caps.slice_rows_align))
        });
        let layout = |row_pitch, slice_pitch| ImageLayout {
            dim,
            format,
            width,
            height,
            slices,
            row_pitch,
            slice_pitch,
        };

        let slice_rows = height.next_multiple_of(rows_align);
        let takes_slices = |pitches: Pitches| match packs_slices {
            true => pitches.row.checked_mul(slice_rows) == Some(pitches.slice),
            false => pitches.slice.is_multiple_of(pitches.row.saturating_mul(rows_align)),
        };
        let region = Region::whole([width * format.texel_bytes(), height, slices]);
        if let Contents::Use(Mapped { pitches, .. }) = contents
            && pitches.row.is_multiple_of(row_align)
            && context.devices().iter().all(|it| pitches.row <= it.caps().images.max_row_pitch)
            && (slices == 1 || takes_slices(pitches))
        {
            let (bytes, layout) =
                (place(region, pitches)?.span().end, layout(pitches.row, pitches.slice));
            // SAFETY: passed on from the caller.
            if let Some(image) = unsafe { Self::in_place(context, bytes, Some(layout), contents) } {
                return Ok(image);
            }
        }
        let row_pitch = region.extent[0].next_multiple_of(row_align);
        let least = layout(row_pitch, row_pitch * slice_rows);
        let layout = match context.devices() {
            [device] => device.driver.image_layout(least),
            _ => least,
        };
        // SAFETY: passed on from the caller.
        unsafe { Self::allocate(context, layout.slice_pitch * slices, Some(layout), contents) }
    }

    /// A buffer of the first `size` bytes of `source`, or else of all, which `device` imports.
    pub fn external_buffer(
        context: &Arc<Context>,
        device: &Device,
        source: External,
        size: Option<usize>,
    ) -> Result<Self, ImportError> {
        let data = device.driver.import_external(source, None)?;
        match size.unwrap_or(data.size) {
            size if size > data.size => Err(ImportError::TooSmall(data.size)),
            size => Ok(Self::external(context, MemoryRef { size, ..data }, None)),
        }
    }

    /// An image in `source`, which `device` imports.
    pub fn external_image(
        context: &Arc<Context>,
        device: &Device,
        source: External,
        image: &ExternalImage,
    ) -> Result<Self, ImportError> {
        let data = device.driver.import_external(source, Some(image))?;
        let image = Self::external(context, data, Some(image.layout));
        Ok(Self { stated: Some(image.pitches()), ..image })
    }

    /// Any other device reaches it as the host does.
    fn external(context: &Arc<Context>, data: MemoryRef, image: Option<ImageLayout>) -> Self {
        let views = vec![data.memory; context.devices().len()];
        Self { offset: data.offset, ..Self::new(context, views, data.size, image) }
    }

    /// Makes a dma-buf of an object that is in nobody else's memory. If its own is of no kind that
    /// can be one, the contents move first; the result is `None` while anything uses the old place.
    pub fn export(&self) -> Result<Option<OwnedFd>> {
        let (device, views) = (self.context.devices()[0], &mut *self.views.write());
        if let Some(exported) = views[0].export() {
            return exported.map(Some);
        }
        let [old] = &mut views[..] else { return Ok(None) };
        if Arc::strong_count(old) > 1 {
            return Ok(None);
        }
        let new = device.driver.allocate_exportable(self.size)?;
        let [from, to] = [&*old, &new].map(|memory| Window {
            data: MemoryRef { memory: memory.clone(), offset: 0, size: self.size },
            row_pitch: self.size,
            slice_pitch: self.size,
        });
        host_transfer::run(&Transfer::Copy { from, to, extent: [self.size, 1, 1] }, device)?;
        *old = new;
        old.export().transpose()
    }

    /// Says whether another API has it now, so that no command may use it.
    pub fn withhold(&self, is_withheld: bool) {
        self.is_withheld.store(is_withheld, Ordering::Relaxed);
    }

    /// Whether that was last said of it, or of the object that it is made from.
    pub fn is_withheld(&self) -> bool {
        self.root().is_withheld.load(Ordering::Relaxed)
    }

    /// An object on the application's memory, if that is to be used and every device takes it.
    unsafe fn in_place(
        context: &Arc<Context>,
        size: usize,
        image: Option<ImageLayout>,
        contents: Contents,
    ) -> Option<Self> {
        let Contents::Use(host) = contents else { return None };
        // SAFETY: the memory outlives the object, and commands keep the object.
        let views = share(context, unsafe { HostMemory::borrow(host.address, size) });
        let views = views.inspect_err(|error| log::debug!("host memory is mirrored: {error}"));
        Some(Self { stated: Some(host.pitches), ..Self::new(context, views.ok()?, size, image) })
    }

    unsafe fn allocate(
        context: &Arc<Context>,
        size: usize,
        image: Option<ImageLayout>,
        contents: Contents,
    ) -> Result<Self> {
        let views = match context.devices() {
            [device] => vec![device.driver.allocate(size, image.as_ref())?],
            _ => share(context, HostMemory::new(size)?)?,
        };
        let mut object = Self::new(context, views, size, image);
        if let Contents::Copy(host) | Contents::Use(host) = contents {
            let (device, region) = (context.devices()[0], object.whole());
            // SAFETY: the caller's memory holds the whole object.
            let from = unsafe { place(region, host.pitches)?.host_window(host.address) };
            let to = object.window(device, &place(region, object.pitches())?);
            host_transfer::run(&Transfer::Copy { from, to, extent: region.extent }, device)?;
            object.stated = Some(host.pitches);
        }
        if let Contents::Use(host) = contents {
            object.mirror = Some(host);
        }
        Ok(object)
    }

    fn new(
        context: &Arc<Context>,
        views: Vec<Arc<dyn Memory>>,
        size: usize,
        image: Option<ImageLayout>,
    ) -> Self {
        Self {
            mappings: Mutex::default(),
            views: RwLock::new(views),
            destructors: Destructors::default(),
            parent: None,
            context: context.clone(),
            offset: 0,
            size,
            image,
            pipe: None,
            mirror: None,
            stated: None,
            is_withheld: AtomicBool::new(false),
        }
    }

    /// A buffer made of `size` bytes of this one, from `offset` on.
    pub fn sub_buffer(self: &Arc<Self>, offset: usize, size: usize) -> Self {
        assert!(size <= self.size && offset <= self.size - size, "the part is outside its buffer");
        let mirror = self.mirror.map(|mirror| Mapped {
            address: mirror.address.map_addr(|address| address.saturating_add(offset)),
            ..mirror
        });
        let part = Self::new(&self.context, self.views.read().clone(), size, None);
        Self { parent: Some(self.clone()), offset: self.offset + offset, mirror, ..part }
    }

    /// An image made of this image, or of the start of this buffer.
    pub fn view(self: &Arc<Self>, layout: ImageLayout) -> Self {
        let size = if self.image.is_some() { self.size } else { layout.slice_pitch };
        let mut view = Self { image: Some(layout), ..self.sub_buffer(0, size) };
        let pitches = if self.image.is_some() { self.mapped_pitches() } else { view.pitches() };
        view.mirror = view.mirror.map(|mirror| Mapped { pitches, ..mirror });
        view.stated = if self.image.is_some() { self.stated } else { Some(pitches) };
        view
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Where it starts in the buffer that it is part of.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Its layout, if it is an image.
    pub fn layout(&self) -> Option<&ImageLayout> {
        self.image.as_ref()
    }

    /// What it holds, if it is a pipe.
    pub fn pipe(&self) -> Option<Pipe> {
        self.pipe
    }

    /// The steps between its rows and slices. A buffer is one row.
    pub fn pitches(&self) -> Pitches {
        let (row, slice) =
            self.image.map_or((self.size, self.size), |it| (it.row_pitch, it.slice_pitch));
        Pitches { row, slice }
    }

    /// Where its mirror starts, if it has one.
    pub fn mirror_address(&self) -> Option<NonNull<u8>> {
        self.mirror.map(|mirror| mirror.address)
    }

    /// The pitches that a mapping has.
    pub fn mapped_pitches(&self) -> Pitches {
        self.mirror.map_or(self.pitches(), |mirror| mirror.pitches)
    }

    /// The pitches that an image's queries report: those that it was made with, and otherwise
    /// those of packed texels, whatever padding a device adds.
    pub fn nominal_pitches(&self) -> Pitches {
        let [row, rows, _] = self.whole().extent;
        self.stated.unwrap_or(Pitches { row, slice: row * rows })
    }

    fn whole(&self) -> Region {
        self.image.map_or(Region::linear(0, self.size), |it| {
            Region::whole([it.width * it.format.texel_bytes(), it.height, it.slices])
        })
    }

    /// Calls `callback` when nothing uses the object any more.
    pub fn on_destruction(&self, callback: impl FnOnce() + Send + 'static) {
        self.destructors.push(callback);
    }

    /// Where `device` finds it.
    pub fn data(&self, device: &Device) -> MemoryRef {
        let memory = self.views.read()[self.context.index_of(device)].clone();
        MemoryRef { memory, offset: self.offset, size: self.size }
    }

    /// Where `device` finds `rect`, which is within the object.
    pub fn window(&self, device: &Device, rect: &Rect) -> Window {
        rect.window(self.data(device))
    }

    /// Whether `rect` of this object and `other_rect` of `other` have a byte in common.
    pub fn overlaps(&self, rect: &Rect, other: &Self, other_rect: &Rect) -> bool {
        std::ptr::eq(self.root(), other.root())
            && rect.overlaps(other_rect, [self.offset, other.offset])
    }

    fn root(&self) -> &Self {
        self.parent.as_deref().map_or(self, Self::root)
    }

    /// Maps `region`, which is within the object. Returns where it is, and the work that has to be
    /// done before the host may touch it.
    pub fn map(&self, device: &Device, region: Region, mode: MapMode) -> Result<(*mut u8, Work)> {
        let own = self.window(device, &place(region, self.pitches())?);
        let (address, map, unmap) = if let Some(mirror) = self.mirror {
            // SAFETY: the mirror holds the whole object, and outlives it.
            let host = unsafe { place(region, mirror.pitches)?.host_window(mirror.address) };
            let copy = |from: &Window, to: &Window| {
                Work::Transfer(Transfer::Copy {
                    from: from.clone(),
                    to: to.clone(),
                    extent: region.extent,
                })
            };
            let map = if mode == MapMode::Overwrite { Work::Nothing } else { copy(&own, &host) };
            let unmap = if mode == MapMode::Read { Work::Nothing } else { copy(&host, &own) };
            (host.data.host_address()?, map, unmap)
        } else {
            let access = if mode == MapMode::Read { HostAccess::Read } else { HostAccess::Write };
            let memory = || own.data.memory.clone();
            (own.data.host_address()?, Work::Map(memory(), access), Work::Unmap(memory(), access))
        };
        self.mappings.lock().push(Mapping { address: address.addr(), unmap });
        Ok((address, map))
    }

    /// Ends a mapping at `address`, and returns the work that does it. `None` if there is none.
    pub fn unmap(&self, address: *mut u8) -> Option<Work> {
        let mut mappings = self.mappings.lock();
        let index = mappings.iter().rposition(|mapping| mapping.address == address.addr())?;
        Some(mappings.remove(index).unmap)
    }

    /// The number of its mappings.
    pub fn map_count(&self) -> usize {
        self.mappings.lock().len()
    }
}

fn place(region: Region, pitches: Pitches) -> Result<Rect> {
    Rect::new(region, pitches).ok_or(DriverError::OutOfMemory)
}

/// Has every device of `context` import `host`.
fn share(context: &Context, host: HostMemory) -> Result<Vec<Arc<dyn Memory>>> {
    let host = Arc::new(host);
    context.devices().iter().map(|device| device.driver.import(host.clone())).collect()
}
