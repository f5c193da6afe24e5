//! Integer and floating-point arithmetic.

use cruller_hw::eu::Type::{F, UD};
use cruller_hw::eu::{self, AluOp, CondMod, Condition, Flag, Imm, MathFn};
use cruller_ir::{BinaryOp, Op, Type, UnaryOp, Value};

use super::operand::{immediate, negated};
use super::{Def, Selector, float_type, int_type, slot_type};
use crate::mir::{Alu, Lanes, Opcode, Reg, Src};

/// Puts an immediate second, where the order does not matter.
pub fn immediate_last(a: Src, b: Src) -> (Src, Src) {
    if a.reg().is_none() { (b, a) } else { (a, b) }
}

impl Selector<'_> {
    pub(super) fn unary(&mut self, op: UnaryOp, a: Value) -> Reg {
        let ty = self.ty(a);
        let sign = 1 << (ty.bits() - 1);
        let opcode: Opcode = match op {
            UnaryOp::Clz => return self.count_bits(AluOp::Lzd, a),
            UnaryOp::Popcount => return self.count_bits(AluOp::Cbit, a),
            UnaryOp::Ctz => {
                // `fbl` gives all ones for zero.
                let index = self.count_bits(AluOp::Fbl, a);
                return self.extreme(Condition::Lt, UD, index.into(), Imm::UD(32).into());
            }
            UnaryOp::Abs => {
                let reg = self.reg(a, int_type(ty, true));
                return self.mov(slot_type(ty, true), Src::Reg { reg, negate: false, abs: true });
            }
            UnaryOp::FNeg => return self.with_mask(AluOp::Xor, a, sign),
            UnaryOp::FAbs => return self.with_mask(AluOp::And, a, sign - 1),
            UnaryOp::Floor => AluOp::Rndd.into(),
            UnaryOp::Ceil => AluOp::Rndu.into(),
            UnaryOp::RoundToZero => AluOp::Rndz.into(),
            UnaryOp::RoundToEven => AluOp::Rnde.into(),
            UnaryOp::Sqrt => MathFn::Sqrt.into(),
            UnaryOp::NativeRecip => MathFn::Inv.into(),
            UnaryOp::NativeRsqrt => MathFn::Rsq.into(),
            UnaryOp::NativeExp2 => MathFn::Exp.into(),
            UnaryOp::NativeLog2 => MathFn::Log.into(),
            UnaryOp::NativeSin => MathFn::Sin.into(),
            UnaryOp::NativeCos => MathFn::Cos.into(),
        };
        let src = self.float(a);
        let src = self.in_register(src);
        self.compute(opcode, F, &[src])
    }

    fn count_bits(&mut self, op: AluOp, a: Value) -> Reg {
        let src = self.reg(a, UD);
        self.compute(op, UD, &[src.into()])
    }

    fn with_mask(&mut self, op: AluOp, a: Value, mask: u64) -> Reg {
        let ty = self.ty(a);
        if ty == Type::F64 && !self.platform.has_int64 {
            let low = self.reg(a, UD);
            let high =
                self.operate(op, UD, low.part(4, UD).into(), immediate(UD, mask >> 32).into());
            return self.join([low.into(), high.into()]);
        }
        let src = self.int(a, false);
        self.operate(op, slot_type(ty, false), src, immediate(int_type(ty, false), mask).into())
    }

    /// Emits a two-source operation into a new register.
    pub(super) fn operate(&mut self, op: AluOp, ty: eu::Type, a: Src, b: Src) -> Reg {
        let srcs = self.two_sources(a, b);
        self.compute(op, ty, &srcs)
    }

    pub(super) fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Reg {
        use BinaryOp::*;
        let signed = matches!(op, MulHiS | DivS | RemS | ShrS | MinS | MaxS);
        let ty = self.ty(a);
        match op {
            Add if self.constant(b) == Some(0) => self.reg(a, int_type(ty, false)),
            Add if self.constant(a) == Some(0) => self.reg(b, int_type(ty, false)),
            Add => self.wrapping(AluOp::Add, a, b),
            And if ty == Type::I32
                && let Some(field) = self.field(op, a, b).filter(|it| it.offset % 4 > 0) =>
            {
                self.mov(UD, field)
            }
            And => self.wrapping(AluOp::And, a, b),
            Or => self.wrapping(AluOp::Or, a, b),
            Xor => self.wrapping(AluOp::Xor, a, b),
            Mul => self.multiply(a, b),
            Sub => self.difference(a, b),
            MulHiS | MulHiU => self.multiply_high(a, b, signed),
            DivS | DivU | RemS | RemU => {
                let is_quotient = matches!(op, DivS | DivU);
                let function = if is_quotient { MathFn::IntQuotient } else { MathFn::IntRemainder };
                let srcs = [a, b].map(|value| self.reg(value, int_type(ty, signed)).into());
                self.compute(function, int_type(ty, signed), &srcs)
            }
            Shl => self.shift(AluOp::Shl, a, b),
            ShrS => self.shift(AluOp::Asr, a, b),
            ShrU => self.shift(AluOp::Shr, a, b),
            MinS | MinU | MaxS | MaxU => {
                let keeps = if matches!(op, MinS | MinU) { Condition::Lt } else { Condition::Ge };
                let (a, b) = (self.int(a, signed), self.int(b, signed));
                self.extreme(keeps, slot_type(ty, signed), a, b)
            }
            FAdd | FSub | FMul | FMin | FMax => self.float_binary(op, a, b),
            FDiv => {
                let srcs = [a, b].map(|value| {
                    let src = self.float(value);
                    self.in_register(src)
                });
                self.compute(MathFn::Fdiv, F, &srcs)
            }
        }
    }

    /// An operation that commutes, and whose low bits depend on the operands' low bits alone.
    fn wrapping(&mut self, op: AluOp, a: Value, b: Value) -> Reg {
        let ty = slot_type(self.ty(a), true);
        let (a, b) = if self.constant(a).is_some() { (b, a) } else { (a, b) };
        for (sum, other) in [(b, a), (a, b)] {
            if let Some(sum) = self.repeated_sum(sum) {
                let other = self.int(other, true);
                return self.operate(op, ty, sum.into(), other);
            }
        }
        let [first, second] = [a, b].map(|value| match op {
            AluOp::Add => self.term(value),
            _ => self.unextended(value).map(Src::from),
        });
        let (first, second) = match (first, second) {
            (Some(first), Some(second)) if op == AluOp::Add && self.reads_two_narrow(a) => {
                (first, second)
            }
            // One source keeps the full width, so that the operation has it.
            (_, Some(narrow)) => (self.int(a, true), narrow),
            (Some(narrow), None) if self.constant(b).is_none() => (self.int(b, true), narrow),
            (Some(narrow), None) if self.ty(a) == Type::I32 => (narrow, self.int(b, true)),
            _ => (self.int(a, true), self.int(b, true)),
        };
        self.operate(op, ty, first, second)
    }

    /// Whether a sum or a product like `value` may have two narrower sources, as in Intel's code.
    pub(super) fn reads_two_narrow(&self, value: Value) -> bool {
        self.ty(value) == Type::I32 && self.platform.has_dword_multiply
    }

    fn difference(&mut self, a: Value, b: Value) -> Reg {
        let ty = self.ty(a);
        let own = int_type(ty, true);
        let [narrow_a, narrow_b] =
            [a, b].map(|value| self.unextended(value).filter(|_| self.reads_two_narrow(value)));
        let minus_b = match self.constant(b) {
            Some(bits) => immediate(own, bits.wrapping_neg()).into(),
            None => negated(narrow_b.unwrap_or_else(|| self.reg(b, own))),
        };
        let (a, b) = immediate_last(narrow_a.map_or_else(|| self.int(a, true), Src::from), minus_b);
        self.operate(AluOp::Add, slot_type(ty, true), a, b)
    }

    /// In thrifty code, computes `value` again if it is a constant away from another that has more
    /// uses, and would otherwise hold a register of its own throughout a loop.
    fn repeated_sum(&mut self, value: Value) -> Option<Reg> {
        let Def { op: &Op::Binary(BinaryOp::Add, base, addend), loop_depth } =
            self.defs[value.index()]?
        else {
            return None;
        };
        let repeats = self.style.thrifty
            && loop_depth < self.loop_depth
            && self.ty(value) == Type::I32
            && !self.is_uniform(value)
            && self.constant(addend).is_some()
            && self.uses.count(base) > 1;
        repeats.then(|| {
            let (base, addend) = (self.int(base, true), self.int(addend, true));
            self.operate(AluOp::Add, eu::Type::D, base, addend)
        })
    }

    fn shift(&mut self, op: AluOp, a: Value, count: Value) -> Reg {
        let ty = self.ty(a);
        let signed = op != AluOp::Shr;
        let is_short = self.constant(count).is_some_and(|count| count < 32);
        let src = match self.unextended(a).filter(|_| op == AluOp::Shl && is_short) {
            Some(narrow) => narrow.into(),
            // The width of the first source decides how many bits of the count matter.
            None => self.reg(a, int_type(ty, signed)).into(),
        };
        // The EU itself takes only five bits of a dword's count.
        let count = match self.def(count) {
            Some(&Op::Binary(BinaryOp::And, unmasked, mask))
                if ty == Type::I32 && self.constant(mask) == Some(31) =>
            {
                unmasked
            }
            _ => count,
        };
        let count = match self.unextended(count) {
            Some(narrow) if narrow.ty.bytes() == 4 => narrow.retype(UD).into(),
            _ if ty == Type::I64 => self.src(count, UD),
            _ => self.int(count, false),
        };
        self.operate(op, slot_type(ty, signed), src, count)
    }

    /// The first operand if it compares to the second as `keeps` says, otherwise the second.
    pub(super) fn extreme(&mut self, keeps: Condition, ty: eu::Type, a: Src, b: Src) -> Reg {
        let (a, b) = immediate_last(a, b);
        let srcs = self.two_sources(a, b);
        let cond = Some(CondMod { condition: keeps, flag: Flag::F0_0 });
        self.compute_with(AluOp::Sel, ty, &srcs, |alu| alu.cond = cond)
    }

    fn float_binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Reg {
        let ty = float_type(self.ty(a));
        if let Some(clamped) = self.clamped_to_unit(op, a, b) {
            return self.saturated(clamped);
        }
        let (first, mut second) = (self.float(a), self.float(b));
        if op == BinaryOp::FSub {
            second = match second {
                Src::Reg { reg, negate, abs } => Src::Reg { reg, negate: !negate, abs },
                _ => {
                    let bits = self.constant(b).expect("an operand in no register is a constant");
                    immediate(ty, bits ^ 1 << (self.ty(b).bits() - 1)).into()
                }
            };
        }
        match op {
            // With these two conditions, `sel` passes over a NaN.
            BinaryOp::FMin => self.extreme(Condition::Lt, ty, first, second),
            BinaryOp::FMax => self.extreme(Condition::Ge, ty, first, second),
            _ => {
                let (first, second) = immediate_last(first, second);
                let op = if op == BinaryOp::FMul { AluOp::Mul } else { AluOp::Add };
                self.operate(op, ty, first, second)
            }
        }
    }

    /// The `x` of `fmin(fmax(x, 0), 1)`, which is what saturation computes.
    fn clamped_to_unit(&self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        let &Op::Binary(BinaryOp::FMax, x, low) = self.def(a)? else { return None };
        let bounds = (self.constant(low)?, self.constant(b)?);
        let is_unit = self.ty(a) == Type::F32 && bounds == (0, 1f32.to_bits().into());
        (op == BinaryOp::FMin && is_unit).then_some(x)
    }

    /// `a * b + c`. A three-source instruction takes no immediate, and no scalar double.
    pub(super) fn multiply_add(&mut self, a: Value, b: Value, c: Value) -> Reg {
        let ty = float_type(self.ty(a));
        let mut srcs = [c, a, b].map(|value| {
            let src = self.float(value);
            self.in_register(src)
        });
        let is_uniform = srcs.iter().all(|src| src.is_uniform());
        if ty != eu::Type::DF || is_uniform && self.platform.has_int64 {
            return self.compute(AluOp::Mad, ty, &srcs);
        }
        // Nothing is known of the way in which Gen7 would take a single double.
        let lanes = if is_uniform { Lanes::unmasked(4) } else { self.lanes(false) };
        // Each EU instruction reads the same copies.
        let part = Lanes::unmasked(if self.platform.has_int64 { 8 } else { 4 });
        for src in &mut srcs {
            if let Src::Reg { reg, .. } = src
                && reg.is_uniform()
            {
                let spread = self.temp(part, ty);
                self.mov_to(part, spread, *reg, false);
                *reg = spread;
            }
        }
        let sum = self.temp(lanes, ty);
        self.push(Alu::new(AluOp::Mad, lanes, Some(sum), &srcs));
        if is_uniform { self.mov(ty, Reg { stride: 0, ..sum }) } else { sum }
    }
}
