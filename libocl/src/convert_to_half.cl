// Conversions to half.

#include "convert.h"
#include "to_half.h"

// A float holds every integer up to this, which is beyond every half.
#define BEYOND (1 << 17)

#define FROM_INTEGER(From, ...)                                                                    \
    HELPER half converted(From x, Rounding mode) {                                                 \
        if (sizeof(From) > sizeof(short)) {                                                        \
            x = __builtin_elementwise_min(x, (From)BEYOND);                                        \
            x = IS_SIGNED(From) ? __builtin_elementwise_max(x, (From) - BEYOND) : x;               \
        }                                                                                          \
        return as_half(to_half((float)(int)x, mode));                                              \
    }

EACH_INTEGER(FROM_INTEGER)

HELPER half converted(half x, Rounding mode) { return x; }
HELPER half converted(float x, Rounding mode) { return as_half(to_half(x, mode)); }
HELPER half converted(double x, Rounding mode) { return as_half(to_half(x, mode)); }

#define CONVERSION(suffix, mode, From) CONVERT(From, half, suffix, converted(x, mode))
#define CONVERSIONS(From, ...) EACH_ROUNDING(CONVERSION, TO_NEAREST, From)

EACH_TYPE(CONVERSIONS)
