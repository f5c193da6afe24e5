//! Inputs and comparisons that the tests share.

use std::fmt::Debug;

use cruller_utests::{Pod, Session};

/// The size of a group in [`check_function`]: several SIMD threads and a part of one.
pub const GROUP: usize = 42;
/// The number of work-items in [`check_function`].
pub const ITEMS: usize = 3 * GROUP;

/// `fold` in OpenCL C.
pub const FOLD: &str = "uint fold(uint trace, uint step) { return trace * 31 + step; }\n";

/// Adds a step to a trace, so that the result depends on every step and on their order.
pub fn fold(trace: u32, step: u32) -> u32 {
    trace.wrapping_mul(31).wrapping_add(step)
}

/// Values with random bits.
pub fn noise<T: Pod>(seed: u64, length: usize) -> Vec<T> {
    let mut values = vec![T::zeroed(); length];
    fastrand::Rng::with_seed(seed).fill(bytemuck::cast_slice_mut(&mut values));
    values
}

/// Every ordered pair of the values.
pub fn pairs<T: Copy>(values: &[T]) -> Vec<[T; 2]> {
    values.iter().flat_map(|&a| values.iter().map(move |&b| [a, b])).collect()
}

/// Like `assert_eq!`, but names only the first element that differs.
#[track_caller]
pub fn assert_same<T: PartialEq + Debug>(
    what: &str,
    got: &[T],
    expected: impl IntoIterator<Item = T>,
) {
    let expected = Vec::from_iter(expected);
    assert_eq!(got.len(), expected.len(), "{what}: the lengths differ");
    for (index, (got, expected)) in got.iter().zip(&expected).enumerate() {
        assert_eq!(got, expected, "{what}: element {index} differs");
    }
}

/// Checks the function `uint f(uint x)` in `source`, which may call `fold`.
///
/// It runs on inputs that differ in every lane, that agree in long runs, and that are a kernel
/// argument, since a compiler treats each of these in its own way.
#[track_caller]
pub fn check_function(source: &str, expected: impl Fn(u32) -> u32) {
    const KERNELS: &str = "
        kernel void varying(global const uint *in, global uint *out) {
            out[get_global_id(0)] = f(in[get_global_id(0)]);
        }
        kernel void uniform(uint x, global uint *out) { out[get_global_id(0)] = f(x); }
        kernel void linear(uint x, global uint *out) {
            out[get_global_id(0)] = f(x + (uint)get_global_id(0));
        }";
    let cl = Session::new();
    let program = cl.build(format!("{FOLD}{source}{KERNELS}"), "");
    let out = cl.zeros::<u32>(ITEMS);
    let random = noise::<u32>(1, ITEMS);

    let runs = Vec::from_iter((0..ITEMS).map(|i| random[i / 19]));
    for input in [&random, &runs] {
        program.kernel("varying").run(&[&cl.buffer(input), &out], &[ITEMS], Some(&[GROUP]));
        assert_same("varying", &out.read(), input.iter().map(|&x| expected(x)));
    }
    for &x in &random[..6] {
        program.kernel("uniform").run(&[&x, &out], &[ITEMS], Some(&[GROUP]));
        assert_same(&format!("uniform {x:#x}"), &out.read(), [expected(x); ITEMS]);
    }
    // Consecutive values that wrap in the middle of a SIMD thread, as unsigned and as signed.
    for x in [u32::MAX - 20, i32::MAX as u32 - 20] {
        program.kernel("linear").run(&[&x, &out], &[ITEMS], Some(&[GROUP]));
        let values = (0..ITEMS as u32).map(|i| expected(x.wrapping_add(i)));
        assert_same(&format!("linear from {x:#x}"), &out.read(), values);
    }
}
