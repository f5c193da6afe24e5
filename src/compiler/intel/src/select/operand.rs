//! Values as operands: immediates, modifiers, and constants that have to be in a register.

use cruller_hw::eu::{self, AluOp, Imm};
use cruller_ir::{BinaryOp, Conversion, Op, Type, UnaryOp, Value};
use rustc_hash::FxHashMap;

use super::{Selector, float_type, int_type, slot_type};
use crate::mir::{Alu, Inst, Lanes, Reg, Src};

/// The most entries that the pool holds at once, which bounds the registers that it takes.
const POOL_SIZE: usize = 48;

/// Something that is the same wherever it is computed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Invariant {
    /// An immediate, in a scalar.
    Constant(Imm),
    /// The header of sampler messages that want this many components.
    SamplerHeader(usize),
    /// The payload of barrier messages.
    BarrierId,
}

/// Invariants that are in registers. Those that a loop needs are computed before it.
#[derive(Default)]
pub struct Pool {
    regs: FxHashMap<Invariant, Reg>,
    /// What goes before the outermost loop.
    pub hoisted: Vec<Inst>,
}

impl Pool {
    /// Forgets the registers, as the code that follows may be reached without filling them.
    pub fn clear(&mut self) {
        self.regs.clear();
    }
}

/// The immediate with the low bits of `bits`. There are none of byte types, so those are widened.
pub fn immediate(ty: eu::Type, bits: u64) -> Imm {
    match ty {
        eu::Type::UB => Imm::UW((bits as u8).into()),
        eu::Type::B => Imm::W((bits as i8).into()),
        eu::Type::UW => Imm::UW(bits as u16),
        eu::Type::W => Imm::W(bits as i16),
        eu::Type::UD => Imm::UD(bits as u32),
        eu::Type::D => Imm::D(bits as i32),
        eu::Type::UQ => u32::try_from(bits).map_or(Imm::UQ(bits), Imm::UD),
        eu::Type::Q => match (i32::try_from(bits as i64), u32::try_from(bits)) {
            (Ok(small), _) => Imm::D(small),
            (_, Ok(small)) => Imm::UD(small),
            _ => Imm::Q(bits as i64),
        },
        eu::Type::HF => Imm::HF(bits as u16),
        eu::Type::F => Imm::F(bits as u32),
        eu::Type::DF => Imm::DF(bits),
    }
}

/// `reg`, negated.
pub fn negated(reg: Reg) -> Src {
    Src::Reg { reg, negate: true, abs: false }
}

