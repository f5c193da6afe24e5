//! What a kernel uses.

use cruller_ir::{Exit, Function, Op, Region, Space, Type};

use crate::vectorise::counted_arg;

/// The instructions that make a kernel heavy even without a loop.
const HEAVY_INSTRUCTIONS: usize = 400;

/// The facts that decide how a kernel's work-items are arranged.
#[derive(Clone, Copy, Debug, Default)]
pub struct Survey {
    /// The work-items of a group work together, through barriers or local memory.
    pub cooperates: bool,
    /// It asks for local or group ids.
    pub sees_groups: bool,
    /// See [`CpuCode::heavy`](cruller_binary::cpu_code::CpuCode::heavy).
    pub is_heavy: bool,
    /// See [`CpuCode::counted_arg`](cruller_binary::cpu_code::CpuCode::counted_arg).
    pub counted_arg: Option<u32>,
}

impl Survey {
    pub fn of(func: &Function) -> Self {
        let (mut survey, mut instructions) = (Self::default(), 0);
        let is_local = |ptr| func.values.ty(ptr) == Type::Ptr(Space::Local);
        func.body.for_each_inst(&mut |inst| {
            instructions += 1;
            match inst.op {
                Op::Barrier(_) => survey.cooperates = true,
                Op::Load(access) | Op::Store(access, _) => {
                    survey.cooperates |= is_local(access.ptr)
                }
                Op::Atomic(_, ptr, _) | Op::CompareExchange { ptr, .. } => {
                    survey.cooperates |= is_local(ptr);
                }
                Op::LocalId(_) | Op::GroupId(_) => survey.sees_groups = true,
                Op::ImageRead(_) | Op::ImageSample(..) | Op::ImageWrite(..) => {
                    survey.is_heavy = true;
                }
                _ => {}
            }
        });
        survey.is_heavy |= instructions >= HEAVY_INSTRUCTIONS || has_loop(&func.body);
        survey.counted_arg =
            counted_arg(func).filter(|_| !survey.cooperates && !survey.sees_groups);
        survey
    }
}

pub fn has_barrier(region: &Region) -> bool {
    let mut found = false;
    region.for_each_inst(&mut |inst| found |= matches!(inst.op, Op::Barrier(_)));
    found
}

pub fn has_loop(region: &Region) -> bool {
    matches!(region.exit, Exit::Loop(_)) || region.children().any(has_loop)
}
