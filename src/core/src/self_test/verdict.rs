//! What the self-test found of a GPU, and its place in the cache.

use cruller_binary::{decode, encode};

use super::checks::Check;
use crate::Compiler;
use crate::driver::{Caps, Diagnosis, Hardware};

/// The first failure of each kind. The default is a pass.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    essential: Option<String>,
    doubles: Option<String>,
}

impl Verdict {
    pub(super) fn note(&mut self, check: &Check, failure: Option<String>) {
        let first = if check.needs_doubles { &mut self.doubles } else { &mut self.essential };
        if first.is_none() {
            *first = failure.map(|how| format!("{}: {how}", check.name));
        }
    }

    /// Whether every check passed.
    pub fn is_pass(&self) -> bool {
        *self == Self::default()
    }

    /// Why the GPU must not be used, if that is so.
    pub fn refusal(&self) -> Option<&str> {
        self.essential.as_deref()
    }

    /// `caps` without what failed, if that is less than all of it.
    pub fn reduce(&self, caps: &Caps) -> Option<Caps> {
        self.doubles.as_ref()?;
        let mut caps = caps.clone();
        caps.target.language.extensions.retain(|name| name != "cl_khr_fp64");
        caps.target.language.features.retain(|name| name != "__opencl_c_fp64");
        Some(caps)
    }

    /// What a failure means for the user of the GPU called `name`.
    pub fn diagnosis(&self, name: &str) -> Option<Diagnosis> {
        let (failure, effect, remedy) = match (&self.essential, &self.doubles) {
            (Some(failure), _) => (failure, "is not used", "CRULLER_DEVICES=cpu selects the CPU."),
            (None, Some(failure)) => (failure, "has no doubles", "All else works."),
            (None, None) => return None,
        };
        Some(Diagnosis {
            problem: format!("{name} {effect}, because it failed its self-test ({failure})."),
            remedy: format!("{remedy} Please report this, with the output of cruller doctor."),
        })
    }

    /// The verdict that this build of the driver last reached on `hardware`.
    pub fn recall(hardware: &Hardware) -> Option<Self> {
        let (essential, doubles) = decode(&Compiler::shared().cache()?.fetch(&key(hardware))?)?;
        Some(Self { essential, doubles })
    }

    /// Keeps it for later processes.
    pub fn record(&self, hardware: &Hardware) {
        if let Some(cache) = Compiler::shared().cache() {
            cache.keep(&key(hardware), &encode(&(&self.essential, &self.doubles)));
        }
    }
}

fn key(hardware: &Hardware) -> blake3::Hasher {
    let compiler = Compiler::shared();
    let mut key = blake3::Hasher::new_derive_key("Cruller self-test verdict");
    key.update(compiler.identity()).update(&compiler.files().driver_identity());
    key.update(hardware.description.as_bytes());
    key
}
