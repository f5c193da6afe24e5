//! Calls: those of libocl's `intrinsics.h` here, and the other kinds in their own modules.

use cruller_binary::{Axis, Param, WholeQuery};
use cruller_ir::{
    BinaryOp, Builder, Conversion, Fences, Op, Space, Type, UnaryOp, Value, ValueList,
};
use cruller_llvm as llvm;
use smallvec::smallvec;

use super::generic::NARROWING_FUNCTIONS;
use super::types::lane_type;
use super::{Importer, Result, unsupported};
use crate::{source_name, unmangled};

/// Ends the name of a work-item function that gives only the low 32 bits of its answer.
pub const LOW_HALF_SUFFIX: &str = ".low";

// The flags of a fence: `CLK_*_MEM_FENCE`, and libocl's own. Images are in global memory.
const LOCAL_FENCE: i64 = 1;
const GLOBAL_OR_IMAGE_FENCE: i64 = 2 | 4;
const DEVICE_FENCE: i64 = 0x100;
const SUB_GROUP_FENCE: i64 = 0x200;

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
        } else if let Some(name) = unmangled(&name).and_then(|it| it.0.strip_prefix("__cruller_")) {
            self.block_call(b, call, name)?
        } else if let Some(&(_, space)) = NARROWING_FUNCTIONS.iter().find(|it| it.0 == name)
            && let [generic] = call.args()[..]
        {
            Some(smallvec![self.narrow_pointer(b, generic, space)?])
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
                // Flags that are not constant fence everything.
                let flags = b.values.as_signed(flags).unwrap_or(-1);
                let fences = Fences {
                    local: flags & LOCAL_FENCE != 0,
                    global: flags & GLOBAL_OR_IMAGE_FENCE != 0,
                    device: flags & DEVICE_FENCE != 0,
                    sub_group: flags & SUB_GROUP_FENCE != 0 && name == "fence",
                };
                b.effect(if name == "barrier" { Op::Barrier(fences) } else { Op::Fence(fences) });
                return Ok(Some(ValueList::new()));
            }
            (_, &[handle]) if name.starts_with("as_") => handle,
            ("ledger", []) if !self.settings.has_device_enqueue => {
                return unsupported("a queue on the device");
            }
            ("ledger", []) => b.param(Type::Ptr(Space::Global), Param::Ledger),
            ("avoids_minus_one", []) => b.int(Type::Bool, 0),
            ("launch_number", []) => b.param(Type::I32, Param::LaunchNumber),
            ("work_dim", []) => b.param(Type::I32, Param::WorkDim),
            ("sub_group_size", []) => b.emit(Type::I32, Op::SubGroupSize),
            ("sub_group_lane", []) => b.emit(Type::I32, Op::SubGroupLane),
            ("shuffle", &[x, lane]) => b.emit(Type::I32, Op::Shuffle(x, lane)),
            ("lane_of_eight", &[lane]) => lane,
            ("ballot", &[holds]) => b.emit(Type::I32, Op::Ballot(holds)),
            ("mul_hi_s64", &[x, y]) => b.binary(BinaryOp::MulHiS, x, y),
            ("mul_hi_u64", &[x, y]) => b.binary(BinaryOp::MulHiU, x, y),
            ("saturate_to_int", &[x]) => b.convert(Conversion::FloatToSigned, Type::I32, x),
            ("saturate_to_uint", &[x]) => b.convert(Conversion::FloatToUnsigned, Type::I32, x),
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
                let is_part = self.signature.allows_uneven_groups;
                let Some(value) = work_item(b, name, axis, ty, is_part) else { return Ok(None) };
                value
            }
            _ => return Ok(None),
        };
        Ok(Some(smallvec![result]))
    }
}

/// The answer of a work-item function, as a `ty`. With `is_part`, the launch may be only one of
/// those that the application's range was cut into.
fn work_item(b: &mut Builder, name: &str, axis: Value, ty: Type, is_part: bool) -> Option<Value> {
    let along = |b: &mut Builder, axis| {
        let whole = |query, own| Op::Param(if is_part { Param::Whole(query, axis) } else { own });
        let (op, own_type) = match name {
            "global_id" => (Op::GlobalId(axis), Type::I64),
            "local_id" => (Op::LocalId(axis), Type::I32),
            "group_id" => (Op::GroupId(axis), Type::I32),
            "global_size" => (whole(WholeQuery::Size, Param::GlobalSize(axis)), ty),
            "global_offset" => (whole(WholeQuery::Offset, Param::GlobalOffset(axis)), ty),
            "local_size" => (Op::Param(Param::LocalSize(axis)), ty),
            "enqueued_local_size" => (whole(WholeQuery::LocalSize, Param::LocalSize(axis)), ty),
            "num_groups" => (whole(WholeQuery::Groups, Param::NumGroups(axis)), ty),
            _ => return None,
        };
        let mut value = b.emit(own_type, op);
        if name == "group_id" && is_part {
            let first = b.param(own_type, Param::Whole(WholeQuery::FirstGroup, axis));
            value = b.add(value, first);
        }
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
