// The templates, each after those whose helpers it uses.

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
