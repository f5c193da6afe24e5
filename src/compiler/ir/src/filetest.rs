//! Runs compiler tests that are text files: a kernel in the text form, with directives in comments.
//!
//! ```text
//! ; passes: opt_fold opt_dce      words for the test's transformation
//! ; check: add %0, 3:i32          must occur in the output, after the previous check
//! ; check-not: mul                must occur nowhere in the output
//! ```

use std::error::Error;
use std::path::Path;

use crate::{Function, parse, verify};

/// What a transformation printed, or why it failed.
pub type Output = Result<String, Box<dyn Error>>;

/// Runs every `.ir` file in `dir`. `transform` gets the verified kernel and the words after
/// `passes:`, and gives the text to check.
///
/// # Panics
///
/// If a test fails, or there is none.
pub fn check_dir(dir: impl AsRef<Path>, transform: impl Fn(Function, &[&str]) -> Output) {
    let entries = std::fs::read_dir(dir).expect("the test directory can be read");
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "ir"));
    paths.sort();
    assert!(!paths.is_empty(), "the directory has no tests");
    let failures: Vec<_> = paths
        .iter()
        .filter_map(|path| {
            check_file(path, &transform).err().map(|error| format!("{}: {error}", path.display()))
        })
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

fn check_file(
    path: &Path,
    transform: impl Fn(Function, &[&str]) -> Output,
) -> Result<(), Box<dyn Error>> {
    let text = std::fs::read_to_string(path)?;
    let directives = |name: &'static str| {
        text.lines().filter_map(move |line| Some(line.split_once(name)?.1.trim()))
    };
    if directives("; check:").chain(directives("; check-not:")).next().is_none() {
        return Err("the test checks nothing".into());
    }
    let func = parse(&text)?;
    verify(&func)?;
    let words: Vec<_> = directives("; passes:").flat_map(str::split_whitespace).collect();
    let output = transform(func, &words)?;
    let mut rest = output.as_str();
    for wanted in directives("; check:") {
        (_, rest) =
            rest.split_once(wanted).ok_or_else(|| format!("`{wanted}` is not in\n{output}"))?;
    }
    match directives("; check-not:").find(|unwanted| output.contains(unwanted)) {
        Some(unwanted) => Err(format!("`{unwanted}` is in\n{output}").into()),
        None => Ok(()),
    }
}
