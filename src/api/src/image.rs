//! Making and describing images.

use std::ffi::c_void;
use std::ptr;

use cruller_binary::{ChannelOrder, ChannelType, ImageDim, ImageFormat};
use cruller_core::driver::ImageCaps;
use cruller_core::{MemObject, Pitches};
use opencl_sys::{
    self as sys, cl_context, cl_image_desc, cl_image_format, cl_image_info, cl_int, cl_mem,
    cl_mem_flags, cl_mem_object_type, cl_mem_properties, cl_uint,
};

use crate::context::Context;
use crate::enqueue::Direction;
use crate::entry::{creation, entry};
use crate::error::{ClError, Result, require};
use crate::handle::Handle;
use crate::info::{Info, query};
use crate::memory::{Mem, MemFlags, NewMem};
use crate::pointers::store_list;

/// OpenCL's constant for `dim`.
pub fn image_type(dim: ImageDim) -> cl_mem_object_type {
    match dim {
        ImageDim::D1 => sys::CL_MEM_OBJECT_IMAGE1D,
        ImageDim::D1Buffer => sys::CL_MEM_OBJECT_IMAGE1D_BUFFER,
        ImageDim::D1Array => sys::CL_MEM_OBJECT_IMAGE1D_ARRAY,
        ImageDim::D2 => sys::CL_MEM_OBJECT_IMAGE2D,
        ImageDim::D2Array => sys::CL_MEM_OBJECT_IMAGE2D_ARRAY,
        ImageDim::D3 => sys::CL_MEM_OBJECT_IMAGE3D,
    }
}

fn image_dim(raw: cl_mem_object_type) -> Option<ImageDim> {
    use ImageDim::{D1, D1Array, D1Buffer, D2, D2Array, D3};
    [D1, D1Buffer, D1Array, D2, D2Array, D3].into_iter().find(|&dim| image_type(dim) == raw)
}

/// Whether an image has slices or layers, and so a slice pitch.
pub fn has_slices(dim: ImageDim) -> bool {
    dim.is_array() || dim == ImageDim::D3
}

fn raw_format(format: ImageFormat) -> cl_image_format {
    cl_image_format {
        image_channel_order: format.order as u32,
        image_channel_data_type: format.ty as u32,
    }
}

/// Whether the specification has such a format, whether or not any device does.
fn is_defined(format: &cl_image_format) -> bool {
    let (order, ty) = (format.image_channel_order, format.image_channel_data_type);
    let packed_rgb =
        matches!(ty, sys::CL_UNORM_SHORT_565 | sys::CL_UNORM_SHORT_555 | sys::CL_UNORM_INT_101010);
    let plain = ChannelType::from_raw(ty).is_some();
    match order {
        sys::CL_R | sys::CL_A | sys::CL_RG | sys::CL_RA | sys::CL_Rx | sys::CL_RGx => plain,
        sys::CL_RGBA => plain || ty == sys::CL_UNORM_INT_101010_2,
        sys::CL_RGB | sys::CL_RGBx => packed_rgb,
        sys::CL_BGRA | sys::CL_ARGB | sys::CL_ABGR => {
            ChannelType::from_raw(ty).is_some_and(|ty| ty.bytes() == 1)
        }
        sys::CL_INTENSITY | sys::CL_LUMINANCE => {
            plain && !(sys::CL_SIGNED_INT8..=sys::CL_UNSIGNED_INT32).contains(&ty)
        }
        sys::CL_DEPTH => matches!(ty, sys::CL_UNORM_INT16 | sys::CL_FLOAT),
        sys::CL_sRGB | sys::CL_sRGBx | sys::CL_sRGBA | sys::CL_sBGRA => ty == sys::CL_UNORM_INT8,
        _ => false,
    }
}

/// Whether kernels can use `format` as `flags` allow, on every device of `context`.
fn is_supported(context: &Context, flags: MemFlags, format: ImageFormat) -> bool {
    context.devices().iter().map(|device| &device.caps().images).all(|caps| {
        (caps.read_formats.contains(&format) || !flags.kernel_may(Direction::Read))
            && (caps.write_formats.contains(&format) || !flags.kernel_may(Direction::Write))
    })
}

/// The width, height and slices that `desc` gives, and the greatest that `caps` allows.
fn size_and_limit(dim: ImageDim, desc: &cl_image_desc, caps: &ImageCaps) -> [[usize; 3]; 2] {
    let (width, height, layers) = (desc.image_width, desc.image_height, desc.image_array_size);
    match dim {
        ImageDim::D1 => [[width, 1, 1], [caps.max_2d, 1, 1]],
        ImageDim::D1Buffer => [[width, 1, 1], [caps.max_buffer_texels, 1, 1]],
        ImageDim::D1Array => [[width, 1, layers], [caps.max_2d, 1, caps.max_layers]],
        ImageDim::D2 => [[width, height, 1], [caps.max_2d, caps.max_2d, 1]],
        ImageDim::D2Array => [[width, height, layers], [caps.max_2d, caps.max_2d, caps.max_layers]],
        ImageDim::D3 => [[width, height, desc.image_depth], [caps.max_3d; 3]],
    }
}

