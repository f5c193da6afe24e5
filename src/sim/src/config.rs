//! The settings, which `cruller sim` passes in the environment.

use std::env;
use std::num::NonZero;
use std::sync::{Arc, OnceLock};

use cruller_hw::{Device, Generation};

use crate::coverage::Coverage;
use crate::eu::timing::CYCLES_PER_MILLISECOND;
use crate::report::{self, Report, Trace};

/// The PCI revision: a production stepping of Skylake.
pub const REVISION: u8 = 6;

/// i915 sends a heartbeat every 2.5 s, and gives the context 640 ms to yield to it.
const HANG_MILLISECONDS: u64 = 3140;

/// How the simulator behaves.
#[derive(Debug)]
pub struct Config {
    pub device: Device,
    pub report: Report,
    /// Whether address bit 6 of tiled surfaces is swizzled.
    #[allow(dead_code)]
    pub swizzles: bool,
    /// The host threads that run work-groups.
    pub workers: usize,
    /// A thread that runs for longer than this has hung.
    pub hang_cycles: u64,
}

fn number(name: &str) -> Result<Option<NonZero<u32>>, String> {
    let parse = |text: String| text.trim().parse();
    let parsed = env::var(name).ok().map(parse).transpose();
    parsed.map_err(|_| format!("{name} must be a positive number"))
}

fn trace(name: &str) -> Result<Trace, String> {
    Ok(match name {
        "ioctls" => Trace::Ioctls,
        "batches" => Trace::Batches,
        "kernels" => Trace::Kernels,
        "instructions" => Trace::Instructions,
        _ => {
            let known = "ioctls, batches, kernels and instructions";
            return Err(format!("CRULLER_SIM_TRACE names {name:?}, but there are only {known}"));
        }
    })
}

impl Config {
    /// A strict simulation of `device`.
    pub fn new(device: Device) -> Self {
        let workers = std::thread::available_parallelism().map_or(1, NonZero::get);
        let hang_cycles = HANG_MILLISECONDS * CYCLES_PER_MILLISECOND;
        let swizzles = device.generation() < Generation::Gen8 && device.platform.has_llc;
        Self { device, report: Report::default(), swizzles, workers, hang_cycles }
    }

    /// The settings in the environment; `None`, after one complaint, if they are not valid.
    pub fn of_process() -> Option<&'static Arc<Self>> {
        static CONFIG: OnceLock<Option<Arc<Config>>> = OnceLock::new();
        CONFIG
            .get_or_init(|| Self::from_environment().map(Arc::new).map_err(report::print).ok())
            .as_ref()
    }

    fn from_environment() -> Result<Self, String> {
        let name = env::var("CRULLER_SIM_GPU").unwrap_or_else(|_| "skl".into());
        let device =
            Device::from_name(&name).ok_or_else(|| format!("the GPU {name:?} is not simulated"))?;
        let mut config = Self::new(device);
        let traces = env::var("CRULLER_SIM_TRACE").unwrap_or_default();
        let traces = traces.split(',').map(str::trim).filter(|name| !name.is_empty());
        config.report.traces = traces.map(trace).collect::<Result<_, _>>()?;
        config.report.lenient = env::var_os("CRULLER_SIM_LENIENT").is_some_and(|on| on == "1");
        config.report.statistics = env::var_os("CRULLER_SIM_STATS").map(Into::into);
        config.report.verdict = env::var_os("CRULLER_SIM_VERDICT").map(Into::into);
        if let Some(path) = env::var_os("CRULLER_SIM_COVERAGE").filter(|path| !path.is_empty()) {
            config.report.coverage = Coverage::new(path.into(), device.platform);
        }
        if let Some(workers) = number("CRULLER_SIM_THREADS")? {
            config.workers = workers.get() as usize;
        }
        if config.report.traces(Trace::Instructions) {
            config.workers = 1;
        }
        if let Some(milliseconds) = number("CRULLER_SIM_HANG_MS")? {
            config.hang_cycles = u64::from(milliseconds.get()) * CYCLES_PER_MILLISECOND;
        }
        Ok(config)
    }

    /// Whether undefined storage is poisoned, objects move and unordered work is reordered.
    pub fn is_strict(&self) -> bool {
        !self.report.lenient
    }
}
