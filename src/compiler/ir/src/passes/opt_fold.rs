//! Folds constants and algebraic identities, puts constants second, and undoes LLVM's habit of
//! doing 32-bit index arithmetic in 64 bits.

use rustc_hash::FxHashMap;

use crate::BinaryOp::{Add, And, Mul, MulHiS, MulHiU, Or, Shl, ShrS, ShrU, Sub, Xor};
use crate::Conversion::{Bitcast, SignExtend, Truncate, ZeroExtend};
use crate::{
    BinaryOp, Builder, Condition, Conversion, Function, Op, Rewrite, Type, Value, eval, rewrite,
};

/// How many instructions back a rule looks.
const LOOK_BACK: u32 = 4;

/// Runs the pass.
pub fn run(func: &mut Function) -> bool {
    let mut defs = FxHashMap::default();
    rewrite(func, |b, inst| {
        if !inst.op.is_pure() {
            return Rewrite::Keep;
        }
        let result = inst.results[0];
        let ty = b.ty(result);
        if let Some(value) = (Folder { b, defs: &mut defs }).fold(ty, &inst.op) {
            return value.into();
        }
        defs.insert(result, inst.op.clone());
        Rewrite::Keep
    })
}

struct Folder<'a, 'b> {
    b: &'a mut Builder<'b>,
    defs: &'a mut FxHashMap<Value, Op>,
}

impl Folder<'_, '_> {
    fn def(&self, value: Value) -> Option<Op> {
        self.defs.get(&value).cloned()
    }

    fn constant(&self, value: Value) -> Option<i64> {
        self.b.values.as_signed(value)
    }

    /// Emits `op`, folded.
    fn emit(&mut self, ty: Type, op: Op) -> Value {
        self.fold(ty, &op).unwrap_or_else(|| {
            let value = self.b.emit(ty, op.clone());
            self.defs.insert(value, op);
            value
        })
    }

    fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.emit(self.b.ty(a), Op::Binary(op, a, b))
    }

    fn binary_imm(&mut self, op: BinaryOp, a: Value, number: i64) -> Value {
        let b = self.b.int(self.b.ty(a), number);
        self.binary(op, a, b)
    }

    fn convert(&mut self, conversion: Conversion, to: Type, a: Value) -> Value {
        if self.b.ty(a) == to { a } else { self.emit(to, Op::Convert(conversion, a)) }
    }

    /// A simpler value that equals `op`, if there is one.
    fn fold(&mut self, ty: Type, op: &Op) -> Option<Value> {
        let values = &*self.b.values;
        if let Some(bits) = eval::op(op, ty, values, |value| values.as_const(value)) {
            return Some(self.b.values.constant(ty, bits));
        }
        match *op {
            Op::Binary(op, a, b)
                if op.is_commutative()
                    && self.constant(a).is_some()
                    && self.constant(b).is_none() =>
            {
                Some(self.binary(op, b, a))
            }
            Op::Binary(op, ..) if op.is_float() => None,
            Op::Binary(op, a, b) => match self.constant(b) {
                Some(number) => self.fold_immediate(op, a, number),
                None if a == b && matches!(op, Sub | Xor) => Some(self.b.int(ty, 0)),
                None => (a == b && matches!(op, And | Or)).then_some(a),
            },
            Op::Compare(condition, a, b) => self.fold_compare(condition, a, b),
            Op::Select(cond, a, b) => self.fold_select(cond, a, b),
            Op::Convert(conversion, a) => self.fold_convert(conversion, ty, a),
            Op::PtrAdd(ptr, offset) => match (self.def(ptr), self.constant(offset)?) {
                (_, 0) => Some(ptr),
                (Some(Op::PtrAdd(base, first)), _) if self.constant(first).is_some() => {
                    let sum = self.binary(Add, first, offset);
                    Some(self.emit(ty, Op::PtrAdd(base, sum)))
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn fold_immediate(&mut self, op: BinaryOp, a: Value, number: i64) -> Option<Value> {
        let ty = self.b.ty(a);
        let bits = number.cast_unsigned() & ty.ones();
        match (op, number, self.def(a)) {
            (Add | Sub | Or | Xor | Shl | ShrS | ShrU, 0, _) | (And, -1, _) => Some(a),
            (Mul | And, 0, _) | (Or, -1, _) => Some(self.b.int(ty, number)),
            (Sub, ..) => Some(self.binary_imm(Add, a, number.wrapping_neg())),
            (Mul, ..) if bits.is_power_of_two() => {
                Some(self.binary_imm(Shl, a, bits.ilog2().into()))
            }
            (Add | Mul | And | Or | Xor, _, Some(Op::Binary(inner, x, first)))
                if inner == op && self.constant(first).is_some() =>
            {
                let both = self.binary_imm(op, first, number);
                Some(self.binary(op, x, both))
            }
            (Shl | ShrU, 1..64, Some(Op::Binary(inner, x, first))) if inner == op => {
                let total =
                    self.constant(first).filter(|&count| count >= 0)?.checked_add(number)?;
                (total < ty.bits().into()).then(|| self.binary_imm(op, x, total))
            }
            (Xor, -1, Some(Op::Compare(condition, x, y))) => {
                opposite(condition).map(|opposite| self.emit(ty, Op::Compare(opposite, y, x)))
            }
            (ShrS | ShrU, 1..=32, _) if ty == Type::I64 && self.has_zero_low_half(a, LOOK_BACK) => {
                let high = self.high_half(a)?;
                let wide = self.convert(if op == ShrS { SignExtend } else { ZeroExtend }, ty, high);
                Some(self.binary_imm(Shl, wide, 32 - number))
            }
            (And, 0xffff_ffff, _) if ty == Type::I64 => Some(self.zero_high_half(a)),
            (And, _, Some(Op::Binary(Shl, x, count))) if ty == Type::I64 => {
                let places = self.constant(count).filter(|count| (0..32).contains(count))?;
                (number == 0xffff_ffff << places).then(|| {
                    let low = self.zero_high_half(x);
                    self.binary(Shl, low, count)
                })
            }
            _ => None,
        }
    }

    fn zero_high_half(&mut self, value: Value) -> Value {
        let low = self.convert(Truncate, Type::I32, value);
        self.convert(ZeroExtend, Type::I64, low)
    }

    /// Whether [`Self::high_half`] can tell all that there is to the 64-bit `value`.
    fn has_zero_low_half(&self, value: Value, depth: u32) -> bool {
        let inner = |value| depth > 0 && self.has_zero_low_half(value, depth - 1);
        match self.def(value) {
            Some(Op::Binary(Shl, _, count)) => matches!(self.constant(count), Some(32..64)),
            Some(Op::Binary(Add | Sub | Or | Xor, a, b)) => inner(a) && inner(b),
            Some(Op::Binary(Mul, a, b)) => inner(a) || inner(b),
            _ => self.constant(value).is_some_and(|number| number as u32 == 0),
        }
    }

    fn high_half(&mut self, value: Value) -> Option<Value> {
        Some(match self.def(value) {
            Some(Op::Binary(Shl, a, count)) => {
                let low = self.convert(Truncate, Type::I32, a);
                self.binary_imm(Shl, low, self.constant(count)? - 32)
            }
            Some(Op::Binary(Mul, a, b)) => {
                let (a, b) = if self.has_zero_low_half(a, LOOK_BACK) { (a, b) } else { (b, a) };
                let (high, low) = (self.high_half(a)?, self.convert(Truncate, Type::I32, b));
                self.binary(Mul, high, low)
            }
            Some(Op::Binary(op, a, b)) => {
                let (a, b) = (self.high_half(a)?, self.high_half(b)?);
                self.binary(op, a, b)
            }
            _ => self.b.int(Type::I32, self.constant(value)? >> 32),
        })
    }

    fn fold_compare(&mut self, condition: Condition, a: Value, b: Value) -> Option<Value> {
        use Condition::{Eq, LeS, LeU, Ne};
        if condition.is_float() {
            // `isfinite` asks, among other things, whether infinity is less than something.
            let (ty, is_less) = (self.b.ty(a), condition == Condition::FLt);
            let is_never = is_less && a == self.b.float(ty, f64::INFINITY);
            return is_never.then(|| self.b.int(Type::Bool, 0));
        }
        if a == b {
            return Some(self.b.int(Type::Bool, matches!(condition, Eq | LeS | LeU).into()));
        }
        match (condition, self.def(a), self.constant(b)) {
            (Eq | Ne, Some(Op::Convert(ZeroExtend | SignExtend, flag)), Some(0))
                if self.b.ty(flag) == Type::Bool =>
            {
                Some(self.binary_imm(Xor, flag, (condition == Eq).into()))
            }
            _ => None,
        }
    }

    fn fold_select(&mut self, cond: Value, a: Value, b: Value) -> Option<Value> {
        let ty = self.b.ty(a);
        if let Some(holds) = self.constant(cond) {
            return Some(if holds != 0 { a } else { b });
        }
        match (ty, self.def(cond), self.constant(a), self.constant(b)) {
            _ if a == b => Some(a),
            (_, Some(Op::Binary(Xor, inverse, one)), ..) if self.constant(one) == Some(-1) => {
                Some(self.emit(ty, Op::Select(inverse, b, a)))
            }
            (Type::Bool, _, Some(-1), _) => Some(self.binary(Or, cond, b)),
            (Type::Bool, _, _, Some(0)) => Some(self.binary(And, cond, a)),
            _ => None,
        }
    }

    fn fold_convert(&mut self, conversion: Conversion, to: Type, a: Value) -> Option<Value> {
        match (conversion, self.def(a)?) {
            (Bitcast, Op::Convert(Bitcast, x)) => Some(self.convert(Bitcast, to, x)),
            (Truncate, Op::Convert(inner @ (Truncate | ZeroExtend | SignExtend), x)) => {
                let narrows = self.b.ty(x).bits() > to.bits();
                Some(self.convert(if narrows { Truncate } else { inner }, to, x))
            }
            (ZeroExtend | SignExtend, Op::Convert(inner @ ZeroExtend, x))
            | (SignExtend, Op::Convert(inner @ SignExtend, x)) => Some(self.convert(inner, to, x)),
            (Truncate, Op::Binary(ShrU | ShrS, product, count))
                if to == Type::I32 && self.constant(count) == Some(32) =>
            {
                self.high_product(product)
            }
            (Truncate, Op::Binary(op, x, y))
                if to == Type::I32 && self.was_32_bit(a, LOOK_BACK) =>
            {
                let (x, y) = (self.convert(Truncate, to, x), self.convert(Truncate, to, y));
                Some(self.binary(op, x, y))
            }
            _ => None,
        }
    }

    /// The high half of `product`, if its factors were both widened from 32 bits in one way.
    fn high_product(&mut self, product: Value) -> Option<Value> {
        let Op::Binary(Mul, a, b) = self.def(product)? else { return None };
        let Op::Convert(widening @ (ZeroExtend | SignExtend), narrow) = self.def(a)? else {
            return None;
        };
        let is_alike = match (self.def(b), self.constant(b)) {
            (Some(Op::Convert(same, x)), _) => same == widening && self.b.ty(x) == Type::I32,
            (_, Some(number)) if widening == ZeroExtend => u32::try_from(number).is_ok(),
            (_, number) => number.is_some_and(|number| i32::try_from(number).is_ok()),
        };
        (is_alike && self.b.ty(narrow) == Type::I32).then(|| {
            let b = self.convert(Truncate, Type::I32, b);
            self.binary(if widening == ZeroExtend { MulHiU } else { MulHiS }, narrow, b)
        })
    }

    /// Whether the low half of the 64-bit `value` can be worked out in 32 bits, with a widening
    /// saved on the way.
    fn was_32_bit(&self, value: Value, depth: u32) -> bool {
        let inner = |value| depth > 0 && self.was_32_bit(value, depth - 1);
        match self.def(value) {
            Some(Op::Convert(ZeroExtend | SignExtend, _) | Op::GlobalId(_)) => true,
            Some(Op::Binary(Add | Sub | Mul | And | Or | Xor, a, b)) => inner(a) || inner(b),
            Some(Op::Binary(Shl, a, count)) => {
                matches!(self.constant(count), Some(0..32)) && inner(a)
            }
            _ => false,
        }
    }
}

/// The condition that holds for `b, a` exactly when `condition` does not hold for `a, b`.
fn opposite(condition: Condition) -> Option<Condition> {
    use Condition::{Eq, FEq, FLe, FLt, FNe, LeS, LeU, LtS, LtU, Ne};
    Some(match condition {
        Eq => Ne,
        Ne => Eq,
        LtS => LeS,
        LeS => LtS,
        LtU => LeU,
        LeU => LtU,
        FEq => FNe,
        FNe => FEq,
        FLt | FLe => return None,
    })
}
