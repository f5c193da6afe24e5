//! OpenCL C, SPIR-V and SPIR to Cruller IR.
//!
//! ```text
//! source ─ clang ──┐
//! SPIR-V ─ reader ─┼─ link units and libocl ─ inline ─ optimise ─ import ─ Module
//! SPIR ─ upgrade ──┘
//! ```

mod arguments;
mod blocks;
mod cfg;
mod clang;
mod facts;
mod files;
mod handles;
mod import;
mod inline;
mod libocl;
mod optimise;
mod options;
mod spir;
mod spirv;
mod unroll;
mod words;

use std::path::Path;
use std::time::Instant;

use cruller_binary::{CompileError, CpuTarget, Header, Isa, Target, Unit, UnitSource, limits};
use cruller_ir::debug;
use cruller_llvm::{Context, Module};

use crate::clang::Clang;
use crate::files::Files;
pub use crate::files::Includes;
pub use crate::libocl::Libocl;
use crate::options::{Options, Stage};

/// Why a job failed.
#[derive(Debug)]
pub struct Failure {
    /// The kind of failure.
    pub error: CompileError,
    /// A line for the build log; empty if the log already has the reason.
    pub message: String,
}

impl Failure {
    fn options(message: impl Into<String>) -> Self {
        Self { error: CompileError::Options, message: message.into() }
    }

    fn program(message: impl Into<String>) -> Self {
        Self { error: CompileError::Program, message: message.into() }
    }

    /// A fault of the compiler or its installation.
    pub fn compiler(message: impl ToString) -> Self {
        Self { error: CompileError::Compiler, message: message.to_string() }
    }
}

/// OpenCL C, as an application gives it.
pub struct Source<'a> {
    /// The text.
    pub text: &'a [u8],
    /// The options, not yet split into words.
    pub options: &'a [u8],
    /// Embedded headers.
    pub headers: &'a [Header],
    /// Where relative include paths start.
    pub directory: &'a Path,
}

/// The front end, for one job.
pub struct Frontend<'a> {
    target: &'a Target,
    libocl: &'a Libocl<'a>,
    /// The messages so far.
    pub log: String,
    /// The files on disk that the result depends on.
    pub includes: Includes,
}

/// What the target and the options mean for the code.
#[derive(Clone, Copy, Default)]
struct Settings {
    has_native_math: bool,
    has_precise_math: bool,
    has_exact_division: bool,
    has_block_messages: bool,
    /// Whether a by-value argument can be read at any offset without a copy.
    indexes_arguments: bool,
    has_fast_fma: bool,
    has_float_denormals: bool,
    /// Whether a buffer can reach 2 GiB, so that an offset into it needs 64 bits.
    has_large_buffers: bool,
    /// Whether a thread waits for each load in turn, unless the code starts several at once.
    runs_in_order: bool,
    has_read_write_images: bool,
    has_int64_atomics: bool,
    has_program_variables: bool,
    has_device_enqueue: bool,
    /// The size of the program's variables in global memory, if the device has such.
    variable_bytes: u32,
    /// The local memory that libocl's collective functions need: 8 bytes for each sub-group.
    group_scratch_bytes: u32,
    allows_uneven_groups: bool,
    relaxed_math: bool,
    /// Whether `float` division and square roots go through `double` to be correctly rounded.
    widen_division: bool,
}

impl<'a> Frontend<'a> {
    /// A front end for `target`, with the bitcode of the built-in functions.
    pub fn new(target: &'a Target, libocl: &'a Libocl<'a>) -> Self {
        Self { target, libocl, log: String::new(), includes: Vec::new() }
    }

    /// Checks a source, and gives the form in which it can be linked later.
    pub fn compile(&mut self, source: &Source) -> Result<Unit, Failure> {
        let options = Options::parse(source.options, Stage::Compile)?;
        self.translate(&Context::new(), source, &options).map(|(unit, _)| unit)
    }

