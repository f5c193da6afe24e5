//! The instructions. Nothing here traps, and nothing is poison: where a result is "unspecified" it
//! is still some value of its type.

use cruller_binary::{Axis, Binding, ImageDim, Param, SamplerState};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{Value, ValueList};

/// Declares an enum of plain names, with the word that the text form uses for each.
macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($(#[$vdoc:meta])* $variant:ident $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum $name {
            $($(#[$vdoc])* #[doc = concat!("(`", $word, "`)")] $variant,)*
        }

        impl $name {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The word that the text form uses.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }

            /// The value that the text form's `word` names.
            pub fn from_name(word: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|value| value.name() == word)
            }
        }
    };
}

named! {
    /// An operation on one value, with a result of the same type.
    ///
    /// The `Native` ones take `F32`, and are as accurate as the hardware's maths unit. libocl uses
    /// them only on a target that has such a unit, except `NativeRsqrt`: elsewhere, that is an
    /// estimate of at least 11 bits.
    UnaryOp {
        /// Leading zeros; the width for 0.
        Clz "clz",
        /// Trailing zeros; the width for 0.
        Ctz "ctz",
        Popcount "popcount",
        /// The magnitude of a signed integer, as an unsigned one.
        Abs "abs",
        /// Flips the sign bit.
        FNeg "fneg",
        /// Clears the sign bit.
        FAbs "fabs",
        Floor "floor",
        Ceil "ceil",
        /// Rounds towards zero.
        RoundToZero "round_zero",
        RoundToEven "round_even",
        /// Within 3 ulp for `F32`; correctly rounded for `F64`.
        Sqrt "sqrt",
        NativeRecip "native_recip",
        NativeRsqrt "native_rsqrt",
        NativeExp2 "native_exp2",
        NativeLog2 "native_log2",
        NativeSin "native_sin",
        NativeCos "native_cos",
    }
}

named! {
    /// An operation on two values of one type, with a result of that type.
    ///
    /// Integer arithmetic wraps. Division by zero, the lowest value divided by -1, and a shift by
    /// the width or more give unspecified results. `And`, `Or` and `Xor` also take `Bool`.
    BinaryOp {
        Add "add",
        Sub "sub",
        Mul "mul",
        /// The upper half of the signed product.
        MulHiS "mul_hi_s",
        /// The upper half of the unsigned product.
        MulHiU "mul_hi_u",
        DivS "div_s",
        DivU "div_u",
        RemS "rem_s",
        RemU "rem_u",
        And "and",
        Or "or",
        Xor "xor",
        Shl "shl",
        ShrS "shr_s",
        ShrU "shr_u",
        MinS "min_s",
        MinU "min_u",
        MaxS "max_s",
        MaxU "max_u",
        FAdd "fadd",
        FSub "fsub",
        FMul "fmul",
        /// Within 2.5 ulp for `F32`; correctly rounded for `F64`.
        FDiv "fdiv",
        /// The lesser; the other operand if one is NaN.
        FMin "fmin",
        /// The greater; the other operand if one is NaN.
        FMax "fmax",
    }
}

impl BinaryOp {
    /// Whether it takes floats.
    pub fn is_float(self) -> bool {
        matches!(self, Self::FAdd | Self::FSub | Self::FMul | Self::FDiv | Self::FMin | Self::FMax)
    }

    /// Whether its operands can be swapped.
    pub fn is_commutative(self) -> bool {
        !matches!(
            self,
            Self::Sub
                | Self::DivS
                | Self::DivU
                | Self::RemS
                | Self::RemU
                | Self::Shl
                | Self::ShrS
                | Self::ShrU
                | Self::FSub
                | Self::FDiv
        )
    }
}

named! {
    /// A comparison of two integers, pointers or floats. As in C, `FNe` holds when an operand is
    /// NaN, and the other float conditions do not. For "greater", swap the operands.
    Condition {
        Eq "eq",
        Ne "ne",
        LtS "lt_s",
        LeS "le_s",
        LtU "lt_u",
        LeU "le_u",
        FEq "feq",
        FNe "fne",
        FLt "flt",
        FLe "fle",
    }
}

