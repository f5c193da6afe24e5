// Reductions and scans within a sub-group.

// The type in which values are combined. A lane moves no less than 32 bits.
#if BITS(T) >= 32
#define W T
#elif IS_FLOATING(T)
#define W float
#else
#define W int
#endif

typedef enum { OP_add, OP_mul, OP_min, OP_max, OP_and, OP_or, OP_xor } Operation;

#if IS_FLOATING(T)
#define WRAPPING(x) x
#define LEAST (-INFINITY)
#define GREATEST INFINITY
#else
#define WRAPPING(x) (UNSIGNED(W)) x
#define LEAST MIN_OF(T)
#define GREATEST MAX_OF(T)
#endif

LATE_HELPER W combine(Operation op, W a, W b) {
    switch (op) {
    case OP_add:
        return WRAPPING(a) + WRAPPING(b);
    case OP_mul:
        return WRAPPING(a) * WRAPPING(b);
#if !IS_FLOATING(T)
    case OP_and:
        return a & b;
    case OP_or:
        return a | b;
    case OP_xor:
        return a ^ b;
#endif
    case OP_min:
        return __builtin_elementwise_min(a, b);
    default:
        return __builtin_elementwise_max(a, b);
    }
}

HELPER W identity(Operation op) {
    return op == OP_min   ? (W)GREATEST
           : op == OP_max ? (W)LEAST
           : op == OP_and ? (W)-1
                          : (W)(op == OP_mul);
}

typedef struct {
    // All the active lanes of the cluster, combined.
    W total;
    // Those before this lane, combined with the value that the scan started from.
    W running;
} Scan;

// Each step joins pairs of blocks of lanes into blocks twice as wide. Every active lane knows its
// block's total, so the first active lane of the other block can be asked for that. If the active
// lanes have no gaps, which lane that is does not depend on them.
LATE_HELPER Scan scan(Operation op, W x, W start, uint cluster, bool has_gaps) {
    Scan sums = {x, start};
    uint active = active_lanes();
#pragma unroll
    for (uint width = 1; width < MOST_LANES; width *= 2) {
        if (width < cluster && (width < LEAST_LANES || width < LANES)) {
            uint others = active & cluster_of(LANE ^ width, width);
            uint source = has_gaps && width > 1 ? lowest_lane(others) : (LANE ^ width) & -width;
            W other = FROM_LANE(W, sums.total, source);
            W total = combine(op, other, sums.total), running = combine(op, other, sums.running);
            sums.total = others ? total : sums.total;
            sums.running = (others != 0) & ((LANE & width) != 0) ? running : sums.running;
        }
    }
    return sums;
}

// A total is taken from one lane, so that the back ends know it to be the same in all.
#define SCANS(prefix, op, has_gaps)                                                                \
    BUILTIN T prefix##reduce_##op(T x) {                                                           \
        W total = scan(OP_##op, x, x, MOST_LANES, has_gaps).total;                                 \
        return FROM_LANE(W, total, has_gaps ? lowest_lane(active_lanes()) : 0);                    \
    }                                                                                              \
    BUILTIN T prefix##scan_inclusive_##op(T x) {                                                   \
        return scan(OP_##op, x, x, MOST_LANES, has_gaps).running;                                  \
    }                                                                                              \
    BUILTIN T prefix##scan_exclusive_##op(T x) {                                                   \
        return scan(OP_##op, x, identity(OP_##op), MOST_LANES, has_gaps).running;                  \
    }

#define NON_UNIFORM(op)                                                                            \
    SCANS(sub_group_non_uniform_, op, true)                                                        \
    BUILTIN T sub_group_clustered_reduce_##op(T x, uint size) {                                    \
        return scan(OP_##op, x, x, size, true).total;                                              \
    }

SCANS(sub_group_, add, false)
SCANS(sub_group_, min, false)
SCANS(sub_group_, max, false)
NON_UNIFORM(add)
NON_UNIFORM(mul)
NON_UNIFORM(min)
NON_UNIFORM(max)
#if !IS_FLOATING(T)
NON_UNIFORM(and)
NON_UNIFORM(or)
NON_UNIFORM(xor)
#endif
