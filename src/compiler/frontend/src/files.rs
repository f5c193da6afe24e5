//! Every file that clang sees: the source, the prelude, embedded headers, and files on disk.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use cruller_binary::{Header, limits};

/// The name of the program's own text in messages.
pub const SOURCE: &str = "<source>";
/// The header that comes before the program.
pub const PRELUDE: &str = "/<cruller>/prelude.h";
/// The directory that seems to hold embedded headers.
pub const EMBEDDED: &str = "/<embedded>";

const BASE_HEADER: &str = "/<cruller>/opencl-c-base.h";
const INTEL_HEADER: &str = "/<cruller>/intel.h";

/// The paths that were tried on disk, with the BLAKE3 of what each held.
pub type Includes = Vec<(OsString, Option<[u8; 32]>)>;

/// The files of one translation unit. Each is read once, so that every run of clang sees the same.
pub struct Files<'a> {
    /// Where relative paths start; `None` keeps clang away from the disk.
    directory: Option<&'a Path>,
    /// The contents, each followed by a NUL.
    texts: Vec<Box<[u8]>>,
    in_memory: HashMap<PathBuf, usize>,
    on_disk: HashMap<PathBuf, Option<usize>>,
    by_real_path: HashMap<PathBuf, usize>,
    includes: Includes,
    has_looked: bool,
    /// The size of the program's text so far, with that of any file that was too large to read.
    bytes: usize,
}

impl<'a> Files<'a> {
    pub fn new(source: &[u8], headers: &[Header], directory: Option<&'a Path>) -> Self {
        let mut files = Self {
            directory,
            texts: Vec::new(),
            in_memory: HashMap::new(),
            on_disk: HashMap::new(),
            by_real_path: HashMap::new(),
            includes: Vec::new(),
            has_looked: false,
            bytes: source.len() + headers.iter().map(|it| it.source.len()).sum::<usize>(),
        };
        files.embed(SOURCE.into(), source);
        files.embed(PRELUDE.into(), include_bytes!("prelude.h"));
        files.embed(INTEL_HEADER.into(), include_bytes!("intel.h"));
        files.embed(BASE_HEADER.into(), include_bytes!(env!("OPENCL_C_BASE_H")));
        for header in headers {
            let name = std::ffi::OsStr::from_bytes(&header.name);
            files.embed(normalise(&Path::new(EMBEDDED).join(name)), &header.source);
        }
        files
    }

    /// Of two headers with one name, the first counts (`clCompileProgram`).
    fn embed(&mut self, path: PathBuf, text: &[u8]) {
        let id = self.keep(text);
        self.in_memory.entry(path).or_insert(id);
    }

    /// Applications often count a string's final NUL in its length, so NULs are dropped. They also
    /// join files that each start with a byte order mark, which clang takes only at the very start.
    fn keep(&mut self, text: &[u8]) -> usize {
        let lines = text.split_inclusive(|byte| matches!(byte, b'\n' | 0));
        let bytes = lines.flat_map(|line| line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line));
        self.texts.push(bytes.copied().filter(|&byte| byte != 0).chain([0]).collect());
        self.texts.len() - 1
    }

    /// A number that identifies the file at `path`, and its text, which a NUL follows in memory.
    pub fn open(&mut self, path: &Path) -> Option<(usize, &[u8])> {
        let own = [SOURCE, PRELUDE, BASE_HEADER, INTEL_HEADER];
        self.has_looked |= !own.iter().any(|own| path == Path::new(own));
        let id = match self.in_memory.get(&normalise(path)) {
            Some(&id) => id,
            None if path.starts_with(EMBEDDED) => return None,
            None => self.read(self.directory?.join(path))?,
        };
        self.texts[id].split_last().map(|(_nul, text)| (id, text))
    }

    fn read(&mut self, path: PathBuf) -> Option<usize> {
        if let Some(&known) = self.on_disk.get(&path) {
            return known;
        }
        // A device or a pipe might never end.
        let real_path = fs::canonicalize(&path).ok().filter(|real| real.is_file());
        if let Some(real) = real_path.as_ref().filter(|it| !self.by_real_path.contains_key(*it)) {
            let size = real.metadata().map_or(0, |it| it.len() as usize);
            self.bytes = self.bytes.saturating_add(size);
        }
        self.check_size().ok()?;
        let found = real_path.and_then(|real| Some((fs::read(&real).ok()?, real)));
        let digest = found.as_ref().map(|(text, _)| blake3::hash(text).into());
        let id = found.map(|(text, real)| {
            let id = self.by_real_path.get(&real).copied().unwrap_or_else(|| self.keep(&text));
            self.by_real_path.insert(real, id);
            id
        });
        self.includes.push((path.clone().into(), digest));
        self.on_disk.insert(path, id);
        id
    }

    /// Fails if the files are past the limit, after which none is read.
    pub fn check_size(&self) -> Result<(), String> {
        limits::SOURCE.check(self.bytes)
    }

    /// Whether the source has looked for any other file.
    pub fn has_looked(&self) -> bool {
        self.has_looked
    }

    pub fn into_includes(self) -> Includes {
        self.includes
    }
}

/// Resolves `.` and `..` by name alone.
fn normalise(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}
