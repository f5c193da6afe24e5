//! Cases for the compiler's workarounds in control flow, messages and register allocation.

use cruller_hw::workaround::code::*;
use cruller_utests::{Local, Session, Shape, sys};

use crate::Case;

pub const CASES: &[Case] = &[
    Case::new(SET_LOCAL_MEMORY_OFFSET, reverse_in_local_memory),
    Case::new(NO_STATELESS_BYTES, index_private_bytes).failing_with(&["stateless"]),
    Case::new(FENCE_RENDER_CACHE, write_an_image_twice).failing_with(&["render cache"]),
    Case::new(CLEAR_FLAG_BEFORE_ANY, loop_in_a_partial_thread)
        .with_debug("short-jumps")
        .failing_with(&["GPU reset"]),
    Case::new(LOAD_BORDERED_INTEGERS, sample_integers_beside_the_border),
    Case::new(LOAD_1D_ARRAY_AS_ROWS, read_a_layer),
    Case::new(SNAP_NEGATIVE_COORDINATES, sample_just_below_zero).failing_with(&["assertion"]),
    Case::new(CENTRE_1D_SAMPLES, filter_a_1d_image).failing_with(&["assertion"]),
    // Beignet does none of the next three, so the simulator cannot insist on them.
    Case::new(READ_FLAGS_BEFORE_END, keep_a_comparison).with_code_judged_by(|lines| {
        lines.iter().any(|line| line.contains("null") && line.contains("f1.0<0;1,0>"))
    }),
    Case::new(CLEAR_NOTIFICATIONS, reverse_in_local_memory).with_code_judged_by(|lines| {
        lines.iter().any(|line| line.contains("mov") && line.contains("n0.0"))
    }),
    Case::new(LONG_SAMPLER_RESPONSE, filter_a_1d_image).with_debug("simd8").with_code_judged_by(
        |lines| {
            let mut lengths = lines.iter().filter_map(|line| sampler_response(line)).peekable();
            lengths.peek().is_some() && lengths.all(|length| length > 1)
        },
    ),
];

const WORDS: (u32, u32) = (sys::CL_R, sys::CL_UNSIGNED_INT32);
const FLOATS: (u32, u32) = (sys::CL_R, sys::CL_FLOAT);

/// The registers in the response, if `line` is a message to the sampler. Its two numbers are the
/// extended descriptor, which names the unit, and the descriptor.
fn sampler_response(line: &str) -> Option<u32> {
    let words = line.split_once("send")?.1.split_whitespace();
    let mut numbers =
        words.filter_map(|word| u32::from_str_radix(word.strip_prefix("0x")?, 16).ok());
    let (extended, descriptor) = (numbers.next()?, numbers.next()?);
    (extended & 0xF == 2).then_some(descriptor >> 20 & 0x1F)
}

fn reverse_in_local_memory(cl: &Session) {
    let source = "
        kernel void reverse(global uint *p, local uint *shared) {
            shared[get_local_id(0)] = p[get_global_id(0)];
            barrier(CLK_LOCAL_MEM_FENCE);
            p[get_global_id(0)] = shared[31 - get_local_id(0)];
        }";
    let data = cl.buffer(&(0..256).collect::<Vec<u32>>());
    cl.build(source, "").kernel("reverse").run(&[&data, &Local(128)], &[256], Some(&[32]));
    assert!(data.read().into_iter().eq((0..256).map(|id| id ^ 31)));
}

fn index_private_bytes(cl: &Session) {
    let source = "
        kernel void pick(global uchar *p) {
            volatile uchar own[8];
            for (int i = 0; i < 8; i++) own[i] = 10 * i;
            p[get_global_id(0)] = own[p[get_global_id(0)]];
        }";
    let data = cl.buffer(&[3u8, 0, 7, 1]);
    cl.build(source, "").kernel("pick").run(&[&data], &[4], None);
    assert_eq!(data.read(), [30, 0, 70, 10]);
}

fn write_an_image_twice(cl: &Session) {
    let source = "
        kernel void twice(write_only image2d_t image) {
            int x = get_global_id(0);
            write_imageui(image, (int2)(x, 0), (uint4)(99));
            barrier(CLK_GLOBAL_MEM_FENCE);
            write_imageui(image, (int2)(31 - x, 0), (uint4)(x));
        }";
    let image = cl.image(Shape::D2(32, 1), WORDS, &[0u32; 32]);
    cl.build(source, "").kernel("twice").run(&[&image], &[32], Some(&[32]));
    assert!(image.read().into_iter().eq((0..32).rev()));
}

