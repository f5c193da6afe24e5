//! `cl_intel_planar_yuv`: NV12 images, their planes, and the two flags.

use std::ptr::{null, null_mut};

use cruller_utests::raw::{self, Owned, check, try_create};
use cruller_utests::sys::{self, cl_int, cl_mem};
use cruller_utests::{Arg, Session, Shape};

use crate::{counting, mem_info, own_mem, try_buffer, try_sub_buffer, unmap};

const NO_ACCESS: u64 = sys::CL_MEM_NO_ACCESS_INTEL as u64;
const UNRESTRICTED: u64 = sys::CL_MEM_ACCESS_FLAGS_UNRESTRICTED_INTEL as u64;
/// The flags of an image that is used only through its planes.
const HIDDEN: u64 = NO_ACCESS | sys::CL_MEM_HOST_NO_ACCESS | UNRESTRICTED;

const NV12: [u32; 2] = [sys::CL_NV12_INTEL, sys::CL_UNORM_INT8];
/// Neither fills a tile.
const WIDTH: usize = 20;
const HEIGHT: usize = 36;
const PITCH: usize = 24;

fn create(
    cl: &Session,
    flags: u64,
    format: [u32; 2],
    desc: &sys::cl_image_desc,
    host: *mut u8,
) -> Result<Owned, cl_int> {
    own_mem(try_create(|e| unsafe {
        sys::clCreateImage(cl.context(), flags, format.as_ptr().cast(), desc, host.cast(), e)
    }))
}

fn blank(cl: &Session, flags: u64, width: usize, height: usize) -> Result<Owned, cl_int> {
    create(cl, flags, NV12, &Shape::D2(width, height).descriptor(), null_mut())
}

/// An image of `host`, whose rows are [`PITCH`] apart.
fn of_host(cl: &Session, flags: u64, host: &mut [u8]) -> Owned {
    let desc =
        sys::cl_image_desc { image_row_pitch: PITCH, ..Shape::D2(WIDTH, HEIGHT).descriptor() };
    create(cl, flags, NV12, &desc, host.as_mut_ptr()).unwrap()
}

fn frame() -> Vec<u8> {
    counting(PITCH * HEIGHT * 3 / 2)
}

/// The bytes of one plane of such a frame, with no padding.
fn packed(frame: &[u8], index: usize) -> Vec<u8> {
    let rows = frame.chunks(PITCH).skip(index * HEIGHT).take(HEIGHT >> index);
    rows.flat_map(|row| &row[..WIDTH]).copied().collect()
}

fn try_plane(
    cl: &Session,
    whole: &Owned,
    flags: u64,
    index: usize,
    format: [u32; 2],
) -> Result<Owned, cl_int> {
    let desc = Shape::D2(0, 0).descriptor();
    let desc = sys::cl_image_desc { image_depth: index, buffer: whole.raw(), ..desc };
    create(cl, flags, format, &desc, null_mut())
}

fn plane(cl: &Session, whole: &Owned, index: usize, ty: u32) -> Owned {
    try_plane(cl, whole, sys::CL_MEM_READ_WRITE, index, [[sys::CL_R, sys::CL_RG][index], ty])
        .unwrap()
}

fn image_info(image: cl_mem, name: u32) -> usize {
    raw::value(|n, p, size| unsafe { sys::clGetImageInfo(image, name, n, p, size) })
}

fn region(image: cl_mem) -> [usize; 3] {
    [image_info(image, sys::CL_IMAGE_WIDTH), image_info(image, sys::CL_IMAGE_HEIGHT), 1]
}

fn try_read(cl: &Session, image: &Owned) -> Result<Vec<u8>, cl_int> {
    let (region, origin) = (region(image.raw()), [0; 3]);
    let mut bytes = vec![0u8; WIDTH * region[1]];
    let (at, size, host) = (origin.as_ptr(), region.as_ptr(), bytes.as_mut_ptr().cast());
    match unsafe {
        sys::clEnqueueReadImage(
            cl.queue(),
            image.raw(),
            1,
            at,
            size,
            0,
            0,
            host,
            0,
            null(),
            null_mut(),
        )
    } {
        sys::CL_SUCCESS => Ok(bytes),
        error => Err(error),
    }
}

fn is_listed(cl: &Session, flags: u64, kind: u32) -> bool {
    let (mut formats, mut count) = ([[0u32; 2]; 256], 0);
    let list = formats.as_mut_ptr().cast();
    check(unsafe {
        sys::clGetSupportedImageFormats(cl.context(), flags, kind, 256, list, &raw mut count)
    });
    formats[..count as usize].contains(&NV12)
}

