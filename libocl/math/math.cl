// The maths and geometric functions for one floating-point type T.
//
// Work-items run as SIMD lanes, so a main path has selects but no branches or tables. What is rare
// and costly goes behind one branch. No result may depend on whether mad() is fused.

#include "overload.h"

#include "coefficients.h"
#include "math.h"

// Each follows those whose helpers it uses.
// clang-format off
#include "arithmetic.inc"
#include "representation.inc"
#include "remainder.inc"
#include "root.inc"
#include "exponential.inc"
#include "logarithm.inc"
#include "power.inc"
#include "hyperbolic.inc"
#include "trigonometric.inc"
#include "inverse_trigonometric.inc"
#include "special.inc"
#include "geometric.inc"
// clang-format on

#if IS_FLOAT
#include "native.inc"
#endif
