//! Atomic updates. They are relaxed: libocl and the SPIR-V reader state an order with fences.

use cruller_ir::{AtomicOp, BinaryOp, Builder, Condition, Op, Space, Type, Value, ValueList};
use cruller_llvm::sys::LLVMAtomicRMWBinOp as Update;
use cruller_llvm::{self as llvm, Shape};
use smallvec::smallvec;

use super::types::lane_type;
use super::{Importer, Result, unsupported};

impl<'m> Importer<'_, 'm> {
    pub(super) fn atomic_update(
        &mut self,
        b: &mut Builder,
        inst: llvm::Value<'m>,
    ) -> Result<Value> {
        let (op, plain) = match inst.atomic_op() {
            Update::LLVMAtomicRMWBinOpXchg => (AtomicOp::Exchange, None),
            Update::LLVMAtomicRMWBinOpAdd => (AtomicOp::Add, Some(BinaryOp::Add)),
            Update::LLVMAtomicRMWBinOpSub => (AtomicOp::Sub, Some(BinaryOp::Sub)),
            Update::LLVMAtomicRMWBinOpAnd => (AtomicOp::And, Some(BinaryOp::And)),
            Update::LLVMAtomicRMWBinOpOr => (AtomicOp::Or, Some(BinaryOp::Or)),
            Update::LLVMAtomicRMWBinOpXor => (AtomicOp::Xor, Some(BinaryOp::Xor)),
            Update::LLVMAtomicRMWBinOpMax => (AtomicOp::MaxS, Some(BinaryOp::MaxS)),
            Update::LLVMAtomicRMWBinOpMin => (AtomicOp::MinS, Some(BinaryOp::MinS)),
            Update::LLVMAtomicRMWBinOpUMax => (AtomicOp::MaxU, Some(BinaryOp::MaxU)),
            Update::LLVMAtomicRMWBinOpUMin => (AtomicOp::MinU, Some(BinaryOp::MinU)),
            _ => return unsupported(format_args!("the atomic operation '{inst}'")),
        };
        let value = self.atomic_operand(b, inst.operand(1))?;
        let old = self.atomically(
            b,
            inst.operand(0),
            b.ty(value),
            |ptr| Op::Atomic(op, ptr, value),
            |b, old| plain.map_or(value, |op| b.binary(op, old, value)),
        )?;
        Ok(b.bitcast(lane_type(inst.ty())?, old))
    }

    pub(super) fn compare_exchange(
        &mut self,
        b: &mut Builder,
        inst: llvm::Value<'m>,
    ) -> Result<ValueList> {
        let expected = self.atomic_operand(b, inst.operand(1))?;
        let new = self.atomic_operand(b, inst.operand(2))?;
        let old = self.atomically(
            b,
            inst.operand(0),
            b.ty(new),
            |ptr| Op::CompareExchange { ptr, expected, new },
            |b, old| {
                let matches = b.compare(Condition::Eq, old, expected);
                b.select(matches, new, old)
            },
        )?;
        Ok(smallvec![old, b.compare(Condition::Eq, old, expected)])
    }

    /// A value that an atomic instruction takes, as an integer.
    fn atomic_operand(&mut self, b: &mut Builder, operand: llvm::Value<'m>) -> Result<Value> {
        let ty = match operand.ty().shape() {
            Shape::Int(32) | Shape::Float(32) => Type::I32,
            Shape::Int(64) | Shape::Float(64) if self.settings.has_int64_atomics => Type::I64,
            _ => return unsupported(format_args!("an atomic operation on {}", operand.ty())),
        };
        let value = self.scalar(b, operand)?;
        Ok(b.bitcast(ty, value))
    }

    /// Runs `shared` on the `ty` at `pointer`, and gives what it held. Nothing else can reach
    /// private memory, so there the result of `private` is simply stored.
    fn atomically(
        &mut self,
        b: &mut Builder,
        pointer: llvm::Value<'m>,
        ty: Type,
        shared: impl Fn(Value) -> Op,
        private: impl Fn(&mut Builder, Value) -> Value,
    ) -> Result<Value> {
        let old = self.through(b, pointer, (ty.bytes(), false), &[ty], &mut |_, b, address| {
            let ptr = address.access().ptr;
            if matches!(b.ty(ptr), Type::Ptr(Space::Global | Space::Local)) {
                return Ok(smallvec![b.emit(ty, shared(ptr))]);
            }
            let old = address.read(b, ty, 1);
            let new = private(b, old[0]);
            address.write(b, &[new]).map(|()| old)
        })?;
        Ok(old[0])
    }
}
