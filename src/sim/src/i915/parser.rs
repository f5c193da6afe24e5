//! The command parser, which before Gen8 decides whether a batch may touch registers.
//!
//! The lists are those of version 10 of i915's `i915_cmd_parser.c`. Commands that the streamer does
//! not know are passed over, as it will stop at them.

use cruller_hw::cmd::{self, Command};
use cruller_hw::{Generation, reg};

use super::{Errno, INVALID};
use crate::streamer::Privilege;

/// The bits that a batch may set in a register; `None` if it may not name the register at all.
fn allowed_bits(generation: Generation, register: u32) -> Option<u32> {
    let is_haswell = generation == Generation::Gen75;
    Some(match register {
        // Statistics, the timestamp, predicates, draw and dispatch sizes, and stream output.
        0x2290..0x2298 | 0x2300..0x2360 | 0x2400..0x2410 | 0x2420 | 0x2430..0x2444 => !0,
        0x2500..0x250C | 0x5200..0x5220 | 0x5240..0x5260 | 0x5280..0x5290 => !0,
        reg::L3SQCREG1 | reg::L3CNTLREG2 | reg::L3CNTLREG3 => !0,
        // The general-purpose registers, and the bits that keep atomics out of the L3.
        0x2600..0x2680 if is_haswell => !0,
        reg::SCRATCH1 if is_haswell => 1 << 27,
        reg::ROW_CHICKEN3 if is_haswell => 1 << 22 | 1 << 6,
        _ => return None,
    })
}

/// Why a command costs its batch the parser's approval, if it does.
fn objection(generation: Generation, command: Command, dwords: &[u32]) -> Option<String> {
    let access = |register: u32, bits: u32| match allowed_bits(generation, register) {
        None => Some(format!("register {register:#x} is not on its list")),
        Some(allowed) => (bits & !allowed != 0)
            .then(|| format!("only bits {allowed:#x} of register {register:#x} may be set")),
    };
    let global = |used: bool| used.then(|| format!("{} uses the global GTT", command.name()));
    match command {
        Command::MiLoadRegisterImm(_) => {
            dwords[1..].chunks_exact(2).find_map(|pair| access(pair[0], pair[1]))
        }
        Command::MiLoadRegisterMem(load) => {
            access(load.register, !0).or_else(|| global(load.use_global_gtt))
        }
        Command::MiLoadRegisterReg(copy) => {
            access(copy.source, !0).or_else(|| access(copy.destination, !0))
        }
        Command::MiStoreRegisterMem(store) => {
            access(store.register, 0).or_else(|| global(store.use_global_gtt))
        }
        Command::MiStoreDataImm(store) => global(store.use_global_gtt),
        Command::PipeControl(control) if control.notify => {
            Some("a PIPE_CONTROL asks for an interrupt".into())
        }
        Command::PipeControl(control) => {
            global(control.post_sync.is_some() && control.use_global_gtt)
        }
        Command::MiBatchBufferStart(_) => Some("it has an MI_BATCH_BUFFER_START".into()),
        _ => None,
    }
}

/// Judges the dwords that a submission gives as its batch. Only a malformed one is an error.
pub fn parse(generation: Generation, mut batch: &[u32]) -> Result<Privilege, Errno> {
    if batch.is_empty() {
        return Ok(Privilege::Refused("its length is given as 0".into()));
    }
    loop {
        let length = cmd::length(*batch.first().ok_or(INVALID)?);
        let (dwords, rest) = batch.split_at_checked(length).ok_or(INVALID)?;
        match Command::decode(generation, dwords) {
            Ok((Command::MiBatchBufferEnd(_), _)) => return Ok(Privilege::Approved),
            Ok((command, _)) => {
                if let Some(why) = objection(generation, command, dwords) {
                    return Ok(Privilege::Refused(why));
                }
            }
            Err(_) => {}
        }
        batch = rest;
    }
}
