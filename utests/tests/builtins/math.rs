//! Maths functions, to the limits in the specification's table of ULP values.

use std::f64::consts::PI;
use std::ops::RangeInclusive;

use fastrand::Rng;
use rug::Float;
use rug::float::Special;
use rug::ops::Pow;

use crate::case::{Case, Expect, check, check_with};
use crate::value::{DOUBLE, FLOAT, FLOATS, HALF, INT, PRECISION, Type, Value};

type Unary = fn(Float) -> Float;
type Binary = fn(Float, &Float) -> Float;

/// A name, the limit in ulps, and the reference.
const UNARY: &[(&str, f64, Unary)] = &[
    ("acos", 4.0, Float::acos),
    ("acosh", 4.0, Float::acosh),
    ("acospi", 5.0, Float::acos_pi),
    ("asin", 4.0, Float::asin),
    ("asinh", 4.0, Float::asinh),
    ("asinpi", 5.0, Float::asin_pi),
    ("atan", 5.0, Float::atan),
    ("atanh", 5.0, Float::atanh),
    ("atanpi", 5.0, Float::atan_pi),
    ("cbrt", 2.0, Float::cbrt),
    ("ceil", 0.0, Float::ceil),
    ("cos", 4.0, Float::cos),
    ("cosh", 4.0, Float::cosh),
    ("cospi", 4.0, Float::cos_pi),
    ("erf", 16.0, Float::erf),
    ("erfc", 16.0, Float::erfc),
    ("exp", 3.0, Float::exp),
    ("exp10", 3.0, Float::exp10),
    ("exp2", 3.0, Float::exp2),
    ("expm1", 3.0, Float::exp_m1),
    ("fabs", 0.0, Float::abs),
    ("floor", 0.0, Float::floor),
    ("log", 3.0, Float::ln),
    ("log10", 3.0, Float::log10),
    ("log1p", 2.0, Float::ln_1p),
    ("log2", 3.0, Float::log2),
    ("logb", 0.0, |x| x.abs().log2().floor()),
    ("rint", 0.0, Float::round_even),
    ("round", 0.0, Float::round),
    ("rsqrt", 2.0, |x| x.sqrt().recip()),
    ("sin", 4.0, Float::sin),
    ("sinh", 4.0, Float::sinh),
    ("sinpi", 4.0, Float::sin_pi),
    ("tan", 5.0, Float::tan),
    ("tanh", 5.0, Float::tanh),
    ("tanpi", 6.0, Float::tan_pi),
    ("tgamma", 16.0, Float::gamma),
    ("trunc", 0.0, Float::trunc),
];

const BINARY: &[(&str, f64, Binary)] = &[
    ("atan2", 6.0, Float::atan2),
    ("atan2pi", 6.0, Float::atan2_pi),
    ("fdim", 0.0, Float::positive_diff),
    ("fmod", 0.0, |x, y| x % y),
    ("hypot", 4.0, Float::hypot),
    ("remainder", 0.0, Float::remainder),
];

fn not_a_number() -> Float {
    Float::with_val(PRECISION, Special::Nan)
}

/// The limit for `t` of a function whose limit for `float` is `ulps`.
fn limit(t: Type, name: &str, ulps: f64) -> f64 {
    match (t, name) {
        (DOUBLE, "/" | "sqrt") => 0.0,
        (HALF, "/" | "rsqrt") => 1.0,
        (HALF, "sqrt") => 1.5,
        (HALF, "tan") => 2.5,
        (HALF, "erf" | "erfc" | "pow" | "pown" | "powr" | "rootn" | "tgamma") => 4.0,
        (HALF, _) => ulps.min(2.0),
        _ => ulps,
    }
}

fn unary(t: Type, name: &str, ulps: f64, f: Unary) -> Case {
    let ulps = limit(t, name, ulps);
    Case::call(t, name, &[t], move |v| Expect::Ulps(f(v[0].exact()), ulps))
}

