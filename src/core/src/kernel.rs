//! Kernel objects: a kernel's code on each device, and the arguments set so far.

use std::sync::{Arc, Weak};

use cruller_binary::{ArgKind, Executable, Param, SamplerState, Signature};
use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::driver::{self, ArgValue, ImageRef, Launch, NdRange};
use crate::{
    Build, Command, Device, DeviceQueue, Family, Loaded, MemObject, Order, Program, SvmHeap, Work,
};

/// An argument as the application set it.
#[derive(Clone)]
pub enum Argument {
    /// The bytes of a scalar, vector or structure.
    Value(SmallVec<[u8; 16]>),
    /// A buffer or image. OpenCL does not let a kernel keep it alive.
    Memory(Weak<MemObject>),
    /// A pointer to shared virtual memory.
    Shared(usize),
    /// A null pointer.
    Null,
    /// This many bytes of local memory.
    Local(usize),
    /// A sampler.
    Sampler(SamplerState),
    /// A queue on the device.
    Queue(DeviceQueue),
}

/// Why a kernel cannot be launched.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LaunchError {
    /// The program has no executable for the device.
    NoExecutable,
    /// An argument has not been set.
    UnsetArgument,
    /// An argument's memory object has been destroyed.
    DestroyedArgument,
    /// An argument points to memory that the device does not share.
    UnsharedPointer,
    /// The group needs more local memory than the device has.
    LocalMemory,
}

/// A kernel on one device.
#[derive(Clone)]
struct Code {
    device: &'static Device,
    kernel: Arc<dyn driver::Kernel>,
    program: Arc<Executable>,
    blocks: Arc<[Arc<dyn driver::Kernel>]>,
}

/// A kernel object.
pub struct Kernel {
    code: Vec<Code>,
    settings: Mutex<Settings>,
    program_token: Arc<()>,
}

/// What the application has set.
#[derive(Clone)]
struct Settings {
    args: Vec<Option<Argument>>,
    /// Pointers into the shared virtual memory that the kernel uses besides its arguments.
    indirect: Vec<usize>,
}

impl Clone for Kernel {
    fn clone(&self) -> Self {
        let settings = Mutex::new(self.settings.lock().clone());
        Self { code: self.code.clone(), settings, program_token: self.program_token.clone() }
    }
}

impl Kernel {
    /// The kernel called `name`, on every device for which `program` has one.
    pub fn new(program: &Program, name: &[u8]) -> Option<Self> {
        let program_token = program.attach();
        let is_named =
            |code: &&Arc<dyn driver::Kernel>| code.metadata().signature.name.as_bytes() == name;
        let find = |(&device, build): (_, Arc<Build>)| {
            let Loaded { executable, kernels, blocks } = build.loaded.as_ref()?;
            Some(Code {
                device,
                kernel: kernels.iter().find(is_named)?.clone(),
                program: executable.clone(),
                blocks: blocks.clone(),
            })
        };
        let code: Vec<_> =
            program.devices().iter().zip(program.builds()).filter_map(find).collect();
        let args = vec![None; code.first()?.kernel.metadata().signature.args.len()];
        let settings = Mutex::new(Settings { args, indirect: Vec::new() });
        Some(Self { code, settings, program_token })
    }

    /// Whether it takes the same arguments on every device of `program` that has an executable.
    pub fn is_same_everywhere(&self, program: &Program) -> bool {
        fn kinds(signature: &Signature) -> impl Iterator<Item = ArgKind> {
            signature.args.iter().map(|arg| arg.kind)
        }
        let executables = program.builds().iter().filter(|build| build.loaded.is_some()).count();
        self.code.len() == executables
            && self
                .code
                .iter()
                .all(|code| kinds(&code.kernel.metadata().signature).eq(kinds(self.signature())))
    }

    /// Its name and arguments.
    pub fn signature(&self) -> &Signature {
        &self.code[0].kernel.metadata().signature
    }

    /// Its code on `device`, or else on the nearest device that this is a part of.
    pub fn code(&self, device: &Device) -> Option<&Arc<dyn driver::Kernel>> {
        self.on(device).map(|code| &code.kernel)
    }

    fn on(&self, device: &Device) -> Option<&Code> {
        device.lineage().find_map(|device| self.code.iter().find(|code| code.device == device))
    }

    /// Sets argument `index` to a value of the kind that the signature gives.
    pub fn set(&self, index: usize, value: Argument) {
        self.settings.lock().args[index] = Some(value);
    }

    /// Replaces the pointers into the shared virtual memory that it uses besides its arguments.
    pub fn set_indirect(&self, pointers: Vec<usize>) {
        self.settings.lock().indirect = pointers;
    }

