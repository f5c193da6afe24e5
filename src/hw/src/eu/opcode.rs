//! Opcodes.

use crate::Generation;
use crate::codes::codes;

codes! {
    /// An operation of the ordinary pipelines.
    pub enum AluOp {
        Mov = 0x01 "mov",
        Sel = 0x02 "sel",
        Movi = 0x03 "movi",
        Not = 0x04 "not",
        And = 0x05 "and",
        Or = 0x06 "or",
        Xor = 0x07 "xor",
        Shr = 0x08 "shr",
        Shl = 0x09 "shl",
        Smov = 0x0A "smov",
        Asr = 0x0C "asr",
        Cmp = 0x10 "cmp",
        Cmpn = 0x11 "cmpn",
        Csel = 0x12 "csel",
        /// Before Gen8 only.
        F32To16 = 0x13 "f32to16",
        /// Before Gen8 only.
        F16To32 = 0x14 "f16to32",
        Bfrev = 0x17 "bfrev",
        Bfe = 0x18 "bfe",
        Bfi1 = 0x19 "bfi1",
        Bfi2 = 0x1A "bfi2",
        Add = 0x40 "add",
        Mul = 0x41 "mul",
        Avg = 0x42 "avg",
        Frc = 0x43 "frc",
        Rndu = 0x44 "rndu",
        Rndd = 0x45 "rndd",
        Rnde = 0x46 "rnde",
        Rndz = 0x47 "rndz",
        Mac = 0x48 "mac",
        Mach = 0x49 "mach",
        Lzd = 0x4A "lzd",
        Fbh = 0x4B "fbh",
        Fbl = 0x4C "fbl",
        Cbit = 0x4D "cbit",
        Addc = 0x4E "addc",
        Subb = 0x4F "subb",
        Sad2 = 0x50 "sad2",
        Sada2 = 0x51 "sada2",
        Dp4 = 0x54 "dp4",
        Dph = 0x55 "dph",
        Dp3 = 0x56 "dp3",
        Dp2 = 0x57 "dp2",
        Line = 0x59 "line",
        Pln = 0x5A "pln",
        /// Computes `src1 * src2 + src0`.
        Mad = 0x5B "mad",
        Lrp = 0x5C "lrp",
        Madm = 0x5D "madm",
    }
}

impl AluOp {
    /// The number of sources.
    pub const fn sources(self) -> usize {
        use AluOp::*;
        match self {
            Mov | Movi | Not | F32To16 | F16To32 | Bfrev | Frc | Rndu | Rndd | Rnde | Rndz
            | Lzd | Fbh | Fbl | Cbit => 1,
            Sel | And | Or | Xor | Shr | Shl | Smov | Asr | Cmp | Cmpn | Bfi1 | Add | Mul | Avg
            | Mac | Mach | Addc | Subb | Sad2 | Sada2 | Dp4 | Dph | Dp3 | Dp2 | Line | Pln => 2,
            Csel | Bfe | Bfi2 | Mad | Lrp | Madm => 3,
        }
    }

    /// Whether `generation` has it.
    pub fn exists_on(self, generation: Generation) -> bool {
        match self {
            Self::F32To16 | Self::F16To32 => generation < Generation::Gen8,
            Self::Smov | Self::Csel | Self::Madm => generation >= Generation::Gen8,
            _ => true,
        }
    }

    /// Whether a negated source means its complement, as it does from Gen8 on.
    pub const fn is_logic(self) -> bool {
        matches!(self, Self::Not | Self::And | Self::Or | Self::Xor)
    }
}

codes! {
    /// A function of the `math` instruction.
    pub enum MathFn {
        Inv = 1 "inv",
        /// To base 2.
        Log = 2 "log",
        /// To base 2.
        Exp = 3 "exp",
        Sqrt = 4 "sqt",
        Rsq = 5 "rsqt",
        Sin = 6 "sin",
        Cos = 7 "cos",
        Fdiv = 9 "fdiv",
        Pow = 10 "pow",
        /// The quotient, then the remainder in the next register.
        IntDivBoth = 11 "idiv",
        IntQuotient = 12 "iqot",
        IntRemainder = 13 "irem",
        /// Starts a correctly rounded division; sets the flag where the result is final.
        Invm = 14 "invm",
        /// Starts a correctly rounded square root; sets the flag where the result is final.
        Rsqrtm = 15 "rsqtm",
    }
}

impl MathFn {
    /// The number of sources.
    pub const fn sources(self) -> usize {
        use MathFn::*;
        match self {
            Inv | Log | Exp | Sqrt | Rsq | Sin | Cos | Rsqrtm => 1,
            Fdiv | Pow | IntDivBoth | IntQuotient | IntRemainder | Invm => 2,
        }
    }

    /// Whether `generation` has it.
    pub fn exists_on(self, generation: Generation) -> bool {
        generation >= Generation::Gen8 || !self.is_macro()
    }

    /// Whether its operands name the macro accumulators.
    pub const fn is_macro(self) -> bool {
        matches!(self, Self::Invm | Self::Rsqrtm)
    }
}

codes! {
    /// A branch that each channel takes or not.
    pub enum BranchOp {
        Brd = 0x21 "brd",
        If = 0x22 "if",
        Brc = 0x23 "brc",
        Else = 0x24 "else",
        Endif = 0x25 "endif",
        While = 0x27 "while",
        Break = 0x28 "break",
        Cont = 0x29 "cont",
        Halt = 0x2A "halt",
        Goto = 0x2E "goto",
        Join = 0x2F "join",
    }
}

impl BranchOp {
    /// Whether `generation` has it.
    pub fn exists_on(self, generation: Generation) -> bool {
        generation >= Generation::Gen8 || !matches!(self, Self::Goto | Self::Join)
    }

    /// Whether `BranchCtrl` means anything to it. Intel's compiler also sets the bit on a `while`.
    pub const fn has_branch_control(self) -> bool {
        matches!(self, Self::If | Self::Else | Self::Goto)
    }

    /// Whether it has a UIP as well as a JIP.
    pub const fn has_uip(self) -> bool {
        !matches!(self, Self::Brd | Self::Endif | Self::While | Self::Join)
    }
}
