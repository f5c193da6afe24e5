//! Which image formats exist, and which a context supports.

use cruller_binary::{ChannelOrder, ChannelType, ImageDim, ImageFormat};
use cruller_core::driver::Caps;
use opencl_sys::{
    self as sys, cl_context, cl_image_format, cl_int, cl_mem_flags, cl_mem_object_type, cl_uint,
};

use crate::context::Context;
use crate::enqueue::Direction;
use crate::entry::entry;
use crate::error::{ClError, Result, require};
use crate::handle::Handle;
use crate::image::image_dim;
use crate::memory::MemFlags;
use crate::pointers::store_list;

pub fn raw_format(format: ImageFormat) -> cl_image_format {
    cl_image_format {
        image_channel_order: format.order as u32,
        image_channel_data_type: format.ty as u32,
    }
}

/// The format that `raw` names: `None` if the specification has it, but no device of Cruller's.
pub fn parse_format(raw: Option<&cl_image_format>) -> Result<Option<ImageFormat>> {
    let raw = raw.ok_or(ClError::InvalidImageFormatDescriptor)?;
    let (order, ty) = (raw.image_channel_order, raw.image_channel_data_type);
    let plain = ChannelType::from_raw(ty);
    let format =
        ChannelOrder::from_raw(order).zip(plain).map(|(order, ty)| ImageFormat { order, ty });
    let packed_rgb = [sys::CL_UNORM_SHORT_565, sys::CL_UNORM_SHORT_555, sys::CL_UNORM_INT_101010];
    let is_defined = match (format, order) {
        (Some(format), _) => format.is_allowed(),
        (_, sys::CL_Rx | sys::CL_RGx) => plain.is_some(),
        (_, sys::CL_RGBA) => ty == sys::CL_UNORM_INT_101010_2,
        (_, sys::CL_RGB | sys::CL_RGBx) => packed_rgb.contains(&ty),
        (_, sys::CL_sRGB | sys::CL_sRGBx) => ty == sys::CL_UNORM_INT8,
        _ => false,
    };
    require(is_defined, ClError::InvalidImageFormatDescriptor).and(Ok(format))
}

/// Whether kernels can use such an image as `flags` allow, on every device of `context`.
pub fn is_supported(
    context: &Context,
    flags: MemFlags,
    dim: ImageDim,
    format: ImageFormat,
) -> bool {
    let has_shape = match dim {
        _ if format.is_planar() => dim == ImageDim::D2,
        ImageDim::D2 | ImageDim::D2Array => true,
        ImageDim::D1Buffer => format.order.plain().is_none(),
        _ => format.order != ChannelOrder::Depth,
    };
    has_shape
        && context.devices().iter().map(|device| &device.caps().images).all(|caps| {
            // Every device has the planes, even if it cannot read them as one image.
            (caps.read_formats.contains(&format)
                || format.is_planar() && !flags.kernel_may(Direction::Read))
                && (caps.write_formats.contains(&format) || !flags.kernel_may(Direction::Write))
        })
}

/// Whether one kernel can both read and write an image.
pub fn has_read_write_images(caps: &Caps) -> bool {
    caps.target.language.features.iter().any(|it| it == "__opencl_c_read_write_images")
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetSupportedImageFormats(
    context: cl_context,
    flags: cl_mem_flags,
    image_type: cl_mem_object_type,
    num_entries: cl_uint,
    formats: *mut cl_image_format,
    num_formats: *mut cl_uint,
) -> cl_int {
    entry(|| {
        let context = Handle::<Context>::get(context)?;
        let in_one_kernel = flags & sys::CL_MEM_KERNEL_READ_AND_WRITE != 0;
        let flags = MemFlags::new(flags & !sys::CL_MEM_KERNEL_READ_AND_WRITE)?;
        let dim = image_dim(image_type).ok_or(ClError::InvalidValue)?;
        require(formats.is_null() || num_entries > 0, ClError::InvalidValue)?;
        let usable = !in_one_kernel
            || context.devices().iter().all(|device| has_read_write_images(device.caps()));
        let list: Vec<_> = ImageFormat::all()
            .filter(|&format| usable && is_supported(&context, flags, dim, format))
            .map(raw_format)
            .collect();
        // SAFETY: the application's pointers are as the specification says.
        unsafe { store_list(&list, num_entries, formats, num_formats) };
        Ok(())
    })
}
