//! What buffers and images have in common.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use cruller_core::driver::{self, ImageLayout};
use cruller_core::{Command, Contents, Mapped, MemObject, Pitches};
use opencl_sys::{
    self as sys, cl_command_queue, cl_context, cl_event, cl_int, cl_mem, cl_mem_flags, cl_mem_info,
    cl_mem_migration_flags, cl_mem_object_type, cl_mem_properties, cl_uint,
};

use crate::context::Context;
use crate::enqueue::{Direction, Enqueue};
use crate::entry::entry;
use crate::error::{ClError, Result, require};
use crate::external::{self, Import, Sharing};
use crate::handle::{Handle, counted_object};
use crate::image::image_type;
use crate::info::{Info, query};
use crate::pointers::{Notify, Opaque, Properties, bind, required_list};
use crate::va_api::{self, Plane};

pub const KERNEL_ACCESS: cl_mem_flags =
    sys::CL_MEM_READ_WRITE | sys::CL_MEM_WRITE_ONLY | sys::CL_MEM_READ_ONLY;
const NO_ACCESS: cl_mem_flags = sys::CL_MEM_NO_ACCESS_INTEL as cl_mem_flags;
const DEVICE_ACCESS: cl_mem_flags = KERNEL_ACCESS | NO_ACCESS;
/// Objects that are made from one with this flag may allow what it does not.
const UNRESTRICTED: cl_mem_flags = sys::CL_MEM_ACCESS_FLAGS_UNRESTRICTED_INTEL as cl_mem_flags;
const HOST_ACCESS: cl_mem_flags =
    sys::CL_MEM_HOST_WRITE_ONLY | sys::CL_MEM_HOST_READ_ONLY | sys::CL_MEM_HOST_NO_ACCESS;
const HOST_POINTER: cl_mem_flags =
    sys::CL_MEM_USE_HOST_PTR | sys::CL_MEM_ALLOC_HOST_PTR | sys::CL_MEM_COPY_HOST_PTR;

/// A valid set of `CL_MEM_*` flags.
#[derive(Clone, Copy)]
pub struct MemFlags(cl_mem_flags);

impl MemFlags {
    pub fn new(bits: cl_mem_flags) -> Result<Self> {
        let one_of = |set: cl_mem_flags| (bits & set).count_ones() <= 1;
        let valid = bits & !(DEVICE_ACCESS | HOST_ACCESS | HOST_POINTER | UNRESTRICTED) == 0
            && one_of(DEVICE_ACCESS)
            && one_of(HOST_ACCESS)
            && (bits & sys::CL_MEM_USE_HOST_PTR == 0 || one_of(HOST_POINTER));
        require(valid, ClError::InvalidValue).and(Ok(Self(bits)))
    }

    /// The flags of an object that is made from part of one with the flags `parent`. It may allow
    /// less than its parent, and inherits what it does not set.
    pub fn within(self, parent: Self) -> Result<Self> {
        let parent = if parent.has(UNRESTRICTED) { Self(parent.0 & HOST_POINTER) } else { parent };
        let inherited = [DEVICE_ACCESS, HOST_ACCESS].map(|set| if self.has(set) { 0 } else { set });
        let flags = Self(self.0 | parent.0 & (inherited[0] | inherited[1] | HOST_POINTER));
        let narrows = [Direction::Read, Direction::Write].into_iter().all(|direction| {
            (parent.kernel_may(direction) || !flags.kernel_may(direction))
                && (parent.host_may(direction) || !flags.host_may(direction))
        });
        require(narrows && !self.has(HOST_POINTER), ClError::InvalidValue).and(Ok(flags))
    }

    fn has(self, any: cl_mem_flags) -> bool {
        self.0 & any != 0
    }

    pub fn has_host_memory(self) -> bool {
        self.has(HOST_POINTER)
    }

    pub fn bars_host(self) -> bool {
        self.has(sys::CL_MEM_HOST_NO_ACCESS)
    }

    pub fn kernel_may(self, direction: Direction) -> bool {
        !self.has(match direction {
            Direction::Read => NO_ACCESS | sys::CL_MEM_WRITE_ONLY,
            Direction::Write => NO_ACCESS | sys::CL_MEM_READ_ONLY,
        })
    }

    fn host_may(self, direction: Direction) -> bool {
        !self.has(match direction {
            Direction::Read => sys::CL_MEM_HOST_NO_ACCESS | sys::CL_MEM_HOST_WRITE_ONLY,
            Direction::Write => sys::CL_MEM_HOST_NO_ACCESS | sys::CL_MEM_HOST_READ_ONLY,
        })
    }

