// Inverse trigonometric functions, in radians and in half turns.

// quarters * pi/2 + rest. Keeping them apart makes whole quarters exact in half turns.
typedef struct {
    T quarters, rest;
} Arc;

HELPER T in_radians(Arc arc) {
    return mad(arc.quarters, HALF_PI_1, mad(arc.quarters, HALF_PI_2, arc.rest));
}

HELPER T in_half_turns(Arc arc) { return mad(arc.rest, M_1_PI, arc.quarters * 0.5f); }

// That many quarters less the arc, if `condition` holds.
HELPER Arc reflect_if(bool condition, T quarters, Arc arc) {
    return (Arc){condition ? quarters - arc.quarters : arc.quarters,
                 condition ? -arc.rest : arc.rest};
}

// Above one half, asin(a) = pi/2 - 2 asin(sqrt((1 - a) / 2)).
HELPER Arc arc_sine(T a) {
    bool high = a > 0.5f;
    T z = high ? mad(a, -0.5f, 0.5f) : a * a;
    T root = square_root(z);
    T s = high ? -2 * root : a;
    return (Arc){high, mad(s * z, POLYNOMIAL(ASIN, z), s)};
}

HELPER Arc arc_cosine(T x) {
    Arc arc = arc_sine(fabs(x));
    return (Arc){1 - copysign(arc.quarters, x), flip_sign(-arc.rest, AS(U, x))};
}

// The arc whose tangent is the ratio of two magnitudes.
HELPER Arc arc_tangent(T rise, T run) {
    bool steep = rise > run;
    T t = divide(steep ? run : rise, steep ? rise : run), z = t * t;
    return reflect_if(steep, 1, (Arc){0, mad(t * z, POLYNOMIAL(ATAN, z), t)});
}

// The direction of (x, |y|). Equal magnitudes include the two ratios that would be NaN.
HELPER Arc direction(T y, T x) {
    Arc arc = arc_tangent(fabs(y), fabs(x));
    bool equal = fabs(y) == fabs(x);
    arc = (Arc){equal & (x != 0) ? 0.5f : arc.quarters, equal ? 0 : arc.rest};
    return reflect_if(AS(I, x) < 0, 2, arc);
}

BUILTIN T asin(T x) { return copysign(in_radians(arc_sine(fabs(x))), x); }
BUILTIN T asinpi(T x) { return copysign(in_half_turns(arc_sine(fabs(x))), x); }
BUILTIN T acos(T x) { return fabs(in_radians(arc_cosine(x))); }
BUILTIN T acospi(T x) { return in_half_turns(arc_cosine(x)); }
BUILTIN T atan(T x) { return copysign(in_radians(arc_tangent(fabs(x), 1)), x); }
BUILTIN T atanpi(T x) { return copysign(in_half_turns(arc_tangent(fabs(x), 1)), x); }
BUILTIN T atan2(T y, T x) { return copysign(in_radians(direction(y, x)), y); }
BUILTIN T atan2pi(T y, T x) { return copysign(in_half_turns(direction(y, x)), y); }

VECTORIZE_1(T, asin, T)
VECTORIZE_1(T, asinpi, T)
VECTORIZE_1(T, acos, T)
VECTORIZE_1(T, acospi, T)
VECTORIZE_1(T, atan, T)
VECTORIZE_1(T, atanpi, T)
VECTORIZE_2(T, atan2, T, T)
VECTORIZE_2(T, atan2pi, T, T)
