// Reads TEMPLATE once for each floating-point type, which it names T.

#define T float
#include TEMPLATE
#undef T

#define T double
#include TEMPLATE
#undef T
