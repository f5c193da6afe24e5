//! Arithmetic on `half`, against exact arithmetic that is rounded once.

use cruller_utests::{Session, Shape, sys};
use half::f16;

use crate::support::{assert_same, noise};

const ENABLE: &str = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";

fn session() -> Option<Session> {
    Some(Session::new()).filter(|cl| cl.device_text(sys::CL_DEVICE_EXTENSIONS).contains("_fp16"))
}

/// The bits of the nearest half. `f16::from_f64` rounds twice.
fn nearest(x: f64) -> u16 {
    let step = (x.abs().log2().floor().max(-14.0) - 10.0).exp2();
    canonical(f16::from_f64(if x.is_finite() { (x / step).round_ties_even() * step } else { x }))
}

fn canonical(x: f16) -> u16 {
    if x.is_nan() { f16::NAN } else { x }.to_bits()
}

fn results(bits: Vec<u16>) -> Vec<u16> {
    bits.into_iter().map(|it| canonical(f16::from_bits(it))).collect()
}

#[test]
fn operations_round_once() {
    let Some(cl) = session() else { return };
    let source = "
        kernel void k(global const half4 *in, global half4 *out, half scale) {
            half4 v = in[get_global_id(0)];
            out[get_global_id(0)] = (half4)(v.x + v.y, v.x * scale, fma(v.x, v.y, v.z),
                                            v.x < v.y ? -v.z : (half)as_short(v.w));
        }";
    let mut inputs = noise::<[u16; 4]>(1, 250);
    // A product that is a tie between two halves, and an addend too small for a float to notice.
    inputs.extend([[0x3e00, 0x5c01, 0x8001, 0], [0x3e00, 0x5c03, 0x0001, 0]]);
    let (out, scale) = (cl.zeros::<u16>(4 * inputs.len()), f16::from_f32(0.3));
    let kernel = cl.build(format!("{ENABLE}{source}"), "").kernel("k");
    kernel.run(&[&cl.buffer(&inputs), &out, &scale.to_bits()], &[inputs.len()], None);
    let expected = inputs.iter().flat_map(|bits| {
        let [x, y, z, _] = bits.map(|it| f16::from_bits(it).to_f64());
        let chosen = if x < y { -z } else { bits[3].cast_signed().into() };
        [x + y, x * scale.to_f64(), x * y + z, chosen].map(nearest)
    });
    assert_same("halves", &results(out.read()), expected);
}

#[test]
fn a_double_is_rounded_once() {
    let Some(cl) = session() else { return };
    let source = "kernel void k(global const double *in, global half *out) {
                      out[get_global_id(0)] = in[get_global_id(0)];
                  }";
    let ties = [2049.0, 2051.0, -2049.0, 65520.0, 1.5 / f64::from(1 << 24), 1e300, 1e-300];
    let inputs = Vec::from_iter(ties.iter().flat_map(|x: &f64| [x.next_down(), *x, x.next_up()]));
    let out = cl.zeros::<u16>(inputs.len());
    let kernel = cl.build(format!("{ENABLE}{source}"), "").kernel("k");
    kernel.run(&[&cl.buffer(&inputs), &out], &[inputs.len()], None);
    assert_same("halves", &results(out.read()), inputs.into_iter().map(nearest));
}

#[test]
fn images_are_read_and_written_as_halves() {
    let Some(cl) = session() else { return };
    let source = "kernel void k(read_only image1d_t from, write_only image1d_t to) {
                      write_imageh(to, 0, read_imageh(from, 0).wzyx);
                  }";
    let (format, texel) = ((sys::CL_RGBA, sys::CL_HALF_FLOAT), [0x3c01u16, 0xc000, 0x7bff, 0x0400]);
    let [from, to] = [texel, [0; 4]].map(|it| cl.image(Shape::D1(1), format, &[it]));
    cl.build(format!("{ENABLE}{source}"), "").kernel("k").run(&[&from, &to], &[1], None);
    assert_eq!(to.read(), [[0x0400, 0x7bff, 0xc000, 0x3c01]]);
}
