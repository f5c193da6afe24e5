//! The tests in `files/`. `passes:` names IR passes, or is `compile` with any of the options.

use cruller_binary::Code;
use cruller_compiler_intel::{Options, PASSES, compile_with};
use cruller_hw::device::SKL;
use cruller_hw::eu::disassemble;
use cruller_ir::filetest::{Output, check_dir};
use cruller_ir::{Function, optimise, run_pipeline};

/// The kernel's metadata and instructions, or why it was refused.
fn listing(func: Function, words: &[&str]) -> Output {
    let options = Options { simd8: words.contains(&"simd8"), spill: words.contains(&"spill") };
    let code = match compile_with(func, SKL.typical_id, options).map(|kernel| kernel.code) {
        Ok(Code::Gen(code)) => code,
        Ok(Code::Cpu(_)) => return Err("the code is not for a GPU".into()),
        Err(error) => return Ok(format!("refused: {error}")),
    };
    let text = disassemble(SKL.generation, &code.instructions)?;
    let lines =
        text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n");
    let (simd, scratch, surfaces) = (code.simd, code.scratch_bytes, code.surfaces);
    Ok(format!("simd={simd} scratch={scratch} {surfaces:?}\n{}", lines.collect::<String>()))
}

#[test]
fn files() {
    check_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files"), |mut func, words| {
        if words.contains(&"compile") {
            return listing(func, words);
        }
        for word in words {
            let pass = PASSES.iter().find(|pass| pass.name == *word).ok_or("no such pass")?;
            run_pipeline(&mut func, &SKL, std::slice::from_ref(pass))?;
        }
        optimise(&mut func)?;
        Ok(func.to_string())
    });
}
