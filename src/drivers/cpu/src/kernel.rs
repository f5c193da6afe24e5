//! Loaded kernels, and the choice between a kernel's general code and code made for one launch.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use cruller_binary::cpu_code::{CpuCode, Known, NARROW, SMALL_IDS, SMALL_MEMORY_BYTES, Tiling};
use cruller_binary::{ArgKind, Axis, Code, Executable, ImageQuery, Outcome, Param, Request};
use cruller_core::Compiler;
use cruller_core::driver::{
    ArgValue, DriverError, GroupLimits, HostMemory, Kernel, Launch, MemoryRef, NdRange, ParamValue,
    Result, divide_range,
};
use smallvec::SmallVec;

use crate::dispatch::{self, Plan};
use crate::host::{Host, MAX_GROUP_SIZE, Specialise};
use crate::loader::LoadedCode;

/// The most specialisations of one kernel. Further kinds of launch run its general code.
const MAX_VARIANTS: usize = 32;
/// The work-items that make a launch worth compiling for, if its kernel is light or heavy.
const LIGHT_ITEMS: u64 = 1 << 16;
const HEAVY_ITEMS: u64 = 1 << 10;
/// The memory object that makes a heavy one so, however few work-items it has.
const HEAVY_BYTES: usize = 1 << 20;
/// The time in a kernel's general code after which any launch is.
const GENERAL_TIME: Duration = Duration::from_millis(20);

/// The most work-items, and the most scratch memory, of a group whose size the driver chooses.
const GROUP_ITEMS: u64 = 256;
const GROUP_SCRATCH_BYTES: u64 = 64 << 20;

/// The share of a buffer, for each work-item, from which a loop over it is worth vectorising.
const LONG_ROW_BYTES: u64 = 512;

/// The largest buffer that tiles count into copies of.
const MAX_COUNTED_BYTES: usize = 1 << 20;

/// What the kernels of a program share.
pub struct Program {
    pub host: Host,
    /// Its variables, `constant` and `global`.
    pub constant_data: Option<HostMemory>,
    executable: Arc<Executable>,
    compiler: Arc<Compiler>,
}

impl Program {
    pub fn new(host: Host, executable: &Arc<Executable>, compiler: &Arc<Compiler>) -> Result<Self> {
        let has_data = executable.data_bytes() > 0;
        let constant_data = has_data.then(|| place_constants(executable)).transpose()?;
        Ok(Self { host, constant_data, executable: executable.clone(), compiler: compiler.clone() })
    }
}

fn place_constants(executable: &Executable) -> Result<HostMemory> {
    let memory = HostMemory::new(executable.data_bytes())?;
    let start = memory.address().as_ptr();
    let bytes = executable.constant_data_at(start.expose_provenance() as u64);
    // SAFETY: the memory is new, and has room for the bytes and the zeros.
    unsafe {
        start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        start.add(bytes.len()).write_bytes(0, executable.zeroed_bytes as usize);
    }
    Ok(memory)
}

fn has_distinct_memory(launch: &Launch) -> bool {
    let range = |memory: &MemoryRef| Some((memory.host_address().ok()?.addr(), memory.size));
    launch.memory().map(range).collect::<Option<SmallVec<[_; 8]>>>().is_some_and(|mut ranges| {
        ranges.sort_unstable();
        ranges.windows(2).all(|pair| pair[0].0 + pair[0].1 <= pair[1].0)
    })
}

/// One compilation of a kernel.
pub struct Variant {
    pub params: cruller_binary::ParamTable,
    /// Its properties, without the object and the IR.
    pub code: CpuCode,
    pub loaded: LoadedCode,
    /// The picoseconds that a work-item took in the last launch, or `u64::MAX`.
    pub item_cost: AtomicU64,
}

impl Variant {
    fn new(kernel: &cruller_binary::Kernel) -> Result<Self> {
        let code = cpu_code(kernel)?;
        Ok(Self {
            params: kernel.params.clone(),
            code: CpuCode { object: Vec::new(), ir: Vec::new(), ..*code },
            loaded: LoadedCode::new(&code.object)?,
            item_cost: u64::MAX.into(),
        })
    }
}

fn cpu_code(kernel: &cruller_binary::Kernel) -> Result<&CpuCode> {
    match &kernel.code {
        Code::Cpu(code) => Ok(code),
        Code::Gen(_) => Err(DriverError::Failed("the kernel is not for the CPU".to_owned())),
    }
}

struct Specialisation {
    known: Known,
    /// `None` records that the compiler failed, so that it is asked only once.
    variant: Option<Variant>,
}

/// The index of a specialisation, or `None` for the general code.
type Choice = Option<usize>;