fn arg(mem: &Owned) -> usize {
    mem.raw().expose_provenance()
}

#[test]
fn the_planes_are_images_of_the_same_bytes() {
    let (cl, mut frame) = (Session::new(), frame());
    assert!(is_listed(&cl, NO_ACCESS, sys::CL_MEM_OBJECT_IMAGE2D));
    assert!(!is_listed(&cl, NO_ACCESS, sys::CL_MEM_OBJECT_IMAGE3D));
    let whole = of_host(&cl, HIDDEN | sys::CL_MEM_COPY_HOST_PTR, &mut frame);
    assert_eq!(region(whole.raw()), [WIDTH, HEIGHT, 1]);
    assert_eq!(image_info(whole.raw(), sys::CL_IMAGE_ELEMENT_SIZE), 1);
    assert_eq!(try_read(&cl, &whole), Err(sys::CL_INVALID_OPERATION));

    let source = "kernel void invert(read_only image2d_t from, write_only image2d_t to) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imagef(to, at, convert_float4(255 - read_imageui(from, at)) / 255);
    }";
    let (kernel, other) =
        (cl.build(source, "").kernel("invert"), blank(&cl, HIDDEN, WIDTH, HEIGHT).unwrap());
    for index in [1, 0] {
        let from = plane(&cl, &whole, index, sys::CL_UNSIGNED_INT8);
        assert_eq!(region(from.raw()), [WIDTH >> index, HEIGHT >> index, 1]);
        assert_eq!(try_read(&cl, &from), Ok(packed(&frame, index)));
        let to = plane(&cl, &other, index, sys::CL_UNORM_INT8);
        kernel.run(&[&arg(&from), &arg(&to)], &region(to.raw())[..2], None);
    }
    let planes = [0, 1].map(|index| plane(&cl, &other, index, sys::CL_UNSIGNED_INT8));
    drop(other);
    for (index, plane) in planes.iter().enumerate() {
        let inverted = packed(&frame, index).into_iter().map(|byte| !byte).collect();
        assert_eq!(try_read(&cl, plane), Ok(inverted));
    }
}

#[test]
fn a_plane_of_the_applications_memory_is_mapped_there() {
    let (cl, mut frame) = (Session::new(), frame());
    let whole = of_host(&cl, HIDDEN | sys::CL_MEM_USE_HOST_PTR, &mut frame);
    let chroma = plane(&cl, &whole, 1, sys::CL_UNSIGNED_INT8);
    let (queue, color, origin, two) = (cl.queue(), [7u32, 9, 0, 0], [3, 2, 0], [2, 1, 1]);
    let (at, size) = (origin.as_ptr(), two.as_ptr());
    check(unsafe {
        sys::clEnqueueFillImage(
            queue,
            chroma.raw(),
            color.as_ptr().cast(),
            at,
            size,
            0,
            null(),
            null_mut(),
        )
    });
    let (mut pitch, access) = (0, sys::CL_MAP_READ);
    let mapped = raw::create(|e| unsafe {
        let pitch = &raw mut pitch;
        sys::clEnqueueMapImage(
            queue,
            chroma.raw(),
            1,
            access,
            at,
            size,
            pitch,
            null_mut(),
            0,
            null(),
            null_mut(),
            e,
        )
    });
    let start = (HEIGHT + 2) * PITCH + 6;
    assert_eq!((mapped.addr(), pitch), (frame[start..].as_ptr().addr(), PITCH));
    assert_eq!(frame[start..][..4], [7, 9, 7, 9]);
    assert_eq!(
        mem_info::<usize>(chroma.raw(), sys::CL_MEM_HOST_PTR),
        frame[HEIGHT * PITCH..].as_ptr().addr()
    );
    check(unmap(&cl, chroma.raw(), mapped));
    cl.finish();
}

