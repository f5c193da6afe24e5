//! The calls of `calls.txt`, made straight into the driver, where no ICD loader checks anything.
//!
//! | Word | Argument |
//! |---|---|
//! | `7`, `CL_NAME`, `"text"` | That |
//! | `#7`, `*7` | A size or an offset; the length of a list |
//! | One of [`HANDLES`] | An object. With `?` it may be null, and `!CL_NAME` is the error for a bad one |
//! | `[a,b]` | An array of 64-bit words |
//! | `out`, `error` | Zeroed memory; `errcode_ret` |
//! | `dma_buf` | A new descriptor of a page from the system's heap |
//! | `INFO`, `WAIT`, `ORIGIN`, `REGION`, `RECORD`, `SYNC` | See [`SHORTHANDS`] |

use std::ffi::{CString, c_void};
use std::mem;
use std::os::unix::ffi::OsStrExt;
use std::ptr::{null, null_mut};

use cruller_utests::drm::DmaBuf;
use cruller_utests::raw::{check, create, extension};
use cruller_utests::{Program, Session, Shape, build_dir, device, offline, platform, sys};

const SHORTHANDS: [(&str, &str); 6] = [
    ("INFO", "4096 out out"),
    ("WAIT", "*1 [event!CL_INVALID_EVENT_WAIT_LIST] out"),
    ("ORIGIN", "[#0,#0,#0]"),
    ("REGION", "[#2,#2,#2]"),
    ("RECORD", "recording 0 [0]"),
    ("SYNC", "*1 [1] out 0"),
];

/// Each kind of object, the error for a handle that is not of its type, and the call to release it.
pub const HANDLES: [(&str, i32, &str); 18] = [
    ("platform", sys::CL_INVALID_PLATFORM, ""),
    ("device", sys::CL_INVALID_DEVICE, ""),
    ("context", sys::CL_INVALID_CONTEXT, "clReleaseContext"),
    ("queue", sys::CL_INVALID_COMMAND_QUEUE, "clReleaseCommandQueue"),
    ("buffer", sys::CL_INVALID_MEM_OBJECT, "clReleaseMemObject"),
    ("image", sys::CL_INVALID_MEM_OBJECT, "clReleaseMemObject"),
    ("pipe", sys::CL_INVALID_MEM_OBJECT, "clReleaseMemObject"),
    ("sampler", sys::CL_INVALID_SAMPLER, "clReleaseSampler"),
    ("accelerator", sys::CL_INVALID_ACCELERATOR_INTEL, "clReleaseAcceleratorINTEL"),
    ("source", sys::CL_INVALID_PROGRAM, "clReleaseProgram"),
    ("il", sys::CL_INVALID_PROGRAM, "clReleaseProgram"),
    ("object", sys::CL_INVALID_PROGRAM, "clReleaseProgram"),
    ("program", sys::CL_INVALID_PROGRAM, "clReleaseProgram"),
    ("kernel", sys::CL_INVALID_KERNEL, "clReleaseKernel"),
    ("event", sys::CL_INVALID_EVENT, "clReleaseEvent"),
    ("recording", sys::CL_INVALID_COMMAND_BUFFER_KHR, "clReleaseCommandBufferKHR"),
    ("recorded", sys::CL_INVALID_COMMAND_BUFFER_KHR, "clReleaseCommandBufferKHR"),
    ("user", sys::CL_INVALID_EVENT, "clReleaseEvent"),
];

const SOURCE: &str = "kernel void k(global int *p, image3d_t image, sampler_t sampler, int n) {}";
const MODULE: &str = "
    OpCapability Addresses
    OpCapability Kernel
    OpCapability Linkage
    OpMemoryModel Physical64 OpenCL
    OpDecorate %n SpecId 7
    %int = OpTypeInt 32 0
    %n = OpSpecConstant %int 5";

macro_rules! constants {
    ($($name:ident)*) => {
        const CONSTANTS: &[(&str, usize)] = &[$((stringify!($name), sys::$name as usize)),*];
    };
}

