//! Programs, kernels and launches.

use std::env;
use std::ffi::{CStr, CString};
use std::ptr::{null, null_mut};

use bytemuck::Pod;
use opencl_sys as sys;

use crate::raw::{self, Owned, check, create, try_create};
use crate::{Buffer, Image, Sampler, Session, device, offline};

/// A program.
pub struct Program {
    session: Session,
    handle: Owned,
}

/// A failed build.
#[derive(Debug)]
pub struct BuildError {
    /// What `clBuildProgram` returned.
    pub status: sys::cl_int,
    /// The build log.
    pub log: String,
}

/// A kernel.
pub struct Kernel {
    session: Session,
    handle: Owned,
}

/// A `local` pointer argument with this many bytes.
pub struct Local(pub usize);

/// Something that a kernel takes: plain data, a [`Buffer`], [`Image`], [`Sampler`] or [`Local`].
pub trait Arg {
    /// Makes it argument `index` of `kernel`, and returns the status.
    fn set(&self, kernel: &Kernel, index: u32) -> sys::cl_int;
}

impl<T: Pod> Arg for T {
    fn set(&self, kernel: &Kernel, index: u32) -> sys::cl_int {
        // SAFETY: the value has the size stated.
        unsafe {
            sys::clSetKernelArg(kernel.raw(), index, size_of::<T>(), (&raw const *self).cast())
        }
    }
}

impl Arg for Local {
    fn set(&self, kernel: &Kernel, index: u32) -> sys::cl_int {
        // SAFETY: no value is passed.
        unsafe { sys::clSetKernelArg(kernel.raw(), index, self.0, null()) }
    }
}

impl<T: Pod> Arg for Buffer<T> {
    fn set(&self, kernel: &Kernel, index: u32) -> sys::cl_int {
        self.raw().expose_provenance().set(kernel, index)
    }
}

impl<T: Pod> Arg for Image<T> {
    fn set(&self, kernel: &Kernel, index: u32) -> sys::cl_int {
        self.raw().expose_provenance().set(kernel, index)
    }
}

impl Arg for Sampler {
    fn set(&self, kernel: &Kernel, index: u32) -> sys::cl_int {
        self.raw().expose_provenance().set(kernel, index)
    }
}

impl Session {
    /// A program that is not built yet.
    #[track_caller]
    pub fn source(&self, source: impl AsRef<[u8]>) -> Program {
        let (text, length) = (source.as_ref().as_ptr().cast(), source.as_ref().len());
        // SAFETY: there is one string, of the length stated.
        unsafe {
            self.adopt(create(|e| {
                sys::clCreateProgramWithSource(self.context(), 1, &text, &length, e)
            }))
        }
    }

    /// A program from SPIR-V that is not built yet, or the error.
    pub fn il(&self, module: &[u8]) -> Result<Program, sys::cl_int> {
        let (start, length) = (module.as_ptr().cast(), module.len());
        // SAFETY: the module has the length stated.
        unsafe {
            try_create(|e| sys::clCreateProgramWithIL(self.context(), start, length, e))
                .map(|program| self.adopt(program))
        }
    }

    /// A program from a binary or SPIR that is not built yet, or the error.
    pub fn binary(&self, bytes: &[u8]) -> Result<Program, sys::cl_int> {
        let (context, start, length) = (self.context(), bytes.as_ptr(), bytes.len());
        // SAFETY: there is one device and one binary, of the length stated.
        unsafe {
            try_create(|e| {
                sys::clCreateProgramWithBinary(
                    context,
                    1,
                    &device(),
                    &length,
                    &start,
                    null_mut(),
                    e,
                )
            })
            .map(|program| self.adopt(program))
        }
    }

    /// Links programs. A link that fails may still give a program, for its log.
    pub fn link(&self, inputs: &[&Program], options: &str) -> (Option<Program>, sys::cl_int) {
        let options = CString::new(options).expect("options hold no NUL");
        let inputs: Vec<_> = inputs.iter().map(|input| input.raw()).collect();
        let mut status = sys::cl_int::MAX;
        // SAFETY: the options are terminated, and the list has the length stated.
        unsafe {
            let program = sys::clLinkProgram(
                self.context(),
                0,
                null(),
                options.as_ptr(),
                inputs.len() as u32,
                inputs.as_ptr(),
                None,
                null_mut(),
                &raw mut status,
            );
            ((!program.is_null()).then(|| self.adopt(program)), status)
        }
    }

    /// Takes over a reference to `program`.
    ///
    /// # Safety
    ///
    /// It is a live program of this context.
    pub unsafe fn adopt(&self, program: sys::cl_program) -> Program {
        // SAFETY: the caller says that it is a program.
        let handle = unsafe { Owned::new(program, sys::clReleaseProgram) };
        Program { session: self.clone(), handle }
    }

    /// Builds a program, and panics with the log if that fails.
    #[track_caller]
    pub fn build(&self, source: impl AsRef<[u8]>, options: &str) -> Program {
        let program = match env::var("CRULLER_TEST_FORM").as_deref() {
            Ok("spirv") => self.il(&offline::spirv(source, options)).expect("SPIR-V is taken"),
            Ok("spir") => self.binary(&offline::bitcode(source, options)).expect("SPIR is taken"),
            Ok(form) => panic!("CRULLER_TEST_FORM is '{form}', not spirv or spir"),
            Err(_) => self.source(source),
        };
        match program.build(options) {
            Ok(()) => program,
            Err(BuildError { status, log }) => panic!("the build failed with {status}:\n{log}"),
        }
    }

