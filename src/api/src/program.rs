//! Making and describing programs.

use std::ffi::c_char;

use cruller_binary::{ProgramBinary, ProgramKind, limits};
use cruller_core::{BuildStatus, Compiler, Input, SpirV};
use opencl_sys::{
    self as sys, cl_build_status, cl_context, cl_device_id, cl_int, cl_program,
    cl_program_binary_type, cl_program_build_info, cl_program_info, cl_uint,
};
use parking_lot::Mutex;

use crate::context::Context;
use crate::device::{CoreDevice, device, device_among, devices_among};
use crate::entry::{creation, status};
use crate::error::{ClError, Result, require};
use crate::handle::{Handle, counted_object};
use crate::info::{Info, query};
use crate::motion;
use crate::pointers::{items, required_list, store, text};
use crate::room::{require_room, require_room_for_program};

pub struct Program {
    pub core: cruller_core::Program,
    pub context: Handle<Context>,
    /// Held during a build that the application did not ask for, and so cannot know to wait for.
    implicit_build: Mutex<()>,
}

counted_object!(Program, InvalidProgram, clRetainProgram, clReleaseProgram);

impl Program {
    pub fn new(context: Handle<Context>, devices: Vec<CoreDevice>, input: Input) -> Self {
        Self {
            core: cruller_core::Program::new(devices, input),
            context,
            implicit_build: Mutex::default(),
        }
    }

    /// Checks that a device has an executable. Other drivers let an application leave out the build
    /// of an executable binary, and some applications do, so it is done here.
    pub fn require_executable(&self) -> Result<()> {
        let _building = self.implicit_build.lock();
        for (device, build) in self.core.devices().iter().zip(self.core.builds()) {
            let kind = build.binary.as_ref().map(|binary| binary.kind);
            if build.status == BuildStatus::None && kind == Some(ProgramKind::Executable) {
                require_room_for_program(self.core.input_weight())?;
                // A failure shows below, and in the build log.
                let _ = self.core.build(&[device], b"");
            }
        }
        require(
            self.core.builds().iter().any(|build| build.loaded.is_some()),
            ClError::InvalidProgramExecutable,
        )
    }

    /// Whether `clGetKernelArgInfo` answers. A build from source has to ask for that.
    pub fn has_arg_info(&self) -> bool {
        let asked = |options: &[u8]| {
            options.split(u8::is_ascii_whitespace).any(|word| word == b"-cl-kernel-arg-info")
        };
        self.core.source().is_none() || self.core.builds().iter().any(|build| asked(&build.options))
    }

    /// The names of the kernels, on the first device that has an executable.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        self.require_executable()?;
        let builds = self.core.builds();
        let kernels = builds
            .iter()
            .filter_map(|build| build.loaded.as_ref())
            .take(1)
            .flat_map(|it| &it.kernels);
        Ok(kernels.map(|kernel| kernel.metadata().signature.name.clone()).collect())
    }

    /// The binary for each device; empty where there is none.
    fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        // Made into a program again, a built-in kernel would lose its checks.
        if self.core.is_built_in() {
            return Ok(vec![Vec::new(); self.core.devices().len()]);
        }
        let builds = self.core.builds();
        require_room_for_program(builds.iter().map(|it| limits::weight(&it.binary)).sum())?;
        let bytes = |binary: &ProgramBinary| binary.to_bytes(Compiler::shared().identity());
        Ok(builds
            .iter()
            .map(|build| build.binary.as_ref().map(bytes).unwrap_or_default())
            .collect())
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateProgramWithSource(
    context: cl_context,
    count: cl_uint,
    strings: *mut *const c_char,
    lengths: *const usize,
    errcode_ret: *mut cl_int,
) -> cl_program {
    let made = creation(|| {
        let context = Handle::<Context>::get(context)?;
        // SAFETY: each list is null or has `count` items.
        let (strings, lengths) =
            unsafe { (required_list(strings, count)?, items(lengths, count as usize)) };
        // SAFETY: a string is null, or has its length, or has none and is terminated.
        let piece = |index: usize| unsafe {
            match lengths.map_or(0, |lengths| lengths[index]) {
                0 => text(strings[index]),
                length => items(strings[index].cast(), length),
            }
        };
        let add = |sum: usize, index| Some(sum.saturating_add(piece(index)?.len()));
        let total = (0..strings.len()).try_fold(0, add).ok_or(ClError::InvalidValue)?;
        context.check_limit(limits::SOURCE, total, ClError::InvalidValue)?;
        require_room(total)?;
        let mut source = Vec::with_capacity(total);
        for piece in (0..strings.len()).filter_map(piece) {
            source.extend_from_slice(piece);
            // A length taken with `sizeof` counts the terminator.
            while source.pop_if(|last| *last == 0).is_some() {}
        }
        let devices = context.devices().to_vec();
        Handle::create(Program::new(context, devices, Input::Source(source)))
    });
    // SAFETY: the pointer is null or writable.
    unsafe { made.report(errcode_ret) }
}