constants! {
    CL_ACCELERATOR_TYPE_INTEL
    CL_ADDRESS_NONE CL_BUFFER_CREATE_TYPE_REGION CL_CONTEXT_DEVICES CL_CONTEXT_PLATFORM
    CL_DEVICE_NAME CL_DEVICE_PARTITION_BY_COUNTS CL_DEVICE_TYPE_ALL CL_EVENT_CONTEXT
    CL_FILTER_NEAREST CL_IMAGE_WIDTH CL_INVALID_CONTEXT CL_INVALID_EVENT_WAIT_LIST
    CL_INVALID_GL_OBJECT CL_INVALID_IMAGE_DESCRIPTOR CL_INVALID_MEM_OBJECT CL_INVALID_OPERATION
    CL_INVALID_VALUE CL_KERNEL_ARG_NAME CL_KERNEL_EXEC_INFO_SVM_PTRS CL_KERNEL_NUM_ARGS
    CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE CL_KERNEL_WORK_GROUP_SIZE CL_MAP_READ
    CL_MEM_COPY_HOST_PTR CL_MEM_OBJECT_IMAGE1D_BUFFER CL_MEM_OBJECT_IMAGE2D
    CL_MEM_OBJECT_IMAGE2D_ARRAY CL_MEM_OBJECT_IMAGE3D CL_MEM_SIZE CL_MEM_USE_HOST_PTR
    CL_PLATFORM_NAME CL_PROFILING_COMMAND_END CL_PROGRAM_BINARY_SIZES CL_PROGRAM_BUILD_LOG
    CL_INVALID_COMMAND_QUEUE CL_PIPE_MAX_PACKETS
    CL_PROGRAM_SOURCE CL_QUEUE_DEVICE CL_SAMPLER_CONTEXT CL_DEVICE_NOT_FOUND CL_INVALID_BUFFER_SIZE
    CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR CL_INVALID_IMAGE_FORMAT_DESCRIPTOR
    CL_MEM_ALLOC_SIZE_INTEL CL_COMMAND_BUFFER_STATE_KHR
}

/// Those that `sys` lacks.
const VA_API: &[(&str, usize)] = &[
    ("CL_VA_API_DISPLAY_INTEL", 0x4094),
    ("CL_ALL_DEVICES_FOR_VA_API_INTEL", 0x4096),
    ("CL_INVALID_VA_API_MEDIA_SURFACE_INTEL", -1099isize as usize),
];

pub fn number(word: &str) -> Option<usize> {
    word.parse().ok().or_else(|| Some(CONSTANTS.iter().chain(VA_API).find(|it| it.0 == word)?.1))
}

/// A line of the table.
#[derive(Clone)]
pub struct Call {
    pub name: &'static str,
    /// Its words, with each bracket as one.
    pub words: Vec<String>,
    pub outcome: &'static str,
}

pub fn all() -> Vec<Call> {
    let parse = |line: &'static str| {
        let (call, outcome) = line.split_once(" = ").unwrap_or((line, "0"));
        let (name, words) = call.split_once(' ').unwrap_or((call, ""));
        let expand = |word| SHORTHANDS.iter().find(|it| it.0 == word).map_or(word, |it| it.1);
        let words = Vec::from_iter(words.split(' ').map(expand)).join(" ");
        let words = words.replace('[', "[ ").replace(']', " ]").replace(',', " ");
        Call { name, words: words.split_whitespace().map(str::to_owned).collect(), outcome }
    };
    include_str!("calls.txt").lines().filter(|line| line.starts_with("cl")).map(parse).collect()
}

/// The address of the driver's own function `name`.
pub fn symbol(name: &str) -> usize {
    let path = CString::new(build_dir().join("libcl.so").as_os_str().as_bytes()).unwrap();
    let name = CString::new(name).unwrap();
    let address =
        unsafe { libc::dlsym(libc::dlopen(path.as_ptr(), libc::RTLD_NOW), name.as_ptr()) };
    assert!(!address.is_null(), "{name:?}");
    address.expose_provenance()
}

