//! Spills and fills.

use cruller_hw::eu::Type::{D, UD};
use cruller_hw::eu::{self, AluOp, Dst, Grf, Imm, Op, RegSrc, Region, Sources};
use cruller_hw::message::{Direction, Message, OwordBlockSize, Space};
use cruller_ir::CompileError;

use super::{Emitter, R0, mov};
use crate::alloc::Reserved;
use crate::mir::{BLOCK_OFFSET_DWORD, GRF_BYTES, Lanes, Var};
use crate::thread_memory::{Overflow, SHARE_UNIT, THREAD_DWORD, THREAD_NUMBER_MASK};

/// The unit of the offset in an aligned block message.
const OWORD_BYTES: u32 = 16;

impl Emitter<'_> {
    /// Moves all of `var` to or from `slot`.
    pub(super) fn transfer(
        &mut self,
        direction: Direction,
        slot: Var,
        var: Var,
    ) -> Result<(), CompileError> {
        let (first, registers) = (self.allocation.grf(var), self.program.vars[var].registers());
        let address = self.allocation.address(slot);
        let Some(header) = self.allocation.reserved.staging else {
            let message = scratch(direction, address, registers, direction == Direction::Write);
            let (data, response) = match direction {
                Direction::Read => (None, Some((first, registers))),
                Direction::Write => (Some((first, registers)), None),
            };
            return self.message(lanes(registers), message, true, [Some((R0, 1)), data], response);
        };
        let overflow = self.memory.overflow.filter(|overflow| address >= overflow.first);
        let count = registers.min(Reserved::STAGED);
        for done in (0..registers).step_by(count as usize) {
            let (data, address) = (Grf(first.0 + done as u8), address + done * GRF_BYTES);
            let message = match overflow {
                Some(overflow) => self.aim_at_surface(header, overflow, direction, address, count),
                None => scratch(direction, address, count, true),
            };
            let (length, response) = match direction {
                Direction::Read => (1, Some((data, count))),
                Direction::Write => {
                    self.copy_registers(Grf(header.0 + 1), data, count);
                    (1 + count, None)
                }
            };
            self.message(lanes(count), message, true, [Some((header, length)), None], response)?;
        }
        Ok(())
    }

    /// Copies one or two registers.
    pub(super) fn copy_registers(&mut self, to: Grf, from: Grf, count: u32) {
        let dwords = RegSrc::new(from, UD, Region::new(8, 8, 1));
        self.push(lanes(count), mov(Dst::new(to, UD, 1), dwords));
    }

    /// Writes the place of a slot that is not in scratch space to `header`, and gives the message.
    fn aim_at_surface(
        &mut self,
        header: Grf,
        Overflow { first, surface, thread_bytes }: Overflow,
        direction: Direction,
        address: u32,
        registers: u32,
    ) -> Message {
        // Beignet's reads count bytes and its writes owords, so these do too.
        let unaligned = direction == Direction::Read;
        let unit = if unaligned { 1 } else { OWORD_BYTES };
        let offset = header.at(4 * BLOCK_OFFSET_DWORD as usize);
        let steps = [
            (AluOp::And, R0.at(4 * THREAD_DWORD as usize), Imm::D(THREAD_NUMBER_MASK as i32)),
            (AluOp::Shl, offset, Imm::UD((SHARE_UNIT / unit).ilog2())),
            (AluOp::Mul, offset, Imm::UW((thread_bytes / SHARE_UNIT) as u16)),
            (AluOp::Add, offset, Imm::D(((address - first) / unit) as i32)),
        ];
        for (op, place, imm) in steps {
            let sources = Sources::Two([RegSrc::new(place, D, Region::SCALAR).into(), imm.into()]);
            self.push(Lanes::ONE, Op::Alu(eu::Alu::new(op, Dst::new(offset, D, 1), sources)));
        }
        let size = if registers == 1 { OwordBlockSize::Two } else { OwordBlockSize::Four };
        Message::OwordBlock { direction, space: Space::A32(surface), size, unaligned }
    }
}

/// The lanes of an instruction that moves whole registers.
fn lanes(registers: u32) -> Lanes {
    Lanes::unmasked(8 * registers.min(2) as u8)
}

fn scratch(direction: Direction, address: u32, registers: u32, dword_mode: bool) -> Message {
    let (offset, registers) = ((address / GRF_BYTES) as u16, registers as u8);
    Message::Scratch { direction, offset, registers, dword_mode }
}
