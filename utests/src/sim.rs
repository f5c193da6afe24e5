//! For tests that need a simulator of their own: another model of GPU, or one that they may break.
//! Such a test runs its own program again inside one, and so never touches a real device.

use std::process::{Command, Output};
use std::{env, fmt};

use crate::build_dir;

const INSIDE: &str = "CRULLER_UTEST_INSIDE";

/// The task that this process was given, if it is the run of a [`Simulation`].
pub fn task() -> Option<String> {
    env::var(INSIDE).ok()
}

/// A run of this program on a simulated GPU, in strict mode and with no self-test.
pub struct Simulation(Command);

/// What a [`Simulation`] did.
pub struct Outcome {
    /// Whether the program succeeded and broke no rule.
    pub passed: bool,
    /// Its standard output.
    pub output: String,
    /// Its standard error, with the simulator's findings.
    pub log: String,
}

impl Simulation {
    /// A run on `gpu` whose [`task`] is `task`.
    pub fn new(gpu: &str, task: &str) -> Self {
        let mut command = Command::new(build_dir().join("cruller"));
        command.args(["sim", "--gpu", gpu, "--"]);
        command.arg(env::current_exe().expect("a test can find itself"));
        command.envs([(INSIDE, task), ("CRULLER_DEVICES", "gpu"), ("CRULLER_SELF_TEST", "off")]);
        // What a broken driver does on purpose is no part of what the driver uses.
        command.env_remove("CRULLER_SIM_COVERAGE").env("RUST_BACKTRACE", "0");
        Self(command)
    }

    /// The same for a program with the standard harness, of which only `test` runs.
    pub fn of_test(gpu: &str, test: &str) -> Self {
        let mut simulation = Self::new(gpu, test);
        simulation.0.args(["--nocapture", "--exact", test]);
        simulation
    }

    /// Sets a variable of the environment.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.0.env(name, value);
        self
    }

    /// Runs it to its end.
    pub fn run(mut self) -> Outcome {
        let Output { status, stdout, stderr } = self.0.output().expect("cruller is built");
        let [output, log] = [stdout, stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
        Outcome { passed: status.success(), output, log }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.output, self.log)
    }
}