/// A call that is ready to be made.
pub struct Prepared {
    function: usize,
    args: [usize; 16],
    error: Option<*mut i32>,
    outcome: &'static str,
}

impl Prepared {
    /// Makes it, and allocates nothing. A null address is -1.
    pub fn run(&self) -> i32 {
        // Every argument is an integer or a pointer, and a function ignores any that it lacks.
        type W = usize;
        type Any = unsafe extern "C" fn(W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W) -> W;
        let [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p] = self.args;
        let result = unsafe {
            mem::transmute::<W, Any>(self.function)(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
        };
        match (self.outcome, self.error) {
            ("nothing", _) => 0,
            ("address", _) => -i32::from(result == 0),
            (_, Some(error)) => unsafe {
                assert_eq!(result == 0, *error != 0, "a handle goes with success");
                *error
            },
            (_, None) => result as i32,
        }
    }
}

/// Makes the arguments. It frees nothing, so that commands and callbacks can outlive a call.
pub struct Fixture {
    pub cl: Session,
    program: Program,
    object: Program,
    binary: Vec<u8>,
    module: Vec<u8>,
}

fn leak(words: Vec<usize>) -> usize {
    words.leak().as_mut_ptr().expose_provenance()
}

fn forget<T>(object: T, raw: impl Fn(&T) -> *mut c_void) -> *mut c_void {
    raw(&mem::ManuallyDrop::new(object))
}

extern "C" fn ignore() {}

impl Fixture {
    pub fn new() -> Self {
        let cl = Session::new().with_queue(sys::CL_QUEUE_PROFILING_ENABLE);
        let (program, object) = (cl.build(SOURCE, "-cl-kernel-arg-info"), cl.source(SOURCE));
        check(object.compile("", &[]));
        let (binary, module) = (program.binary(), offline::assemble_spirv(MODULE, "1.2"));
        Self { cl, program, object, binary, module }
    }

    /// A handle that has been released, of the kind `name` if such a one can be.
    pub fn stale(&self, name: &str) -> usize {
        let (handle, release) = match HANDLES.iter().find(|it| it.0 == name).unwrap().2 {
            "clReleaseContext" => return Session::new().context().addr(),
            "clReleaseCommandQueue" => return self.cl.with_queue(0).queue().addr(),
            "clReleaseProgram" | "" => return self.cl.source(SOURCE).raw().addr(),
            release => (self.handle(name), symbol(release)),
        };
        check(unsafe { mem::transmute::<usize, extern "C" fn(usize) -> i32>(release)(handle) });
        handle
    }

    /// A reference to an object of the kind `name`.
    pub fn handle(&self, name: &str) -> usize {
        let cl = &self.cl;
        let retained = |handle, retain: unsafe extern "system" fn(*mut c_void) -> i32| {
            check(unsafe { retain(handle) });
            handle
        };
        let image = || cl.image(Shape::D3(2, 2, 2), (sys::CL_R, sys::CL_FLOAT), &[0f32; 8]);
        let sampler = || cl.sampler(false, sys::CL_ADDRESS_NONE, sys::CL_FILTER_NEAREST);
        let handle = match name {
            "platform" => platform(),
            "device" => device(),
            "context" => retained(cl.context(), sys::clRetainContext),
            "queue" => retained(cl.queue(), sys::clRetainCommandQueue),
            "buffer" => forget(cl.zeros::<u8>(256), |it| it.raw()),
            "image" => forget(image(), |it| it.raw()),
            "pipe" => create(|e| unsafe { sys::clCreatePipe(cl.context(), 0, 4, 4, null(), e) }),
            "sampler" => forget(sampler(), |it| it.raw()),
            "accelerator" => unsafe {
                type Create =
                    extern "C" fn(*mut c_void, u32, usize, &[u32; 4], usize) -> *mut c_void;
                extension::<Create>(c"clCreateAcceleratorINTEL")(cl.context(), 0, 16, &[0; 4], 0)
            },
            "source" => forget(cl.source(SOURCE), Program::raw),
            "il" => forget(cl.il(&self.module).unwrap(), Program::raw),
            "object" => retained(self.object.raw(), sys::clRetainProgram),
            "program" => retained(self.program.raw(), sys::clRetainProgram),
            "kernel" => forget(self.program.kernel("k"), |kernel| {
                kernel.set_args(&[&0usize, &self.handle("image"), &sampler(), &0]).raw()
            }),
            "recording" | "recorded" => unsafe {
                type Create = extern "C" fn(u32, &*mut c_void, usize, usize) -> *mut c_void;
                type Call =
                    extern "C" fn(*mut c_void, usize, usize, u32, usize, usize, usize) -> i32;
                let made = extension::<Create>(c"clCreateCommandBufferKHR")(1, &cl.queue(), 0, 0);
                let call = |name| check(extension::<Call>(name)(made, 0, 0, 0, 0, 0, 0));
                call(c"clCommandBarrierWithWaitListKHR");
                if name == "recorded" {
                    call(c"clFinalizeCommandBufferKHR");
                }
                made
            },
            "user" => create(|e| unsafe { sys::clCreateUserEvent(cl.context(), e) }),
            "event" => {
                let mut event = null_mut();
                check(unsafe {
                    sys::clEnqueueMarkerWithWaitList(cl.queue(), 0, null(), &raw mut event)
                });
                cl.finish();
                event
            }
            _ => panic!("no word '{name}'"),
        };
        handle.expose_provenance()
    }

