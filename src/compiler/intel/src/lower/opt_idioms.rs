//! Replaces some idioms with what an EU does in fewer cycles.

use cruller_ir::BinaryOp::{And, DivS, DivU, FMax, FMin, Or, RemS, RemU, Shl, ShrU};
use cruller_ir::Condition::{Eq, FLt, LtS, Ne};
use cruller_ir::Conversion::{SignExtend, ZeroExtend};
use cruller_ir::UnaryOp::FNeg;
use cruller_ir::{BinaryOp, Builder, Function, Op, Rewrite, Type, Value, rewrite};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many instructions may have gone into a number that only holds truth values.
const MASK_DEPTH: u32 = 20;

/// Runs the pass.
pub fn run(func: &mut Function) -> bool {
    let mut quotients = FxHashSet::default();
    func.body.for_each_inst(&mut |inst| {
        if let Op::Binary(op @ (DivS | DivU), x, y) = inst.op {
            quotients.insert((op, x, y));
        }
    });
    let mut known = Known { defs: FxHashMap::default(), quotients };
    rewrite(func, |b, inst| {
        let new = match inst.op {
            Op::Select(cond, x, y) => known.extreme(b, cond, x, y),
            Op::Binary(RemS, x, y) => known.remainder(b, DivS, x, y),
            Op::Binary(RemU, x, y) => known.remainder(b, DivU, x, y),
            Op::Compare(LtS, mask, zero) if b.values.as_signed(zero) == Some(0) => {
                known.sign(b, mask)
            }
            Op::Compare(LtS, minus_one, mask) if b.values.as_signed(minus_one) == Some(-1) => {
                known.sign(b, mask).map(|is_negative| b.not(is_negative))
            }
            Op::Binary(ShrU, mask, top)
                if b.values.as_const(top) == Some((b.ty(mask).bits() - 1).into()) =>
            {
                known.sign(b, mask).map(|is_negative| b.resize_unsigned(b.ty(mask), is_negative))
            }
            Op::Compare(condition @ (Eq | Ne), mask, number) => known
                .vote(b, mask, number)
                .map(|same| if condition == Eq { same } else { b.not(same) }),
            _ => None,
        };
        if new.is_none() && inst.op.is_pure() {
            known.defs.insert(inst.results[0], inst.op.clone());
        }
        new.map_or(Rewrite::Keep, Rewrite::from)
    })
}

struct Known {
    defs: FxHashMap<Value, Op>,
    /// The divisions of integers anywhere in the function.
    quotients: FxHashSet<(BinaryOp, Value, Value)>,
}

impl Known {
    /// `x < limit ? x : limit` as a minimum, and its like as a maximum. Both give the limit for NaN.
    fn extreme(&self, b: &mut Builder, cond: Value, x: Value, limit: Value) -> Option<Value> {
        let &Op::Compare(FLt, less, greater) = self.defs.get(&cond)? else { return None };
        let bits = b.values.as_const(limit).filter(|_| b.ty(x) == Type::F32)?;
        let is_normal = f32::from_bits(bits as u32).is_normal();
        match (less, greater) {
            pair if pair == (x, limit) && is_normal => Some(b.binary(FMin, x, limit)),
            pair if pair == (limit, x) && is_normal => Some(b.binary(FMax, x, limit)),
            // Of two zeros, an EU's minimum is the second and its maximum the first.
            pair if pair == (limit, x) && bits == 0 => {
                let (negated, zero) = (b.unary(FNeg, x), b.float(Type::F32, -0.0));
                let least = b.binary(FMin, negated, zero);
                Some(b.unary(FNeg, least))
            }
            _ => None,
        }
    }

    /// A remainder from its quotient, if that is wanted too. The two divisions then become one.
    fn remainder(&self, b: &mut Builder, divide: BinaryOp, x: Value, y: Value) -> Option<Value> {
        // A wider division is lowered to branches, which nothing would merge.
        (b.ty(x) != Type::I64 && self.quotients.contains(&(divide, x, y))).then(|| {
            let quotient = b.binary(divide, x, y);
            let product = b.mul(quotient, y);
            b.sub(x, product)
        })
    }

    /// Whether `mask` equals `number`, if its bits are truth values, as in `any` and `all`.
    fn vote(&self, b: &mut Builder, mask: Value, number: Value) -> Option<Value> {
        let (number, bits) = (b.values.as_const(number)?, self.truths(b, mask, MASK_DEPTH)?);
        let held = bits.iter().fold(0, |held, &(bit, _)| held | bit);
        let truths = bits.iter().map(|&(_, truth)| truth);
        match number {
            0 => truths.reduce(|x, y| b.or(x, y)).map(|any| b.not(any)),
            _ if number == held && held.count_ones() as usize == bits.len() => {
                truths.reduce(|x, y| b.and(x, y))
            }
            _ => None,
        }
    }

    /// Whether `mask` is negative, if it is a vector's comparisons joined by `any` or by `all`.
    fn sign(&self, b: &mut Builder, mask: Value) -> Option<Value> {
        let &Op::Binary(join @ (And | Or), ..) = self.defs.get(&mask)? else { return None };
        let (mut truths, mut left) = (Vec::new(), vec![mask]);
        while let Some(part) = left.pop() {
            match *self
                .defs
                .get(&part)
                .filter(|_| truths.len() + left.len() < MASK_DEPTH as usize)?
            {
                Op::Binary(op, x, y) if op == join => left.extend([y, x]),
                Op::Convert(SignExtend, truth) if b.ty(truth) == Type::Bool => truths.push(truth),
                _ => return None,
            }
        }
        truths.into_iter().reduce(|x, y| b.binary(join, x, y))
    }

    /// The bits that may be set in `mask`, each with the `Bool` that sets it.
    fn truths(&self, b: &Builder, mask: Value, depth: u32) -> Option<Vec<(u64, Value)>> {
        let inner = |value| self.truths(b, value, depth.checked_sub(1)?);
        let mut bits = match *self.defs.get(&mask)? {
            Op::Convert(ZeroExtend, truth) if b.ty(truth) == Type::Bool => vec![(1, truth)],
            Op::Binary(Or, x, y) => {
                // Only one side may go deep, which keeps the walk short.
                [inner(x)?, self.truths(b, y, depth.checked_sub(1)?.min(1))?].concat()
            }
            Op::Binary(Shl, x, count) => {
                let count = b.values.as_const(count).filter(|&it| it < b.ty(x).bits().into())?;
                inner(x)?.into_iter().map(|(bit, truth)| (bit << count, truth)).collect()
            }
            Op::Binary(And, x, kept) => {
                let kept = b.values.as_const(kept)?;
                inner(x)?.into_iter().filter(|&(bit, _)| bit & kept != 0).collect()
            }
            _ => return None,
        };
        bits.retain(|&(bit, _)| bit & b.ty(mask).ones() != 0);
        Some(bits)
    }
}
