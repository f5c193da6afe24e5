//! Constants and specialisation constants.
//!
//! Expressions are worked out here, since the length of an array can depend on one, and since LLVM
//! has few constant expressions left.

use half::f16;
use spirv::{Decoration, Op};

use super::types::Type;
use super::value::Value;
use super::{Operation, Translator};
use crate::{Result, require, unsupported};

impl<'a> Translator<'a> {
    pub(super) fn constant(&mut self, operation: Operation<'a>) -> Result<Value> {
        let Operation { op, ty, id, mut operands } = operation;
        let spec_id = self.notes.number(id, Decoration::SpecId);
        let given = spec_id.and_then(|spec_id| self.specialised.get(&spec_id)).copied();
        match op {
            Op::Undef => Ok(Value::undefined(&ty)),
            Op::ConstantNull => Ok(Value::zero(&ty)),
            Op::ConstantTrue | Op::ConstantFalse => {
                Ok(Value::int(1, (op == Op::ConstantTrue).into()))
            }
            Op::SpecConstantTrue | Op::SpecConstantFalse => {
                let holds = given.map_or(op == Op::SpecConstantTrue, |byte| byte != 0);
                Ok(Value::int(1, holds.into()))
            }
            Op::Constant | Op::SpecConstant => {
                let default = operands.number(ty.bits()?)?;
                Value::number(
                    ty.lane(),
                    given.filter(|_| op == Op::SpecConstant).unwrap_or(default),
                )
            }
            Op::ConstantComposite | Op::SpecConstantComposite => {
                let members = operands.rest().iter().map(|&id| self.known(id));
                self.compose(&ty, members.collect::<Result<_>>()?).and_then(require_constant)
            }
            Op::SpecConstantOp => {
                let op = operands.named(Op::from_u32)?;
                self.expression(Operation { op, ty, id, operands }).and_then(require_constant)
            }
            _ => unsupported("this kind of constant"),
        }
    }

    fn expression(&mut self, mut operation: Operation<'a>) -> Result<Value> {
        let Operation { op, ref ty, id, operands } = operation;
        match op {
            // These make no code when their operands are constant.
            Op::AccessChain
            | Op::InBoundsAccessChain
            | Op::PtrAccessChain
            | Op::InBoundsPtrAccessChain
            | Op::Bitcast
            | Op::ConvertPtrToU
            | Op::ConvertUToPtr
            | Op::GenericCastToPtr
            | Op::PtrCastToGeneric
            | Op::CompositeExtract
            | Op::CompositeInsert
            | Op::VectorShuffle => return self.evaluate(&mut operation),
            _ if self.notes.has(id, Decoration::FPRoundingMode)
                || self.notes.has(id, Decoration::SaturatedConversion) =>
            {
                return unsupported("rounding or saturation in a specialisation constant");
            }
            _ => {}
        }
        let args = self.values(operands.0)?;
        if args.first().is_none_or(|first| first.ty.lanes() == 1) {
            return scalar_expression(op, ty, &args);
        }
        let mut lanes = Vec::new();
        for index in 0..ty.lanes().into() {
            let args =
                args.iter().map(|arg| self.extract(arg, index)).collect::<Result<Vec<_>>>()?;
            lanes.push(scalar_expression(op, ty.lane(), &args)?);
        }
        self.compose(ty, lanes)
    }
}

fn require_constant(value: Value) -> Result<Value> {
    require(value.is_constant(), "an operand is not constant").map(|()| value)
}

fn scalar_expression(op: Op, ty: &Type, args: &[Value]) -> Result<Value> {
    let (x, y) = match args {
        [condition, x, y] if op == Op::Select => {
            return Ok(if condition.bits()? != 0 { x } else { y }.clone());
        }
        [x] => (x, x),
        [x, y] => (x, y),
        _ => return unsupported(format_args!("Op{op:?} with {} operands", args.len())),
    };
    let (from, to) = (x.ty.bits()?, ty.bits()?);
    let bits = match (x.ty.is_float(), ty.is_float()) {
        (false, false) => integer_result(op, from, x.bits()?, y.bits()?),
        (false, true) => converted(op, from, to, x.bits()?),
        (true, _) => float_result(op, from, to, x.bits()?, y.bits()?),
    };
    match bits {
        Some(bits) => Value::number(ty.lane(), bits),
        None => unsupported(format_args!("Op{op:?} on {} in a specialisation constant", x.ty)),
    }
}

