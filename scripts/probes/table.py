"""The probes: expressions of `a` and `b`, each with its value as OpenCL C defines it."""

import functools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

INTEGERS = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2",
            "int": "i4", "uint": "u4", "long": "i8", "ulong": "u8"}
FLOATS = {"half": "f2", "float": "f4", "double": "f8"}
DTYPES = {name: np.dtype(code) for name, code in (INTEGERS | FLOATS).items()}
# What a kernel may store in. A pointer that may be to either of two buffers takes other messages.
ARRAYS = {"local": "tile", "global": "left", "either": "(i & 1 ? left : right)"}
# More values than there are registers. `hoard` uses none before it has made the last.
HOARDED = 200
FUNCTIONS = "\n".join([
    "uint hoard(uint v0, uint b) {",
    *(f"uint v{n + 1} = (v{n} ^ b) * 5;" for n in range(HOARDED)),
    *(f"v{n} ^= v{n + 1} * 3;" for n in reversed(range(HOARDED))),
    "return v0; }",
]) + """
uint wander(uint a, uint b) {
    uint total = 0;
    for (uint outer = 0; outer < a % 7; outer++)
        for (uint inner = 1; inner < b % 5 + 2; inner++) {
            if ((a >> inner) % 4 == 0) break;
            total = total * 3 + inner;
            if ((total ^ b) % 11 == 0) return total + outer;
        }
    return total;
}"""

Reference = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class Expression:
    """The reference works on Python's numbers. Its result is wrapped or rounded to the type."""

    text: str
    type: str
    reference: Reference
    # The relative error that is allowed.
    tolerance: float = 0


@dataclass(frozen=True)
class Probe:
    """One kernel. `b` is never 0."""

    type: str
    expressions: list[Expression]
    # The kernel's local memory. `tile` is the end of it.
    local_bytes: int = 4096
    # Whether it is OpenCL C 2.0 where the device has that, for which Beignet has 64-bit pointers.
    prefers_2_0: bool = False


def bits_of(name: str) -> int:
    """The width of a type."""
    return int(DTYPES[name].itemsize * 8)


def saturate(name: str, value: int) -> int:
    """The nearest value of an integer type."""
    return max(int(np.iinfo(DTYPES[name]).min), min(int(np.iinfo(DTYPES[name]).max), value))


def quotient(a: int, b: int) -> int:
    """C's division, which rounds toward zero."""
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def typed(name: str, table: dict[str, Reference], tolerance: float = 0) -> list[Expression]:
    """Expressions of one type."""
    return [Expression(text, name, reference, tolerance) for text, reference in table.items()]


def comparisons(name: str) -> list[Expression]:
    """Each comparison, as a number and as the condition of a choice."""
    tests = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le,
             ">": operator.gt, ">=": operator.ge}
    return typed("int", {f"a {sign} b": test for sign, test in tests.items()}) + typed(name, {
        "a < b ? a : b + b": lambda a, b: a if a < b else b + b,
        "a > 3 && b > 3 ? a : b": lambda a, b: a if a > 3 and b > 3 else b,
        "min(a, b)": min, "max(a, b)": max,
    })


def arithmetic(name: str) -> Probe:
    """The operators on an integer type."""
    # A narrow operand is promoted before it is shifted.
    counts = max(bits_of(name), 32)
    return Probe(name, comparisons(name) + typed(name, {
        "a + b": operator.add, "a - b": operator.sub, "a * b": operator.mul, "a / b": quotient,
        "a % b": lambda a, b: a - quotient(a, b) * b, "a & b": operator.and_,
        "a | b": operator.or_, "a ^ b": operator.xor, "a & ~b": lambda a, b: a & ~b,
        "~a": lambda a, b: ~a, "-a": lambda a, b: -a,
        "a << b": lambda a, b: a << b % counts, "a >> b": lambda a, b: a >> b % counts,
    }))


def integer_functions(name: str) -> Probe:
    """The built-in functions on an integer type."""
    bits = bits_of(name)
    ones = (1 << bits) - 1
    return Probe(name, typed(name, {
        "abs(a)": lambda a, b: abs(a), "abs_diff(a, b)": lambda a, b: abs(a - b),
        "add_sat(a, b)": lambda a, b: saturate(name, a + b),
        "hadd(a, b)": lambda a, b: a + b >> 1, "rhadd(a, b)": lambda a, b: a + b + 1 >> 1,
        "mul_hi(a, b)": lambda a, b: a * b >> bits,
        "clz(a)": lambda a, b: bits - (a & ones).bit_length(),
        "popcount(a)": lambda a, b: (a & ones).bit_count(),
        "rotate(a, b)": lambda a, b: a << b % bits | (a & ones) >> bits - b % bits,
    }))