    /// Builds a program.
    pub fn try_build(
        &self,
        source: impl AsRef<[u8]>,
        options: &str,
    ) -> Result<Program, BuildError> {
        let program = self.source(source);
        program.build(options).map(|()| program)
    }
}

impl Program {
    /// Its handle.
    pub fn raw(&self) -> sys::cl_program {
        self.handle.raw()
    }

    /// Builds it.
    pub fn build(&self, options: &str) -> Result<(), BuildError> {
        let options = CString::new(options).expect("options hold no NUL");
        // SAFETY: the options are terminated, and there is no device list or callback.
        match unsafe {
            sys::clBuildProgram(self.raw(), 0, null(), options.as_ptr(), None, null_mut())
        } {
            sys::CL_SUCCESS => Ok(()),
            status => Err(BuildError { status, log: self.log() }),
        }
    }

    /// Compiles it with some embedded headers, and returns the status.
    pub fn compile(&self, options: &str, headers: &[(&CStr, &Self)]) -> sys::cl_int {
        let options = CString::new(options).expect("options hold no NUL");
        let (names, programs): (Vec<_>, Vec<_>) =
            headers.iter().map(|(name, header)| (name.as_ptr(), header.raw())).unzip();
        let (names, programs) =
            if headers.is_empty() { (null(), null()) } else { (names.as_ptr(), programs.as_ptr()) };
        // SAFETY: the strings are terminated, and both lists have the length stated.
        unsafe {
            sys::clCompileProgram(
                self.raw(),
                0,
                null(),
                options.as_ptr(),
                headers.len() as u32,
                programs,
                names,
                None,
                null_mut(),
            )
        }
    }

    /// Sets a specialisation constant, and returns the status.
    pub fn specialise<T: Pod>(&self, id: u32, value: &T) -> sys::cl_int {
        let start = (&raw const *value).cast();
        // SAFETY: the value has the size stated.
        unsafe { sys::clSetProgramSpecializationConstant(self.raw(), id, size_of::<T>(), start) }
    }

    /// Its binary.
    #[track_caller]
    pub fn binary(&self) -> Vec<u8> {
        // SAFETY: `value` passes a buffer of the size that it states.
        let length = raw::value(|n, p, size| unsafe {
            sys::clGetProgramInfo(self.raw(), sys::CL_PROGRAM_BINARY_SIZES, n, p, size)
        });
        let mut bytes = vec![0; length];
        let mut list = [bytes.as_mut_ptr()];
        let (size, list) = (size_of_val(&list), list.as_mut_ptr().cast());
        // SAFETY: the list has room for the one device's binary.
        check(unsafe {
            sys::clGetProgramInfo(self.raw(), sys::CL_PROGRAM_BINARIES, size, list, null_mut())
        });
        bytes
    }

    /// Its build log.
    pub fn log(&self) -> String {
        // SAFETY: `text` passes a buffer of the size that it states.
        raw::text(|n, p, size| unsafe {
            sys::clGetProgramBuildInfo(self.raw(), device(), sys::CL_PROGRAM_BUILD_LOG, n, p, size)
        })
    }

    /// Its kernel called `name`.
    #[track_caller]
    pub fn kernel(&self, name: &str) -> Kernel {
        let name = CString::new(name).expect("a name holds no NUL");
        // SAFETY: the name is terminated.
        let handle = unsafe {
            let kernel = create(|e| sys::clCreateKernel(self.raw(), name.as_ptr(), e));
            Owned::new(kernel, sys::clReleaseKernel)
        };
        Kernel { session: self.session.clone(), handle }
    }
}

impl Kernel {
    /// Its handle.
    pub fn raw(&self) -> sys::cl_kernel {
        self.handle.raw()
    }

    /// Sets the arguments from the first on.
    #[track_caller]
    pub fn set_args(&self, args: &[&dyn Arg]) -> &Self {
        for (index, arg) in (0..).zip(args) {
            assert_eq!(arg.set(self, index), sys::CL_SUCCESS, "argument {index} was refused");
        }
        self
    }

    /// Enqueues it without waiting, and returns the status.
    pub fn enqueue(
        &self,
        offset: Option<&[usize]>,
        global: &[usize],
        local: Option<&[usize]>,
    ) -> sys::cl_int {
        let [offset, local] = [offset, local].map(|sizes| {
            sizes.map_or(null(), |sizes| {
                assert_eq!(sizes.len(), global.len());
                sizes.as_ptr()
            })
        });
        let (queue, axes) = (self.session.queue(), global.len() as u32);
        // SAFETY: each array has `axes` numbers. The test vouches for what its kernel does.
        unsafe {
            sys::clEnqueueNDRangeKernel(
                queue,
                self.raw(),
                axes,
                offset,
                global.as_ptr(),
                local,
                0,
                null(),
                null_mut(),
            )
        }
    }

    /// Sets the arguments, runs it, and waits.
    #[track_caller]
    pub fn run(&self, args: &[&dyn Arg], global: &[usize], local: Option<&[usize]>) {
        check(self.set_args(args).enqueue(None, global, local));
        self.session.finish();
    }

    /// The most work-items in one of its groups.
    pub fn max_group_size(&self) -> usize {
        // SAFETY: `value` passes a buffer of the size that it states.
        raw::value(|n, p, size| unsafe {
            sys::clGetKernelWorkGroupInfo(
                self.raw(),
                device(),
                sys::CL_KERNEL_WORK_GROUP_SIZE,
                n,
                p,
                size,
            )
        })
    }
}
