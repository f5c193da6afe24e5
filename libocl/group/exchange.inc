// Broadcasts, shuffles and rotations within a sub-group.

#define EXCHANGE(name, Parameter, lane)                                                            \
    BUILTIN T sub_group_##name(T x, Parameter n) { return FROM_LANE(T, x, lane); }

EXCHANGE(broadcast, uint, n)
EXCHANGE(non_uniform_broadcast, uint, n)
EXCHANGE(shuffle, uint, n)
EXCHANGE(shuffle_xor, uint, LANE ^ n)
EXCHANGE(shuffle_up, uint, LANE - n)
EXCHANGE(shuffle_down, uint, LANE + n)
EXCHANGE(rotate, int, LANE + n)

BUILTIN T sub_group_clustered_rotate(T x, int delta, uint size) {
    return FROM_LANE(T, x, (LANE & -size) | ((LANE + delta) & (size - 1)));
}

BUILTIN T sub_group_broadcast_first(T x) { return FROM_LANE(T, x, lowest_lane(active_lanes())); }

BUILTIN int sub_group_non_uniform_all_equal(T x) {
    return __cruller_ballot(x != sub_group_broadcast_first(x)) == 0;
}

#define BROADCAST_COMPONENT(i, f) f(x[i], lane)
#define VECTOR_BROADCAST(n, f)                                                                     \
    BUILTIN CAT(T, n) f(CAT(T, n) x, uint lane) {                                                  \
        return (CAT(T, n))(COMPONENTS(n, BROADCAST_COMPONENT, f));                                 \
    }

EACH_VECTOR(VECTOR_BROADCAST, sub_group_broadcast)
EACH_VECTOR(VECTOR_BROADCAST, sub_group_non_uniform_broadcast)
