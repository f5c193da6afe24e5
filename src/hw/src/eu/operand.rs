//! Registers, regions and immediates. Offsets count bytes; strides and widths count elements.

use super::ExecSize;

/// A register of the general register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Grf(pub u8);

impl Grf {
    /// The size of one register.
    pub const BYTES: usize = 32;
    /// The registers that a thread has.
    pub const COUNT: usize = 128;
    /// The lowest register from which a message that ends the thread may be sent.
    pub const FIRST_EOT_PAYLOAD: Self = Self(112);

    /// The place `offset` bytes from the start of this register, which may lie in a later one.
    pub const fn at(self, offset: usize) -> Place {
        let reg = Self(self.0 + (offset / Self::BYTES) as u8);
        Place::Grf { reg, offset: (offset % Self::BYTES) as u8 }
    }
}

/// A register of the architecture register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arf {
    /// `a0`: sixteen words (eight before Gen8), for indirect operands and message descriptors.
    Address,
    /// `acc0` and `acc1`. Numbers 2 to 9 are the [`MacroAcc`]s.
    Accumulator(u8),
    /// `f0` and `f1`.
    Flag(u8),
    /// `ce`: the channels that are enabled.
    ChannelEnable,
    /// `msg0` to `msg7`.
    MessageControl(u8),
    /// `sp`.
    StackPointer,
    /// `sr0` and `sr1`.
    State(u8),
    /// `cr0`: rounding and denormal modes.
    Control,
    /// `n0`.
    Notification,
    /// `ip`.
    Ip,
    /// `tdr0`.
    ThreadDependency,
    /// `tm0`.
    Timestamp,
    /// `fc0` to `fc4`.
    FlowControl(u8),
    /// `dbg0`.
    Debug,
}

/// Where an operand's first element is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// The null register: a result is discarded, and a source is undefined.
    Null,
    /// In a general register.
    Grf {
        /// The register.
        reg: Grf,
        /// Bytes from its start, below 32.
        offset: u8,
    },
    /// In an architecture register.
    Arf {
        /// The register.
        reg: Arf,
        /// Bytes from its start, below 32.
        offset: u8,
    },
    /// In the general register file, at the byte address held in a word of `a0`.
    Indirect {
        /// Which word of `a0`.
        word: u8,
        /// Bytes added to the address, from -512 to 511.
        offset: i16,
    },
}

impl From<Grf> for Place {
    fn from(reg: Grf) -> Self {
        Self::Grf { reg, offset: 0 }
    }
}

impl From<Arf> for Place {
    fn from(reg: Arf) -> Self {
        Self::Arf { reg, offset: 0 }
    }
}

/// The type of an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// Unsigned byte.
    UB,
    /// Signed byte.
    B,
    /// Unsigned 16-bit word.
    UW,
    /// Signed 16-bit word.
    W,
    /// Unsigned 32-bit doubleword.
    UD,
    /// Signed 32-bit doubleword.
    D,
    /// Unsigned 64-bit quadword.
    UQ,
    /// Signed 64-bit quadword.
    Q,
    /// Half-precision float.
    HF,
    /// Single-precision float.
    F,
    /// Double-precision float.
    DF,
}

impl Type {
    /// The size of an element.
    pub const fn bytes(self) -> usize {
        match self {
            Self::UB | Self::B => 1,
            Self::UW | Self::W | Self::HF => 2,
            Self::UD | Self::D | Self::F => 4,
            Self::UQ | Self::Q | Self::DF => 8,
        }
    }

    /// Whether it is a floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::HF | Self::F | Self::DF)
    }

    /// Whether it is a signed integer type.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::B | Self::W | Self::D | Self::Q)
    }
}

/// An immediate. Floats are held as their bits, so that NaNs survive and compare equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "a scalar is named after its `Type`")]
pub enum Imm {
    UW(u16),
    W(i16),
    UD(u32),
    D(i32),
    UQ(u64),
    Q(i64),
    HF(u16),
    F(u32),
    DF(u64),
    /// Eight unsigned 4-bit integers, the first channel's lowest.
    UV(u32),
    /// Eight signed 4-bit integers.
    V(u32),
    /// Four 8-bit floats: a sign, three exponent bits with a bias of 3, and four fraction bits.
    VF(u32),
}

impl Imm {
    /// The type of the value that a channel gets.
    pub const fn ty(self) -> Type {
        match self {
            Self::UW(_) | Self::UV(_) => Type::UW,
            Self::W(_) | Self::V(_) => Type::W,
            Self::UD(_) => Type::UD,
            Self::D(_) => Type::D,
            Self::UQ(_) => Type::UQ,
            Self::Q(_) => Type::Q,
            Self::HF(_) => Type::HF,
            Self::F(_) | Self::VF(_) => Type::F,
            Self::DF(_) => Type::DF,
        }
    }

    /// Whether channels get different values.
    pub const fn is_vector(self) -> bool {
        matches!(self, Self::UV(_) | Self::V(_) | Self::VF(_))
    }

