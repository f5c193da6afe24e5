//! Arithmetic, logic and comparisons.

use spirv::{Decoration, FPFastMathMode, Op};

use super::call::Arg::{self, Signed};
use super::types::Type;
use super::value::Value;
use super::{Operation, Translator};
use crate::{Id, Result, error, require};

fn binary_name(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::IAdd => "add",
        Op::ISub => "sub",
        Op::IMul => "mul",
        Op::UDiv => "udiv",
        Op::SDiv => "sdiv",
        Op::UMod => "urem",
        Op::SRem => "srem",
        Op::BitwiseAnd | Op::LogicalAnd => "and",
        Op::BitwiseOr | Op::LogicalOr => "or",
        Op::BitwiseXor => "xor",
        Op::FAdd => "fadd",
        Op::FSub => "fsub",
        Op::FMul => "fmul",
        Op::FDiv => "fdiv",
        _ => return None,
    })
}

fn shift_name(op: Op) -> Option<&'static str> {
    match op {
        Op::ShiftLeftLogical => Some("shl"),
        Op::ShiftRightLogical => Some("lshr"),
        Op::ShiftRightArithmetic => Some("ashr"),
        _ => None,
    }
}

fn comparison_name(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::IEqual | Op::LogicalEqual | Op::PtrEqual => "icmp eq",
        Op::INotEqual | Op::LogicalNotEqual | Op::PtrNotEqual => "icmp ne",
        Op::ULessThan => "icmp ult",
        Op::ULessThanEqual => "icmp ule",
        Op::UGreaterThan => "icmp ugt",
        Op::UGreaterThanEqual => "icmp uge",
        Op::SLessThan => "icmp slt",
        Op::SLessThanEqual => "icmp sle",
        Op::SGreaterThan => "icmp sgt",
        Op::SGreaterThanEqual => "icmp sge",
        Op::FOrdEqual => "fcmp oeq",
        Op::FOrdNotEqual | Op::LessOrGreater => "fcmp one",
        Op::FOrdLessThan => "fcmp olt",
        Op::FOrdLessThanEqual => "fcmp ole",
        Op::FOrdGreaterThan => "fcmp ogt",
        Op::FOrdGreaterThanEqual => "fcmp oge",
        Op::FUnordEqual => "fcmp ueq",
        Op::FUnordNotEqual => "fcmp une",
        Op::FUnordLessThan => "fcmp ult",
        Op::FUnordLessThanEqual => "fcmp ule",
        Op::FUnordGreaterThan => "fcmp ugt",
        Op::FUnordGreaterThanEqual => "fcmp uge",
        Op::Ordered => "fcmp ord",
        Op::Unordered => "fcmp uno",
        _ => return None,
    })
}

/// The function of OpenCL C that makes the same test of a floating-point number.
fn test_name(op: Op) -> Option<&'static str> {
    match op {
        Op::IsNan => Some("isnan"),
        Op::IsInf => Some("isinf"),
        Op::IsFinite => Some("isfinite"),
        Op::IsNormal => Some("isnormal"),
        Op::SignBitSet => Some("signbit"),
        _ => None,
    }
}