/// What has been worked out for a launch that repeats. General code may yet be replaced.
#[derive(Default)]
pub struct Memo {
    general: OnceLock<(Choice, Plan)>,
    specialised: OnceLock<(Choice, Plan)>,
}

/// A kernel of a [`Program`].
pub struct CpuKernel {
    program: Arc<Program>,
    index: usize,
    general: Variant,
    /// Filled in order.
    variants: [OnceLock<Box<Specialisation>>; MAX_VARIANTS],
    general_nanos: AtomicU64,
}

impl CpuKernel {
    pub fn new(program: &Arc<Program>, index: usize) -> Result<Self> {
        Ok(Self {
            program: Arc::clone(program),
            index,
            general: Variant::new(&program.executable.kernels[index])?,
            variants: [const { OnceLock::new() }; MAX_VARIANTS],
            general_nanos: 0.into(),
        })
    }

    /// Runs `launch` to its end, on up to `threads` threads.
    pub fn run(&self, launch: &Launch, threads: usize) -> Result<()> {
        let choice = self.choose(launch)?;
        let plan = Plan::new(&self.program, self.variant(choice), launch, threads)?;
        self.run_plan(choice, launch, &plan)
    }

    /// The same for a launch that repeats, and whose `memo` this is.
    pub fn run_again(&self, launch: &Launch, threads: usize, memo: &Memo) -> Result<()> {
        if let Some((choice, plan)) = memo.specialised.get() {
            return self.run_plan(*choice, launch, plan);
        }
        let choice = self.choose(launch)?;
        let slot = if choice.is_some() { &memo.specialised } else { &memo.general };
        let (choice, plan) = match slot.get() {
            Some(known) => known,
            None => {
                let plan = Plan::new(&self.program, self.variant(choice), launch, threads)?;
                slot.get_or_init(|| (choice, plan))
            }
        };
        self.run_plan(*choice, launch, plan)
    }

    fn run_plan(&self, choice: Choice, launch: &Launch, plan: &Plan) -> Result<()> {
        let time = dispatch::run(self.variant(choice), launch, plan)?;
        if choice.is_none() {
            self.general_nanos.fetch_add(time.as_nanos() as u64, Ordering::Relaxed);
        }
        Ok(())
    }

    fn variant(&self, choice: Choice) -> &Variant {
        let specialised = choice.and_then(|index| self.variants[index].get()?.variant.as_ref());
        specialised.unwrap_or(&self.general)
    }

    fn choose(&self, launch: &Launch) -> Result<Choice> {
        let works =
            |&index: &usize| self.variants[index].get().is_some_and(|it| it.variant.is_some());
        let choice = self.specialisation(launch).filter(works);
        let must_specialise = self.program.host.specialise == Specialise::Always;
        if choice.is_none() && must_specialise && self.has_failed_variant() {
            return Err(DriverError::Failed("the kernel could not be specialised".to_owned()));
        }
        Ok(choice)
    }

    /// The index of the entry for `launch`, which is made now if that is worthwhile.
    fn specialisation(&self, launch: &Launch) -> Option<usize> {
        let compiles = self.is_worth_compiling(launch);
        if !compiles && self.variants[0].get().is_none() {
            return None;
        }
        let known = self.known(launch);
        let mut made = self.variants.iter().map_while(OnceLock::get);
        if let Some(found) = made.position(|entry| entry.known == known) {
            return Some(found);
        }
        if !compiles || self.variants[MAX_VARIANTS - 1].get().is_some() {
            return None;
        }
        // No lock is held while the compiler runs, so a `fork` meanwhile is harmless.
        let name = &self.metadata().signature.name;
        let variant = self.compile(&known);
        let variant = variant.inspect_err(|error| log::warn!("cannot specialise {name}: {error}"));
        let mut entry = Box::new(Specialisation { known, variant: variant.ok() });
        for (index, slot) in self.variants.iter().enumerate() {
            match slot.set(entry) {
                Ok(()) => return Some(index),
                Err(refused) => entry = refused,
            }
        }
        None
    }

    fn has_failed_variant(&self) -> bool {
        self.variants.iter().map_while(OnceLock::get).any(|entry| entry.variant.is_none())
    }

    fn is_worth_compiling(&self, launch: &Launch) -> bool {
        match self.program.host.specialise {
            Specialise::Always => true,
            Specialise::Never => false,
            Specialise::Auto => {
                let enough = if self.general.code.heavy { HEAVY_ITEMS } else { LIGHT_ITEMS };
                let spent = Duration::from_nanos(self.general_nanos.load(Ordering::Relaxed));
                let is_large = |memory: &MemoryRef| memory.size >= HEAVY_BYTES;
                dispatch::items(launch) >= enough
                    || spent >= GENERAL_TIME
                    || self.general.code.heavy && launch.memory().any(is_large)
            }
        }
    }

