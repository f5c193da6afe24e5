//! Links the built-in functions from libocl, an archive of bitcode files.
//!
//! Opening a file takes time in proportion to its functions, and libocl has over ten thousand. So
//! only the members that define a wanted function are opened.

use cruller_llvm::sys::LLVMLinkage::LLVMLinkOnceODRLinkage;
use cruller_llvm::{Function, Module};
use object::read::archive::{ArchiveFile, ArchiveOffset};
use rustc_hash::FxHashMap;

use crate::Failure;

/// Defines each function that `module` declares and libocl has.
pub fn link<'c>(module: &mut Module<'c>, libocl: &'c [u8]) -> Result<(), Failure> {
    let archive = ArchiveFile::parse(libocl).map_err(damaged)?;
    let symbols = archive.symbols().map_err(damaged)?.ok_or_else(|| damaged("it has no index"))?;
    // A name leaves the index once its member is linked for it, so the loop below ends.
    let mut index: FxHashMap<&[u8], ArchiveOffset> = symbols
        .map(|symbol| symbol.map(|symbol| (symbol.name(), symbol.offset())))
        .collect::<Result<_, _>>()
        .map_err(damaged)?;
    loop {
        let mut declared = module.functions().filter(|function| !function.is_defined());
        let Some(offset) = declared.find_map(|function| index.remove(function.name().as_bytes()))
        else {
            return Ok(());
        };
        drop(declared);
        let bitcode = archive.member(offset).and_then(|it| it.data(libocl)).map_err(damaged)?;
        link_member(module, bitcode)?;
    }
}

fn link_member<'c>(module: &mut Module<'c>, bitcode: &'c [u8]) -> Result<(), Failure> {
    let member = Module::parse_lazily(module.context(), bitcode).map_err(damaged)?;
    // The linker reads a definition of this kind only if something refers to it.
    for function in member.functions().map(Function::value).filter(|it| it.is_exported()) {
        function.set_linkage(LLVMLinkOnceODRLinkage);
    }
    module.link(member).map_err(damaged)
}

fn damaged(error: impl std::fmt::Display) -> Failure {
    Failure::compiler(format!("cannot use libocl.a: {error}"))
}