impl Condition {
    /// Whether it takes floats.
    pub fn is_float(self) -> bool {
        matches!(self, Self::FEq | Self::FNe | Self::FLt | Self::FLe)
    }
}

named! {
    /// A change to the type of the instruction's result.
    Conversion {
        /// Keeps the low bits of an integer.
        Truncate "trunc",
        /// Widens an integer or `Bool` with zeros.
        ZeroExtend "zext",
        /// Widens an integer or `Bool` with its sign.
        SignExtend "sext",
        /// Rounds `F32` or `F64` towards zero. Unspecified if the result does not fit.
        FloatToSigned "f_to_s",
        /// Rounds `F32` or `F64` towards zero. Unspecified if the result does not fit.
        FloatToUnsigned "f_to_u",
        /// To the nearest even `F32` or `F64`.
        SignedToFloat "s_to_f",
        /// To the nearest even `F32` or `F64`.
        UnsignedToFloat "u_to_f",
        /// Between `F32` and either other float type, to the nearest even.
        FloatResize "fresize",
        /// The same bits as another type of the same size; pointers included.
        Bitcast "bitcast",
    }
}

named! {
    /// What an atomic update stores. It acts on `I32` or `I64` in global or local memory, and
    /// orders nothing but itself.
    AtomicOp {
        Add "add",
        Sub "sub",
        And "and",
        Or "or",
        Xor "xor",
        MinS "min_s",
        MinU "min_u",
        MaxS "max_s",
        MaxU "max_u",
        Exchange "exchange",
    }
}

named! {
    /// How a kernel sees a texel's four components: `F32` for `Float`, otherwise `I32`.
    TexelKind {
        Float "f",
        Signed "i",
        Unsigned "ui",
    }
}

/// The memories whose accesses a fence or barrier orders.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fences {
    /// `CLK_LOCAL_MEM_FENCE`.
    pub local: bool,
    /// `CLK_GLOBAL_MEM_FENCE`.
    pub global: bool,
    /// Whether other groups and the host see the order too, as a sequentially consistent one.
    pub device: bool,
    /// Whether it is a sub-group barrier, which needs the sub-group's work-items to run in step.
    pub sub_group: bool,
}

/// Where a load or store goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MemoryAccess {
    /// The address of the first component.
    pub ptr: Value,
    /// A power of two that divides the address. It is never less than a component's size.
    pub align: u32,
    /// Whether the access must happen exactly as written.
    pub volatile: bool,
}

/// A position in an image. The variant is the image's dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Coords {
    /// x.
    D1([Value; 1]),
    /// x.
    D1Buffer([Value; 1]),
    /// x and the layer.
    D1Array([Value; 2]),
    /// x and y.
    D2([Value; 2]),
    /// x, y and the layer.
    D2Array([Value; 3]),
    /// x, y and z.
    D3([Value; 3]),
}

impl Coords {
    /// The coordinates of a `dim` image, if `values` has the right number of them.
    pub fn new(dim: ImageDim, values: &[Value]) -> Option<Self> {
        Some(match dim {
            ImageDim::D1 => Self::D1(values.try_into().ok()?),
            ImageDim::D1Buffer => Self::D1Buffer(values.try_into().ok()?),
            ImageDim::D1Array => Self::D1Array(values.try_into().ok()?),
            ImageDim::D2 => Self::D2(values.try_into().ok()?),
            ImageDim::D2Array => Self::D2Array(values.try_into().ok()?),
            ImageDim::D3 => Self::D3(values.try_into().ok()?),
        })
    }

    /// The image's dimension.
    pub fn dim(&self) -> ImageDim {
        match self {
            Self::D1(_) => ImageDim::D1,
            Self::D1Buffer(_) => ImageDim::D1Buffer,
            Self::D1Array(_) => ImageDim::D1Array,
            Self::D2(_) => ImageDim::D2,
            Self::D2Array(_) => ImageDim::D2Array,
            Self::D3(_) => ImageDim::D3,
        }
    }

    /// The coordinates, with the layer last.
    pub fn values(&self) -> &[Value] {
        match self {
            Self::D1(values) | Self::D1Buffer(values) => values,
            Self::D1Array(values) | Self::D2(values) => values,
            Self::D2Array(values) | Self::D3(values) => values,
        }
    }

