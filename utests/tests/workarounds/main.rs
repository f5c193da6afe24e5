//! Shows that each workaround is needed on each part that lists it: its case passes on that
//! simulated GPU, and fails there once `CRULLER_DEBUG` switches the workaround off.
//!
//! The tests are named `workaround::part`. A workaround with no case fails.

mod arithmetic;
mod code;
mod driver;

use std::process::ExitCode;

use cruller_hw::Platform;
use cruller_hw::workaround::Workaround;
use cruller_utests::Session;
use cruller_utests::sim::{self, Outcome, Simulation};
use libtest_mimic::{Arguments, Failed, Trial};

/// A program that goes wrong without one workaround.
#[derive(Clone, Copy)]
pub struct Case {
    workaround: Workaround,
    run: fn(&Session),
    symptoms: &'static [&'static str],
    debug: &'static str,
    models: &'static [(&'static str, &'static str)],
    rule: Option<fn(&[&str]) -> bool>,
    trace: &'static str,
}

impl Case {
    /// `run` asserts its results. Without the workaround it has to get a wrong one, break a rule
    /// or hang the GPU; a failed build proves nothing.
    pub const fn new(workaround: Workaround, run: fn(&Session)) -> Self {
        let symptoms = &["broken rule", "GPU reset", "assertion"];
        Self { workaround, run, symptoms, debug: "", models: &[], rule: None, trace: "batches" }
    }

    /// Only a failure that prints one of these counts.
    pub const fn failing_with(self, symptoms: &'static [&'static str]) -> Self {
        Self { symptoms, ..self }
    }

    /// Both runs have these words in `CRULLER_DEBUG`.
    pub const fn with_debug(self, debug: &'static str) -> Self {
        Self { debug, ..self }
    }

    /// For a part that is named here, uses the GPU beside it: a PCI id, say, or `chv eus=12` with
    /// a variant of the machine.
    pub const fn on_models(self, models: &'static [(&'static str, &'static str)]) -> Self {
        Self { models, ..self }
    }

    /// For a rule that the simulator cannot enforce, because Intel's own drivers break it or
    /// because its effect lies outside the process. `rule` judges the lines of the decoded batches.
    pub const fn judged_by(self, rule: fn(&[&str]) -> bool) -> Self {
        Self { rule: Some(rule), ..self }
    }

    /// The same, where `rule` judges the lines of the kernels' code.
    pub const fn with_code_judged_by(self, rule: fn(&[&str]) -> bool) -> Self {
        Self { trace: "kernels", ..self.judged_by(rule) }
    }

    fn simulate(&self, index: usize, platform: &Platform, switch: &str) -> Outcome {
        let model = self.models.iter().find(|(name, _)| *name == platform.short_name);
        let model = model.map_or(platform.short_name, |(_, model)| model);
        let (gpu, machine) = model.split_once(' ').unwrap_or((model, ""));
        // A thread that needs longer than this is in a loop that it will not leave.
        let mut simulation =
            Simulation::new(gpu, &index.to_string()).env("CRULLER_SIM_HANG_MS", "20");
        simulation = simulation.env("CRULLER_SIM_MACHINE", machine);
        // Setting it at all bypasses the cache of programs.
        if !(self.debug.is_empty() && switch.is_empty()) {
            simulation = simulation.env("CRULLER_DEBUG", &format!("{},{switch}", self.debug));
        }
        if self.rule.is_some() {
            simulation = simulation.env("CRULLER_SIM_TRACE", self.trace);
        }
        simulation.run()
    }

    fn keeps_rule(&self, outcome: &Outcome) -> bool {
        self.rule.is_none_or(|rule| rule(&outcome.log.lines().collect::<Vec<_>>()))
    }

    fn check(&self, index: usize, platform: &Platform) -> Result<(), Failed> {
        let with = self.simulate(index, platform, "");
        if !(with.passed && self.keeps_rule(&with)) {
            return Err(format!("it fails with the workaround:\n{with}").into());
        }
        let without = self.simulate(index, platform, &self.workaround.switch());
        let has_symptom = self.symptoms.iter().any(|symptom| without.log.contains(symptom));
        match (without.passed, self.keeps_rule(&without)) {
            (false, _) if has_symptom => Ok(()),
            (false, _) => Err(format!("it fails for another reason:\n{without}").into()),
            (true, false) => Ok(()),
            (true, true) => Err("it passes without the workaround".into()),
        }
    }
}

fn main() -> ExitCode {
    let cases = [driver::CASES, code::CASES, arithmetic::CASES].concat();
    if let Some(task) = sim::task() {
        let index: usize = task.parse().expect("the task is the index of a case");
        (cases[index].run)(&Session::new());
        return ExitCode::SUCCESS;
    }
    let mut trials = Vec::new();
    for workaround in Workaround::all() {
        let case = cases.iter().copied().enumerate().find(|(_, it)| it.workaround == workaround);
        for &platform in workaround.platforms {
            let name = format!("{}::{}", workaround.name(), platform.short_name);
            trials.push(Trial::test(name, move || {
                let (index, case) = case.ok_or("the workaround has no case")?;
                case.check(index, platform)
            }));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
