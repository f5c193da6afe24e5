//! Finds the fastest form of a kernel for which there are registers.

use cruller_hw::device::Platform;
use cruller_ir::{CompileError, Function, debug};

use crate::alloc::{self, Allocation, Packing};
use crate::select::{Selected, select};
use crate::thread_memory::{MAX_BYTES, MAX_SPILL_BYTES};
use crate::{Options, opt_branches, opt_dead, opt_flags, opt_repeats, opt_schedule};

/// Selects instructions for a lowered `func`, and allocates their registers.
pub fn fit(
    func: &Function,
    platform: &'static Platform,
    options: Options,
) -> Result<(Selected, Allocation), CompileError> {
    let widest_bytes = 16 * u64::from(func.private_bytes) + u64::from(MAX_SPILL_BYTES);
    let widths: &[u8] = if options.simd8 || widest_bytes > MAX_BYTES { &[8] } else { &[16, 8] };
    let (mut simd, mut budget) = (widths[0], 0);
    if !options.spill {
        for (&simd, thrifty) in widths.iter().flat_map(|simd| [(simd, false), (simd, true)]) {
            if let Some(fitted) = without_spills(select_and_tidy(func, platform, simd, thrifty)?) {
                return Ok(fitted);
            }
        }
        (simd, budget) = (8, alloc::REGISTERS);
    }
    let mut selected = select_and_tidy(func, platform, simd, true)?;
    let allocation = alloc::with_spills(&mut selected.program, budget)?;
    Ok((selected, allocation))
}

/// Machine IR that is ready for allocation.
pub fn select_and_tidy(
    func: &Function,
    platform: &'static Platform,
    simd: u8,
    thrifty: bool,
) -> Result<Selected, CompileError> {
    let mut selected = select(func, platform, simd, thrifty)?;
    let program = &mut selected.program;
    opt_dead::run(program);
    opt_branches::run(program);
    alloc::coalesce::run(program);
    opt_repeats::run(program);
    opt_branches::run(program);
    opt_dead::run(program);
    opt_flags::run(program);
    Ok(selected)
}

/// Schedules the code if it fits that way too.
fn without_spills(mut selected: Selected) -> Option<(Selected, Allocation)> {
    let mut allocation = alloc::without_spills(&mut selected.program, Packing::Tight)?;
    if !debug::flag("no-opt_schedule") {
        let mut scheduled = selected.program.clone();
        opt_schedule::run(&mut scheduled);
        let mut packings = [Packing::Spread, Packing::Tight].into_iter();
        if let Some(fits) = packings.find_map(|it| alloc::without_spills(&mut scheduled, it)) {
            (selected.program, allocation) = (scheduled, fits);
        }
    }
    Some((selected, allocation))
}