    fn values_mut(&mut self) -> &mut [Value] {
        match self {
            Self::D1(values) | Self::D1Buffer(values) => values,
            Self::D1Array(values) | Self::D2(values) => values,
            Self::D2Array(values) | Self::D3(values) => values,
        }
    }
}

/// Which texel an image operation concerns, and how the kernel sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ImageAccess {
    /// The index of the image argument.
    pub image: u32,
    /// The position: all `I32` or, with a sampler, possibly all `F32`.
    pub coords: Coords,
    /// The type of the components.
    pub kind: TexelKind,
}

/// Memory that a whole sub-group moves together. Its elements are dealt to the lanes in turn, so
/// that each gets a first component, then a second. The operands must be the same in all lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum BlockAccess {
    /// At least two bytes for each lane, from a global pointer on. That is aligned to 4 bytes for a
    /// load, and to 16 for a store.
    Buffer(Value),
    /// A rectangle of the 2D image argument with this index, row by row: its first byte and row,
    /// and its width in bytes and height. Both sizes must fold to constants. Each row is padded to
    /// a power of two.
    Image(u32, [Value; 4]),
}

impl BlockAccess {
    fn values(&self) -> &[Value] {
        match self {
            Self::Buffer(ptr) => std::slice::from_ref(ptr),
            Self::Image(_, rectangle) => rectangle,
        }
    }

    fn values_mut(&mut self) -> &mut [Value] {
        match self {
            Self::Buffer(ptr) => std::slice::from_mut(ptr),
            Self::Image(_, rectangle) => rectangle,
        }
    }
}

/// An operation.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    /// A value that the runtime fills, as any type but `Bool`.
    Param(Param),
    /// `get_local_id`, as `I32`.
    LocalId(Axis),
    /// `get_group_id`, as `I32`.
    GroupId(Axis),
    /// `get_global_id`, as `I64`.
    GlobalId(Axis),
    /// How many work-items a whole sub-group has, as `I32`. The back end chooses it: 8, 16 or 32.
    /// Sub-groups take a group's work-items in the order of their linear ids, and run in step.
    SubGroupSize,
    /// `get_sub_group_local_id`, as `I32`.
    SubGroupLane,
    /// The first `I32` as the lane that the second names has it. Unspecified unless that lane of
    /// the sub-group is active.
    Shuffle(Value, Value),
    /// An `I32` with a bit set for each active lane of the sub-group in which a `Bool` holds.
    Ballot(Value),
    /// An operation on one value.
    Unary(UnaryOp, Value),
    /// An operation on two values.
    Binary(BinaryOp, Value, Value),
    /// `a * b + c`, rounded once.
    Fma(Value, Value, Value),
    /// `a * b + c`, rounded once or twice, whichever is faster.
    Mad(Value, Value, Value),
    /// A comparison, as `Bool`.
    Compare(Condition, Value, Value),
    /// The second value if the first holds, otherwise the third.
    Select(Value, Value, Value),
    /// A change of type.
    Convert(Conversion, Value),
    /// The `F64` whose bits are two `I32`s, the low one first. Only lowering passes make it.
    Join(Value, Value),
    /// A pointer plus a number of bytes, which is an integer of the pointer's size.
    PtrAdd(Value, Value),
    /// Reads 1 to 16 neighbouring components of one type, which are the results.
    Load(MemoryAccess),
    /// Writes 1 to 16 neighbouring components of one type.
    Store(MemoryAccess, ValueList),
    /// Updates the word at a pointer with a value, and gives what it held.
    Atomic(AtomicOp, Value, Value),
    /// Stores `new` if the word at `ptr` is `expected`, and gives what it held.
    CompareExchange {
        /// The address.
        ptr: Value,
        /// The value to look for.
        expected: Value,
        /// The value to store.
        new: Value,
    },
    /// Orders this work-item's accesses.
    Fence(Fences),
    /// A fence that also waits for the whole work-group.
    Barrier(Fences),
    /// Reads the four components of a texel, with no sampler. Unspecified outside the image.
    ImageRead(ImageAccess),
    /// Reads four components through a sampler.
    ImageSample(ImageAccess, Binding<SamplerState>),
    /// Writes the four components of a texel. Does nothing outside the image.
    ImageWrite(ImageAccess, [Value; 4]),
    /// Reads 1, 2, 4, 8 or 16 integers of up to 32 bits for each lane. Outside an image it repeats
    /// the texels at the edge. Only the Gen back end has it, as it has the next.
    BlockLoad(BlockAccess),
    /// Writes as many. Does nothing outside an image.
    BlockStore(BlockAccess, ValueList),
}

