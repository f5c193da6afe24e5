//! The faults and odd rules of particular GPUs that Cruller works around.
//!
//! The driver and the compiler ask [`Workaround::is_on`] at the place where they pay for one.
//! `CRULLER_DEBUG=no-wa_NAME` switches it off, which is how `utests/tests/workarounds` shows that
//! each is needed.

use std::sync::LazyLock;

use crate::Platform;

/// Declares a file's workarounds, and `ALL`, the list of them:
///
/// ```text
/// /// The rule, and what is done about it.
/// NAME on [IVB, BYT], "the source";
/// ```
macro_rules! workarounds {
    ($($(#[$doc:meta])+ $name:ident on [$($platform:ident),+], $source:literal;)*) => {
        $(
            $(#[$doc])+
            pub const $name: super::Workaround = super::Workaround {
                constant: stringify!($name),
                platforms: &[$(&crate::device::$platform),+],
                source: $source,
            };
        )*
        pub(super) const ALL: &[super::Workaround] = &[$($name),*];
    };
}

pub mod arithmetic;
pub mod code;
pub mod driver;

/// What comes before a workaround's name in the word that switches it off.
const SWITCH_PREFIX: &str = "no-wa_";

/// Something that Cruller does only because some GPUs go wrong without it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Workaround {
    /// The name of the constant that holds it.
    constant: &'static str,
    /// The platforms that need it.
    pub platforms: &'static [&'static Platform],
    /// The manual or driver that gives the rule.
    pub source: &'static str,
}

impl Workaround {
    /// Every workaround.
    pub fn all() -> impl Iterator<Item = Self> {
        [driver::ALL, code::ALL, arithmetic::ALL].into_iter().flatten().copied()
    }

    /// The name of its constant, in lower case.
    pub fn name(&self) -> String {
        self.constant.to_ascii_lowercase()
    }

    /// The word for `CRULLER_DEBUG` that switches it off.
    pub fn switch(&self) -> String {
        format!("{SWITCH_PREFIX}{}", self.name())
    }

    /// Whether `platform` needs it, and it has not been switched off.
    pub fn is_on(&self, platform: &Platform) -> bool {
        self.platforms.iter().any(|it| it.typical_id == platform.typical_id)
            && !self.is_switched_off()
    }

    /// Whether `CRULLER_DEBUG` has switched it off. A precaution that is taken on more parts than
    /// are known to need it asks this instead.
    pub fn is_switched_off(&self) -> bool {
        static WORDS: LazyLock<String> =
            LazyLock::new(|| std::env::var("CRULLER_DEBUG").unwrap_or_default());
        !WORDS.is_empty() && self.is_switched_off_by(&WORDS)
    }

    fn is_switched_off_by(&self, words: &str) -> bool {
        let mut names = words.split(',').filter_map(|word| word.trim().strip_prefix(SWITCH_PREFIX));
        names.any(|name| name.eq_ignore_ascii_case(self.constant))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_switch_turns_off_one_workaround() {
        for workaround in Workaround::all() {
            let words = format!("verify, {},spill", workaround.switch());
            let off: Vec<_> =
                Workaround::all().filter(|it| it.is_switched_off_by(&words)).collect();
            assert_eq!(off, [workaround]);
        }
    }
}
