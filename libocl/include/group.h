// What the functions of sub-groups and work-groups share.
//
// A sub-group's work-items are the lanes of one SIMD thread, and a set of them is one word with a
// bit for each. The lanes of a sub-group run in step.

#ifndef CRULLER_GROUP_H
#define CRULLER_GROUP_H

#include "overload.h"

#define LANE __cruller_sub_group_lane()
#define LANES __cruller_sub_group_size()
#define LEAST_LANES 8
#define MOST_LANES 32

HELPER uint group_size(void) {
    return __cruller_local_size(0) * __cruller_local_size(1) * __cruller_local_size(2);
}

HELPER uint active_lanes(void) { return __cruller_ballot(true); }
HELPER uint first_lanes(uint count) { return count < MOST_LANES ? (1u << count) - 1 : ~0u; }
HELPER uint lanes_before(void) { return (1u << LANE) - 1; }
HELPER uint lanes_so_far(void) { return (2u << LANE) - 1; }

// The cluster that has `lane` in it. The size is a power of two.
HELPER uint cluster_of(uint lane, uint size) { return first_lanes(size) << (lane & -size); }

HELPER uint lowest_lane(uint lanes) { return __builtin_ctzg(lanes, MOST_LANES); }

// What `x` is in another lane. A lane that is inactive or does not exist gives some value.
HELPER uint from_lane(uint x, uint lane) { return __cruller_shuffle(x, lane & (LANES - 1)); }
HELPER ulong from_lane(ulong x, uint lane) {
    return (ulong)from_lane((uint)(x >> 32), lane) << 32 | from_lane((uint)x, lane);
}
HELPER uchar from_lane(uchar x, uint lane) { return from_lane((uint)x, lane); }
HELPER ushort from_lane(ushort x, uint lane) { return from_lane((uint)x, lane); }

#define FROM_LANE(type, x, lane) AS(type, from_lane(AS(UNSIGNED(type), x), lane))

#endif
