//! `printf`, which leaves a record in the buffer that [`cruller_binary::printf`] describes.

use cruller_binary::Param;
use cruller_binary::printf::{CAPACITY, END, Kind, RESERVED, Tag};
use cruller_ir::{AtomicOp, Builder, Condition, Exit, Op, Space, Type, Value, ValueList};
use cruller_llvm as llvm;
use smallvec::smallvec;

use super::memory::{Address, to_integer};
use super::types::{Piece, lane_type, repack};
use super::{Importer, Result};

impl<'m> Importer<'_, 'm> {
    pub(super) fn printf(&mut self, b: &mut Builder, call: llvm::Value<'m>) -> Result<ValueList> {
        let args = call.args();
        let format = self.scalar(b, args[0])?;
        let format = offset_in_constants(b, format);
        let mut words =
            vec![b.resize_unsigned(Type::I32, format), b.int(Type::I32, args.len() as i64 - 1)];
        for &arg in &args[1..] {
            let mut parts = self.get(b, arg)?;
            let kind = match lane_type(arg.ty())? {
                Type::Ptr(Space::Constant) => {
                    parts = smallvec![to_integer(b, parts[0]), offset_in_constants(b, parts[0])];
                    Kind::Constant
                }
                ty if ty.is_float() => Kind::Float,
                _ => Kind::Int,
            };
            let tag = Tag { kind, bits: b.ty(parts[0]).bits() as u8, count: parts.len() as u8 };
            words.push(b.int(Type::I32, tag.to_word().into()));
            for part in parts {
                let own = Piece::from(b.ty(part));
                let padded = [Piece::from(Type::I32); 2];
                words.extend(repack(b, &[part], &[own], &padded[..own.bits.div_ceil(32) as usize]));
            }
        }
        append(b, &words)
    }
}

fn offset_in_constants(b: &mut Builder, pointer: Value) -> Value {
    let start = b.param(Type::Ptr(Space::Constant), Param::ConstantData);
    let [pointer, start] = [pointer, start].map(|it| to_integer(b, it));
    b.sub(pointer, start)
}

/// Adds a record to the buffer if it fits, and gives `printf`'s result.
fn append(b: &mut Builder, words: &[Value]) -> Result<ValueList> {
    let buffer = b.param(Type::Ptr(Space::Global), Param::PrintfBuffer);
    let buffer = Address::memory(buffer, 4, false);
    let update = |b: &mut Builder, op, field: usize, value| {
        let ptr = buffer.plus(b, field as u64).access().ptr;
        b.emit(Type::I32, Op::Atomic(op, ptr, value))
    };
    let size = b.int(Type::I32, 4 * words.len() as i64);
    let start = update(b, AtomicOp::Add, RESERVED, size);
    let end = b.add(start, size);
    let capacity = buffer.plus(b, CAPACITY as u64).read(b, Type::I32, 1)[0];
    let is_full = b.compare(Condition::LtU, capacity, end);
    let mut written = Ok(());
    let status = b.block(&[Type::I32], |b, done| {
        b.exit_if(is_full, |b| {
            // Otherwise the count would wrap round in the end, and seem to leave room again.
            update(b, AtomicOp::MinU, RESERVED, capacity);
            Exit::jump(done, &[b.int(Type::I32, -1)])
        });
        written = buffer.plus_multiple(b, start, 4).write(b, words);
        update(b, AtomicOp::MaxU, END, end);
        Exit::jump(done, &[b.int(Type::I32, 0)])
    });
    written.map(|()| status)
}