    /// Whether every argument has been set.
    pub fn has_arguments(&self) -> bool {
        self.settings.lock().args.iter().all(Option::is_some)
    }

    /// The local memory that a group of `code` takes, with the arguments set so far.
    pub fn local_bytes(&self, code: &dyn driver::Kernel) -> usize {
        let signature = &code.metadata().signature;
        let mut local = LocalMemory(signature.local_bytes as usize);
        for (declared, value) in signature.args.iter().zip(&self.settings.lock().args) {
            if let Some(Argument::Local(size)) = value {
                local.place(declared.kind, *size);
            }
        }
        local.0
    }

    /// A command that runs it over `range`, with the arguments as they are now. `default_queue`
    /// is asked only for a kernel that enqueues others.
    pub fn launch(
        &self,
        device: &Device,
        range: NdRange,
        svm: &SvmHeap,
        default_queue: impl FnOnce() -> Option<DeviceQueue>,
    ) -> Result<Command, LaunchError> {
        let code = self.on(device).ok_or(LaunchError::NoExecutable)?;
        let (kernel, program) = (code.kernel.clone(), code.program.clone());
        let signature = &kernel.metadata().signature;
        log::trace!(target: "launches", "launch of {} on {:?}{}", signature.name, range.global,
        match signature.assumed_sub_group_size {
            Some(_) => format!(", shuffling among {}", kernel.metadata().sub_group_size),
            None => String::new(),
        });
        let mut local = LocalMemory(signature.local_bytes as usize);
        let (mut objects, mut queue_bytes) = (SmallVec::new(), 0);
        let mut args = Vec::with_capacity(signature.args.len());
        let settings = self.settings.lock();
        let allocation = |address| svm.find(address).map(|place| place.allocation.data(device));
        for (declared, value) in signature.args.iter().zip(&settings.args) {
            args.push(match value.as_ref().ok_or(LaunchError::UnsetArgument)? {
                Argument::Value(bytes) => ArgValue::Value(SmallVec::from_slice(bytes)),
                Argument::Null => ArgValue::Buffer(None),
                &Argument::Shared(address) => {
                    let (memory, svm) = (allocation(address), device.svm());
                    if !(svm.system || svm.coarse_buffers && memory.is_some()) {
                        return Err(LaunchError::UnsharedPointer);
                    }
                    ArgValue::Shared { address: address as u64, memory }
                }
                Argument::Sampler(sampler) => ArgValue::Sampler(*sampler),
                Argument::Queue(queue) => {
                    queue_bytes += u64::from(queue.bytes);
                    ArgValue::Value(SmallVec::from_slice(&queue.id.to_le_bytes()))
                }
                // An offset too large for this fails the check below.
                Argument::Local(size) => {
                    ArgValue::Local { offset: local.place(declared.kind, *size) as u32 }
                }
                Argument::Memory(object) => {
                    let object = object.upgrade().ok_or(LaunchError::DestroyedArgument)?;
                    let (data, layout) = (object.data(device), object.layout().copied());
                    objects.push(object);
                    match layout {
                        Some(layout) => ArgValue::Image(ImageRef { data, layout }),
                        None => ArgValue::Buffer(Some(data)),
                    }
                }
            });
        }
        let local_bytes =
            u32::try_from(local.0).ok().filter(|&bytes| bytes <= device.caps().local_bytes);
        let local_bytes = local_bytes.ok_or(LaunchError::LocalMemory)?;
        let indirect = settings.indirect.iter().copied().filter_map(allocation).collect();
        let whole = (!range.is_uniform()).then_some(range);
        let launch = Launch { whole, indirect, local_bytes, ..Launch::new(kernel, range, args) };
        let work = if launch.asks_for(Param::Ledger) {
            let (blocks, default_queue) = (code.blocks.clone(), default_queue());
            Work::Family(Box::new(Family {
                root: launch,
                program,
                blocks,
                default_queue,
                queue_bytes,
            }))
        } else {
            Work::Launch(launch, program)
        };
        Ok(Command { work, objects, order: Order::default() })
    }
}

/// The bytes of a group's local memory that have been given out.
pub(crate) struct LocalMemory(pub usize);

impl LocalMemory {
    /// Gives `size` bytes to an argument, and returns their offset.
    pub fn place(&mut self, kind: ArgKind, size: usize) -> usize {
        // Kernels often cast a `local char *` or `local float *` to a vector of four.
        let align = if let ArgKind::Local { align } = kind { align.max(16) } else { 16 };
        let offset = self.0.checked_next_multiple_of(align as usize).unwrap_or(usize::MAX);
        self.0 = offset.saturating_add(size);
        offset
    }
}
