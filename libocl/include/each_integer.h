// Reads TEMPLATE once for each integer type, which it names T.

#define T char
#include TEMPLATE
#undef T

#define T uchar
#include TEMPLATE
#undef T

#define T short
#include TEMPLATE
#undef T

#define T ushort
#include TEMPLATE
#undef T

#define T int
#include TEMPLATE
#undef T

#define T uint
#include TEMPLATE
#undef T

#define T long
#include TEMPLATE
#undef T

#define T ulong
#include TEMPLATE
#undef T
