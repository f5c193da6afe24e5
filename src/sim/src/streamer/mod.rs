//! The command streamer: executes a batch.
//!
//! Walkers overlap in hardware until something stalls the streamer. Here they wait until then,
//! and a strict simulator runs them last first, so that a missing stall gives a wrong result.

mod caches;
mod heaps;
mod l3;
mod pipe_control;
mod pipeline;

use std::collections::HashMap;
use std::fmt::Display;
use std::time::{Duration, Instant};

use cruller_hw::cmd::{self, Command, MiSemaphoreWait, SemaphoreCompare};
use cruller_hw::{Generation, Platform, reg};

use self::caches::{Caches, Traffic};
pub use self::heaps::Heaps;
use self::pipeline::PipelineState;
use crate::config::Config;
use crate::dispatch::Dispatch;
use crate::eu::KernelCache;
use crate::eu::timing::CYCLES_PER_MILLISECOND;
use crate::memory::{ADDRESS_MASK, AddressSpace};
use crate::report::{Fault, Trace};

/// What a command counts toward the hang timeout, so that a batch that loops is ended.
const CYCLES_PER_COMMAND: u64 = 100;

/// The timestamp counter. It follows the host's clock.
pub struct Clock {
    origin: Instant,
    hertz: u32,
}

impl Clock {
    /// A counter that reads one second now.
    pub fn new(hertz: u32) -> Self {
        Self { origin: Instant::now(), hertz }
    }

    /// The value of the `TIMESTAMP` register.
    pub fn now(&self) -> u64 {
        let time = self.origin.elapsed() + Duration::from_secs(1);
        let ticks = time.as_nanos() * u128::from(self.hertz) / 1_000_000_000;
        ticks as u64 % (1 << reg::TIMESTAMP_BITS)
    }
}

/// What a context keeps from one batch to the next.
#[derive(Default)]
pub struct ContextState {
    registers: HashMap<u32, u32>,
    pipeline: PipelineState,
}

/// What all contexts share.
pub struct Gpu<'a> {
    pub config: &'a Config,
    pub clock: &'a Clock,
    pub kernels: &'a mut KernelCache,
}

/// Which registers a batch may touch.
pub enum Privilege {
    /// From Gen8: it may write those on the hardware's list.
    Listed,
    /// Before Gen8: any, as the command parser has checked them.
    Approved,
    /// Before Gen8: none, as the parser has objected for this reason.
    Refused(String),
}

struct Streamer<'a> {
    gpu: Gpu<'a>,
    state: &'a mut ContextState,
    space: &'a AddressSpace,
    caches: Caches,
    /// The walkers that have started since the last stall.
    running: Vec<(Dispatch<'a>, Traffic)>,
    duties: pipeline::Duties,
    privilege: &'a Privilege,
    /// The `PIPE_CONTROL`s since the last stall, less those that only invalidate.
    since_stall: u32,
    /// The modelled time that the batch's walkers have taken.
    cycles: u64,
    /// The address and name of the current command.
    place: (u64, &'static str),
}

/// Executes the batch at `start`.
pub fn run<'a>(
    gpu: Gpu<'a>,
    state: &'a mut ContextState,
    space: &'a AddressSpace,
    start: u64,
    privilege: &'a Privilege,
) -> Result<(), Fault> {
    let (caches, running, duties) = (Caches::new(space), Vec::new(), Default::default());
    let mut streamer = Streamer {
        gpu,
        state,
        space,
        caches,
        running,
        duties,
        privilege,
        since_stall: 0,
        cycles: 0,
        place: (start, ""),
    };
    streamer.run(start).map_err(|fault| fault.at(streamer.place()))
}

/// Whether an unprivileged batch may write a register: those of the lists in vol. 6 of the
/// Broadwell and Skylake PRMs that concern GPGPU work, and the few more that Intel's runtime
/// writes.
fn is_listed(platform: &Platform, register: u32) -> bool {
    let generation = platform.generation;
    let ranges = [0x2400..0x2420, 0x2500..0x250C, 0x2600..0x2680, 0x7000..0x700C];
    let singles = [0x2094, 0x20C0, 0xB118, 0xE400];
    let preemption =
        if generation == Generation::Gen8 { reg::PREEMPT_DEBUG } else { reg::CS_CHICKEN1 };
    let named = [preemption, reg::L3CNTLREG, reg::DEBUG_CONTROL2];
    ranges.iter().any(|range| range.contains(&register))
        || singles.contains(&register)
        || named.contains(&register)
        || register == reg::SLICE_COMMON_ECO_CHICKEN1 && platform.short_name == "glk"
}

