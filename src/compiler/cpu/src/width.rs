//! Chooses the number of lanes.
//!
//! A value that takes several registers gives a chain of dependent instructions others to overlap
//! with, and shares the scalar work among more work-items. It costs registers and compile time, and
//! an index that is linear over few lanes may not be over many.

use cruller_binary::CpuTarget;
use cruller_binary::cpu_code::{MAX_LANES, NARROW};
use cruller_ir::analysis::{Lanes, Shape, Shapes};
use cruller_ir::{Function, debug};

use crate::plan::Plan;
use crate::pressure::live_words;
use crate::survey::{has_barrier, has_loop};
use crate::vectorise::{Profile, Vectorised, vectorise};

/// The most instructions, counted once for each register of a value, that widening may lead to.
const SIZE_LIMIT: usize = 3000;

/// Vectorises `func` at the width that promises most.
pub fn best(func: &Function, plan: &Plan) -> Vectorised {
    let shapes = Shapes::analyse(func, &Lanes::ROW);
    let alone = Lanes::in_group([Shape::Uniform; 3]);
    let at = |lanes| match lanes {
        1 => vectorise(func, plan, &Shapes::analyse(func, &alone), 1),
        _ => vectorise(func, plan, &shapes, lanes),
    };
    if let Some(lanes) = plan.sub_group {
        return at(lanes);
    }
    let most = if plan.target == CpuTarget::Avx512 { MAX_LANES as u32 } else { 32 };
    let mut widths = (0..=most.min(plan.max_lanes).ilog2()).map(|log| 1 << log);
    if let Some(forced) = widths.find(|lanes| debug::flag(&format!("cpu-lanes-{lanes}"))) {
        return at(forced);
    }

    let native = plan.target.vector_bytes() / 4;
    if plan.is_general {
        return at(fit(native, plan));
    }
    let mut best = at(fit(native * registers_per_value(func, plan, &shapes), plan));
    let mut lanes = best.lanes;
    while lanes > native.min(8) && best.profile.lane_accesses > 0.0 {
        lanes /= 2;
        let narrower = at(lanes);
        let saves_gathers = narrower.profile.cost() < 0.8 * best.profile.cost();
        // Where single accesses dominate, more lanes only add streams for the caches to keep apart.
        let is_streaming = narrower.profile.crosses_rows || lanes >= 16 && plan.is_fused;
        // The taps of a filter each fill several registers, and the wider code spills them.
        let spills_taps = lanes >= native && narrower.profile.block_loads >= 4;
        if saves_gathers || spills_taps || is_streaming && narrower.profile.is_mostly_by_lane() {
            best = narrower;
        }
    }
    if best.lanes > 1 && gains_nothing(&best.profile) { at(1) } else { best }
}

/// Whether lanes do little but wait for each other's single accesses, as in a sparse product.
fn gains_nothing(profile: &Profile) -> bool {
    5.5 * profile.divergent_lane_accesses > profile.arithmetic + 8.0 * profile.vector_accesses
}

/// The most lanes, up to `wanted`, of which a row of the tile leaves few idle.
fn fit(wanted: u32, plan: &Plan) -> u32 {
    let wanted = wanted.min(plan.max_lanes);
    let Some(length) = plan.row_length() else { return wanted };
    let padded = |lanes| length.next_multiple_of(lanes);
    let mut lanes = if length == 1 { 1 } else { wanted };
    while lanes > NARROW && 4 * padded(lanes) > 5 * padded(lanes / 2) {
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
    // Out-of-order execution already overlaps chunks that have no loop or barrier.
    let most = if has_loop(&func.body) || has_barrier(&func.body) { 4 } else { 2 };
    // A spilled value that is only read costs little, so more than the real registers are counted.
    let available = if plan.target == CpuTarget::Avx512 { 36 } else { 22 };
    let live = live_words(func, shapes);
    let fits = |&registers: &u32| {
        let allowance = if registers == 2 { available + 6 } else { available };
        registers <= most
            && live * registers <= allowance
            && size * registers as usize <= SIZE_LIMIT
    };
    [4, 2].into_iter().find(fits).unwrap_or(1)
}
