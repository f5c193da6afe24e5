//! Calls: those of libocl's `intrinsics.h` here, and the other kinds in their own modules.

use cruller_binary::{Axis, Param};
use cruller_ir::{BinaryOp, Builder, Conversion, Fences, Op, Type, UnaryOp, Value, ValueList};
use cruller_llvm as llvm;
use smallvec::smallvec;

use super::types::lane_type;
use super::{Importer, Result, unsupported};
use crate::source_name;

/// Ends the name of a work-item function that gives only the low 32 bits of its answer.
pub const LOW_HALF_SUFFIX: &str = ".low";

const CLK_LOCAL_MEM_FENCE: i64 = 1;

impl<'m> Importer<'_, 'm> {
    pub(super) fn call(&mut self, b: &mut Builder, call: llvm::Value<'m>) -> Result<ValueList> {
        let Some(callee) = call.callee() else {
            return unsupported("assembly, or a call that does not match its function");
        };
        let name = callee.name();
        let parts = if name.starts_with("llvm.") {
            Some(self.intrinsic(b, call, &name)?)
        } else if name == "printf" && !call.args().is_empty() {
            Some(self.printf(b, call)?)
        } else if let Some(name) = name.strip_prefix("__cruller_") {
            self.libocl_intrinsic(b, call, name)?
        } else {
            self.image_call(b, call, &name)?
        };
        let undefined =
            || format!("calls the function '{}', which is not defined", source_name(&name));
        parts.ok_or_else(undefined)
    }

    fn libocl_intrinsic(
        &mut self,
        b: &mut Builder,
        call: llvm::Value<'m>,
        name: &str,
    ) -> Result<Option<ValueList>> {
        let args: ValueList =
            call.args().into_iter().map(|arg| self.scalar(b, arg)).collect::<Result<_>>()?;
        let result = match (name, &args[..]) {
            ("barrier" | "fence", &[flags]) => {
                // Images are in global memory. Flags that are not constant fence everything.
                let flags = b.values.as_signed(flags).unwrap_or(-1);
                let fences = Fences {
                    local: flags & CLK_LOCAL_MEM_FENCE != 0,
                    global: flags & !CLK_LOCAL_MEM_FENCE != 0,
                    device: false,
                    sub_group: false,
                };
                b.effect(if name == "barrier" { Op::Barrier(fences) } else { Op::Fence(fences) });
                return Ok(Some(ValueList::new()));
            }
            ("work_dim", []) => b.param(Type::I32, Param::WorkDim),
            ("mul_hi_s64", &[x, y]) => b.binary(BinaryOp::MulHiS, x, y),
            ("mul_hi_u64", &[x, y]) => b.binary(BinaryOp::MulHiU, x, y),
            ("half_to_float", &[bits]) => {
                let half = b.bitcast(Type::F16, bits);
                b.convert(Conversion::FloatResize, Type::F32, half)
            }
            ("float_to_half", &[x]) => {
                let half = b.convert(Conversion::FloatResize, Type::F16, x);
                b.bitcast(Type::I16, half)
            }
            (_, &[x])
                if name.starts_with("native_")
                    && let Some(op) = UnaryOp::from_name(name) =>
            {
                b.unary(op, x)
            }
            (_, &[axis]) => {
                let (name, ty) = (name.trim_end_matches(LOW_HALF_SUFFIX), lane_type(call.ty())?);
                let Some(value) = work_item(b, name, axis, ty) else { return Ok(None) };
                value
            }
            _ => return Ok(None),
        };
        Ok(Some(smallvec![result]))
    }
}

/// The answer of a work-item function, as a `ty`.
fn work_item(b: &mut Builder, name: &str, axis: Value, ty: Type) -> Option<Value> {
    let along = |b: &mut Builder, axis| {
        let (op, own_type) = match name {
            "global_id" => (Op::GlobalId(axis), Type::I64),
            "local_id" => (Op::LocalId(axis), Type::I32),
            "group_id" => (Op::GroupId(axis), Type::I32),
            "global_size" => (Op::Param(Param::GlobalSize(axis)), ty),
            "global_offset" => (Op::Param(Param::GlobalOffset(axis)), ty),
            "local_size" => (Op::Param(Param::LocalSize(axis)), ty),
            "num_groups" => (Op::Param(Param::NumGroups(axis)), ty),
            _ => return None,
        };
        let value = b.emit(own_type, op);
        Some(b.resize_unsigned(ty, value))
    };
    if let Some(&axis) = b.values.as_const(axis).and_then(|axis| Axis::ALL.get(axis as usize)) {
        return along(b, axis);
    }
    // libocl passes literals, but LLVM may put in their place a variable known to equal them.
    let mut result = along(b, Axis::X)?;
    for candidate in [Axis::Y, Axis::Z] {
        let is_it = b.compare_imm(cruller_ir::Condition::Eq, axis, candidate.index() as i64);
        let value = along(b, candidate)?;
        result = b.select(is_it, value, result);
    }
    Some(result)
}
