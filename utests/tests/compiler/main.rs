//! The compiler, through the client that the driver uses.

mod code;
mod programs;
mod sources;
mod worker;

use std::path::Path;
use std::sync::LazyLock;

use cruller_binary::{
    CompileError, CpuTarget, Isa, Kernel, Outcome, ProgramBinary, Request, Response, Target,
};
use cruller_compiler_table::{Compiler, Files};

static COMPILER: LazyLock<Compiler> =
    LazyLock::new(|| Compiler::with_files(Files::new(cruller_utests::build_dir())));

fn target() -> Target {
    Isa::Cpu(CpuTarget::Avx2).into()
}

fn request(source: impl AsRef<[u8]>, options: &str, directory: &Path, link: bool) -> Request {
    Request::Source {
        target: target(),
        source: source.as_ref().into(),
        options: options.into(),
        headers: Vec::new(),
        directory: directory.into(),
        link,
    }
}

fn compile(source: impl AsRef<[u8]>, options: &str) -> Response {
    COMPILER.run(&request(source, options, Path::new("/"), false))
}

fn build(source: impl AsRef<[u8]>, options: &str) -> Response {
    COMPILER.run(&request(source, options, Path::new("/"), true))
}

/// What a job made, which must have had nothing to say.
#[track_caller]
fn clean(response: Response) -> ProgramBinary {
    assert_eq!(response.log, "");
    let Ok(Outcome::Program(program)) = response.result else { panic!("{:?}", response.result) };
    program
}

/// The only kernel of a program.
#[track_caller]
fn kernel(response: Response) -> Kernel {
    let [kernel] = clean(response).executable.unwrap().kernels.try_into().unwrap();
    kernel
}

#[track_caller]
fn assert_fails(response: Response, error: CompileError, message: &str) {
    assert_eq!(response.result.err(), Some(error), "{}", response.log);
    assert!(response.log.contains(message), "no '{message}' in: {}", response.log);
}
