//! The work-item functions, over ranges and groups of awkward shapes.

use cruller_utests::raw::check;
use cruller_utests::{Session, sys};

use crate::support::assert_same;

const SOURCE: &str = "
    size_t item_index(void) {
        size_t index = 0;
        for (int axis = 2; axis >= 0; axis--)
            index = index * get_global_size(axis) + get_global_id(axis) - get_global_offset(axis);
        return index;
    }
    kernel void describe(global ulong8 *out, uint axes) {
        for (uint axis = 0; axis < axes; axis++)
            out[item_index() * axes + axis] += (ulong8)(
                get_work_dim(), get_global_size(axis), get_global_offset(axis), get_global_id(axis),
                get_local_size(axis), get_local_id(axis), get_num_groups(axis), get_group_id(axis));
    }
    kernel void mirror(global uint *out) {
        local uint shared[256];
        size_t x = get_local_size(0), y = get_local_size(1), z = get_local_size(2);
        size_t id = (get_local_id(2) * y + get_local_id(1)) * x + get_local_id(0);
        // The loop is uniform within a row, but a SIMD thread may span several.
        uint rows = 0;
        for (size_t row = 0; row < get_local_id(1); row++) rows = rows * 3 + 1 & 0xFFF;
        shared[id] = item_index() << 12 | rows;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[item_index()] = shared[x * y * z - 1 - id];
    }";

/// Offsets, global sizes and group sizes.
const RANGES: &[[&[usize]; 3]] = &[
    [&[0], &[1], &[1]],
    [&[7], &[99], &[33]],
    [&[(1 << 31) - 40], &[512], &[256]],
    [&[(1 << 32) - 40], &[128], &[64]],
    [&[0, 0], &[3, 70], &[1, 35]],
    [&[5, 1000], &[21, 10], &[7, 5]],
    [&[0, 3], &[34, 6], &[17, 3]],
    [&[0, 0], &[16, 16], &[4, 8]],
    [&[1, 2, 3], &[6, 10, 14], &[3, 5, 7]],
    [&[0, 0, 9], &[2, 3, 64], &[1, 1, 32]],
    [&[0, 0, 0], &[16, 4, 4], &[8, 2, 2]],
];

/// The position of a work-item along each axis, and 0 along one more.
fn position(index: usize, global: &[usize]) -> [usize; 4] {
    [0, 1, 2, 3].map(|axis| {
        let below: usize = global.iter().take(axis).product();
        index / below % global.get(axis).unwrap_or(&1)
    })
}

/// What `describe` must write, for three axes and one that does not exist.
fn description([offset, global, group]: [&[usize]; 3]) -> impl Iterator<Item = [usize; 8]> {
    (0..global.iter().product()).flat_map(move |index| {
        position(index, global).into_iter().enumerate().map(move |(axis, at)| {
            let along = |sizes: &[usize], default| sizes.get(axis).copied().unwrap_or(default);
            let (start, items, size) = (along(offset, 0), along(global, 1), along(group, 1));
            [global.len(), items, start, start + at, size, at % size, items / size, at / size]
        })
    })
}

#[test]
fn work_item_functions() {
    let cl = Session::new();
    let kernel = cl.build(SOURCE, "").kernel("describe");
    let address_bits = cl.device_value::<u32>(sys::CL_DEVICE_ADDRESS_BITS);
    let fits = |range: &&[&[usize]; 3]| (range[0][0] + range[1][0]).ilog2() < address_bits;
    for &range @ [offset, global, group] in RANGES.iter().filter(fits) {
        let out = cl.zeros::<[usize; 8]>(4 * global.iter().product::<usize>());
        check(kernel.set_args(&[&out, &4]).enqueue(Some(offset), global, Some(group)));
        assert_same(&format!("{range:?}"), &out.read(), description(range));
    }
}

#[test]
fn groups_that_the_driver_picks() {
    let cl = Session::new();
    let kernel = cl.build(SOURCE, "").kernel("describe");
    for global in [&[1009][..], &[1000], &[37, 41], &[1, 300], &[12, 7, 10]] {
        let out = cl.zeros::<[usize; 8]>(4 * global.iter().product::<usize>());
        kernel.run(&[&out, &4], global, None);
        let got = out.read();
        let group = Vec::from_iter(got[..global.len()].iter().map(|axis| axis[4]));
        assert_same(&format!("{global:?}"), &got, description([&[], global, &group]));
    }
}

#[test]
fn barriers_in_groups_of_any_shape() {
    let cl = Session::new();
    let kernel = cl.build(SOURCE, "").kernel("mirror");
    for &[_, global, group] in RANGES {
        let count = global.iter().product();
        let out = cl.zeros::<u32>(count);
        kernel.run(&[&out], global, Some(group));
        let expected = (0..count).map(|index| {
            let mut at = position(index, global);
            for (at, size) in at.iter_mut().zip(group) {
                *at = *at / size * size + (size - 1 - *at % size);
            }
            let mirrored =
                global.iter().zip(at).rev().fold(0, |index, (size, at)| index * size + at);
            let row = at[1] % group.get(1).unwrap_or(&1);
            (mirrored as u32) << 12 | (0..row).fold(0, |rows, _| (rows * 3 + 1) & 0xFFF)
        });
        assert_same(&format!("{global:?} in {group:?}"), &out.read(), expected);
    }
}
