//! Descriptors of the messages that `send` passes to the shared functions.
//!
//! A [`Message`] says what is asked. Which port serves it, and under which number, depends on the
//! generation: Ivy Bridge has no data port 1, and reaches images through the render cache.

mod decode;
mod encode;

use crate::Generation;
use crate::bits::{Field, bit, bits};
use crate::codes::codes;
use crate::eu::Sfid;

/// A whole descriptor. Lengths count registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MessageDescriptor {
    /// The length of the first payload, with any header: 1 to 15.
    pub message_length: u8,
    /// The length of the response: 0 to 16.
    pub response_length: u8,
    /// Whether the payload starts with a header.
    pub header: bool,
    /// What is asked.
    pub message: Message,
}

/// What a message asks. Unless it says otherwise, each channel gives a byte address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the variants describe their fields")]
pub enum Message {
    /// Up to four consecutive dwords at a dword-aligned address.
    Untyped { direction: Direction, space: Space, simd: Simd, channels: ChannelMask },
    /// 1, 2 or 4 `bytes` at any address, or with [`Space::A64`] 8.
    ByteScattered { direction: Direction, space: Space, simd: Simd, bytes: u8 },
    /// 1, 2, 4 or 8 consecutive dwords with [`Space::A64`]. Otherwise `count` is 1, and the
    /// addresses count dwords.
    DwordScattered { direction: Direction, space: Space, simd: Simd, count: u8 },
    /// 1, 2 or 4 consecutive qwords; [`Space::A64`] only.
    QwordScattered { direction: Direction, space: Space, simd: Simd, count: u8 },
    /// Consecutive owords at one address, which is in the header. An `unaligned` one, for reads
    /// only, counts bytes and is dword-aligned. Otherwise it is oword-aligned, and counts bytes
    /// with [`Space::A64`] and owords elsewhere.
    OwordBlock { direction: Direction, space: Space, size: OwordBlockSize, unaligned: bool },
    /// An atomic operation on dwords. [`Space::A64`] is SIMD8 only, and may work on `qword`s.
    Atomic { space: Space, simd: Simd, op: AtomicOp, qword: bool, returns: bool },
    /// An atomic operation on floats (Gen9). [`Space::A64`] is SIMD8 only.
    FloatAtomic { space: Space, simd: Simd, op: FloatAtomicOp, returns: bool },
    /// Texels, converted from or to the surface's format, for eight channels.
    Typed { direction: Direction, surface: Surface, slots: SlotGroup, channels: ChannelMask },
    /// An atomic operation on 32-bit texels, for eight channels.
    TypedAtomic { surface: Surface, slots: SlotGroup, op: AtomicOp, returns: bool },
    /// A rectangle of bytes of a 2D surface, which the header describes.
    MediaBlock { direction: Direction, surface: Surface },
    /// 1, 2, 4 or (from Gen8) 8 `registers` of the thread's scratch space, at an `offset` that
    /// counts registers too. `dword_mode` makes channel enables apply to dwords, and not to owords.
    Scratch { direction: Direction, offset: u16, registers: u8, dword_mode: bool },
    /// Orders the thread's earlier accesses. With `commit` it answers once they are visible.
    /// `flush` holds the L3 and L1 flush controls, descriptor bits 12:8, from Gen8 on.
    Fence { commit: bool, flush: u8 },
    /// Like [`Self::Fence`], for the render cache, where Ivy Bridge keeps typed accesses.
    RenderFence { commit: bool },
    /// Reads through the sampler. `sampler` is below 16; `half_return` asks for 16-bit results.
    Sample { op: SamplerOp, surface: Surface, sampler: u8, simd: Simd, half_return: bool },
    /// The sampler's `ld` in SIMD4x2 mode, which Beignet uses for a uniform constant. Each half of
    /// the one payload register holds u, v, r and lod, and gets a texel in its half of the response.
    /// Gen9 reads the same bits as SIMD8D unless the header says otherwise.
    Ld4x2 { surface: Surface },
    /// Invalidates the sampler's cache, and answers with one register (from Gen8).
    SamplerCacheFlush,
    /// Ivy Bridge's search for a block of one picture in another, with no intra search.
    MotionSearch {
        /// The binding table index of the source picture. The reference picture is the next.
        source: u8,
        /// Which of the search paths at the sampler state pointer it follows.
        path: u8,
    },
    /// Tells the gateway that the thread has reached its group's barrier.
    Barrier,
    /// Gives the thread's resources back to the thread spawner.
    EndOfThread,
}

impl Message {
    /// Whether `generation` has it.
    pub fn exists_on(self, generation: Generation) -> bool {
        let descriptor = MessageDescriptor {
            message_length: 1,
            response_length: 0,
            header: false,
            message: self,
        };
        descriptor.encode(generation).is_ok()
    }
}

/// Which way data moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// From memory.
    Read,
    /// To memory.
    Write,
}

/// The channels of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Simd {
    /// Eight.
    Simd8 = 8,
    /// Sixteen.
    Simd16 = 16,
}

