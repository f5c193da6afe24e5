//! Changes of type.

use cruller_hw::eu::Type::{D, F, UD, UQ, UW};
use cruller_hw::eu::{self, AluOp, Imm};
use cruller_ir::{BinaryOp, Conversion, Op, Type, Value};

use super::operand::negated;
use super::{Selector, float_type, int_type, slot_type};
use crate::mir::{Lanes, Reg, Src};

impl Selector<'_> {
    pub(super) fn convert(&mut self, conversion: Conversion, a: Value, to: Type) -> Reg {
        use Conversion::*;
        let from = self.ty(a);
        let signed = matches!(conversion, SignExtend | FloatToSigned | SignedToFloat);
        // Without 64-bit integers, only an address is widened, and only its low dword is read.
        let to = if to == Type::I64 && conversion == ZeroExtend && !self.platform.has_int64 {
            Type::I32
        } else {
            to
        };
        let (src, ty) = match conversion {
            // Halves are never packed.
            Bitcast if to == Type::F16 && self.reg(a, UW).stride == 2 => (self.int(a, false), UD),
            Bitcast => return self.reg(a, int_type(to, false)),
            Truncate => return self.truncate(a, to),
            ZeroExtend if from == Type::Bool => (negated(self.reg(a, D)), slot_type(to, true)),
            ZeroExtend | SignExtend => (self.exact_int(a, signed), slot_type(to, signed)),
            SignedToFloat | UnsignedToFloat => (self.exact_int(a, signed), float_type(to)),
            FloatToSigned | FloatToUnsigned => (self.float(a), slot_type(to, signed)),
            FloatResize if !self.platform.has_fp16 && [from, to].contains(&Type::F16) => {
                return self.convert_half(a);
            }
            FloatResize => (self.float(a), float_type(to)),
        };
        self.mov_converting(ty, src)
    }

    /// `value` as an integer operand, or the narrower one that stands for the same number.
    fn exact_int(&mut self, value: Value, signed: bool) -> Src {
        match self.unextended(value) {
            Some(narrow) if signed || !narrow.ty.is_signed() => narrow.into(),
            _ => self.reg(value, int_type(self.ty(value), signed)).into(),
        }
    }

    /// Converts `src`, in two steps where the EU needs them.
    fn mov_converting(&mut self, ty: eu::Type, src: Src) -> Reg {
        let src = self.in_register(src);
        match (src.ty().bytes(), ty.bytes()) {
            (size @ (1 | 2), 8) if size == 1 || !self.platform.has_int64 => {
                let dword = self.mov(D, src);
                self.mov(ty, dword)
            }
            // A result has to be as far from the next as the source's elements are wide.
            (8, 4) => {
                let lanes = self.lanes_for(&[src]);
                let spread = self.temp(lanes, src.ty()).retype(ty);
                self.mov_to(lanes, spread, src, false);
                self.extract(spread.retype(UD))
            }
            _ => self.mov(ty, src),
        }
    }

    /// Converts to or from a half, where that is no type of its own.
    fn convert_half(&mut self, a: Value) -> Reg {
        let (op, ty, src) = match self.ty(a) {
            Type::F16 => (AluOp::F16To32, F, self.reg(a, UW).into()),
            _ => (AluOp::F32To16, UW, self.float(a)),
        };
        let src = self.in_register(src);
        self.compute(op, ty, &[src])
    }

    /// The 64-bit value with a low and a high dword.
    ///
    /// Gen7 cannot mask a write of every other dword, so this one serves all lanes.
    pub(super) fn join(&mut self, halves: [Src; 2]) -> Reg {
        let lanes = Lanes::unmasked(self.lanes_for(&halves).count);
        let whole = self.temp(lanes, UQ);
        self.mov_to(lanes, whole.part(0, UD), halves[0], false);
        self.mov_to(lanes, whole.part(4, UD), halves[1], true);
        whole
    }

    fn truncate(&mut self, a: Value, to: Type) -> Reg {
        if to == Type::Bool {
            let low = self.reg(a, eu::Type::UB);
            let bit = self.operate(AluOp::And, D, low.into(), Imm::D(1).into());
            return self.mov(D, negated(bit));
        }
        if let Some(narrow) = self.saturating_truncation(a, to) {
            return narrow;
        }
        // A part that a shift brings down can be read where it is.
        let (whole, bit) = match self.def(a) {
            Some(&Op::Binary(BinaryOp::ShrU | BinaryOp::ShrS, whole, count)) => self
                .constant(count)
                .filter(|&bit| bit < self.ty(a).bits().into() && bit % u64::from(to.bits()) == 0)
                .map_or((a, 0), |bit| (whole, bit as u32)),
            _ => (a, 0),
        };
        let ty = int_type(to, false);
        let part = self.reg(whole, ty).part(bit / 8, ty);
        self.extract(part)
    }

    /// `part`, of at most 4 bytes, as a value of its own.
    pub(super) fn extract(&mut self, part: Reg) -> Reg {
        if part.stride > 4 { self.mov(UD, part) } else { part }
    }
}
