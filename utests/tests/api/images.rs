//! Images and samplers, as the host uses them.

use std::ptr::{null, null_mut};

use cruller_utests::raw::{Owned, check, create, try_create, value};
use cruller_utests::{Session, Shape, sys};

use crate::{counting, own_mem, unmap};

const BYTES: (u32, u32) = (sys::CL_R, sys::CL_UNSIGNED_INT8);
const SHAPES: [Shape; 6] = [
    Shape::D1(7),
    Shape::D1Buffer(7),
    Shape::D1Array(7, 3),
    Shape::D2(7, 3),
    Shape::D2Array(7, 3, 2),
    Shape::D3(7, 3, 2),
];

fn try_image(
    cl: &Session,
    flags: u64,
    format: (u32, u32),
    desc: sys::cl_image_desc,
    host: *mut u8,
) -> Result<Owned, i32> {
    let format =
        sys::cl_image_format { image_channel_order: format.0, image_channel_data_type: format.1 };
    own_mem(try_create(|e| unsafe {
        sys::clCreateImage(cl.context(), flags, &format, &desc, host.cast(), e)
    }))
}

/// The address of a mapping, and its two pitches.
fn map(
    cl: &Session,
    image: sys::cl_mem,
    origin: [usize; 3],
    region: [usize; 3],
) -> (*mut u8, usize, usize) {
    let (flags, mut row, mut slice) = (sys::CL_MAP_READ | sys::CL_MAP_WRITE, 0, 0);
    let address = create(|e| unsafe {
        sys::clEnqueueMapImage(
            cl.queue(),
            image,
            1,
            flags,
            origin.as_ptr(),
            region.as_ptr(),
            &raw mut row,
            &raw mut slice,
            0,
            null(),
            null_mut(),
            e,
        )
    });
    (address.cast(), row, slice)
}

#[test]
fn every_shape_is_filled_mapped_and_copied_out() {
    let cl = Session::new();
    for shape in SHAPES {
        let size = shape.region();
        let mut expected = counting(size.iter().product());
        let image = cl.image(shape, BYTES, &expected);
        let (queue, last) = (cl.queue(), expected.len() - 1);

        let (origin, region) = ([4, size[1] - 1, size[2] - 1], [2, 1, 1]);
        let color = [300u32, 0, 0, 0].as_ptr().cast();
        check(unsafe {
            sys::clEnqueueFillImage(
                queue,
                image.raw(),
                color,
                origin.as_ptr(),
                region.as_ptr(),
                0,
                null(),
                null_mut(),
            )
        });
        expected[last - 2..last].fill(255);

        let (address, row, slice) = map(&cl, image.raw(), [0; 3], size);
        let second = if let Shape::D1Array(..) = shape { slice } else { row };
        let corner = 6 + origin[1] * second + origin[2] * slice;
        assert_eq!(unsafe { address.add(corner).replace(99) }, expected[last], "{shape:?}");
        expected[last] = 99;
        check(unmap(&cl, image.raw(), address.cast()));

        let buffer = cl.zeros::<u8>(expected.len() + 1);
        check(unsafe {
            sys::clEnqueueCopyImageToBuffer(
                queue,
                image.raw(),
                buffer.raw(),
                [0; 3].as_ptr(),
                size.as_ptr(),
                1,
                0,
                null(),
                null_mut(),
            )
        });
        assert_eq!(buffer.read()[1..], expected, "{shape:?}");
    }
}

#[test]
fn rows_of_a_2d_image_copy_to_layers_of_a_1d_array() {
    let cl = Session::new();
    let from = cl.image(Shape::D2(3, 3), BYTES, &counting(9));
    let to = cl.image(Shape::D1Array(2, 3), BYTES, &[0u8; 6]);
    let copy = |to, region: [usize; 3]| unsafe {
        sys::clEnqueueCopyImage(
            cl.queue(),
            from.raw(),
            to,
            [1, 0, 0].as_ptr(),
            [0, 1, 0].as_ptr(),
            region.as_ptr(),
            0,
            null(),
            null_mut(),
        )
    };
    check(copy(to.raw(), [2, 2, 1]));
    assert_eq!(to.read(), [0, 0, 1, 2, 4, 5]);

    assert_eq!(copy(to.raw(), [2, 3, 1]), sys::CL_INVALID_VALUE);
    assert_eq!(copy(to.raw(), [2, 0, 1]), sys::CL_INVALID_VALUE);
    assert_eq!(copy(from.raw(), [2, 2, 1]), sys::CL_MEM_COPY_OVERLAP);
    let other = cl.image(Shape::D2(3, 3), (sys::CL_R, sys::CL_UNORM_INT8), &[0u8; 9]);
    assert_eq!(copy(other.raw(), [1, 1, 1]), sys::CL_IMAGE_FORMAT_MISMATCH);
}

