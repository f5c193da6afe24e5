// Rounding to the bits of a half, in any mode. It needs no arithmetic on half.

#ifndef CRULLER_TO_HALF_H
#define CRULLER_TO_HALF_H

#include "rounding.h"

HELPER ushort to_half(float x, Rounding mode) {
    ushort nearest = __cruller_float_to_half(x);
    float back = __cruller_half_to_float(nearest);
    if (mode == TO_ZERO)
        return nearest - (fabs(back) > fabs(x));
    return nearest + rounding_step(mode, as_int(x) < 0, back > x, back < x);
}

// Rounding twice is harmless if the first rounding is to odd. All that is too small for a normal
// float gives the same half as the least one.
HELPER ushort to_half(double x, Rounding mode) {
    if (!__cruller_has_float_denormals() && (x != 0) & (fabs(x) < FLT_MIN))
        x = copysign((double)FLT_MIN, x);
    float truncated = convert_float_rtz(x);
    return to_half(as_float(as_uint(truncated) | (truncated != x)), mode);
}

#endif