fn binary(t: Type, name: &str, second: Type, ulps: f64, f: Binary) -> Case {
    let ulps = limit(t, name, ulps);
    Case::call(t, name, &[t, second], move |v| Expect::Ulps(f(v[0].exact(), &v[1].exact()), ulps))
}

/// Chooses the exponent so that the power is anywhere in the type's range.
fn finite_power(rng: &mut Rng, v: &mut [Value]) {
    let reach = f64::from(v[0].ty.precision() - v[0].ty.min_exponent());
    let y = (rng.f64() * 2.0 - 1.0) * reach / v[0].float().abs().log2();
    v[1] = if v[1].ty == INT { INT.wrap(y as i128) } else { v[1].ty.nearest(y) };
}

/// Makes the terms of `fma` cancel, or a tiny addend break a tie, which two roundings would miss.
fn hard_sum(rng: &mut Rng, v: &mut [Value]) {
    let t = v[0].ty;
    if rng.bool() {
        v[2] = t.nearest(-v[0].float() * v[1].float());
    } else {
        let least = 1u64 << (t.precision() - 1);
        v[0] = t.nearest((rng.u64(least..least + least / 4) | 1) as f64);
        v[1] = t.nearest(3.0);
        v[2] = t.nearest(t.wrap(1).float() * if rng.bool() { 1.0 } else { -1.0 });
    }
}

fn powr(x: Float, y: &Float) -> Float {
    if (x.clone().ln() * y).is_nan() { not_a_number() } else { x.abs().pow(y) }
}

fn rootn(x: Float, n: &Float) -> Float {
    let root = x.clone().abs().pow(n.clone().recip());
    match n.to_f64() as i64 {
        n if n % 2 != 0 => root.copysign(&x),
        n if n == 0 || x < 0 => not_a_number(),
        _ => root,
    }
}

/// Either zero may be the result for two zeros, and a signalling NaN may give a NaN.
fn choice(t: Type, name: &str, f: fn(f64, f64) -> f64) -> Case {
    let signals = move |x: &Value| x.float().is_nan() && x.bits >> (t.precision() - 2) & 1 == 0;
    Case::call(t, name, &[t; 2], move |v| match [v[0].float(), v[1].float()] {
        _ if v.iter().any(signals) => Expect::Any,
        [0.0, 0.0] => Expect::Within(v[0].exact(), 0.0),
        [x, y] => Expect::exactly(f(x, y)),
    })
}

fn by_magnitude(x: f64, y: f64, prefer: fn(f64, f64) -> f64) -> f64 {
    match prefer(x.abs(), y.abs()) {
        best if best != x.abs() => y,
        best if best != y.abs() => x,
        _ => prefer(x, y),
    }
}

fn next_after(v: &[Value]) -> Expect {
    match [v[0].float(), v[1].float()] {
        [x, y] if x.is_nan() || y.is_nan() => Expect::exactly(f64::NAN),
        [x, y] if x == y => Expect::exactly(y),
        [0.0, y] => Expect::exactly(v[0].ty.wrap(1).float().copysign(y)),
        [x, y] => Expect::Bits(v[0].int() + if (x < y) == (x > 0.0) { 1 } else { -1 }),
    }
}

/// The specification sets no limit. Below zero, the error is absolute near the roots.
fn log_gamma(v: &[Value]) -> Expect {
    let want = v[0].exact().ln_abs_gamma().0;
    if v[0].float() < 0.0 && want.clone().abs() < 16 {
        return Expect::Within(want, 2f64.powi(8 - v[0].ty.precision()));
    }
    Expect::Ulps(want, 16.0)
}