#[test]
fn host_memory_with_any_pitch_is_what_a_mapping_shows() {
    let cl = Session::new();
    let source = "kernel void k(write_only image2d_t image) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imageui(image, at, (uint4)(10 * at.y + at.x));
    }";
    let kernel = cl.build(source, "").kernel("k");
    for pitch in [5, 256] {
        let mut memory = vec![77u8; 8192];
        let start = memory.as_ptr().align_offset(4096);
        let host = memory[start..].as_mut_ptr();
        let desc = sys::cl_image_desc { image_row_pitch: pitch, ..Shape::D2(3, 4).descriptor() };
        let image = try_image(&cl, sys::CL_MEM_USE_HOST_PTR, BYTES, desc, host).unwrap();
        kernel.run(&[&image.raw().addr()], &[3, 4], None);
        let mapped = map(&cl, image.raw(), [1, 2, 0], [2, 2, 1]);
        assert_eq!(mapped, (host.wrapping_add(1 + 2 * pitch), pitch, 0));
        assert_eq!(unsafe { mapped.0.add(pitch).cast::<[u8; 3]>().read() }, [31, 32, 77]);
        check(unmap(&cl, image.raw(), mapped.0.cast()));
        cl.finish();
    }
}

#[test]
fn bad_images_and_samplers() {
    let cl = Session::new();
    let error = |format, desc| try_image(&cl, 0, format, desc, null_mut()).err();
    let good = Shape::D2(4, 4).descriptor();
    assert_eq!(
        error((sys::CL_BGRA, sys::CL_FLOAT), good),
        Some(sys::CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)
    );
    assert_eq!(
        error((sys::CL_RGB, sys::CL_UNORM_SHORT_555), good),
        Some(sys::CL_IMAGE_FORMAT_NOT_SUPPORTED)
    );
    assert_eq!(
        error(BYTES, Shape::D2(usize::MAX, 4).descriptor()),
        Some(sys::CL_INVALID_IMAGE_SIZE)
    );
    let pitched = sys::cl_image_desc { image_row_pitch: 4, ..good };
    for desc in [pitched, Shape::D2(4, 0).descriptor(), Shape::D1Buffer(4).descriptor()] {
        assert_eq!(error(BYTES, desc), Some(sys::CL_INVALID_IMAGE_DESCRIPTOR));
    }
    let sampler = try_create(|e| unsafe {
        sys::clCreateSampler(cl.context(), 0, 0, sys::CL_FILTER_NEAREST, e)
    });
    assert_eq!(sampler, Err(sys::CL_INVALID_VALUE));
}

#[test]
fn the_required_formats_are_listed() {
    let cl = Session::new();
    let (mut formats, mut count) = ([[0u32; 2]; 200], 0);
    let (flags, kind) = (sys::CL_MEM_READ_WRITE, sys::CL_MEM_OBJECT_IMAGE2D);
    check(unsafe {
        sys::clGetSupportedImageFormats(
            cl.context(),
            flags,
            kind,
            200,
            formats.as_mut_ptr().cast(),
            &raw mut count,
        )
    });
    let types = [sys::CL_UNORM_INT8, sys::CL_UNORM_INT16]
        .into_iter()
        .chain(sys::CL_SIGNED_INT8..=sys::CL_FLOAT);
    for format in types.map(|ty| [sys::CL_RGBA, ty]).chain([[sys::CL_BGRA, sys::CL_UNORM_INT8]]) {
        assert!(formats[..count as usize].contains(&format), "{format:x?}");
    }
}

#[test]
fn the_reported_pitches_are_the_applications_and_not_the_devices() {
    let (cl, mut host) = (Session::new(), [0u8; 100]);
    for (flags, given, expected) in [
        (0, [0, 0], [7, 21]),
        (sys::CL_MEM_COPY_HOST_PTR, [10, 40], [10, 40]),
        (sys::CL_MEM_USE_HOST_PTR, [10, 0], [10, 30]),
    ] {
        let mut desc = Shape::D3(7, 3, 2).descriptor();
        [desc.image_row_pitch, desc.image_slice_pitch] = given;
        let host = if flags == 0 { null_mut() } else { host.as_mut_ptr() };
        let image = try_image(&cl, flags, BYTES, desc, host).unwrap();
        let pitch = |name| -> usize {
            value(|n, p, size| unsafe { sys::clGetImageInfo(image.raw(), name, n, p, size) })
        };
        assert_eq!([sys::CL_IMAGE_ROW_PITCH, sys::CL_IMAGE_SLICE_PITCH].map(pitch), expected);
    }
}
