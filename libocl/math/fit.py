#!/usr/bin/env python3
"""Derives the constants and polynomials of the maths functions, and prints coefficients.h.

Needs mpmath. The output is kept in the repository, so the build does not run this:

    libocl/math/fit.py > libocl/math/coefficients.h
"""

import bisect
import functools
import textwrap
from typing import Callable, NamedTuple

import mpmath as mp
from mpmath import mpf

Function = Callable[[mpf], mpf]

GRID_POINTS = 500
MOST_TERMS = 32


class Format(NamedTuple):
    """A floating-point type."""

    name: str
    suffix: str
    bits: int
    precision: int
    max_exponent: int
    # Trigonometric arguments from 2 to this power upwards are reduced with integers.
    large_angle: int

    def pick(self, single: float, double: float) -> mpf:
        """The argument that is meant for this type."""
        return mpf(single if self.bits == 32 else double)

    def literal(self, value: mpf) -> str:
        """The nearest value of the type, in C."""
        digits, exponent = float(rounded(value, self.precision)).hex().split("p")
        return f"{digits.rstrip('0').rstrip('.')}p{exponent}{self.suffix}"


FORMATS = [Format("float", "f", 32, 24, 128, 18), Format("double", "", 64, 53, 1024, 40)]


class Fit(NamedTuple):
    """A request for a polynomial p with weight * |p - function| below `error` from low to high.

    The error is in units of the type's rounding error, 2 to the power of minus its precision.
    """

    name: str
    meaning: str
    low: mpf
    high: mpf
    function: Function
    weight: Function
    error: float


def rounded(value: mpf, precision: int) -> mpf:
    """The nearest number that has `precision` significant bits."""
    with mp.workprec(precision):
        return +value


def alternating_peaks(errors: list[mpf], count: int) -> list[int]:
    """The indices of `count` large errors whose signs alternate."""
    peaks = [0]
    for index, error in enumerate(errors):
        if (error < 0) != (errors[peaks[-1]] < 0):
            peaks.append(index)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = index
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def minimax(samples: list[tuple[mpf, mpf, mpf]], terms: int) -> tuple[list[mpf], mpf]:
    """Remez's exchange on samples of (x, value, weight). Gives coefficients and their error."""
    nodes = [round((i + 0.4) * (len(samples) - 1) / (terms + 1)) for i in range(terms + 1)]
    while True:
        chosen = [samples[node] for node in nodes]
        rows = [
            [x**power for power in range(terms)] + [(-1) ** row / weight]
            for row, (x, _, weight) in enumerate(chosen)
        ]
        *coefficients, level = mp.lu_solve(rows, [value for _, value, _ in chosen])
        errors = [w * (mp.polyval(coefficients[::-1], x) - value) for x, value, w in samples]
        worst = max(abs(error) for error in errors)
        if worst < abs(level) * 1.01:
            return coefficients, worst
        nodes = alternating_peaks(errors, terms + 1)


def shortest_polynomial(fit: Fit, form: Format) -> str:
    """The array of the fewest coefficients that meet the request."""
    middle, radius = (fit.high + fit.low) / 2, (fit.high - fit.low) / 2
    grid = [middle - radius * mp.cospi(mpf(i + 0.5) / GRID_POINTS) for i in range(GRID_POINTS)]
    samples = [(x, fit.function(x), abs(fit.weight(x)) * 2**form.precision) for x in grid]
    solve = functools.cache(functools.partial(minimax, samples))
    most = MOST_TERMS * form.bits // 64
    terms = bisect.bisect(range(most), False, lo=1, key=lambda n: bool(solve(n)[1] < fit.error))
    coefficients, error = solve(terms)
    comment = f"{fit.meaning} on [{float(fit.low):.4g}, {float(fit.high):.4g}]"
    declaration = f"{form.name} {fit.name}_{form.name}"
    return array(f"{comment}; error {float(error):.2f}", declaration,
                 [form.literal(c) for c in coefficients])


def array(comment: str, declaration: str, items: list[str]) -> str:
    """A constant array, in C."""
    body = textwrap.indent(textwrap.fill(", ".join(items), 96), "    ")
    return f"// {comment}.\nstatic constant {declaration}[] = {{\n{body}}};\n"