    pub fn check_host_access(self, direction: Direction) -> Result<()> {
        require(self.host_may(direction), ClError::InvalidOperation)
    }

    /// What a new object with these flags holds, given the application's pointer and its pitches.
    pub fn contents(self, host_ptr: *mut c_void, pitches: Pitches) -> Result<Contents> {
        match NonNull::new(host_ptr.cast()).map(|address| Mapped { address, pitches }) {
            Some(host) if self.has(sys::CL_MEM_USE_HOST_PTR) => Ok(Contents::Use(host)),
            Some(host) if self.has(sys::CL_MEM_COPY_HOST_PTR) => Ok(Contents::Copy(host)),
            None if !self.has(sys::CL_MEM_USE_HOST_PTR | sys::CL_MEM_COPY_HOST_PTR) => {
                Ok(Contents::Undefined)
            }
            _ => Err(ClError::InvalidHostPtr),
        }
    }
}

/// A buffer, an image or a pipe.
pub struct Mem {
    pub core: Arc<MemObject>,
    pub parent: Option<Handle<Mem>>,
    pub context: Handle<Context>,
    pub flags: MemFlags,
    pub sharing: Option<Sharing>,
    /// The application's memory, with `CL_MEM_USE_HOST_PTR`.
    host_ptr: Option<Opaque>,
    properties: Properties<cl_mem_properties>,
}

counted_object!(Mem, InvalidMemObject, clRetainMemObject, clReleaseMemObject);

/// The arguments that every call that makes a buffer or an image has.
pub struct NewMem {
    pub context: Handle<Context>,
    pub flags: MemFlags,
    pub host_ptr: *mut c_void,
    /// The memory that its properties name.
    pub import: Option<Import>,
    properties: Properties<cl_mem_properties>,
}

impl NewMem {
    /// # Safety
    ///
    /// `properties` is null or terminated.
    pub unsafe fn new(
        context: cl_context,
        properties: *const cl_mem_properties,
        flags: cl_mem_flags,
        host_ptr: *mut c_void,
    ) -> Result<Self> {
        let context = Handle::<Context>::get(context)?;
        // SAFETY: passed on from the caller.
        let (properties, import) = unsafe { external::read_properties(&context, properties) }?;
        Ok(Self { context, flags: MemFlags::new(flags)?, host_ptr, import, properties })
    }

    /// Hands out an object with memory of its own.
    pub fn create(self, core: driver::Result<MemObject>) -> Result<cl_mem> {
        let core = core.map_err(|error| ClError::MemObjectAllocationFailure.for_driver(&error))?;
        self.create_sharing(core, None)
    }

    /// The same, where the memory may be another API's.
    pub fn create_sharing(self, core: MemObject, sharing: Option<Sharing>) -> Result<cl_mem> {
        let (core, Self { context, flags, host_ptr, properties, .. }) = (Arc::new(core), self);
        let host_ptr = flags.has(sys::CL_MEM_USE_HOST_PTR).then(|| Opaque::new(host_ptr));
        Handle::create(Mem { core, parent: None, context, flags, sharing, host_ptr, properties })
    }

    /// Hands out an object that is made from part of `parent`.
    pub fn create_within(self, parent: Handle<Mem>, core: MemObject) -> Result<cl_mem> {
        let offset = core.offset() - parent.core.offset();
        let in_place = |start: Opaque| start.get().wrapping_byte_add(offset);
        let host_ptr =
            core.mirror_address().map(|it| it.as_ptr().cast()).or(parent.host_ptr.map(in_place));
        Handle::create(Mem {
            core: Arc::new(core),
            flags: self.flags.within(parent.flags)?,
            host_ptr: host_ptr.map(Opaque::new),
            parent: Some(parent),
            sharing: None,
            context: self.context,
            properties: self.properties,
        })
    }
}

impl Mem {
    pub fn is_buffer(&self) -> bool {
        self.core.layout().is_none() && self.core.pipe().is_none()
    }

    /// The application's memory with `CL_MEM_USE_HOST_PTR`, and otherwise null.
    pub fn host_address(&self) -> *mut c_void {
        self.host_ptr.map_or(ptr::null_mut(), Opaque::get)
    }

