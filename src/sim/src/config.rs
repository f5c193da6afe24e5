//! The settings, which `cruller sim` passes in the environment.

use std::env;
use std::num::NonZero;
use std::sync::{Arc, OnceLock};

use cruller_hw::{Device, Generation};
use cruller_sim_options::{Defect, Gpu, Injection, Repeated, Variant};

use crate::coverage::Coverage;
use crate::eu::timing::CYCLES_PER_MILLISECOND;
use crate::report::{self, Report, Trace};

/// The PCI revision: a production stepping of Skylake.
pub const REVISION: u8 = 6;

/// i915 sends a heartbeat every 2.5 s, and gives the context 640 ms to yield to it.
const HANG_MILLISECONDS: u64 = 3140;
/// It cancels a request after this long, however willingly it yields.
const REQUEST_MILLISECONDS: u64 = 20_000;

/// How the simulator behaves.
#[derive(Debug)]
pub struct Config {
    pub device: Device,
    /// Whether the GPU is one that can be simulated.
    pub is_known: bool,
    /// The name of the kernel driver that has the GPU, if one has.
    pub driver: Option<String>,
    /// Whether the user may open the render node.
    pub has_access: bool,
    pub defects: Vec<Defect>,
    pub injections: Vec<Injection>,
    pub report: Report,
    /// Whether address bit 6 of tiled surfaces is swizzled.
    pub swizzles: bool,
    /// Whether other processes have objects in the same address space.
    pub has_neighbours: bool,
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
        "rules" => Trace::Rules,
        _ => {
            let known = "ioctls, batches, kernels, instructions and rules";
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
        Self {
            device,
            is_known: true,
            driver: Some("i915".into()),
            has_access: true,
            defects: Vec::new(),
            injections: Vec::new(),
            report: Report::default(),
            swizzles,
            has_neighbours: !device.platform.has_private_address_space,
            workers,
            hang_cycles,
        }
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
        let gpu: Gpu = name.parse().map_err(|why| format!("CRULLER_SIM_GPU: {why}"))?;
        let device = gpu.device();
        let mut config = Self { is_known: matches!(gpu, Gpu::Known(_)), ..Self::new(device) };
        Variant::from_environment()?.iter().try_for_each(|variant| config.vary(variant))?;
        config.injections = Injection::from_environment()?;
        config.defects = Defect::from_environment()?;
        config.defects.sort_unstable();
        config.defects.dedup();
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

    /// Makes the machine differ from the usual one.
    pub fn vary(&mut self, variant: &Variant) -> Result<(), String> {
        variant.check(&self.device)?;
        match variant {
            Variant::NoNode => self.driver = None,
            Variant::NoAccess => self.has_access = false,
            Variant::Driver(name) => self.driver = self.driver.take().map(|_| name.clone()),
            Variant::NoSwizzle => self.swizzles = false,
            Variant::Eus(eus) => self.device.eus = *eus,
        }
        Ok(())
    }

    /// A batch that runs for longer than this has hung. Only Gen9 can yield to a heartbeat.
    pub fn batch_cycles(&self) -> u64 {
        match self.device.generation() {
            Generation::Gen9 => self.hang_cycles / HANG_MILLISECONDS * REQUEST_MILLISECONDS,
            _ => self.hang_cycles,
        }
    }

    /// Whether undefined storage is poisoned, objects move and unordered work is reordered.
    pub fn is_strict(&self) -> bool {
        !self.report.lenient
    }
}