fn plain_cases(t: Type) -> Vec<Case> {
    let mut cases: Vec<_> = UNARY.iter().map(|&(name, ulps, f)| unary(t, name, ulps, f)).collect();
    cases.extend(BINARY.iter().map(|&(name, ulps, f)| binary(t, name, t, ulps, f)));
    let least_halved = 2f64.powi(t.min_exponent() + 1).max(1e-30);
    cases.extend([
        unary(t, "sqrt", 3.0, Float::sqrt),
        Case::new(t, "a / b", &[t; 2], move |v| {
            Expect::Ulps(v[0].exact() / v[1].exact(), limit(t, "/", 2.5))
        }),
        binary(t, "pow", t, 16.0, |x, y| x.pow(y)).steered(finite_power),
        binary(t, "pown", INT, 16.0, |x, n| x.pow(n)).steered(finite_power),
        binary(t, "powr", t, 16.0, powr).steered(finite_power),
        binary(t, "rootn", INT, 16.0, rootn),
        binary(t, "ldexp", INT, 0.0, |x, n| x << n.to_f64().clamp(-1e4, 1e4) as i32)
            .steered(|rng, v| v[1] = INT.wrap(rng.i128(-300..300))),
        choice(t, "fmax", f64::max),
        choice(t, "fmin", f64::min),
        choice(t, "maxmag", |x, y| by_magnitude(x, y, f64::max)),
        choice(t, "minmag", |x, y| by_magnitude(x, y, f64::min)),
        Case::call(t, "copysign", &[t; 2], |v| {
            Expect::exactly(v[0].float().copysign(v[1].float()))
        }),
        Case::call(t, "nextafter", &[t; 2], next_after).only_moves(),
        Case::call(t, "lgamma", &[t], log_gamma),
        Case::call(t, "nan", &[t.unsigned()], |_| Expect::exactly(f64::NAN)),
        Case::call(INT, "ilogb", &[t], |v| {
            let special = if v[0].float() == 0.0 { i32::MIN } else { i32::MAX };
            Expect::Bits(v[0].exact().get_exp().map_or(special, |exponent| exponent - 1).into())
        }),
        Case::new(t, format!("ldexp(({t}2)(0, a), b % 200).y"), &[t, INT], |v| {
            Expect::Ulps(v[0].exact() << (v[1].int() % 200) as i32, 0.0)
        })
        .scalar_only(),
        // Halving is exact for all but the smallest numbers, so one rounding or two give the same.
        Case::new(t, format!("mad(a, ({t}#)0.5f, b)"), &[t; 2], move |v| {
            match v[0].float().abs() {
                size if size < least_halved => Expect::Any,
                _ => Expect::Ulps(v[0].exact() / 2 + v[1].exact(), 0.0),
            }
        }),
        Case::call(t, "fma", &[t; 3], move |v| {
            // Enough bits for any sum to be exact.
            let wide = Float::with_val(4300, v[0].float());
            Expect::Ulps(wide.mul_add(&v[1].exact(), &v[2].exact()), 0.0)
        })
        .steered(hard_sum),
    ]);
    cases
}

/// The cases for the result of `call` and for what it stores in `out`.
fn with_output(
    (t, arity, output): (Type, usize, Type),
    call: &str,
    result: impl Fn(&[Value]) -> Expect + 'static,
    stored: impl Fn(&[Value]) -> Expect + 'static,
) -> [Case; 2] {
    let arguments = &vec![t; arity];
    [
        Case::new(t, format!("({{ {output}# out; {call}; }})"), arguments, result),
        Case::new(output, format!("({{ {output}# out; {call}; out; }})"), arguments, stored),
    ]
}

fn quotient_bits(v: &[Value]) -> Expect {
    // Enough bits for the greatest double divided by the least.
    let quotient = Float::with_val(2200, v[0].float()) / v[1].exact();
    Expect::Bits((quotient.round_even() % 128u32).to_f64() as i128)
}

fn fraction(v: &[Value]) -> Expect {
    let (t, x) = (v[0].ty, v[0].float());
    let below_one = t.nearest(1.0).step(-1).float();
    let is_edge = x == 0.0 || x.is_infinite();
    Expect::exactly(if is_edge { 0f64.copysign(x) } else { (x - x.floor()).clamp(0.0, below_one) })
}

