//! Bit fields, and dot products of integers.

use spirv::Op;

use super::call::Arg::Unsigned;
use super::types::{Kind, Type};
use super::value::Value;
use super::{Operation, Translator};
use crate::{Result, require};

/// Whether a dot product takes each of its vectors as signed.
fn dot_signs(op: Op) -> Option<[bool; 2]> {
    match op {
        Op::SDot | Op::SDotAccSat => Some([true, true]),
        Op::UDot | Op::UDotAccSat => Some([false, false]),
        Op::SUDot | Op::SUDotAccSat => Some([true, false]),
        _ => None,
    }
}

impl<'a> Translator<'a> {
    pub(super) fn bits(&mut self, operation: &mut Operation<'a>) -> Result<Option<Value>> {
        let (name, count) = match operation.op {
            Op::BitFieldInsert => ("bitfield_insert", 2),
            Op::BitFieldSExtract => ("bitfield_extract_signed", 1),
            Op::BitFieldUExtract => ("bitfield_extract_unsigned", 1),
            op => return dot_signs(op).map(|signs| self.integer_dot(operation, signs)).transpose(),
        };
        let mut args = (0..count).map(|_| self.operand(operation)).collect::<Result<Vec<_>>>()?;
        args.extend(self.numbers(operation, 32)?);
        self.builtin(name, &args[0].ty, &args.iter().map(Unsigned).collect::<Vec<_>>()).map(Some)
    }

    fn integer_dot(&mut self, operation: &mut Operation, signs: [bool; 2]) -> Result<Value> {
        let (x, y) = self.pair(operation)?;
        require(!x.ty.is_float() && !operation.ty.is_float(), "its types are not integers")?;
        let bits = operation.ty.bits()?;
        let mut widen = |mut vector: Value, is_signed| {
            // The only packed format has four bytes.
            if vector.ty.lanes() == 1 {
                vector = self.cast("bitcast", &vector, &Kind::Vector(Type::int(8), 4).into());
            }
            self.resize(&vector, bits, is_signed)
        };
        let (x, y) = (widen(x, signs[0])?, widen(y, signs[1])?);
        let products = self.binary("mul", &x, &y);
        let sum = self.reduce("add", &products)?;
        if matches!(operation.op, Op::SDot | Op::UDot | Op::SUDot) {
            return Ok(sum);
        }
        let accumulator = self.operand(operation)?;
        require(accumulator.ty == sum.ty, "its accumulator does not suit its type")?;
        self.intrinsic(if signs[0] { "sadd.sat" } else { "uadd.sat" }, &[&sum, &accumulator])
    }
}