def widening(name: str) -> Probe:
    """Arithmetic on a narrow type whose results are kept as int."""
    return Probe(name, typed("int", {
        "a + b": operator.add, "a - b": operator.sub, "(uint)a * b": operator.mul,
        "a * -5": lambda a, b: a * -5, "a + 100000": lambda a, b: a + 100000,
        "(int)(i << 20) - (int)(i << 20 | b & 15) - a": lambda a, b: -(b & 15) - a,
        "abs(a - b) + a": lambda a, b: abs(a - b) + a, "a << 3 ^ b": lambda a, b: a << 3 ^ b,
        "a & 4 ? a : b": lambda a, b: a if a & 4 else b,
    }))


def parts() -> Probe:
    """The bytes and words of a dword as operands, and tests of a result for zero."""
    return Probe("uint", typed("uint", {
        "(a >> 8 & 255) << 2": lambda a, b: (a >> 8 & 255) << 2,
        "(a >> 24) - (b & 255)": lambda a, b: (a >> 24) - (b & 255),
        "b - (a >> 16)": lambda a, b: b - (a >> 16),
        "(a >> 16) * (b & 65535)": lambda a, b: (a >> 16) * (b & 65535),
        "a & b ? a : 9": lambda a, b: a if a & b else 9,
        "a - 3 ? a - 3 : b": lambda a, b: a - 3 or b,
        "a + (a < b)": lambda a, b: a + (a < b),
    }))


def saturating_difference(name: str) -> Probe:
    """It stands alone since Beignet gets it wrong, and a probe that fails proves nothing."""
    return Probe(name, typed(name, {"sub_sat(a, b)": lambda a, b: saturate(name, a - b)}))


def floating(name: str) -> Probe:
    """Operations on a type of float that are exact, or correctly rounded."""
    return Probe(name, comparisons(name) + typed(name, {
        "a + b": operator.add, "a - b": operator.sub, "a * b": operator.mul,
        "-a * b": lambda a, b: -a * b, "fabs(a) + b": lambda a, b: abs(a) + b,
        "-fabs(a)": lambda a, b: -abs(a), "fma(a, b, a)": lambda a, b: a * b + a,
        "fma(-a, b, -b)": lambda a, b: -a * b - b, "mad(a, a, b)": lambda a, b: a * a + b,
        "fmin(a, b)": min, "fmax(a, b)": max,
        "fabs(a) * b": lambda a, b: abs(a) * b, "fma(fabs(a), b, b)": lambda a, b: abs(a) * b + b,
        "fabs(a) < -b ? a : b": lambda a, b: a if abs(a) < -b else b,
        f"clamp(a, ({name})0, ({name})1)": lambda a, b: max(0, min(1, a)),
    }))


def rounding(name: str) -> Probe:
    """Rounding to whole numbers."""
    return Probe(name, typed(name, {
        "floor(a)": lambda a, b: math.floor(a), "ceil(a)": lambda a, b: math.ceil(a),
        "trunc(a)": lambda a, b: math.trunc(a), "rint(a)": lambda a, b: round(a),
    }))


def division(name: str) -> Probe:
    """OpenCL allows a float 2.5 and 3 ulp here, and a double none."""
    tolerance = {"half": 2**-10, "float": 3 * 2**-23, "double": 0}[name]
    return Probe(name, typed(name, {
        "a / b": operator.truediv, "sqrt(fabs(a))": lambda a, b: math.sqrt(abs(a)),
    }, tolerance))


def native() -> Probe:
    """The math unit. OpenCL sets no accuracy, so the tolerance only tells functions apart."""
    return Probe("float", typed("float", {
        "native_recip(b)": lambda a, b: 1 / b, "native_divide(a, b)": operator.truediv,
        "native_sqrt(fabs(a))": lambda a, b: math.sqrt(abs(a)),
        "native_rsqrt(fabs(b))": lambda a, b: abs(b) ** -0.5,
        "native_exp2(-a)": lambda a, b: 2**-a,
        "native_log2(fabs(b)) + 4": lambda a, b: math.log2(abs(b)) + 4,
        "native_sin(a) + 2": lambda a, b: math.sin(a) + 2,
        "native_cos(a) + 2": lambda a, b: math.cos(a) + 2,
        "native_powr(fabs(b), a)": lambda a, b: abs(b) ** a,
    }, 2**-8))


