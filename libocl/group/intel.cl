// Intel's shuffles, reductions and scans of one type T: those of cl_intel_subgroups and its kin.

#include "group.h"

HELPER T shuffled(T x, uint lane) { return FROM_LANE(T, x, __cruller_lane_of_eight(lane)); }

BUILTIN T intel_sub_group_shuffle(T x, uint lane) { return shuffled(x, lane); }
BUILTIN T intel_sub_group_shuffle_xor(T x, uint mask) { return shuffled(x, LANE ^ mask); }

BUILTIN T intel_sub_group_shuffle_down(T current, T next, uint delta) {
    T near = shuffled(current, LANE + delta), far = shuffled(next, LANE + delta);
    return LANE + delta < LANES ? near : far;
}

BUILTIN T intel_sub_group_shuffle_up(T previous, T current, uint delta) {
    T near = shuffled(current, LANE - delta), far = shuffled(previous, LANE - delta);
    return delta <= LANE ? near : far;
}

#if BITS(T) <= 32
#define ONE_SOURCE(i, f) f(a[i], lane)
#define TWO_SOURCES(i, f) f(a[i], b[i], delta)
#define VECTOR_SHUFFLES(n, one, two)                                                               \
    BUILTIN CAT(T, n) one(CAT(T, n) a, uint lane) {                                                \
        return (CAT(T, n))(COMPONENTS(n, ONE_SOURCE, one));                                        \
    }                                                                                              \
    BUILTIN CAT(T, n) two(CAT(T, n) a, CAT(T, n) b, uint delta) {                                  \
        return (CAT(T, n))(COMPONENTS(n, TWO_SOURCES, two));                                       \
    }

EACH_VECTOR(VECTOR_SHUFFLES, intel_sub_group_shuffle, intel_sub_group_shuffle_down)
EACH_VECTOR(VECTOR_SHUFFLES, intel_sub_group_shuffle_xor, intel_sub_group_shuffle_up)
#endif

#if BITS(T) < 32 && !IS(T, half)
#define ALIAS(name)                                                                                \
    BUILTIN T intel_sub_group_##name(T x) { return sub_group_##name(x); }
#define ALIASES(op) ALIAS(reduce_##op) ALIAS(scan_inclusive_##op) ALIAS(scan_exclusive_##op)

ALIASES(add)
ALIASES(min)
ALIASES(max)

#define BROADCAST(n, R)                                                                            \
    BUILTIN CAT(R, n) intel_sub_group_broadcast(CAT(R, n) x, uint lane) {                          \
        return sub_group_broadcast(x, lane);                                                       \
    }

EACH_WIDTH(BROADCAST, T)
#endif
