//! Turns code for 16 work-items into code for 32, in which each wait for a result serves twice as
//! many.
//!
//! An instruction that concerns the lanes gets a twin for the upper 16, on registers of its own.
//! Scalars and branches serve both halves. A flag takes all of `f0` or `f1`, so the code must have
//! been selected [for this](crate::select::Style::for_widening).

use cruller_hw::eu::{Grf, Imm};

use crate::mir::{Class, Inst, Lanes, Program, Src, Var};

/// The lanes of each half.
pub const HALF: u8 = 16;

/// Runs the pass. `local_ids` are the last registers that the thread starts with.
pub fn run(program: &mut Program, local_ids: &[Var]) {
    let is_own = own_registers(program, local_ids);
    let vars = &mut program.vars;
    let twins: Vec<Var> = (vars.all())
        .map(|var| match vars[var].class {
            _ if !is_own[var.index()] => var,
            Class::Payload(Grf(number)) => {
                vars.add(Class::Payload(Grf(number + local_ids.len() as u8)), vars[var].bytes)
            }
            class => vars.add(class, vars[var].bytes),
        })
        .collect();
    for inst in std::mem::take(&mut program.insts) {
        let twin = has_twin(&inst, &is_own).then(|| {
            let mut twin = inst.clone();
            twin.rename(|var| twins[var.index()]);
            match &mut twin {
                Inst::Alu(alu) => {
                    alu.lanes.first += HALF;
                    if let [_, Src::IfUpper(number)] = alu.srcs[..] {
                        alu.srcs[1] = Imm::UD(number).into();
                    }
                }
                Inst::Send(send) => send.lanes.first += HALF,
                _ => unreachable!("{twin:?} has no lanes"),
            }
            twin
        });
        program.insts.push(inst);
        program.insts.extend(twin);
    }
    program.simd = 2 * HALF;
}

/// For each register, whether each half needs its own.
fn own_registers(program: &Program, local_ids: &[Var]) -> Vec<bool> {
    let vars = &program.vars;
    let is_first = |var| vars[var].class == Class::Varying || local_ids.contains(&var);
    let mut is_own: Vec<bool> = vars.all().map(is_first).collect();
    loop {
        let mut grew = false;
        for inst in &program.insts {
            if has_twin(inst, &is_own) {
                for var in inst.writes().iter().chain(inst.tuples().flatten()) {
                    grew |= !std::mem::replace(&mut is_own[var.index()], true);
                }
            }
        }
        if !grew {
            return is_own;
        }
    }
}

fn has_twin(inst: &Inst, is_own: &[bool]) -> bool {
    let is_for_lanes = match inst {
        Inst::Alu(alu) => alu.lanes.masked || alu.lanes != Lanes::ONE && alu.flag_write().is_some(),
        Inst::Send(send) => send.lanes.masked,
        _ => false,
    };
    is_for_lanes || inst.reads().iter().chain(inst.writes()).any(|var| is_own[var.index()])
}
