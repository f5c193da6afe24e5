//! Images that share their bytes, depth images, and images that one kernel reads and writes.

use std::ptr::null_mut;

use cruller_utests::{Image, Session, Shape, sys};

use super::format::from_srgb;
use crate::support::noise;

const WORDS: (u32, u32) = (sys::CL_R, sys::CL_UNSIGNED_INT32);
const RGBA: (u32, u32) = (sys::CL_RGBA, sys::CL_UNORM_INT8);

#[test]
fn a_2d_image_and_its_buffer_see_each_others_writes() {
    let source = "kernel void test(read_only image2d_t from, write_only image2d_t to) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imageui(to, at, read_imageui(from, at) + 1);
    }";
    let cl = Session::new();
    let (width, height) = (37, 9);
    let pitch = 40usize
        .next_multiple_of(cl.device_value::<u32>(sys::CL_DEVICE_IMAGE_PITCH_ALIGNMENT) as usize);
    let [words, before] = [1, 2].map(|seed| noise::<u32>(seed, pitch * height));
    let buffers = [&words, &before].map(|data| cl.buffer(data));
    let view =
        |buffer, height, pitch| cl.image_in::<u32>(buffer, Shape::D2(width, height), WORDS, pitch);
    let [from, to] = buffers.each_ref().map(|it| view(it.raw(), height, 4 * pitch).unwrap());
    cl.build(source, "").kernel("test").run(&[&from, &to], &[width, height], None);

    let expected = |i: usize| if i % pitch < width { words[i].wrapping_add(1) } else { before[i] };
    assert_eq!(buffers[1].read(), Vec::from_iter((0..pitch * height).map(expected)));
    let rows = words.chunks(pitch).flat_map(|row| &row[..width]);
    assert_eq!(from.read(), Vec::from_iter(rows.copied()));

    for (height, pitch) in
        [(height + 1, 4 * pitch), (height, 4 * width - 4), (height, 4 * width + 1)]
    {
        let error = view(buffers[0].raw(), height, pitch).err();
        assert_eq!(error, Some(sys::CL_INVALID_IMAGE_DESCRIPTOR), "{height} rows of {pitch}");
    }
}

#[test]
fn an_srgb_view_of_a_linear_image_reads_every_level() {
    let source = "kernel void test(read_only image2d_t image, global float4 *out) {
        int i = get_global_id(0);
        out[i] = read_imagef(image, (int2)(i % 16, i / 16));
    }";
    let cl = Session::new();
    let shape = Shape::D2(16, 16);
    let linear = cl.image(shape, RGBA, &Vec::from_iter((0..=255u8).map(|level| [level; 4])));
    let view = |shape, order| cl.image_in::<u32>(linear.raw(), shape, (order, RGBA.1), 0);
    let (srgb, out) = (view(shape, sys::CL_sRGBA).unwrap(), cl.zeros::<[f32; 4]>(256));
    cl.build(source, "").kernel("test").run(&[&srgb, &out], &[256], None);
    let out = out.read();
    for (level, colour) in (0..256).map(f64::from).zip(&out) {
        let range = from_srgb((level - 0.5) / 255.0)..from_srgb((level + 0.5) / 255.0);
        assert!(range.contains(&colour[1].into()), "level {level} is {colour:?}");
        assert_eq!((f64::from(colour[3]) * 255.0).round(), level);
    }
    assert_eq!([out[0], out[255]], [[0.0; 4], [1.0; 4]]);

    let errors = [view(shape, sys::CL_sBGRA), view(Shape::D2(16, 8), sys::CL_sRGBA)];
    let expected = [sys::CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, sys::CL_INVALID_IMAGE_DESCRIPTOR];
    assert_eq!(errors.map(Result::err), expected.map(Some));
}

#[test]
fn depth_images_hold_one_float() {
    let source =
        "kernel void test(read_only image2d_depth_t from, write_only image2d_array_depth_t to) {
        const sampler_t sampler = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imagef(to, (int4)(at, 0, 0), read_imagef(from, at));
        write_imagef(to, (int4)(at, 1, 0), read_imagef(from, sampler, at + (int2)(0, 1)));
    }";
    let cl = Session::new();
    let levels = noise::<u16>(3, 19 * 5);
    let from = cl.image(Shape::D2(19, 5), (sys::CL_DEPTH, sys::CL_UNORM_INT16), &levels);
    let depth = (sys::CL_DEPTH, sys::CL_FLOAT);
    let to = cl.image(Shape::D2Array(19, 5, 2), depth, &[9f32; 19 * 5 * 2]);
    cl.build(source, "").kernel("test").run(&[&from, &to], &[19, 5], None);
    let found = Vec::from_iter(to.read().iter().map(|depth| (depth * 65535.0).round() as u16));
    assert_eq!(found, [&levels[..], &levels[19..], &[0; 19]].concat());

    let volume = cl.image_in::<f32>(null_mut(), Shape::D3(4, 4, 4), depth, 0);
    assert_eq!(volume.err(), Some(sys::CL_IMAGE_FORMAT_NOT_SUPPORTED));
}

#[test]
fn a_read_write_image_shows_a_kernel_its_own_writes() {
    let source = "kernel void test(read_write image2d_t image) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        for (int i = 0; i < 3; i++) {
            write_imageui(image, at, 3 * read_imageui(image, at));
            atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
        }
        work_group_barrier(CLK_IMAGE_MEM_FENCE);
        uint4 other = read_imageui(image, (int2)(at.x ^ 63, at.y));
        work_group_barrier(CLK_IMAGE_MEM_FENCE);
        write_imageui(image, at, other);
    }";
    let cl = Session::new();
    let program = cl.try_build(source, "-cl-std=CL3.0");
    if cl.device_value::<u32>(sys::CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS) == 0 {
        return assert!(program.is_err(), "the device denies that it has such images");
    }
    let words = noise::<u32>(4, 128 * 3);
    let image: Image<u32> = cl.image(Shape::D2(128, 3), WORDS, &words);
    program.unwrap().kernel("test").run(&[&image], &[128, 3], Some(&[64, 1]));
    assert_eq!(
        image.read(),
        Vec::from_iter((0..words.len()).map(|i| words[i ^ 63].wrapping_mul(27)))
    );
}

#[test]
fn a_write_at_float_coordinates_does_not_build() {
    let source =
        "kernel void k(write_only image2d_t i) { write_imagef(i, (float2)(1), (float4)(0)); }";
    let log = Session::new().try_build(source, "").err().unwrap().log;
    assert!(log.contains("no matching function for call to 'write_imagef'"), "{log}");
}
