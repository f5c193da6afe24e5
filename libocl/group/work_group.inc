// Broadcasts, reductions and scans within a work-group.
//
// The scratch memory has a slot for each sub-group, and slot 0 holds results for the whole group.
// Each function has two barriers. Outside them, a sub-group touches only its own slot, and slot 0
// is only read. So one call can follow another with no third barrier.

#define SLOT(index) (*(local W *)((local ulong *)__cruller_group_scratch() + (index)))

HELPER void meet(void) { __cruller_barrier(CLK_LOCAL_MEM_FENCE); }

BUILTIN T work_group_broadcast(T x, size_t linear_id) {
    meet();
    if ((uint)get_local_linear_id() == (uint)linear_id)
        *(local T *)&SLOT(0) = x;
    meet();
    return *(local T *)&SLOT(0);
}

BUILTIN T work_group_broadcast(T x, size_t id_x, size_t id_y) {
    return work_group_broadcast(x, id_y * __cruller_local_size(0) + id_x);
}

BUILTIN T work_group_broadcast(T x, size_t id_x, size_t id_y, size_t id_z) {
    return work_group_broadcast(x, id_x, id_z * __cruller_local_size(1) + id_y);
}

// Leaves the group's total in slot 0 and, for a scan, the total of the earlier sub-groups in each
// other slot. Sub-group 0 does that, and it is full if there are others.
LATE_HELPER void share(Operation op, W total, bool scans) {
    uint id = get_sub_group_id(), count = get_num_sub_groups();
    if ((LANE == 0) & (id != 0))
        SLOT(id) = total;
    meet();
    if (id == 0) {
#pragma nounroll
        for (uint first = 1; first < count; first += LANES) {
            uint index = first + LANE;
            W part = index < count ? SLOT(index) : identity(op);
            Scan sums = scan(op, part, total, MOST_LANES, false);
            if (scans & (index < count))
                SLOT(index) = sums.running;
            total = combine(op, total, sums.total);
        }
        if (LANE == 0)
            SLOT(0) = total;
    }
    meet();
}

LATE_HELPER W group_scan(Operation op, W x, W start) {
    Scan sums = scan(op, x, start, MOST_LANES, false);
    share(op, sums.total, true);
    uint id = get_sub_group_id();
    W running = combine(op, SLOT(id), sums.running);
    return id == 0 ? sums.running : running;
}

#define GROUP_SCANS(op)                                                                            \
    BUILTIN T work_group_reduce_##op(T x) {                                                        \
        share(OP_##op, scan(OP_##op, x, x, MOST_LANES, false).total, false);                       \
        return SLOT(0);                                                                            \
    }                                                                                              \
    BUILTIN T work_group_scan_inclusive_##op(T x) { return group_scan(OP_##op, x, x); }            \
    BUILTIN T work_group_scan_exclusive_##op(T x) {                                                \
        return group_scan(OP_##op, x, identity(OP_##op));                                          \
    }

GROUP_SCANS(add)
GROUP_SCANS(min)
GROUP_SCANS(max)

#if IS(T, int)
BUILTIN int work_group_any(int predicate) {
    share(OP_or, __cruller_ballot(predicate) != 0, false);
    return SLOT(0);
}

BUILTIN int work_group_all(int predicate) { return !work_group_any(!predicate); }
#endif