#[test]
fn a_kernel_reads_v_y_and_u() {
    let (cl, mut frame) = (Session::new(), frame());
    let flags = sys::CL_MEM_READ_ONLY | sys::CL_MEM_HOST_NO_ACCESS;
    if !is_listed(&cl, sys::CL_MEM_READ_ONLY, sys::CL_MEM_OBJECT_IMAGE2D) {
        // The extension lets a device offer only the planes.
        let refusal = blank(&cl, flags, WIDTH, HEIGHT).err();
        return assert_eq!(refusal, Some(sys::CL_IMAGE_FORMAT_NOT_SUPPORTED));
    }
    let whole = of_host(&cl, flags | sys::CL_MEM_COPY_HOST_PTR, &mut frame);
    let source = "constant sampler_t nearest = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
        kernel void k(read_only image2d_t image, global uchar8 *out) {
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            float8 both = (float8)(read_imagef(image, at), read_imagef(image, nearest, at));
            out[at.y * get_image_width(image) + at.x] = convert_uchar8_rte(both * 255);
        }";
    let out = cl.zeros::<[[u8; 4]; 2]>(WIDTH * HEIGHT);
    cl.build(source, "").kernel("k").run(&[&arg(&whole), &out], &[WIDTH, HEIGHT], None);
    for (index, got) in out.read().into_iter().enumerate() {
        let (x, y) = (index % WIDTH, index / WIDTH);
        let u = (HEIGHT + y / 2) * PITCH + x / 2 * 2;
        assert_eq!(got, [[frame[u + 1], frame[y * PITCH + x], frame[u], 255]; 2], "at {x}, {y}");
    }
}

#[test]
fn bad_images_and_planes_are_refused() {
    let cl = Session::new();
    let [widest, tallest] =
        [sys::CL_DEVICE_PLANAR_YUV_MAX_WIDTH_INTEL, sys::CL_DEVICE_PLANAR_YUV_MAX_HEIGHT_INTEL]
            .map(|name| cl.device_value::<usize>(name));
    for (flags, width, height, expected) in [
        (HIDDEN, widest, 4, None),
        (HIDDEN, 4, tallest, None),
        (HIDDEN, widest + 4, 4, Some(sys::CL_INVALID_IMAGE_SIZE)),
        (HIDDEN, 4, tallest + 4, Some(sys::CL_INVALID_IMAGE_SIZE)),
        (HIDDEN, 6, 4, Some(sys::CL_INVALID_IMAGE_DESCRIPTOR)),
        (HIDDEN, 4, 6, Some(sys::CL_INVALID_IMAGE_DESCRIPTOR)),
        (NO_ACCESS, 4, 4, Some(sys::CL_INVALID_VALUE)),
        (HIDDEN | sys::CL_MEM_READ_ONLY, 4, 4, Some(sys::CL_INVALID_VALUE)),
    ] {
        assert_eq!(blank(&cl, flags, width, height).err(), expected, "{flags:#x} {width} {height}");
    }
    let whole = blank(&cl, HIDDEN, 4, 4).unwrap();
    for (index, format, expected) in [
        (2, [sys::CL_RG, sys::CL_UNORM_INT8], sys::CL_INVALID_IMAGE_DESCRIPTOR),
        (0, [sys::CL_RG, sys::CL_UNORM_INT8], sys::CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
        (1, [sys::CL_R, sys::CL_UNORM_INT8], sys::CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
        (0, [sys::CL_R, sys::CL_UNORM_INT16], sys::CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
    ] {
        assert_eq!(try_plane(&cl, &whole, 0, index, format).err(), Some(expected), "{format:x?}");
    }
    let kernel = cl.build("kernel void k(read_only image2d_t image) {}", "").kernel("k");
    assert_eq!(arg(&whole).set(&kernel, 0), sys::CL_INVALID_ARG_VALUE);
}

#[test]
fn only_an_unrestricted_object_lets_its_parts_do_more() {
    let (cl, luma) = (Session::new(), [sys::CL_R, sys::CL_UNORM_INT8]);
    let whole = blank(&cl, HIDDEN & !UNRESTRICTED, WIDTH, HEIGHT).unwrap();
    for flags in [sys::CL_MEM_READ_ONLY, sys::CL_MEM_HOST_READ_ONLY] {
        assert_eq!(try_plane(&cl, &whole, flags, 0, luma).err(), Some(sys::CL_INVALID_VALUE));
    }
    let inherits = try_plane(&cl, &whole, 0, 0, luma).unwrap();
    assert_eq!(try_read(&cl, &inherits), Err(sys::CL_INVALID_OPERATION));

    for (flags, expected) in [(0, Some(sys::CL_INVALID_VALUE)), (UNRESTRICTED, None)] {
        let buffer = try_buffer(&cl, sys::CL_MEM_READ_ONLY | flags, 8, null_mut()).unwrap();
        assert_eq!(try_sub_buffer(buffer.raw(), sys::CL_MEM_WRITE_ONLY, 0, 4).err(), expected);
    }
}