fn gamma_sign(v: &[Value]) -> Expect {
    match v[0].float() {
        x if !x.is_finite() => Expect::Any,
        x if x <= 0.0 && x.fract() == 0.0 => Expect::Bits(0),
        _ => Expect::Bits(v[0].exact().ln_abs_gamma().1 as i128),
    }
}

fn output_cases(t: Type) -> Vec<Case> {
    let exponent = |v: &[Value]| v[0].exact().get_exp().unwrap_or(0);
    let near = |ulps, f: Unary| move |v: &[Value]| Expect::Ulps(f(v[0].exact()), ulps);
    let sine_ulps = limit(t, "sincos", 4.0);
    let signed_fraction = |v: &[Value]| {
        let x = v[0].float();
        Expect::exactly(if x.is_infinite() { 0.0 } else { x.fract() }.copysign(x))
    };
    [
        with_output(
            (t, 1, t),
            "sincos(a, &out)",
            near(sine_ulps, Float::sin),
            near(sine_ulps, Float::cos),
        ),
        with_output((t, 1, t), "fract(a, &out)", fraction, near(0.0, Float::floor)),
        with_output((t, 1, t), "modf(a, &out)", signed_fraction, near(0.0, Float::trunc)),
        with_output((t, 1, INT), "lgamma_r(a, &out)", log_gamma, gamma_sign),
        with_output(
            (t, 1, INT),
            "frexp(a, &out)",
            move |v| Expect::Ulps(v[0].exact() >> exponent(v), 0.0),
            move |v| Expect::Bits(exponent(v).into()),
        ),
        with_output(
            (t, 2, INT),
            "remquo(a, b, &out)",
            |v| Expect::Ulps(v[0].exact().remainder(&v[1].exact()), 0.0),
            quotient_bits,
        ),
    ]
    .into_iter()
    .flatten()
    .collect()
}

#[test]
fn half() {
    check(&plain_cases(HALF));
}

#[test]
fn float() {
    check(&plain_cases(FLOAT));
}

#[test]
fn double() {
    check(&plain_cases(DOUBLE));
}

#[test]
fn results_through_pointers() {
    check(&FLOATS.into_iter().flat_map(output_cases).collect::<Vec<_>>());
}

const POSITIVE: RangeInclusive<f64> = 1e-30..=1e30;
const TURN: RangeInclusive<f64> = -PI..=PI;

/// The functions that have approximate forms, each with the range in which programs rely on them.
const APPROXIMATE: [(&str, RangeInclusive<f64>, Unary); 11] = [
    ("cos", TURN, Float::cos),
    ("sin", TURN, Float::sin),
    ("tan", -1.0..=1.0, Float::tan),
    ("exp", -80.0..=80.0, Float::exp),
    ("exp2", -120.0..=120.0, Float::exp2),
    ("exp10", -35.0..=35.0, Float::exp10),
    ("log", POSITIVE, Float::ln),
    ("log2", POSITIVE, Float::log2),
    ("log10", POSITIVE, Float::log10),
    ("rsqrt", POSITIVE, Float::recip_sqrt),
    ("sqrt", POSITIVE, Float::sqrt),
];

/// The error may be this share of the result, or of 1 near the function's roots.
fn approximate(prefix: &str, share: f64) -> Vec<Case> {
    let case = |(name, range, f): (&str, RangeInclusive<f64>, Unary)| {
        let floor = if name.starts_with("exp") || name.ends_with("sqrt") { 0.0 } else { 1.0 };
        Case::call(FLOAT, &format!("{prefix}{name}"), &[FLOAT], move |v| {
            let want = f(v[0].exact());
            let limit = want.to_f64().abs().max(floor) * share;
            if range.contains(&v[0].float()) { Expect::Within(want, limit) } else { Expect::Any }
        })
    };
    let mut cases = Vec::from(APPROXIMATE.map(case));
    cases.push(Case::call(FLOAT, &format!("{prefix}powr"), &[FLOAT; 2], move |v| {
        let (in_range, want) =
            (POSITIVE.contains(&v[0].float()), powr(v[0].exact(), &v[1].exact()));
        let limit = want.to_f64() * share * 8.0;
        if in_range && v[1].float().abs() < 1.0 { Expect::Within(want, limit) } else { Expect::Any }
    }));
    cases
}

