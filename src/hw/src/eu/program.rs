//! Whole kernels: laying instructions out, and listing them.

use std::collections::BTreeSet;

use super::{
    DecodeError, Descriptor, EncodeError, Inst, Op, Send, Target, compact, decode, encode,
};
use crate::Generation;
use crate::message::MessageDescriptor;

/// An instruction that could not be encoded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{error}: {inst}")]
pub struct AssembleError {
    /// The instruction.
    pub inst: Inst,
    /// What is wrong with it.
    pub error: EncodeError,
}

/// Bytes that could not be decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("at offset {offset:#x}: {error}")]
pub struct DisassembleError {
    /// Where they start.
    pub offset: usize,
    /// What is wrong with them.
    pub error: DecodeError,
}

/// The machine code of `insts`, compacted where possible.
///
/// Their jump distances count [`Inst::BYTES`] for every instruction, and are corrected here.
/// Distances held in registers, and those of `calla`, are not.
pub fn assemble(generation: Generation, insts: &[Inst]) -> Result<Vec<u8>, AssembleError> {
    let encode = |inst: &Inst| {
        encode(generation, inst).map_err(|error| AssembleError { inst: *inst, error })
    };
    let mut code = Vec::with_capacity(insts.len() * Inst::BYTES);
    let mut starts = Vec::with_capacity(insts.len() + 1);
    for inst in insts {
        starts.push(code.len());
        // A jump that is too far as given may be near enough once the code is compacted.
        let is_jump = distances(&mut { inst.op })[0].is_some();
        let full = if is_jump { [0; Inst::BYTES] } else { encode(inst)? };
        let compact = || compact::compact(generation, u128::from_le_bytes(full));
        match may_compact(inst).then(compact).flatten() {
            Some(compact) => code.extend(compact.to_le_bytes()),
            None => code.extend(full),
        }
    }
    starts.push(code.len());

    for (index, inst) in insts.iter().enumerate() {
        let mut moved = *inst;
        for distance in distances(&mut moved.op).into_iter().flatten() {
            let stray = AssembleError { inst: *inst, error: EncodeError("a jump to nowhere") };
            let target = index
                .checked_add_signed(*distance as isize / Inst::BYTES as isize)
                .filter(|_| *distance % Inst::BYTES as i32 == 0)
                .and_then(|target| starts.get(target))
                .ok_or(stray)?;
            *distance = target.wrapping_sub(starts[index]) as i32;
        }
        if distances(&mut moved.op)[0].is_some() {
            code[starts[index]..][..Inst::BYTES].copy_from_slice(&encode(&moved)?);
        }
    }
    Ok(code)
}

/// Each instruction of `code`, with its offset.
pub fn decode_all(
    generation: Generation,
    code: &[u8],
) -> Result<Vec<(usize, Inst)>, DisassembleError> {
    let mut insts = Vec::new();
    let mut offset = 0;
    while offset < code.len() {
        let (inst, size) = decode(generation, &code[offset..])
            .map_err(|error| DisassembleError { offset, error })?;
        insts.push((offset, inst));
        offset += size;
    }
    Ok(insts)
}

/// A listing of `code` that `iga64` can assemble. A label is named after its offset, and a
/// comment says what each known message asks.
pub fn disassemble(generation: Generation, code: &[u8]) -> Result<String, DisassembleError> {
    let insts = decode_all(generation, code)?;
    let mut labels = BTreeSet::new();
    for &(offset, mut inst) in &insts {
        let distances = distances(&mut inst.op).into_iter().flatten();
        labels.extend(distances.map(|distance| offset as i64 + i64::from(*distance)));
    }
    let label = |offset: usize| labels.contains(&(offset as i64)).then(|| format!("L{offset}:\n"));
    let mut text = String::new();
    for (offset, inst) in &insts {
        text.extend(label(*offset));
        text += &inst.listed(generation, *offset).to_string();
        if let Op::Send(Send { sfid, descriptor: Descriptor::Imm(bits), .. }) = inst.op
            && let Ok(descriptor) = MessageDescriptor::decode(generation, sfid, bits)
        {
            text += &format!(" // {:?}", descriptor.message);
        }
        text.push('\n');
    }
    text.extend(label(code.len()));
    Ok(text)
}

/// Only arithmetic is compacted, so that correcting a jump never changes a size.
fn may_compact(inst: &Inst) -> bool {
    match inst.op {
        Op::Alu(alu) => alu.sources.iter().all(|src| !src.is_wide_immediate()),
        Op::Math { .. } => true,
        _ => false,
    }
}

/// The distances in `op` that count from the instruction itself.
fn distances(op: &mut Op) -> [Option<&mut i32>; 2] {
    match op {
        Op::Branch(branch) => [Some(&mut branch.jip), branch.uip.as_mut()],
        Op::Jump(Target::Offset(distance))
        | Op::Call { target: Target::Offset(distance), absolute: false, .. } => {
            [Some(distance), None]
        }
        _ => [None, None],
    }
}
