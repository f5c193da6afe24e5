//! OpenCL C to LLVM IR, through `clang.cpp`.

use std::ffi::{CStr, CString, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::{ptr, slice};

use cruller_binary::{Language, limits};
use cruller_llvm::sys::prelude::{LLVMContextRef, LLVMModuleRef};
use cruller_llvm::{Context, Module};

use crate::files::{self, Files};
use crate::options::Options;

/// The arguments of every compilation.
const FIXED_ARGS: &[&str] = &[
    "-triple",
    "spir64",
    "-x",
    "cl",
    "-fdeclare-opencl-builtins",
    "-cl-kernel-arg-info",
    "-nostdsysteminc",
    "-nobuiltininc",
    // The code that clang emits for an optimiser to read, without running its optimiser.
    "-O2",
    "-disable-llvm-passes",
    "-disable-llvm-verifier",
    "-discard-value-names",
    "-fno-builtin",
    // Kernels pun types and pass uninitialised values freely, and other drivers let them.
    "-relaxed-aliasing",
    "-no-enable-noundef-analysis",
    // `inline` alone gives a definition, which is what the authors of kernels expect.
    "-fgnu89-inline",
    "-ferror-limit",
    "20",
    "-fbracket-depth",
    "2048",
    "-fuse-line-directives",
];

/// Errors that were warnings when most kernels were written, and are so here.
const OLD_WARNINGS: &[&str] = &["implicit-int", "int-conversion", "incompatible-pointer-types"];

/// How the names of some functions start, and the option that has the prelude declare them. Only a
/// program that lacks them gets them: others define their own, or need not spend the time.
const ON_DEMAND: &[(&str, &CStr)] = &[
    // Intel's drivers have it before OpenCL C 2.0.
    ("ctz'", c"-D__CRULLER_DECLARE_CTZ"),
    ("intel_sub_group_", c"-D__CRULLER_DECLARE_INTEL"),
    ("get_simd_size'", c"-D__CRULLER_DECLARE_INTEL"),
    ("work_group_", c"-D__CRULLER_DECLARE_INTEL"),
    ("get_local_linear_id'", c"-D__CRULLER_DECLARE_INTEL"),
    ("get_global_linear_id'", c"-D__CRULLER_DECLARE_INTEL"),
];

#[repr(C)]
struct Text {
    data: *const u8,
    size: usize,
}

#[repr(C)]
struct File {
    text: Text,
    id: u64,
}

#[repr(C)]
struct Job {
    args: *const *const c_char,
    arg_count: usize,
    caller: *mut c_void,
    open: unsafe extern "C" fn(*mut c_void, Text, *mut File) -> bool,
    log: unsafe extern "C" fn(*mut c_void, Text),
    output: unsafe extern "C" fn(*mut c_void, Text),
}

unsafe extern "C" {
    fn cruller_clang_compile(job: &Job, context: LLVMContextRef) -> LLVMModuleRef;
    fn cruller_clang_inline_includes(job: &Job) -> bool;
}

/// One translation unit, ready for clang.
pub struct Clang<'a> {
    /// The files that it is made of.
    pub files: Files<'a>,
    args: Vec<CString>,
    log: String,
    output: Vec<u8>,
}

impl<'a> Clang<'a> {
    pub fn new(files: Files<'a>, language: &Language, options: &Options) -> Self {
        let mut args: Vec<Vec<u8>> = FIXED_ARGS.iter().map(|&arg| arg.into()).collect();
        args.extend(language_args(language, options).into_iter().map(Vec::from));
        // `-Werror` does not undo `-Wno-error=`, wherever it stands.
        let has = |option| options.for_clang.iter().any(|arg| arg == option);
        if has("-w") || !has("-Werror") {
            args.extend(OLD_WARNINGS.iter().map(|name| format!("-Wno-error={name}").into()));
        }
        args.extend(options.for_clang.iter().map(|arg| arg.as_bytes().into()));
        // This comes last, since the options that relax maths would otherwise turn off the
        // marking of expressions that may be fused.
        args.push("-ffp-contract=on".into());
        let directories = options.include_directories.iter().map(Vec::as_slice);
        for directory in
            [files::EMBEDDED.as_bytes()].into_iter().chain(directories).chain([&b"."[..]])
        {
            args.extend(["-I".into(), directory.into()]);
        }
        args.push(files::SOURCE.into());
        let args = args.into_iter().map(|arg| CString::new(arg).expect("words hold no NUL"));
        Self { files, args: args.collect(), log: String::new(), output: Vec::new() }
    }