def log_fit(name: str, error: float) -> Fit:
    """The logarithm near 1, to a relative error."""
    return Fit(name, "(log1p(x) - x) / x^2", mp.sqrt(0.5) - 1, mp.sqrt(2) - 1,
               lambda x: (mp.log1p(x) - x) / x**2, lambda x: x * x / mp.log1p(x), error)


def exponential_fits(form: Format) -> list[Fit]:
    """The polynomials of exponential.inc and logarithm.inc."""
    half = mpf(0.501)
    r = half * mp.ln2
    s = (3 - 2 * mp.sqrt(2)) ** 2

    def power(name: str, base: mpf, reach: mpf) -> Fit:
        return Fit(name, f"({name.lower()}(x) - 1) / x", -reach, reach,
                   lambda x: (base**x - 1) / x, lambda x: x / base**x, 0.4)

    def atanh_tail(z: mpf) -> mpf:
        return (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2) / z

    return [
        power("EXP", mp.e, r),
        power("EXP2", mpf(2), half),
        power("EXP10", mpf(10), r / mp.ln10),
        Fit("EXPM1", "(expm1(x) - x) / x^2", -r, r,
            lambda x: (mp.expm1(x) - x) / x**2, lambda x: x, 0.3),
        Fit("SINH", "(sinh(r) / r - 1) / x, where x = r^2,", mpf(0), r * r,
            lambda z: (mp.sinh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z, lambda z: z, 0.3),
        Fit("COSH", "(cosh(r) - 1) / x, where x = r^2,", mpf(0), r * r,
            lambda z: (mp.cosh(mp.sqrt(z)) - 1) / z, lambda z: z, 0.1),
        log_fit("LOG", 0.55),
        Fit("ATANH", "((2 atanh(s) / s - 2) / x - 2 / 3) / x, where x = s^2,", mpf(0), s,
            lambda z: (atanh_tail(z) - mpf(2) / 3) / z, lambda z: z * z / 2,
            form.pick(0.03, 0.002)),
    ]


def sine_fit(name: str, reach: mpf, error: float) -> Fit:
    """The sine, to a relative error."""
    return Fit(name, "(sin(r) / r - 1) / x, where x = r^2,", mpf(0), reach**2,
               lambda z: (mp.sinc(mp.sqrt(z)) - 1) / z, lambda z: z / mp.sinc(mp.sqrt(z)), error)


def cosine_fit(name: str, reach: mpf, error: float) -> Fit:
    """The cosine, to an absolute error."""
    return Fit(name, "(cos(r) - 1) / x, where x = r^2,", mpf(0), reach**2,
               lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, lambda z: z, error)


def trigonometric_fits() -> list[Fit]:
    """The polynomials of trigonometric.inc and inverse_trigonometric.inc."""
    reach = mp.pi / 4 + 0.015

    def odd(name: str, function: Function, high: float) -> Fit:
        return Fit(name, f"({name.lower()}(r) / r - 1) / x, where x = r^2,", mpf(0), mpf(high),
                   lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
                   lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)), 0.4)

    return [sine_fit("SIN", reach, 0.3), cosine_fit("COS", reach, 0.65),
            odd("ASIN", mp.asin, 0.25), odd("ATAN", mp.atan, 1)]


def special_fits(form: Format) -> list[Fit]:
    """The polynomials of special.inc."""
    def scaled_erfc(t: mpf) -> mpf:
        a = 3 * (0.5 + t) / (0.5 - t)
        return mp.erfc(a) * mp.exp(a * a) * (a + 3)

    def stirling(t: mpf) -> mpf:
        z = 1 / (t + 0.5)
        return mp.exp(mp.loggamma(z) - (z - 0.5) * mp.log(z) + z - 1)

    def between_roots(t: mpf) -> mpf:
        return mp.loggamma(t + 2) / (t * (t + 1))

    erfc_end = form.pick(10.5, 27.5)
    return [
        Fit("ERF_NEAR", "erf(r) / r - 1, where x = r^2,", mpf(0), mpf(1),
            lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1, lambda z: 1, 1),
        Fit("ERF_FAR", "log(erfc(x + 1))", mpf(0), form.pick(3, 5),
            lambda x: mp.log(mp.erfc(x + 1)), lambda x: mp.erfc(x + 1), 1),
        Fit("ERFC", "erfc(a) exp(a^2) (a + 3), where x = a / (a + 3) - 1 / 2,",
            mpf(-0.5), erfc_end / (erfc_end + 3) - 0.5, scaled_erfc,
            lambda t: 1 / scaled_erfc(t), 1),
        Fit("STIRLING", "gamma(z) exp(z - 1) / z^(z - 1 / 2), where x = 1 / z - 1 / 2,",
            mpf(-0.5), mpf(0.5), stirling, lambda t: 1, 1),
        Fit("LGAMMA", "lgamma(x + 2) / (x (x + 1))", mpf(-1), mpf(1), between_roots,
            lambda t: 1 / between_roots(t), 1),
    ]