    /// The bits of the value, of type [`Self::ty`], that `channel` gets.
    pub const fn channel_bits(self, channel: usize) -> u64 {
        match self {
            Self::UW(bits) | Self::HF(bits) => bits as u64,
            Self::W(value) => value as u16 as u64,
            Self::UD(bits) | Self::F(bits) => bits as u64,
            Self::D(value) => value as u32 as u64,
            Self::UQ(bits) | Self::DF(bits) => bits,
            Self::Q(value) => value as u64,
            Self::UV(bits) => (bits >> (channel % 8 * 4) & 0xF) as u64,
            Self::V(bits) => ((bits << (28 - channel % 8 * 4)) as i32 >> 28) as u16 as u64,
            Self::VF(bits) => {
                let byte = (bits >> (channel % 4 * 8) & 0xFF) as u64;
                let magnitude = byte & 0x7F;
                let rebiased = if magnitude == 0 { 0 } else { (magnitude + (124 << 4)) << 19 };
                (byte >> 7) << 31 | rebiased
            }
        }
    }
}

/// For each channel of a group of four, the element of the group that it reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Swizzle(pub [u8; 4]);

impl Swizzle {
    /// Each channel reads its own element.
    pub const XYZW: Self = Self([0, 1, 2, 3]);

    pub(super) fn code(self) -> u8 {
        self.0.iter().rev().fold(0, |code, channel| code << 2 | channel & 3)
    }

    pub(super) fn from_code(code: u8) -> Self {
        Self([0, 2, 4, 6].map(|shift| code >> shift & 3))
    }
}

/// One of the accumulators that hold extra precision for `madm`, `math.invm` and `math.rsqtm`:
/// 0 to 7, which the manuals call `acc2` to `acc9` and iga calls `mme0` to `mme7`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MacroAcc(pub u8);

/// How a source's elements are laid out.
///
/// Three-source instructions are always Align16 in the hardware. Their usual regions are still
/// spelt as [`Region::Strided`]: a scalar, or consecutive elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    /// Channel `n` reads element `n / width * vertical + n % width * horizontal`.
    Strided {
        /// From one row to the next: 0, or a power of two up to 32.
        vertical: u8,
        /// Elements in a row: a power of two up to 16.
        width: u8,
        /// From one element of a row to the next: 0, 1, 2 or 4.
        horizontal: u8,
    },
    /// Indirect operands only (Vx1 and VxH): each row takes its address from the next word of `a0`.
    Rows {
        /// Elements in a row.
        width: u8,
        /// From one element of a row to the next.
        horizontal: u8,
    },
    /// Align16: rows of 16 bytes. For 64-bit types the swizzle selects 32-bit halves.
    Swizzled {
        /// From one row to the next.
        vertical: u8,
        /// The order within a row.
        swizzle: Swizzle,
    },
    /// Consecutive elements of a math macro, with the accumulator that extends them, if any.
    Macro(Option<MacroAcc>),
}

impl Region {
    /// Every channel reads the first element.
    pub const SCALAR: Self = Self::new(0, 1, 0);

    /// `<vertical;width,horizontal>`.
    pub const fn new(vertical: u8, width: u8, horizontal: u8) -> Self {
        Self::Strided { vertical, width, horizontal }
    }

    /// Whether channel `n` reads element `n`.
    pub fn is_packed(self, exec_size: ExecSize) -> bool {
        let Self::Strided { vertical, width, horizontal } = self else { return false };
        (horizontal == 1 || width == 1)
            && (vertical == width || usize::from(width) >= exec_size.channels())
    }
}

/// A source in a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegSrc {
    /// Its first element.
    pub place: Place,
    /// The type of its elements.
    pub ty: Type,
    /// Their layout.
    pub region: Region,
    /// Negates the value, after `abs`. From Gen8 on, logic instructions invert the bits instead.
    pub negate: bool,
    /// Takes the absolute value.
    pub abs: bool,
}

impl RegSrc {
    /// A source with no modifier.
    pub fn new(place: impl Into<Place>, ty: Type, region: Region) -> Self {
        Self { place: place.into(), ty, region, negate: false, abs: false }
    }
}

/// A source operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Src {
    /// In a register.
    Reg(RegSrc),
    /// In the instruction: only the last source of one or two, and 64 bits only as the sole one.
    /// Before Gen8 the only such is a double in a plain `mov`, which Haswell encodes as `dim`.
    Imm(Imm),
}

impl Src {
    /// The type of its elements.
    pub const fn ty(&self) -> Type {
        match self {
            Self::Reg(src) => src.ty,
            Self::Imm(imm) => imm.ty(),
        }
    }

    /// Whether it is a 64-bit immediate.
    pub const fn is_wide_immediate(&self) -> bool {
        matches!(self, Self::Imm(imm) if imm.ty().bytes() == 8)
    }
}

impl From<RegSrc> for Src {
    fn from(src: RegSrc) -> Self {
        Self::Reg(src)
    }
}

impl From<Imm> for Src {
    fn from(imm: Imm) -> Self {
        Self::Imm(imm)
    }
}

/// How a destination's elements are laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DstRegion {
    /// Every first, second or fourth element. A three-source instruction takes only 1.
    Stride(u8),
    /// Align16: bit `n` enables channel `n` of each group of four. For 64-bit types the bits
    /// select 32-bit halves.
    Mask(u8),
    /// Consecutive elements of a math macro, with the accumulator that extends them, if any.
    Macro(Option<MacroAcc>),
}

/// A destination operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dst {
    /// Its first element.
    pub place: Place,
    /// The type of its elements.
    pub ty: Type,
    /// Their layout.
    pub region: DstRegion,
}

impl Dst {
    /// Elements that are `stride` apart.
    pub fn new(place: impl Into<Place>, ty: Type, stride: u8) -> Self {
        Self { place: place.into(), ty, region: DstRegion::Stride(stride) }
    }
}
