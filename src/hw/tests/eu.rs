//! The EU encoding against Intel's assembler, `iga64`, and against itself.

use std::fs;
use std::process::Command;

use cruller_hw::Generation::{Gen8, Gen9};
use cruller_hw::eu::{self, *};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

const FORMS: &str = include_str!("forms.asm");

/// What `iga64` makes of Gen9 assembly.
fn iga(text: &str, options: &[&str]) -> Vec<u8> {
    let directory = tempfile::tempdir().unwrap();
    let (input, output) = (directory.path().join("in.asm"), directory.path().join("out.krn"));
    fs::write(&input, text).unwrap();
    let mut command = Command::new("iga64");
    let run = command.args(["-a", "-p=9"]).args(options).arg(&input).arg("-o").arg(&output);
    let run = run.output().expect("iga64 (Debian: libigc-tools) is installed");
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    fs::read(output).unwrap()
}

fn insts(code: &[u8]) -> Vec<Inst> {
    decode_all(Gen9, code).unwrap().into_iter().map(|(_, inst)| inst).collect()
}

fn without_jumps(code: &[u8]) -> Vec<Inst> {
    let jumps = |inst: &Inst| matches!(inst.op, Op::Branch(_) | Op::Jump(_) | Op::Call { .. });
    insts(code).into_iter().filter(|inst| !jumps(inst) && inst.op != Op::Nop).collect()
}

fn add(dst: Dst, a: impl Into<Src>, b: impl Into<Src>) -> Inst {
    Inst::new(
        ExecSize::Simd8,
        Op::Alu(Alu::new(AluOp::Add, dst, Sources::Two([a.into(), b.into()]))),
    )
}

#[test]
fn every_form_is_encoded_as_iga_encodes_it() {
    let code = iga(FORMS, &[]);
    for (offset, inst) in decode_all(Gen9, &code).unwrap() {
        let theirs = u128::from_le_bytes(*code[offset..].first_chunk().unwrap());
        let ours = u128::from_le_bytes(encode(Gen9, &inst).unwrap());
        assert!(ours == theirs, "{inst}\n  ours   {ours:032x}\n  theirs {theirs:032x}");
    }
}

#[test]
fn iga_assembles_the_listing_to_the_same_code() {
    let code = iga(FORMS, &[]);
    assert!(iga(&disassemble(Gen9, &code).unwrap(), &[]) == code);
}

#[test]
fn code_that_iga_compacted_means_the_same() {
    let (full, compact) = (iga(FORMS, &[]), iga(FORMS, &["-Xautocompact"]));
    assert!(compact.len() < full.len());
    assert_eq!(without_jumps(&compact), without_jumps(&full));
}

#[test]
fn compaction_keeps_every_jump_on_its_target() {
    let full = iga(FORMS, &[]);
    let compact = assemble(Gen9, &insts(&full)).unwrap();
    assert!(compact.len() < full.len());
    // The listing has labels, so assembling it in full undoes the compaction.
    assert!(iga(&disassemble(Gen9, &compact).unwrap(), &[]) == full);
}

#[test]
fn operands_mean_what_the_text_says() {
    let code = iga("(W&~f1.0) add (8|M8) r3.2<2>:w -r[a0.1,-2]<4,1>:b 7:uw", &[]);
    let region = Region::Rows { width: 4, horizontal: 1 };
    let indirect = RegSrc::new(Place::Indirect { word: 1, offset: -2 }, Type::B, region);
    let expected = Inst {
        channel_offset: 8,
        no_mask: true,
        predicate: Some(Predicate { invert: true, ..Predicate::new(Flag::F1_0) }),
        ..add(Dst::new(Grf(3).at(4), Type::W, 2), RegSrc { negate: true, ..indirect }, Imm::UW(7))
    };
    assert_eq!(insts(&code), [expected]);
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
    let code = iga("sends (16|M0) null r4 r8 0x8C 0x04025E00", &[]);
    assert!(decode(Gen8, &code).is_err());
    assert!(encode(Gen8, &insts(&code)[0]).is_err());
    assert_eq!(decode(Gen9, &code[..15]), Err(DecodeError::Truncated));
}

#[test]
fn damaged_instructions_are_refused_or_survive_a_round_trip() {
    let code = iga(FORMS, &[]);
    let words: Vec<_> = code.as_chunks().0.iter().map(|&word| u128::from_le_bytes(word)).collect();
    let damage = (prop::sample::select(words), prop::collection::vec(0..128u32, 1..5));
    let config = ProptestConfig {
        cases: 20_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let outcome = TestRunner::new(config).run(&damage, |(word, flips)| {
        let word = flips.iter().fold(word, |word, bit| word ^ 1 << bit);
        let Ok((inst, _)) = eu::decode(Gen9, &word.to_le_bytes()) else { return Ok(()) };
        prop_assert!(!inst.to_string().is_empty());
        if let Ok(code) = encode(Gen9, &inst) {
            prop_assert_eq!(decode(Gen9, &code), Ok((inst, Inst::BYTES)));
        }
        Ok(())
    });
    outcome.unwrap();
}
