//! Runs lists of passes, timing, printing and verifying around each.

use std::time::Instant;

use crate::passes::{opt_cse, opt_dce, opt_flow, opt_fold, opt_licm};
use crate::{CompileError, Function, debug, verify};

/// A step of a pipeline. [`pass!`](crate::pass) makes one from a module.
#[derive(Clone, Copy)]
pub struct Pass<T: ?Sized = ()> {
    /// `opt_*` for an optional pass, `lower_*` for a required one.
    pub name: &'static str,
    /// Runs it for a target, and tells whether anything changed.
    pub run: fn(&mut Function, &T) -> Result<bool, CompileError>,
}

/// The [`Pass`] of a module with a `run` function.
///
/// - `pass!(module)` for `fn run(&mut Function) -> bool`;
/// - `pass!(module, target)` for `fn run(&mut Function, &T) -> Result<bool, CompileError>`.
#[macro_export]
macro_rules! pass {
    ($module:ident) => {
        $crate::Pass { name: stringify!($module), run: |func, _| Ok($module::run(func)) }
    };
    ($module:ident, target) => {
        $crate::Pass { name: stringify!($module), run: $module::run }
    };
}

/// Passes that open up work for one another.
const SIMPLIFY: &[Pass] = &[pass!(opt_fold), pass!(opt_flow)];

/// The most times that [`SIMPLIFY`] is run.
const SIMPLIFY_ROUNDS: usize = 8;

const TIDY: &[Pass] = &[pass!(opt_licm), pass!(opt_cse), pass!(opt_dce)];

/// Runs the passes that suit every target. Back ends call it again after their lowering passes.
pub fn optimise(func: &mut Function) -> Result<(), CompileError> {
    check(func, "before optimising")?;
    for _ in 0..SIMPLIFY_ROUNDS {
        if !run_passes(func, &(), SIMPLIFY)? {
            break;
        }
    }
    run_pipeline(func, &(), TIDY)
}

/// Runs `passes` in order.
pub fn run_pipeline<T: ?Sized>(
    func: &mut Function,
    target: &T,
    passes: &[Pass<T>],
) -> Result<(), CompileError> {
    run_passes(func, target, passes)?;
    if debug::flag("print") {
        debug::report(&*func);
    }
    Ok(())
}

fn run_passes<T: ?Sized>(
    func: &mut Function,
    target: &T,
    passes: &[Pass<T>],
) -> Result<bool, CompileError> {
    let mut any_changed = false;
    for pass in passes {
        if pass.name.starts_with("opt_") && debug::flag(&format!("no-{}", pass.name)) {
            continue;
        }
        let start = Instant::now();
        let changed = (pass.run)(func, target)?;
        if debug::flag("time") {
            debug::report(format_args!("; {} took {:?}", pass.name, start.elapsed()));
        }
        if changed {
            if debug::flag("print-all") {
                debug::report(format_args!("; after {}\n{func}", pass.name));
            }
            check(func, &format!("after {}", pass.name))?;
        }
        any_changed |= changed;
    }
    Ok(any_changed)
}

fn check(func: &Function, when: &str) -> Result<(), CompileError> {
    if cfg!(debug_assertions) || debug::flag("verify") {
        verify(func).map_err(|error| CompileError::Internal(format!("{when}: {error}")))?;
    }
    Ok(())
}
