//! Making and describing images.

use std::ffi::c_void;
use std::ptr;

use cruller_binary::{ImageDim, ImageFormat};
use cruller_core::driver::{ImageCaps, ImageLayout};
use cruller_core::{MemObject, Pitches};
use opencl_sys::{
    self as sys, cl_context, cl_image_desc, cl_image_format, cl_image_info, cl_int, cl_mem,
    cl_mem_flags, cl_mem_object_type, cl_mem_properties, cl_uint,
};

use crate::context::Context;
use crate::entry::creation;
use crate::error::{ClError, Result, require};
use crate::external::Import;
use crate::handle::Handle;
use crate::image_format::{is_supported, parse_format, raw_format};
use crate::info::{Info, query, when};
use crate::memory::{Mem, NewMem};
use crate::planar;
use crate::pointers::is_addressable;
use crate::va_api::{self, Plane};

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

pub fn image_dim(raw: cl_mem_object_type) -> Option<ImageDim> {
    use ImageDim::{D1, D1Array, D1Buffer, D2, D2Array, D3};
    [D1, D1Buffer, D1Array, D2, D2Array, D3].into_iter().find(|&dim| image_type(dim) == raw)
}

/// Whether an image has slices or layers, and so a slice pitch.
pub fn has_slices(dim: ImageDim) -> bool {
    dim.is_array() || dim == ImageDim::D3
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

/// The layout of an image that gives the texels of another a different meaning.
fn layout_in_image(parent: &ImageLayout, new: ImageLayout) -> Result<ImageLayout> {
    let shape = |it: &ImageLayout| (it.dim, it.width, it.height);
    let is_same_shape = new.dim == ImageDim::D2 && shape(parent) == shape(&new);
    require(is_same_shape, ClError::InvalidImageDescriptor)?;
    let bytes = |ImageFormat { order, ty }| (order.plain().unwrap_or(order), ty);
    require(bytes(parent.format) == bytes(new.format), ClError::InvalidImageFormatDescriptor)?;
    Ok(ImageLayout { format: new.format, ..*parent })
}

/// The layout of an image at the start of `buffer`, with the row pitch that the application gave.
fn layout_in_buffer(buffer: &Mem, packed: ImageLayout, row_pitch: usize) -> Result<ImageLayout> {
    let texel_bytes = packed.format.texel_bytes();
    let row_pitch = if packed.dim == ImageDim::D2 { row_pitch } else { 0 };
    let pitches = Pitches::for_extent([packed.row_pitch, packed.height, 1], row_pitch, 0)
        .filter(|it| it.row.is_multiple_of(texel_bytes) && it.slice <= buffer.core.size())
        .ok_or(ClError::InvalidImageDescriptor)?;
    if packed.dim == ImageDim::D2 {
        let start = buffer.host_address().addr();
        for caps in buffer.context.devices().iter().map(|device| &device.caps().images) {
            let is_aligned = (pitches.row | start).is_multiple_of(caps.row_pitch_align);
            require(is_aligned, ClError::InvalidImageFormatDescriptor)?;
            require(pitches.row <= caps.max_row_pitch, ClError::InvalidImageSize)?;
        }
    }
    Ok(ImageLayout { row_pitch: pitches.row, slice_pitch: pitches.slice, ..packed })
}

/// Makes an image. The application's memory holds what `desc` says, for as long as the flags say.
unsafe fn create_image(
    mut new: NewMem,
    format: Option<&cl_image_format>,
    desc: Option<&cl_image_desc>,
) -> Result<cl_mem> {
    let format = parse_format(format)?;
    let desc = desc
        .filter(|it| it.num_mip_levels == 0 && it.num_samples == 0)
        .ok_or(ClError::InvalidImageDescriptor)?;
    let dim = image_dim(desc.image_type).ok_or(ClError::InvalidImageDescriptor)?;
    let parent = match dim {
        ImageDim::D2 if desc.buffer.is_null() => None,
        ImageDim::D1Buffer | ImageDim::D2 => {
            let parent = Handle::<Mem>::get(desc.buffer)
                .ok()
                .filter(|it| it.context == new.context && it.core.pipe().is_none());
            Some(parent.ok_or(ClError::InvalidImageDescriptor)?)
        }
        _ => require(desc.buffer.is_null(), ClError::InvalidImageDescriptor).and(Ok(None))?,
    };
    if let Some(whole) = parent.as_ref().filter(|it| planar::is_planar(it)) {
        return planar::create_plane(new, whole.clone(), format, desc);
    }
    let size = image_size(&new.context, dim, desc)?;
    let flags = parent.as_ref().map_or(Ok(new.flags), |parent| new.flags.within(parent.flags))?;
    let format = format
        .filter(|&format| is_supported(&new.context, flags, dim, format))
        .ok_or(ClError::ImageFormatNotSupported)?;
    if format.is_planar() {
        require(parent.is_none() && new.import.is_none(), ClError::ImageFormatNotSupported)?;
        // SAFETY: passed on from the caller.
        return unsafe { planar::create_image(new, desc) };
    }
    let extent = [size[0] * format.texel_bytes(), size[1], size[2]];
    let [width, height, slices] = size;
    let layout = |row_pitch, slice_pitch| ImageLayout {
        dim,
        format,
        width,
        height,
        slices,
        row_pitch,
        slice_pitch,
    };

    if let Some(parent) = parent {
        require(new.import.is_none(), ClError::InvalidImageDescriptor)?;
        require(new.host_ptr.is_null(), ClError::InvalidHostPtr)?;
        let packed = layout(extent[0], extent[0] * height);
        let image = parent.core.view(match parent.core.layout() {
            Some(outer) => layout_in_image(outer, packed)?,
            None => layout_in_buffer(&parent, packed, desc.image_row_pitch)?,
        });
        return new.create_within(parent, image);
    }
    let (row_pitch, slice_pitch) =
        (desc.image_row_pitch, if has_slices(dim) { desc.image_slice_pitch } else { 0 });
    let pitches = Pitches::for_extent(extent, row_pitch, slice_pitch)
        .filter(|it| it.row.is_multiple_of(format.texel_bytes()) && it.slice.is_multiple_of(it.row))
        .filter(|it| is_addressable(new.host_ptr, it.slice.saturating_mul(size[2])))
        .ok_or(ClError::InvalidImageDescriptor)?;
    if let Some(import) = new.import.take() {
        return import.image(new, layout(pitches.row, pitches.slice));
    }
    let contents = flags.contents(new.host_ptr, pitches)?;
    require(
        !new.host_ptr.is_null() || (row_pitch, slice_pitch) == (0, 0),
        ClError::InvalidImageDescriptor,
    )?;
    require(new.context.fits(extent.iter().product()), ClError::InvalidImageSize)?;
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

/// Makes a 2D image in the memory of `import`.
pub fn import_2d_image(
    mut new: NewMem,
    import: Import,
    format: cl_image_format,
    [width, height]: [usize; 2],
    row_pitch: usize,
) -> Result<cl_mem> {
    new.import = Some(import);
    let desc = descriptor(ImageDim::D2, [width, height, 1], [row_pitch, 0]);
    // SAFETY: an import reads none of the application's memory.
    unsafe { create_image(new, Some(&format), Some(&desc)) }
}

fn descriptor(dim: ImageDim, size: [usize; 3], pitches: [usize; 2]) -> cl_image_desc {
    cl_image_desc {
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
    let desc = descriptor(dim, size, pitches);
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

query!(clGetImageInfo(name: cl_image_info) => image_info);

fn image_info(image: cl_mem, name: cl_image_info, info: Info) -> Result<()> {
    let image = Handle::<Mem>::get(image)?;
    let (layout, pitches) = (image.layout()?, image.core.nominal_pitches());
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
            let buffer = image.parent.as_ref().filter(|it| it.is_buffer());
            info.value::<cl_mem>(buffer.map_or(ptr::null_mut(), Handle::raw))
        }
        va_api::IMAGE_PLANE => info.value::<cl_uint>(Plane::of(&image)?.index),
        sys::CL_IMAGE_NUM_MIP_LEVELS | sys::CL_IMAGE_NUM_SAMPLES => info.value::<cl_uint>(0),
        _ => Err(ClError::InvalidValue),
    }
}
