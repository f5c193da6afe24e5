//! What `iga64` cannot check: Ivy Bridge, and Haswell's `dim` and nibble control. The numbers are
//! from Beignet's listings, which `scripts/listings` compares at length, and from Mesa's assembler.

use cruller_hw::Generation::{Gen7, Gen75};
use cruller_hw::eu::*;

use crate::random;

fn word(generation: cruller_hw::Generation, inst: &Inst) -> u128 {
    let code = encode(generation, inst).unwrap();
    assert_eq!(decode(generation, &code), Ok((*inst, Inst::BYTES)));
    u128::from_le_bytes(code)
}

fn move_double(exec_size: ExecSize, src: impl Into<Src>) -> Inst {
    let dst = Dst::new(Grf(4), Type::DF, 1);
    Inst::new(exec_size, Op::Alu(Alu::new(AluOp::Mov, dst, Sources::One([src.into()]))))
}

#[test]
fn arithmetic_and_messages_are_encoded_as_on_haswell() {
    let sample = random::instructions(Gen75, 4000);
    let code = assemble(Gen75, &sample).unwrap();
    assert!(assemble(Gen7, &sample).unwrap() == code);
    assert!(crate::insts(Gen7, &code) == sample);
}

#[test]
fn jmpi_counts_qwords_from_the_next_instruction_until_haswell_counts_bytes() {
    let jump = |bytes| Inst::new(ExecSize::Simd1, Op::Jump(Target::Offset(bytes)));
    assert_eq!(word(Gen7, &jump(296)) >> 96, 35);
    assert_eq!(word(Gen7, &jump(-16)) >> 96, 0xFFFC);
    assert_eq!(word(Gen75, &jump(296)) >> 96, 280);
}

#[test]
fn a_branch_counts_qwords_from_itself() {
    let branch = Branch { op: BranchOp::If, jip: 32, uip: Some(832), branch_control: false };
    assert_eq!(word(Gen7, &Inst::new(ExecSize::Simd16, Op::Branch(branch))) >> 96, 104 << 16 | 4);
}

#[test]
fn the_nibble_control_is_bit_47() {
    let first = move_double(ExecSize::Simd4, RegSrc::new(Grf(2), Type::DF, Region::new(4, 4, 1)));
    for generation in [Gen7, Gen75] {
        let at = |channel_offset| word(generation, &Inst { channel_offset, ..first });
        assert_eq!([at(4) ^ at(0), at(12) ^ at(4)], [1 << 47, 1 << 12]);
    }
}

#[test]
fn only_haswell_has_dim() {
    let inst = Inst { no_mask: true, ..move_double(ExecSize::Simd1, Imm::DF(6f64.to_bits())) };
    assert_eq!(word(Gen75, &inst), u128::from(6f64.to_bits()) << 64 | 0x2080_73F9_0000_020A);
    assert!(encode(Gen7, &inst).is_err());
    assert!(decode(Gen7, &word(Gen75, &inst).to_le_bytes()).is_err());
}
