// Conversions to one integer type T.

#include "convert.h"

// The limits that apply are those that both types can hold.
#define FROM_INTEGER(From, To)                                                                     \
    HELPER To converted(From x, Rounding mode) { return x; }                                       \
    HELPER To saturated(From x, Rounding mode) {                                                   \
        if ((long)MIN_OF(From) < (long)MIN_OF(To))                                                 \
            x = __builtin_elementwise_max(x, (From)MIN_OF(To));                                    \
        if ((ulong)MAX_OF(From) > (ulong)MAX_OF(To))                                               \
            x = __builtin_elementwise_min(x, (From)MAX_OF(To));                                    \
        return x;                                                                                  \
    }

#define ROUND_TO_INTEGER(T)                                                                        \
    HELPER T round_to_integer(T x, Rounding mode) {                                                \
        return mode == TO_NEAREST ? rint(x)                                                        \
               : mode == UPWARD   ? ceil(x)                                                        \
               : mode == DOWNWARD ? floor(x)                                                       \
                                  : x;                                                             \
    }

ROUND_TO_INTEGER(float)
ROUND_TO_INTEGER(double)

// A narrow result goes through int, so that it wraps on every device when it does not fit. A type
// that is as wide as From has a greatest value that From cannot hold.
#define FROM_FLOAT(From, To)                                                                       \
    HELPER To converted(From x, Rounding mode) {                                                   \
        x = round_to_integer(x, mode);                                                             \
        return sizeof(To) < sizeof(int) ? (To)(int)x : (To)x;                                      \
    }                                                                                              \
    HELPER To saturated(From x, Rounding mode) {                                                   \
        if (sizeof(From) == sizeof(int) && __cruller_has_native_math()) {                          \
            if (IS_SIGNED(To) && sizeof(To) <= sizeof(int))                                        \
                return saturated(__cruller_saturate_to_int(round_to_integer(x, mode)), mode);      \
            if (sizeof(To) == sizeof(int))                                                         \
                return __cruller_saturate_to_uint(round_to_integer(x, mode));                      \
        }                                                                                          \
        const From low = MIN_OF(To), high = (From)MAX_OF(To);                                      \
        From raised = x > low ? x : low;                                                           \
        To result = sizeof(To) < sizeof(From) ? converted(raised < high ? raised : high, mode)     \
                    : x >= high               ? MAX_OF(To)                                         \
                                              : converted(raised, mode);                           \
        return IS_SIGNED(To) && x != x ? 0 : result;                                               \
    }

#define CONVERSION(suffix, mode, From, To)                                                         \
    CONVERT(From, To, suffix, converted(x, mode))                                                  \
    CONVERT(From, To, _sat##suffix, saturated(x, mode))
#define CONVERSIONS(From, To) EACH_ROUNDING(CONVERSION, TO_ZERO, From, To)

EACH_INTEGER(FROM_INTEGER, T)
FROM_FLOAT(float, T)
FROM_FLOAT(double, T)

// What does not fit is implementation-defined. Kernels written for Intel's GPUs expect saturation.
HELPER T saturated(half x, Rounding mode) { return saturated((float)x, mode); }
HELPER T converted(half x, Rounding mode) { return saturated(x, mode); }

EACH_TYPE(CONVERSIONS, T)
