//! Turns allocated machine IR into EU instructions.

mod alu;
mod branch;

use cruller_hw::eu::{
    self, AluOp, Arf, Descriptor, Dst, ExecSize, ExtendedDescriptor, Flag, Grf, Imm, Op, Place,
    RegSrc, Region, Sources, ThreadControl, Type,
};
use cruller_hw::message::{Direction, Message, MessageDescriptor};
use cruller_ir::CompileError;

use crate::alloc::Allocation;
use crate::mir::{Flow, GRF_BYTES, Inst, Lanes, Program, Send, Var};

/// The flag for a comparison whose outcome is wanted in a register.
pub const SPARE_FLAG: Flag = Flag::F1_0;

/// The flag that is always zero, for a `goto` that all active lanes take.
const ZERO_FLAG: Flag = Flag::F1_1;

/// The bits of `cr0.0` that keep denormal doubles, floats and halves.
const KEEP_DENORMALS: u16 = 0x4C0;

/// The scratch space that the offset in a scratch message can reach.
pub const MAX_SPILL_BYTES: u32 = 4096 * GRF_BYTES;

/// The register that every thread starts with.
const R0: Grf = Grf(0);

/// The instructions of a whole kernel. Jump distances count every instruction at its full size.
pub fn emit(program: &Program, allocation: &Allocation) -> Result<Vec<eu::Inst>, CompileError> {
    let flow = Flow::new(program);
    let mut emitter = Emitter { program, allocation, insts: Vec::new() };
    let mut branches = branch::Branches::new(program, &flow);
    let needs_zero_flag = branches.needs_zero_flag();
    emitter.prologue(needs_zero_flag);
    for (position, inst) in program.insts.iter().enumerate() {
        branches.reach(position, &mut emitter.insts);
        match *inst {
            Inst::Alu(ref alu) => emitter.alu(inst, alu),
            Inst::Send(ref send) => emitter.send(send)?,
            Inst::Label(_) => {}
            Inst::Branch(branch) => branches.branch(position, branch, &mut emitter.insts),
            Inst::Wait => emitter.push(Lanes::ONE, Op::Wait { notification: 0 }),
            Inst::Spill { slot, from } => emitter.scratch(Direction::Write, slot, from)?,
            Inst::Fill { slot, to } => emitter.scratch(Direction::Read, slot, to)?,
        }
    }
    branches.reach(program.insts.len(), &mut emitter.insts);
    emitter.epilogue(needs_zero_flag)?;
    branches.link(&mut emitter.insts);
    Ok(emitter.insts)
}

/// An instruction for `lanes`.
fn instruction(lanes: Lanes, op: Op) -> eu::Inst {
    let size = ExecSize::from_channels(lanes.count.into()).expect("lanes come in powers of two");
    eu::Inst { channel_offset: lanes.first, no_mask: !lanes.masked, ..eu::Inst::new(size, op) }
}

fn mov(dst: Dst, src: impl Into<eu::Src>) -> Op {
    Op::Alu(eu::Alu::new(AluOp::Mov, dst, Sources::One([src.into()])))
}

struct Emitter<'a> {
    program: &'a Program,
    allocation: &'a Allocation,
    insts: Vec<eu::Inst>,
}

/// Some registers in a row, or none.
type Run = Option<(Grf, u32)>;