impl Simd {
    /// The number of channels.
    pub const fn channels(self) -> usize {
        self as usize
    }
}

/// What a message's addresses mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// 32-bit offsets into a surface. Stateless ones count from the general state base address.
    A32(Surface),
    /// 64-bit addresses: from Gen8 on, and there SIMD8 only. The surface is a stateless one.
    A64(Surface),
    /// Like [`Self::A32`], through the constant cache: block and dword scattered reads only.
    Constant(Surface),
}

impl Space {
    /// The surface that the addresses lie in.
    pub const fn surface(self) -> Surface {
        let (Self::A32(surface) | Self::A64(surface) | Self::Constant(surface)) = self;
        surface
    }
}

/// A binding table index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Surface {
    /// An entry of the kernel's binding table, below [`Self::MAX_BOUND`].
    Bound(u8),
    /// Memory with no surface state, cached without regard to the CPU (from Gen8).
    StatelessNonCoherent,
    /// The group's shared local memory.
    Slm,
    /// Memory with no surface state, coherent with the CPU.
    Stateless,
}

impl Surface {
    /// The entries that a binding table can have.
    pub const MAX_BOUND: u8 = 252;

    fn code(self) -> Option<u32> {
        match self {
            Self::Bound(index) => (index < Self::MAX_BOUND).then_some(index.into()),
            Self::StatelessNonCoherent => Some(253),
            Self::Slm => Some(254),
            Self::Stateless => Some(255),
        }
    }

    fn from_code(code: u8) -> Option<Self> {
        match code {
            253 => Some(Self::StatelessNonCoherent),
            254 => Some(Self::Slm),
            255 => Some(Self::Stateless),
            index => (index < Self::MAX_BOUND).then_some(Self::Bound(index)),
        }
    }
}

/// The components that a message moves: bit 0 is red, or the first dword.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ChannelMask(pub u8);

impl ChannelMask {
    /// The first `count` components, of four.
    pub const fn first(count: usize) -> Self {
        Self((1 << count) - 1)
    }

    /// The numbers of the components, rising.
    pub fn components(self) -> impl Iterator<Item = usize> {
        (0..4).filter(move |component| self.0 >> component & 1 != 0)
    }
}

/// Which byte of the header's pixel mask a typed message obeys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SlotGroup {
    /// Slots 0 to 7.
    Low,
    /// Slots 8 to 15.
    High,
}

codes! {
    /// The size of an oword block.
    pub enum OwordBlockSize {
        /// In the low half of a register.
        OneLow = 0 "1L",
        /// In the high half of a register.
        OneHigh = 1 "1H",
        Two = 2 "2",
        Four = 3 "4",
        Eight = 4 "8",
    }
}

impl OwordBlockSize {
    /// The size in bytes.
    pub const fn bytes(self) -> usize {
        16 << self.code().saturating_sub(1)
    }
}

codes! {
    /// An atomic operation on integers.
    pub enum AtomicOp {
        And = 1 "and",
        Or = 2 "or",
        Xor = 3 "xor",
        Mov = 4 "mov",
        Inc = 5 "inc",
        Dec = 6 "dec",
        Add = 7 "add",
        Sub = 8 "sub",
        RevSub = 9 "revsub",
        IMax = 10 "imax",
        IMin = 11 "imin",
        UMax = 12 "umax",
        UMin = 13 "umin",
        /// Stores the second operand if the old value equals the first.
        CmpWr = 14 "cmpwr",
        /// Returns the new value.
        PreDec = 15 "predec",
    }
}

impl AtomicOp {
    /// The number of operands that follow the addresses.
    pub const fn operands(self) -> usize {
        match self {
            Self::Inc | Self::Dec | Self::PreDec => 0,
            Self::CmpWr => 2,
            _ => 1,
        }
    }
}

codes! {
    /// An atomic operation on floats.
    pub enum FloatAtomicOp {
        Max = 1 "fmax",
        Min = 2 "fmin",
        CmpWr = 3 "fcmpwr",
    }
}

codes! {
    /// What the sampler does, and so which parameters follow the header.
    pub enum SamplerOp {
        /// Takes u, v, r, ai.
        Sample = 0 "sample",
        /// Takes lod, u, v, r, ai.
        SampleL = 2 "sample_l",
        /// Takes u, dudx, dudy, v, dvdx, dvdy, r, drdx, drdy, ai.
        SampleD = 4 "sample_d",
        /// Takes the integers u, v, lod, r; before Gen9 u, lod, v, r.
        Ld = 7 "ld",
        /// Takes lod.
        ResInfo = 10 "resinfo",
        /// Takes u, v, r, ai (Gen9).
        SampleLz = 24 "sample_lz",
        /// Takes the integers u, v, r (Gen9).
        LdLz = 26 "ld_lz",
    }
}

/// A message that the hardware does not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} has no message for {1:?}")]
pub struct NoSuchMessage(pub Generation, pub MessageDescriptor);

