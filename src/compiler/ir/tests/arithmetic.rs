//! Folding and division by constants keep the value of straight-line code.

use std::collections::HashMap;

use cruller_binary::Axis;
use cruller_ir::passes::{opt_divide, opt_fold};
use cruller_ir::{
    BinaryOp, Builder, Condition, Exit, Function, Op, Type, Value, Values, eval, parse, verify,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// A kernel that stores what `body` makes of its input, a 64-bit id.
fn kernel(body: impl FnOnce(&mut Builder, Value) -> Value) -> Function {
    let mut values = Values::default();
    let mut b = Builder::new(&mut values);
    let input = b.emit(Type::I64, Op::GlobalId(Axis::X));
    let result = body(&mut b, input);
    let ptr = b.int(Type::Ptr(cruller_ir::Space::Global), 0);
    b.store(ptr, &[result]);
    let body = b.finish(Exit::Return);
    Function { values, body, ..Function::default() }
}

/// What the kernel stores; `None` if that is unspecified.
fn run(func: &Function, input: u64) -> Option<u64> {
    let (mut known, mut stored) = (HashMap::new(), None);
    func.body.for_each_inst(&mut |inst| {
        let bits = |value| func.values.as_const(value).or_else(|| known[&value]);
        let result = match &inst.op {
            Op::Store(_, values) => return stored = bits(values[0]),
            Op::GlobalId(_) => Some(input),
            op => eval::op(op, func.values.ty(inst.results[0]), &func.values, bits),
        };
        known.insert(inst.results[0], result);
    });
    stored
}

fn check_division(ty: Type, divisor: i64, dividends: impl Iterator<Item = i64> + Clone) {
    let (signed, unsigned) =
        (|n: i64| i128::from(ty.signed(n as u64)), |n: i64| i128::from(n as u64 & ty.ones()));
    for op in [BinaryOp::DivS, BinaryOp::DivU, BinaryOp::RemS, BinaryOp::RemU] {
        let mut func = kernel(|b, input| {
            let n = b.resize_unsigned(ty, input);
            b.binary_imm(op, n, divisor)
        });
        assert!(opt_divide::run(&mut func));
        verify(&func).unwrap();
        for n in dividends.clone() {
            let expected = match op {
                BinaryOp::DivS => signed(n) / signed(divisor),
                BinaryOp::DivU => unsigned(n) / unsigned(divisor),
                BinaryOp::RemS => signed(n) % signed(divisor),
                _ => unsigned(n) % unsigned(divisor),
            };
            let expected = Some(expected as u64 & ty.ones());
            assert_eq!(run(&func, n as u64), expected, "{op:?} {n}, {divisor} as {ty}");
        }
    }
}

#[test]
fn every_8_bit_division_is_right() {
    for divisor in 1..256 {
        check_division(Type::I8, divisor, 0..256);
    }
}

#[test]
fn evaluation_matches_known_values() {
    let cases = [
        ("i8 = mul_hi_s -128:i8, -128:i8", Some(0x40)),
        ("i8 = mul_hi_u -1:i8, -1:i8", Some(0xfe)),
        ("i16 = clz 0:i16", Some(16)),
        ("i16 = shr_s -4:i16, 1:i16", Some(0xfffe)),
        ("i32 = shl 1:i32, 32:i32", None),
        ("i32 = div_s 0x80000000:i32, -1:i32", None),
        ("i32 = rem_s -7:i32, 2:i32", Some(0xffff_ffff)),
        ("i32 = f_to_s -2147483648.0:f32", Some(0x8000_0000)),
        ("i32 = f_to_s 2147483648.0:f32", None),
        ("i32 = f_to_u -0.5:f32", Some(0)),
        ("i32 = sext 1:bool", Some(0xffff_ffff)),
        ("f32 = round_even 2.5:f32", Some(0x4000_0000)),
        ("f32 = fmin 0x7fc00000:f32, 1.0:f32", Some(0x3f80_0000)),
        // Rounding through double would give 2^63.
        ("f32 = u_to_f 0x8000008000000001:i64", Some(0x5f00_0001)),
        ("f16 = fresize 65520.0:f32", Some(0x7c00)),
    ];
    for (inst, expected) in cases {
        let text = format!("kernel @k() {{ %r: {inst} store 0:ptr.global, %r align=8 return }}");
        assert_eq!(run(&parse(&text).unwrap(), 0), expected, "{inst}");
    }
}

/// Numbers that the folder's rules look for.
fn number() -> impl Strategy<Value = i64> {
    prop_oneof![
        -2i64..5,
        29i64..35,
        (0..64).prop_map(|n| 1i64 << n),
        (0..4).prop_map(|n| 0xffff_ffffi64 << n),
        any::<i32>().prop_map(|n| i64::from(n) << 32),
        any::<i64>(),
    ]
}

/// Applies one step to the latest value, with an earlier value or a constant as the other operand.
fn step(b: &mut Builder, made: &[Value], (kind, pick, number): (usize, usize, i64)) -> Value {
    use BinaryOp::{Add, And, Mul, Or, Shl, ShrS, ShrU, Sub, Xor};
    let last = made[made.len() - 1];
    let other = match made.get(pick) {
        Some(&earlier) => b.resize_signed(b.ty(last), earlier),
        None => b.int(b.ty(last), number),
    };
    let width = [Type::I8, Type::I32, Type::I32, Type::I64, Type::I64, Type::I64][pick % 6];
    match kind {
        0..9 => b.binary([Add, And, Mul, Or, Shl, ShrS, ShrU, Sub, Xor][kind], last, other),
        9 => b.binary_imm(Shl, last, 32),
        10 => b.binary(Mul, other, last),
        11 => b.resize_signed(width, last),
        12 => b.resize_unsigned(width, last),
        _ => {
            let holds = b.compare(Condition::ALL[pick % 6], last, other);
            let flag = b.resize_unsigned(Type::I32, holds);
            let holds = b.compare_imm(Condition::ALL[kind % 2], flag, 0);
            b.select(holds, last, other)
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 20_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn folding_keeps_the_value(
        steps in prop::collection::vec((0..15usize, 0..12usize, number()), 1..8),
        input: u64,
    ) {
        let mut func = kernel(|b, input| {
            let mut made = vec![input];
            for choice in steps {
                made.push(step(b, &made, choice));
            }
            made[made.len() - 1]
        });
        if let Some(expected) = run(&func, input) {
            let before = func.to_string();
            opt_fold::run(&mut func);
            verify(&func).unwrap();
            prop_assert_eq!(run(&func, input), Some(expected), "{}\n{}", before, func);
        }
    }

    #[test]
    fn wide_division_is_right(divisor in number(), n in number(), wide: bool) {
        let ty = if wide { Type::I64 } else { Type::I32 };
        if divisor as u64 & ty.ones() != 0 {
            let multiple = n.wrapping_div(divisor).wrapping_mul(divisor);
            let dividends = [n, -1, i64::MAX, i32::MAX.into(), multiple, multiple.wrapping_sub(1)];
            check_division(ty, divisor, dividends.into_iter());
        }
    }
}
