//! The ways in which work-items are laid across lanes, tiles and phases.

use cruller_utests::sys::CL_SUCCESS;
use cruller_utests::{Local, Session};

use crate::noise;

#[test]
fn ids_when_lanes_run_along_either_axis() {
    let cl = Session::new();
    let ids = "x + 100 * y + 10000 * (get_local_id(0) + 10 * get_local_id(1))
               + 1000000 * (get_group_id(0) + 50 * get_group_id(1))";
    // The accesses run along Y, so lanes do too unless the range is too flat for that.
    for (value, sees_groups) in [("x + 100 * y", false), (ids, true)] {
        let source = format!(
            "kernel void mark(global uint *out) {{
                uint x = get_global_id(0) - 5, y = get_global_id(1) - 9;
                out[x * get_global_size(1) + y] = {value};
            }}"
        );
        let kernel = cl.build(source, "").kernel("mark");
        let ranges = [
            ([40, 72], [8, 8]),
            ([45, 70], [9, 7]),
            ([40, 1], [4, 1]),
            ([39, 40], [3, 10]),
            ([1, 90], [1, 9]),
            ([3, 50], [1, 5]),
        ];
        for ([width, height], [across, down]) in ranges {
            let out = cl.zeros::<u32>(width * height);
            let (global, local) = ([width, height], [across, down]);
            let status = kernel.set_args(&[&out]).enqueue(Some(&[5, 9]), &global, Some(&local));
            assert_eq!(status, CL_SUCCESS);
            let expected = |index: usize| {
                let (x, y) = (index / height, index % height);
                let in_group = x % across + 10 * (y % down) + 100 * (x / across + 50 * (y / down));
                (x + 100 * y + 10000 * in_group * usize::from(sees_groups)) as u32
            };
            let expected: Vec<_> = (0..width * height).map(expected).collect();
            assert_eq!(out.read(), expected, "{global:?} in groups of {local:?}");
        }
    }
}

#[test]
fn retired_work_items_come_back() {
    let cl = Session::new();
    let source = "kernel void test(global uint *data, local uint *tree) {
        uint id = get_local_id(0), width = get_local_size(0);
        uint place = get_global_id(1) * get_global_size(0) + get_global_id(0), own = data[place];
        tree += get_local_id(1) * width;
        tree[id] = own;
        for (uint left = width; left > 1; left -= left / 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (id < left / 2) tree[id] += tree[left - 1 - id];
        }
        for (uint first = width - 1; first > 0; first /= 3) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (id >= first) tree[id] = first;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        data[place] = own ^ (id == 0 ? 0 : tree[id]) ^ tree[0];
    }";
    let kernel = cl.build(source, "").kernel("test");
    for (width, height) in [(256, 1), (100, 3), (2, 9)] {
        let values = noise(2 * width * height);
        let (data, tree) = (cl.buffer(&values), Local(4 * width * height));
        kernel.run(&[&data, &tree], &[2 * width, height], Some(&[width, height]));
        let firsts = std::iter::successors(Some(width as u32 - 1), |first| Some(first / 3));
        let last = firsts.take_while(|&first| first > 0).last().unwrap();
        for (got, row) in data.read().chunks(width).zip(values.chunks(width)) {
            let sum = row.iter().fold(0u32, |sum, &value| sum.wrapping_add(value));
            assert_eq!(got[0], row[0] ^ sum, "groups of {width} x {height}");
            for id in last as usize..width {
                assert_eq!(got[id], row[id] ^ last ^ sum, "item {id} of {width} x {height}");
            }
        }
    }
}

#[test]
fn a_barrier_that_some_work_items_skip_does_not_hang() {
    let cl = Session::new();
    let source = "kernel void test(global uint *out, uint n) {
        local uint values[64];
        uint id = get_local_id(0);
        if (id >= n) return;
        values[id] = id;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[id] = values[n - 1 - id];
    }";
    let out = cl.zeros::<u32>(64);
    cl.build(source, "").kernel("test").run(&[&out, &37u32], &[64], Some(&[64]));
    let expected: Vec<_> = (0..64).map(|id| 36u32.saturating_sub(id)).collect();
    assert_eq!(out.read(), expected);
}

#[test]
fn a_barrier_in_the_iterations_that_all_work_items_run() {
    let cl = Session::new();
    let source = "kernel void test(global uint *out, uint common) {
        local uint values[2][50];
        uint id = get_local_id(0), sum = id;
        for (uint i = 0; i < common + id % 7; i++) {
            if (i < common) {
                values[i % 2][id] = sum;
                barrier(CLK_LOCAL_MEM_FENCE);
                sum = values[i % 2][(id + 1) % 50];
            }
            sum += i;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        out[id] = sum;
    }";
    let out = cl.zeros::<u32>(50);
    cl.build(source, "").kernel("test").run(&[&out, &3u32], &[50], Some(&[50]));
    let expected = (0..50).map(|id| (id + 3) % 50 + (0..3 + id % 7).sum::<u32>());
    assert_eq!(out.read(), Vec::from_iter(expected));
}

#[test]
fn atomics_on_a_word_that_neighbours_share() {
    let cl = Session::new();
    let source = "kernel void test(global uint *counts, global uint *turns, uint shift) {
        uint id = get_global_id(0);
        if (id % 5) turns[id] = 1 + atomic_inc(counts + (id + shift) / 96);
    }";
    let (counts, turns) = (cl.zeros::<u32>(4), cl.zeros::<u32>(330));
    cl.build(source, "").kernel("test").run(&[&counts, &turns, &6u32], &[330], Some(&[110]));
    for (count, turns) in
        counts.read().into_iter().zip([vec![0; 6], turns.read()].concat().chunks(96))
    {
        let mut turns = Vec::from_iter(turns.iter().copied().filter(|&turn| turn != 0));
        turns.sort_unstable();
        assert_eq!(turns, Vec::from_iter(1..=count));
    }
    assert_eq!(counts.read().iter().sum::<u32>(), 330 / 5 * 4);
}
