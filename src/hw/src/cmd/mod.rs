//! The commands of a batch on the render engine.

mod gpgpu;
mod mi;

use std::fmt;

pub use gpgpu::*;
pub use mi::*;

use crate::bits::{Field, bits};
use crate::{Generation, Layout, ReservedValue};

/// Why some dwords are not a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CommandError {
    /// They are too few.
    #[error("the batch ends inside a command")]
    Truncated,
    /// The first of them names no command that is declared here for the generation.
    #[error("unknown command {0:#010x}")]
    Unknown(u32),
    /// A field is wrong.
    #[error(transparent)]
    Field(#[from] ReservedValue),
}

const CLIENT: Field = bits(31, 29);
const CLIENT_MI: u32 = 0;
const MI_OPCODE: Field = bits(28, 23);
/// MI commands with lower opcodes have one dword.
const FIRST_LONG_MI_OPCODE: u32 = 0x10;
const SUBTYPE: Field = bits(28, 27);
const SUBTYPE_SINGLE_DWORD: u32 = 1;
const LENGTH: Field = bits(7, 0);

/// The size in dwords of the command that starts with `header`.
pub fn length(header: u32) -> usize {
    let is_single = match CLIENT.get(header) {
        CLIENT_MI => MI_OPCODE.get(header) < FIRST_LONG_MI_OPCODE,
        _ => SUBTYPE.get(header) == SUBTYPE_SINGLE_DWORD,
    };
    if is_single { 1 } else { LENGTH.get(header) as usize + 2 }
}

/// The bits of a header that say which command it is.
const fn identity(header: u32) -> u32 {
    header & if header >> 29 == CLIENT_MI { 0xFF80_0000 } else { 0xFFFF_0000 }
}

macro_rules! commands {
    ($($name:ident,)*) => {
        /// Any command.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Command {
            $(#[doc = concat!("A [`", stringify!($name), "`].")] $name($name),)*
        }

        impl Command {
            /// The command at the start of `batch`, and the dwords that its header says it has.
            /// Those differ from [`Self::declared_dwords`] in a malformed command, and in the
            /// longer forms of [`MiLoadRegisterImm`] and [`MiStoreDataImm`].
            pub fn decode(
                generation: Generation,
                batch: &[u32],
            ) -> Result<(Self, usize), CommandError> {
                let header = *batch.first().ok_or(CommandError::Truncated)?;
                let dwords = batch.get(..length(header)).ok_or(CommandError::Truncated);
                $(
                    if identity(header) == $name::HEADER && $name::dwords(generation) != 0 {
                        let command = $name::decode(generation, dwords?)?;
                        return Ok((Self::$name(command), dwords?.len()));
                    }
                )*
                Err(CommandError::Unknown(header))
            }

            /// Its name in the manuals.
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$name(_) => $name::NAME,)*
                }
            }

            /// The size of its layout.
            pub fn declared_dwords(&self, generation: Generation) -> usize {
                match self {
                    $(Self::$name(_) => $name::dwords(generation),)*
                }
            }

            /// [`Layout::undeclared_bits`] of the `dwords` that it was decoded from.
            pub fn undeclared_bits(
                &self,
                generation: Generation,
                dwords: &[u32],
            ) -> Option<(usize, u32)> {
                match self {
                    $(Self::$name(_) => $name::undeclared_bits(generation, dwords),)*
                }
            }
        }

        impl fmt::Display for Command {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$name(command) => command.fmt(f),)*
                }
            }
        }
    };
}

commands! {
    MiNoop,
    MiArbCheck,
    MiBatchBufferEnd,
    MiBatchBufferStart,
    MiLoadRegisterImm,
    MiLoadRegisterMem,
    MiLoadRegisterReg,
    MiStoreRegisterMem,
    MiStoreDataImm,
    MiSemaphoreWait,
    PipeControl,
    PipelineSelect,
    CcStatePointers,
    StateBaseAddress,
    StateSip,
    GpgpuCsrBaseAddress,
    MediaVfeState,
    MediaCurbeLoad,
    MediaInterfaceDescriptorLoad,
    MediaStateFlush,
    GpgpuWalker,
}
