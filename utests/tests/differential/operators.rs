//! The operators: how each is written, and what the specification says it computes.
//!
//! In an operator's text, `$a` and `$b` are the operands and `$N` is a vector's number of lanes.
//! `$U`, `$F` and `$D` convert to an unsigned type, to `float` and to `double`.

use half::f16;

use crate::ast::Type;

/// An operator on one lane.
#[derive(Clone, Copy)]
pub struct UnaryOp {
    pub text: &'static str,
    pub apply: fn(Type, i128) -> i128,
}

/// An operator on two lanes of one type.
#[derive(Clone, Copy)]
pub struct BinaryOp {
    pub text: &'static str,
    /// Its result before wrapping, unless that is undefined.
    pub apply: fn(Type, i128, i128) -> Option<i128>,
}

/// A work-group function.
#[derive(Clone, Copy)]
pub struct Collective {
    pub name: &'static str,
    /// Its result before wrapping, from the group's values and a work-item's place among them.
    pub apply: fn(Type, &[i128], usize) -> i128,
}

const fn collective(name: &'static str, apply: fn(Type, &[i128], usize) -> i128) -> Collective {
    Collective { name, apply }
}

const fn unary(text: &'static str, apply: fn(Type, i128) -> i128) -> UnaryOp {
    UnaryOp { text, apply }
}

const fn binary(text: &'static str, apply: fn(Type, i128, i128) -> Option<i128>) -> BinaryOp {
    BinaryOp { text, apply }
}

fn truth(ty: Type, condition: bool) -> i128 {
    i128::from(condition) * if ty.lanes == 1 { 1 } else { -1 }
}

fn unsigned(ty: Type, value: i128) -> i128 {
    Type { signed: false, ..ty }.wrap(value)
}

/// A shift uses the low bits of its count. Scalars are promoted first, and vectors are not.
fn shift_count(ty: Type, count: i128) -> i128 {
    count & (i128::from(if ty.lanes == 1 { ty.bits.max(32) } else { ty.bits }) - 1)
}

fn exact(ty: Type, value: i128) -> Option<i128> {
    (ty.wrap(value) == value).then_some(value)
}

pub const UNARY: &[UnaryOp] = &[
    unary("~$a", |_, a| !a),
    unary("!$a", |ty, a| truth(ty, a == 0)),
    unary("popcount($a)", |ty, a| unsigned(ty, a).count_ones().into()),
    unary("clz($a)", |ty, a| (unsigned(ty, a).leading_zeros() - (128 - ty.bits)).into()),
    unary("convert_long$N($F($a) * 0.375f)", |_, a| (a as f32 * 0.375) as i128),
    unary("convert_long$N($D($a) * -0.3)", |_, a| (a as f64 * -0.3) as i128),
];

/// An operator of OpenCL C 3.0.
pub const HALVES: UnaryOp =
    unary("convert_int$N(convert_half$N(convert_uchar$N($a)) * 3.7h / 0.0625h)", |_, a| {
        (f16::from(a as u8) * f16::from_f32(3.7) / f16::from_f32(0.0625)).to_f32() as i128
    });

/// Operators on scalars that go through the sub-group. Their results depend neither on its size
/// nor on which of its work-items are active.
pub const SUB_GROUP: &[UnaryOp] = &[
    unary("sub_group_shuffle($a, get_sub_group_local_id())", |_, a| a),
    unary("own_share($a)", |_, a| a),
    unary("own_vote($a & 1)", |_, a| a & 1),
];

/// The functions that [`SUB_GROUP`] calls.
pub const SUB_GROUP_FUNCTIONS: &str = "\
ulong own_share(ulong x) {
  return sub_group_non_uniform_scan_inclusive_add(x) - sub_group_non_uniform_scan_exclusive_add(x);
}
int own_vote(int x) {
  return sub_group_ballot_bit_extract(sub_group_ballot(x), get_sub_group_local_id()) != 0;
}
";

/// These take unsigned scalars of 32 and 64 bits.
pub const COLLECTIVES: &[Collective] = &[
    collective("reduce_add", |_, all, _| all.iter().sum()),
    collective("scan_inclusive_add", |_, all, own| all[..=own].iter().sum()),
    collective("scan_exclusive_add", |_, all, own| all[..own].iter().sum()),
    collective("reduce_max", |_, all, _| all.iter().copied().fold(0, i128::max)),
    collective("scan_exclusive_min", |ty, all, own| {
        all[..own].iter().copied().fold(ty.max(), i128::min)
    }),
];

