//! `iga64` and Cruller agree on every form and on random instructions, in full and compacted.

use cruller_hw::Generation;
use cruller_hw::eu::*;

use crate::{iga, insts, random};

const RANDOM_INSTRUCTIONS: usize = 4000;

fn assert_same(generation: Generation, ours: &[Inst], theirs: &[Inst]) {
    for (ours, theirs) in ours.iter().zip(theirs) {
        assert!(ours == theirs, "{generation:?}:\n  ours   {ours}\n  theirs {theirs}");
    }
    assert_eq!(ours.len(), theirs.len());
}

fn without_jumps(generation: Generation, code: &[u8]) -> Vec<Inst> {
    let jumps = |inst: &Inst| matches!(inst.op, Op::Branch(_) | Op::Jump(_) | Op::Call { .. });
    insts(generation, code).into_iter().filter(|inst| !jumps(inst) && inst.op != Op::Nop).collect()
}

/// Each generation, with the code that iga makes of its forms.
fn forms(options: &[&str]) -> [(Generation, Vec<u8>); 3] {
    iga::GENERATIONS.map(|it| (it, iga::assemble(it, &iga::forms(it), options)))
}

/// Each generation, with random instructions and their listing.
fn samples() -> [(Generation, Vec<Inst>, String); 3] {
    iga::GENERATIONS.map(|generation| {
        let sample = random::instructions(generation, RANDOM_INSTRUCTIONS);
        let text = sample.iter().map(|inst| format!("{}\n", inst.listed(generation, 0))).collect();
        (generation, sample, text)
    })
}

#[test]
fn every_form_is_encoded_as_iga_encodes_it() {
    for (generation, code) in forms(&[]) {
        for (offset, inst) in decode_all(generation, &code).unwrap() {
            let theirs = u128::from_le_bytes(*code[offset..].first_chunk().unwrap());
            let ours = u128::from_le_bytes(encode(generation, &inst).unwrap());
            // Where Haswell's branches leave operands unused, Cruller fills them as Beignet does.
            let is_like_beignet = generation < Generation::Gen8 && matches!(inst.op, Op::Branch(_));
            let unused = if is_like_beignet { u128::from(u64::MAX) << 32 } else { 0 };
            assert!(
                (ours ^ theirs) & !unused == 0,
                "{generation:?}: {inst}\n  ours   {ours:032x}\n  theirs {theirs:032x}"
            );
        }
    }
}

#[test]
fn iga_assembles_the_listing_to_the_same_code() {
    for (generation, code) in forms(&[]) {
        let again = iga::assemble(generation, &disassemble(generation, &code).unwrap(), &[]);
        assert_same(generation, &insts(generation, &again), &insts(generation, &code));
        assert!(again == code, "{generation:?}");
    }
}

#[test]
fn code_that_iga_compacted_means_the_same() {
    for ((generation, full), (_, compact)) in forms(&[]).into_iter().zip(forms(&["-Xautocompact"]))
    {
        assert!(compact.len() < full.len());
        let [compact, full] = [compact, full].map(|code| without_jumps(generation, &code));
        assert_same(generation, &compact, &full);
    }
}

#[test]
fn iga_finds_every_jump_of_compacted_code_on_its_target() {
    for (generation, full) in forms(&[]) {
        let compact = assemble(generation, &insts(generation, &full)).unwrap();
        assert!(compact.len() < full.len());
        // A listing has labels, so assembling it in full undoes the compaction.
        for text in
            [iga::disassemble(generation, &compact), disassemble(generation, &compact).unwrap()]
        {
            let again = iga::assemble(generation, &text, &["-Xforce-no-compact"]);
            assert_same(generation, &insts(generation, &full), &insts(generation, &again));
        }
    }
}

#[test]
fn random_instructions_that_iga_assembles_are_decoded() {
    for (generation, sample, text) in samples() {
        let [full, compact] =
            [&[][..], &["-Xautocompact"]].map(|it| iga::assemble(generation, &text, it));
        assert!(full.len() - compact.len() > sample.len() / 20 * Inst::COMPACT_BYTES);
        assert_same(generation, &sample, &without_jumps(generation, &full));
        assert_same(generation, &sample, &without_jumps(generation, &compact));
    }
}

#[test]
fn iga_decodes_random_instructions() {
    // What an instruction's line says, whether or not it is compacted.
    let lines = |generation, code: &[u8]| -> Vec<String> {
        let text = iga::disassemble(generation, code).replace("Compacted", "");
        let words = |line: &str| {
            let words = line.split([' ', ',', '{', '}']).filter(|word| !word.is_empty());
            words.collect::<Vec<_>>().join(" ")
        };
        text.lines().filter(|line| !line.ends_with(':')).map(words).collect()
    };
    for (generation, sample, text) in samples() {
        let expected = lines(generation, &iga::assemble(generation, &text, &[]));
        let full: Vec<_> =
            sample.iter().flat_map(|inst| encode(generation, inst).unwrap()).collect();
        let compact = assemble(generation, &sample).unwrap();
        assert!(full.len() - compact.len() > sample.len() / 20 * Inst::COMPACT_BYTES);
        for code in [full, compact] {
            let found = lines(generation, &code);
            assert_eq!(found.len(), expected.len());
            for (found, expected) in found.iter().zip(&expected) {
                assert_eq!(found, expected, "{generation:?}");
            }
        }
    }
}