impl Emitter<'_> {
    fn push(&mut self, lanes: Lanes, op: Op) {
        self.insts.push(instruction(lanes, op));
    }

    /// Nothing but a switch of threads makes later instructions wait for a write to `cr0` or `n0`.
    fn push_and_switch(&mut self, op: Op) {
        let mut inst = instruction(Lanes::ONE, op);
        inst.hints.thread = Some(ThreadControl::Switch);
        self.insts.push(inst);
    }

    fn prologue(&mut self, needs_zero_flag: bool) {
        let modes = RegSrc::new(Arf::Control, Type::UD, Region::SCALAR);
        let sources = Sources::Two([modes.into(), Imm::UW(KEEP_DENORMALS).into()]);
        let set_modes = eu::Alu::new(AluOp::Or, Dst::new(Arf::Control, Type::UD, 1), sources);
        self.push_and_switch(Op::Alu(set_modes));
        if needs_zero_flag {
            self.push(Lanes::ONE, mov(Dst::new(ZERO_FLAG.place(), Type::UW, 1), Imm::UW(0)));
        }
    }

    fn epilogue(&mut self, has_zero_flag: bool) -> Result<(), CompileError> {
        // Workaround (Gen9). Skylake PRM vol. 16, 0262: a flag that was written has to be read
        // before the thread ends. A predicate reads every write to f0, but not every one to f1.
        let writes_spare = |inst: &Inst| match inst {
            Inst::Alu(alu) => alu.flag_write().is_some_and(|cond| cond.flag == SPARE_FLAG),
            _ => false,
        };
        if has_zero_flag || self.program.insts.iter().any(writes_spare) {
            let both = RegSrc::new(SPARE_FLAG.place(), Type::UD, Region::SCALAR);
            self.push(Lanes::ONE, mov(Dst::new(Place::Null, Type::UD, 1), both));
        }
        let (last, lanes) = (Grf(Grf::COUNT as u8 - 1), Lanes::unmasked(8));
        let header = RegSrc::new(R0, Type::UD, Region::new(8, 8, 1));
        self.push(lanes, mov(Dst::new(last, Type::UD, 1), header));
        self.message(lanes, Message::EndOfThread, false, [Some((last, 1)), None], None)
    }

    fn run(&self, vars: &[Var]) -> Run {
        let length = vars.iter().map(|&var| self.program.vars[var].registers()).sum();
        Some((self.allocation.grf(*vars.first()?), length))
    }

    fn send(&mut self, send: &Send) -> Result<(), CompileError> {
        if send.message == Message::Barrier {
            // Intel's compiler clears the notification count before each barrier on Gen9. The
            // manuals give no reason.
            self.push_and_switch(mov(Dst::new(Arf::Notification, Type::UD, 1), Imm::UD(0)));
        }
        let payload = send.payload.each_ref().map(|part| self.run(part));
        self.message(send.lanes, send.message, send.header, payload, self.run(&send.results))
    }

    fn scratch(&mut self, direction: Direction, slot: Var, var: Var) -> Result<(), CompileError> {
        let registers = self.program.vars[var].registers() as u8;
        let offset = (self.allocation.address(slot) / GRF_BYTES) as u16;
        let dword_mode = direction == Direction::Write;
        let message = Message::Scratch { direction, offset, registers, dword_mode };
        let (data, response) = match direction {
            Direction::Read => (None, self.run(&[var])),
            Direction::Write => (self.run(&[var]), None),
        };
        let lanes = Lanes::unmasked(8 * registers.min(2));
        self.message(lanes, message, true, [Some((R0, 1)), data], response)
    }

    fn message(
        &mut self,
        lanes: Lanes,
        message: Message,
        header: bool,
        [first, second]: [Run; 2],
        response: Run,
    ) -> Result<(), CompileError> {
        let length = |run: Run| run.map_or(0, |(_, length)| length as u8);
        let (message_length, response_length) = (length(first), length(response));
        let (sfid, descriptor) =
            MessageDescriptor { message_length, response_length, header, message }
                .encode(self.program.platform.generation)
                .map_err(|error| CompileError::Internal(error.to_string()))?;
        let send = eu::Send {
            sfid,
            dst: response.map(|run| run.0),
            payload: first.expect("every message has a payload").0,
            second_payload: second.map(|run| run.0),
            descriptor: Descriptor::Imm(descriptor),
            extended: ExtendedDescriptor::with_length(length(second)),
            end_of_thread: message == Message::EndOfThread,
            conditional: false,
        };
        self.push(lanes, Op::Send(send));
        Ok(())
    }
}
