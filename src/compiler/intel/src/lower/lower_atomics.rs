//! Makes 64-bit atomics in local memory from a lock, as Intel's compiler does: there is no message
//! for them.
//!
//! A group has one lock, after the kernel's own variables. A volatile access to 64 bits takes it
//! too, since that may be an atomic load or store.

use cruller_binary::gen_code::has_int64_atomics;
use cruller_hw::device::Platform;
use cruller_ir::Type::{I32, I64};
use cruller_ir::{
    AtomicOp, BinaryOp, Builder, CompileError, Condition, Exit, Fences, Function, Inst,
    MemoryAccess, Op, Rewrite, Space, Type, Value, ValueList, Values, rewrite,
};
use smallvec::smallvec;

const LOCAL: Type = Type::Ptr(Space::Local);

/// The address of `inst`, if it may be an atomic operation on 64 bits, and whether it is an update.
pub fn wide_atomic(values: &Values, inst: &Inst) -> Option<(Value, bool)> {
    let (ptr, components, updates) = match inst.op {
        Op::Atomic(_, ptr, _) | Op::CompareExchange { ptr, .. } => (ptr, &inst.results, true),
        Op::Load(access) if access.volatile => (access.ptr, &inst.results, false),
        Op::Store(access, ref stored) if access.volatile => (access.ptr, stored, false),
        _ => return None,
    };
    matches!(components[..], [only] if values.ty(only).bits() == 64).then_some((ptr, updates))
}

/// Runs the pass.
pub fn run(func: &mut Function, platform: &Platform) -> Result<bool, CompileError> {
    let (mut updates, mut updates_local) = (false, false);
    func.body.for_each_inst(&mut |inst| {
        if let Some((ptr, true)) = wide_atomic(&func.values, inst) {
            updates = true;
            updates_local |= func.values.ty(ptr) == LOCAL;
        }
    });
    if updates && !has_int64_atomics(platform) {
        return Err(CompileError::Unsupported("the device has no 64-bit atomics".into()));
    }
    if !updates_local {
        return Ok(false);
    }
    let offset = u64::from(func.signature.local_bytes).next_multiple_of(4);
    func.signature.local_bytes = u32::try_from(offset + 4).unwrap_or(u32::MAX);
    let lock = func.values.constant(LOCAL, offset);
    rewrite(func, |b, inst| match wide_atomic(b.values, inst) {
        Some((ptr, _)) if b.ty(ptr) == LOCAL => Rewrite::With(locked(b, lock, inst)),
        _ => Rewrite::Keep,
    });

    let mut b = Builder::new(&mut func.values);
    let free = b.int(I32, 0);
    b.store(lock, &[free]);
    b.effect(Op::Barrier(Fences { local: true, ..Fences::default() }));
    func.body.stmts.splice(..0, b.stmts);
    Ok(true)
}

/// Does `inst` under the lock. The lane that gets it lets go before the others try again.
fn locked(b: &mut Builder, lock: Value, inst: &Inst) -> ValueList {
    let types: Vec<_> = inst.results.iter().map(|&result| b.ty(result)).collect();
    let [free, taken] = [0, 1].map(|state| b.int(I32, state));
    b.block(&types, |b, done| {
        b.repeat(&[], |b, again, _| {
            let state = b.emit(I32, Op::CompareExchange { ptr: lock, expected: free, new: taken });
            let has_lock = b.compare(Condition::Eq, state, free);
            b.exit_if(has_lock, |b| {
                let results = unguarded(b, &inst.op, &types);
                b.emit(I32, Op::Atomic(AtomicOp::Exchange, lock, free));
                Exit::jump(done, &results)
            });
            Exit::jump(again, &[])
        })
    })
}

/// Does `op`, whose results have `types`, with volatile loads and stores.
fn unguarded(b: &mut Builder, op: &Op, types: &[Type]) -> ValueList {
    let (Op::Atomic(_, ptr, new) | Op::CompareExchange { ptr, new, .. }) = *op else {
        return b.emit_many(types.first().copied().unwrap_or(I64), types.len(), op.clone());
    };
    let access = MemoryAccess { ptr, align: 8, volatile: true };
    let old = b.emit(I64, Op::Load(access));
    let new = match *op {
        Op::Atomic(op, ..) => arithmetic(op).map_or(new, |op| b.binary(op, old, new)),
        Op::CompareExchange { expected, .. } => {
            let matches = b.compare(Condition::Eq, old, expected);
            b.select(matches, new, old)
        }
        _ => unreachable!("it is an update"),
    };
    b.effect(Op::Store(access, smallvec![new]));
    smallvec![old]
}

fn arithmetic(op: AtomicOp) -> Option<BinaryOp> {
    Some(match op {
        AtomicOp::Add => BinaryOp::Add,
        AtomicOp::Sub => BinaryOp::Sub,
        AtomicOp::And => BinaryOp::And,
        AtomicOp::Or => BinaryOp::Or,
        AtomicOp::Xor => BinaryOp::Xor,
        AtomicOp::MinS => BinaryOp::MinS,
        AtomicOp::MinU => BinaryOp::MinU,
        AtomicOp::MaxS => BinaryOp::MaxS,
        AtomicOp::MaxU => BinaryOp::MaxU,
        AtomicOp::Exchange => return None,
    })
}