    /// Compiles the unit, and adds clang's messages to `log`.
    pub fn compile<'c>(&mut self, context: &'c Context, log: &mut String) -> Option<Module<'c>> {
        // SAFETY: the job and the context are live for the call.
        let compile = |job: &Job| unsafe { cruller_clang_compile(job, context.raw()) };
        let mut raw = self.run("-include", compile);
        while raw.is_null()
            && let Some(option) = self.missing_declarations()
        {
            self.args.push(option.into());
            raw = self.run("-include", compile);
        }
        log.push_str(&self.log);
        // SAFETY: clang gave up the module, which it made in `context`.
        (!raw.is_null()).then(|| unsafe { Module::from_raw(context, raw) })
    }

    /// The option that declares a function which the last run did not know.
    fn missing_declarations(&self) -> Option<&'static CStr> {
        let is_missing = |name| self.log.contains(&format!("undeclared identifier '{name}"));
        let is_given = |option: &CStr| self.args.iter().any(|arg| **arg == *option);
        let mut wanted = ON_DEMAND.iter().filter(|(name, _)| is_missing(name));
        wanted.find_map(|&(_, option)| (!is_given(option)).then_some(option))
    }

    /// The source with every file that it includes written into it.
    pub fn inline_includes(&mut self) -> Option<Vec<u8>> {
        // SAFETY: the job is live for the call.
        let succeeded = self.run("-imacros", |job| unsafe { cruller_clang_inline_includes(job) });
        succeeded.then(|| std::mem::take(&mut self.output))
    }

    /// Calls `action` with a job that reads the prelude by means of `prelude_option`.
    fn run<T>(&mut self, prelude_option: &str, action: impl FnOnce(&Job) -> T) -> T {
        let prelude =
            [prelude_option, files::PRELUDE].map(|arg| CString::new(arg).expect("no NUL"));
        let args: Vec<_> = prelude.iter().chain(&self.args).map(|arg| arg.as_ptr()).collect();
        let caller = ptr::from_mut(self).cast();
        action(&Job { args: args.as_ptr(), arg_count: args.len(), caller, open, log, output })
    }
}

/// The arguments that give a program the device's macros, and no others.
fn language_args(language: &Language, options: &Options) -> Vec<String> {
    // Before OpenCL C 2.0, a feature has a macro only if an extension defines it.
    let has_macro = |name: &&String| options.version >= (2, 0) || name.contains("dot_product");
    let names = || language.extensions.iter().chain(language.features.iter().filter(has_macro));
    let enabled: String = names().map(|name| format!(",+{name}")).collect();
    let (major, minor) = options.version.min((3, 0));
    let mut args = vec![
        format!("-cl-std=CL{major}.{minor}"),
        format!("-cl-ext=-all{enabled}"),
        format!("-D__OPENCL_VERSION__={}", if language.meets_3_1() { 310 } else { 300 }),
        "-D__IMAGE_SUPPORT__=1".to_owned(),
    ];
    args.extend((options.version == (3, 1)).then(|| "-D__CRULLER_OPENCL_C_3_1".to_owned()));
    let lacks_enqueue = !language.has("__opencl_c_device_enqueue");
    args.extend(lacks_enqueue.then(|| "-D__CRULLER_LACKS_ENQUEUE".to_owned()));
    // Clang defines a macro only for the names that it knows.
    args.extend(names().map(|name| format!("-D{name}=1")));
    args
}

/// The `Clang` and the bytes that a callback is given.
///
/// # Safety
///
/// `caller` is a [`Job`]'s, and `text` is valid until the callback returns.
unsafe fn unpack<'r>(caller: *mut c_void, text: Text) -> (&'r mut Clang<'r>, &'r [u8]) {
    // SAFETY: by the contract above. The text is a `std::string`'s, so never null.
    unsafe { (&mut *caller.cast(), slice::from_raw_parts(text.data, text.size)) }
}

unsafe extern "C" fn open(caller: *mut c_void, path: Text, file: *mut File) -> bool {
    // SAFETY: clang.cpp passes the job's caller and a live path.
    let (clang, path) = unsafe { unpack(caller, path) };
    let Some((id, text)) = clang.files.open(OsStr::from_bytes(path).as_ref()) else { return false };
    let text = Text { data: text.as_ptr(), size: text.len() };
    // SAFETY: clang.cpp passes room for the answer.
    unsafe { file.write(File { text, id: id as u64 }) };
    true
}

unsafe extern "C" fn log(caller: *mut c_void, text: Text) {
    // SAFETY: clang.cpp passes the job's caller and live text.
    let (clang, text) = unsafe { unpack(caller, text) };
    clang.log = match limits::LOG.check(text.len()) {
        Ok(()) => String::from_utf8_lossy(text).into_owned(),
        // The error that ends a build is at the end.
        Err(why) => {
            let half = limits::LOG.bytes() / 2;
            let [start, end] =
                [&text[..half], &text[text.len() - half..]].map(String::from_utf8_lossy);
            format!("{start}\nnote: {why}, so some are left out\n{end}")
        }
    };
}

unsafe extern "C" fn output(caller: *mut c_void, text: Text) {
    // SAFETY: clang.cpp passes the job's caller and live text.
    let (clang, text) = unsafe { unpack(caller, text) };
    clang.output = text.into();
}
