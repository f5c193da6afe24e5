//! SPIR-V and SPIR from outside compilers: clang 15, the Khronos translator and its assembler.

use std::io::Write;
use std::process::{Command, Stdio};
use std::thread;

/// The output of a command that reads `input`.
#[track_caller]
fn filter(command: &str, input: &[u8]) -> Vec<u8> {
    let mut words = command.split_whitespace();
    let mut child = Command::new(words.next().expect("a command has a name"))
        .args(words)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap_or_else(|error| panic!("cannot run '{command}': {error}"));
    let mut pipe = child.stdin.take().expect("its input is a pipe");
    let output = thread::scope(|scope| {
        scope.spawn(move || pipe.write_all(input));
        child.wait_with_output().expect("the command is a child")
    });
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// Clang 15 declares the functions of these extensions in every version only if it is told to.
const CLANG: &str = "clang-15 -c -emit-llvm -target spir64 -w -o - -Dcl_khr_extended_bit_ops \
    -D__opencl_c_integer_dot_product_input_4x8bit \
    -D__opencl_c_integer_dot_product_input_4x8bit_packed";

/// The extensions of SPIR-V that the translator needs for them.
const EXTENSIONS: &str = "--spirv-ext=+SPV_KHR_bit_instructions,+SPV_KHR_integer_dot_product";

/// OpenCL C as LLVM bitcode. It is not optimised, unless `options` say so.
#[track_caller]
pub fn bitcode(source: impl AsRef<[u8]>, options: &str) -> Vec<u8> {
    filter(&format!("{CLANG} -O0 -cl-kernel-arg-info {options} -x cl -"), source.as_ref())
}

/// LLVM's assembly language as bitcode.
#[track_caller]
pub fn assemble_bitcode(text: &str) -> Vec<u8> {
    filter("llvm-as-15 -o - -", text.as_bytes())
}

/// [`bitcode`] as SPIR-V. `options` are the translator's.
#[track_caller]
pub fn translate(bitcode: &[u8], options: &str) -> Vec<u8> {
    filter(&format!("llvm-spirv-15 {options} -o - -"), bitcode)
}

/// OpenCL C as SPIR-V.
#[track_caller]
pub fn spirv(source: impl AsRef<[u8]>, options: &str) -> Vec<u8> {
    translate(&bitcode(source, options), EXTENSIONS)
}

/// SPIR-V's assembly language as a module of a version such as `1.4`.
#[track_caller]
pub fn assemble_spirv(text: &str, version: &str) -> Vec<u8> {
    filter(&format!("spirv-as --target-env spv{version} -o - -"), text.as_bytes())
}
