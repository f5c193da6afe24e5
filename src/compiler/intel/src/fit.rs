//! Finds the fastest form of a kernel for which there are registers.

use cruller_binary::Signature;
use cruller_hw::device::Platform;
use cruller_ir::{CompileError, Function, debug};

use crate::alloc::{self, Allocation, Packing, Pressure};
use crate::mir::Program;
use crate::select::{Selected, Style, fits_in_registers, select};
use crate::thread_memory::{MAX_BYTES, MAX_SPILL_BYTES};
use crate::{Options, lower, opt_branches, opt_dead, opt_flags, opt_repeats, opt_schedule};
use crate::{timing, widen};

/// The registers that a schedule may fill, in the order tried. The rest are for scalars and gaps.
const SCHEDULE_BUDGETS: [u32; 2] = [112, 92];

/// Code that fits, and its registers.
type Form = (Selected, Allocation);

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
                let style = Style { thrifty, ..Style::default() };
                let selected = select_and_tidy(&lowered, platform, simd, style)?;
                if let Some(plain) = without_spills(selected) {
                    let (selected, allocation) = fastest(&lowered, plain, options)?;
                    return Ok((lowered.signature, selected, allocation));
                }
            }
        }
        budget = alloc::REGISTERS;
    }
    let style = Style { thrifty: true, ..Style::default() };
    let mut selected = select_and_tidy(&lowered, platform, simd, style)?;
    let allocation = alloc::with_spills(&mut selected.program, budget)?;
    Ok((lowered.signature, selected, allocation))
}

/// The numbers of work-items that a thread may have, the best first.
fn widths(func: &Function, options: Options) -> Result<&'static [u8], CompileError> {
    let widest_bytes = 16 * u64::from(func.private_bytes) + u64::from(MAX_SPILL_BYTES);
    match func.signature.fixed_sub_group_size() {
        Some(8) => Ok(&[8]),
        Some(16) => Ok(&[16]),
        Some(size) => Err(CompileError::Unsupported(format!(
            "a sub-group has 8 or 16 work-items on this device, not {size}"
        ))),
        None if options.simd8 || group_size(func).is_some_and(|items| items <= 8) => Ok(&[8]),
        None if widest_bytes > MAX_BYTES => Ok(&[8]),
        None => Ok(&[16, 8]),
    }
}

/// The work-items in a group, if the kernel requires a number.
fn group_size(func: &Function) -> Option<u32> {
    func.signature.required_group_size.map(|size| size.into_iter().fold(1, u32::saturating_mul))
}

/// The fastest of `plain`, its form with private memory in registers, and those with 32 lanes.
fn fastest(func: &Function, plain: Form, options: Options) -> Result<Form, CompileError> {
    let Program { platform, simd, .. } = plain.0.program;
    // Only Intel's compiler for Gen8 and Gen9 shows how either is done.
    if !plain.0.program.has_goto() {
        return Ok(plain);
    }
    let mut forms = vec![plain];
    let mut style = Style { arrays_in_registers: fits_in_registers(func), ..Style::default() };
    if style.arrays_in_registers {
        forms.extend(without_spills(select_and_tidy(func, platform, simd, style)?));
    }
    let has_no_arrays = forms.last().is_some_and(|form| form.0.private_bytes == 0);
    if has_no_arrays && simd == widen::HALF && !options.simd16 && may_widen(func) {
        style.for_widening = true;
        let mut wide = select_and_tidy(func, platform, simd, style)?;
        // Some registers serve both halves, so a little over half of them may be in use.
        if Pressure::new(&wide.program).peak() <= alloc::REGISTERS * 9 / 16 {
            widen::run(&mut wide.program, &Vec::from_iter(wide.local_ids.into_iter().flatten()));
            forms.extend(without_spills(wide));
        }
    }
    let time = |form: &Form| timing::estimate(&form.0.program);
    let best = match options.simd32 {
        true => forms.pop(),
        false => forms.into_iter().min_by(|a, b| time(a).total_cmp(&time(b))),
    };
    Ok(best.expect("the plain form is among them"))
}

/// Whether `func` could not tell 32 lanes from 16, and its groups may fill them.
fn may_widen(func: &Function) -> bool {
    let mut sees_lanes = func.signature.required_sub_group_size.is_some();
    func.body.for_each_inst(&mut |inst| sees_lanes |= inst.op.sees_sub_groups());
    !sees_lanes && group_size(func).is_none_or(|items| items.div_ceil(widen::HALF.into()) % 2 == 0)
}

/// Machine IR that is ready for allocation.
pub fn select_and_tidy(
    func: &Function,
    platform: &'static Platform,
    simd: u8,
    style: Style,
) -> Result<Selected, CompileError> {
    let mut selected = select(func, platform, simd, style)?;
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
fn without_spills(mut selected: Selected) -> Option<Form> {
    let allocation = alloc::without_spills(&mut selected.program, Packing::Tight)?;
    for budget in SCHEDULE_BUDGETS.into_iter().filter(|_| !debug::flag("no-opt_schedule")) {
        let mut program = selected.program.clone();
        opt_schedule::run(&mut program, budget);
        let mut packings = [Packing::Spread(16), Packing::Spread(4), Packing::Tight].into_iter();
        if let Some(allocation) = packings.find_map(|it| alloc::without_spills(&mut program, it)) {
            return Some((Selected { program, ..selected }, allocation));
        }
    }
    Some((selected, allocation))
}
