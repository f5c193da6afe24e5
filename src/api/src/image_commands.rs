//! Reading, writing, copying, filling and mapping images.

use std::ffi::c_void;

use cruller_binary::{ChannelOrder, ImageDim};
use cruller_core::{Pitches, Rect, Region, encode_texel};
use opencl_sys::{
    self as sys, cl_bool, cl_command_queue, cl_event, cl_int, cl_map_flags, cl_mem, cl_uint,
};

use crate::buffer_commands::within;
use crate::command_buffer::recordable;
use crate::enqueue::{Direction, Enqueue};
use crate::entry::{creation, entry};
use crate::error::{ClError, Result, require};
use crate::handle::Handle;
use crate::image::has_slices;
use crate::memory::Mem;
use crate::pointers::{store, triple};

/// A part of an image.
struct Part {
    image: Handle<Mem>,
    /// In bytes, with the layers of any array along the third axis.
    region: Region,
    rect: Rect,
}

impl Part {
    /// # Safety
    ///
    /// `origin` and `region` are null or have three numbers.
    unsafe fn new(
        call: &Enqueue,
        image: cl_mem,
        origin: *const usize,
        region: *const usize,
    ) -> Result<Self> {
        let image = call.image(image)?;
        let layout = image.layout()?;
        if layout.format.is_planar() {
            // Only its planes can be read, written, copied, filled or mapped.
            return Err(ClError::InvalidOperation);
        }
        // SAFETY: passed on from the caller.
        let (mut origin, mut extent) = unsafe { (triple(origin)?, triple(region)?) };
        if layout.dim == ImageDim::D1Array {
            origin.swap(1, 2);
            extent.swap(1, 2);
        }
        let size = [layout.width, layout.height, layout.slices];
        let fits = |axis: usize| {
            origin[axis].checked_add(extent[axis]).is_some_and(|end| end <= size[axis])
        };
        require((0..3).all(fits), ClError::InvalidValue)?;
        origin[0] *= layout.format.texel_bytes();
        extent[0] *= layout.format.texel_bytes();
        let region = Region { origin, extent };
        let rect = Rect::new(region, image.core.pitches()).ok_or(ClError::InvalidValue)?;
        Ok(Self { image, region, rect })
    }

    /// Enqueues a read or a write.
    ///
    /// # Safety
    ///
    /// `host` is null, or holds the part with these pitches until the command is done.
    unsafe fn copy_host(
        &self,
        call: Enqueue,
        direction: Direction,
        [row_pitch, slice_pitch]: [usize; 2],
        host: *mut u8,
    ) -> Result<()> {
        let slice_pitch = if has_slices(self.image.layout()?.dim) { slice_pitch } else { 0 };
        let host_rect = Pitches::for_extent(self.region.extent, row_pitch, slice_pitch)
            .and_then(|pitches| Rect::new(Region::whole(self.region.extent), pitches))
            .ok_or(ClError::InvalidValue)?;
        // SAFETY: passed on from the caller.
        unsafe { call.copy_host(direction, &self.image, &self.rect, host, &host_rect) }
    }

    /// The same texels, packed into `buffer` from `offset` on.
    fn packed_in(&self, buffer: &Handle<Mem>, offset: usize) -> Result<Rect> {
        let is_1d_view = self.image.layout()?.dim == ImageDim::D1Buffer;
        let is_own_buffer = is_1d_view && self.image.parent.as_ref() == Some(buffer);
        require(!is_own_buffer, ClError::InvalidMemObject)?;
        within(buffer, Rect::packed(offset, self.region.extent))
    }

