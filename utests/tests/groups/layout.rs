//! Which work-items make a sub-group, and that they stay together through barriers and branches.

use cruller_utests::{Kernel, Local, Session};

use crate::{OPTIONS, session_with, sub_group_size};

const SHAPES: [[usize; 3]; 7] =
    [[1, 1, 1], [3, 1, 1], [70, 1, 1], [32, 2, 2], [12, 7, 1], [1, 37, 1], [3, 2, 9]];

/// A work-item's place.
#[derive(Clone, Copy)]
struct Place {
    /// Its linear local id, and the size of its group.
    id: usize,
    group: usize,
    /// Its place in its sub-group, that sub-group's size, and the size of a full one.
    lane: usize,
    size: usize,
    full: usize,
}

/// Checks `body`, which has the variable `id`, the local array `shared`, and returns a `uint`.
fn check(cl: &Session, body: &str, expected: impl Fn(Place) -> usize) {
    let source = format!(
        "uint f(uint id, uint group, local uint *shared) {{ {body} }}
        kernel void test(global uint *out, local uint *shared) {{
            uint group = get_local_size(0) * get_local_size(1) * get_local_size(2);
            uint result = f(get_local_linear_id(), group, shared);
            out[get_global_linear_id()] = result;
        }}"
    );
    let kernel = cl.build(source, OPTIONS).kernel("test");
    for shape in SHAPES {
        check_shape(cl, &kernel, shape, &expected);
    }
}

/// Runs two groups, one behind the other along Z.
fn check_shape(
    cl: &Session,
    kernel: &Kernel,
    shape: [usize; 3],
    expected: impl Fn(Place) -> usize,
) {
    let (group, full) = (shape.iter().product::<usize>(), sub_group_size(kernel, shape));
    let out = cl.zeros::<u32>(2 * group);
    kernel.run(&[&out, &Local(4 * group)], &[shape[0], shape[1], 2 * shape[2]], Some(&shape));
    let expected = (0..group).map(|id| {
        let size = full.min(group - id / full * full);
        expected(Place { id, group, lane: id % full, size, full }) as u32
    });
    assert_eq!(out.read(), Vec::from_iter(expected).repeat(2), "groups of {shape:?}");
}

#[test]
fn ids_and_sizes() {
    let Some(cl) = session_with(&["__opencl_c_subgroups"]) else { return };
    let body = "return get_sub_group_local_id() | get_sub_group_id() << 5
        | get_sub_group_size() << 10 | get_max_sub_group_size() << 16
        | get_num_sub_groups() << 22 | get_enqueued_num_sub_groups() << 27;";
    check(&cl, body, |Place { id, group, lane, size, full }| {
        let count = group.div_ceil(full);
        lane | (id / full) << 5 | size << 10 | full << 16 | count << 22 | count << 27
    });
}

#[test]
fn a_barrier_joins_one_sub_group() {
    let Some(cl) = session_with(&["__opencl_c_subgroups"]) else { return };
    let body = "if (get_sub_group_id() % 3 == 1) return 7;
        uint full = get_max_sub_group_size(), first = id / full * full;
        shared[id] = id * id;
        sub_group_barrier(CLK_LOCAL_MEM_FENCE);
        return shared[first + get_sub_group_size() - 1 - id % full];";
    check(&cl, body, |Place { id, lane, size, full, .. }| match id / full % 3 {
        1 => 7,
        _ => (id - lane + size - 1 - lane).pow(2),
    });
}

/// What a sub-group agrees on differs between sub-groups, so each has to keep its own.
#[test]
fn results_outlive_a_work_group_barrier() {
    let Some(cl) = session_with(&["__opencl_c_subgroups"]) else { return };
    let body = "uint first = sub_group_broadcast(id, 0), late = sub_group_any(id > 40) != 0;
        shared[id] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (late) shared[id] = first;
        barrier(CLK_LOCAL_MEM_FENCE);
        return 1000 * shared[group - 1 - id] + sub_group_reduce_add(first);";
    check(&cl, body, |Place { id, group, lane, size, full }| {
        let other = (group - 1 - id) / full * full;
        let is_late = group.min(other + full) - 1 > 40;
        1000 * other * usize::from(is_late) + size * (id - lane)
    });
}

#[test]
fn lanes_leave_a_loop_one_by_one_and_meet_again() {
    let Some(cl) = session_with(&["cl_khr_subgroup_non_uniform_arithmetic"]) else { return };
    let body = "uint seen = 0;
        for (uint round = 0; round < id % 5; round++) {
            if (id % 2) seen += sub_group_non_uniform_reduce_add(1);
            else seen += 100 * sub_group_non_uniform_reduce_add(1);
        }
        return seen + 100000 * sub_group_reduce_add(1);";
    check(&cl, body, |Place { id, lane, size, .. }| {
        let peers = (id - lane..id - lane + size).filter(|peer| peer % 2 == id % 2);
        let seen: usize = peers.map(|peer| (peer % 5).min(id % 5)).sum();
        seen * if id % 2 == 1 { 1 } else { 100 } + 100_000 * size
    });
}

/// Each sub-group waits for the next. Meanwhile its other lanes are in a branch, have left a loop,
/// or are about to repeat it, and none of them may get ahead.
#[test]
fn sub_groups_progress_independently() {
    let Some(cl) = session_with(&["cl_khr_subgroups"]) else { return };
    let body = "local atomic_uint *flags = (local atomic_uint *)shared;
        uint me = get_sub_group_id(), lane = get_sub_group_local_id(), sum = 0;
        atomic_init(flags + id, 0);
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint round = 0; round < 3 - lane % 3; round++) {
            if (lane == 0 && round == 1 && me + 1 < get_num_sub_groups()) {
                uint seen;
                while (!(seen = atomic_load(flags + me + 1))) {}
                sum += seen;
            } else {
                sum += round + 1;
            }
        }
        sum = sub_group_reduce_add(sum);
        if (lane == 0) atomic_store(flags + me, sum);
        return sum;";
    check(&cl, body, |Place { id, group, lane, full, .. }| {
        let waits = (group - id + lane).div_ceil(full) - 1;
        (id - lane..group).map(|id| [6, 3, 1][id % full % 3]).sum::<usize>() - 2 * waits
    });
}
