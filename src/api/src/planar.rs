//! `cl_intel_planar_yuv`: NV12 images, and the images of their planes.

use cruller_binary::{ChannelOrder, ChannelType, ImageDim, ImageFormat};
use cruller_core::{MemObject, Pitches};
use opencl_sys::{cl_image_desc, cl_mem};

use crate::error::{ClError, Result, require};
use crate::handle::Handle;
use crate::image_format::is_supported;
use crate::memory::{Mem, NewMem};
use crate::pointers::is_addressable;

pub fn is_planar(mem: &Mem) -> bool {
    mem.layout().is_ok_and(|layout| layout.format.is_planar())
}

/// Makes an NV12 image.
///
/// # Safety
///
/// The application's memory holds both planes, for as long as the flags say.
pub unsafe fn create_image(new: NewMem, desc: &cl_image_desc) -> Result<cl_mem> {
    require(new.flags.bars_host(), ClError::InvalidValue)?;
    let size @ [width, height] = [desc.image_width, desc.image_height];
    // The specification asks for a depth of 1, and its example sets none.
    let is_regular = size.iter().all(|it| it.is_multiple_of(4)) && desc.image_depth <= 1;
    require(is_regular, ClError::InvalidImageDescriptor)?;
    let mut limits = new.context.devices().iter().map(|it| it.caps().images.max_planar());
    let fits = limits.all(|[most_wide, most_high]| width <= most_wide && height <= most_high);
    let rows = height + height / 2;
    require(fits && new.context.fits(width * rows), ClError::InvalidImageSize)?;
    let pitches = Pitches::for_extent([width, rows, 1], desc.image_row_pitch, 0)
        .filter(|it| is_addressable(new.host_ptr, it.slice))
        .ok_or(ClError::InvalidImageDescriptor)?;
    let contents = new.flags.contents(new.host_ptr, pitches)?;
    require(!new.host_ptr.is_null() || desc.image_row_pitch == 0, ClError::InvalidImageDescriptor)?;
    // SAFETY: passed on from the caller.
    let image = unsafe { MemObject::planar(&new.context.core, size, contents) };
    new.create(image)
}

/// Makes an image of the plane of `whole` whose number is the depth in `desc`.
pub fn create_plane(
    new: NewMem,
    whole: Handle<Mem>,
    format: Option<ImageFormat>,
    desc: &cl_image_desc,
) -> Result<cl_mem> {
    let flags = new.flags.within(whole.flags)?;
    require(new.host_ptr.is_null(), ClError::InvalidHostPtr)?;
    let is_2d = desc.image_type == opencl_sys::CL_MEM_OBJECT_IMAGE2D;
    let order = [ChannelOrder::R, ChannelOrder::Rg].get(desc.image_depth).copied();
    let order = order.filter(|_| is_2d && new.import.is_none());
    let order = order.ok_or(ClError::InvalidImageDescriptor)?;
    let format = format
        .filter(|it| it.order == order && matches!(it.ty, ChannelType::Unorm8 | ChannelType::Uint8))
        .ok_or(ClError::InvalidImageFormatDescriptor)?;
    let is_usable = is_supported(&new.context, flags, ImageDim::D2, format);
    require(is_usable, ClError::ImageFormatNotSupported)?;
    let plane = whole.core.plane(desc.image_depth, format);
    new.create_within(whole, plane)
}
