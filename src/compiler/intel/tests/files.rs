//! The tests in `files/`. `passes:` names IR passes, or is `compile` with any of the options. It
//! may name a GPU too; the default is `skl`. The IR is tidied after the passes, unless it says `as-is`.

use cruller_binary::Code;
use cruller_compiler_intel::{LAST_RELIEF, Options, PASSES, RELIEF, SINKING, compile_with};
use cruller_hw::device::{Platform, SKL};
use cruller_hw::eu::disassemble;
use cruller_ir::filetest::{Output, check_dir};
use cruller_ir::{Function, optimise, run_pipeline};

/// The kernel's metadata and instructions, or why it was refused.
fn listing(func: Function, platform: &Platform, words: &[&str]) -> Output {
    let options = Options::from_words(|word| words.contains(&word));
    let code = match compile_with(func, platform.typical_id, options).map(|kernel| kernel.code) {
        Ok(Code::Gen(code)) => code,
        Ok(Code::Cpu(_)) => return Err("the code is not for a GPU".into()),
        Err(error) => return Ok(format!("refused: {error}")),
    };
    let text = disassemble(platform.generation, &code.instructions)?;
    let lines =
        text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n");
    let (simd, scratch, surfaces) = (code.simd, code.scratch_bytes, code.surfaces);
    Ok(format!("simd={simd} scratch={scratch} {surfaces:?}\n{}", lines.collect::<String>()))
}

#[test]
fn files() {
    check_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files"), |mut func, words| {
        let named = Platform::ALL.iter().find(|platform| words.contains(&platform.short_name));
        let platform = named.copied().unwrap_or(&SKL);
        if words.contains(&"compile") {
            return listing(func, platform, words);
        }
        for word in words.iter().filter(|word| ![platform.short_name, "as-is"].contains(word)) {
            let pass = PASSES
                .iter()
                .chain(RELIEF)
                .chain(SINKING)
                .chain(LAST_RELIEF)
                .find(|pass| pass.name == *word)
                .ok_or("no such pass")?;
            run_pipeline(&mut func, platform, std::slice::from_ref(pass))?;
        }
        if !words.contains(&"as-is") {
            optimise(&mut func)?;
        }
        Ok(func.to_string())
    });
}
