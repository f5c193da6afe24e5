//! `CRULLER_DEBUG`: words, separated by commas, that make the compiler show or change its work.
//!
//! | Word | Effect |
//! |---|---|
//! | `print` | Prints the IR after each pipeline |
//! | `print-all` | Prints the IR after each pass that changed it |
//! | `verify` | Verifies the IR after each pass, as debug builds always do |
//! | `time` | Prints how long each pass took |
//! | `no-PASS` | Skips an optional pass, as in `no-opt_licm` |
//!
//! Back ends add words of their own.

use std::io::Write;
use std::sync::LazyLock;

static WORDS: LazyLock<String> =
    LazyLock::new(|| std::env::var("CRULLER_DEBUG").unwrap_or_default());

/// Whether the variable holds `word`.
pub fn flag(word: &str) -> bool {
    WORDS.split(',').any(|given| given.trim() == word)
}

/// Writes a line that a flag asked for to standard error.
pub fn report(text: impl std::fmt::Display) {
    // One write, so that parallel builds do not interleave. Losing it must not fail the build.
    let _ = std::io::stderr().write_all(format!("{text}\n").as_bytes());
}
