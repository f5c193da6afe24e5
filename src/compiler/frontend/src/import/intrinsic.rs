//! LLVM's intrinsics: those that libocl uses, and those that the optimiser makes from plain code.

use cruller_ir::BinaryOp::{self, *};
use cruller_ir::{Builder, Condition, UnaryOp, Value, ValueList};
use cruller_llvm as llvm;
use smallvec::smallvec;

use super::int::Int;
use super::{Importer, Result, unsupported};

/// Hints, and traps, which must not end the application.
const WITHOUT_CODE: &[&str] = &[
    "assume",
    "debugtrap",
    "donothing",
    "experimental.noalias.scope.decl",
    "lifetime.end",
    "lifetime.start",
    "prefetch",
    "sideeffect",
    "trap",
];

/// An intrinsic's name without `llvm.` and the types that it is overloaded on.
fn base_name(mut name: &str) -> &str {
    let is_type = |word: &str| {
        word.contains(|c: char| c.is_ascii_digit()) && word.starts_with(['i', 'f', 'p', 'v'])
    };
    while let Some((rest, _)) = name.rsplit_once('.').filter(|(_, last)| is_type(last)) {
        name = rest;
    }
    name.trim_start_matches("llvm.").trim_end_matches(".inline")
}

fn extreme(name: &str) -> Option<BinaryOp> {
    match name {
        "smin" => Some(MinS),
        "smax" => Some(MaxS),
        "umin" => Some(MinU),
        "umax" => Some(MaxU),
        _ => None,
    }
}

/// The operation and signedness that a name such as `sadd` or `umul` stands for.
fn checked_op(name: &str) -> Option<(BinaryOp, bool)> {
    let op = match name.get(1..)? {
        "add" => Add,
        "sub" => Sub,
        "mul" => Mul,
        _ => return None,
    };
    Some((op, name.starts_with('s')))
}

impl<'m> Importer<'_, 'm> {
    pub(super) fn intrinsic(
        &mut self,
        b: &mut Builder,
        call: llvm::Value<'m>,
        name: &str,
    ) -> Result<ValueList> {
        let name = base_name(name);
        if let Some(parts) = self.float_intrinsic(b, call, name)? {
            return Ok(parts);
        }
        match name {
            _ if WITHOUT_CODE.contains(&name) => Ok(ValueList::new()),
            "memcpy" | "memmove" | "memset" => self.bulk_memory(b, call, name),
            "ptrmask" => {
                let pointer = self.scalar(b, call.operand(0))?;
                let ty = b.ty(pointer);
                let mask = self.ints(b, call.operand(1))?[0].resize(b, ty.bits(), true).parts[0];
                let bits = b.bitcast(ty.as_int(), pointer);
                let bits = b.and(bits, mask);
                Ok(smallvec![b.bitcast(ty, bits)])
            }
            "abs" => self.map_ints(b, call, |b, [x]| x.unary(b, UnaryOp::Abs)),
            "ctlz" => self.map_ints(b, call, |b, [x]| x.unary(b, UnaryOp::Clz)),
            "cttz" => self.map_ints(b, call, |b, [x]| x.unary(b, UnaryOp::Ctz)),
            "ctpop" => self.map_ints(b, call, |b, [x]| x.unary(b, UnaryOp::Popcount)),
            "bswap" => self.map_ints(b, call, |b, [x]| reverse(b, x, 8)),
            "bitreverse" => self.map_ints(b, call, |b, [x]| reverse(b, x, 1)),
            "fshl" | "fshr" => {
                self.map_ints(b, call, |b, operands| funnel(b, operands, name == "fshl"))
            }
            "scmp" | "ucmp" => {
                let less = if name == "scmp" { Condition::LtS } else { Condition::LtU };
                let bits = call.ty().int_bits().expect("the result is an integer");
                self.map_ints(b, call, |b, [x, y]| {
                    let [above, below] = [(y, x), (x, y)].map(|(low, high)| {
                        let holds = low.compare(b, less, high);
                        Int::of(b, holds).resize(b, bits, false)
                    });
                    above.binary(b, Sub, &below)
                })
            }
            _ if let Some(op) = extreme(name) => self.int_binary(b, op, call),
            _ if let Some((op, signed)) = name.strip_suffix(".sat").and_then(checked_op) => {
                self.map_ints(b, call, |b, [x, y]| saturating(b, op, signed, x, y))
            }
            _ if let Some((op, signed)) =
                name.strip_suffix(".with.overflow").and_then(checked_op) =>
            {
                let mut overflows = ValueList::new();
                let mut parts = self.map_ints(b, call, |b, [x, y]| {
                    let (result, overflow) = overflowing(b, op, signed, x, y);
                    overflows.push(overflow);
                    result
                })?;
                parts.extend(overflows);
                Ok(parts)
            }
            _ if let Some(op) = name.strip_prefix("vector.reduce.").and_then(reduction) => {
                let lanes = self.ints(b, call.operand(0))?.into_iter();
                Ok(lanes.reduce(|x, y| x.binary(b, op, &y)).expect("a vector has a lane").parts)
            }
            _ => unsupported(format_args!("the operation 'llvm.{name}'")),
        }
    }
}

