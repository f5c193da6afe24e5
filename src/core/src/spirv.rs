//! A program's SPIR-V, and the values that the application has given its specialisation constants.

use std::collections::BTreeMap;

use cruller_binary::{Language, UnitSource};
use parking_lot::Mutex;

/// A SPIR-V module whose outline is sound.
pub struct SpirV {
    bytes: Vec<u8>,
    /// The size of each specialisation constant, by its id.
    sizes: BTreeMap<u32, usize>,
    values: Mutex<BTreeMap<u32, u64>>,
}

impl SpirV {
    /// The devices take SPIR-V from 1.0 to 1 point this.
    pub const LATEST_MINOR_VERSION: u32 = cruller_spirv::LATEST_MINOR_VERSION;

    /// The extended instruction sets that a module may import.
    pub const INSTRUCTION_SETS: &[&str] = cruller_spirv::INSTRUCTION_SETS;

    /// The extensions that a module may use on a device with `language`.
    pub fn extensions(language: &Language) -> Vec<&'static str> {
        cruller_spirv::extensions(&|name| language.has(name))
    }

    /// The capabilities that a module may declare there.
    pub fn capabilities(language: &Language) -> Vec<u32> {
        cruller_spirv::capabilities(&|name| language.has(name))
    }

    /// Checks the outline of a module. Only a build finds what else is wrong with it.
    pub fn new(bytes: &[u8]) -> Result<Self, cruller_spirv::Error> {
        let sizes = cruller_spirv::Module::parse(bytes)?.specialisation_sizes();
        Ok(Self { bytes: bytes.to_vec(), sizes, values: Mutex::default() })
    }

    /// The module as it was given.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The size in bytes of a specialisation constant, if the module has it.
    pub fn constant_size(&self, id: u32) -> Option<usize> {
        self.sizes.get(&id).copied()
    }

    /// Gives a specialisation constant a value of its size, for later builds.
    pub fn specialise(&self, id: u32, value: &[u8]) {
        let bits = value.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        self.values.lock().insert(id, bits);
    }

    pub(crate) fn source(&self) -> UnitSource {
        UnitSource::SpirV { module: self.bytes.clone(), constants: self.values.lock().clone() }
    }
}
