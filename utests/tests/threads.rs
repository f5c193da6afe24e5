//! What passes between the lanes of a GPU's thread, and between the threads of a group.

use cruller_utests::{Session, sys};

/// The last sub-group of a group is short.
const ITEMS: usize = 44;

/// Runs `body`, which changes `x`, with each size of sub-group. `x` starts as [`start`] has it.
fn with_each_size(body: &str, check: impl Fn(usize, &[u32])) {
    let cl = Session::new();
    for size in [8, 16] {
        let source = format!(
            "__attribute__((intel_reqd_sub_group_size({size})))
            kernel void k(global uint *p, uint n) {{
                uint x = p[get_global_id(0)], lane = get_sub_group_local_id();
                {body}
                p[get_global_id(0)] = x;
            }}"
        );
        let data = cl.buffer(&start());
        cl.build(source, "-cl-std=CL3.0").kernel("k").run(
            &[&data, &3u32],
            &[ITEMS],
            Some(&[ITEMS]),
        );
        check(size, &data.read());
    }
}

fn start() -> Vec<u32> {
    (0..ITEMS as u32).map(|i| i.wrapping_mul(0x9E37_79B9) >> 8).collect()
}

/// Gen7 shuffles in two halves, of which the first must not overwrite what the second reads.
#[test]
fn a_value_is_shuffled_in_place() {
    let body = "
        for (uint i = 0; i < n; i++) x = sub_group_shuffle(x, (lane + 1) % get_sub_group_size());
        x += 3 * sub_group_broadcast(x, n) + sub_group_broadcast(x, 1);";
    with_each_size(body, |size, results| {
        for (before, after) in start().chunks_mut(size).zip(results.chunks(size)) {
            before.rotate_left(3);
            let expected = before.iter().map(|x| x + 3 * before[3] + before[1]);
            assert_eq!(after, Vec::from_iter(expected), "{size}");
        }
    });
}

#[test]
fn a_shuffle_from_a_lane_that_does_not_exist_harms_no_other() {
    let body = "
        uint other = sub_group_shuffle(x, lane % 2 ? x : lane / 2);
        other += sub_group_broadcast(x, n << 20) & get_global_offset(0);
        x = lane % 2 ? 0 : other;";
    with_each_size(body, |size, results| {
        let expected = |i: usize| if i % 2 == 1 { 0 } else { start()[i - i % size / 2] };
        assert_eq!(results, Vec::from_iter((0..ITEMS).map(expected)), "{size}");
    });
}

#[test]
fn a_ballot_counts_only_the_lanes_that_reach_it() {
    let body = "
        if (x % 3) x = sub_group_ballot((double)x < 9e6).x;
        else x = sub_group_ballot(n == 3).x + (sub_group_ballot((ulong)x * x > 1ul << 46).x << 16);";
    with_each_size(body, |size, results| {
        for (before, after) in start().chunks(size).zip(results.chunks(size)) {
            let ballot = |test: fn(u32) -> bool| {
                before.iter().rev().fold(0, |bits, &x| bits << 1 | u32::from(test(x)))
            };
            let expected = before.iter().map(|x| match x % 3 {
                0 => ballot(|x| x % 3 == 0) + (ballot(|x| x % 3 == 0 && x > 1 << 23) << 16),
                _ => ballot(|x| x % 3 != 0 && x < 9_000_000),
            });
            assert_eq!(after, Vec::from_iter(expected), "{size}");
        }
    });
}

/// They need more registers than a thread of 16 has, and the size must not change for that.
#[test]
fn spilled_values_are_shuffled() {
    const VALUES: u32 = 70;
    let make: String = (0..VALUES).map(|i| format!("uint v{i} = x = x * x + {i};")).collect();
    let take: String =
        (0..VALUES).map(|i| format!("x = x * 3 + sub_group_shuffle_xor(v{i}, 1);")).collect();
    with_each_size(&format!("{make}{take} x += get_max_sub_group_size();"), |size, results| {
        let values = |mut x: u32| {
            Vec::from_iter((0..VALUES).map(|i| {
                x = x.wrapping_mul(x).wrapping_add(i);
                x
            }))
        };
        let values = Vec::from_iter(start().into_iter().map(values));
        for (i, &result) in results.iter().enumerate() {
            let add = |x: u32, &other| x.wrapping_mul(3).wrapping_add(other);
            let sum = values[i ^ 1].iter().fold(values[i][VALUES as usize - 1], add);
            assert_eq!(result, sum.wrapping_add(size as u32), "work-item {i} with {size}");
        }
    });
}

/// On a GPU those in local memory share one lock, which lanes of one thread contend for.
#[test]
fn wide_atomics_carry_into_the_high_half() {
    const STEP: u64 = 0x7FFF_FFFF;
    const GROUP: u64 = 100;
    let cl = Session::new();
    if !cl.device_text(sys::CL_DEVICE_EXTENSIONS).contains("cl_khr_int64_extended_atomics") {
        return;
    }
    let source = "
        #pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
        #pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
        kernel void k(global ulong *totals, global ulong *turns, ulong step) {
            local ulong sum;
            local uchar spare;
            if (get_local_id(0) == 0) sum = 0, spare = 5;
            barrier(CLK_LOCAL_MEM_FENCE);
            turns[get_global_id(0)] = atom_add(&sum, step);
            if (get_local_id(0) % 3 == 0) atom_cmpxchg(&sum, 1, 2);
            barrier(CLK_LOCAL_MEM_FENCE);
            atom_add(totals, sum + spare);
            atom_max(totals + 1, get_global_id(0) << 40);
        }";
    let (totals, turns) = (cl.zeros::<u64>(2), cl.zeros::<u64>(2 * GROUP as usize));
    let kernel = cl.build(source, "").kernel("k");
    kernel.run(&[&totals, &turns, &STEP], &[2 * GROUP as usize], Some(&[GROUP as usize]));
    assert_eq!(totals.read(), [2 * GROUP * (GROUP * STEP + 5), (2 * GROUP - 1) << 40]);
    for group in turns.read().chunks_mut(GROUP as usize) {
        group.sort_unstable();
        assert_eq!(group, Vec::from_iter((0..GROUP).map(|turn| turn * STEP)));
    }
}

#[test]
fn a_sub_group_can_wait_for_a_later_one() {
    let body = "
        local atomic_uint turn;
        uint own = get_num_sub_groups() - 1 - get_sub_group_id();
        if (get_local_id(0) == 0) atomic_init(&turn, 0);
        barrier(CLK_LOCAL_MEM_FENCE);
        while ((x = atomic_load(&turn)) != own) {}
        sub_group_barrier(CLK_LOCAL_MEM_FENCE);
        if (lane == 0) atomic_store(&turn, own + 1);";
    with_each_size(body, |size, results| {
        assert!(
            results.iter().map(|&x| x as usize).eq((0..ITEMS).map(|i| ITEMS / size - i / size))
        );
    });
}