fn reduction(name: &str) -> Option<BinaryOp> {
    match name {
        "add" => Some(Add),
        "mul" => Some(Mul),
        "and" => Some(And),
        "or" => Some(Or),
        "xor" => Some(Xor),
        _ => extreme(name),
    }
}

/// The wrapped result, and whether the true one is out of range.
fn overflowing(b: &mut Builder, op: BinaryOp, signed: bool, x: &Int, y: &Int) -> (Int, Value) {
    let result = x.binary(b, op, y);
    let overflow = match (op, signed) {
        (Add, false) => result.compare(b, Condition::LtU, x),
        (Sub, false) => x.compare(b, Condition::LtU, y),
        (Add | Sub, true) => {
            // In `sum = first + second`, the sum's sign differs from that of both the others.
            let (sum, first, second) = if op == Add { (&result, x, y) } else { (x, &result, y) };
            let [first, second] = [first, second].map(|it| it.binary(b, Xor, sum));
            first.binary(b, And, &second).is_negative(b)
        }
        _ => {
            let high = x.binary(b, if signed { MulHiS } else { MulHiU }, y);
            let fits = if signed {
                result.binary_imm(b, ShrS, (x.bits - 1).into())
            } else {
                x.constant(b, 0)
            };
            high.compare(b, Condition::Ne, &fits)
        }
    };
    (result, overflow)
}

fn saturating(b: &mut Builder, op: BinaryOp, signed: bool, x: &Int, y: &Int) -> Int {
    match (op, signed) {
        (Add, false) => y.binary_imm(b, Xor, -1).binary(b, MinU, x).binary(b, Add, y),
        (_, false) => x.binary(b, MaxU, y).binary(b, Sub, y),
        (_, true) => {
            let (result, overflow) = overflowing(b, op, signed, x, y);
            let highest = x.constant(b, -1).binary_imm(b, ShrU, 1);
            let limit = x.binary_imm(b, ShrS, (x.bits - 1).into()).binary(b, Xor, &highest);
            Int::select(b, overflow, &limit, &result)
        }
    }
}

/// Shifts `high` and `low`, side by side, and keeps the one that is moved into.
fn funnel(b: &mut Builder, [high, low, amount]: [&Int; 3], left: bool) -> Int {
    let bits = i64::from(high.bits);
    let (kept, kept_op, other, other_op) =
        if left { (high, Shl, low, ShrU) } else { (low, ShrU, high, Shl) };
    let known = b.values.as_const(amount.parts[0]).filter(|_| bits <= 64);
    let (kept, other) = match known.map(|amount| (amount % bits.cast_unsigned()).cast_signed()) {
        Some(0) => return kept.clone(),
        Some(amount) => {
            (kept.binary_imm(b, kept_op, amount), other.binary_imm(b, other_op, bits - amount))
        }
        None => {
            // In two steps, since a shift by the whole width is unspecified.
            let (op, modulus) =
                if high.bits.is_power_of_two() { (And, bits - 1) } else { (RemU, bits) };
            let amount = amount.binary_imm(b, op, modulus);
            let rest = amount.constant(b, bits - 1).binary(b, Sub, &amount);
            (
                kept.binary(b, kept_op, &amount),
                other.binary_imm(b, other_op, 1).binary(b, other_op, &rest),
            )
        }
    };
    kept.binary(b, Or, &other)
}

/// Reverses the order of the groups of `group` bits.
fn reverse(b: &mut Builder, x: &Int, group: u32) -> Int {
    // In the next power of two, swap the halves, then the halves of each half, and so on.
    let bits = x.bits.next_power_of_two().max(8);
    let mut value = x.resize(b, bits, false);
    for step in (group.ilog2()..bits.ilog2()).rev().map(|log| 1u32 << log) {
        let word = |index: u32| {
            (0..64).filter(|bit| (index * 64 + bit) & step == 0).map(|bit| 1u64 << bit).sum()
        };
        let mask = Int::from_words(b, bits, (0..).map(word));
        let down = value.binary_imm(b, ShrU, step.into()).binary(b, And, &mask);
        value = value.binary(b, And, &mask).binary_imm(b, Shl, step.into()).binary(b, Or, &down);
    }
    value.binary_imm(b, ShrU, (bits - x.bits).into()).resize(b, x.bits, false)
}
