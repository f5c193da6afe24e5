//! Control flow.
//!
//! Each channel has an instruction pointer of its own (Ivy Bridge PRM vol. 4 part 3, chapter 6).
//! A channel that branches is disabled until the thread comes to the instruction that it waits
//! for. The thread itself jumps only to where an instruction tells it to, so a wrong JIP leaves
//! channels behind, as it does in hardware.

use cruller_hw::eu::{Branch, BranchOp, ExecSize, Inst, Op, Target, jump_unit};

use super::kernel::Kernel;
use super::operand::direct_offset;
use super::registers::Registers;
use crate::report::Fault;

/// Calls that have not returned. Hardware has no such limit, but no stack is this deep.
const MAX_CALL_DEPTH: usize = 1 << 16;

/// Where a jump goes.
#[derive(Clone, Copy)]
pub enum Destination {
    Index(usize),
    /// As far from instruction `origin` as the dword at `offset` in the registers says, in the
    /// generation's unit.
    Computed {
        origin: usize,
        offset: usize,
    },
}

#[derive(Clone, Copy)]
enum Kind {
    /// The channels that pass the predicate go on. The others wait at `resume`.
    Keep {
        resume: usize,
        jip: usize,
    },
    /// The channels that pass the predicate wait at `resume`. The others go on.
    Leave {
        resume: usize,
        jip: usize,
    },
    /// The channels that pass the predicate go to `start` at once. The others wait for them.
    Loop {
        start: usize,
    },
    /// Goes on to `jip` unless some channel is enabled.
    Join {
        jip: usize,
    },
    Jump(Destination),
    Call {
        link: usize,
        callee: Destination,
    },
    Return {
        link: usize,
    },
}

/// A control-flow instruction, with its distances resolved to instruction indices.
#[derive(Clone, Copy)]
pub struct Flow {
    kind: Kind,
    /// Whether its first channel decides for the whole thread.
    scalar: bool,
}

/// Resolves a control-flow instruction.
pub fn lower(kernel: &Kernel, index: usize, inst: &Inst) -> Result<Flow, Fault> {
    let at = |distance: i32| target_index(kernel, index, distance.into());
    let destination = |target, origin| match target {
        Target::Offset(distance) => at(distance).map(Destination::Index),
        Target::Reg(src) => {
            Ok(Destination::Computed { origin, offset: direct_offset(src.place, src.ty)? })
        }
    };
    let link = |place| direct_offset(place, cruller_hw::eu::Type::UD);
    let kind = match inst.op {
        Op::Branch(Branch { op, jip, uip, branch_control }) => {
            let (jip, uip) = (at(jip)?, at(uip.unwrap_or(jip))?);
            match (op, branch_control) {
                (BranchOp::If, false) => Kind::Keep { resume: jip, jip },
                (BranchOp::Else, false) => Kind::Leave { resume: jip, jip },
                (BranchOp::Goto, false) => Kind::Keep { resume: uip, jip },
                (BranchOp::Goto, true) if uip <= index => Kind::Loop { start: uip },
                (BranchOp::Goto | BranchOp::Else, true)
                | (BranchOp::Cont | BranchOp::Halt | BranchOp::Brc, _) => {
                    Kind::Leave { resume: uip, jip }
                }
                // The UIP of a `break` is the `while`, and its channels resume after that.
                (BranchOp::Break, _) => Kind::Leave { resume: uip + 1, jip },
                (BranchOp::While | BranchOp::Brd, _) => Kind::Loop { start: jip },
                (BranchOp::Endif | BranchOp::Join, _) => Kind::Join { jip },
                _ => return Err(Fault::unsupported("this kind of branch")),
            }
        }
        Op::Jump(target) => Kind::Jump(destination(target, index + 1)?),
        Op::Call { link: place, target, absolute: false } => {
            Kind::Call { link: link(place)?, callee: destination(target, index)? }
        }
        Op::Return { link: place } => Kind::Return { link: link(place)? },
        _ => return Err(Fault::unsupported("a call to an absolute address")),
    };
    let moves_thread = match kind {
        Kind::Jump(_) => true,
        Kind::Call { .. } | Kind::Return { .. } => inst.no_mask,
        _ => false,
    };
    Ok(Flow { kind, scalar: inst.exec_size == ExecSize::Simd1 || moves_thread })
}

fn target_index(kernel: &Kernel, from: usize, distance: i64) -> Result<usize, Fault> {
    let index = (from < kernel.instructions.len()).then(|| kernel.index_at(from, distance));
    index.flatten().ok_or_else(|| Fault::illegal("a jump to where no instruction starts"))
}