/// The specification's bound for relaxed sines.
const RELAXED_SHARE: f64 = 1.0 / 2048.0;
/// The Ivy Bridge manual bounds a sine's error by 0.0008, which a tangent nearly triples.
const MATHS_UNIT_SHARE: f64 = 3.0 * 0.0008;

#[test]
fn native_functions() {
    let is_gpu = cruller_utests::Session::new().is_gpu();
    let mut cases = approximate("native_", if is_gpu { MATHS_UNIT_SHARE } else { 1e-5 });
    cases.push(Case::call(FLOAT, "native_divide", &[FLOAT; 2], |v| {
        let in_range = v.iter().all(|x| (1e-15..1e15).contains(&x.float().abs()));
        if in_range { Expect::Ulps(v[0].exact() / v[1].exact(), 2.5) } else { Expect::Any }
    }));
    for (call, x, want) in [
        ("native_rsqrt", 0.0, f64::INFINITY),
        ("native_rsqrt", f64::INFINITY, 0.0),
        ("native_exp", -200.0, 0.0),
        ("native_exp", 200.0, f64::INFINITY),
        ("native_log", 0.0, f64::NEG_INFINITY),
        ("native_recip", 0.0, f64::INFINITY),
    ] {
        let x = FLOAT.nearest(x).bits;
        let expression = format!("{call}(as_float(a == 0 ? {x}u : 0x3f800000u))");
        let at_edge =
            move |v: &[Value]| if v[0].bits == 0 { Expect::exactly(want) } else { Expect::Any };
        cases.push(Case::new(FLOAT, expression, &[INT], at_edge).scalar_only());
    }
    check(&cases);
}

#[test]
fn relaxed_functions() {
    check_with("-cl-fast-relaxed-math", &approximate("", RELAXED_SHARE));
}

/// The specification's table of relaxed limits names only some functions, and only for `float`.
#[test]
fn unsafe_maths_leaves_other_functions_alone() {
    let cases = [
        unary(FLOAT, "rsqrt", 2.0, |x| x.sqrt().recip()),
        unary(FLOAT, "erf", 16.0, Float::erf),
        unary(FLOAT, "erfc", 16.0, Float::erfc),
        unary(FLOAT, "tgamma", 16.0, Float::gamma),
        unary(FLOAT, "half_cos", 8192.0, Float::cos),
        unary(HALF, "cos", 4.0, Float::cos),
        unary(HALF, "exp", 3.0, Float::exp),
        binary(HALF, "pow", HALF, 16.0, |x, y| x.pow(y)).steered(finite_power),
        Case::new(FLOAT, "length((float2)(a, b))", &[FLOAT; 2], |v| {
            Expect::Ulps((v[0].exact().square() + v[1].exact().square()).sqrt(), 3.75)
        })
        .scalar_only(),
    ];
    check_with("-cl-unsafe-math-optimizations", &cases);
}

#[test]
fn half_functions() {
    let case = |(name, range, f): (&str, RangeInclusive<f64>, Unary)| {
        Case::call(FLOAT, &format!("half_{name}"), &[FLOAT], move |v| match v[0].float() {
            x if range.contains(&x) && x.abs() > 1e-30 => Expect::Ulps(f(v[0].exact()), 8192.0),
            _ => Expect::Any,
        })
    };
    let mut cases = Vec::from(APPROXIMATE.map(case));
    cases.extend([
        unary(FLOAT, "half_recip", 8192.0, Float::recip),
        binary(FLOAT, "half_divide", FLOAT, 8192.0, |x, y| x / y),
        binary(FLOAT, "half_powr", FLOAT, 8192.0, powr),
    ]);
    check(&cases);
}
