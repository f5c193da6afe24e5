//! Lowers a kernel's instructions to the operations that threads execute.

use cruller_hw::eu::{
    Alu, AluOp, Arf, Descriptor, Dst, ExtendedDescriptor, Inst, Op, Place, Send, Sfid, Sources, Src,
};

use super::convert::FloatMode;
use super::flow::{self, Flow};
use super::kernel::Kernel;
use super::math::{self, Math};
use super::registers::{FlagTest, first_lanes};
use super::step::Step;
use super::timing::Timing;
use super::{alu, operand};
use crate::report::Fault;
use crate::shared::Request;

/// What an operation does.
pub enum Action {
    /// Arithmetic.
    Compute(Box<[Step]>),
    /// Arithmetic that writes `cr0`, so that the mode may change.
    Control(Box<[Step]>),
    /// A message with its descriptor in the instruction.
    Send(Box<Request>),
    /// A message with a descriptor in `a0`.
    SendIndirect(Box<Send>),
    /// The message that ends the thread.
    End,
    Flow(Flow),
    /// Waits for a barrier to complete.
    Wait,
    Fault(Fault),
}

/// One instruction, ready to execute.
pub struct Operation {
    /// The channels that it has, with its first in bit 0.
    pub lanes: u32,
    /// All ones if it ignores the execution mask.
    pub no_mask: u32,
    /// The bit of the execution mask that its first channel takes.
    pub channel_offset: u8,
    /// Whether channels may be waiting to resume here.
    pub is_join: bool,
    pub predicate: Option<FlagTest>,
    pub timing: Timing,
    pub action: Action,
}

impl Operation {
    fn fault(fault: Fault) -> Self {
        Self {
            lanes: 0,
            no_mask: 0,
            channel_offset: 0,
            is_join: false,
            predicate: None,
            timing: Timing::default(),
            action: Action::Fault(fault),
        }
    }
}

/// The operations of `kernel` under `mode`.
pub fn lower(kernel: &Kernel, mode: FloatMode) -> Box<[Operation]> {
    let lower_one = |(index, located): (usize, &super::kernel::Located)| {
        let inst = located.inst.map_err(Fault::illegal);
        inst.and_then(|inst| operation(kernel, index, &inst, mode)).unwrap_or_else(Operation::fault)
    };
    let mut operations: Vec<_> = kernel.instructions.iter().enumerate().map(lower_one).collect();
    operations.push(Operation::fault(Fault::illegal("the thread ran past its last instruction")));
    for index in 0..operations.len() {
        if let Action::Flow(flow) = &operations[index].action
            && let Some(join) = flow.resume_point(index)
        {
            operations[join].is_join = true;
        }
    }
    operations.into()
}

fn operation(
    kernel: &Kernel,
    index: usize,
    inst: &Inst,
    mode: FloatMode,
) -> Result<Operation, Fault> {
    let mut lanes = first_lanes(inst.exec_size.channels());
    let mut predicate = inst.predicate;
    let mut compute = |dst: &Dst, steps| {
        lanes &= operand::destination_lanes(dst);
        match dst.place {
            Place::Arf { reg: Arf::Control, .. } => Action::Control(steps),
            _ => Action::Compute(steps),
        }
    };
    let action = match &inst.op {
        // A move in which an immediate picks the channels.
        Op::Alu(alu @ Alu { op: AluOp::Smov, sources, .. }) => {
            let (Src::Imm(chosen), None) = (sources[1], predicate) else {
                return Err(Fault::unsupported("smov with a predicate or a register mask"));
            };
            let plain = Alu { op: AluOp::Mov, sources: Sources::One([sources[0]]), ..*alu };
            let action = compute(&alu.dst, alu::lower(inst, &plain, mode)?);
            lanes &= chosen.channel_bits(0) as u32;
            action
        }
        Op::Alu(alu) => {
            predicate = predicate.filter(|_| alu.op != AluOp::Sel);
            compute(&alu.dst, alu::lower(inst, alu, mode)?)
        }
        &Op::Math { function, ref dst, ref sources, saturate, early_out } => {
            let math = Math { function, dst, sources, saturate, early_out };
            compute(dst, math::lower(inst, &math, mode)?)
        }
        Op::Send(send) => match (send.descriptor, send.extended) {
            _ if send.end_of_thread && send.sfid == Sfid::ThreadSpawner => Action::End,
            _ if send.end_of_thread => {
                return Err(Fault::illegal("a GPGPU thread ends by telling the thread spawner"));
            }
            (Descriptor::Imm(descriptor), ExtendedDescriptor::Imm { length, .. }) => {
                Action::Send(Box::new(Request::decode(inst, send, descriptor, length)?))
            }
            _ => Action::SendIndirect(Box::new(*send)),
        },
        Op::Wait { notification: 0 } => Action::Wait,
        Op::Wait { .. } => return Err(Fault::unsupported("waiting for the host")),
        Op::Nop => Action::Compute(Box::default()),
        _ => Action::Flow(flow::lower(kernel, index, inst)?),
    };
    Ok(Operation {
        lanes,
        no_mask: if inst.no_mask { !0 } else { 0 },
        channel_offset: inst.channel_offset,
        is_join: false,
        predicate: predicate.map(|predicate| FlagTest::new(predicate, inst.channel_offset)),
        timing: Timing::new(inst),
        action,
    })
}
