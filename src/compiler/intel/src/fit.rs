//! Finds the fastest form of a kernel for which there are registers.

use cruller_binary::Signature;
use cruller_hw::device::Platform;
use cruller_ir::{CompileError, Function, debug};

use crate::alloc::{self, Allocation, Packing};
use crate::select::{Selected, select};
use crate::thread_memory::{MAX_BYTES, MAX_SPILL_BYTES};
use crate::{Options, lower, opt_branches, opt_dead, opt_flags, opt_repeats, opt_schedule};

/// Lowers `func`, selects its instructions and allocates their registers. Also gives the signature
/// that lowering leaves.
pub fn fit(
    func: &Function,
    platform: &'static Platform,
    options: Options,
) -> Result<(Signature, Selected, Allocation), CompileError> {
    let lowered_for = |simd| {
        let mut lowered = func.clone();
        lower::run(&mut lowered, platform, simd, options).map(|()| lowered)
    };
    let widths = widths(func, options)?;
    let (mut simd, mut budget) = (widths[0], 0);
    let mut lowered = lowered_for(simd)?;
    if !options.spill {
        for &width in widths {
            if width != simd && lower::depends_on_width(func) {
                lowered = lowered_for(width)?;
            }
            simd = width;
            for thrifty in [false, true] {
                let selected = select_and_tidy(&lowered, platform, simd, thrifty)?;
                if let Some((selected, allocation)) = without_spills(selected) {
                    return Ok((lowered.signature, selected, allocation));
                }
            }
        }
        budget = alloc::REGISTERS;
    }
    let mut selected = select_and_tidy(&lowered, platform, simd, true)?;
    let allocation = alloc::with_spills(&mut selected.program, budget)?;
    Ok((lowered.signature, selected, allocation))
}

/// The numbers of work-items that a thread may have, the best first.
fn widths(func: &Function, options: Options) -> Result<&'static [u8], CompileError> {
    let widest_bytes = 16 * u64::from(func.private_bytes) + u64::from(MAX_SPILL_BYTES);
    match func.signature.required_sub_group_size {
        Some(8) => Ok(&[8]),
        Some(16) => Ok(&[16]),
        Some(size) => Err(CompileError::Unsupported(format!(
            "a sub-group has 8 or 16 work-items on this device, not {size}"
        ))),
        None if options.simd8 || widest_bytes > MAX_BYTES => Ok(&[8]),
        None => Ok(&[16, 8]),
    }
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
