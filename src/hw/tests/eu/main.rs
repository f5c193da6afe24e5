//! The EU encoding against Intel's assembler, `iga64`, and against itself.

mod agreement;
mod iga;
mod ivy_bridge;
mod random;

use cruller_hw::Generation::{self, Gen7, Gen8, Gen9, Gen75};
use cruller_hw::eu::{self, *};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

fn insts(generation: Generation, code: &[u8]) -> Vec<Inst> {
    decode_all(generation, code).unwrap().into_iter().map(|(_, inst)| inst).collect()
}

fn add(dst: Dst, a: impl Into<Src>, b: impl Into<Src>) -> Inst {
    Inst::new(
        ExecSize::Simd8,
        Op::Alu(Alu::new(AluOp::Add, dst, Sources::Two([a.into(), b.into()]))),
    )
}

#[test]
fn operands_mean_what_the_text_says() {
    let code = iga::assemble(Gen9, "(W&~f1.0) add (8|M8) r3.2<2>:w -r[a0.1,-2]<4,1>:b 7:uw", &[]);
    let region = Region::Rows { width: 4, horizontal: 1 };
    let indirect = RegSrc::new(Place::Indirect { word: 1, offset: -2 }, Type::B, region);
    let expected = Inst {
        channel_offset: 8,
        no_mask: true,
        predicate: Some(Predicate { invert: true, ..Predicate::new(Flag::F1_0) }),
        ..add(Dst::new(Grf(3).at(4), Type::W, 2), RegSrc { negate: true, ..indirect }, Imm::UW(7))
    };
    assert_eq!(insts(Gen9, &code), [expected]);
}

#[test]
fn vector_immediates_expand() {
    let values = |imm: Imm| [0, 1, 2, 3].map(|channel| imm.channel_bits(channel));
    assert_eq!(values(Imm::UV(0xF870)), [0, 7, 8, 15]);
    assert_eq!(values(Imm::V(0xF870)), [0, 7, 0xFFF8, 0xFFFF]);
    let floats = [-0.0f32, 1.0, 31.0, -0.1328125].map(|value| value.to_bits().into());
    assert_eq!(values(Imm::VF(0x817F_3080)), floats);
}

#[test]
fn what_does_not_fit_is_refused() {
    let (dst, src) = (Dst::new(Grf(1), Type::D, 1), RegSrc::new(Grf(2), Type::D, Region::SCALAR));
    let indirect = Place::Indirect { word: 0, offset: 512 };
    assert!(encode(Gen9, &add(dst, src, src)).is_ok());
    for inst in [
        add(dst, Imm::D(1), src),
        add(dst, src, Imm::Q(1)),
        add(Dst::new(Grf(128), Type::D, 1), src, src),
        add(Dst::new(Grf(1), Type::D, 3), src, src),
        add(dst, RegSrc { region: Region::new(8, 32, 1), ..src }, src),
        add(dst, RegSrc { place: indirect, ..src }, src),
        add(dst, RegSrc { place: Arf::Flag(2).into(), ..src }, src),
        Inst { channel_offset: 2, ..add(dst, src, src) },
    ] {
        assert!(encode(Gen9, &inst).is_err(), "{inst}");
    }
    let stray = Inst::new(ExecSize::Simd1, Op::Jump(Target::Offset(32)));
    assert!(assemble(Gen9, &[stray]).is_err());
}

#[test]
fn gen8_has_no_split_send() {
    let code = iga::assemble(Gen9, "sends (16|M0) null r4 r8 0x8C 0x04025E00", &[]);
    assert!(decode(Gen8, &code).is_err());
    assert!(encode(Gen8, &insts(Gen9, &code)[0]).is_err());
    assert_eq!(decode(Gen9, &code[..15]), Err(DecodeError::Truncated));
}

#[test]
fn what_came_with_gen8_is_refused_before() {
    for text in [
        "mov (8|M0) r3.0<1>:uq r4.0<8;8,1>:ud",
        "mov (8|M0) r3.0<1>:f 0x3C01:hf",
        "mov (8|M0) r3.0<1>:f r[a0.8]<4;4,1>:f",
        "(f0.0) mov (4|M0) r3.0<1>:df 0.1:df",
        "csel (8|M0) (gt)f0.0 r3.0<1>:f r4.0<2;1>:f r5.0<2;1>:f r6.0<1>:f",
        "math.rsqtm (4|M0) (eo)f0.1 r10.mme1:df r4.nomme:df",
        "L0:\njoin (16|M0) L0",
    ] {
        let inst = insts(Gen8, &iga::assemble(Gen8, text, &[]))[0];
        assert!(encode(Gen8, &inst).is_ok(), "{text}");
        assert!(encode(Gen75, &inst).is_err() && encode(Gen7, &inst).is_err(), "{text}");
    }
}

#[test]
fn a_jump_must_fit_its_field() {
    let jump = |bytes| Inst::new(ExecSize::Simd1, Op::Jump(Target::Offset(bytes)));
    let branch = |jip| {
        let branch = Branch { op: BranchOp::While, jip, uip: None, branch_control: false };
        Inst::new(ExecSize::Simd8, Op::Branch(branch))
    };
    let reach = 8 << 15;
    let fits = |inst| [Gen7, Gen75, Gen8].map(|generation| encode(generation, &inst).is_ok());
    assert_eq!(fits(branch(-reach)), [true; 3]);
    assert_eq!(fits(branch(-reach - 8)), [false, false, true]);
    assert_eq!(fits(jump(reach + 8)), [true; 3]);
    assert_eq!(fits(jump(reach + 16)), [false, true, true]);
}

#[test]
fn damaged_instructions_are_refused_or_survive_a_round_trip() {
    for generation in [Gen7, Gen75, Gen8, Gen9] {
        let source = generation.max(Gen75);
        let code = iga::assemble(source, &iga::forms(source), &[]);
        let words: Vec<_> = code.as_chunks().0.iter().map(|&it| u128::from_le_bytes(it)).collect();
        let damage = (prop::sample::select(words), prop::collection::vec(0..128u32, 1..5));
        let config = ProptestConfig {
            cases: 20_000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        };
        let outcome = TestRunner::new(config).run(&damage, |(word, flips)| {
            let word = flips.iter().fold(word, |word, bit| word ^ 1 << bit);
            let Ok((inst, _)) = eu::decode(generation, &word.to_le_bytes()) else { return Ok(()) };
            prop_assert!(!inst.to_string().is_empty());
            if let Ok(code) = encode(generation, &inst) {
                prop_assert_eq!(decode(generation, &code), Ok((inst, Inst::BYTES)));
            }
            Ok(())
        });
        outcome.unwrap();
    }
}
