// Conversions to T, which is float or double.

#include "convert.h"

// A narrower integer is exact. Otherwise the nearest value converts back exactly, unless it is one
// past the greatest integer.
#define FROM_INTEGER(From, To)                                                                     \
    HELPER To converted(From x, Rounding mode) {                                                   \
        To nearest = x;                                                                            \
        if (sizeof(From) < sizeof(To))                                                             \
            return nearest;                                                                        \
        bool beyond = nearest >= (To)MAX_OF(From);                                                 \
        From back = beyond ? 0 : nearest;                                                          \
        int step = rounding_step(mode, x < 0, beyond | (back > x), !beyond & (back < x));          \
        return AS(To, AS(SIGNED(To), nearest) + step);                                             \
    }

#define FROM_FLOAT(From, To)                                                                       \
    HELPER To converted(From x, Rounding mode) {                                                   \
        To nearest = x;                                                                            \
        if (sizeof(From) <= sizeof(To))                                                            \
            return nearest;                                                                        \
        SIGNED(To) bits = AS(SIGNED(To), nearest);                                                 \
        return AS(To, bits + rounding_step(mode, bits<0, nearest> x, nearest < x));                \
    }

#define CONVERSION(suffix, mode, From, To) CONVERT(From, To, suffix, converted(x, mode))
#define CONVERSIONS(From, To) EACH_ROUNDING(CONVERSION, TO_NEAREST, From, To)

EACH_INTEGER(FROM_INTEGER, T)
EACH_FLOAT(FROM_FLOAT, T)
EACH_TYPE(CONVERSIONS, T)