impl Streamer<'_> {
    fn generation(&self) -> Generation {
        self.gpu.config.device.generation()
    }

    fn place(&self) -> String {
        let (address, name) = self.place;
        match self.space.index_of(address).map(|index| &self.space.mappings()[index]) {
            Some(at) => format!("{name} in object {}+{:#x}", at.handle, address - at.region.start),
            None => format!("{address:#x}"),
        }
    }

    /// Reports `rule` if it `is_broken`.
    fn forbid(&self, is_broken: bool, rule: impl Display) {
        if is_broken {
            self.gpu.config.report.rule(rule, self.place());
        }
    }

    fn fetch(&mut self, address: u64) -> Result<(Command, Vec<u32>), Fault> {
        self.place = (address, "the command");
        let header = self.space.read::<u32>(address, 1, "the batch")?[0];
        let dwords = self.space.read(address, cmd::length(header), "the batch")?;
        let generation = self.generation();
        let (command, _) = Command::decode(generation, &dwords).map_err(Fault::illegal)?;
        self.place.1 = command.name();
        if !matches!(command, Command::MiNoop(_)) {
            self.gpu.config.report.trace(Trace::Batches, format_args!("{address:#x}: {command}"));
        }
        let fits = match command {
            Command::MiLoadRegisterImm(_) => dwords.len() % 2 == 1,
            Command::MiStoreDataImm(_) | Command::PipeControl(_)
                if generation < Generation::Gen8 =>
            {
                (4..=5).contains(&dwords.len())
            }
            Command::MiStoreDataImm(store) => dwords.len() == 4 + usize::from(store.store_qword),
            _ => dwords.len() == command.declared_dwords(generation),
        };
        self.forbid(!fits, "a command's length must be that of its layout");
        if dwords.len() == command.declared_dwords(generation)
            && let Some((dword, bits)) = command.undeclared_bits(generation, &dwords)
        {
            self.forbid(
                true,
                format!("bits {bits:#x} of dword {dword} are reserved or not simulated"),
            );
        }
        self.gpu.config.report.coverage.command(&command, &dwords);
        Ok((command, dwords))
    }

    fn run(&mut self, mut address: u64) -> Result<(), Fault> {
        let mut return_address = None;
        for _ in 0..self.gpu.config.hang_cycles / CYCLES_PER_COMMAND {
            let (command, dwords) = self.fetch(address)?;
            address += 4 * dwords.len() as u64;
            match command {
                Command::MiBatchBufferStart(start) => {
                    self.forbid_global(!start.ppgtt);
                    if start.second_level && return_address.replace(address).is_some() {
                        return Err(Fault::illegal("a second-level batch cannot start another"));
                    }
                    address = start.address & ADDRESS_MASK;
                }
                Command::MiBatchBufferEnd(_) => match return_address.take() {
                    Some(caller) => address = caller,
                    None => return self.end(),
                },
                _ => self.execute(command, &dwords)?,
            }
        }
        Err(Fault::hang("the batch does not end"))
    }

    fn forbid_global(&self, uses_global_gtt: bool) {
        self.forbid(uses_global_gtt, "an unprivileged batch cannot use the global GTT");
    }

    fn execute(&mut self, command: Command, dwords: &[u32]) -> Result<(), Fault> {
        match command {
            Command::MiLoadRegisterImm(_)
            | Command::MiLoadRegisterMem(_)
            | Command::MiLoadRegisterReg(_)
            | Command::MiStoreRegisterMem(_)
                if let Privilege::Refused(why) = self.privilege =>
            {
                let rule = "registers are reached only from a batch that i915's parser approves";
                self.forbid(true, format_args!("{rule}, but {why}"));
            }
            Command::MiLoadRegisterImm(_) => {
                for pair in dwords[1..].chunks_exact(2) {
                    self.write_register(pair[0], pair[1])?;
                }
            }
            Command::MiLoadRegisterMem(load) => {
                self.forbid_global(load.use_global_gtt);
                let object = self.space.index_of(load.address & ADDRESS_MASK);
                self.forbid(
                    object.is_some_and(|index| self.caches.is_dirty(index)),
                    "the command streamer sees a kernel's writes only after a DC flush",
                );
                let value = self.space.read(load.address, 1, "the register's value")?[0];
                self.write_register(load.register, value)?;
            }
            Command::MiLoadRegisterReg(copy) => {
                self.write_register(copy.destination, self.read_register(copy.source))?;
            }
            Command::MiStoreRegisterMem(store) => {
                self.forbid_global(store.use_global_gtt);
                self.space.write(
                    store.address,
                    self.read_register(store.register),
                    "its target",
                )?;
            }
            Command::MiStoreDataImm(store) => {
                self.forbid_global(store.use_global_gtt);
                for (index, &dword) in dwords.iter().skip(3).enumerate() {
                    self.space.write(store.address + 4 * index as u64, dword, "its target")?;
                }
            }
            Command::MiSemaphoreWait(wait) => self.wait(&wait)?,
            Command::PipeControl(control) => self.pipe_control(&control)?,
            Command::PipelineSelect(select) => self.select_pipeline(&select)?,
            Command::StateBaseAddress(bases) => self.set_bases(&bases)?,
            Command::MediaVfeState(vfe) => self.set_front_end(vfe)?,
            Command::MediaCurbeLoad(load) => self.load_curbe(&load)?,
            Command::MediaInterfaceDescriptorLoad(load) => self.load_descriptors(&load)?,
            Command::MediaStateFlush(_) => self.duties.media_flush = false,
            Command::GpgpuWalker(walker) => self.start_walker(walker)?,
            // These matter only to preemption and exceptions, which never happen here.
            Command::MiArbCheck(_)
            | Command::StateSip(_)
            | Command::GpgpuCsrBaseAddress(_)
            | Command::CcStatePointers(_) => {}
            Command::MiNoop(_) | Command::MiBatchBufferStart(_) | Command::MiBatchBufferEnd(_) => {}
        }
        Ok(())
    }

    fn read_register(&self, register: u32) -> u32 {
        match register {
            reg::TIMESTAMP | reg::CTX_TIMESTAMP => self.gpu.clock.now() as u32,
            _ if register == reg::TIMESTAMP + 4 => (self.gpu.clock.now() >> 32) as u32,
            _ => self.state.registers.get(&register).copied().unwrap_or(0),
        }
    }

    fn write_register(&mut self, register: u32, value: u32) -> Result<(), Fault> {
        if matches!(self.privilege, Privilege::Listed)
            && !is_listed(self.gpu.config.device.platform, register)
        {
            self.forbid(true, format!("an unprivileged batch cannot write register {register:#x}"));
            return Ok(());
        }
        if l3::partitions(self.generation(), register) && value != self.read_register(register) {
            self.partition_l3()?;
        }
        self.state.registers.insert(register, value);
        Ok(())
    }

    fn wait(&mut self, wait: &MiSemaphoreWait) -> Result<(), Fault> {
        self.forbid_global(wait.use_global_gtt);
        self.drain()?;
        for _ in 0..self.gpu.config.hang_cycles / CYCLES_PER_MILLISECOND {
            let order =
                self.space.read::<u32>(wait.address, 1, "the semaphore")?[0].cmp(&wait.data);
            let is_signalled = match wait.compare {
                SemaphoreCompare::Greater => order.is_gt(),
                SemaphoreCompare::GreaterOrEqual => order.is_ge(),
                SemaphoreCompare::Less => order.is_lt(),
                SemaphoreCompare::LessOrEqual => order.is_le(),
                SemaphoreCompare::Equal => order.is_eq(),
                SemaphoreCompare::NotEqual => order.is_ne(),
            };
            if is_signalled {
                return Ok(());
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Err(Fault::hang("the semaphore is never signalled"))
    }
}