/// A descriptor that names no [`Message`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown {0} message {1:#010x}")]
pub struct UnknownMessage(pub Sfid, pub u32);

const MESSAGE_LENGTH: Field = bits(28, 25);
const RESPONSE_LENGTH: Field = bits(24, 20);
const HEADER: Field = bit(19);
const SURFACE: Field = bits(7, 0);
/// A data port's message type, and the bits that qualify it.
const TYPE: Field = bits(18, 14);
const CONTROL: Field = bits(13, 8);
const SAMPLER_INDEX: Field = bits(11, 8);
const SAMPLER_OP: Field = bits(16, 12);
const SAMPLER_SIMD: Field = bits(18, 17);
/// The operation and SIMD mode that together flush the cache.
const SAMPLER_FLUSH: (u32, u32) = (0x1F, 3);
const SAMPLER_HALF_INPUT: Field = bit(29);
const SAMPLER_HALF_RETURN: Field = bit(30);
const SCRATCH: Field = bit(18);
const SCRATCH_WRITE: Field = bit(17);
const SCRATCH_DWORD_MODE: Field = bit(16);
const SCRATCH_SIZE: Field = bits(13, 12);
const SCRATCH_OFFSET: Field = bits(11, 0);
const MOTION_PATH: Field = bits(10, 8);
/// The kind of search, the table of costs, and whether records are streamed.
const MOTION_MODE: Field = bits(18, 11);
const MOTION_INTER_SEARCH: u32 = 1 << 2;
const GATEWAY_FUNCTION: Field = bits(2, 0);
const GATEWAY_BARRIER: u32 = 4;
const GATEWAY_NOTIFY: Field = bits(16, 15);
const SPAWNER_SPAWNS: Field = bit(0);
/// Releases a root thread that holds no URB entry.
const SPAWNER_END_OF_THREAD: u32 = 0x10;

/// The message types of data port 0. The constant cache has the same numbers for its reads, and
/// the render cache for its fence.
mod dc0 {
    pub const BLOCK_READ: u32 = 0x0;
    pub const UNALIGNED_BLOCK_READ: u32 = 0x1;
    pub const DWORD_READ: u32 = 0x3;
    pub const BYTE_READ: u32 = 0x4;
    pub const FENCE: u32 = 0x7;
    pub const BLOCK_WRITE: u32 = 0x8;
    pub const DWORD_WRITE: u32 = 0xB;
    pub const BYTE_WRITE: u32 = 0xC;
}

/// The message types that Ivy Bridge has elsewhere than in data port 1, with their numbers there.
/// Their controls are the same, but for the slot group of typed reads and writes.
const GEN7_PORTS: [(u32, Sfid, u32); 8] = [
    (dc1::UNTYPED_READ, Sfid::DataPort0, 0x5),
    (dc1::ATOMIC, Sfid::DataPort0, 0x6),
    (dc1::UNTYPED_WRITE, Sfid::DataPort0, 0xD),
    (dc1::MEDIA_READ, Sfid::RenderCache, 0x4),
    (dc1::TYPED_READ, Sfid::RenderCache, 0x5),
    (dc1::TYPED_ATOMIC, Sfid::RenderCache, 0x6),
    (dc1::MEDIA_WRITE, Sfid::RenderCache, 0xA),
    (dc1::TYPED_WRITE, Sfid::RenderCache, 0xD),
];

/// The numbers of the slot groups of typed reads and writes: the low one's, then the high one's.
fn slot_groups(generation: Generation) -> [u32; 2] {
    if generation == Generation::Gen7 { [0, 2] } else { [1, 2] }
}

/// The registers that a scratch message moves, by the number in [`SCRATCH_SIZE`].
fn scratch_sizes(generation: Generation) -> [Option<u8>; 4] {
    if generation < Generation::Gen8 {
        [Some(1), Some(2), None, Some(4)]
    } else {
        [1, 2, 4, 8].map(Some)
    }
}

/// The message types of data port 1.
mod dc1 {
    pub const UNTYPED_READ: u32 = 0x01;
    pub const ATOMIC: u32 = 0x02;
    pub const MEDIA_READ: u32 = 0x04;
    pub const TYPED_READ: u32 = 0x05;
    pub const TYPED_ATOMIC: u32 = 0x06;
    pub const UNTYPED_WRITE: u32 = 0x09;
    pub const MEDIA_WRITE: u32 = 0x0A;
    pub const TYPED_WRITE: u32 = 0x0D;
    pub const A64_SCATTERED_READ: u32 = 0x10;
    pub const A64_UNTYPED_READ: u32 = 0x11;
    pub const A64_ATOMIC: u32 = 0x12;
    pub const A64_BLOCK_READ: u32 = 0x14;
    pub const A64_BLOCK_WRITE: u32 = 0x15;
    pub const A64_UNTYPED_WRITE: u32 = 0x19;
    pub const A64_SCATTERED_WRITE: u32 = 0x1A;
    pub const FLOAT_ATOMIC: u32 = 0x1B;
    pub const A64_FLOAT_ATOMIC: u32 = 0x1D;
}
