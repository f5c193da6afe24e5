//! What C11 atomics promise between groups. No kernel waits for a group that may not have started.

use crate::{OPTIONS, session_with};

const ACQUIRE_RELEASE: [&str; 2] =
    ["__opencl_c_atomic_order_acq_rel", "__opencl_c_atomic_scope_device"];
const SEQUENTIAL: [&str; 2] = ["__opencl_c_atomic_order_seq_cst", "__opencl_c_atomic_scope_device"];

#[test]
fn the_last_group_sees_what_all_released() {
    let Some(cl) = session_with(&ACQUIRE_RELEASE) else { return };
    let source =
        "kernel void test(global uint *data, global atomic_uint *done, global uint *sums) {
        local bool is_last;
        uint id = get_global_id(0), place = get_local_id(0), sum = 0;
        data[id] = id * 3;
        work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
        if (place == 0)
            is_last = get_num_groups(0) - 1
                == atomic_fetch_add_explicit(done, 1, memory_order_acq_rel, memory_scope_device);
        work_group_barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE, memory_scope_device);
        if (!is_last) return;
        for (uint i = place; i < get_global_size(0); i += get_local_size(0)) sum += data[i];
        sums[place] = sum;
    }";
    let (group, items) = (24, 24 * if cl.is_gpu() { 20 } else { 2000 });
    let (data, done, sums) = (cl.zeros::<u32>(items), cl.zeros::<u32>(1), cl.zeros::<u32>(group));
    cl.build(source, OPTIONS).kernel("test").run(&[&data, &done, &sums], &[items], Some(&[group]));
    let sum = |place| (place..items).step_by(group).map(|id| 3 * id as u32).sum::<u32>();
    assert_eq!(sums.read(), Vec::from_iter((0..group).map(sum)));
}

#[test]
fn a_lock_guards_plain_memory() {
    let Some(cl) = session_with(&ACQUIRE_RELEASE) else { return };
    let source = "kernel void test(global atomic_flag *lock, global uint *counts) {
        if (get_local_id(0) != 0) return;
        while (atomic_flag_test_and_set_explicit(lock, memory_order_acquire, memory_scope_device)) {}
        counts[0] += 1;
        counts[40] += counts[0];
        atomic_flag_clear_explicit(lock, memory_order_release, memory_scope_device);
    }";
    let groups = if cl.is_gpu() { 12 } else { 20_000 };
    let (lock, counts) = (cl.zeros::<u32>(1), cl.zeros::<u32>(41));
    cl.build(source, OPTIONS).kernel("test").run(&[&lock, &counts], &[4 * groups], Some(&[4]));
    let (counts, groups) = (counts.read(), groups as u32);
    assert_eq!([counts[0], counts[40]], [groups, groups * (groups + 1) / 2]);
}

/// Dekker's test. Each of two groups raises its flag and then reads the other's, so one at least
/// sees a raised flag. A processor's store buffer breaks that unless a fence drains it.
#[test]
fn a_store_is_not_overtaken_by_a_later_load() {
    let Some(cl) = session_with(&SEQUENTIAL) else { return };
    let source = "#define RELAXED memory_order_relaxed, memory_scope_device
    kernel void test(global atomic_uint *flags, global uint *seen, uint rounds, uint patience) {
        if (get_local_id(0) != 0) return;
        uint me = get_group_id(0) * (rounds + 32), other = rounds + 32 - me;
        for (uint i = 0; i < rounds; i++) {
            atomic_store_explicit(flags + me + rounds, i, RELAXED);
            for (uint n = 0; n < patience; n++)
                if (atomic_load_explicit(flags + other + rounds, RELAXED) >= i) break;
            atomic_store(flags + me + i, 1);
            seen[me + i] = atomic_load(flags + other + i);
        }
    }";
    let (rounds, patience) = if cl.is_gpu() { (20, 2u32) } else { (20_000, 200) };
    let (flags, seen) = (cl.zeros::<u32>(2 * (rounds + 32)), cl.zeros::<u32>(2 * (rounds + 32)));
    let kernel = cl.build(source, OPTIONS).kernel("test");
    // A device may run a small launch on one thread, so the groups are wide and mostly idle.
    kernel.run(&[&flags, &seen, &(rounds as u32), &patience], &[128], Some(&[64]));
    let seen = seen.read();
    let missed = (0..rounds).find(|&round| seen[round] + seen[rounds + 32 + round] == 0);
    assert_eq!(missed, None);
}

#[test]
fn long_atomics_carry_and_never_tear() {
    let extensions = ["cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"];
    let Some(cl) = session_with(&[extensions, SEQUENTIAL].concat()) else { return };
    let source = "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
    #pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
    kernel void test(global atomic_ulong *cells, global ulong *tickets) {
        ulong id = get_global_id(0), both = id * 0x100000001;
        tickets[id] = atomic_fetch_add(cells, 0xC0000000ul);
        atomic_fetch_max(cells + 1 + id % 2, both);
        atomic_fetch_min((global atomic_long *)cells + 3, -(long)both);
        atomic_store(cells + 4, both);
        ulong seen = atomic_load(cells + 4), old = 0;
        if (seen >> 32 != (uint)seen) atomic_store(cells + 5, seen);
        if (id % 16 == 0) while (!atomic_compare_exchange_weak(cells + 6, &old, old + both)) {}
    }";
    let items: u64 = if cl.is_gpu() { 120 } else { 12_000 };
    let (cells, tickets) = (cl.zeros::<u64>(7), cl.zeros::<u64>(items as usize));
    let kernel = cl.build(source, OPTIONS).kernel("test");
    kernel.run(&[&cells, &tickets], &[items as usize], Some(&[40]));
    let (cells, mut tickets, both) = (cells.read(), tickets.read(), |id: u64| id * 0x1_0000_0001);
    tickets.sort_unstable();
    assert_eq!(tickets, Vec::from_iter((0..items).map(|turn| turn * 0xC000_0000)));
    assert_eq!(cells[1..4], [both(items - 2), both(items - 1), both(items - 1).wrapping_neg()]);
    assert_eq!(cells[5..], [0, (0..items).step_by(16).map(both).sum()]);
}