def through_memory(store: str, load: str) -> str:
    """The barriers keep a compiler from passing the value on in a register."""
    barrier = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)"
    return f"({barrier}, {store}, {barrier}, {load})"


def memory(name: str, array: str) -> Probe:
    """Stores and loads of one to four elements of `array`, and of a half or an atomic sum."""
    def vector(size: int) -> Expression:
        parts = ", ".join(["a", "b", "a + a", "b + b"][:size])
        load = " + ".join(f"vload{size}(i, {array}).s{index}" for index in range(size))
        text = through_memory(f"vstore{size}(({name}{size})({parts}), i, {array})", load)
        return Expression(text, name, lambda a, b: sum([a, b, a + a, b + b][:size]))

    space = "local" if array == "tile" else "global"
    store, halves = f"{array}[i] = a", f"i, ({space} half *){array}"
    table: dict[str, Reference] = {through_memory(store, f"{array}[i]"): lambda a, b: a}
    if name == "float":
        table[through_memory(f"vstore_half(a, {halves})", f"vload_half({halves})")] = lambda a, b: a
    if name == "uint":
        add = through_memory(store, f"atomic_add({array} + i, b)")
        table[through_memory(add, f"{array}[i]")] = operator.add
    # Beignet keeps a few bytes for itself.
    local_bytes = ({"uchar": 8, "ushort": 16, "float": 32, "uint": 64}[name] << 10) - 64
    return Probe(name, typed(name, table) + [vector(size) for size in (2, 3, 4)], local_bytes,
                 prefers_2_0=array == ARRAYS["either"])


def hoard(a: int, b: int) -> int:
    """The function of that name in FUNCTIONS."""
    values = [a]
    for _ in range(HOARDED):
        values.append((values[-1] ^ b) * 5 % (1 << 32))
    return functools.reduce(lambda total, value: total * 3 ^ value, reversed(values))


def wander(a: int, b: int) -> int:
    """The function of that name in FUNCTIONS."""
    total = 0
    for outer in range(a % 7):
        for inner in range(1, b % 5 + 2):
            if (a >> inner) % 4 == 0:
                break
            total = (total * 3 + inner) % (1 << 32)
            if (total ^ b) % 11 == 0:
                return total + outer
    return total


def conversion(source: str, target: str) -> list[Expression]:
    """A cast, and where the target is an integer a saturating conversion too."""
    if target in FLOATS:
        # Only small numbers fit a half. Python would round a long twice on its way to a float.
        limit = 1 << 11 if target == "half" else 1 << 53
        if source in INTEGERS and 1 << bits_of(source) > limit:
            return typed(target, {f"({target})(a % {limit})":
                                  lambda a, b: a - quotient(a, limit) * limit})
        return typed(target, {f"({target})a": lambda a, b: a})
    if source in FLOATS:
        cast = typed(target, {f"({target})fabs(a)": lambda a, b: int(abs(a))})
    else:
        cast = typed(target, {f"({target})a": lambda a, b: a})
    if source in ("half", "double"):
        return cast
    return cast + typed(target, {f"convert_{target}_sat(a)": lambda a, b: saturate(target, int(a))})


def conversions(source: str, targets: list[str]) -> Probe:
    """From one type to others."""
    return Probe(source, [it for target in targets if target != source
                          for it in conversion(source, target)])


PROBES = {
    **{f"arithmetic-{name}": arithmetic(name) for name in INTEGERS},
    **{f"functions-{name}": integer_functions(name) for name in INTEGERS},
    **{f"widening-{name}": widening(name) for name in ("char", "uchar", "short", "ushort")},
    "parts": parts(),
    **{f"sub_sat-{name}": saturating_difference(name) for name in ("char", "short", "int", "uint")},
    **{f"arithmetic-{name}": floating(name) for name in FLOATS},
    **{f"rounding-{name}": rounding(name) for name in FLOATS},
    **{f"division-{name}": division(name) for name in FLOATS},
    **{f"convert-{name}": conversions(name, [*INTEGERS, "float"]) for name in DTYPES},
    **{f"convert-{name}-{other}": conversions(name, [other])
       for name in ("short", "ushort", "int", "uint", "long", "ulong", "float")
       for other in ("half", "double")},
    **{f"memory-{kind}-{name}": memory(name, array) for kind, array in ARRAYS.items()
       for name in ("uchar", "ushort", "uint", "float")},
    "loops": Probe("uint", typed("uint", {"wander(a, b)": wander})),
    "spills": Probe("uint", typed("uint", {"hoard(a, b)": hoard})),
    "native": native(),
}