def native_fits() -> list[Fit]:
    """The polynomials of the approximate functions, which are for float alone."""
    reach = mp.pi / 2 + 0.01
    return [
        # Near the large angles, a rest can be that much more than a quarter turn.
        sine_fit("WIDE_SIN", mp.pi / 2 + 0.03, 1),
        cosine_fit("WIDE_COS", reach, 1.5),
        Fit("TWICE_EXP2", "2 (exp2(x) - 1) / x", mpf(-0.5), mpf(0.5),
            lambda x: 2 * (2**x - 1) / x, lambda x: x / 2**x / 2, 4),
        log_fit("SHORT_LOG", 4),
    ]


def parts(name: str, value: mpf, count: int, exact_multiples: bool = False) -> str:
    """Macros for a constant as a sum of `count` parts.

    With `exact_multiples`, the first part is short enough to multiply by any exponent exactly,
    and is rounded down so that an infinite exponent gives two products of one sign.
    """
    columns = []
    for form in FORMATS:
        spare = form.max_exponent.bit_length() if exact_multiples else 0
        column = [rounded(value, form.precision - spare)]
        if exact_multiples and column[0] > value:
            column[0] -= mp.ldexp(1, mp.frexp(value)[1] - form.precision + spare)
        while len(column) < count:
            column.append(rounded(value - sum(column), form.precision))
        columns.append([form.literal(part) for part in column])
    return "".join(f"#define {name}_{index} BY_TYPE({', '.join(row)})\n"
                   for index, row in enumerate(zip(*columns), 1))


def two_over_pi(form: Format) -> str:
    """The words of 2 / pi that matter to some large angle of the type."""
    words = (form.max_exponent - form.large_angle) // form.bits + 4
    first = form.large_angle - form.precision
    with mp.workprec(2 * form.max_exponent + 256):
        bits = int(mp.ldexp(2 / mp.pi, first - 1 + words * form.bits))
    items = [f"{bits >> form.bits * i & (1 << form.bits) - 1:#x}" for i in reversed(range(words))]
    word = "uint" if form.bits == 32 else "ulong"
    return array(f"2 / pi, from the bit that is worth 2^{-first}",
                 f"{word} TWO_OVER_PI_{form.name}", items)


def main() -> None:
    """Prints the header."""
    mp.mp.prec = 256
    print("// Written by fit.py. Coefficients start with the constant term. An error is that of")
    print("// the function's result before any rounding, in units of 2^-24 or 2^-53.\n")
    print("// clang-format off\n")
    print(parts("LN2", mp.ln2, 2, exact_multiples=True))
    print(parts("LOG10_2", mp.log10(2), 2, exact_multiples=True))
    print(parts("HALF_PI", mp.pi / 2, 3))
    print(parts("TWO_THIRDS", mpf(2) / 3, 2))
    print(f"#define LARGE_ANGLE_EXPONENT BY_TYPE{tuple(form.large_angle for form in FORMATS)}\n")
    for form in FORMATS:
        print(two_over_pi(form))
        for fit in exponential_fits(form) + trigonometric_fits() + special_fits(form):
            print(shortest_polynomial(fit, form))
    for fit in native_fits():
        print(shortest_polynomial(fit, FORMATS[0]))
    print("// clang-format on")


if __name__ == "__main__":
    main()
