//! Conversions between numbers, and casts of pointers and bits.

use spirv::{Decoration, FPRoundingMode, MemorySemantics, Op};

use super::call::Arg;
use super::types::{Kind, Type, space};
use super::value::Value;
use super::{Operation, Translator};
use crate::module::Words;
use crate::{Result, error, require};

/// How OpenCL C's names end for the rounding mode that comes next in `operands`.
pub fn rounding_suffix(operands: &mut Words) -> Result<&'static str> {
    Ok(match operands.named(FPRoundingMode::from_u32)? {
        FPRoundingMode::RTE => "_rte",
        FPRoundingMode::RTZ => "_rtz",
        FPRoundingMode::RTP => "_rtp",
        FPRoundingMode::RTN => "_rtn",
    })
}

/// Whether a conversion takes its operand, and its result, as signed.
fn signs(op: Op) -> Option<(bool, bool)> {
    match op {
        Op::SConvert | Op::FConvert | Op::ConvertFToS | Op::ConvertSToF => Some((true, true)),
        Op::UConvert | Op::ConvertFToU | Op::ConvertUToF => Some((false, false)),
        Op::SatConvertSToU => Some((true, false)),
        Op::SatConvertUToS => Some((false, true)),
        _ => None,
    }
}

impl<'a> Translator<'a> {
    pub(super) fn conversion(&mut self, operation: &mut Operation<'a>) -> Result<Option<Value>> {
        Ok(Some(match operation.op {
            op if let Some(signs) = signs(op) => self.convert(operation, signs)?,
            Op::Bitcast
            | Op::ConvertPtrToU
            | Op::ConvertUToPtr
            | Op::PtrCastToGeneric
            | Op::GenericCastToPtr => {
                let x = self.operand(operation)?;
                self.reinterpret(x, &operation.ty)?
            }
            Op::GenericCastToPtrExplicit => {
                let x = self.generic_operand(operation)?;
                let name = match operation.ty.space()? {
                    space::GLOBAL => "__to_global",
                    space::LOCAL => "__to_local",
                    space::PRIVATE => "__to_private",
                    _ => return Err(error("a generic pointer cannot point there")),
                };
                self.external(name, &operation.ty, &[&x])
            }
            Op::GenericPtrMemSemantics => {
                let (x, to) = (self.generic_operand(operation)?, Kind::Void.into());
                let pointer = Arg::Pointer { value: &x, to: &to, is_const: false };
                let flags = self.builtin("get_fence", &Type::int(32), &[pointer])?;
                // `CLK_*_MEM_FENCE` are in the order of the memories' bits.
                let first = MemorySemantics::WORKGROUP_MEMORY.bits();
                self.binary("mul", &flags, &Value::int(32, first.into()))
            }
            _ => return Ok(None),
        }))
    }

    fn generic_operand(&mut self, operation: &mut Operation) -> Result<Value> {
        let pointer = self.operand(operation)?;
        require(pointer.ty.space()? == space::GENERIC, "its pointer is not generic")?;
        Ok(pointer)
    }

    fn convert(
        &mut self,
        operation: &mut Operation,
        (from_signed, to_signed): (bool, bool),
    ) -> Result<Value> {
        let x = self.operand(operation)?;
        let Operation { op, ref ty, id, .. } = *operation;
        let from_float = matches!(op, Op::FConvert | Op::ConvertFToS | Op::ConvertFToU);
        let to_float = matches!(op, Op::FConvert | Op::ConvertSToF | Op::ConvertUToF);
        let suits =
            (x.ty.is_float(), ty.is_float(), x.ty.lanes()) == (from_float, to_float, ty.lanes());
        require(suits, "its types do not suit it")?;

        let saturates = !to_float
            && (from_signed != to_signed || self.notes.has(id, Decoration::SaturatedConversion));
        let rounding = self.notes.find(id, Decoration::FPRoundingMode);
        let rounding = rounding.map_or(Ok(""), |mut mode| rounding_suffix(&mut mode))?;
        if saturates || !rounding.is_empty() {
            let saturation = if saturates { "_sat" } else { "" };
            let name = format!("convert_{}{saturation}{rounding}", ty.number_name(to_signed)?);
            return self.builtin(&name, ty, &[Arg::number(&x, from_signed)]);
        }
        let name = match op {
            Op::ConvertFToS => "fptosi",
            Op::ConvertFToU => "fptoui",
            Op::ConvertSToF => "sitofp",
            Op::ConvertUToF => "uitofp",
            Op::FConvert if x.ty == *ty => return Ok(x),
            Op::FConvert if x.ty.bits()? < ty.bits()? => "fpext",
            Op::FConvert => "fptrunc",
            _ => return self.resize(&x, ty.bits()?, from_signed),
        };
        Ok(self.cast(name, &x, ty))
    }

    fn reinterpret(&mut self, x: Value, ty: &Type) -> Result<Value> {
        let name = match (x.ty.space().is_ok(), ty.space().is_ok()) {
            _ if x.ty == *ty => return Ok(x),
            (true, true) => "addrspacecast",
            // Since version 1.5, a pointer's bits may be a vector.
            (true, _) | (_, true) if x.ty.lanes() != ty.lanes() => {
                let address = self.reinterpret(x, &Type::int(64))?;
                return self.reinterpret(address, ty);
            }
            (true, false) => "ptrtoint",
            (false, true) => "inttoptr",
            _ if let (Ok(bits), 1) = (x.bits(), ty.lanes()) => {
                require(x.ty.bits()? == ty.bits()?, "its types differ in size")?;
                return Value::number(ty, bits);
            }
            _ => "bitcast",
        };
        Ok(match x.is_constant() {
            true => Value::new(ty, format_args!("{name} ({x} to {ty})")),
            false => self.cast(name, &x, ty),
        })
    }
}