    /// The facts of `launch` that change the best code, and that take few values.
    fn known(&self, launch: &Launch) -> Known {
        let mut wanted = Vec::new();
        if self.general.code.tiling == Tiling::Group {
            wanted.extend(Axis::ALL.map(Param::LocalSize));
        }
        let NdRange { offset, global, .. } = launch.range;
        let is_narrow = |axis: &Axis| global[axis.index()] < NARROW as usize;
        wanted.extend(Axis::ALL.into_iter().filter(is_narrow).map(Param::GlobalSize));
        for (arg, declared) in (0..).zip(&self.metadata().signature.args) {
            match declared.kind {
                ArgKind::Sampler => wanted.push(Param::Sampler { arg }),
                ArgKind::Image(_) => wanted.extend(
                    [ImageQuery::ChannelOrder, ImageQuery::ChannelType]
                        .map(|query| Param::Image { arg, query }),
                ),
                _ => {}
            }
        }
        let with_value = |param| match launch.param(param)? {
            ParamValue::Number(number) => Some((param, number)),
            ParamValue::Address(_) => None,
        };
        let is_bounded = !launch.has_system_pointers();
        let data_bytes = self.program.executable.data_bytes();
        let mut sizes = launch.memory().map(|memory| memory.size).chain([data_bytes]);
        let row_bytes = dispatch::items(launch).saturating_mul(LONG_ROW_BYTES);
        let is_long = |memory: &MemoryRef| memory.size as u64 >= row_bytes;
        static FAST_GATHER: OnceLock<bool> = OnceLock::new();
        Known {
            params: wanted.into_iter().filter_map(with_value).collect(),
            small_memory: is_bounded && sizes.all(|size| size < SMALL_MEMORY_BYTES),
            small_ids: (0..3).all(|axis| offset[axis].saturating_add(global[axis]) <= SMALL_IDS),
            distinct_memory: is_bounded && has_distinct_memory(launch),
            counted_bytes: self.counted_bytes(launch),
            long_rows: self.general.code.heavy && launch.memory().any(is_long),
            outgrows_caches: self.outgrows_caches(launch),
            fast_gather: *FAST_GATHER.get_or_init(|| self.program.host.has_fast_gather()),
        }
    }

    /// Whether the launch has so much memory, and so many work-items that it is likely to use it.
    fn outgrows_caches(&self, launch: &Launch) -> bool {
        let (cache, items) = (self.program.host.cache_bytes, dispatch::items(launch));
        let reach = items.saturating_mul(if self.general.code.heavy { u64::MAX } else { 256 });
        let bytes = launch.memory().map(|memory| reach.min(memory.size as u64));
        cache > 0 && bytes.fold(0, u64::saturating_add) >= cache / 4 * 3
    }

    /// The size of a copy of the counted buffer, if each thread has more counts than it has words.
    fn counted_bytes(&self, launch: &Launch) -> Option<u32> {
        let arg = self.general.code.counted_arg?;
        let ArgValue::Buffer(Some(buffer)) = launch.args.get(arg as usize)? else { return None };
        let bytes = buffer.size.max(4).checked_next_power_of_two()?;
        let share = dispatch::items(launch) / self.program.host.threads as u64;
        (bytes <= MAX_COUNTED_BYTES && bytes as u64 <= 2 * share).then_some(bytes as u32)
    }

    fn compile(&self, known: &Known) -> Result<Variant> {
        let response = self.program.compiler.run(&Request::Specialise {
            target: self.program.executable.target.clone(),
            ir: cpu_code(self.metadata())?.ir.clone(),
            known: known.clone(),
        });
        match response.result {
            Ok(Outcome::Kernel(kernel)) => Variant::new(&kernel),
            _ => Err(DriverError::Failed(response.log)),
        }
    }
}

impl Kernel for CpuKernel {
    fn metadata(&self) -> &cruller_binary::Kernel {
        &self.program.executable.kernels[self.index]
    }

    fn group_limits(&self) -> GroupLimits {
        let preferred_multiple = self.program.host.target.vector_bytes() as usize / 2;
        GroupLimits { max_size: MAX_GROUP_SIZE, preferred_multiple }
    }

    fn local_size(&self, global: [usize; 3]) -> [usize; 3] {
        let multiple = self.group_limits().preferred_multiple;
        let code = &self.general.code;
        let chunks = GROUP_SCRATCH_BYTES.checked_div(code.chunk_bytes).unwrap_or(u64::MAX);
        let items = chunks.clamp(1, GROUP_ITEMS) * u64::from(code.lanes);
        match code.tiling {
            Tiling::Group => divide_range(global, items.min(GROUP_ITEMS) as usize, multiple),
            // Tiles are made of groups, so small ones leave the most freedom.
            _ => divide_range([global[0], 1, 1], multiple, multiple),
        }
    }
}
