//! Cases for the compiler's workarounds in arithmetic and conversions.

use std::fmt::Debug;

use cruller_hw::workaround::arithmetic::*;
use cruller_utests::{Pod, Session};

use crate::Case;

pub const CASES: &[Case] = &[
    Case::new(SPLIT_DWORD_MULTIPLY, |cl| {
        check(cl, "uint", "*out = a * b;", |a, b| a.wrapping_mul(b));
    }),
    Case::new(NARROW_INTEGER_DIVISION, |cl| {
        check(cl, "uint", "*out = a / (b >> 20 | 1);", |a, b| a / (b >> 20 | 1));
    }),
    Case::new(QWORD_REGIONS, |cl| {
        check(cl, "double", "*out = a;", |a, _| f64::from(a));
    }),
    // Eight halves lie in one register, and the doubles that they go into in two.
    Case::new(TWO_REGISTER_SOURCES, |cl| {
        let expected = |a, b| f64::from_bits(u64::from(b >> 2) << 32 | u64::from(a)) * 3.0;
        check(cl, "double", "*out = as_double((uint2)(a, b >> 2)) * 3;", expected);
    }),
    Case::new(SWITCH_ON_COMPARE, |cl| {
        check(cl, "uint", "if (a < b) *out = a;", |a, b| if a < b { a } else { 0 });
    }),
    Case::new(NARROW_COMPARE, |cl| {
        check(cl, "int", "*out = -(a < b);", |a, b| -i32::from(a < b));
    }),
    Case::new(NARROW_THREE_SOURCE, |cl| {
        let expected = |a, b| (a as f32).mul_add(b as f32, a as f32);
        check(cl, "float", "*out = fma((float)a, (float)b, (float)a);", expected);
    }),
    Case::new(DOUBLES_AS_HALVES, |cl| {
        check(cl, "double", "*out = (double)a * b;", |a, b| f64::from(a) * f64::from(b));
    }),
    Case::new(FOUR_DOUBLES, |cl| {
        let expected = |a, b| if a < b { f64::from(a) * f64::from(b) } else { 0.0 };
        check(cl, "double", "if (a < b) *out = (double)a * b;", expected);
    }),
    Case::new(REPEAT_CONVERTED_SOURCE, |cl| {
        check(cl, "double", "*out = a;", |a, _| f64::from(a));
    }),
    Case::new(ROUND_BEFORE_NARROWING, |cl| {
        check(cl, "float", "*out = (double)a * b;", |a, b| (f64::from(a) * f64::from(b)) as f32);
    }),
];

/// Runs `statement` in one group. It has random `uint`s `a` and `b`, and `out`, a pointer to a `ty`.
fn check<T: Pod + PartialEq + Debug>(
    cl: &Session,
    ty: &str,
    statement: &str,
    expected: fn(u32, u32) -> T,
) {
    const ITEMS: usize = 32;
    let source = format!(
        "kernel void run(global const uint2 *in, global {ty} *out) {{
            uint a = in[get_global_id(0)].x, b = in[get_global_id(0)].y;
            out += get_global_id(0);
            {statement}
        }}"
    );
    let mut rng = fastrand::Rng::with_seed(1);
    let pairs = [(); ITEMS].map(|()| [rng.u32(..), rng.u32(..)]);
    let out = cl.zeros::<T>(ITEMS);
    cl.build(source, "").kernel("run").run(&[&cl.buffer(&pairs), &out], &[ITEMS], Some(&[ITEMS]));
    assert_eq!(out.read(), pairs.map(|[a, b]| expected(a, b)));
}
