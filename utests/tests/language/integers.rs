//! The operators and casts of every integer type.

use cruller_utests::Session;

use crate::support::{assert_same, check_function, fold, noise, pairs};

#[derive(Clone, Copy)]
struct Type {
    name: &'static str,
    bits: u32,
    signed: bool,
}

impl Type {
    /// The value of this type with the same low bits.
    fn wrap(self, value: i128) -> i128 {
        let high = value << (128 - self.bits);
        if self.signed {
            high >> (128 - self.bits)
        } else {
            (high as u128 >> (128 - self.bits)) as _
        }
    }
}

/// An expression in `a` and `b` of type `T`, where `U` is a wide unsigned type, `d` is `b` made
/// safe to divide by, and `n` is the width of a promoted `T`.
type Operator = (&'static str, fn(Operands) -> i128);

#[derive(Clone, Copy)]
struct Operands {
    a: i128,
    b: i128,
    d: i128,
    n: i128,
}

const OPERATORS: &[Operator] = &[
    ("(U)a + (U)b", |o| o.a + o.b),
    ("(U)a - (U)b", |o| o.a - o.b),
    ("(U)a * (U)b", |o| o.a.wrapping_mul(o.b)),
    ("-(U)a", |o| -o.a),
    ("a / d", |o| o.a / o.d),
    ("a % d", |o| o.a % o.d),
    ("a / 7", |o| o.a / 7),
    ("a % 10", |o| o.a % 10),
    ("a / 16", |o| o.a / 16),
    ("a % 8", |o| o.a % 8),
    ("(U)a * 0x10001", |o| o.a * 0x10001),
    ("a & b", |o| o.a & o.b),
    ("a | ~b", |o| o.a | !o.b),
    ("a ^ b", |o| o.a ^ o.b),
    ("a << b", |o| o.a << (o.b & (o.n - 1))),
    ("a >> b", |o| o.a >> (o.b & (o.n - 1))),
    ("a >> 5", |o| o.a >> 5),
    ("a < b", |o| (o.a < o.b).into()),
    ("a >= b", |o| (o.a >= o.b).into()),
    ("a == b", |o| (o.a == o.b).into()),
    ("a > 100", |o| (o.a > 100).into()),
    ("!a - (a && b)", |o| i128::from(o.a == 0) - i128::from(o.a != 0 && o.b != 0)),
    ("a > b ? a : b", |o| o.a.max(o.b)),
    ("a > b ? (U)a - (U)b : 0", |o| (o.a - o.b).max(0)),
    ("(char)a", |o| (o.a as i8).into()),
    ("(uchar)a", |o| (o.a as u8).into()),
    ("(short)a", |o| (o.a as i16).into()),
    ("(ushort)a", |o| (o.a as u16).into()),
    ("(int)a", |o| (o.a as i32).into()),
    ("(uint)a", |o| (o.a as u32).into()),
    ("((ulong)a * (ulong)b) >> 32", |o| (o.a.wrapping_mul(o.b) as u64 >> 32).into()),
];

/// Checks every operator on pairs of edge values and random ones, as varying and uniform operands.
fn check_operators(ty: Type) {
    let statements = String::from_iter(
        OPERATORS.iter().map(|(expression, _)| format!("*out++ = (T)({expression});\n")),
    );
    let source = format!(
        "typedef {name} T;
        typedef {wide} U;
        void apply(T a, T b, global long *out) {{
            T d = b == 0 || b == (T)-1 ? 3 : b;
            out += get_global_id(0) * {count};
            {statements}
        }}
        kernel void varying(global const long2 *in, global long *out) {{
            apply(in[get_global_id(0)].x, in[get_global_id(0)].y, out);
        }}
        kernel void uniform(global const long2 *in, global long *out) {{
            apply(in[get_group_id(0)].x, in[get_group_id(0)].y, out);
        }}",
        name = ty.name,
        wide = if ty.bits == 64 { "ulong" } else { "uint" },
        count = OPERATORS.len(),
    );
    let top = 1i64 << (ty.bits - 1);
    let mut values = vec![0, 1, 2, -1, -7, 31, 33, 101, top, !top, top + 1, 1 << 32, (1 << 32) - 1];
    values.extend(noise::<i64>(2, 7).iter().zip(0..).map(|(value, i)| value >> (i * 7)));
    let pairs = pairs(&values);

    let cl = Session::new();
    let program = cl.build(source, "");
    for (name, group) in [("varying", 40), ("uniform", 1)] {
        let out = cl.zeros::<i64>(pairs.len() * OPERATORS.len());
        program.kernel(name).run(&[&cl.buffer(&pairs), &out], &[pairs.len()], Some(&[group]));
        for (pair, results) in pairs.iter().zip(out.read().chunks(OPERATORS.len())) {
            let [a, b] = pair.map(|value| ty.wrap(value.into()));
            let d = if b == 0 || b == ty.wrap(-1) { 3 } else { b };
            let operands = Operands { a, b, d, n: ty.bits.max(32).into() };
            for ((expression, operator), &got) in OPERATORS.iter().zip(results) {
                let expected = ty.wrap(operator(operands)) as i64;
                assert_eq!(got, expected, "{name} {}: {expression} for a = {a}, b = {b}", ty.name);
            }
        }
    }
}

#[test]
fn signed_operators() {
    for (name, bits) in [("char", 8), ("short", 16), ("int", 32), ("long", 64)] {
        check_operators(Type { name, bits, signed: true });
    }
}

#[test]
fn unsigned_operators() {
    for (name, bits) in [("uchar", 8), ("ushort", 16), ("uint", 32), ("ulong", 64)] {
        check_operators(Type { name, bits, signed: false });
    }
}

#[test]
fn narrow_variables_wrap_in_loops() {
    let source = "
        uint f(uint x) {
            uchar a = x; char b = x >> 8; ushort c = x >> 12; short d = x >> 16;
            uint t = 0;
            for (uchar i = x | 0xF8; i != 3; i++) {
                a += 77; b = b * 3 + a; c -= b; d = (d >> 1) ^ c;
                t = fold(t, a < b ? c : d);
            }
            return t;
        }";
    check_function(source, |x| {
        let (mut a, mut b, mut c, mut d) =
            (x as u8, (x >> 8) as i8, (x >> 12) as u16, (x >> 16) as i16);
        (0..11 - (x & 7)).fold(0, |t, _| {
            a = a.wrapping_add(77);
            b = b.wrapping_mul(3).wrapping_add(a as i8);
            c = c.wrapping_sub(b as u16);
            d = (d >> 1) ^ c as i16;
            fold(t, if i32::from(a) < b.into() { c.into() } else { d as u32 })
        })
    });
}

/// LLVM replaces these with intrinsics, and the sums with formulas on 33- and 65-bit integers.
#[test]
fn idioms_that_the_optimiser_recognises() {
    let source = "
        uint f(uint x) {
            uint sum = 0, squares = 0, y = x * 77, n = x >> 24, reversed = 0;
            ulong wide = 0;
            for (uint i = 0; i < n; i++) { sum += i; squares += i * i; }
            for (ulong i = 0; i < x % 99; i++) wide += i * i * i;
            for (int i = 0; i < 32; i++) reversed |= (x >> i & 1) << (31 - i);
            uint swapped = x << 24 | (x & 0xFF00) << 8 | (x >> 8 & 0xFF00) | x >> 24;
            uint funnel = x << 5 | y >> 27, saturated = x + y < x ? ~0u : x + y;
            uint overflows = n != 0 && y * n / n != y, order = (x > y) - (x < y);
            uint t = fold(fold(fold(sum, squares), wide), reversed);
            return fold(fold(fold(fold(fold(t, swapped), funnel), saturated), overflows), order);
        }";
    check_function(source, |x| {
        let (y, n) = (x.wrapping_mul(77), x >> 24);
        let parts = [
            (0..n).sum(),
            (0..n).map(|i| i * i).sum(),
            (0..x % 99).map(|i| i * i * i).sum(),
            x.reverse_bits(),
            x.swap_bytes(),
            x << 5 | y >> 27,
            x.saturating_add(y),
            y.checked_mul(n).is_none().into(),
            x.cmp(&y) as u32,
        ];
        parts.into_iter().fold(0, fold)
    });
}

/// A value that is linear in the work-item's id stops being so where it wraps.
/// A back end may read a byte or a word where it lies, and take a magnitude or a truth value as it is.
#[test]
fn parts_of_a_dword_as_operands() {
    type Part = (&'static str, fn(u32) -> u32);
    const PARTS: &[Part] = &[
        ("x & 255", |x| x & 255),
        ("x >> 8 & 255", |x| x >> 8 & 255),
        ("(int)x >> 16 & 255", |x| x >> 16 & 255),
        ("x >> 24", |x| x >> 24),
        ("(int)x >> 24", |x| (x as i32 >> 24) as u32),
        ("x & 65535", |x| x & 65535),
        ("x >> 8 & 65535", |x| x >> 8 & 65535),
        ("x >> 16", |x| x >> 16),
        ("(int)x >> 16", |x| (x as i32 >> 16) as u32),
        ("(char)x", |x| x as i8 as u32),
        ("abs((int)x)", |x| (x as i32).unsigned_abs()),
        ("x > 1u << 30", |x| (x > 1 << 30).into()),
    ];
    let steps =
        |(a, _): &Part| {
            String::from_iter(PARTS.iter().map(|(b, _)| {
                format!("{{ uint x = first, a = {a}; x = t; uint b = {b}; STEPS }}\n")
            }))
        };
    for a in PARTS {
        let source = format!(
            "#define STEPS t = fold(fold(fold(t, a + b) ^ a - b, a * b) ^ b * -5, (a | b) ^ b << 3); \\
                           t = fold(t, (int)((float)(int)b / 4));
            uint f(uint first) {{ uint t = first * 77; {} return t; }}",
            steps(a)
        );
        check_function(&source, |first| {
            PARTS.iter().fold(first.wrapping_mul(77), |t, b| {
                let (a, b) = (a.1(first), b.1(t));
                let t = fold(fold(t, a.wrapping_add(b)) ^ a.wrapping_sub(b), a.wrapping_mul(b));
                let t = fold(t ^ b.wrapping_mul(-5i32 as u32), (a | b) ^ b << 3);
                fold(t, (b as i32 as f32 / 4.0) as i32 as u32)
            })
        });
    }
}

#[test]
fn widening_after_a_wrap() {
    let source = "
        uint f(uint x) {
            ulong t = (ulong)x + (long)(int)x + (uchar)x + (short)(x * 3);
            return fold(t >> 32, t) + (x < 5) + 2 * ((int)x < 0);
        }";
    check_function(source, |x| {
        let t = i64::from(x) + i64::from(x as i32) + i64::from(x as u8);
        let t = t + i64::from(x.wrapping_mul(3) as i16);
        fold((t >> 32) as u32, t as u32).wrapping_add(u32::from(x < 5) + 2 * (x >> 31))
    });
}

/// The quotient is unspecified, but the program is still defined, so the later tests must stay.
#[test]
fn division_by_zero_spoils_only_its_result() {
    let source = "
        uint f(uint x) {
            uint d = x & 3;
            int s = x & 4 ? INT_MIN : 12, t = x & 8 ? -1 : 3;
            volatile uint quotient = x / d, remainder = (ulong)x * x % (x & 16), overflow = s / t;
            return (d ? quotient : 7) + (x & 16 ? remainder : 9) + ((x & 12) == 12 ? 1 : overflow);
        }";
    check_function(source, |x| {
        let signed = [4, i32::MIN / 3, -12, 1][x as usize >> 2 & 3];
        let remainder = if x & 16 == 0 { 9 } else { x.wrapping_mul(x) % 16 };
        x.checked_div(x & 3).unwrap_or(7).wrapping_add(remainder).wrapping_add_signed(signed)
    });
}

/// Fixed-point code. Compilers have special instructions for these, with narrow conditions.
#[test]
fn wide_results_of_shorts_keep_their_sign() {
    type Exact = fn(i64, i64) -> i64;
    let cases: [(&str, Exact); 7] = [
        ("(long)a * b >> 17", |a, b| (a * b) >> 17),
        ("(long)a * b >> 40", |a, b| (a * b) >> 40),
        ("a * -1234L >> 20", |a, _| (a * -1234) >> 20),
        ("mul_hi((int)a, (int)b)", |a, b| (a * b) >> 32),
        ("mul_hi((long)a, (long)b)", |a, b| (a * b) >> 63),
        ("(uint)(a * b) >> 20", |a, b| ((a * b) as u32 >> 20).into()),
        ("a * 32768 + b * 32768 >> 7", |a, b| (a + b) << 8),
    ];
    let cl = Session::new();
    let inputs = noise::<[i16; 2]>(5, 256);
    let (pairs, out) = (cl.buffer(&inputs), cl.zeros::<i16>(inputs.len()));
    for (expression, exact) in cases {
        let source = format!(
            "kernel void test(global const short *in, global short *out) {{
                size_t id = get_global_id(0);
                short a = in[2 * id], b = in[2 * id + 1];
                out[id] = {expression};
            }}"
        );
        cl.build(source, "-w").kernel("test").run(&[&pairs, &out], &[inputs.len()], None);
        let expected = inputs.iter().map(|&[a, b]| exact(a.into(), b.into()) as i16);
        assert_same(expression, &out.read(), expected);
    }
}
