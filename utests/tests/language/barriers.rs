//! Barriers in loops, branches and functions, and the values that live across them.

use cruller_utests::{Local, Session};

use crate::support::{FOLD, assert_same, fold, noise};

/// Runs `body` in groups of several sizes. It turns `uint t` into its result, and may call `pass`,
/// which returns the value that the next work-item gave. `expected` does the same to a whole group.
#[track_caller]
fn check_group(body: &str, expected: impl Fn(u32, &mut [u32])) {
    let source = format!(
        "{FOLD}
        uint pass(local uint *shared, uint value) {{
            shared[get_local_id(0)] = value;
            barrier(CLK_LOCAL_MEM_FENCE);
            value = shared[(get_local_id(0) + 1) % get_local_size(0)];
            barrier(CLK_LOCAL_MEM_FENCE);
            return value;
        }}
        kernel void test(global uint *data, local uint *shared) {{
            uint t = data[get_global_id(0)], id = get_local_id(0), group = get_group_id(0);
            {body}
            data[get_global_id(0)] = t;
        }}"
    );
    let cl = Session::new();
    let kernel = cl.build(source, "").kernel("test");
    for size in [1, 7, 16, 50, 256] {
        let mut values = noise::<u32>(size as u64, 5 * size);
        let data = cl.buffer(&values);
        kernel.run(&[&data, &Local(4 * size)], &[values.len()], Some(&[size]));
        for (group, values) in (0..).zip(values.chunks_mut(size)) {
            expected(group, values);
        }
        assert_same(&format!("groups of {size}"), &data.read(), values);
    }
}

/// Does `t = fold(pass(shared, t), step)` in every work-item.
fn pass_and_fold(values: &mut [u32], step: u32) {
    values.rotate_left(1);
    values.iter_mut().for_each(|t| *t = fold(*t, step));
}

#[test]
fn in_nested_loops_whose_length_depends_on_the_group() {
    let body = "
        for (uint i = 0; i < group; i++) {
            for (uint j = i; j < 3; j++) t = fold(pass(shared, t), j);
            if (i & 1) continue;
            t = fold(pass(shared, t), 9);
        }";
    check_group(body, |group, values| {
        for i in 0..group {
            (i..3).chain((i & 1 == 0).then_some(9)).for_each(|step| pass_and_fold(values, step));
        }
    });
}

#[test]
fn in_both_arms_of_a_branch_and_after_a_return() {
    let body = "
        if (group == 3) return;
        if (group & 1) t = fold(pass(shared, t), 1);
        else t = fold(pass(shared, fold(pass(shared, t), 2)), 3);";
    check_group(body, |group, values| match group {
        3 => {}
        1 => pass_and_fold(values, 1),
        _ => (2..4).for_each(|step| pass_and_fold(values, step)),
    });
}

/// Every work-item takes the same path, but no compiler can know it.
#[test]
fn under_conditions_that_only_look_divergent() {
    let body = "
        uint count = pass(shared, group) + 1;
        for (uint i = 0; i < count; i++) {
            if (pass(shared, i) == 3) break;
            if (count & 1) t = fold(pass(shared, t), i);
            else for (uint j = 0; j < (t & 3); j++) t += 4;
        }";
    check_group(body, |group, values| {
        for i in 0..(group + 1).min(3) {
            match group & 1 {
                0 => pass_and_fold(values, i),
                _ => values.iter_mut().for_each(|t| *t = t.wrapping_add(4 * (*t & 3))),
            }
        }
    });
}

#[test]
fn in_a_loop_that_runs_until_the_group_agrees() {
    let body = "
        local int busy;
        for (;;) {
            if (id == 0) busy = 0;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (t > 1000) { t /= 17; atomic_or(&busy, 1); }
            t = pass(shared, t);
            int again = busy;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (!again) break;
        }";
    check_group(body, |_, values| {
        while values.iter().any(|&t| t > 1000) {
            values.iter_mut().filter(|t| **t > 1000).for_each(|t| *t /= 17);
            values.rotate_left(1);
        }
        values.rotate_left(1);
    });
}

#[test]
fn in_an_irreducible_loop() {
    let body = "
        uint fuel = 2 + group;
        if (group & 1) goto second;
    first:
        t = fold(pass(shared, t), 0);
        if (!--fuel) goto done;
    second:
        t = fold(pass(shared, t), 1);
        if (--fuel) goto first;
    done:;";
    check_group(body, |group, values| {
        (group..2 * group + 2).for_each(|turn| pass_and_fold(values, turn & 1));
    });
}

#[test]
fn values_of_every_kind_live_across() {
    let body = "
        bool odd = t & 1;
        uchar low = t;
        ulong wide = (ulong)t * t;
        double third = t / 4.0;
        ushort2 halves = as_ushort2(t);
        uint array[5], *chosen = &array[t % 5];
        for (uint i = 0; i < 5; i++) array[i] = t >> i;
        for (uint i = 0; i <= group; i++) { *chosen += pass(shared, i); odd = !odd; }
        t = (odd ? low : halves.y) + (uint)(wide >> 32) + (uint)third + array[id % 5];";
    check_group(body, |group, values| {
        for (id, t) in (0..).zip(values) {
            let picked = if (*t ^ group) & 1 == 0 { *t & 255 } else { *t >> 16 };
            let added = if *t % 5 == id % 5 { (0..=group).sum() } else { 0 };
            let high = (u64::from(*t).pow(2) >> 32) as u32;
            *t = [picked, high, *t / 4, *t >> (id % 5), added]
                .into_iter()
                .fold(0, u32::wrapping_add);
        }
    });
}

#[test]
fn global_memory_is_shared_within_a_group() {
    let body = "
        global uint *ours = data + group * get_local_size(0);
        for (uint i = 0; i < 3; i++) {
            ours[id] = fold(t, i);
            barrier(CLK_GLOBAL_MEM_FENCE);
            t = ours[get_local_size(0) - 1 - id] + ours[0];
            barrier(CLK_GLOBAL_MEM_FENCE);
        }";
    check_group(body, |_, values| {
        for i in 0..3 {
            let first = fold(values[0], i);
            values.reverse();
            values.iter_mut().for_each(|t| *t = fold(*t, i).wrapping_add(first));
        }
    });
}

/// The CPU computes these again after the barrier, and its specialised divisions branch.
#[test]
fn quotients_of_an_id_are_used_across_a_barrier() {
    let body = "
        uint divisor = group + 3, quotient = (uint)id / divisor, rest = quotient % (divisor - 1);
        shared[id] = fold(t, quotient + rest);
        barrier(CLK_LOCAL_MEM_FENCE);
        t = fold(fold(shared[get_local_size(0) - 1 - id], rest), quotient);";
    check_group(body, |group, values| {
        let divisor = group + 3;
        let parts = |id: u32| (id / divisor, id / divisor % (divisor - 1));
        (0..).zip(&mut *values).for_each(|(id, t)| *t = fold(*t, parts(id).0 + parts(id).1));
        values.reverse();
        (0..).zip(values).for_each(|(id, t)| *t = fold(fold(*t, parts(id).1), parts(id).0));
    });
}

#[test]
fn asynchronous_copies() {
    let body = "
        size_t size = get_local_size(0);
        event_t event = async_work_group_copy(shared, data + group * size, size, 0);
        wait_group_events(1, &event);
        t = shared[size - 1 - id];";
    check_group(body, |_, values| values.reverse());
}
