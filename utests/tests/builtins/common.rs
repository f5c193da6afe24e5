//! Common and relational functions, and shuffles.

use rug::Float;
use rug::float::Constant;

use crate::case::{Case, Expect, check, names};
use crate::value::{FLOATS, INT, PRECISION, Type, Value, all_types};

fn floats<const N: usize>(values: &[Value]) -> [f64; N] {
    std::array::from_fn(|index| values[index].float())
}

/// `x`, as either zero if it is zero. It is open unless `defined`.
fn equal_if(defined: bool, x: f64) -> Expect {
    match x {
        _ if !defined => Expect::Any,
        0.0 => Expect::Within(Float::new(PRECISION), 0.0),
        _ => Expect::exactly(x),
    }
}

fn is_everyday(values: &[Value]) -> bool {
    values.iter().all(|x| (1e-10..1e10).contains(&x.float().abs()))
}

fn common(t: Type) -> Vec<Case> {
    let degree = || Float::with_val(PRECISION, Constant::Pi) / 180;
    let epsilon = 2f64.powi(1 - t.precision());
    let choice = |name, f: fn(f64, f64) -> f64| {
        Case::call(t, name, &[t; 2], move |v| {
            let [a, b] = floats(v);
            equal_if(a.is_finite() && b.is_finite(), f(a, b))
        })
    };
    let clamp = |v: &[Value]| {
        let [x, low, high] = floats(v);
        equal_if(low <= high, x.max(low).min(high))
    };
    let step = |v: &[Value]| Expect::exactly(if v[1].float() < v[0].float() { 0.0 } else { 1.0 });
    let mix = move |v: &[Value]| match floats(v) {
        [x, y, 0.0..=1.0] if is_everyday(v) => {
            let exact = (v[1].exact() - x) * v[2].exact() + x;
            Expect::Within(exact, 2.0 * epsilon * (x.abs() + y.abs()) + t.wrap(1).float() / 2.0)
        }
        _ => Expect::Any,
    };
    let smoothstep = move |v: &[Value]| match floats(v) {
        [low, high, _] if low < high && is_everyday(v) => {
            let t = ((v[2].exact() - low) / (v[1].exact() - low)).clamp(&0, &1);
            Expect::Within(t.clone().square() * (3 - t * 2), 8.0 * epsilon)
        }
        _ => Expect::Any,
    };
    let with_scalars = |text: &str| text.replace('V', &format!("({t}2)"));
    vec![
        choice("min", f64::min),
        choice("max", f64::max),
        Case::call(t, "clamp", &[t; 3], clamp),
        Case::call(t, "step", &[t; 2], step),
        Case::call(t, "mix", &[t; 3], mix),
        Case::call(t, "smoothstep", &[t; 3], smoothstep),
        Case::new(t, with_scalars("clamp(V(0, a), b, c).y"), &[t; 3], clamp).scalar_only(),
        Case::new(t, with_scalars("step(a, V(0, b)).y"), &[t; 2], step).scalar_only(),
        Case::new(t, with_scalars("mix(V(0, a), V(0, b), c).y"), &[t; 3], mix).scalar_only(),
        Case::new(t, with_scalars("smoothstep(a, b, V(0, c)).y"), &[t; 3], smoothstep)
            .scalar_only(),
        Case::call(t, "degrees", &[t], move |v| Expect::Ulps(v[0].exact() / degree(), 2.0)),
        Case::call(t, "radians", &[t], move |v| Expect::Ulps(v[0].exact() * degree(), 2.0)),
        Case::call(t, "sign", &[t], |v| match v[0].float() {
            x if x.is_nan() => Expect::exactly(0.0),
            x => Expect::exactly(if x == 0.0 { x } else { x.signum() }),
        }),
    ]
}

#[test]
fn common_functions() {
    check(&FLOATS.into_iter().flat_map(common).collect::<Vec<_>>());
}

fn tests(t: Type) -> Vec<Case> {
    let test = |name: &str, count, f: fn(f64, f64, Type) -> bool| {
        let call = format!("convert_int#({name}({}))", names(0, count));
        Case::new(INT, call, &vec![t; count], move |v| {
            let holds = i128::from(f(v[0].float(), v[count - 1].float(), t));
            Expect::by_shape(Expect::Bits(holds), Expect::Bits(-holds))
        })
    };
    vec![
        test("isequal", 2, |a, b, _| a == b),
        test("isnotequal", 2, |a, b, _| a != b),
        test("isgreater", 2, |a, b, _| a > b),
        test("isgreaterequal", 2, |a, b, _| a >= b),
        test("isless", 2, |a, b, _| a < b),
        test("islessequal", 2, |a, b, _| a <= b),
        test("islessgreater", 2, |a, b, _| a.partial_cmp(&b).is_some_and(|order| order.is_ne())),
        test("isordered", 2, |a, b, _| a.partial_cmp(&b).is_some()),
        test("isunordered", 2, |a, b, _| a.partial_cmp(&b).is_none()),
        test("isnan", 1, |a, _, _| a.is_nan()),
        test("isinf", 1, |a, _, _| a.is_infinite()),
        test("isfinite", 1, |a, _, _| a.is_finite()),
        test("isnormal", 1, |a, _, t| a.is_finite() && a.abs() >= 2f64.powi(t.min_exponent())),
        test("signbit", 1, |a, _, _| a.is_sign_negative()),
    ]
}

#[test]
fn relational_tests() {
    check(&FLOATS.into_iter().flat_map(tests).collect::<Vec<_>>());
}

fn selections(t: Type) -> [Case; 5] {
    let select = |v: &[Value]| {
        let pick = |second: bool| Expect::Bits(v[usize::from(second)].int());
        Expect::by_shape(pick(v[2].bits != 0), pick(v[2].bits >> (v[2].ty.bits - 1) != 0))
    };
    let u = t.unsigned();
    let shuffle = format!("shuffle(({t}4)(a, b, c, d), ({u}8)(({u}4)1, 2, e, 0, 3)).s5");
    let shuffle2 = format!("shuffle2(({t}2)(a, b), ({t}2)(c, d), ({u}2)(0, e)).y");
    let picked = |v: &[Value]| Expect::Bits(v[v[4].bits as usize % 4].int());
    [
        Case::call(t, "select", &[t, t, t.signed()], select),
        Case::call(t, "select", &[t, t, u], select),
        Case::call(t, "bitselect", &[t; 3], |v| {
            Expect::Bits(v[0].int() & !v[2].int() | v[1].int() & v[2].int())
        }),
        Case::new(t, shuffle, &[t, t, t, t, u], picked).scalar_only(),
        Case::new(t, shuffle2, &[t, t, t, t, u], picked).scalar_only(),
    ]
    .map(Case::only_moves)
}

#[test]
fn selects_and_shuffles() {
    check(&all_types().flat_map(selections).collect::<Vec<_>>());
}
