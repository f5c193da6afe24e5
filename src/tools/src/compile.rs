//! `cruller compile`: makes a program binary for a device that need not be present.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{self, PathBuf};
use std::{env, fs};

use cruller_binary::gen_code::Statistics;
use cruller_binary::{Code, CpuTarget, Isa, Outcome, ProgramBinary, Request, UnitSource};
use cruller_compiler_table::Compiler;

use crate::Result;

/// Compile OpenCL C, SPIR-V or SPIR to a binary for clCreateProgramWithBinary
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("device").required(true))]
pub struct Args {
    /// The GPU: a short name such as skl, or a PCI id
    #[arg(long, value_name = "NAME", group = "device", value_parser = gpu)]
    gpu: Option<Isa>,
    /// The processor's instruction set: sse2, avx2 or avx512
    #[arg(long, value_name = "LEVEL", group = "device", value_parser = cpu)]
    cpu: Option<Isa>,
    /// The options of clBuildProgram, as one argument
    #[arg(long, value_name = "TEXT", default_value = "", allow_hyphen_values = true)]
    options: OsString,
    /// Where to write the binary [default: SOURCE, ending in .bin]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write no binary, but say how each kernel is vectorised, and which lines need a gather, a
    /// mask or a scalar loop
    #[arg(long, conflicts_with_all = ["gpu", "output"])]
    explain: bool,
    /// Write no binary, but list each kernel's SIMD width, instructions, registers and spills
    #[arg(long, conflicts_with_all = ["cpu", "output"])]
    stats: bool,
    /// The local size of the launch to explain, for kernels that require none
    #[arg(long, value_name = "X,Y,Z", requires = "explain", value_delimiter = ',', default_value = "64",
          value_parser = clap::value_parser!(u32).range(1..=4096))]
    local_size: Vec<u32>,
    /// The file of OpenCL C, SPIR-V or SPIR
    source: PathBuf,
}

fn gpu(name: &str) -> std::result::Result<Isa, &'static str> {
    Ok(Isa::Gen { pci_id: crate::gpu(name)?.pci_id })
}

fn cpu(level: &str) -> std::result::Result<Isa, &'static str> {
    match level {
        "sse2" => Ok(Isa::Cpu(CpuTarget::Sse2)),
        "avx2" => Ok(Isa::Cpu(CpuTarget::Avx2)),
        "avx512" => Ok(Isa::Cpu(CpuTarget::Avx512)),
        _ => Err("expected sse2, avx2 or avx512"),
    }
}

pub fn run(args: Args) -> Result<()> {
    let output = args.output.unwrap_or_else(|| args.source.with_extension("bin"));
    if !args.explain && !args.stats && path::absolute(&output)? == path::absolute(&args.source)? {
        return Err("the binary would replace its source; name another file with --output".into());
    }
    let compiler = Compiler::new();
    let target = args.gpu.or(args.cpu).ok_or("no device was named")?.into();
    let (source, mut options) = (crate::read(&args.source)?, args.options.into_vec());
    if args.explain {
        options.splice(..0, *b"-debug-info-kind=line-tables-only ");
    }
    let response = compiler.run(&match UnitSource::spirv(&source).or(UnitSource::spir(&source)) {
        Some(source) => Request::Module { target, source, options, link: true },
        None => {
            let directory = env::current_dir()?.into();
            Request::Source { target, source, options, headers: Vec::new(), directory, link: true }
        }
    });
    if !response.log.is_empty() {
        eprintln!("{}", response.log.trim_end());
    }
    let Outcome::Program(program) = response.result? else {
        return Err("the compiler did not answer with a program".into());
    };
    if args.explain {
        return crate::explain::run(&compiler, &program, &args.local_size);
    }
    if args.stats {
        return crate::disasm::print(&statistics(&program));
    }
    fs::write(&output, program.to_bytes(compiler.identity()))
        .map_err(|error| format!("cannot write {}: {error}", output.display()).into())
}

/// A heading, and a line for each kernel.
fn statistics(program: &ProgramBinary) -> String {
    let mut text = String::from("simd instructions registers spills fills kernel\n");
    for kernel in program.executable.iter().flat_map(|executable| &executable.kernels) {
        if let Code::Gen(code) = &kernel.code {
            let Statistics { instructions, registers, spills, fills, .. } = code.statistics;
            let (simd, name) = (code.simd, &kernel.signature.name);
            text +=
                &format!("{simd:4} {instructions:12} {registers:9} {spills:6} {fills:5} {name}\n");
        }
    }
    text
}
