//! Programs, and what has been built from them for each device.

use std::env;
use std::sync::Arc;

use cruller_binary::{
    CompileError, Executable, Header, Outcome, ProgramBinary, ProgramKind, Request, Response, Unit,
    UnitSource, limits,
};
use parking_lot::Mutex;

use crate::{Compiler, Device, SpirV, driver};

/// What a program was made from.
pub enum Input {
    /// OpenCL C.
    Source(Vec<u8>),
    /// SPIR-V.
    SpirV(SpirV),
    /// A binary, or SPIR, for each device.
    Binaries(Vec<ProgramBinary>),
    /// Other programs, by [`Program::link`].
    Link,
    /// Cruller's own source, by [`Program::load_built_in`].
    BuiltIn,
}

/// How the last build went.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BuildStatus {
    /// There has been none.
    #[default]
    None,
    /// It is still going.
    InProgress,
    /// It failed.
    Error,
    /// It succeeded.
    Success,
}

/// Why a build did not succeed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuildError {
    /// The program has kernels, is being built, or was not made from the right thing.
    NotAllowed,
    /// The compiler refused, or the device could not load the result. The log says more.
    Compile(CompileError),
}

/// A program's state on one device.
#[derive(Default)]
pub struct Build {
    /// How the last build went.
    pub status: BuildStatus,
    /// Its options.
    pub options: Vec<u8>,
    /// Its log.
    pub log: String,
    /// What it made, or else what the program was made from.
    pub binary: Option<ProgramBinary>,
    /// The executable, once there is one.
    pub loaded: Option<Loaded>,
}

/// An executable that a device is ready to run.
pub struct Loaded {
    /// What the compiler made.
    pub executable: Arc<Executable>,
    /// The kernels that applications launch.
    pub kernels: Vec<Arc<dyn driver::Kernel>>,
    /// Those that kernels enqueue, by their [`Block::index`](cruller_binary::Block::index).
    pub(crate) blocks: Arc<[Arc<dyn driver::Kernel>]>,
}

/// A program.
pub struct Program {
    input: Input,
    devices: Vec<&'static Device>,
    /// One for each device.
    builds: Mutex<Vec<Arc<Build>>>,
    kernel_token: Arc<()>,
}

impl Program {
    /// A program for `devices`.
    pub fn new(devices: Vec<&'static Device>, input: Input) -> Self {
        let build = |index: usize| {
            let binary =
                if let Input::Binaries(all) = &input { all.get(index).cloned() } else { None };
            Arc::new(Build { binary, ..Build::default() })
        };
        let builds = Mutex::new((0..devices.len()).map(build).collect());
        Self { input, devices, builds, kernel_token: Arc::new(()) }
    }

    /// Its devices.
    pub fn devices(&self) -> &[&'static Device] {
        &self.devices
    }

    /// Its source, if it was made from one.
    pub fn source(&self) -> Option<&[u8]> {
        if let Input::Source(source) = &self.input { Some(source) } else { None }
    }

    /// Its SPIR-V, if it was made from that.
    pub fn spirv(&self) -> Option<&SpirV> {
        if let Input::SpirV(module) = &self.input { Some(module) } else { None }
    }

    /// Whether its kernels are built in.
    pub fn is_built_in(&self) -> bool {
        matches!(self.input, Input::BuiltIn)
    }

    /// About how many bytes a copy of what it was made from takes.
    pub fn input_weight(&self) -> usize {
        match &self.input {
            Input::Source(source) => source.len(),
            Input::SpirV(module) => module.bytes().len(),
            Input::Binaries(binaries) => limits::weight(binaries),
            Input::Link | Input::BuiltIn => 0,
        }
    }

    /// Its state on each of its devices.
    pub fn builds(&self) -> Vec<Arc<Build>> {
        self.devices.iter().filter_map(|device| self.build_on(device)).collect()
    }

    /// Its state on `device`, if that is one of its own. A sub-device that has had no build shares
    /// that of the nearest device that it is a part of.
    pub fn build_on(&self, device: &Device) -> Option<Arc<Build>> {
        let builds = self.builds.lock();
        let on = |device: &Device| Some(&builds[self.index_of(device)?]);
        let own = on(device)?;
        let built = device.lineage().filter_map(on).find(|it| it.status != BuildStatus::None);
        Some(built.unwrap_or(own).clone())
    }

    fn index_of(&self, device: &Device) -> Option<usize> {
        self.devices.iter().position(|&it| it == device)
    }

    /// Something for a kernel to keep. The program cannot be built again while any is kept.
    pub(crate) fn attach(&self) -> Arc<()> {
        self.kernel_token.clone()
    }