impl Selector<'_> {
    /// The register with `invariant`, which `compute` fills unless that has been done.
    pub(super) fn pooled(
        &mut self,
        invariant: Invariant,
        compute: impl FnOnce(&mut Self) -> Reg,
    ) -> Reg {
        if let Some(&reg) = self.pool.regs.get(&invariant) {
            return reg;
        }
        let start = self.program.insts.len();
        let reg = compute(self);
        if self.pool.regs.len() == POOL_SIZE {
            if self.loop_depth > 0 {
                return reg;
            }
            self.pool.clear();
        }
        if self.loop_depth > 0 {
            self.pool.hoisted.extend(self.program.insts.drain(start..));
        }
        self.pool.regs.insert(invariant, reg);
        reg
    }

    /// `src`, moved to a register if it is an immediate.
    pub(super) fn in_register(&mut self, src: Src) -> Src {
        match src {
            Src::Imm(imm) => self.constant_register(imm).into(),
            _ => src,
        }
    }

    pub(super) fn constant_register(&mut self, imm: Imm) -> Reg {
        let filled = match imm.ty() {
            eu::Type::UW => eu::Type::UD,
            eu::Type::W => eu::Type::D,
            ty => ty,
        };
        let fill = |this: &mut Self| match imm {
            // Gen7 has no 64-bit immediates.
            Imm::UQ(bits) if !this.platform.has_int64 => {
                this.join([bits, bits >> 32].map(|half| Imm::UD(half as u32).into()))
            }
            _ => this.mov(filled, imm),
        };
        self.pooled(Invariant::Constant(imm), fill).retype(imm.ty())
    }

    /// The sources of a two-source instruction: only the second may be an immediate, of 32 bits.
    pub(super) fn two_sources(&mut self, a: Src, b: Src) -> [Src; 2] {
        [self.in_register(a), if b.ty().bytes() == 8 { self.in_register(b) } else { b }]
    }

    /// The bits of a constant, with `true` as all ones.
    pub(super) fn constant_bits(&self, value: Value) -> Option<u64> {
        let bits = self.constant(value)?;
        Some(if self.ty(value) == Type::Bool { bits.wrapping_neg() } else { bits })
    }

    /// The register that holds `value`, read as `ty`.
    pub(super) fn reg(&mut self, value: Value, ty: eu::Type) -> Reg {
        let reg = match self.constant_bits(value) {
            Some(bits) if self.ty(value).bits() == 64 => self.constant_register(Imm::UQ(bits)),
            Some(bits) => self.constant_register(Imm::UD(bits as u32)),
            None => self.regs[value.index()].expect("a value is defined before its uses"),
        };
        reg.retype(ty)
    }

    /// `value`, read as `ty`.
    pub(super) fn src(&mut self, value: Value, ty: eu::Type) -> Src {
        match self.constant_bits(value) {
            Some(bits) if self.platform.has_int64 || self.ty(value) != Type::F64 => {
                immediate(ty, bits).into()
            }
            _ => self.reg(value, ty).into(),
        }
    }

    /// `value` as a signed or unsigned integer of its own size.
    pub(super) fn int(&mut self, value: Value, signed: bool) -> Src {
        self.src(value, int_type(self.ty(value), signed))
    }

    /// `value` as a float, with any negation and magnitude as modifiers.
    pub(super) fn float(&mut self, mut value: Value) -> Src {
        let (mut negate, mut abs) = (false, false);
        loop {
            match self.def(value) {
                Some(&Op::Unary(op @ (UnaryOp::FNeg | UnaryOp::FAbs), inner)) => {
                    negate ^= op == UnaryOp::FNeg && !abs;
                    abs |= op == UnaryOp::FAbs;
                    value = inner;
                }
                _ if negate || abs => {
                    return Src::Reg {
                        reg: self.reg(value, float_type(self.ty(value))),
                        negate,
                        abs,
                    };
                }
                _ => return self.src(value, float_type(self.ty(value))),
            }
        }
    }

    /// The narrower register that `value` extends, if an instruction can read that instead.
    pub(super) fn unextended(&mut self, value: Value) -> Option<Reg> {
        let (narrow, signed) = match *self.def(value)? {
            Op::LocalId(axis) => return Some(self.payload.local_id(axis)),
            Op::Binary(op, a, b) if self.ty(value) == Type::I32 => return self.field(op, a, b),
            Op::Convert(Conversion::ZeroExtend, narrow) => (narrow, false),
            Op::Convert(Conversion::SignExtend, narrow) => (narrow, true),
            _ => return None,
        };
        let (from, to) = (self.ty(narrow), self.ty(value));
        // No instruction mixes bytes with 64-bit types.
        let readable = from != Type::Bool && (from != Type::I8 || to != Type::I64);
        readable.then(|| self.reg(narrow, int_type(from, signed)))
    }

    /// The byte or word of a register that `op` on dwords picks out, if that is all that it does.
    pub(super) fn field(&mut self, op: BinaryOp, a: Value, b: Value) -> Option<Reg> {
        let (whole, bit, ty) = match (op, self.constant(b)?) {
            (BinaryOp::ShrU | BinaryOp::ShrS, bit @ (16 | 24)) => {
                let ty = if bit == 16 { Type::I16 } else { Type::I8 };
                (a, bit, int_type(ty, op == BinaryOp::ShrS))
            }
            (BinaryOp::And, mask @ (0xFF | 0xFFFF)) => {
                let ty = if mask == 0xFF { eu::Type::UB } else { eu::Type::UW };
                match self.def(a) {
                    Some(&Op::Binary(BinaryOp::ShrU | BinaryOp::ShrS, whole, count))
                        if let Some(bit @ ..32) = self.constant(count)
                            && bit % (8 * ty.bytes() as u64) == 0 =>
                    {
                        (whole, bit, ty)
                    }
                    _ => (a, 0, ty),
                }
            }
            _ => return None,
        };
        Some(self.reg(whole, ty).part(bit as u32 / 8, ty))
    }

    /// `value` as a term of a sum, if that needs no instruction of its own: something narrower, the
    /// magnitude of a dword, or a `Bool` as 0 or 1.
    pub(super) fn term(&mut self, value: Value) -> Option<Src> {
        match *self.def(value)? {
            Op::Unary(UnaryOp::Abs, a) if self.ty(a) == Type::I32 => {
                Some(Src::Reg { reg: self.reg(a, eu::Type::D), negate: false, abs: true })
            }
            Op::Convert(Conversion::ZeroExtend, a)
                if (self.ty(a), self.ty(value)) == (Type::Bool, Type::I32) =>
            {
                Some(negated(self.reg(a, eu::Type::D)))
            }
            _ => self.unextended(value).map(Src::from),
        }
    }

    /// Copies `value` to the whole of `dst`.
    pub(super) fn copy(&mut self, lanes: Lanes, dst: Reg, value: Value) {
        let ty = self.ty(value);
        let whole = slot_type(ty, false);
        let fills_slot = self.regs[value.index()].is_some_and(|reg| {
            reg.offset == 0 && self.program.vars[reg.var] == self.program.vars[dst.var]
        });
        let src = if fills_slot { self.src(value, whole) } else { self.int(value, false) };
        self.push(Alu::new(AluOp::Mov, lanes, Some(dst.retype(whole)), &[src]));
    }
}
