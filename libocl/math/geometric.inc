// Geometric functions.

#define T2 CAT(T, 2)
#define T3 CAT(T, 3)
#define T4 CAT(T, 4)

BUILTIN T dot(T a, T b) { return a * b; }
BUILTIN T dot(T2 a, T2 b) { return mad(a.y, b.y, a.x * b.x); }
BUILTIN T dot(T3 a, T3 b) { return mad(a.z, b.z, dot(a.xy, b.xy)); }
BUILTIN T dot(T4 a, T4 b) { return mad(a.w, b.w, dot(a.xyz, b.xyz)); }

// Not fused, so that the product of parallel vectors is exactly zero.
BUILTIN T3 cross(T3 a, T3 b) { return a.yzx * b.zxy - a.zxy * b.yzx; }
BUILTIN T4 cross(T4 a, T4 b) { return (T4)(cross(a.xyz, b.xyz), 0); }

// Whether a sum of squares has neither overflowed nor lost anything to underflow.
HELPER bool is_safe_square(T square) { return (square >= LEAST_NORMAL / EPSILON) & (square < INF); }

// The power of two that brings an unsafe sum of squares into range. It shrinks no more than it
// must, to keep small components.
HELPER int safe_shift(T square) { return square < 1 ? SQUARE_SHIFT : -(BIAS / 2 + 3); }

BUILTIN T length(T p) { return fabs(p); }
BUILTIN T normalize(T p) { return fabs(flushed(p)) > 0 ? copysign(1, p) : flushed(p); }
BUILTIN T distance(T a, T b) { return fabs(a - b); }

// A vector with infinite components points as they do. Where subnormal differences would be lost,
// the points are scaled before they are subtracted.
#define MEASURES(V)                                                                                \
    BUILTIN T length(V p) {                                                                        \
        T square = dot(p, p), unit = 1;                                                            \
        if (RARELY(!is_safe_square(square))) {                                                     \
            p *= POWER_OF_TWO(safe_shift(square));                                                 \
            unit = POWER_OF_TWO(-safe_shift(square));                                              \
            square = dot(p, p);                                                                    \
        }                                                                                          \
        return sqrt(square) * unit;                                                                \
    }                                                                                              \
    BUILTIN T distance(V a, V b) {                                                                 \
        V p = a - b;                                                                               \
        if (FLUSHES && RARELY(dot(p, p) < LEAST_NORMAL / EPSILON)) {                               \
            const T up = POWER_OF_TWO(SQUARE_SHIFT);                                               \
            p = fabs(a) < 1 ? a * up - b * up : p * up;                                            \
            return sqrt(dot(p, p)) * POWER_OF_TWO(-SQUARE_SHIFT);                                  \
        }                                                                                          \
        return length(p);                                                                          \
    }                                                                                              \
    BUILTIN V normalize(V p) {                                                                     \
        T square = dot(p, p);                                                                      \
        if (RARELY(!is_safe_square(square) | (square == 0))) {                                     \
            p *= POWER_OF_TWO(safe_shift(square));                                                 \
            if (dot(p, p) == INF)                                                                  \
                p = fabs(p) == INF ? sign(p) : 0 * p;                                              \
            square = dot(p, p) == 0 ? 1 : dot(p, p);                                               \
        }                                                                                          \
        return p * rsqrt_of_normal(square);                                                        \
    }

MEASURES(T2)
MEASURES(T3)
MEASURES(T4)