    /// Makes executables for `devices`.
    pub fn build(&self, devices: &[&'static Device], options: &[u8]) -> Result<(), BuildError> {
        match &self.input {
            Input::Source(source) => self.update(devices, options, |device, _| {
                Compiler::shared().run(&source_request(device, source, options, &[], true))
            }),
            Input::SpirV(module) => self.update(devices, options, |device, _| {
                compile_module(device, module.source(), options, true)
            }),
            Input::Binaries(binaries) => self.update(devices, options, |device, index| {
                let binary = &binaries[index];
                if let Some(source) = spir(binary) {
                    return compile_module(device, source.clone(), options, true);
                }
                if binary.executable.as_ref().is_some_and(|it| it.target == device.caps().target) {
                    let result = Ok(Outcome::Program(binary.clone()));
                    return Response { result, log: String::new(), includes: Vec::new() };
                }
                link(device, binary.units.clone(), b"")
            }),
            Input::Link | Input::BuiltIn => Err(BuildError::NotAllowed),
        }
    }

    /// Makes objects for `devices`.
    pub fn compile(
        &self,
        devices: &[&'static Device],
        options: &[u8],
        headers: &[Header],
    ) -> Result<(), BuildError> {
        match &self.input {
            Input::Source(source) => self.update(devices, options, |device, _| {
                Compiler::shared().run(&source_request(device, source, options, headers, false))
            }),
            Input::SpirV(module) => self.update(devices, options, |device, _| {
                compile_module(device, module.source(), options, false)
            }),
            Input::Binaries(binaries) => {
                let sources = binaries.iter().map(spir).collect::<Option<Vec<_>>>();
                let sources = sources.ok_or(BuildError::NotAllowed)?;
                self.update(devices, options, |device, index| {
                    compile_module(device, sources[index].clone(), options, false)
                })
            }
            Input::Link | Input::BuiltIn => Err(BuildError::NotAllowed),
        }
    }

    /// Links `units` for `device`.
    pub fn link(
        &self,
        device: &'static Device,
        units: &[Unit],
        options: &[u8],
    ) -> Result<(), BuildError> {
        self.update(&[device], options, |device, _| link(device, units.to_vec(), options))
    }

    /// Makes executables of `source` for all its devices. The application has no build log to read.
    pub fn load_built_in(&self, source: &[u8]) -> Result<(), BuildError> {
        let outcome = self.update(&self.devices, b"", |device, _| {
            Compiler::shared().run(&source_request(device, source, b"", &[], true))
        });
        outcome.inspect_err(|_| self.builds().iter().for_each(|it| log::error!("{}", it.log)))
    }

    /// Replaces the state on each of `devices` with what `make` gives for it and its index.
    fn update(
        &self,
        devices: &[&'static Device],
        options: &[u8],
        make: impl Fn(&Device, usize) -> Response,
    ) -> Result<(), BuildError> {
        let indices: Vec<_> = devices.iter().filter_map(|device| self.index_of(device)).collect();
        let blank = |status| Build { status, options: options.to_vec(), ..Build::default() };
        let mut builds = self.builds.lock();
        let building = |&index: &usize| builds[index].status == BuildStatus::InProgress;
        if Arc::strong_count(&self.kernel_token) > 1 || indices.iter().any(building) {
            return Err(BuildError::NotAllowed);
        }
        for &index in &indices {
            builds[index] = Arc::new(blank(BuildStatus::InProgress));
        }
        drop(builds);

        let mut outcome = Ok(());
        for index in indices {
            let device = self.devices[index];
            let mut build = blank(BuildStatus::Success);
            if let Err(error) = build.adopt(device, make(device, index)) {
                build.status = BuildStatus::Error;
                outcome = outcome.and(Err(BuildError::Compile(error)));
            }
            self.builds.lock()[index] = Arc::new(build);
        }
        outcome
    }
}

impl Build {
    /// Takes what the compiler made, and loads it if it is an executable.
    fn adopt(&mut self, device: &Device, response: Response) -> Result<(), CompileError> {
        self.log = response.log;
        let Outcome::Program(binary) = response.result? else { return Err(CompileError::Compiler) };
        if let Some(executable) = &binary.executable {
            let executable = Arc::new(executable.clone());
            let kernels = device.driver.load(&executable, Compiler::shared()).map_err(|error| {
                self.log += &format!("error: the device cannot load the program: {error}\n");
                CompileError::Compiler
            })?;
            let index = |kernel: &Arc<dyn driver::Kernel>| {
                kernel.metadata().signature.block.as_ref().map(|block| block.index)
            };
            let (mut blocks, kernels): (Vec<_>, _) =
                kernels.into_iter().partition(|kernel| index(kernel).is_some());
            blocks.sort_by_key(index);
            self.loaded = Some(Loaded { executable, kernels, blocks: blocks.into() });
        }
        self.binary = Some(binary);
        Ok(())
    }

    /// Its units, if it is an object or a library.
    pub fn linkable_units(&self) -> Option<&[Unit]> {
        let binary = self.binary.as_ref()?;
        matches!(binary.kind, ProgramKind::Object | ProgramKind::Library).then_some(&binary.units)
    }
}

/// The SPIR that a binary is, if it has not been compiled yet.
fn spir(binary: &ProgramBinary) -> Option<&UnitSource> {
    binary.units.first().filter(|_| binary.kind == ProgramKind::Intermediate).map(|it| &it.source)
}

fn compile_module(device: &Device, source: UnitSource, options: &[u8], link: bool) -> Response {
    let (target, options) = (device.caps().target.clone(), options.to_vec());
    Compiler::shared().run(&Request::Module { target, source, options, link })
}

fn source_request(
    device: &Device,
    source: &[u8],
    options: &[u8],
    headers: &[Header],
    link: bool,
) -> Request {
    Request::Source {
        target: device.caps().target.clone(),
        source: source.to_vec(),
        options: options.to_vec(),
        headers: headers.to_vec(),
        // A working directory that has been removed holds no headers.
        directory: env::current_dir().unwrap_or_default().into(),
        link,
    }
}

fn link(device: &Device, units: Vec<Unit>, options: &[u8]) -> Response {
    let target = device.caps().target.clone();
    Compiler::shared().run(&Request::Link { target, units, options: options.to_vec() })
}