    /// Compiles a whole program.
    pub fn build(&mut self, source: &Source) -> Result<(Unit, cruller_ir::Module), Failure> {
        let options = Options::parse(source.options, Stage::Compile)?;
        let context = Context::new();
        let (unit, module) = self.translate(&context, source, &options)?;
        let module = self.lower(module, &[(&unit.source, options)])?;
        Ok((unit, module))
    }

    /// Checks SPIR-V or SPIR and, with `link`, compiles it as a whole program.
    pub fn read_module(
        &mut self,
        source: &UnitSource,
        options: &[u8],
        link: bool,
    ) -> Result<(Unit, Option<cruller_ir::Module>), Failure> {
        let options = Options::parse(options, Stage::Intermediate)?;
        let context = Context::new();
        let module = timed("read", || self.load(&context, source, &options))?;
        let unit = Unit { source: source.clone(), options: options.lasting.clone() };
        Ok((unit, link.then(|| self.lower(module, &[(source, options)])).transpose()?))
    }

    /// Links units into a program. With `-create-library` it only checks that they fit together.
    pub fn link(
        &mut self,
        units: &[Unit],
        options: &[u8],
    ) -> Result<Option<cruller_ir::Module>, Failure> {
        let is_library = Options::parse(options, Stage::Link)?.create_library;
        if units.is_empty() {
            return Err(Failure::program("the binary holds no program"));
        }
        let context = Context::new();
        let mut program = Module::new(&context);
        let mut unit_options = Vec::new();
        for unit in units {
            // Its warnings were given when it was first compiled.
            let words = unit.options.iter().map(String::as_str).chain(["-w"]).map(Vec::from);
            let options = Options::from_words(words.collect(), Stage::Compile)?;
            let module = self.load(&context, &unit.source, &options)?;
            blocks::demote_kernels(&module);
            inline::allow_repeats(&module);
            program.link(module).map_err(|error| Failure::program(error.0))?;
            unit_options.push((&unit.source, options));
        }
        if is_library { Ok(None) } else { self.lower(program, &unit_options).map(Some) }
    }

