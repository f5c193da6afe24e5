//! The self-test, which keeps a GPU that computes wrongly from giving wrong answers.
//!
//! The short form runs before a GPU's first context is made. Its kernels were compiled with the
//! driver, and the host works out their answers. The full form, for `cruller doctor`, compiles
//! those and more, runs them over a longer range, and compares with the CPU device. Either leaves
//! a [`Verdict`] in the cache for later processes.

mod bench;
mod checks;
mod verdict;

use bench::{Bench, Trouble};
use checks::{CHECKS, Check, Expected};
use cruller_binary::{Executable, Outcome, ProgramBinary, Request};
pub use verdict::Verdict;

use crate::Compiler;
use crate::driver::{self, Caps, DriverError, Hardware};

const SHORT_ITEMS: usize = 512;
/// Enough to occupy every thread of the largest GPU.
const FULL_ITEMS: usize = 8192;
const FULL_SOURCE: &str = concat!(include_str!("short.cl"), include_str!("full.cl"));

/// Runs the short form, up to the first failure that makes the GPU unusable. An error means that
/// the test could not be run, and may pass another time.
pub fn short(device: &dyn driver::Device, hardware: &Hardware) -> driver::Result<Verdict> {
    let executable = Compiler::shared().precompiled("self-test", hardware.family)?;
    let bench = Bench::new(device, executable, SHORT_ITEMS)?;
    let mut verdict = Verdict::default();
    for check in CHECKS.iter().filter(|check| check.is_short()) {
        if verdict.refusal().is_none() {
            verdict.note(check, failure(&bench, None, check)?);
        }
    }
    Ok(verdict)
}

/// Runs the full form, and tells `report` the name of each check and why it failed, if it did.
/// Without a `reference` device, it runs only the checks whose answers the host knows.
pub fn full(
    device: &dyn driver::Device,
    hardware: Option<&Hardware>,
    reference: Option<&dyn driver::Device>,
    mut report: impl FnMut(&str, Option<&str>),
) -> driver::Result<Verdict> {
    // A first use needs the binary, so a tree that lacks it must not seem healthy.
    hardware.map(|it| Compiler::shared().precompiled("self-test", it.family)).transpose()?;
    let set_up = |device, caps: &Caps| Bench::new(device, compile(caps)?, FULL_ITEMS);
    let reference = reference.map(|it| set_up(it, it.caps())).transpose()?;
    let mut verdict = Verdict::default();
    // Doubles go first: if they fail, the rest must pass as it is compiled without them.
    for needs_doubles in [true, false] {
        let bench =
            set_up(device, verdict.reduce(device.caps()).as_ref().unwrap_or(device.caps()))?;
        let checks = CHECKS.iter().filter(|check| check.needs_doubles == needs_doubles);
        for check in checks.filter(|check| reference.is_some() || check.is_short()) {
            let failure = match failure(&bench, reference.as_ref(), check) {
                // Hangs can get the process banned, which must not cost the verdict.
                Err(error) if verdict.refusal().is_some() => Some(error.to_string()),
                outcome => outcome?,
            };
            report(check.name, failure.as_deref());
            verdict.note(check, failure);
        }
    }
    Ok(verdict)
}

/// How `check` fails, if it does.
fn failure(
    bench: &Bench,
    reference: Option<&Bench>,
    check: &Check,
) -> driver::Result<Option<String>> {
    let input = bench.input(check);
    let expected = match (reference, check.expected) {
        (Some(reference), _) => reference
            .run(check, &input)
            .map_err(|(Trouble::NotStarted(error) | Trouble::Unfinished(error))| error)?,
        (None, Expected::Host(answer)) => (0..input.len()).map(|id| answer(&input, id)).collect(),
        (None, _) => return Err(DriverError::Failed("it needs the CPU device".to_owned())),
    };
    // Another process's hang can cost a batch, so one loss proves nothing.
    let found = match bench.run(check, &input) {
        Err(Trouble::Unfinished(_)) => bench.run(check, &input),
        first => first,
    };
    match found {
        Ok(found) => Ok(check.difference(&found, &expected)),
        Err(Trouble::Unfinished(error)) => Ok(Some(error.to_string())),
        Err(Trouble::NotStarted(error)) => Err(error),
    }
}

fn compile(caps: &Caps) -> driver::Result<Executable> {
    let response = Compiler::shared().run(&Request::Source {
        target: caps.target.clone(),
        source: FULL_SOURCE.into(),
        options: Vec::new(),
        headers: Vec::new(),
        directory: "/".into(),
        link: true,
    });
    match response.result {
        Ok(Outcome::Program(ProgramBinary { executable: Some(code), .. })) => Ok(code),
        _ => Err(DriverError::Failed(format!("its kernels do not build: {}", response.log.trim()))),
    }
}