    /// Its box with the axes that the application used. The layers of a 1D array are its rows.
    fn as_given(&self) -> Result<Rect> {
        let is_1d_array = self.image.layout()?.dim == ImageDim::D1Array;
        Ok(if is_1d_array { self.rect.slices_as_rows() } else { self.rect.clone() })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueReadImage(
    queue: cl_command_queue,
    image: cl_mem,
    blocking: cl_bool,
    origin: *const usize,
    region: *const usize,
    row_pitch: usize,
    slice_pitch: usize,
    ptr: *mut c_void,
    num_events: cl_uint,
    events: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the application's pointers are as the specification says.
    entry(|| unsafe {
        let call = Enqueue::new(sys::CL_COMMAND_READ_IMAGE, queue, num_events, events, event)?;
        let part = Part::new(&call, image, origin, region)?;
        part.copy_host(
            call.blocking(blocking),
            Direction::Read,
            [row_pitch, slice_pitch],
            ptr.cast(),
        )
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueWriteImage(
    queue: cl_command_queue,
    image: cl_mem,
    blocking: cl_bool,
    origin: *const usize,
    region: *const usize,
    row_pitch: usize,
    slice_pitch: usize,
    ptr: *const c_void,
    num_events: cl_uint,
    events: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the application's pointers are as the specification says.
    entry(|| unsafe {
        let call = Enqueue::new(sys::CL_COMMAND_WRITE_IMAGE, queue, num_events, events, event)?;
        let part = Part::new(&call, image, origin, region)?;
        part.copy_host(
            call.blocking(blocking),
            Direction::Write,
            [row_pitch, slice_pitch],
            ptr as _,
        )
    })
}

recordable! {
    clEnqueueCopyImage as CL_COMMAND_COPY_IMAGE,
    clCommandCopyImageKHR(
        src: cl_mem, dst: cl_mem, src_origin: *const usize, dst_origin: *const usize,
        region: *const usize
    )
    => copy_image
}

unsafe fn copy_image(
    call: Enqueue,
    src: cl_mem,
    dst: cl_mem,
    src_origin: *const usize,
    dst_origin: *const usize,
    region: *const usize,
) -> Result<()> {
    let format = |image| call.image(image)?.layout().map(|layout| layout.format);
    require(format(src)? == format(dst)?, ClError::ImageFormatMismatch)?;
    // SAFETY: the application's pointers are as the specification says.
    let (from, to) = unsafe {
        (Part::new(&call, src, src_origin, region)?, Part::new(&call, dst, dst_origin, region)?)
    };
    call.copy(&from.image, &from.as_given()?, &to.image, &to.as_given()?)
}

recordable! {
    clEnqueueCopyImageToBuffer as CL_COMMAND_COPY_IMAGE_TO_BUFFER,
    clCommandCopyImageToBufferKHR(
        image: cl_mem, buffer: cl_mem, origin: *const usize, region: *const usize, offset: usize
    )
    => copy_to_buffer
}

unsafe fn copy_to_buffer(
    call: Enqueue,
    image: cl_mem,
    buffer: cl_mem,
    origin: *const usize,
    region: *const usize,
    offset: usize,
) -> Result<()> {
    // SAFETY: the application's pointers are as the specification says.
    let (buffer, part) =
        (call.buffer(buffer)?, unsafe { Part::new(&call, image, origin, region) }?);
    call.copy(&part.image, &part.rect, &buffer, &part.packed_in(&buffer, offset)?)
}

recordable! {
    clEnqueueCopyBufferToImage as CL_COMMAND_COPY_BUFFER_TO_IMAGE,
    clCommandCopyBufferToImageKHR(
        buffer: cl_mem, image: cl_mem, offset: usize, origin: *const usize, region: *const usize
    )
    => copy_from_buffer
}

unsafe fn copy_from_buffer(
    call: Enqueue,
    buffer: cl_mem,
    image: cl_mem,
    offset: usize,
    origin: *const usize,
    region: *const usize,
) -> Result<()> {
    // SAFETY: the application's pointers are as the specification says.
    let (buffer, part) =
        (call.buffer(buffer)?, unsafe { Part::new(&call, image, origin, region) }?);
    call.copy(&buffer, &part.packed_in(&buffer, offset)?, &part.image, &part.rect)
}

recordable! {
    clEnqueueFillImage as CL_COMMAND_FILL_IMAGE,
    clCommandFillImageKHR(
        image: cl_mem, color: *const c_void, origin: *const usize, region: *const usize
    )
    => fill_image
}

unsafe fn fill_image(
    call: Enqueue,
    image: cl_mem,
    color: *const c_void,
    origin: *const usize,
    region: *const usize,
) -> Result<()> {
    // SAFETY: the application's pointers are as the specification says.
    let part = unsafe { Part::new(&call, image, origin, region) }?;
    require(!color.is_null(), ClError::InvalidValue)?;
    let format = part.image.layout()?.format;
    // SAFETY: as above.
    let color = unsafe {
        match format.order {
            ChannelOrder::Depth => [color.cast::<u32>().read_unaligned(); 4],
            _ => color.cast::<[u32; 4]>().read_unaligned(),
        }
    };
    call.fill(&part.image, &part.rect, encode_texel(format, color).collect())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueMapImage(
    queue: cl_command_queue,
    image: cl_mem,
    blocking: cl_bool,
    map_flags: cl_map_flags,
    origin: *const usize,
    region: *const usize,
    row_pitch: *mut usize,
    slice_pitch: *mut usize,
    num_events: cl_uint,
    events: *const cl_event,
    event: *mut cl_event,
    errcode_ret: *mut cl_int,
) -> *mut c_void {
    // SAFETY: the application's pointers are as the specification says.
    let mapped = creation(|| unsafe {
        let call = Enqueue::new(sys::CL_COMMAND_MAP_IMAGE, queue, num_events, events, event)?;
        let Part { image, region, .. } = Part::new(&call, image, origin, region)?;
        let sliced = has_slices(image.layout()?.dim);
        require(!(row_pitch.is_null() || sliced && slice_pitch.is_null()), ClError::InvalidValue)?;
        let address = call.blocking(blocking).map(&image, map_flags, region)?;
        let pitches = image.core.mapped_pitches();
        store(row_pitch, pitches.row);
        store(slice_pitch, if sliced { pitches.slice } else { 0 });
        Ok(address.cast())
    });
    // SAFETY: the pointer is null or writable.
    unsafe { mapped.report(errcode_ret) }
}