/// Runs `$each` on a reference to each operand, shared or mutable as `$op` is.
macro_rules! each_operand {
    ($op:expr, $coords:ident, $each:expr) => {
        match $op {
            Op::Param(_)
            | Op::LocalId(_)
            | Op::GroupId(_)
            | Op::GlobalId(_)
            | Op::SubGroupSize
            | Op::SubGroupLane
            | Op::Fence(_)
            | Op::Barrier(_) => {}
            Op::Unary(_, a)
            | Op::Convert(_, a)
            | Op::Ballot(a)
            | Op::Load(MemoryAccess { ptr: a, .. }) => [a].into_iter().for_each($each),
            Op::Binary(_, a, b)
            | Op::Compare(_, a, b)
            | Op::Join(a, b)
            | Op::Shuffle(a, b)
            | Op::PtrAdd(a, b)
            | Op::Atomic(_, a, b) => [a, b].into_iter().for_each($each),
            Op::Fma(a, b, c)
            | Op::Mad(a, b, c)
            | Op::Select(a, b, c)
            | Op::CompareExchange { ptr: a, expected: b, new: c } => {
                [a, b, c].into_iter().for_each($each)
            }
            Op::Store(MemoryAccess { ptr, .. }, values) => {
                [ptr].into_iter().chain(values).for_each($each)
            }
            Op::ImageRead(access) | Op::ImageSample(access, _) => {
                access.coords.$coords().into_iter().for_each($each)
            }
            Op::BlockLoad(access) => access.$coords().into_iter().for_each($each),
            Op::BlockStore(access, values) => {
                access.$coords().into_iter().chain(values).for_each($each)
            }
            Op::ImageWrite(access, texel) => {
                access.coords.$coords().into_iter().chain(texel).for_each($each)
            }
        }
    };
}

impl Op {
    /// The most components that one load or store moves.
    pub const MAX_COMPONENTS: usize = 16;

    /// The values that it reads, in the order of the text form.
    pub fn operands(&self) -> SmallVec<[Value; 8]> {
        let mut operands = SmallVec::new();
        each_operand!(self, values, |operand| operands.push(*operand));
        operands
    }

    /// Replaces each operand with `map` of it.
    pub fn map_operands(&mut self, mut map: impl FnMut(Value) -> Value) {
        each_operand!(self, values_mut, |operand| *operand = map(*operand));
    }

    /// Whether it has to run even if nothing reads its results.
    pub fn has_effect(&self) -> bool {
        match self {
            Self::Load(access) => access.volatile,
            Self::Store(..)
            | Self::Atomic(..)
            | Self::CompareExchange { .. }
            | Self::Fence(_)
            | Self::Barrier(_)
            | Self::BlockStore(..)
            | Self::ImageWrite(..) => true,
            _ => false,
        }
    }

    /// Whether its results depend on its operands alone, so that it can run anywhere, any number
    /// of times.
    pub fn is_pure(&self) -> bool {
        !self.has_effect()
            && !self.crosses_lanes()
            && !matches!(self, Self::Load(_) | Self::ImageRead(_) | Self::ImageSample(..))
    }

    /// Whether it reads other lanes, so that it has to run with the very lanes that reach it.
    pub fn crosses_lanes(&self) -> bool {
        matches!(
            self,
            Self::Shuffle(..) | Self::Ballot(_) | Self::BlockLoad(_) | Self::BlockStore(..)
        )
    }

    /// Whether a kernel with it can tell how its work-items are put into sub-groups.
    pub fn sees_sub_groups(&self) -> bool {
        self.crosses_lanes()
            || matches!(
                self,
                Self::SubGroupSize
                    | Self::SubGroupLane
                    | Self::Fence(Fences { sub_group: true, .. })
            )
    }
}
