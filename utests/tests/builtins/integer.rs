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

/// A field that fits the type, from any two numbers.
const FIELD: &str =
    "(uint)OFFSET % (BITS + 1), (uint)COUNT % (BITS + 1 - (uint)OFFSET % (BITS + 1))";

fn field(t: Type, offset: Value, count: Value) -> (u64, u64) {
    let choices = u64::from(t.bits) + 1;
    (offset.bits % choices, count.bits % (choices - offset.bits % choices))
}

/// A vector's components share their field, so these use one component of each width.
fn bit_fields(t: Type, width: &str) -> [Case; 3] {
    let call = |name: &str, operands: &[&str], [offset, count]: [&str; 2]| {
        let operands: String = operands.iter().map(|x| format!("({t}{width}){x}, ")).collect();
        let field = FIELD.replace("OFFSET", offset).replace("COUNT", count);
        let field = field.replace("BITS", &t.bits.to_string());
        format!("bitfield_{name}({operands}{field}){}", if width.is_empty() { "" } else { ".y" })
    };
    let extract = |name, result: Type| {
        Case::new(result, call(name, &["a"], ["b", "c"]), &[t, INT, INT], move |v| {
            let (offset, count) = field(t, v[1], v[2]);
            let bits = v[0].int() >> offset & ((1 << count) - 1);
            let is_negative = result.kind == Kind::Signed && bits << 1 >> count != 0;
            Expect::Bits(bits - (i128::from(is_negative) << count))
        })
    };
    let insert = call("insert", &["a", "b"], ["c", "d"]);
    let insert = Case::new(t, insert, &[t, t, INT, INT], move |v| {
        let (offset, count) = field(t, v[2], v[3]);
        let mask = ((1 << count) - 1) << offset;
        Expect::Bits(v[0].int() & !mask | v[1].int() << offset & mask)
    });
    [extract("extract_signed", t.signed()), extract("extract_unsigned", t.unsigned()), insert]
        .map(Case::scalar_only)
}

#[test]
fn extended_bit_operations() {
    let mut cases = Vec::new();
    for (t, width) in integers().zip(["", "2", "3", "", "4", "", "8", "16"]) {
        cases.extend(bit_fields(t, width));
        cases.push(case(t, "bit_reverse", &[t], |x, t| x[0].reverse_bits() >> (128 - t.bits)));
    }
    check(&cases);
}

#[test]
fn dot_products() {
    let [signed, unsigned] = [INT, INT.unsigned()];
    let mut cases = Vec::new();
    for (first, second) in
        [(signed, signed), (signed, unsigned), (unsigned, signed), (unsigned, unsigned)]
    {
        let result = if first == second { first } else { signed };
        let bytes = [first, second].map(|t| Type { bits: 8, ..t });
        let dot = move |v: &[Value]| -> i128 {
            let byte =
                |side: usize, index: i32| bytes[side].wrap(v[side].int() >> (8 * index)).int();
            (0..4).map(|index| byte(0, index) * byte(1, index)).sum()
        };
        let signs: String =
            bytes.map(|t| if t.kind == Kind::Signed { 's' } else { 'u' }).iter().collect();
        for (suffix, operands) in [
            (String::new(), format!("as_{}4(a), as_{}4(b)", bytes[0], bytes[1])),
            (format!("_4x8packed_{signs}_{result}"), "a, b".to_owned()),
        ] {
            let (plain, summed) =
                (format!("dot{suffix}({operands})"), format!("dot_acc_sat{suffix}({operands}, c)"));
            cases.push(Case::new(result, plain, &[unsigned; 2], move |v| Expect::Bits(dot(v))));
            cases.push(Case::new(result, summed, &[unsigned, unsigned, result], move |v| {
                Expect::Bits(saturate(dot(v) + v[2].int(), result))
            }));
        }
    }
    check_with("-cl-std=CL3.0", &Vec::from_iter(cases.into_iter().map(Case::scalar_only)));
}
