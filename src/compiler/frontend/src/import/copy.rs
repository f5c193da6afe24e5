//! `memcpy`, `memmove` and `memset`.

use cruller_ir::{BinaryOp, Builder, Condition, Exit, Type, Value, ValueList};
use cruller_llvm as llvm;
use smallvec::smallvec;

use super::memory::{Address, to_integer, unit_type};
use super::{Importer, Result};

/// The most components that are moved without a loop.
const MAX_STRAIGHT: u64 = 32;
/// The components that one iteration moves.
const CHUNK: u64 = 4;

/// Where the bytes come from.
#[derive(Clone, Copy)]
enum Source {
    Copy(Address),
    /// An `I32` whose four bytes are equal.
    Fill(Value),
}

impl Source {
    fn align(self) -> u32 {
        match self {
            Self::Copy(from) => from.align(),
            Self::Fill(_) => 4,
        }
    }

    fn at(self, position: impl FnOnce(Address) -> Address) -> Self {
        match self {
            Self::Copy(from) => Self::Copy(position(from)),
            Self::Fill(_) => self,
        }
    }

    fn read(self, b: &mut Builder, unit: Type, count: usize) -> ValueList {
        match self {
            Self::Copy(from) => from.read(b, unit, count),
            Self::Fill(word) => smallvec![b.resize_unsigned(unit, word); count],
        }
    }
}

/// Copies `size` bytes with no loop.
pub fn straight(b: &mut Builder, to: Address, from: Address, size: u64) -> Result<()> {
    transfer(b, to, Source::Copy(from), 0..size)
}

/// Moves a range of bytes, reading all before writing any.
fn transfer(
    b: &mut Builder,
    to: Address,
    source: Source,
    mut bytes: std::ops::Range<u64>,
) -> Result<()> {
    let mut writes = Vec::new();
    let mut align = to.align().min(source.align());
    while !bytes.is_empty() {
        let unit = unit_type(align);
        let count = (bytes.end - bytes.start) / u64::from(unit.bytes());
        if count > 0 {
            let parts = source.at(|from| from.plus(b, bytes.start)).read(b, unit, count as usize);
            writes.push((bytes.start, parts));
            bytes.start += count * u64::from(unit.bytes());
        }
        align = unit.bytes() / 2;
    }
    writes.into_iter().try_for_each(|(offset, parts)| to.plus(b, offset).write(b, &parts))
}

/// Moves `size` bytes, a multiple of the power of two `step`, from the top if `backwards` holds.
fn repeat(
    b: &mut Builder,
    to: Address,
    source: Source,
    size: Value,
    step: u32,
    backwards: Value,
) -> Result<()> {
    let mut result = Ok(());
    b.block(&[], |b, done| {
        let is_empty = b.compare_imm(Condition::Eq, size, 0);
        b.exit_if(is_empty, |_| Exit::jump(done, &[]));
        let start = b.int(b.ty(size), 0);
        b.repeat(&[start], |b, again, moved| {
            let next = b.binary_imm(BinaryOp::Add, moved[0], step.into());
            let from_top = b.sub(size, next);
            let offset = b.select(backwards, from_top, moved[0]);
            let source = source.at(|from| from.plus_multiple(b, offset, step));
            let to = to.plus_multiple(b, offset, step);
            result = transfer(b, to, source, 0..step.into());
            let is_done = b.compare(Condition::Eq, next, size);
            b.exit_if(is_done, |_| Exit::jump(done, &[]));
            Exit::jump(again, &[next])
        })
    });
    result
}

impl<'m> Importer<'_, 'm> {
    /// A call of `llvm.NAME`, where `name` is `memcpy`, `memmove` or `memset`.
    pub(super) fn bulk_memory(
        &mut self,
        b: &mut Builder,
        call: llvm::Value<'m>,
        name: &str,
    ) -> Result<ValueList> {
        let manner = |index| (call.arg_alignment(index), !call.operand(3).is_zero());
        self.through(b, call.operand(0), manner(0), &[], &mut |this, b, to| {
            if name != "memset" {
                return this.through(b, call.operand(1), manner(1), &[], &mut |this, b, from| {
                    this.move_bytes(b, call, name, to, Source::Copy(from)).map(|()| smallvec![])
                });
            }
            let byte = this.scalar(b, call.operand(1))?;
            let byte = b.resize_unsigned(Type::I32, byte);
            let word = b.binary_imm(BinaryOp::Mul, byte, 0x0101_0101);
            this.move_bytes(b, call, name, to, Source::Fill(word)).map(|()| smallvec![])
        })
    }

    fn move_bytes(
        &mut self,
        b: &mut Builder,
        call: llvm::Value<'m>,
        name: &str,
        to: Address,
        source: Source,
    ) -> Result<()> {
        let unit = u64::from(unit_type(to.align().min(source.align())).bytes());
        let known_size = call.operand(2).as_int().and_then(|size| u32::try_from(size).ok());
        let from_argument = matches!(source, Source::Copy(Address::Argument { .. }));
        let known_size = known_size.map(u64::from);
        if let Some(size) = known_size.filter(|size| *size <= MAX_STRAIGHT * unit || from_argument)
        {
            return transfer(b, to, source, 0..size);
        }

        let mut backwards = b.int(Type::Bool, 0);
        if let ("memmove", Source::Copy(from)) = (name, source) {
            // Between different spaces, either direction is right.
            let [from, to] = [from, to].map(|address| to_integer(b, address.access().ptr));
            backwards = b.compare(Condition::LtU, from, to);
        }
        let Some(size) = known_size else {
            let size = self.scalar(b, call.operand(2))?;
            return repeat(b, to, source, size, 1, backwards);
        };
        // A move has no tail, which would have to go first in one direction and last in the other.
        let most = unit * CHUNK;
        let step = if name == "memmove" { most.min(1 << size.trailing_zeros()) } else { most };
        let whole = size - size % step;
        let ty = if whole <= i32::MAX as u64 { Type::I32 } else { Type::I64 };
        let bytes = b.values.constant(ty, whole);
        repeat(b, to, source, bytes, step as u32, backwards)?;
        transfer(b, to, source, whole..size)
    }
}
