//! Makes the instruction that computes a value do what its only user would: saturate the result,
//! or write it straight to a payload.

use cruller_hw::eu::Type::{F, UD};
use cruller_hw::eu::{AluOp, MathFn};
use cruller_ir::{BinaryOp, Conversion, Op, Type, UnaryOp, Value};

use super::{Selector, int_type};
use crate::mir::{Alu, Inst, Lanes, Opcode, Reg, Src};

/// How many instructions back the computation may be. Its sources stay in registers until its user.
const REACH: usize = 64;

impl Selector<'_> {
    /// The instruction that gave each lane `value`, if that has one use and can run again here.
    fn repeatable_computation(&self, value: Value) -> Option<Alu> {
        let reg = self.regs[value.index()].filter(|_| self.uses.count(value) == 1)?;
        let mut recent = self.program.insts.iter().rev().take(REACH);
        let distance = recent.position(|inst| inst.writes().contains(&reg.var))?;
        let [Inst::Alu(alu), since @ ..] =
            &self.program.insts[self.program.insts.len() - 1 - distance..]
        else {
            return None;
        };
        let is_plain = match alu.opcode {
            Opcode::Alu(op) => op != AluOp::Cmp,
            Opcode::Math(it) => !matches!(it, MathFn::IntQuotient | MathFn::IntRemainder),
            Opcode::Shuffle | Opcode::MoveToRow | Opcode::Ballot => false,
        };
        let keeps_sources = |inst: &Inst| {
            let flag = match inst {
                Inst::Alu(other) => other.flag_write().map(|cond| cond.flag),
                Inst::Send(_) => None,
                _ => return false,
            };
            let mut sources = alu.srcs.iter().filter_map(|src| src.reg());
            sources.all(|src| !inst.writes().contains(&src.var))
                && alu.predicate.is_none_or(|test| Some(test.flag) != flag)
        };
        let repeats = is_plain
            && !alu.merges
            && alu.lanes == self.lanes(false)
            && alu.dst.map(|dst| dst.retype(UD)) == Some(reg.retype(UD))
            && self.ty(value).bits() == 32
            && alu.types().all(|ty| ty.bytes() == 4)
            && since.iter().all(keeps_sources);
        repeats.then(|| alu.clone())
    }

    /// For each of `values`, the instruction that could write it to a payload in place of a move.
    pub(super) fn computations(&self, values: &[Value]) -> Vec<Option<Alu>> {
        let find = |&value| self.repeatable_computation(value).filter(|_| !self.style.thrifty);
        values.iter().map(find).collect()
    }

    /// Repeats `alu` for only `lanes`, into `dst`.
    pub(super) fn compute_into(&mut self, mut alu: Alu, lanes: Lanes, dst: Reg, merges: bool) {
        for src in &mut alu.srcs {
            if let Src::Reg { reg, .. } = src {
                *reg = reg.starting_at(lanes.first);
            }
        }
        self.push(Alu { lanes, dst: alu.dst.map(|old| dst.retype(old.ty)), merges, ..alu });
    }

    /// The float `value`, kept between 0 and 1.
    pub(super) fn saturated(&mut self, value: Value) -> Reg {
        let is_arithmetic = |alu: &Alu| {
            matches!(alu.opcode, Opcode::Alu(AluOp::Add | AluOp::Mul | AluOp::Mad))
                && alu.types().all(|ty| ty == F)
        };
        let (opcode, srcs) = match self.repeatable_computation(value).filter(is_arithmetic) {
            Some(alu) => (alu.opcode, alu.srcs),
            None => (AluOp::Mov.into(), [self.float(value)][..].into()),
        };
        self.compute_with(opcode, F, &srcs, |alu| alu.saturate = true)
    }

    /// `value` as a `to`, if it is a dword or a float that was first kept in that range.
    /// A saturating move does both steps.
    pub(super) fn saturating_truncation(&mut self, value: Value, to: Type) -> Option<Reg> {
        if self.ty(value) != Type::I32 || self.is_uniform(value) {
            return None;
        }
        let most = to.ones();
        if let Some(src) = self.within_signed(value, most / 2) {
            return Some(
                self.compute_with(AluOp::Mov, int_type(to, true), &[src], |alu| {
                    alu.saturate = true
                }),
            );
        }
        let src = match *self.def(value)? {
            Op::Convert(Conversion::FloatToSigned | Conversion::FloatToUnsigned, float) => {
                self.within_floats(float, most as f32)?
            }
            Op::Binary(BinaryOp::MinS | BinaryOp::MinU, ..) => {
                let raised = (self.with_constant(value, BinaryOp::MinS, most))
                    .or(self.with_constant(value, BinaryOp::MinU, most))?;
                self.int(self.with_constant(raised, BinaryOp::MaxS, 0)?, true)
            }
            _ => {
                let lowered = self.with_constant(value, BinaryOp::MaxS, 0)?;
                self.int(self.with_constant(lowered, BinaryOp::MinS, most)?, true)
            }
        };
        Some(self.compute_with(AluOp::Mov, int_type(to, false), &[src], |alu| alu.saturate = true))
    }

    /// What the dword `value` is before it is kept between `-most - 1` and `most`.
    fn within_signed(&mut self, value: Value, most: u64) -> Option<Src> {
        let limits = [(BinaryOp::MinS, most), (BinaryOp::MaxS, !most & Type::I32.ones())];
        let free = [[0, 1], [1, 0]].into_iter().find_map(|order| {
            order
                .into_iter()
                .try_fold(value, |it, at| self.with_constant(it, limits[at].0, limits[at].1))
        })?;
        Some(match self.def(free) {
            Some(&Op::Convert(Conversion::FloatToSigned, float)) if self.ty(float) == Type::F32 => {
                self.float(float)
            }
            _ => self.int(free, true),
        })
    }

    /// What `value` is before it is kept between 0 and `most`, with 0 for NaN.
    fn within_floats(&mut self, value: Value, most: f32) -> Option<Src> {
        // Both limits are whole, so rounding may come before them as well as after.
        let (rounding, value) = match *self.def(value).filter(|_| self.ty(value) == Type::F32)? {
            Op::Unary(op @ (UnaryOp::RoundToEven | UnaryOp::Floor | UnaryOp::Ceil), inner) => {
                (Some(op), inner)
            }
            _ => (None, value),
        };
        let raised = self.with_constant(value, BinaryOp::FMin, most.to_bits().into())?;
        let negation = |value| match *self.def(value)? {
            Op::Unary(UnaryOp::FNeg, inner) => Some(inner),
            _ => None,
        };
        // The second form is the one that `opt_idioms` makes.
        let free = self.with_constant(raised, BinaryOp::FMax, 0).or_else(|| {
            let minus_zero = (-0f32).to_bits().into();
            negation(self.with_constant(negation(raised)?, BinaryOp::FMin, minus_zero)?)
        })?;
        Some(match rounding {
            Some(op) => self.unary(op, free).into(),
            None => self.float(free),
        })
    }

    /// The first operand of `value`, if that is `op` with the constant `bits`.
    fn with_constant(&self, value: Value, op: BinaryOp, bits: u64) -> Option<Value> {
        match *self.def(value)? {
            Op::Binary(own, a, b) if own == op && self.constant(b) == Some(bits) => Some(a),
            _ => None,
        }
    }
}
