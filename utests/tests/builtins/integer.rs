//! Integer functions, against 128-bit arithmetic.

use crate::case::{Case, Expect, check, check_with};
use crate::value::{INT, Kind, Type, Value, integers};

fn case(result: Type, name: &str, arguments: &[Type], f: fn(&[i128], Type) -> i128) -> Case {
    Case::call(result, name, arguments, move |values| {
        let numbers: Vec<_> = values.iter().map(|value| value.int()).collect();
        Expect::Bits(f(&numbers, values[0].ty))
    })
}

fn saturate(x: i128, ty: Type) -> i128 {
    x.clamp(ty.min(), ty.max())
}

/// The product of two `ulong`s can wrap, but its bits are all there.
fn mul_hi(x: &[i128], ty: Type) -> i128 {
    x[0].wrapping_mul(x[1]) >> ty.bits
}

fn bits(x: i128, ty: Type) -> u128 {
    ty.wrap(x).bits.into()
}

fn clamp(v: &[Value]) -> Expect {
    let [x, low, high] = [0, 1, 2].map(|index| v[index].int());
    if low <= high { Expect::Bits(x.clamp(low, high)) } else { Expect::Any }
}

fn cases(t: Type) -> Vec<Case> {
    let mut cases = vec![
        case(t.unsigned(), "abs", &[t], |x, _| x[0].abs()),
        case(t.unsigned(), "abs_diff", &[t; 2], |x, _| (x[0] - x[1]).abs()),
        case(t, "add_sat", &[t; 2], |x, t| saturate(x[0] + x[1], t)),
        case(t, "sub_sat", &[t; 2], |x, t| saturate(x[0] - x[1], t)),
        case(t, "hadd", &[t; 2], |x, _| (x[0] + x[1]) >> 1),
        case(t, "rhadd", &[t; 2], |x, _| (x[0] + x[1] + 1) >> 1),
        case(t, "min", &[t; 2], |x, _| x[0].min(x[1])),
        case(t, "max", &[t; 2], |x, _| x[0].max(x[1])),
        case(t, "clz", &[t], |x, t| (bits(x[0], t).leading_zeros() + t.bits - 128).into()),
        case(t, "popcount", &[t], |x, t| bits(x[0], t).count_ones().into()),
        case(t, "mul_hi", &[t; 2], mul_hi),
        case(t, "mad_hi", &[t; 3], |x, t| mul_hi(x, t) + x[2]),
        case(t, "mad_sat", &[t; 3], |x, t| {
            saturate(x[0].saturating_mul(x[1]).saturating_add(x[2]), t)
        }),
        case(t, "rotate", &[t; 2], |x, t| {
            let shifted = bits(x[0], t) << x[1].rem_euclid(t.bits.into());
            (shifted | shifted >> t.bits) as i128
        }),
        Case::call(t, "clamp", &[t; 3], clamp),
        Case::new(t, format!("clamp(({t}3)(0, 1, a), b, c).z"), &[t; 3], clamp).scalar_only(),
    ];
    if t.bits < 64 {
        let wide = Type { bits: t.bits * 2, ..t };
        cases.push(case(wide, "upsample", &[t, t.unsigned()], |x, t| x[0] << t.bits | x[1]));
    }
    if t.kind == Kind::Signed {
        let test = |name: &str, f: fn(&[Value]) -> bool| {
            let expression =
                format!("{name}(({t}3)(a, b, c)) + 2 * {name}(({t}8)(a, b, c, c, ({t}4)a))");
            Case::new(INT, expression, &[t; 3], move |v| Expect::Bits(3 * i128::from(f(v))))
        };
        cases.push(test("any", |v| v.iter().any(|x| x.int() < 0)).scalar_only());
        cases.push(test("all", |v| v.iter().all(|x| x.int() < 0)).scalar_only());
    }
    cases
}

#[test]
fn every_type() {
    check(&integers().flat_map(cases).collect::<Vec<_>>());
}

#[test]
fn products_of_24_bits() {
    let product = |v: &[Value]| (v[0].int() >> 8) * (v[1].int() >> 8);
    let cases = [INT, INT.unsigned()].map(|t| {
        [
            Case::new(t, "mul24(a >> 8, b >> 8)", &[t; 2], move |v| Expect::Bits(product(v))),
            Case::new(t, "mad24(a >> 8, b >> 8, c)", &[t; 3], move |v| {
                Expect::Bits(product(v) + v[2].int())
            }),
        ]
    });
    check(cases.as_flattened());
}

#[test]
fn trailing_zeros() {
    let ctz = |t| case(t, "ctz", &[t], |x, t| x[0].trailing_zeros().min(t.bits).into());
    check_with("-cl-std=CL3.0", &integers().map(ctz).collect::<Vec<_>>());
}