impl<'a> Translator<'a> {
    pub(super) fn arithmetic(&mut self, operation: &mut Operation<'a>) -> Result<Option<Value>> {
        let (op, ty, id) = (operation.op, operation.ty.clone(), operation.id);
        Ok(Some(match op {
            _ if let Some(name) = binary_name(op) => {
                let (x, y) = self.pair(operation)?;
                self.binary(self.with_flags(name, id), &x, &y)
            }
            _ if let Some(name) = shift_name(op) => {
                let (x, amount) = (self.operand(operation)?, self.operand(operation)?);
                let amount = self.resize(&amount, x.ty.bits()?, false)?;
                self.binary(self.with_flags(name, id), &x, &amount)
            }
            _ if let Some(name) = comparison_name(op) => {
                let (x, y) = self.pair(operation)?;
                self.compare(name, &x, &y)
            }
            _ if let Some(name) = test_name(op) => {
                let x = self.operand(operation)?;
                let bits = if x.ty.lanes() == 1 { 32 } else { x.ty.bits()? };
                let answer = self.builtin(name, &x.ty.with_lane(Type::int(bits)), &[Signed(&x)])?;
                self.compare("icmp ne", &answer, &Value::zero(&answer.ty))
            }
            Op::SNegate => {
                let x = self.operand(operation)?;
                self.binary(self.with_flags("sub", id), &Value::zero(&x.ty), &x)
            }
            Op::FNegate => {
                let x = self.operand(operation)?;
                self.emit(&x.ty, format_args!("fneg {x}"))
            }
            Op::Not | Op::LogicalNot => {
                let x = self.operand(operation)?;
                self.binary("xor", &x, &Value::number(&x.ty, u64::MAX)?)
            }
            Op::BitCount => {
                let x = self.operand(operation)?;
                let count = self.intrinsic("ctpop", &[&x])?;
                self.resize(&count, ty.bits()?, false)?
            }
            Op::BitReverse => {
                let x = self.operand(operation)?;
                self.intrinsic("bitreverse", &[&x])?
            }
            Op::Any | Op::All => {
                let x = self.operand(operation)?;
                self.reduce(if op == Op::Any { "or" } else { "and" }, &x)?
            }
            Op::Select => {
                let condition = self.operand(operation)?;
                let (x, y) = self.pair(operation)?;
                self.select(&condition, &x, &y)
            }
            Op::VectorTimesScalar => {
                let (x, factor) = (self.operand(operation)?, self.operand(operation)?);
                let factors = self.vector_of(&x.ty, vec![factor; x.ty.lanes() as usize])?;
                self.binary(self.with_flags("fmul", id), &x, &factors)
            }
            Op::SMod | Op::FRem | Op::FMod | Op::Dot => {
                let (x, y) = self.pair(operation)?;
                match op {
                    Op::SMod => self.integer_modulus(&x, &y),
                    Op::FRem => self.builtin("fmod", &x.ty, &[Signed(&x), Signed(&y)])?,
                    Op::FMod => self.float_modulus(&x, &y)?,
                    _ => self.dot(&x, &y)?,
                }
            }
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
                let (x, y) = self.pair(operation)?;
                let halves = self.extended(op, &x, &y)?;
                self.compose(&ty, halves.into())?
            }
            _ => return Ok(None),
        }))
    }

    /// The name of an instruction, with what the decorations of its result promise.
    fn with_flags(&self, name: &str, id: Id) -> String {
        let mode = self.notes.number(id, Decoration::FPFastMathMode).unwrap_or(0);
        let allows = |flag| FPFastMathMode::from_bits_retain(mode).contains(flag);
        let flags: &[_] = match name {
            "add" | "sub" | "mul" | "shl" => &[
                (self.notes.has(id, Decoration::NoUnsignedWrap), " nuw"),
                (self.notes.has(id, Decoration::NoSignedWrap), " nsw"),
            ],
            "fadd" | "fsub" | "fmul" | "fdiv" => &[
                (allows(FPFastMathMode::NOT_NAN), " nnan"),
                (allows(FPFastMathMode::NOT_INF), " ninf"),
                (allows(FPFastMathMode::NSZ), " nsz"),
                (allows(FPFastMathMode::ALLOW_RECIP), " arcp"),
                (allows(FPFastMathMode::FAST), " fast"),
            ],
            _ => &[],
        };
        flags.iter().filter(|flag| flag.0).fold(name.to_owned(), |text, flag| text + flag.1)
    }

    pub(super) fn reduce(&mut self, name: &str, vector: &Value) -> Result<Value> {
        let lanes = self.lanes(vector)?.into_iter();
        lanes.reduce(|x, y| self.binary(name, &x, &y)).ok_or_else(|| error("a vector is empty"))
    }

    fn dot(&mut self, x: &Value, y: &Value) -> Result<Value> {
        if x.ty.lanes() <= 4 {
            return self.builtin("dot", x.ty.lane(), &[Signed(x), Signed(y)]);
        }
        let products = self.binary("fmul", x, y);
        self.reduce("fadd", &products)
    }

    /// The remainder that has the sign of the divisor.
    fn integer_modulus(&mut self, x: &Value, y: &Value) -> Value {
        let zero = Value::zero(&x.ty);
        let remainder = self.binary("srem", x, y);
        let signs = self.binary("xor", &remainder, y);
        let differs = self.compare("icmp slt", &signs, &zero);
        let is_left = self.compare("icmp ne", &remainder, &zero);
        let needs_step = self.binary("and", &differs, &is_left);
        let stepped = self.binary("add", &remainder, y);
        self.select(&needs_step, &stepped, &remainder)
    }

    fn float_modulus(&mut self, x: &Value, y: &Value) -> Result<Value> {
        let remainder = self.builtin("fmod", &x.ty, &[Signed(x), Signed(y)])?;
        let signed = self.builtin("copysign", &x.ty, &[Signed(&remainder), Signed(y)])?;
        // Zeros of either sign are equal.
        let needs_step = self.compare("fcmp one", &remainder, &signed);
        let stepped = self.binary("fadd", &remainder, y);
        Ok(self.select(&needs_step, &stepped, &signed))
    }

    /// The low half of a result, and its carry, borrow or high half.
    fn extended(&mut self, op: Op, x: &Value, y: &Value) -> Result<[Value; 2]> {
        require(!x.ty.is_float(), "its operands are not integers")?;
        let (low, overflows) = match op {
            Op::IAddCarry => {
                let sum = self.binary("add", x, y);
                let overflows = self.compare("icmp ult", &sum, x);
                (sum, overflows)
            }
            Op::ISubBorrow => (self.binary("sub", x, y), self.compare("icmp ult", x, y)),
            _ => {
                let args = [x, y].map(|it| Arg::number(it, op == Op::SMulExtended));
                return Ok([self.binary("mul", x, y), self.builtin("mul_hi", &x.ty, &args)?]);
            }
        };
        Ok([low, self.resize(&overflows, x.ty.bits()?, false)?])
    }
}
