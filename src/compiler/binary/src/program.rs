//! The program binary.
//!
//! ```text
//! "CRULLER\0"  format version: u32  BLAKE3 of the rest: 32 bytes
//! portable part's length: u64  portable part  native part
//! ```
//!
//! Numbers are little-endian, and both parts are postcard. The portable part is the program's kind
//! and its [`Unit`]s. Users store it, so its types only ever gain variants at the end. The native
//! part starts with the identity of the compiler that made it, and is ignored by any other: that
//! compiler rebuilds the program from the units.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Kernel, Target, encode};

const MAGIC: &[u8; 8] = b"CRULLER\0";
const FORMAT_VERSION: u32 = 1;

const SPIRV_MAGIC: u32 = 0x0723_0203;

/// How LLVM's bitcode starts, bare or in its wrapper.
const BITCODE_MAGICS: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];

/// How far a program has been built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ProgramKind {
    /// Compiled, not linked.
    Object,
    /// Linked with `-create-library`.
    Library,
    /// Ready to run.
    Executable,
    /// SPIR that has not been compiled yet.
    Intermediate,
}

/// A translation unit in a form that needs no file and no particular LLVM.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum UnitSource {
    /// OpenCL C with its included files written in. Macros stay, as `#pragma unroll N` needs them.
    OpenClC(Vec<u8>),
    /// SPIR-V.
    SpirV {
        /// The module, as it was given.
        module: Vec<u8>,
        /// The bits that were given for specialisation constants, by their ids.
        constants: BTreeMap<u32, u64>,
    },
    /// SPIR, as it was given. Every LLVM reads the bitcode of those before it.
    Spir(Vec<u8>),
}

impl UnitSource {
    /// `bytes` as SPIR-V with its default constants, if they start as it does.
    pub fn spirv(bytes: &[u8]) -> Option<Self> {
        let first = *bytes.first_chunk()?;
        [u32::from_le_bytes(first), u32::from_be_bytes(first)]
            .contains(&SPIRV_MAGIC)
            .then(|| Self::SpirV { module: bytes.into(), constants: BTreeMap::new() })
    }

    /// `bytes` as SPIR, if they start as it does.
    pub fn spir(bytes: &[u8]) -> Option<Self> {
        BITCODE_MAGICS
            .iter()
            .any(|magic| bytes.starts_with(magic))
            .then(|| Self::Spir(bytes.into()))
    }
}

/// One translation unit of a program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unit {
    /// Its text.
    pub source: UnitSource,
    /// Its options without the include paths, one word each.
    pub options: Vec<String>,
}

/// The machine code of a program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Executable {
    /// The device that it runs on.
    pub target: Target,
    /// Its kernels, in source order.
    pub kernels: Vec<Kernel>,
    /// The program's variables, `constant` and `global`, as they start. A driver aligns them to
    /// [`Self::CONSTANT_ALIGN`].
    pub constant_data: Vec<u8>,
    /// Offsets of 64-bit words in `constant_data` to which a driver adds the data's own address.
    pub constant_relocations: Vec<u32>,
    /// How many zeros follow `constant_data`.
    pub zeroed_bytes: u32,
    /// The size of the `global` variables. Unless it is 0, kernels write the data, so each built
    /// program needs its own.
    pub variable_bytes: u32,
}

impl Executable {
    /// The alignment of the constant data, in bytes.
    pub const CONSTANT_ALIGN: usize = 4096;

    /// The size of the data with its zeros.
    pub fn data_bytes(&self) -> usize {
        self.constant_data.len() + self.zeroed_bytes as usize
    }

    /// The data before its zeros, as it has to be at the device address `address`.
    pub fn constant_data_at(&self, address: u64) -> Vec<u8> {
        let mut data = self.constant_data.clone();
        for &offset in &self.constant_relocations {
            if let Some(word) = data.get_mut(offset as usize..).and_then(<[u8]>::first_chunk_mut) {
                *word = u64::from_le_bytes(*word).wrapping_add(address).to_le_bytes();
            }
        }
        data
    }
}

/// A program, as `CL_PROGRAM_BINARIES` returns it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProgramBinary {
    /// How far it has been built.
    pub kind: ProgramKind,
    /// The units that it was linked from.
    pub units: Vec<Unit>,
    /// The machine code. An executable without any has to be linked again from `units`.
    pub executable: Option<Executable>,
}

/// Why some bytes are not a program binary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BinaryError {
    /// Something else made them.
    #[error("not a Cruller program binary")]
    Foreign,
    /// A later release made them.
    #[error("program binary format {0} is newer than this release of Cruller")]
    TooNew(u32),
    /// They were cut short or changed.
    #[error("the program binary is damaged")]
    Damaged,
}

impl ProgramBinary {
    /// The bytes that an application stores. `compiler` identifies the build that made the code.
    pub fn to_bytes(&self, compiler: &[u8]) -> Vec<u8> {
        let portable = encode(&(self.kind, &self.units));
        let native = encode(&(compiler, &self.executable));
        let body = [&(portable.len() as u64).to_le_bytes()[..], &portable, &native].concat();
        [MAGIC, &FORMAT_VERSION.to_le_bytes()[..], blake3::hash(&body).as_bytes(), &body].concat()
    }

    /// Reads stored bytes or SPIR, keeping the machine code only if the build `compiler` made it.
    pub fn from_bytes(bytes: &[u8], compiler: &[u8]) -> Result<Self, BinaryError> {
        use BinaryError::Damaged;
        if let Some(source) = UnitSource::spir(bytes) {
            let units = vec![Unit { source, options: Vec::new() }];
            return Ok(Self { kind: ProgramKind::Intermediate, units, executable: None });
        }
        let rest = bytes.strip_prefix(MAGIC).ok_or(BinaryError::Foreign)?;
        let (version, rest) = rest.split_first_chunk().ok_or(Damaged)?;
        let version = u32::from_le_bytes(*version);
        if version > FORMAT_VERSION {
            return Err(BinaryError::TooNew(version));
        }
        let (checksum, body) = rest.split_first_chunk::<32>().ok_or(Damaged)?;
        if version == 0 || blake3::hash(body) != *checksum {
            return Err(Damaged);
        }
        let (length, parts) = body.split_first_chunk().ok_or(Damaged)?;
        let length = usize::try_from(u64::from_le_bytes(*length)).map_err(|_| Damaged)?;
        let (portable, native) = parts.split_at_checked(length).ok_or(Damaged)?;
        let (kind, units) = postcard::from_bytes(portable).map_err(|_| Damaged)?;
        let (maker, code) = postcard::take_from_bytes::<&[u8]>(native).map_err(|_| Damaged)?;
        let executable =
            if maker == compiler { postcard::from_bytes(code).map_err(|_| Damaged)? } else { None };
        Ok(Self { kind, units, executable })
    }
}
