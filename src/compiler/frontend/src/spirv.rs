//! SPIR-V to LLVM IR, through the text that `cruller-spirv` writes.

use std::collections::BTreeMap;

use cruller_binary::Language;
use cruller_ir::debug;
use cruller_llvm::{Context, Module};

use crate::Failure;

pub fn read<'c>(
    context: &'c Context,
    bytes: &[u8],
    constants: &BTreeMap<u32, u64>,
    language: &Language,
) -> Result<Module<'c>, Failure> {
    let text = cruller_spirv::Module::parse(bytes)
        .and_then(|module| cruller_spirv::translate(&module, constants, &|name| language.has(name)))
        .map_err(|why| Failure::program(format!("in the SPIR-V module: {why}")))?;
    if debug::flag("spirv") {
        debug::report(&text);
    }
    Module::parse(context, text.as_bytes())
        .and_then(|module| module.verify().map(|()| module))
        .map_err(|why| Failure::program(format!("the SPIR-V module is not valid: {why}")))
}
