//! Message descriptors. The numbers are from kernels that Intel's compiler (`ocloc`) built for
//! Skylake, or were checked against the descriptions that `iga64` prints.

use cruller_hw::Generation::{Gen8, Gen9};
use cruller_hw::eu::Sfid::{self, *};
use cruller_hw::message::Direction::{Read, Write};
use cruller_hw::message::Simd::{Simd8, Simd16};
use cruller_hw::message::Surface::{Bound, Slm, Stateless};
use cruller_hw::message::*;

const FLAT: Space = Space::A64(Stateless);

const KNOWN: &[(Sfid, u32, Message)] = &[
    (
        DataPort1,
        0x0420_5E01,
        Message::Untyped {
            direction: Read,
            space: Space::A32(Bound(1)),
            simd: Simd16,
            channels: ChannelMask(1),
        },
    ),
    (
        DataPort1,
        0x0402_5EFE,
        Message::Untyped {
            direction: Write,
            space: Space::A32(Slm),
            simd: Simd16,
            channels: ChannelMask(1),
        },
    ),
    (
        DataPort1,
        0x0203_5002,
        Message::Typed {
            direction: Write,
            surface: Bound(2),
            slots: SlotGroup::Low,
            channels: ChannelMask(15),
        },
    ),
    (
        DataPort1,
        0x0214_04FF,
        Message::ByteScattered { direction: Read, space: FLAT, simd: Simd8, bytes: 2 },
    ),
    (
        DataPort1,
        0x0214_12FF,
        Message::QwordScattered { direction: Read, space: FLAT, simd: Simd16, count: 1 },
    ),
    (
        DataPort1,
        0x0215_03FF,
        Message::OwordBlock {
            direction: Read,
            space: FLAT,
            size: OwordBlockSize::Four,
            unaligned: false,
        },
    ),
    (
        DataPort1,
        0x0214_91FF,
        Message::Atomic {
            space: FLAT,
            simd: Simd8,
            op: AtomicOp::And,
            qword: true,
            returns: false,
        },
    ),
    (
        DataPort1,
        0x0217_61FF,
        Message::FloatAtomic { space: FLAT, simd: Simd8, op: FloatAtomicOp::Max, returns: true },
    ),
    (
        DataPort0,
        0x0211_0801,
        Message::ByteScattered {
            direction: Read,
            space: Space::A32(Bound(1)),
            simd: Simd8,
            bytes: 4,
        },
    ),
    (DataPort0, 0x0219_E000, Message::Fence { commit: true, flush: 0 }),
    (
        DataPort0,
        0x022C_1003,
        Message::Scratch { direction: Read, offset: 3, registers: 2, dword_mode: false },
    ),
    (
        ConstantCache,
        0x0210_0200,
        Message::OwordBlock {
            direction: Read,
            space: Space::Constant(Bound(0)),
            size: OwordBlockSize::Two,
            unaligned: false,
        },
    ),
    (
        Sampler,
        0x028D_A000,
        Message::Sample {
            op: SamplerOp::LdLz,
            surface: Bound(0),
            sampler: 0,
            simd: Simd16,
            half_return: false,
        },
    ),
    (Gateway, 0x0200_0004, Message::Barrier),
    (ThreadSpawner, 0x0200_0010, Message::EndOfThread),
];

#[test]
fn known_descriptors_decode_and_encode() {
    for &(sfid, bits, message) in KNOWN {
        let decoded = MessageDescriptor::decode(Gen9, sfid, bits).unwrap();
        assert_eq!(decoded.message, message);
        assert_eq!(decoded.encode(Gen9), Ok((sfid, bits)));
    }
}

#[test]
fn lengths_and_the_header_are_read() {
    let sample = MessageDescriptor::decode(Gen9, Sampler, 0x028D_A000).unwrap();
    assert_eq!((sample.message_length, sample.response_length, sample.header), (1, 8, true));
}

#[test]
fn whatever_decodes_can_be_encoded() {
    for &sfid in Sfid::ALL {
        for bits in (0..1 << 11).flat_map(|function| [7, 254, 255].map(|it| function << 8 | it)) {
            if let Ok(descriptor) = MessageDescriptor::decode(Gen9, sfid, bits) {
                assert_eq!(descriptor.encode(Gen9).map(|(sfid, _)| sfid), Ok(sfid));
            }
        }
    }
}

#[test]
fn messages_that_do_not_exist_are_refused() {
    let with = |message| MessageDescriptor {
        message_length: 1,
        response_length: 1,
        header: false,
        message,
    };
    for message in [
        Message::ByteScattered { direction: Read, space: FLAT, simd: Simd8, bytes: 3 },
        Message::QwordScattered { direction: Read, space: Space::A32(Slm), simd: Simd8, count: 1 },
        Message::Atomic {
            space: FLAT,
            simd: Simd16,
            op: AtomicOp::Add,
            qword: false,
            returns: true,
        },
        Message::Scratch { direction: Write, offset: 4096, registers: 1, dword_mode: false },
    ] {
        assert!(with(message).encode(Gen9).is_err(), "{message:?}");
    }
    assert!(
        MessageDescriptor { message_length: 16, ..with(Message::Barrier) }.encode(Gen9).is_err()
    );
    assert!(MessageDescriptor::decode(Gen8, Sampler, 0x028D_A000).is_err());
}
