//! Chooses the number of lanes.
//!
//! A value that takes several registers gives a chain of dependent instructions others to overlap
//! with, and shares the scalar work among more work-items. It costs registers and compile time, and
//! an index that is linear over few lanes may not be over many.

use std::collections::HashSet;

use cruller_binary::CpuTarget;
use cruller_binary::cpu_code::{MAX_LANES, NARROW};
use cruller_ir::analysis::{Lanes, Shape, Shapes};
use cruller_ir::{Exit, Function, Loop, Stmt, Value, debug};

use crate::plan::Plan;
use crate::survey::{has_barrier, has_loop};
use crate::vectorise::{Profile, Vectorised, exact_stride, vectorise};

/// The most instructions, counted once for each register of a value, that widening may lead to.
const SIZE_LIMIT: usize = 3000;
/// The registers that a loop needs beyond those of the values that it keeps.
const TEMPORARIES: u32 = 2;

/// Vectorises `func` at the width that promises most.
pub fn best(func: &Function, plan: &Plan) -> Vectorised {
    let shapes = Shapes::analyse(func, &Lanes::ROW);
    let at = |lanes| match lanes {
        1 => {
            vectorise(func, plan, &Shapes::analyse(func, &Lanes::in_group([Shape::Uniform; 3])), 1)
        }
        _ => vectorise(func, plan, &shapes, lanes),
    };
    let most = if plan.target == CpuTarget::Avx512 { MAX_LANES as u32 } else { 32 };
    let mut widths = (0..=most.ilog2()).map(|log| 1 << log);
    if let Some(forced) = widths.find(|lanes| debug::flag(&format!("cpu-lanes-{lanes}"))) {
        return at(forced);
    }

    let native = plan.target.vector_bytes() / 4;
    let registers = if plan.is_general { 1 } else { registers_per_value(func, plan, &shapes) };
    let mut best = at(fit(native * registers, plan));
    if plan.is_general {
        return best;
    }
    let mut lanes = best.lanes;
    while lanes > native.min(8) && best.profile.lane_accesses > 0.0 {
        lanes /= 2;
        let narrower = at(lanes);
        let saves_gathers = narrower.profile.lane_accesses < 0.75 * best.profile.lane_accesses;
        if saves_gathers || lanes >= native && is_bound_by_lanes(&narrower.profile) {
            best = narrower;
        }
    }
    if best.lanes > 1 && gains_nothing(&best.profile) { at(1) } else { best }
}

/// Whether accesses by single lanes take most of the time. More lanes then only add streams for the
/// caches to keep apart.
fn is_bound_by_lanes(profile: &Profile) -> bool {
    8.0 * profile.lane_accesses > profile.arithmetic + profile.vector_accesses
}

/// Whether lanes mostly wait for each other's single accesses, as in a sparse product.
fn gains_nothing(profile: &Profile) -> bool {
    2.0 * profile.divergent_lane_accesses > profile.arithmetic + 4.0 * profile.vector_accesses
}

/// The most lanes, up to `wanted`, of which a row of the tile leaves few idle.
fn fit(wanted: u32, plan: &Plan) -> u32 {
    let Some(length) = plan.row_length() else { return wanted };
    let mut lanes = if length == 1 { 1 } else { wanted };
    while lanes > NARROW
        && 4 * length.next_multiple_of(lanes) > 5 * length.next_multiple_of(8.min(lanes / 2))
    {
        lanes /= 2;
    }
    lanes
}

/// How many registers a vector of 32-bit values should take.
fn registers_per_value(func: &Function, plan: &Plan, shapes: &Shapes) -> u32 {
    let mut size = 0;
    func.body.for_each_inst(&mut |inst| {
        size += usize::from(inst.results.iter().any(|&result| !shapes.is_uniform(result)));
    });
    let mut kept = None;
    func.body.for_each_region(&mut |region| {
        if let Exit::Loop(repeat) = &region.exit
            && !has_loop(&repeat.body)
            && !has_barrier(&repeat.body)
        {
            kept = kept.max(Some(kept_words(func, shapes, repeat)));
        }
    });
    // Spilling a value that a loop only reads is nearly free, so some pressure is accepted.
    let available = if plan.target == CpuTarget::Avx512 { 40 } else { 24 };
    let fits = |&registers: &u32| {
        let pressure =
            kept.map_or(registers <= 2, |kept| (kept + TEMPORARIES) * registers <= available);
        pressure && size * registers as usize <= SIZE_LIMIT
    };
    [4, 2].into_iter().find(fits).unwrap_or(1)
}

/// The 32-bit words that one lane keeps in vectors throughout `repeat`.
fn kept_words(func: &Function, shapes: &Shapes, repeat: &Loop) -> u32 {
    let mut kept: HashSet<Value> = repeat.params.iter().copied().collect();
    repeat.body.for_each_use(&mut |value| _ = kept.insert(value));
    repeat.body.for_each_region(&mut |region| {
        for stmt in &region.stmts {
            match stmt {
                Stmt::Inst(inst) => inst.results.iter().for_each(|result| _ = kept.remove(result)),
                Stmt::Block(block) => {
                    block.results.iter().for_each(|result| _ = kept.remove(result))
                }
                Stmt::If(_) => {}
            }
        }
    });
    let vectors = kept.into_iter().filter(|&value| exact_stride(shapes.of(value)).is_none());
    vectors.map(|value| func.values.ty(value).bytes().div_ceil(4)).sum()
}
