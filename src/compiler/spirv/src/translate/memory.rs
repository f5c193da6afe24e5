//! Addresses, loads, stores and copies.

use spirv::{MemoryAccess, Op};

use super::types::{Kind, Type};
use super::value::Value;
use super::variable::{Recipe, is_mask};
use super::{Operation, Translator, joined};
use crate::module::Words;
use crate::{Result, error, require};

/// What the memory operands of an instruction say.
#[derive(Clone, Copy)]
struct Access {
    is_volatile: bool,
    align: Option<u64>,
}

impl Access {
    fn read(operands: &mut Words) -> Result<Self> {
        let mask = MemoryAccess::from_bits_retain(operands.optional().unwrap_or(0));
        let align = mask.contains(MemoryAccess::ALIGNED).then(|| operands.word()).transpose()?;
        let align = align.filter(|&bytes| bytes != 0).map(u64::from);
        Ok(Self { is_volatile: mask.contains(MemoryAccess::VOLATILE), align })
    }

    fn keyword(self) -> &'static str {
        if self.is_volatile { "volatile " } else { "" }
    }

    fn align_for(self, ty: &Type) -> u64 {
        self.align.unwrap_or(ty.align())
    }
}

impl<'a> Translator<'a> {
    pub(super) fn memory(&mut self, operation: &mut Operation<'a>) -> Result<Option<Value>> {
        let ty = operation.ty.clone();
        Ok(Some(match operation.op {
            Op::Variable => self.function_variable(operation)?,
            Op::Load => {
                let source = operation.operands.0.first().and_then(|id| self.recipes.get(id));
                if let Some(&Recipe::BuiltIn(_, function)) = source
                    && !is_mask(function)
                {
                    self.body.answers.insert(operation.id, function);
                }
                let (pointer, access) =
                    (self.operand(operation)?, Access::read(&mut operation.operands)?);
                let (keyword, align) = (access.keyword(), access.align_for(&ty));
                self.emit(&ty, format_args!("load {keyword}{ty}, {pointer}, align {align}"))
            }
            Op::AccessChain
            | Op::InBoundsAccessChain
            | Op::PtrAccessChain
            | Op::InBoundsPtrAccessChain => self.access_chain(operation)?,
            Op::PtrDiff => {
                let (x, y) = self.pair(operation)?;
                let size = Value::int(64, self.pointee(&x.ty)?.size());
                let [x, y] = [x, y].map(|it| self.cast("ptrtoint", &it, &Type::int(64)));
                let bytes = self.binary("sub", &x, &y);
                let count = self.binary("sdiv", &bytes, &size);
                self.resize(&count, ty.bits()?, true)?
            }
            Op::SizeOf => {
                let pointer = self.operand(operation)?;
                Value::int(32, self.pointee(&pointer.ty)?.size())
            }
            _ => return Ok(None),
        }))
    }

    fn access_chain(&mut self, operation: &mut Operation) -> Result<Value> {
        let base = self.operand(operation)?;
        let mut indices = self.values(operation.operands.rest())?;
        if matches!(operation.op, Op::AccessChain | Op::InBoundsAccessChain) {
            indices.insert(0, Value::int(32, 0));
        }
        let is_scalar_integer = |index: &Value| matches!(index.ty.kind(), Kind::Int(8..));
        require(indices.iter().all(is_scalar_integer), "an index is not an integer")?;
        let start = self.pointee(&base.ty)?;
        let mut ty = &start;
        for index in indices.iter_mut().skip(1) {
            ty = match ty.kind() {
                Kind::Array(element, _) | Kind::Vector(element, _) => element,
                Kind::Struct { .. } => {
                    let field = index.bits()?;
                    // LLVM names a field with 32 bits.
                    *index = Value::int(32, field);
                    ty.member(field)?
                }
                _ => return Err(error("it has too many indices")),
            };
        }
        let name = match operation.op {
            Op::InBoundsAccessChain | Op::InBoundsPtrAccessChain => "getelementptr inbounds",
            _ => "getelementptr",
        };
        let args = format!("{start}, {}", joined([&base].into_iter().chain(&indices)));
        Ok(match base.is_constant() && indices.iter().all(Value::is_constant) {
            true => Value::new(&base.ty, format_args!("{name} ({args})")),
            false => self.emit(&base.ty, format_args!("{name} {args}")),
        })
    }

    pub(super) fn store(&mut self, mut operands: Words) -> Result<()> {
        let (pointer, value) = (self.value(operands.word()?)?, self.value(operands.word()?)?);
        let access = Access::read(&mut operands)?;
        let (keyword, align) = (access.keyword(), access.align_for(&value.ty));
        self.effect(format_args!("store {keyword}{value}, {pointer}, align {align}"));
        Ok(())
    }

    pub(super) fn copy_memory(&mut self, op: Op, mut operands: Words) -> Result<()> {
        let (to, from) = (self.value(operands.word()?)?, self.value(operands.word()?)?);
        let (size, unit) = if op == Op::CopyMemory {
            let ty = self.pointee(&to.ty)?;
            (Value::int(64, ty.size()), ty)
        } else {
            let size = self.value(operands.word()?)?;
            (self.resize(&size, 64, false)?, Type::int(8))
        };
        // A second set of memory operands is for the source.
        let write = Access::read(&mut operands)?;
        let read = if operands.is_empty() { write } else { Access::read(&mut operands)? };
        let symbol = format!("@llvm.memcpy.p{}.p{}.i64", to.ty.space()?, from.ty.space()?);
        self.declare(&symbol, "void", format_args!("{}, {}, i64, i1", to.ty, from.ty));
        let [to, from] = [(to, write), (from, read)].map(|(pointer, access)| {
            format!("{} align {} {}", pointer.ty, access.align_for(&unit), pointer.text)
        });
        let is_volatile = write.is_volatile || read.is_volatile;
        self.effect(format_args!("call void {symbol}({to}, {from}, {size}, i1 {is_volatile})"));
        Ok(())
    }
}
