// The functions that relaxed maths replaces, in their forms that it leaves alone. Its looser limits
// do not apply to the half_ functions, nor to those of half.

#ifndef CRULLER_STRICT_H
#define CRULLER_STRICT_H

#include "overload.h"

BUILTIN float __strict_sincos(float x, private float *cos_x);
BUILTIN float __strict_sin(float x);
BUILTIN float __strict_cos(float x);
BUILTIN float __strict_tan(float x);
BUILTIN float __strict_pow(float x, float y);
BUILTIN float __strict_powr(float x, float y);

#endif