pub const ADD: BinaryOp = binary("$U($a) + $U($b)", |_, a, b| Some(a + b));
pub const MULTIPLY: BinaryOp = binary("$U($a) * $U($b)", |_, a, b| Some(a.wrapping_mul(b)));
pub const AND: BinaryOp = binary("$a & $b", |_, a, b| Some(a & b));
pub const OR: BinaryOp = binary("$a | $b", |_, a, b| Some(a | b));
pub const MIN: BinaryOp = binary("min($a, $b)", |_, a, b| Some(a.min(b)));
pub const MAX: BinaryOp = binary("max($a, $b)", |_, a, b| Some(a.max(b)));
pub const BOTH: BinaryOp = binary("$a && $b", |ty, a, b| Some(truth(ty, a != 0 && b != 0)));
pub const EITHER: BinaryOp = binary("$a || $b", |ty, a, b| Some(truth(ty, a != 0 || b != 0)));

/// These are undefined for some operands. The compiler may assume that the first two never wrap.
pub const EXACT_ADD: BinaryOp = binary("$a + $b", |ty, a, b| exact(ty, a + b));
pub const EXACT_MULTIPLY: BinaryOp = binary("$a * $b", |ty, a, b| exact(ty, a * b));
pub const DIVIDE: BinaryOp = binary("$a / $b", |ty, a, b| exact(ty, a.checked_div(b)?));
pub const REMAINDER: BinaryOp =
    binary("$a % $b", |ty, a, b| exact(ty, a.checked_div(b)?).map(|_| a % b));

pub const COMPARISONS: &[BinaryOp] = &[
    binary("$a < $b", |ty, a, b| Some(truth(ty, a < b))),
    binary("$a <= $b", |ty, a, b| Some(truth(ty, a <= b))),
    binary("$a > $b", |ty, a, b| Some(truth(ty, a > b))),
    binary("$a >= $b", |ty, a, b| Some(truth(ty, a >= b))),
    binary("$a == $b", |ty, a, b| Some(truth(ty, a == b))),
    binary("$a != $b", |ty, a, b| Some(truth(ty, a != b))),
];

/// Operators that keep most of what their operands hold, so that an error reaches the output.
pub const MIXING: &[BinaryOp] = &[
    ADD,
    binary("$U($a) - $U($b)", |_, a, b| Some(a - b)),
    binary("$a ^ $b", |_, a, b| Some(a ^ b)),
];

/// The other operators that are defined for all operands.
pub const TOTAL: &[BinaryOp] = &[
    MULTIPLY,
    AND,
    OR,
    MIN,
    MAX,
    binary("$U($a) << $U($b)", |ty, a, b| Some(a << shift_count(ty, b))),
    binary("$a >> $b", |ty, a, b| Some(a >> shift_count(ty, b))),
    binary("mul_hi($a, $b)", |ty, a, b| Some(a.wrapping_mul(b) >> ty.bits)),
    binary("hadd($a, $b)", |_, a, b| Some((a + b) >> 1)),
    binary("add_sat($a, $b)", |ty, a, b| Some((a + b).clamp(ty.min(), ty.max()))),
    binary("sub_sat($a, $b)", |ty, a, b| Some((a - b).clamp(ty.min(), ty.max()))),
    binary("convert_long$N_sat($F($a) - fabs($F($b)))", |_, a, b| {
        Some(((a as f32 - (b as f32).abs()) as i64).into())
    }),
    binary("convert_int$N_sat(fmax(-$F($a), $F($b)))", |_, a, b| {
        Some(((-a as f32).max(b as f32) as i32).into())
    }),
    binary("convert_long$N_sat(fma($D($a), 0.7, -$D($b)))", |_, a, b| {
        Some(((a as f64).mul_add(0.7, -b as f64) as i64).into())
    }),
    binary("$D($a) < $D($F($b))", |ty, a, b| Some(truth(ty, (a as f64) < (b as f32).into()))),
    binary("rotate($a, $b)", |ty, a, b| {
        let (a, count) = (unsigned(ty, a), (b & i128::from(ty.bits - 1)) as u32);
        Some(a << count | a >> (ty.bits - count))
    }),
];
