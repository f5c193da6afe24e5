//! Products of integers. The EU multiplies at most 32 bits by 32, and some parts only by 16.

use cruller_binary::Param;
use cruller_hw::eu::Type::{D, Q, UD, UQ, UW};
use cruller_hw::eu::{self, AluOp, Imm};
use cruller_hw::workaround::arithmetic::SPLIT_DWORD_MULTIPLY;
use cruller_ir::{BinaryOp, Conversion, Op, Type, Value};

use super::arithmetic::immediate_last;
use super::{Selector, int_type};
use crate::mir::{Alu, Lanes, Reg, Src};

/// An immediate dword as a word, if it fits. A product with a word takes half the time.
fn as_word(factor: Src) -> Option<Src> {
    let number = match factor {
        Src::Imm(Imm::D(number)) => number,
        Src::Imm(Imm::UD(number)) => number.cast_signed(),
        _ => return None,
    };
    let word = i16::try_from(number).map(Imm::W).or(u16::try_from(number).map(Imm::UW));
    word.ok().map(Src::from)
}

impl Selector<'_> {
    /// The low half of a product.
    pub(super) fn multiply(&mut self, a: Value, b: Value) -> Reg {
        if self.ty(a) == Type::I64 {
            return self.multiply_wide(a, b);
        }
        let (a, b) = if self.constant(a).is_some() { (b, a) } else { (a, b) };
        let (first, second) = match (self.narrow_factor(a), self.narrow_factor(b)) {
            (Some(first), Some(second)) if first.ty.bytes() == 2 || self.reads_two_narrow(a) => {
                (first.into(), second.into())
            }
            (Some(narrow), None) if let Some(word) = as_word(self.int(b, true)) => {
                (narrow.into(), word)
            }
            (_, Some(narrow)) => (self.int(a, true), narrow.into()),
            (Some(narrow), None) if self.constant(b).is_none() => {
                (self.int(b, true), narrow.into())
            }
            _ => (self.int(a, true), self.int(b, true)),
        };
        self.multiply_low(D, first, second)
    }

    /// `value` as a byte or a word, if it is known to fit in one.
    fn narrow_factor(&mut self, value: Value) -> Option<Reg> {
        let fits = match *self.def(value)? {
            Op::Param(Param::LocalSize(_)) => true,
            Op::Binary(BinaryOp::And, _, mask) => {
                self.constant(mask).is_some_and(|it| it >> 16 == 0)
            }
            Op::Binary(BinaryOp::ShrU, _, count) => self.constant(count) >= Some(16),
            _ => false,
        };
        if fits && self.ty(value) == Type::I32 {
            return Some(self.reg(value, UW));
        }
        let narrow = self.unextended(value)?;
        // Where the multiplier is narrow, the manuals pair a dword only with a word.
        if narrow.ty.bytes() == 1 && !self.platform.has_dword_multiply {
            return Some(self.reg(value, int_type(Type::I16, narrow.ty.is_signed())));
        }
        Some(narrow)
    }

    /// The low 32 bits of a product, as `ty`. If one factor is narrower, it has to be `b`.
    fn multiply_low(&mut self, ty: eu::Type, a: Src, b: Src) -> Reg {
        let b = as_word(b).unwrap_or(b);
        if b.ty().bytes() < 4 || !SPLIT_DWORD_MULTIPLY.is_on(self.platform) {
            return self.operate(AluOp::Mul, ty, a, b);
        }
        let [product, carried] = [0, 1].map(|word| self.operate(AluOp::Mul, ty, a, b.word(word)));
        self.add_to_part(product.part(2, UW), carried.retype(UW));
        product
    }

    fn add_to_part(&mut self, part: Reg, addend: Reg) {
        let srcs = [part.into(), addend.into()];
        let add = Alu::new(AluOp::Add, self.lanes_for(&srcs), Some(part), &srcs);
        self.push(Alu { merges: true, ..add });
    }

    /// The high half of the product of two dwords.
    pub(super) fn multiply_high(&mut self, a: Value, b: Value, signed: bool) -> Reg {
        let (a, b) = immediate_last(self.int(a, signed), self.int(b, signed));
        let is_uniform = a.is_uniform() && b.is_uniform();
        if is_uniform && self.platform.has_dword_multiply {
            return self.operate(AluOp::Mul, int_type(Type::I64, signed), a, b).part(4, UD);
        }
        // The accumulator has only the first eight channels, and `mach` wants them all enabled.
        let srcs = self.two_sources(a, b);
        let lanes = Lanes::unmasked(if is_uniform { 8 } else { self.program.simd });
        let high = self.temp(lanes, a.ty());
        self.push(Alu::new(AluOp::Mach, lanes, Some(high), &srcs));
        if is_uniform { self.mov(high.ty, Reg { stride: 0, ..high }) } else { high }
    }

    fn multiply_wide(&mut self, a: Value, b: Value) -> Reg {
        if let (Some(a), Some(b)) = (self.as_signed_dword(a), self.as_signed_dword(b)) {
            let (a, b) = immediate_last(a, b);
            return self.operate(AluOp::Mul, Q, a, b);
        }
        let ((a_low, a_high), (b_low, b_high)) = (self.halves(a), self.halves(b));
        let crossed = [(a_high, b_low), (b_high, a_low)].map(|(high, low)| {
            let (a, b) = immediate_last(high?, low);
            Some(self.multiply_low(UD, a, b))
        });
        let (a_low, b_low) = immediate_last(a_low, b_low);
        let product = self.operate(AluOp::Mul, UQ, a_low, b_low);
        let carried = match crossed {
            [Some(x), Some(y)] => self.operate(AluOp::Add, UD, x.into(), y.into()),
            [Some(x), None] | [None, Some(x)] => x,
            [None, None] => return product,
        };
        self.add_to_part(product.part(4, UD), carried);
        product
    }

    /// A 64-bit value as a signed dword, if it is known to fit.
    fn as_signed_dword(&mut self, value: Value) -> Option<Src> {
        match self.func.values.as_signed(value) {
            Some(number) => Some(Imm::D(number.try_into().ok()?).into()),
            None => self.unextended(value).filter(|narrow| narrow.ty == D).map(Src::from),
        }
    }

    /// The low half of a 64-bit value, and the high half unless it is known to be zero.
    fn halves(&mut self, value: Value) -> (Src, Option<Src>) {
        if let Some(bits) = self.constant(value) {
            let high = (bits >> 32) as u32;
            return (Imm::UD(bits as u32).into(), (high != 0).then_some(Imm::UD(high).into()));
        }
        let fits = match self.def(value) {
            Some(Op::Convert(Conversion::ZeroExtend, _)) => true,
            Some(&Op::Binary(BinaryOp::And, _, mask)) => {
                self.constant(mask).is_some_and(|mask| mask >> 32 == 0)
            }
            Some(&Op::Binary(BinaryOp::ShrU, _, count)) => self.constant(count) >= Some(32),
            _ => false,
        };
        let whole = self.reg(value, UD);
        let low = self.unextended(value).filter(|narrow| narrow.ty.bytes() == 4).unwrap_or(whole);
        (low.retype(UD).into(), (!fits).then_some(whole.part(4, UD).into()))
    }
}
