//! Links the built-in functions from libocl, an archive of bitcode files.
//!
//! Opening a file takes time in proportion to its functions, and libocl has over ten thousand. So
//! only the members that define a wanted function are opened.

use cruller_llvm::sys::LLVMLinkage::LLVMLinkOnceODRLinkage;
use cruller_llvm::{Function, Module};
use object::read::archive::{ArchiveFile, ArchiveOffset};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Failure;

/// libocl, with an index that serves every job.
pub struct Libocl<'a> {
    bytes: &'a [u8],
    archive: ArchiveFile<'a>,
    members: FxHashMap<&'a [u8], ArchiveOffset>,
}

impl<'a> Libocl<'a> {
    /// Indexes the archive's symbols.
    pub fn new(bytes: &'a [u8]) -> Result<Self, Failure> {
        let archive = ArchiveFile::parse(bytes).map_err(damaged)?;
        let symbols =
            archive.symbols().map_err(damaged)?.ok_or_else(|| damaged("it has no index"))?;
        let members = symbols.map(|symbol| symbol.map(|symbol| (symbol.name(), symbol.offset())));
        Ok(Self { bytes, archive, members: members.collect::<Result<_, _>>().map_err(damaged)? })
    }

    /// Defines each function that `module` declares and libocl has.
    pub(crate) fn link(&self, module: &mut Module<'a>) -> Result<(), Failure> {
        // A member is linked once for each name, so the loop ends.
        let mut tried = FxHashSet::default();
        loop {
            let declared = module.functions().filter(|function| !function.is_defined());
            let offset = declared
                .filter_map(|function| self.members.get_key_value(function.name().as_bytes()))
                .find(|&(name, _)| tried.insert(name));
            let Some((_, &offset)) = offset else { return Ok(()) };
            let bitcode = self.archive.member(offset).and_then(|it| it.data(self.bytes));
            link_member(module, bitcode.map_err(damaged)?)?;
        }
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