fn signed(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)).cast_signed() >> (64 - width)
}

/// What is undefined, such as a division by zero, gives 0.
fn integer_result(op: Op, width: u32, x: u64, y: u64) -> Option<u64> {
    let (sx, sy) = (signed(x, width), signed(y, width));
    let remainder = sx.checked_rem(sy).unwrap_or(0);
    let shift = y.min(63);
    Some(match op {
        Op::UConvert => x,
        Op::SConvert => sx.cast_unsigned(),
        Op::SNegate => x.wrapping_neg(),
        Op::Not | Op::LogicalNot => !x,
        Op::IAdd => x.wrapping_add(y),
        Op::ISub => x.wrapping_sub(y),
        Op::IMul => x.wrapping_mul(y),
        Op::UDiv => x.checked_div(y).unwrap_or(0),
        Op::SDiv => sx.checked_div(sy).unwrap_or(0).cast_unsigned(),
        Op::UMod => x.checked_rem(y).unwrap_or(0),
        Op::SMod if remainder != 0 && (remainder ^ sy) < 0 => (remainder + sy).cast_unsigned(),
        Op::SRem | Op::SMod => remainder.cast_unsigned(),
        Op::ShiftLeftLogical => x << shift,
        Op::ShiftRightLogical => x >> shift,
        Op::ShiftRightArithmetic => (sx >> shift).cast_unsigned(),
        Op::BitwiseAnd | Op::LogicalAnd => x & y,
        Op::BitwiseOr | Op::LogicalOr => x | y,
        Op::BitwiseXor => x ^ y,
        Op::IEqual | Op::LogicalEqual => (x == y).into(),
        Op::INotEqual | Op::LogicalNotEqual => (x != y).into(),
        Op::ULessThan => (x < y).into(),
        Op::ULessThanEqual => (x <= y).into(),
        Op::UGreaterThan => (x > y).into(),
        Op::UGreaterThanEqual => (x >= y).into(),
        Op::SLessThan => (sx < sy).into(),
        Op::SLessThanEqual => (sx <= sy).into(),
        Op::SGreaterThan => (sx > sy).into(),
        Op::SGreaterThanEqual => (sx >= sy).into(),
        _ => return None,
    })
}

/// An integer as a floating-point number.
fn converted(op: Op, from: u32, to: u32, x: u64) -> Option<u64> {
    let exact: i128 = match op {
        Op::ConvertSToF => signed(x, from).into(),
        Op::ConvertUToF => x.into(),
        _ => return None,
    };
    match to {
        16 => Some(f16::from_f32(exact as f32).to_bits().into()),
        32 => Some((exact as f32).to_bits().into()),
        64 => Some((exact as f64).to_bits()),
        _ => None,
    }
}

/// A double is so much longer than a float that rounding to one and then the other does no harm.
fn float_result(op: Op, from: u32, to: u32, x: u64, y: u64) -> Option<u64> {
    let (x, y): (f64, f64) = match from {
        16 => (f16::from_bits(x as u16).into(), f16::from_bits(y as u16).into()),
        32 => (f32::from_bits(x as u32).into(), f32::from_bits(y as u32).into()),
        64 => (f64::from_bits(x), f64::from_bits(y)),
        _ => return None,
    };
    let result = match op {
        Op::ConvertFToS => return Some((x as i64).cast_unsigned()),
        Op::ConvertFToU => return Some(x as u64),
        Op::FConvert => x,
        Op::FNegate => -x,
        Op::FAdd => x + y,
        Op::FSub => x - y,
        Op::FMul => x * y,
        Op::FDiv => x / y,
        Op::FMod if x % y != 0.0 && (x < 0.0) != (y < 0.0) => x % y + y,
        Op::FMod => (x % y).copysign(y),
        Op::FRem => x % y,
        _ => return None,
    };
    match to {
        16 => Some(f16::from_f64(result).to_bits().into()),
        32 => Some((result as f32).to_bits().into()),
        64 => Some(result.to_bits()),
        _ => None,
    }
}
