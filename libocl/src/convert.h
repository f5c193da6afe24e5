// What the conversions share.

#ifndef CRULLER_CONVERT_H
#define CRULLER_CONVERT_H

#include "rounding.h"

// Every width of one conversion, whose scalar form is `expression` of x.
#define CONVERT(From, To, suffix, expression)                                                      \
    BUILTIN To convert_##To##suffix(From x) { return expression; }                                 \
    EACH_VECTOR(CONVERT_VECTOR, From, To, suffix)
#define CONVERT_VECTOR(n, From, To, suffix)                                                        \
    BUILTIN To##n convert_##To##n##suffix(From##n a) {                                             \
        return (To##n)(COMPONENTS(n, CALL_1, convert_##To##suffix));                               \
    }

#endif
