// The functions through which work-items exchange values of one type T.

#include "group.h"

// Each follows those whose helpers it uses.
// clang-format off
#include "exchange.inc"
#include "scan.inc"
#if BITS(T) >= 32 || IS_FLOATING(T)
#include "work_group.inc"
#endif
// clang-format on