fn read_binary(context: &Context, bytes: Option<&[u8]>) -> Result<ProgramBinary> {
    let bytes = bytes.filter(|bytes| !bytes.is_empty()).ok_or(ClError::InvalidValue)?;
    context.check_limit(limits::BINARY, bytes.len(), ClError::InvalidBinary)?;
    require_room_for_program(bytes.len())?;
    ProgramBinary::from_bytes(bytes, Compiler::shared().identity())
        .inspect_err(|error| log::warn!("{error}"))
        .or(Err(ClError::InvalidBinary))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateProgramWithBinary(
    context: cl_context,
    num_devices: cl_uint,
    devices: *const cl_device_id,
    lengths: *const usize,
    binaries: *mut *const u8,
    binary_status: *mut cl_int,
    errcode_ret: *mut cl_int,
) -> cl_program {
    // SAFETY: each list is null or has `num_devices` items, and each binary has its length.
    let made = creation(|| unsafe {
        let context = Handle::<Context>::get(context)?;
        let devices = required_list(devices, num_devices)?
            .iter()
            .map(|&it| device_among(it, context.devices()))
            .collect::<Result<_>>()?;
        let binaries =
            required_list(binaries, num_devices)?.iter().zip(required_list(lengths, num_devices)?);
        let binaries: Vec<_> =
            binaries.map(|(&start, &length)| read_binary(&context, items(start, length))).collect();
        if !binary_status.is_null() {
            binaries
                .iter()
                .enumerate()
                .for_each(|(index, it)| store(binary_status.add(index), status(it)));
        }
        let input = Input::Binaries(binaries.into_iter().collect::<Result<_>>()?);
        Handle::create(Program::new(context, devices, input))
    });
    // SAFETY: the pointer is null or writable.
    unsafe { made.report(errcode_ret) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateProgramWithBuiltInKernels(
    context: cl_context,
    num_devices: cl_uint,
    devices: *const cl_device_id,
    names: *const c_char,
    errcode_ret: *mut cl_int,
) -> cl_program {
    let made = creation(|| {
        let context = Handle::<Context>::get(context)?;
        // SAFETY: the list is null or has that many devices, and the names are null or terminated.
        let (devices, names) = unsafe { (required_list(devices, num_devices)?, text(names)) };
        let devices = devices_among(devices, context.devices())?;
        let names = names.unwrap_or_default().split(|&byte| byte == b';').map(<[u8]>::trim_ascii);
        let mut names = names.filter(|name| !name.is_empty()).peekable();
        require(
            names.peek().is_some() && names.all(|name| name == motion::KERNEL_NAME.as_bytes()),
            ClError::InvalidValue,
        )?;
        require_room_for_program(motion::SOURCE.len() * devices.len())?;
        let program = Program::new(context, devices, Input::BuiltIn);
        program.core.load_built_in(motion::SOURCE.as_bytes()).or(Err(ClError::OutOfResources))?;
        Handle::create(program)
    });
    // SAFETY: the pointer is null or writable.
    unsafe { made.report(errcode_ret) }
}

query!(clGetProgramInfo(name: cl_program_info) => program_info);

fn program_info(program: cl_program, name: cl_program_info, info: Info) -> Result<()> {
    let program = Handle::<Program>::get(program)?;
    let devices = program.core.devices();
    match name {
        sys::CL_PROGRAM_REFERENCE_COUNT => info.value::<cl_uint>(program.reference_count()),
        sys::CL_PROGRAM_CONTEXT => info.value::<cl_context>(program.context.raw()),
        sys::CL_PROGRAM_NUM_DEVICES => info.value::<cl_uint>(devices.len() as cl_uint),
        sys::CL_PROGRAM_DEVICES => info.list::<cl_device_id>(&program.context.handles_of(devices)),
        sys::CL_PROGRAM_SOURCE => info.text(program.core.source().unwrap_or_default()),
        sys::CL_PROGRAM_IL => info.list::<u8>(program.core.spirv().map_or(&[], SpirV::bytes)),
        sys::CL_PROGRAM_BINARY_SIZES => {
            info.list::<usize>(&program.binaries()?.iter().map(Vec::len).collect::<Vec<_>>())
        }
        sys::CL_PROGRAM_BINARIES => info.scatter(&program.binaries()?),
        sys::CL_PROGRAM_NUM_KERNELS => info.value::<usize>(program.kernel_names()?.len()),
        sys::CL_PROGRAM_KERNEL_NAMES => info.text(program.kernel_names()?.join(";")),
        sys::CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | sys::CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
            program.require_executable().and_then(|()| info.flag(false))
        }
        _ => Err(ClError::InvalidValue),
    }
}

query!(clGetProgramBuildInfo(device: cl_device_id, name: cl_program_build_info) => build_info);

fn build_info(
    program: cl_program,
    handle: cl_device_id,
    name: cl_program_build_info,
    info: Info,
) -> Result<()> {
    let program = Handle::<Program>::get(program)?;
    let build = program.core.build_on(device(handle)?).ok_or(ClError::InvalidDevice)?;
    match name {
        sys::CL_PROGRAM_BUILD_STATUS => info.value::<cl_build_status>(match build.status {
            BuildStatus::None => sys::CL_BUILD_NONE,
            BuildStatus::InProgress => sys::CL_BUILD_IN_PROGRESS,
            BuildStatus::Error => sys::CL_BUILD_ERROR,
            BuildStatus::Success => sys::CL_BUILD_SUCCESS,
        }),
        sys::CL_PROGRAM_BUILD_OPTIONS => info.text(&build.options),
        sys::CL_PROGRAM_BUILD_LOG => info.text(&build.log),
        sys::CL_PROGRAM_BINARY_TYPE => {
            info.value::<cl_program_binary_type>(match build.binary.as_ref().map(|it| it.kind) {
                None => sys::CL_PROGRAM_BINARY_TYPE_NONE,
                Some(ProgramKind::Object) => sys::CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
                Some(ProgramKind::Library) => sys::CL_PROGRAM_BINARY_TYPE_LIBRARY,
                Some(ProgramKind::Executable) => sys::CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
                Some(ProgramKind::Intermediate) => sys::CL_PROGRAM_BINARY_TYPE_INTERMEDIATE,
            })
        }
        sys::CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => info.value::<usize>(
            build.loaded.as_ref().map_or(0, |loaded| loaded.executable.variable_bytes as usize),
        ),
        _ => Err(ClError::InvalidValue),
    }
}
