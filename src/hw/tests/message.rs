//! Message descriptors. The numbers are from kernels that Intel's compiler (`ocloc`) built for
//! Skylake, or were checked against the descriptions that `iga64` prints. Those of earlier
//! generations are from Beignet's listings.

use cruller_hw::Generation::{self, Gen7, Gen8, Gen9, Gen75};
use cruller_hw::eu::Sfid::{self, *};
use cruller_hw::message::Direction::{Read, Write};
use cruller_hw::message::Simd::{Simd8, Simd16};
use cruller_hw::message::Surface::{Bound, Slm, Stateless};
use cruller_hw::message::*;

const GENERATIONS: [Generation; 4] = [Gen7, Gen75, Gen8, Gen9];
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
fn ivy_bridge_has_other_ports_and_numbers() {
    let untyped = |direction, surface| Message::Untyped {
        direction,
        space: Space::A32(surface),
        simd: Simd16,
        channels: ChannelMask(1),
    };
    let (surface, slots, channels) = (Bound(3), SlotGroup::Low, ChannelMask(15));
    let typed = Message::Typed { direction: Write, surface, slots, channels };
    let (space, op) = (Space::A32(Slm), AtomicOp::Add);
    let atomic = Message::Atomic { space, simd: Simd16, op, qword: false, returns: true };
    for (message, old, new) in [
        (untyped(Read, Bound(2)), (DataPort0, 0x0421_5E02), (DataPort1, 0x0420_5E02)),
        (untyped(Write, Slm), (DataPort0, 0x0803_5EFE), (DataPort1, 0x0802_5EFE)),
        (typed, (RenderCache, 0x120B_4003), (DataPort1, 0x120B_5003)),
        (atomic, (DataPort0, 0x0821_A7FE), (DataPort1, 0x0820_A7FE)),
        (Message::Barrier, (Gateway, 0x0200_8004), (Gateway, 0x0200_8004)),
        (Message::Ld4x2 { surface }, (Sampler, 0x0210_7003), (Sampler, 0x0210_7003)),
    ] {
        for (generation, (sfid, bits)) in [(Gen7, old), (Gen75, new)] {
            let decoded = MessageDescriptor::decode(generation, sfid, bits).unwrap();
            assert_eq!(decoded.message, message);
            assert_eq!(decoded.encode(generation), Ok((sfid, bits)));
        }
    }
    assert!(MessageDescriptor::decode(Gen7, DataPort1, 0x0420_5E02).is_err());
    assert!(MessageDescriptor::decode(Gen75, DataPort0, 0x0421_5E02).is_err());
    let block = |generation| MessageDescriptor::decode(generation, RenderCache, 0x0219_0002);
    let read = Message::MediaBlock { direction: Read, surface: Bound(2) };
    assert_eq!([Gen7, Gen75].map(|generation| block(generation).unwrap().message), [read; 2]);
    assert!(MessageDescriptor::decode(Gen75, RenderCache, 0x120B_4003).is_err());
}

#[test]
fn messages_exist_only_on_their_generations() {
    let flat = |simd| Message::QwordScattered { direction: Read, space: FLAT, simd, count: 1 };
    let scratch =
        |registers| Message::Scratch { direction: Read, offset: 0, registers, dword_mode: false };
    for (message, expected) in [
        (Message::RenderFence { commit: true }, [true, false, false, false]),
        (scratch(4), [true; 4]),
        (scratch(8), [false, false, true, true]),
        (Message::SamplerCacheFlush, [false, false, true, true]),
        (flat(Simd8), [false, false, true, true]),
        (flat(Simd16), [false, false, false, true]),
    ] {
        assert_eq!(GENERATIONS.map(|it| message.exists_on(it)), expected, "{message:?}");
    }
}

#[test]
fn lengths_and_the_header_are_read() {
    let sample = MessageDescriptor::decode(Gen9, Sampler, 0x028D_A000).unwrap();
    assert_eq!((sample.message_length, sample.response_length, sample.header), (1, 8, true));
}

#[test]
fn whatever_decodes_can_be_encoded() {
    for (generation, &sfid) in
        GENERATIONS.into_iter().flat_map(|it| Sfid::ALL.iter().map(move |sfid| (it, sfid)))
    {
        for bits in (0..1 << 11).flat_map(|function| [7, 254, 255].map(|it| function << 8 | it)) {
            if let Ok(descriptor) = MessageDescriptor::decode(generation, sfid, bits) {
                // Haswell takes media blocks at two ports, and they are encoded for the newer.
                let is_block = matches!(descriptor.message, Message::MediaBlock { .. });
                let port = if generation == Gen75 && is_block { DataPort1 } else { sfid };
                assert_eq!(descriptor.encode(generation).map(|(sfid, _)| sfid), Ok(port));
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
