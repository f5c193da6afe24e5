//! Finds the fastest form of a kernel for which there are registers.

use cruller_binary::Signature;
use cruller_hw::device::Platform;
use cruller_ir::{CompileError, Function, debug, run_pipeline};

use crate::alloc::{self, Allocation, Packing, Pressure};
use crate::mir::Program;
use crate::select::{Selected, Style, fits_in_registers, select};
use crate::thread_memory::{MAX_BYTES, MAX_SPILL_BYTES};
use crate::{Options, lower, opt_branches, opt_dead, opt_flags, opt_repeats, opt_schedule};
use crate::{timing, widen};

/// The registers that a schedule may fill, in the order tried. The rest are for scalars and gaps.
const SCHEDULE_BUDGETS: [u32; 2] = [112, 92];

/// The registers that code with spills may fill. The schedule uses the rest to start fills early.
const SPILL_BUDGET: u32 = 112;

/// From this many registers in use, a schedule is short of room.
const CROWDED: u32 = 108;

/// The threads of a busy EU.
const EU_THREADS: f64 = 7.0;

/// Code that fits, and its registers.
pub type Form = (Selected, Allocation);

/// A kernel that fits.
pub struct Fitted {
    /// What lowering leaves of its signature.
    pub signature: Signature,
    pub best: Form,
    /// The best form with 16 lanes, if `best` has 32.
    pub narrower: Option<Form>,
}

/// Lowers `func`, selects its instructions and allocates their registers.
pub fn fit(
    func: &Function,
    platform: &'static Platform,
    options: Options,
) -> Result<Fitted, CompileError> {
    let lowered_for = |simd| {
        let mut lowered = func.clone();
        lower::run(&mut lowered, platform, simd, options).map(|()| lowered)
    };
    let widths = widths(func, options)?;
    let (mut simd, mut budget) = (widths[0], 0);
    let mut lowered = lowered_for(simd)?;
    let mut relieved = None;
    if !options.spill {
        for &width in widths {
            if width != simd && lower::depends_on_width(func) {
                (lowered, relieved) = (lowered_for(width)?, None);
            }
            simd = width;
            for (relieves, thrifty) in [(false, false), (true, false), (true, true)] {
                let func = match relieves {
                    true => relieve(&lowered, &mut relieved, platform)?,
                    false => &lowered,
                };
                let style = Style { thrifty, ..Style::default() };
                if let Some(plain) = without_spills(select_and_tidy(func, platform, simd, style)?) {
                    if thrifty || Pressure::new(&plain.0.program).peak() < CROWDED {
                        return fastest(func, plain, options);
                    }
                    // With little room to schedule in, thrift may be the faster way.
                    let style = Style { thrifty: true, ..style };
                    let roomy = without_spills(select_and_tidy(func, platform, simd, style)?);
                    let roomy = roomy.filter(|roomy| time(roomy) < time(&plain));
                    return fastest(func, roomy.unwrap_or(plain), options);
                }
            }
        }
        budget = SPILL_BUDGET;
    }
    let mut func = relieved.unwrap_or(lowered);
    if !options.spill {
        run_pipeline(&mut func, platform, lower::LAST_RELIEF)?;
    }
    let style = Style { thrifty: true, ..Style::default() };
    let mut selected = select_and_tidy(&func, platform, simd, style)?;
    let program = &mut selected.program;
    let fits = (!options.spill).then(|| alloc::without_spills(program, Packing::Tight)).flatten();
    let allocation = fits.map_or_else(|| alloc::with_spills(program, budget), Ok)?;
    let best = scheduled((selected, allocation));
    Ok(Fitted { signature: func.signature, best, narrower: None })
}

/// `func` in an order that needs fewer registers, which `kept` holds from then on.
fn relieve<'a>(
    func: &Function,
    kept: &'a mut Option<Function>,
    platform: &Platform,
) -> Result<&'a Function, CompileError> {
    if let Some(relieved) = kept {
        return Ok(relieved);
    }
    let relieved = kept.insert(func.clone());
    run_pipeline(relieved, platform, lower::RELIEF)?;
    Ok(relieved)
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
pub fn group_size(func: &Function) -> Option<u32> {
    func.signature.required_group_size.map(|size| size.into_iter().fold(1, u32::saturating_mul))
}

/// The cycles that a busy EU should spend on each work-item.
fn time((Selected { program, .. }, _): &Form) -> f64 {
    timing::estimate(program).cycles(EU_THREADS) / f64::from(program.simd)
}

/// The fastest of `plain`, its form with private memory in registers, and those with 32 lanes.
fn fastest(func: &Function, plain: Form, options: Options) -> Result<Fitted, CompileError> {
    let Program { platform, simd, .. } = plain.0.program;
    let mut fitted = Fitted { signature: func.signature.clone(), best: plain, narrower: None };
    let beats = |form: &Form, best: &Form| options.simd32 || time(form) < time(best);
    // Only Intel's compiler for Gen8 and Gen9 shows how either is done.
    if !fitted.best.0.program.has_goto() {
        return Ok(fitted);
    }
    let mut style = Style { arrays_in_registers: fits_in_registers(func), ..Style::default() };
    let mut has_no_arrays = fitted.best.0.private_bytes == 0;
    if style.arrays_in_registers
        && let Some(form) = without_spills(select_and_tidy(func, platform, simd, style)?)
    {
        has_no_arrays = true;
        if beats(&form, &fitted.best) {
            fitted.best = form;
        }
    }
    if has_no_arrays && simd == widen::HALF && !options.simd16 && may_widen(func) {
        style.for_widening = true;
        let mut wide = select_and_tidy(func, platform, simd, style)?;
        // Some registers serve both halves, so a little over half of them may be in use.
        if Pressure::new(&wide.program).peak() <= alloc::REGISTERS * 9 / 16 {
            widen::run(&mut wide.program, &Vec::from_iter(wide.local_ids.into_iter().flatten()));
            if let Some(form) = without_spills(wide).filter(|form| beats(form, &fitted.best)) {
                let narrower = std::mem::replace(&mut fitted.best, form);
                fitted.narrower = Some(narrower).filter(|_| !options.simd32);
            }
        }
    }
    Ok(fitted)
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

fn without_spills(mut selected: Selected) -> Option<Form> {
    let allocation = alloc::without_spills(&mut selected.program, Packing::Tight)?;
    Some(scheduled((selected, allocation)))
}

/// Schedules the code if it fits that way too.
fn scheduled((selected, allocation): Form) -> Form {
    for budget in SCHEDULE_BUDGETS.into_iter().filter(|_| !debug::flag("no-opt_schedule")) {
        let mut program = selected.program.clone();
        opt_schedule::run(&mut program, budget);
        let mut packings = [Packing::Spread(16), Packing::Spread(4), Packing::Tight].into_iter();
        if let Some(allocation) = packings.find_map(|it| alloc::without_spills(&mut program, it)) {
            return (Selected { program, ..selected }, allocation);
        }
    }
    (selected, allocation)
}
