// The four rounding modes of conversions, built on the hardware's rounding to nearest.

#ifndef CRULLER_ROUNDING_H
#define CRULLER_ROUNDING_H

#include "overload.h"

typedef enum { TO_NEAREST, TO_ZERO, UPWARD, DOWNWARD } Rounding;

// Applies a macro to each suffix and its mode. No suffix means the mode `unnamed`.
#define EACH_ROUNDING(m, unnamed, ...)                                                             \
    m(, unnamed, __VA_ARGS__) m(_rte, TO_NEAREST, __VA_ARGS__) m(_rtz, TO_ZERO, __VA_ARGS__)       \
        m(_rtp, UPWARD, __VA_ARGS__) m(_rtn, DOWNWARD, __VA_ARGS__)

// What to add to the bits of the nearest floating-point value to round it as `mode` says, given
// its sign and whether it lies above or below the exact value.
HELPER int rounding_step(Rounding mode, bool negative, bool above, bool below) {
    int outward = negative ? -1 : 1;
    switch (mode) {
    case TO_NEAREST:
        return 0;
    case TO_ZERO:
        return (negative ? below : above) ? -1 : 0;
    case UPWARD:
        return below ? outward : 0;
    case DOWNWARD:
        return above ? -outward : 0;
    }
}

#endif
