// The maths and geometric functions. Each template serves float and double.
//
// Work-items run as SIMD lanes, so a main path has selects but no branches or tables. What is rare
// and costly goes behind one branch. No result may depend on whether mad() is fused.

#include "overload.h"

#include "coefficients.h"
#include "math.h"

#define TEMPLATE "templates.inc"
#include "each_float.h"

#define T float
#include "native.inc"
