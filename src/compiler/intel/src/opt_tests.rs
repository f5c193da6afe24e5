//! Has the instruction that computes a dword test it for zero too, in place of a later `cmp`.

use cruller_hw::eu::{AluOp, Condition, Imm, Type};

use crate::mir::{Alu, Inst, Opcode, Program, Src};

/// How many instructions may lie between the two.
const REACH: usize = 16;

/// Runs the pass.
pub fn run(program: &mut Program) {
    for inst in std::mem::take(&mut program.insts) {
        match &inst {
            Inst::Alu(test) if let Some(producer) = producer(&mut program.insts, test) => {
                producer.cond = test.cond;
            }
            _ => program.insts.push(inst),
        }
    }
}

/// The last of `insts` that writes the operand of `test`, if it can set the flag instead.
fn producer<'a>(insts: &'a mut [Inst], test: &Alu) -> Option<&'a mut Alu> {
    let [Src::Reg { reg, negate: false, abs: false }, Src::Imm(Imm::D(0))] = test.srcs[..] else {
        return None;
    };
    let cond = test.flag_write().filter(|_| test.opcode == AluOp::Cmp.into())?;
    if !matches!(cond.condition, Condition::Eq | Condition::Ne)
        || (test.dst, test.predicate) != (None, None)
    {
        return None;
    }
    let can_pass = |inst: &Inst| {
        let leaves_flag = match inst {
            Inst::Alu(alu) => {
                let flags = [alu.predicate.map(|it| it.flag), alu.flag_write().map(|it| it.flag)];
                !flags.contains(&Some(cond.flag))
            }
            other => matches!(other, Inst::Send(_)),
        };
        leaves_flag && !inst.writes().contains(&reg.var)
    };
    let Inst::Alu(alu) = insts.iter_mut().rev().take(REACH).find(|it| !can_pass(it))? else {
        return None;
    };
    let is_plain = (alu.dst, alu.lanes) == (Some(reg), test.lanes)
        && reg.ty == Type::D
        && (alu.cond, alu.predicate) == (None, None)
        && alu.types().all(|ty| ty.bytes() <= 4 && !ty.is_float());
    (is_plain && cannot_wrap_to_zero(alu)).then_some(alu)
}

/// Whether the result of `alu` is zero only if its exact value is, which is what the flag tells.
fn cannot_wrap_to_zero(alu: &Alu) -> bool {
    match (alu.opcode, &alu.srcs[..]) {
        (Opcode::Alu(AluOp::And | AluOp::Or | AluOp::Xor), _) => true,
        (Opcode::Alu(AluOp::Add), &[a, Src::Imm(Imm::D(number))]) => {
            a.ty() == Type::D && number != i32::MIN
        }
        _ => false,
    }
}
