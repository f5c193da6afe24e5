//! Finds LLVM and links it. `LLVM_CONFIG` names its `llvm-config`; the default is the newest
//! supported one on the path. Crates that depend on this one learn the choice from
//! `DEP_CRULLER_LLVM_INCLUDEDIR`, `_LIBDIR` and `_MAJOR`.

use std::env;
use std::process::Command;

const CANDIDATES: &[&str] = &["llvm-config-22", "llvm-config-19", "llvm-config"];
const MAJORS: &[&str] = &["19", "22"];

fn ask(llvm_config: &str, args: &[&str]) -> Option<String> {
    let output = Command::new(llvm_config).args(args).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn main() -> Result<(), String> {
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    let chosen = env::var("LLVM_CONFIG").ok();
    let candidates = chosen.as_deref().map_or(CANDIDATES.to_vec(), |path| vec![path]);
    let supported = |name| {
        let version = ask(name, &["--version"])?;
        Some(name).zip(MAJORS.iter().find(|&&major| version.split('.').next() == Some(major)))
    };
    let (llvm_config, major) = candidates.iter().copied().find_map(supported).ok_or_else(|| {
        let majors = MAJORS.join(" or ");
        format!("none of {candidates:?} is LLVM {majors}: install one, or set LLVM_CONFIG")
    })?;
    let ask = |args: &[&str]| {
        ask(llvm_config, args).ok_or_else(|| format!("{llvm_config} {} failed", args.join(" ")))
    };

    let libdir = ask(&["--libdir"])?;
    println!("cargo::rustc-link-search=native={libdir}");
    for flag in ask(&["--link-shared", "--libs"])?.split_whitespace() {
        println!("cargo::rustc-link-lib=dylib={}", flag.trim_start_matches("-l"));
    }
    println!("cargo::metadata=includedir={}", ask(&["--includedir"])?);
    println!("cargo::metadata=libdir={libdir}");
    println!("cargo::metadata=major={major}");
    println!("cargo::rustc-env=LLVM_MAJOR={major}");
    Ok(())
}
