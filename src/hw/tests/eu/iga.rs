//! Runs `iga64`.

use std::fs;
use std::process::Command;

use cruller_hw::Generation::{self, Gen8, Gen9, Gen75};

/// The generations that it knows.
pub const GENERATIONS: [Generation; 3] = [Gen75, Gen8, Gen9];

fn platform(generation: Generation) -> &'static str {
    ["7p5", "8", "9"][GENERATIONS.iter().position(|&known| known == generation).unwrap()]
}

fn run(generation: Generation, input: &[u8], options: &[&str]) -> Vec<u8> {
    let directory = tempfile::tempdir().unwrap();
    let [from, to] = ["in", "out"].map(|name| directory.path().join(name));
    fs::write(&from, input).unwrap();
    let mut command = Command::new("iga64");
    command.arg(format!("-p={}", platform(generation))).args(options).arg(&from).arg("-o").arg(&to);
    let run = command.output().expect("iga64 (Debian: libigc-tools) is installed");
    let errors = String::from_utf8_lossy(&run.stderr);
    assert!(run.status.success(), "{generation:?}: {errors:.2000}");
    fs::read(to).unwrap()
}

/// The code that it makes of `text`.
pub fn assemble(generation: Generation, text: &str, options: &[&str]) -> Vec<u8> {
    run(generation, text.as_bytes(), &[&["-a", "-Wnone"], options].concat())
}

/// Its listing of `code`.
pub fn disassemble(generation: Generation, code: &[u8]) -> String {
    String::from_utf8(run(generation, code, &["-d", "-Wnone"])).unwrap()
}

/// One of each form of instruction that `generation` has.
pub fn forms(generation: Generation) -> String {
    let applies = |line: &&str| {
        line.split_once(" // ").is_none_or(|(_, only)| only.contains(platform(generation)))
    };
    include_str!("forms.asm").lines().filter(applies).flat_map(|line| [line, "\n"]).collect()
}