/// The width, height and slices that `desc` gives, if every device of `context` allows them.
fn image_size(context: &Context, dim: ImageDim, desc: &cl_image_desc) -> Result<[usize; 3]> {
    context.devices().iter().try_fold([0; 3], |_, device| {
        let [size, limit] = size_and_limit(dim, desc, &device.caps().images);
        require(!size.contains(&0), ClError::InvalidImageDescriptor)?;
        require((0..3).all(|axis| size[axis] <= limit[axis]), ClError::InvalidImageSize)
            .and(Ok(size))
    })
}

/// Makes an image. The application's memory holds what `desc` says, for as long as the flags say.
unsafe fn create_image(
    new: NewMem,
    format: Option<&cl_image_format>,
    desc: Option<&cl_image_desc>,
) -> Result<cl_mem> {
    let format = format.filter(|it| is_defined(it)).ok_or(ClError::InvalidImageFormatDescriptor)?;
    let desc = desc
        .filter(|it| it.num_mip_levels == 0 && it.num_samples == 0)
        .ok_or(ClError::InvalidImageDescriptor)?;
    let dim = image_dim(desc.image_type).ok_or(ClError::InvalidImageDescriptor)?;
    let size = image_size(&new.context, dim, desc)?;
    let parent = match dim {
        ImageDim::D1Buffer => {
            let buffer = Handle::<Mem>::get(desc.buffer)
                .ok()
                .filter(|it| it.is_buffer() && it.context == new.context);
            Some(buffer.ok_or(ClError::InvalidImageDescriptor)?)
        }
        _ if desc.buffer.is_null() => None,
        // A 2D image from a buffer is an optional feature.
        ImageDim::D2 => return Err(ClError::InvalidOperation),
        _ => return Err(ClError::InvalidImageDescriptor),
    };
    let flags = parent.as_ref().map_or(Ok(new.flags), |parent| new.flags.within(parent.flags))?;
    let format = ChannelOrder::from_raw(format.image_channel_order)
        .zip(ChannelType::from_raw(format.image_channel_data_type))
        .map(|(order, ty)| ImageFormat { order, ty })
        .filter(|&format| is_supported(&new.context, flags, format))
        .ok_or(ClError::ImageFormatNotSupported)?;
    let extent = [size[0] * format.texel_bytes(), size[1], size[2]];

    if let Some(parent) = parent {
        require(new.host_ptr.is_null(), ClError::InvalidHostPtr)?;
        require(extent[0] <= parent.core.size(), ClError::InvalidImageDescriptor)?;
        let image = parent.core.buffer_image(format, size[0]);
        return new.create_within(parent, image);
    }
    let (row_pitch, slice_pitch) =
        (desc.image_row_pitch, if has_slices(dim) { desc.image_slice_pitch } else { 0 });
    let pitches = Pitches::for_extent(extent, row_pitch, slice_pitch)
        .filter(|it| it.row.is_multiple_of(format.texel_bytes()) && it.slice.is_multiple_of(it.row))
        .filter(|it| it.slice.checked_mul(size[2]).is_some())
        .ok_or(ClError::InvalidImageDescriptor)?;
    let contents = flags.contents(new.host_ptr, pitches)?;
    require(
        !new.host_ptr.is_null() || (row_pitch, slice_pitch) == (0, 0),
        ClError::InvalidImageDescriptor,
    )?;
    require(new.fits(extent.iter().product()), ClError::InvalidImageSize)?;
    // SAFETY: passed on from the caller.
    let image = unsafe { MemObject::image(&new.context.core, dim, format, size, contents) };
    new.create(image)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateImageWithProperties(
    context: cl_context,
    properties: *const cl_mem_properties,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    desc: *const cl_image_desc,
    host_ptr: *mut c_void,
    errcode_ret: *mut cl_int,
) -> cl_mem {
    // SAFETY: the application's pointers are as the specification says.
    unsafe {
        let new = || NewMem::new(context, properties, flags, host_ptr);
        creation(|| create_image(new()?, format.as_ref(), desc.as_ref())).report(errcode_ret)
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateImage(
    context: cl_context,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    desc: *const cl_image_desc,
    host_ptr: *mut c_void,
    errcode_ret: *mut cl_int,
) -> cl_mem {
    // SAFETY: both have the same contract.
    unsafe {
        clCreateImageWithProperties(
            context,
            ptr::null(),
            flags,
            format,
            desc,
            host_ptr,
            errcode_ret,
        )
    }
}

/// What OpenCL 1.1's two calls have in common. They have one error for every bad size or pitch.
unsafe fn create_old_image(
    new: NewMem,
    format: *const cl_image_format,
    dim: ImageDim,
    size: [usize; 3],
    pitches: [usize; 2],
) -> Result<cl_mem> {
    let desc = cl_image_desc {
        image_type: image_type(dim),
        image_width: size[0],
        image_height: size[1],
        image_depth: size[2],
        image_array_size: 0,
        image_row_pitch: pitches[0],
        image_slice_pitch: pitches[1],
        num_mip_levels: 0,
        num_samples: 0,
        buffer: ptr::null_mut(),
    };
    // SAFETY: passed on from the caller.
    match unsafe { create_image(new, format.as_ref(), Some(&desc)) } {
        Err(ClError::InvalidImageDescriptor) => Err(ClError::InvalidImageSize),
        result => result,
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateImage2D(
    context: cl_context,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    width: usize,
    height: usize,
    row_pitch: usize,
    host_ptr: *mut c_void,
    errcode_ret: *mut cl_int,
) -> cl_mem {
    // SAFETY: the application's pointers are as the specification says.
    unsafe {
        let new = || NewMem::new(context, ptr::null(), flags, host_ptr);
        creation(|| {
            create_old_image(new()?, format, ImageDim::D2, [width, height, 1], [row_pitch, 0])
        })
        .report(errcode_ret)
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateImage3D(
    context: cl_context,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    host_ptr: *mut c_void,
    errcode_ret: *mut cl_int,
) -> cl_mem {
    let (size, pitches) = ([width, height, depth], [row_pitch, slice_pitch]);
    // SAFETY: the application's pointers are as the specification says.
    unsafe {
        let new = || NewMem::new(context, ptr::null(), flags, host_ptr);
        creation(|| create_old_image(new()?, format, ImageDim::D3, size, pitches))
            .report(errcode_ret)
    }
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
        let has = |feature: &str| {
            context
                .devices()
                .iter()
                .all(|device| device.caps().target.language.features.iter().any(|it| it == feature))
        };
        let writes_3d = dim == ImageDim::D3 && flags.kernel_may(Direction::Write);
        let usable = (!in_one_kernel || has("__opencl_c_read_write_images"))
            && (!writes_3d || has("__opencl_c_3d_image_writes"));
        let all = ChannelOrder::ALL
            .iter()
            .flat_map(|&order| ChannelType::ALL.iter().map(move |&ty| ImageFormat { order, ty }));
        let list: Vec<_> = all
            .filter(|&format| usable && is_supported(&context, flags, format))
            .map(raw_format)
            .filter(is_defined)
            .collect();
        // SAFETY: the application's pointers are as the specification says.
        unsafe { store_list(&list, num_entries, formats, num_formats) };
        Ok(())
    })
}

query!(clGetImageInfo(name: cl_image_info) => image_info);

fn image_info(image: cl_mem, name: cl_image_info, info: Info) -> Result<()> {
    let image = Handle::<Mem>::get(image)?;
    let (layout, pitches) = (image.layout()?, image.core.mapped_pitches());
    let when = |present: bool, value: usize| if present { value } else { 0 };
    match name {
        sys::CL_IMAGE_FORMAT => info.value::<cl_image_format>(raw_format(layout.format)),
        sys::CL_IMAGE_ELEMENT_SIZE => info.value::<usize>(layout.format.texel_bytes()),
        sys::CL_IMAGE_ROW_PITCH => info.value::<usize>(pitches.row),
        sys::CL_IMAGE_SLICE_PITCH => {
            info.value::<usize>(when(has_slices(layout.dim), pitches.slice))
        }
        sys::CL_IMAGE_WIDTH => info.value::<usize>(layout.width),
        sys::CL_IMAGE_HEIGHT => {
            info.value::<usize>(when(layout.dim.spatial_coords() > 1, layout.height))
        }
        sys::CL_IMAGE_DEPTH => info.value::<usize>(when(layout.dim == ImageDim::D3, layout.slices)),
        sys::CL_IMAGE_ARRAY_SIZE => info.value::<usize>(when(layout.dim.is_array(), layout.slices)),
        sys::CL_IMAGE_BUFFER => {
            info.value::<cl_mem>(image.parent.as_ref().map_or(ptr::null_mut(), Handle::raw))
        }
        sys::CL_IMAGE_NUM_MIP_LEVELS | sys::CL_IMAGE_NUM_SAMPLES => info.value::<cl_uint>(0),
        _ => Err(ClError::InvalidValue),
    }
}