    /// Its layout, if it is an image.
    pub fn layout(&self) -> Result<&ImageLayout> {
        self.core.layout().ok_or(ClError::InvalidMemObject)
    }
}

query!(clGetMemObjectInfo(name: cl_mem_info) => mem_info);

fn mem_info(mem: cl_mem, name: cl_mem_info, info: Info) -> Result<()> {
    let mem = Handle::<Mem>::get(mem)?;
    match name {
        sys::CL_MEM_TYPE if mem.core.pipe().is_some() => {
            info.value::<cl_mem_object_type>(sys::CL_MEM_OBJECT_PIPE)
        }
        sys::CL_MEM_TYPE => info.value::<cl_mem_object_type>(
            mem.layout().map_or(sys::CL_MEM_OBJECT_BUFFER, |layout| image_type(layout.dim)),
        ),
        sys::CL_MEM_FLAGS => info.value::<cl_mem_flags>(mem.flags.0),
        sys::CL_MEM_SIZE => info.value::<usize>(mem.core.size()),
        sys::CL_MEM_HOST_PTR => info.value::<*mut c_void>(mem.host_address()),
        sys::CL_MEM_MAP_COUNT => info.value::<cl_uint>(mem.core.map_count() as cl_uint),
        sys::CL_MEM_REFERENCE_COUNT => info.value::<cl_uint>(mem.reference_count()),
        sys::CL_MEM_CONTEXT => info.value::<cl_context>(mem.context.raw()),
        sys::CL_MEM_ASSOCIATED_MEMOBJECT => {
            info.value::<cl_mem>(mem.parent.as_ref().map_or(ptr::null_mut(), Handle::raw))
        }
        sys::CL_MEM_OFFSET => {
            let parent = mem.parent.as_ref().filter(|_| mem.is_buffer());
            info.value::<usize>(parent.map_or(0, |it| mem.core.offset() - it.core.offset()))
        }
        sys::CL_MEM_USES_SVM_POINTER => {
            info.flag(mem.is_buffer() && mem.context.svm.find(mem.host_address().addr()).is_some())
        }
        va_api::MEM_SURFACE => info.value::<*mut c_void>(Plane::of(&mem)?.surface_address.get()),
        sys::CL_MEM_PROPERTIES => info.list::<cl_mem_properties>(mem.properties.as_slice()),
        _ => Err(ClError::InvalidValue),
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clSetMemObjectDestructorCallback(
    mem: cl_mem,
    notify: Notify,
    user_data: *mut c_void,
) -> cl_int {
    // SAFETY: the application gave the callback for this.
    let callback = unsafe { bind(notify, mem, user_data) };
    entry(|| {
        Handle::<Mem>::get(mem)?.core.on_destruction(callback.ok_or(ClError::InvalidValue)?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueUnmapMemObject(
    queue: cl_command_queue,
    mem: cl_mem,
    mapped_ptr: *mut c_void,
    num_events: cl_uint,
    events: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    entry(|| {
        // SAFETY: the application's pointers are as the specification says.
        let call = unsafe {
            Enqueue::new(sys::CL_COMMAND_UNMAP_MEM_OBJECT, queue, num_events, events, event)
        }?;
        let mem = call.mem(mem)?;
        let work = mem.core.unmap(mapped_ptr.cast()).ok_or(ClError::InvalidValue)?;
        call.submit(Command::new(work, &[&mem.core]))
    })
}

pub fn check_migration_flags(flags: cl_mem_migration_flags) -> Result<()> {
    let known = sys::CL_MIGRATE_MEM_OBJECT_HOST | sys::CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    require(flags & !known == 0, ClError::InvalidValue)
}

/// Every device of a context sees the same bytes, so nothing has to move.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueMigrateMemObjects(
    queue: cl_command_queue,
    num_mem_objects: cl_uint,
    mem_objects: *const cl_mem,
    flags: cl_mem_migration_flags,
    num_events: cl_uint,
    events: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    entry(|| {
        // SAFETY: the application's pointers are as the specification says.
        let (call, objects) = unsafe {
            (
                Enqueue::new(
                    sys::CL_COMMAND_MIGRATE_MEM_OBJECTS,
                    queue,
                    num_events,
                    events,
                    event,
                )?,
                required_list(mem_objects, num_mem_objects)?,
            )
        };
        objects.iter().try_for_each(|&mem| call.mem(mem).map(drop))?;
        check_migration_flags(flags)?;
        call.submit_nothing()
    })
}
