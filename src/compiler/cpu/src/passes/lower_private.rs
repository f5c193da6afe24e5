//! Makes every access to private memory one whole 32-bit word, the unit in which the lanes' memories
//! are interleaved.

use cruller_ir::BinaryOp::{And, Shl, ShrU};
use cruller_ir::{
    Builder, Function, MemoryAccess, Op, Rewrite, Space, Type, Value, ValueList, rewrite,
};

const POINTER: Type = Type::Ptr(Space::Private);

/// Runs the pass.
pub fn run(func: &mut Function) -> bool {
    rewrite(func, |b, inst| match &inst.op {
        Op::Load(access) if b.ty(access.ptr) == POINTER => {
            let ty = b.ty(inst.results[0]);
            let offsets = (0..inst.results.len() as u32).map(|index| index * ty.bytes());
            Rewrite::With(offsets.map(|offset| load(b, access, offset, ty)).collect())
        }
        Op::Store(access, values) if b.ty(access.ptr) == POINTER => {
            for (index, &value) in (0..).zip(values) {
                store(b, access, index * b.ty(value).bytes(), value);
            }
            Rewrite::With(ValueList::new())
        }
        _ => Rewrite::Keep,
    })
}

/// The word that holds the byte at `offset`, and that byte's first bit in it.
fn locate(b: &mut Builder, access: &MemoryAccess, offset: u32) -> (Value, Value) {
    if access.align >= 4 {
        let word = b.int(Type::I32, (offset & !3).into());
        return (b.ptr_add(access.ptr, word), b.int(Type::I32, (offset % 4 * 8).into()));
    }
    let (start, offset) = (b.bitcast(Type::I32, access.ptr), b.int(Type::I32, offset.into()));
    let address = b.add(start, offset);
    let (word, byte) = (b.binary_imm(And, address, !3), b.binary_imm(And, address, 3));
    (b.bitcast(POINTER, word), b.binary_imm(Shl, byte, 3))
}

fn load(b: &mut Builder, access: &MemoryAccess, offset: u32, ty: Type) -> Value {
    let (word, shift) = locate(b, access, offset);
    let bits = match ty.bytes() {
        4 => return b.load(ty, 1, word)[0],
        8 => {
            let halves = [offset, offset + 4].map(|offset| load(b, access, offset, Type::I32));
            let [low, high] = halves.map(|half| b.resize_unsigned(Type::I64, half));
            let high = b.binary_imm(Shl, high, 32);
            b.or(low, high)
        }
        _ => {
            let whole = b.load(Type::I32, 1, word)[0];
            let lowered = b.binary(ShrU, whole, shift);
            b.resize_unsigned(ty.as_int(), lowered)
        }
    };
    b.bitcast(ty, bits)
}

fn store(b: &mut Builder, access: &MemoryAccess, offset: u32, value: Value) {
    let (ty, (word, shift)) = (b.ty(value), locate(b, access, offset));
    let bits = b.bitcast(ty.as_int(), value);
    match ty.bytes() {
        4 => b.store(word, &[value]),
        8 => {
            let high = b.binary_imm(ShrU, bits, 32);
            for (offset, half) in [(offset, bits), (offset + 4, high)] {
                let half = b.resize_unsigned(Type::I32, half);
                store(b, access, offset, half);
            }
        }
        _ => {
            let (ones, bits) =
                (b.values.constant(Type::I32, ty.ones()), b.resize_unsigned(Type::I32, bits));
            let [field, new] = [ones, bits].map(|part| b.binary(Shl, part, shift));
            let (old, others) = (b.load(Type::I32, 1, word)[0], b.not(field));
            let kept = b.and(old, others);
            let merged = b.or(kept, new);
            b.store(word, &[merged]);
        }
    }
}
