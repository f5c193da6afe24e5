// The sub-group functions that have one type: queries, barriers, votes and ballots.

#include "fence.h"
#include "group.h"

// The back end makes the size a constant, and the division a shift.
HELPER uint whole_sub_groups(uint items) { return items >> __builtin_ctz(LANES); }

// The linear id of lane 0, in a form that the back ends can see is the same for every lane.
HELPER uint first_item(void) { return (uint)get_local_linear_id() - LANE; }

BUILTIN uint get_max_sub_group_size(void) { return LANES; }
BUILTIN uint get_simd_size(void) { return LANES; }
BUILTIN uint get_sub_group_local_id(void) { return LANE; }
BUILTIN uint get_sub_group_id(void) { return whole_sub_groups(first_item()); }
BUILTIN uint get_num_sub_groups(void) { return whole_sub_groups(group_size() + LANES - 1); }

BUILTIN uint get_sub_group_size(void) {
    return __builtin_elementwise_min(LANES, group_size() - first_item());
}

BUILTIN uint get_enqueued_num_sub_groups(void) {
    uint items = __cruller_enqueued_local_size(0) * __cruller_enqueued_local_size(1) *
                 __cruller_enqueued_local_size(2);
    return whole_sub_groups(items + LANES - 1);
}

BUILTIN void sub_group_barrier(cl_mem_fence_flags flags) {
    __cruller_fence(flags | CRULLER_SUB_GROUP_BARRIER);
}

BUILTIN void sub_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    __cruller_fence(scoped(flags, scope) | CRULLER_SUB_GROUP_BARRIER);
}

// Each joins the predicates of those of `lanes` that are active.
HELPER int vote_and(int predicate, uint lanes) { return !(__cruller_ballot(!predicate) & lanes); }
HELPER int vote_or(int predicate, uint lanes) { return !!(__cruller_ballot(predicate) & lanes); }
HELPER int vote_xor(int predicate, uint lanes) {
    return __builtin_popcount(__cruller_ballot(predicate) & lanes) & 1;
}

#define VOTE(name, vote, lanes)                                                                    \
    BUILTIN int sub_group_##name(int predicate) { return vote(predicate, lanes); }
#define LOGICAL(op)                                                                                \
    VOTE(non_uniform_reduce_logical_##op, vote_##op, ~0u)                                          \
    VOTE(non_uniform_scan_inclusive_logical_##op, vote_##op, lanes_so_far())                       \
    VOTE(non_uniform_scan_exclusive_logical_##op, vote_##op, lanes_before())                       \
    BUILTIN int sub_group_clustered_reduce_logical_##op(int predicate, uint size) {                \
        return vote_##op(predicate, cluster_of(LANE, size));                                       \
    }

VOTE(all, vote_and, ~0u)
VOTE(any, vote_or, ~0u)
VOTE(non_uniform_all, vote_and, ~0u)
VOTE(non_uniform_any, vote_or, ~0u)
LOGICAL(and)
LOGICAL(or)
LOGICAL(xor)

BUILTIN int sub_group_elect(void) { return (active_lanes() & lanes_before()) == 0; }

// A ballot has room for 128 lanes. Bits beyond the sub-group's size do not count.
HELPER uint4 as_ballot(uint lanes) { return (uint4)(lanes, 0, 0, 0); }
HELPER uint existing(uint lanes) { return lanes & first_lanes(LANES); }

BUILTIN uint4 sub_group_ballot(int predicate) { return as_ballot(__cruller_ballot(predicate)); }
BUILTIN int sub_group_inverse_ballot(uint4 ballot) { return ballot.x >> LANE & 1; }
BUILTIN int sub_group_ballot_bit_extract(uint4 ballot, uint lane) { return ballot.x >> lane & 1; }
BUILTIN uint sub_group_ballot_find_lsb(uint4 ballot) { return lowest_lane(existing(ballot.x)); }

BUILTIN uint sub_group_ballot_find_msb(uint4 ballot) {
    return MOST_LANES - 1 - __builtin_clzg(existing(ballot.x), MOST_LANES);
}

#define COUNT(name, lanes)                                                                         \
    BUILTIN uint sub_group_ballot_##name(uint4 ballot) {                                           \
        return __builtin_popcount(ballot.x & lanes);                                               \
    }

COUNT(bit_count, first_lanes(LANES))
COUNT(inclusive_scan, lanes_so_far())
COUNT(exclusive_scan, lanes_before())

BUILTIN uint4 get_sub_group_eq_mask(void) { return as_ballot(1u << LANE); }
BUILTIN uint4 get_sub_group_lt_mask(void) { return as_ballot(lanes_before()); }
BUILTIN uint4 get_sub_group_le_mask(void) { return as_ballot(lanes_so_far()); }
BUILTIN uint4 get_sub_group_ge_mask(void) { return as_ballot(existing(~lanes_before())); }
BUILTIN uint4 get_sub_group_gt_mask(void) { return as_ballot(existing(~lanes_so_far())); }
