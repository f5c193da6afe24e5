//! The stored form of a program.

use cruller_binary::{
    BinaryError, CpuTarget, Executable, Isa, ProgramBinary, ProgramKind, Unit, UnitSource,
};

fn program() -> ProgramBinary {
    ProgramBinary {
        kind: ProgramKind::Executable,
        units: vec![Unit {
            source: UnitSource::OpenClC(b"int x;".into()),
            options: vec!["-w".into()],
        }],
        executable: Some(Executable {
            target: Isa::Cpu(CpuTarget::Sse2).into(),
            kernels: Vec::new(),
            constant_data: vec![1, 2, 3],
            constant_relocations: Vec::new(),
            zeroed_bytes: 0,
            variable_bytes: 0,
        }),
    }
}

#[test]
fn machine_code_serves_only_the_compiler_that_made_it() {
    let bytes = program().to_bytes(b"one");
    assert_eq!(ProgramBinary::from_bytes(&bytes, b"one"), Ok(program()));
    let portable = ProgramBinary { executable: None, ..program() };
    assert_eq!(ProgramBinary::from_bytes(&bytes, b"another"), Ok(portable));
}

/// Users keep binaries, so these bytes must open in every release. They are spelled out from the
/// documented layout and postcard's wire format.
#[test]
fn format_1_opens_whatever_its_native_part_holds() {
    let portable = b"\x02\x01\x00\x06int x;\x01\x02-w";
    let length = (portable.len() as u64).to_le_bytes();
    let body = [&length[..], portable, b"\x03old", b"\xff code in some earlier form"].concat();
    let bytes = [&b"CRULLER\0\x01\0\0\0"[..], blake3::hash(&body).as_bytes(), &body].concat();
    let expected = ProgramBinary { executable: None, ..program() };
    assert_eq!(ProgramBinary::from_bytes(&bytes, b"new"), Ok(expected));
}

#[test]
fn format_1_holds_spirv_and_spir() {
    let portable = b"\x01\x02\x01\x03spv\x01\x07\xac\x02\x00\x02\x02BC\x00";
    let length = (portable.len() as u64).to_le_bytes();
    let body = [&length[..], portable, b"\x03old"].concat();
    let bytes = [&b"CRULLER\0\x01\0\0\0"[..], blake3::hash(&body).as_bytes(), &body].concat();
    let sources = [
        UnitSource::SpirV { module: b"spv".into(), constants: [(7, 300)].into() },
        UnitSource::Spir(b"BC".into()),
    ];
    let units = sources.map(|source| Unit { source, options: Vec::new() }).into();
    let expected = ProgramBinary { kind: ProgramKind::Library, units, executable: None };
    assert_eq!(ProgramBinary::from_bytes(&bytes, b"new"), Ok(expected));
}

#[test]
fn every_cut_and_every_changed_byte_is_refused() {
    let bytes = program().to_bytes(b"one");
    for place in 0..bytes.len() {
        assert!(ProgramBinary::from_bytes(&bytes[..place], b"one").is_err(), "cut at {place}");
        let mut changed = bytes.clone();
        changed[place] ^= 2;
        let expected = match place {
            0..8 => BinaryError::Foreign,
            8..12 => BinaryError::TooNew(1 ^ (2 << (8 * (place - 8)))),
            _ => BinaryError::Damaged,
        };
        assert_eq!(ProgramBinary::from_bytes(&changed, b"one"), Err(expected), "byte {place}");
    }
}