/// The channels of one function that are waiting, and how to return from it.
struct Frame {
    /// Where its entries in [`Channels::waiting`] start.
    first_waiting: usize,
    /// The channels that were enabled at the call.
    enabled: u32,
    /// The channels that have not returned yet.
    inside: u32,
}

/// The disabled channels of a thread.
#[derive(Default)]
pub struct Channels {
    /// Instruction indices, each with the channels that resume there.
    waiting: Vec<(usize, u32)>,
    frames: Vec<Frame>,
}

impl Channels {
    /// Forgets everything, for a new thread.
    pub fn reset(&mut self) {
        self.waiting.clear();
        self.frames.clear();
    }

    fn position(&self, index: usize) -> Option<usize> {
        let first = self.frames.last().map_or(0, |frame| frame.first_waiting);
        self.waiting[first..].iter().rposition(|entry| entry.0 == index).map(|at| first + at)
    }

    /// Takes the channels that wait for instruction `index`.
    #[inline]
    pub fn resume(&mut self, index: usize) -> u32 {
        self.position(index).map_or(0, |at| self.waiting.swap_remove(at).1)
    }

    fn suspend(&mut self, registers: &mut Registers, channels: u32, until: usize) {
        if channels != 0 {
            registers.active &= !channels;
            match self.position(until) {
                Some(at) => self.waiting[at].1 |= channels,
                None => self.waiting.push((until, channels)),
            }
        }
    }
}

impl Flow {
    /// The instruction at which the channels that it disables resume.
    pub fn resume_point(&self, index: usize) -> Option<usize> {
        match self.kind {
            Kind::Keep { resume, .. } | Kind::Leave { resume, .. } => Some(resume),
            Kind::Loop { .. } => Some(index + 1),
            _ => None,
        }
    }

    /// Executes the instruction at `index` and returns the index of the next.
    ///
    /// `passed` has the channels that pass the predicate, from bit `channel_offset` on.
    #[inline(always)]
    pub fn execute(
        &self,
        kernel: &Kernel,
        index: usize,
        (passed, channel_offset): (u32, u8),
        registers: &mut Registers,
        channels: &mut Channels,
    ) -> Result<usize, Fault> {
        let (active, next) = (registers.active, index + 1);
        let passed =
            if self.scalar { (passed & 1).wrapping_neg() } else { passed << channel_offset };
        let taken = passed & active;
        let resolve = |destination| match destination {
            Destination::Index(index) => Ok(index),
            Destination::Computed { origin, offset } => {
                let unit = i64::from(jump_unit(kernel.platform.generation));
                target_index(kernel, origin, i64::from(registers.get::<i32>(offset)) * unit)
            }
        };
        Ok(match self.kind {
            Kind::Keep { resume, jip } | Kind::Leave { resume, jip } => {
                let keeps = matches!(self.kind, Kind::Keep { .. });
                channels.suspend(registers, if keeps { active & !taken } else { taken }, resume);
                if registers.active != 0 || channels.position(next).is_some() { next } else { jip }
            }
            Kind::Loop { start } if taken != 0 => {
                channels.suspend(registers, active & !taken, next);
                start
            }
            Kind::Join { jip } if active == 0 && channels.position(next).is_none() => jip,
            Kind::Jump(destination) if passed != 0 => resolve(destination)?,
            Kind::Call { link, callee } if taken != 0 => {
                if channels.frames.len() == MAX_CALL_DEPTH {
                    return Err(Fault::illegal("calls are nested without end"));
                }
                let callee = resolve(callee)?;
                let first_waiting = channels.waiting.len();
                channels.frames.push(Frame { first_waiting, enabled: active, inside: taken });
                let address = kernel.instructions.get(next).map_or(0, |next| next.offset as u32);
                registers.set(link, [address, active]);
                registers.active = taken;
                callee
            }
            Kind::Return { link } => {
                let frame = channels.frames.last_mut();
                let frame = frame.ok_or_else(|| Fault::illegal("a return without a call"))?;
                frame.inside &= !if self.scalar { passed } else { taken };
                registers.active &= !taken;
                if frame.inside != 0 {
                    return Ok(next);
                }
                registers.active = frame.enabled;
                channels.waiting.truncate(frame.first_waiting);
                channels.frames.pop();
                target_index(kernel, 0, registers.get::<u32>(link).into())?
            }
            _ => next,
        })
    }
}
