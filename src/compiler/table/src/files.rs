//! Where the compiler's files are, and which build they belong to.

use std::ffi::{CStr, OsStr};
use std::fs::{self, File};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ReadCache};

/// The directory that holds the compiler library, the worker and libocl, side by side.
#[derive(Clone, Debug)]
pub struct Files {
    directory: PathBuf,
}

impl Files {
    /// The files in `directory`.
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self { directory: directory.into() }
    }

    /// The files beside the real path of the library or program that this code is part of.
    pub fn beside_caller() -> Self {
        let object = containing_library().unwrap_or_else(|| "/proc/self/exe".into());
        let object = fs::canonicalize(&object).unwrap_or(object);
        Self::new(object.parent().unwrap_or(Path::new("/")))
    }

    /// The compiler library.
    pub fn library(&self) -> PathBuf {
        self.directory.join("libcruller-compiler.so.0")
    }

    /// The worker program.
    pub fn worker(&self) -> PathBuf {
        self.directory.join("cruller-worker")
    }

    /// The bitcode of the built-in functions.
    pub fn libocl(&self) -> PathBuf {
        self.directory.join("libocl.a")
    }

    /// A digest of the compiler library and libocl, wherever they lie. A missing file counts as
    /// empty: such a compiler builds nothing that could be mistaken for another's work.
    pub fn identity(&self) -> [u8; 32] {
        let mut hasher = blake3::Hasher::new();
        for path in [self.library(), self.libocl()] {
            let bytes = build_id(&path).or_else(|| fs::read(&path).ok()).unwrap_or_default();
            hasher.update(&bytes.len().to_le_bytes()).update(&bytes);
        }
        hasher.finalize().into()
    }
}

/// The linker's digest of an ELF file, which saves reading it all and survives `strip`.
fn build_id(path: &Path) -> Option<Vec<u8>> {
    let file = ReadCache::new(File::open(path).ok()?);
    Some(ElfFile64::<Endianness, _>::parse(&file).ok()?.build_id().ok()??.to_vec())
}

/// The path of the shared object that holds this code; `None` in the main program, for which
/// `dladdr` only repeats `argv[0]`.
fn containing_library() -> Option<PathBuf> {
    let object_at = |address: usize| {
        let mut info = MaybeUninit::<libc::Dl_info>::uninit();
        // SAFETY: `dladdr` accepts any address, and fills `info` when it succeeds.
        unsafe { (libc::dladdr(address as _, info.as_mut_ptr()) != 0).then(|| info.assume_init()) }
    };
    let here = object_at(containing_library as *const () as usize)?;
    // SAFETY: `getauxval` has no preconditions.
    let program = object_at(unsafe { libc::getauxval(libc::AT_ENTRY) } as usize);
    if here.dli_fname.is_null() || program.is_some_and(|it| it.dli_fbase == here.dli_fbase) {
        return None;
    }
    // SAFETY: the name lives as long as the object stays loaded.
    Some(OsStr::from_bytes(unsafe { CStr::from_ptr(here.dli_fname) }.to_bytes()).into())
}