    /// The call, with a number in place of one word (or of the array that it opens) if `change` says.
    pub fn prepare(&self, call: &Call, change: Option<(usize, usize)>) -> Prepared {
        let (cl, out) = (&self.cl, leak(vec![0; 512]));
        let (mut lists, mut error, mut buffer) = (vec![(0, Vec::new())], None, null_mut());
        for (index, word) in call.words.iter().enumerate() {
            let (mut index, bare) = (index, word.split(['?', '!']).next().unwrap());
            let value = match bare {
                "[" => {
                    lists.push((index, Vec::new()));
                    continue;
                }
                "]" => {
                    let list;
                    (index, list) = lists.pop().unwrap();
                    leak(list)
                }
                "out" => out,
                "error" => error.insert(Box::into_raw(Box::new(1))).expose_provenance(),
                "callback" => ignore as *const () as usize,
                "format" => leak(vec![sys::CL_R as usize | (sys::CL_FLOAT as usize) << 32]),
                "binary" => self.binary.as_ptr().expose_provenance(),
                "#binary" => self.binary.len(),
                "module" => self.module.as_ptr().expose_provenance(),
                "#module" => self.module.len(),
                "dma_buf" => DmaBuf::from_heap(4096).give() as usize,
                "usm" => unsafe {
                    type Allocate = extern "C" fn(*mut c_void, usize, usize, u32, usize) -> usize;
                    extension::<Allocate>(c"clHostMemAllocINTEL")(cl.context(), 0, 64, 0, 0)
                },
                "svm" => unsafe { sys::clSVMAlloc(cl.context(), 0, 64, 0) }.expose_provenance(),
                "buffer" => {
                    buffer = self.handle(bare) as *mut c_void;
                    buffer.addr()
                }
                "mapping" => create(|e| unsafe {
                    sys::clEnqueueMapBuffer(
                        cl.queue(),
                        buffer,
                        1,
                        0,
                        0,
                        4,
                        0,
                        null(),
                        null_mut(),
                        e,
                    )
                })
                .addr(),
                text if text.starts_with('"') => {
                    CString::new(text.trim_matches('"')).unwrap().into_raw().expose_provenance()
                }
                _ => {
                    number(bare.trim_start_matches(['#', '*'])).unwrap_or_else(|| self.handle(bare))
                }
            };
            let changed = change.filter(|it| it.0 == index).map(|it| it.1);
            lists.last_mut().unwrap().1.push(changed.unwrap_or(value));
        }
        let args = std::array::from_fn(|index| lists[0].1.get(index).copied().unwrap_or(0));
        Prepared { function: symbol(call.name), args, error, outcome: call.outcome }
    }
}
