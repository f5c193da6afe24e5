//! A module as a list of instructions.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use spirv::{Decoration, MAGIC_NUMBER, Op};

use crate::{Id, Result, error, require};

/// The reader takes SPIR-V from 1.0 to 1 point this.
pub const LATEST_MINOR_VERSION: u32 = 6;

const HEADER_WORDS: usize = 5;

/// A module whose outline is sound: a header, whole instructions and whole functions.
pub struct Module {
    words: Vec<u32>,
    /// Each instruction, with the place of its operands in `words`.
    instructions: Vec<(Op, Range<usize>)>,
}

/// One instruction.
#[derive(Clone, Copy)]
pub(crate) struct Instruction<'a> {
    pub op: Op,
    pub operands: Words<'a>,
    /// The index of its first word in the module.
    pub position: usize,
}

/// The operands of an instruction that have not been read yet.
#[derive(Clone, Copy)]
pub(crate) struct Words<'a>(pub &'a [u32]);

impl Module {
    /// Splits `bytes`, which may be in either byte order, into instructions.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let (words, rest) = bytes.as_chunks();
        let read = match words.first() {
            Some(&first) if first == MAGIC_NUMBER.to_le_bytes() => u32::from_le_bytes,
            Some(&first) if first == MAGIC_NUMBER.to_be_bytes() => u32::from_be_bytes,
            _ => return Err(error("it does not start with SPIR-V's magic number")),
        };
        require(rest.is_empty() && words.len() >= HEADER_WORDS, "it is cut short")?;
        let words: Vec<_> = words.iter().map(|&word| read(word)).collect();
        let [_, major, minor, _] = words[1].to_be_bytes().map(u32::from);
        if major != 1 || minor > LATEST_MINOR_VERSION {
            return Err(error(format!(
                "its version is {major}.{minor}, and the device has 1.0 to 1.{LATEST_MINOR_VERSION}"
            )));
        }

        let mut instructions = Vec::new();
        let mut start = HEADER_WORDS;
        while let Some(&first) = words.get(start) {
            let end = start + (first >> 16) as usize;
            let op = Op::from_u32(first & 0xffff).filter(|_| end > start && end <= words.len());
            let op = op.ok_or_else(|| error(format!("word {start} starts no instruction")))?;
            instructions.push((op, start + 1..end));
            start = end;
        }
        let count = |wanted| instructions.iter().filter(|(op, _)| *op == wanted).count();
        require(count(Op::MemoryModel) == 1, "it needs exactly one OpMemoryModel")?;
        require(count(Op::Function) == count(Op::FunctionEnd), "a function has no end")?;
        Ok(Self { words, instructions })
    }

    pub(crate) fn instructions(&self) -> impl Iterator<Item = Instruction<'_>> {
        self.instructions.iter().map(|(op, operands)| Instruction {
            op: *op,
            operands: Words(&self.words[operands.clone()]),
            position: operands.start - 1,
        })
    }

    /// The size in bytes of each specialisation constant, by its `SpecId`.
    pub fn specialisation_sizes(&self) -> BTreeMap<u32, usize> {
        let mut spec_ids = FxHashMap::<Id, u32>::default();
        let mut type_sizes = FxHashMap::<Id, usize>::default();
        let mut sizes = BTreeMap::new();
        for Instruction { op, operands, .. } in self.instructions() {
            match (op, operands.0) {
                (Op::Decorate, &[id, kind, spec_id]) if kind == Decoration::SpecId as u32 => {
                    spec_ids.insert(id, spec_id);
                }
                (Op::GroupDecorate, [group, ids @ ..])
                    if let Some(&spec_id) = spec_ids.get(group) =>
                {
                    spec_ids.extend(ids.iter().map(|&id| (id, spec_id)));
                }
                (Op::TypeBool, &[id]) => type_sizes.extend([(id, 1)]),
                (Op::TypeInt | Op::TypeFloat, &[id, bits @ (8 | 16 | 32 | 64), ..]) => {
                    type_sizes.insert(id, bits as usize / 8);
                }
                (Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse, [ty, id, ..]) => {
                    sizes.extend(spec_ids.get(id).copied().zip(type_sizes.get(ty).copied()));
                }
                _ => {}
            }
        }
        sizes
    }
}

impl<'a> Words<'a> {
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    pub fn optional(&mut self) -> Option<u32> {
        self.0.split_off_first().copied()
    }

    pub fn word(&mut self) -> Result<u32> {
        self.optional().ok_or_else(|| error("an operand is missing"))
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u32; N]> {
        let mut words = [0; N];
        for word in &mut words {
            *word = self.word()?;
        }
        Ok(words)
    }

    pub fn rest(&mut self) -> &'a [u32] {
        std::mem::take(&mut self.0)
    }

    /// A member of the enumeration that `decode` knows.
    pub fn named<T>(&mut self, decode: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.word()?;
        decode(word).ok_or_else(|| error(format!("the operand {word} has no meaning here")))
    }

    /// A literal number of a type that has so many bits.
    pub fn number(&mut self, bits: u32) -> Result<u64> {
        let low = u64::from(self.word()?);
        Ok(if bits > 32 { low | u64::from(self.word()?) << 32 } else { low })
    }

    pub fn string(&mut self) -> Result<String> {
        let bytes = self.0.iter().flat_map(|word| word.to_le_bytes());
        let bytes: Vec<_> = bytes.take_while(|&byte| byte != 0).collect();
        self.0 = self.0.get(bytes.len() / 4 + 1..).ok_or_else(|| error("a string has no end"))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}