    /// The LLVM IR of a unit.
    fn load<'c>(
        &mut self,
        context: &'c Context,
        source: &UnitSource,
        options: &Options,
    ) -> Result<Module<'c>, Failure> {
        let language = &self.target.language;
        let module = match source {
            UnitSource::OpenClC(text) => {
                let mut clang = Clang::new(Files::new(text, &[], None), language, options);
                return clang.compile(context, &mut self.log).ok_or(Failure::program(""));
            }
            UnitSource::SpirV { module, constants } => {
                limits::SOURCE.check(module.len()).map_err(Failure::program)?;
                spirv::read(context, module, constants, language)?
            }
            UnitSource::Spir(bitcode) => {
                limits::SOURCE.check(bitcode.len()).map_err(Failure::program)?;
                spir::read(context, bitcode)?
            }
        };
        facts::mark_as_opencl(&module);
        Ok(module)
    }

    fn translate<'c>(
        &mut self,
        context: &'c Context,
        source: &Source,
        options: &Options,
    ) -> Result<(Unit, Module<'c>), Failure> {
        if options.version == (3, 1) && !self.target.language.meets_3_1() {
            return Err(Failure::program("'-cl-std=CL3.1': the device stops at OpenCL C 3.0"));
        }
        let files = Files::new(source.text, source.headers, Some(source.directory));
        files.check_size().map_err(Failure::program)?;
        let mut clang = Clang::new(files, &self.target.language, options);
        let module = timed("clang", || clang.compile(context, &mut self.log));
        clang.files.check_size().map_err(Failure::program)?;
        let needs_files = module.is_some() && clang.files.has_looked();
        let text = if needs_files { clang.inline_includes() } else { Some(source.text.into()) };
        self.includes = clang.files.into_includes();
        let module = module.ok_or(Failure::program(""))?;
        let text = text.ok_or_else(|| Failure::compiler("cannot gather the included files"))?;
        let source = UnitSource::OpenClC(text);
        Ok((Unit { source, options: options.lasting.clone() }, module))
    }

    /// Takes a linked program, which was made of `units`, the rest of the way.
    fn lower<'c>(
        &self,
        mut module: Module<'c>,
        units: &[(&UnitSource, Options)],
    ) -> Result<cruller_ir::Module, Failure>
    where
        'a: 'c,
    {
        let is_gpu = matches!(self.target.isa, Isa::Gen { .. });
        let platform = match self.target.isa {
            Isa::Gen { pci_id } => cruller_hw::Device::from_pci_id(pci_id).map(|gpu| gpu.platform),
            Isa::Cpu(_) => None,
        };
        let has = |name| self.target.language.has(name);
        let has_program_variables = has("__opencl_c_program_scope_global_variables");
        let variable_bytes =
            if has_program_variables { import::variable_bytes(&module) } else { 0 };
        let settings = Settings {
            has_native_math: is_gpu,
            has_precise_math: platform.is_some_and(cruller_binary::gen_code::has_precise_math),
            has_exact_division: !is_gpu,
            has_block_messages: is_gpu,
            indexes_arguments: is_gpu,
            has_fast_fma: self.target.isa != Isa::Cpu(CpuTarget::Sse2),
            has_float_denormals: platform.is_none_or(|it| it.has_float_denormals),
            has_large_buffers: !is_gpu,
            runs_in_order: is_gpu,
            has_read_write_images: has("__opencl_c_read_write_images"),
            has_int64_atomics: has("cl_khr_int64_base_atomics"),
            has_program_variables,
            has_device_enqueue: has("__opencl_c_device_enqueue"),
            variable_bytes: variable_bytes.try_into().unwrap_or(u32::MAX),
            group_scratch_bytes: if is_gpu { 1024 } else { 4096 },
            allows_uneven_groups: units
                .iter()
                .all(|(unit, options)| options.allow_uneven_groups(unit)),
            relaxed_math: units.iter().all(|(_, options)| options.relaxed_math),
            widen_division: is_gpu && units.iter().any(|(_, options)| options.exact_division),
        };
        // No Intel driver proves the doubles of Gen7, so its floats do not depend on them.
        let may_widen = self.target.language.has_fp64() && platform.is_none_or(|it| it.has_int64);
        if settings.widen_division && !may_widen {
            return Err(Failure::program(
                "this device does not support -cl-fp32-correctly-rounded-divide-sqrt",
            ));
        }
        handles::mend_comparisons(&module);
        facts::define_divisions(&module, settings);
        blocks::demote_kernels(&module);
        timed("inline", || inline::run(&mut module, self.libocl, settings))?;
        timed("llvm", || optimise::run(&mut module, settings))?;
        timed("import", || import::run(&module, settings))
    }
}

/// Runs a step and, with `CRULLER_DEBUG=time`, says how long it took.
fn timed<T>(step: &str, run: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = run();
    if debug::flag("time") {
        debug::report(format_args!("{step}: {:.2?}", start.elapsed()));
    }
    result
}

/// A function's name as the source spells it.
fn source_name(symbol: &str) -> String {
    let symbol = symbol.strip_prefix(cruller_llvm::version::KERNEL_BODY_PREFIX).unwrap_or(symbol);
    let mangled =
        symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()).flatten();
    mangled.and_then(|it| it.demangle().ok()).unwrap_or_else(|| symbol.to_owned())
}

/// The name and the parameters in an overloaded function's symbol. They follow `_Z` and the name's
/// length.
fn unmangled(symbol: &str) -> Option<(&str, &str)> {
    let rest = symbol.strip_prefix("_Z")?;
    let (length, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
    rest.split_at_checked(length.parse().ok()?)
}
