//! Finds the fastest form of a kernel for which there are registers.

use cruller_binary::Signature;
use cruller_hw::device::Platform;
use cruller_ir::{CompileError, Function, debug, optimise, run_pipeline};

use crate::alloc::{self, Allocation, Packing, Pressure};
use crate::mir::Program;
use crate::select::{Selected, Style, fits_in_registers, select};
use crate::thread_memory::{MAX_BYTES, MAX_SPILL_BYTES};
use crate::{
    Options, lower, opt_branches, opt_dead, opt_flags, opt_latch, opt_repeats, opt_schedule,
    opt_tests,
};
use crate::{timing, widen};

/// The registers that a schedule may fill, in the order tried. The rest are for scalars and gaps.
const SCHEDULE_BUDGETS: [u32; 2] = [112, 92];

/// The registers that code with spills may fill. The schedule uses the rest to start fills early.
const SPILL_BUDGET: u32 = 112;

/// From this many registers in use, a schedule is short of room.
const CROWDED: u32 = 108;

/// The most private memory with which a kernel gets 32 lanes, since they fill twice the cache.
const MAX_WIDE_PRIVATE_BYTES: u32 = 256;

/// How much slower than its estimate code with arrays in memory is taken to be. The estimate leaves
/// out that a subslice's threads share one way there. This is a guess.
const MEMORY_PENALTY: f64 = 1.3;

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
        lower::run(&mut lowered, platform, simd, options)?;
        with_faster_longs(lowered, platform, simd, options)
    };
    let widths = widths(func, options)?;
    let (mut simd, mut budget) = (widths[0], 0);
    let mut versions = Versions::of(lowered_for(simd)?);
    let func = if options.spill {
        versions.plain
    } else {
        for &width in widths {
            if width != simd && lower::depends_on_width(func) {
                versions = Versions::of(lowered_for(width)?);
            }
            simd = width;
            if let Some((version, form)) = versions.best_without_spills(platform, simd)? {
                return fastest(versions.get(version, platform)?, form, options);
            }
        }
        budget = SPILL_BUDGET;
        let mut func = versions.get(Version::Relieved, platform)?.clone();
        run_pipeline(&mut func, platform, lower::LAST_RELIEF)?;
        func
    };
    let style = Style { thrifty: true, ..Style::default() };
    let mut selected = select_and_tidy(&func, platform, simd, style)?;
    let program = &mut selected.program;
    let fits = (!options.spill).then(|| alloc::without_spills(program, Packing::Tight)).flatten();
    let allocation = fits.map_or_else(|| alloc::with_spills(program, budget), Ok)?;
    let best = scheduled((selected, allocation));
    Ok(Fitted { signature: func.signature, best, narrower: None })
}

/// `func` with its 64-bit integers whole or as pairs of dwords, whichever issues in fewer cycles.
fn with_faster_longs(
    func: Function,
    platform: &'static Platform,
    simd: u8,
    options: Options,
) -> Result<Function, CompileError> {
    if !platform.has_int64 || options.whole_longs {
        return Ok(func);
    }
    let mut paired = func.clone();
    if !lower::split_varying(&mut paired)? {
        return Ok(func);
    }
    optimise(&mut paired)?;
    let cycles = |func| {
        select_and_tidy(func, platform, simd, Style::default())
            .map(|selected| timing::estimate(&selected.program).busy)
    };
    Ok(if options.paired_longs || cycles(&paired)? < cycles(&func)? { paired } else { func })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Version {
    /// As lowering leaves it.
    Plain,
    /// In an order that needs fewer registers.
    Relieved,
    /// That, with fewer values held throughout its loops.
    Sunk,
}

/// The versions of a lowered kernel. Each is made when it is first wanted.
struct Versions {
    plain: Function,
    relieved: Option<Function>,
    sunk: Option<Function>,
}

impl Versions {
    fn of(plain: Function) -> Self {
        Self { plain, relieved: None, sunk: None }
    }

    fn get(&mut self, version: Version, platform: &Platform) -> Result<&Function, CompileError> {
        let (kept, first) = match version {
            Version::Plain => return Ok(&self.plain),
            Version::Relieved => (&mut self.relieved, &[][..]),
            Version::Sunk => (&mut self.sunk, lower::SINKING),
        };
        if let Some(func) = kept {
            return Ok(func);
        }
        let func = kept.insert(self.plain.clone());
        run_pipeline(func, platform, first)?;
        run_pipeline(func, platform, lower::RELIEF)?;
        Ok(func)
    }

    /// The first form that fits with room to schedule in, or else the fastest that fits at all.
    fn best_without_spills(
        &mut self,
        platform: &'static Platform,
        simd: u8,
    ) -> Result<Option<(Version, Form)>, CompileError> {
        use Version::{Plain, Relieved, Sunk};
        let mut best: Option<(Version, Form)> = None;
        let attempts =
            [(Plain, false), (Relieved, false), (Plain, true), (Relieved, true), (Sunk, true)];
        for (version, thrifty) in attempts {
            let fitting = best.as_ref().map(|best| best.0);
            let is_worth_trying = match (version, thrifty) {
                (_, false) => fitting.is_none(),
                (Sunk, _) => lower::has_loop(&self.plain.body),
                _ => fitting.unwrap_or(Relieved) == version,
            };
            if !is_worth_trying {
                continue;
            }
            let (func, style) =
                (self.get(version, platform)?, Style { thrifty, ..Style::default() });
            let Some(form) = without_spills(select_and_tidy(func, platform, simd, style)?) else {
                continue;
            };
            let has_room = Pressure::new(&form.0.program).peak() < CROWDED;
            if best.as_ref().is_none_or(|best| time(&form) < time(&best.1)) {
                best = Some((version, form));
            }
            if has_room {
                break;
            }
        }
        Ok(best)
    }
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
fn time((Selected { program, private_bytes, .. }, _): &Form) -> f64 {
    let penalty = if *private_bytes > 0 { MEMORY_PENALTY } else { 1.0 };
    penalty * timing::estimate(program).cycles(EU_THREADS) / f64::from(program.simd)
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
    let mut styles = Vec::new();
    if func.private_bytes <= MAX_WIDE_PRIVATE_BYTES || fitted.best.0.private_bytes == 0 {
        styles.push(Style::default());
    }
    let style = Style { arrays_in_registers: true, ..Style::default() };
    if fits_in_registers(func)
        && let Some(form) = without_spills(select_and_tidy(func, platform, simd, style)?)
    {
        styles.push(style);
        if beats(&form, &fitted.best) {
            fitted.best = form;
        }
    }
    if simd != widen::HALF || options.simd16 || !may_widen(func) {
        return Ok(fitted);
    }
    for style in styles {
        let mut wide =
            select_and_tidy(func, platform, simd, Style { for_widening: true, ..style })?;
        // Some registers serve both halves, so a little over half of them may be in use.
        if Pressure::new(&wide.program).peak() > alloc::REGISTERS * 9 / 16 {
            continue;
        }
        widen::run(&mut wide.program, &Vec::from_iter(wide.local_ids.into_iter().flatten()));
        if let Some(form) = without_spills(wide).filter(|form| beats(form, &fitted.best)) {
            let slower = std::mem::replace(&mut fitted.best, form);
            fitted.narrower = fitted.narrower.or(Some(slower)).filter(|_| !options.simd32);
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
    opt_latch::run(program);
    opt_branches::run(program);
    opt_dead::run(program);
    opt_flags::run(program);
    opt_tests::run(program);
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