/// The loop is too long for a short jump, and most lanes of the thread are never dispatched.
fn loop_in_a_partial_thread(cl: &Session) {
    let source = format!(
        "kernel void stir(global uint *p) {{
            uint x = p[get_global_id(0)];
            for (uint i = 0; i <= get_global_id(0); i++) {{ {} }}
            p[get_global_id(0)] = x;
        }}",
        "x += x >> 3;".repeat(60)
    );
    let data = cl.buffer(&[100u32; 3]);
    cl.build(source, "").kernel("stir").run(&[&data], &[3], Some(&[3]));
    let stirred = |rounds: u32| (0..60 * rounds).fold(100u32, |x, _| x.wrapping_add(x >> 3));
    assert_eq!(data.read(), [1, 2, 3].map(stirred));
}

/// Reads 1D, 2D and 3D images of one colour at `x`, each with a constant sampler and with one that
/// is an argument. Gives the bits of the six reds.
fn sample_with_a_border(cl: &Session, format: (u32, u32), texel: u32, x: f32) -> Vec<u32> {
    let read = if format == FLOATS { "read_imagef" } else { "read_imageui" };
    let source = format!(
        "#define READ(s, at) \\
            out[at] = as_uint({read}(a, s, x).x); \\
            out[at + 1] = as_uint({read}(b, s, (float2)(0, x)).x); \\
            out[at + 2] = as_uint({read}(c, s, (float4)(0, 0, x, 0)).x);
        kernel void test(global uint *out, read_only image1d_t a, read_only image2d_t b,
                         read_only image3d_t c, sampler_t passed, float x) {{
            const sampler_t fixed = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
            READ(fixed, 0) READ(passed, 3)
        }}"
    );
    let shapes = [Shape::D1(2), Shape::D2(2, 2), Shape::D3(2, 2, 2)];
    let [a, b, c] =
        shapes.map(|shape| cl.image(shape, format, &vec![texel; shape.region().iter().product()]));
    let sampler = cl.sampler(false, sys::CL_ADDRESS_CLAMP, sys::CL_FILTER_NEAREST);
    let out = cl.buffer(&[u32::MAX; 6]);
    cl.build(source, "").kernel("test").run(&[&out, &a, &b, &c, &sampler, &x], &[1], None);
    out.read()
}

fn sample_integers_beside_the_border(cl: &Session) {
    assert_eq!(sample_with_a_border(cl, WORDS, 7, 1.5), [7; 6]);
    assert_eq!(sample_with_a_border(cl, WORDS, 7, 2.5), [0; 6]);
}

fn sample_just_below_zero(cl: &Session) {
    assert_eq!(sample_with_a_border(cl, FLOATS, 1f32.to_bits(), -(2f32.powi(-22))), [0; 6]);
}

fn read_a_layer(cl: &Session) {
    let source = "
        kernel void column(global uint *out, read_only image1d_array_t image) {
            out[get_global_id(0)] = read_imageui(image, (int2)(1, get_global_id(0))).x;
        }";
    let (image, out) =
        (cl.image(Shape::D1Array(2, 3), WORDS, &[0u32, 1, 2, 3, 4, 5]), cl.zeros::<u32>(3));
    cl.build(source, "").kernel("column").run(&[&out, &image], &[3], None);
    assert_eq!(out.read(), [1, 3, 5]);
}

fn filter_a_1d_image(cl: &Session) {
    let source = "
        kernel void between(global float *out, read_only image1d_t image) {
            *out = read_imagef(image, CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR, 1.0f).x;
        }";
    let (image, out) = (cl.image(Shape::D1(2), FLOATS, &[2f32, 4.0]), cl.zeros::<f32>(1));
    cl.build(source, "").kernel("between").run(&[&out, &image], &[1], None);
    assert_eq!(out.read(), [3.0]);
}

/// A comparison whose outcome is a number writes a flag that nothing else reads.
fn keep_a_comparison(cl: &Session) {
    let source =
        "kernel void less(global int *p) { p[get_global_id(0)] = p[get_global_id(0)] < 5; }";
    let data = cl.buffer(&[4, 5]);
    cl.build(source, "").kernel("less").run(&[&data], &[2], None);
    assert_eq!(data.read(), [1, 0]);
}
