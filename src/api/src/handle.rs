//! Handles.
//!
//! A handle is the address of a slot in a pool that is never freed. A slot always starts with the
//! dispatch pointer, which the ICD loader reads before it calls us, and a freed slot is reused
//! late. So a stale handle gets an error, as does any address that is not a slot.
//!
//! An object keeps its slot while the application holds a reference or another object holds a
//! [`Handle`], since a query can then give the handle out again.
//!
//! A forked child needs the pool, and the slots of the platform and the devices. So a `fork` takes
//! every lock first. They are the standard library's, which a child can release.

use std::any::Any;
use std::cell::Cell;
use std::collections::VecDeque;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use cruller_binary::limits;
use opencl_sys::cl_icd::cl_icd_dispatch;

use crate::dispatch::DISPATCH;
use crate::error::{ClError, Result};

/// The slots in the first chunk. Each later one has twice as many as the one before.
const FIRST_CHUNK: usize = 256;
/// The slots that are freed after a slot, before that is reused.
const QUARANTINE: usize = 4096;

static CHUNKS: [OnceLock<Box<[Slot]>>; 24] = [const { OnceLock::new() }; 24];
static POOL: Mutex<Pool> = Mutex::new(Pool { chunks: 0, unused: &[], freed: VecDeque::new() });

/// A type of OpenCL object.
pub trait Object: Any + Send + Sync {
    /// The error for a handle that is not one.
    const INVALID: ClError;
}

#[repr(C)]
struct Slot {
    dispatch: &'static cl_icd_dispatch,
    tenant: Mutex<Tenant>,
}

#[derive(Default)]
struct Tenant {
    object: Option<Weak<dyn Any + Send + Sync>>,
    /// The application's references.
    count: u32,
    /// Keeps the object while `count` is not 0.
    owner: Option<Arc<dyn Any + Send + Sync>>,
}

struct Pool {
    chunks: usize,
    unused: &'static [Slot],
    freed: VecDeque<&'static Slot>,
}

impl Pool {
    fn take(&mut self) -> Option<&'static Slot> {
        if self.freed.len() > QUARANTINE {
            return self.freed.pop_front();
        }
        if self.unused.is_empty() {
            let size = FIRST_CHUNK << self.chunks;
            limits::has_room(2 * size * size_of::<Slot>()).then_some(())?;
            // Releasing a handle then takes no memory.
            self.freed.try_reserve_exact(2 * size - self.freed.len()).ok()?;
            let empty = |_| Slot { dispatch: &DISPATCH, tenant: Mutex::default() };
            let slots: Vec<_> = (0..size).map(empty).collect();
            self.unused = CHUNKS.get(self.chunks)?.get_or_init(|| slots.into());
            self.chunks += 1;
        }
        self.unused.split_off_first()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

thread_local! {
    /// It has no destructor, since noting one takes memory.
    static HELD_OVER_FORK: Cell<Option<ManuallyDrop<AllLocks>>> = const { Cell::new(None) };
}

type AllLocks = (MutexGuard<'static, Pool>, Vec<MutexGuard<'static, Tenant>>);

extern "C" fn before_fork() {
    let (pool, mut tenants) = (lock(&POOL), Vec::new());
    for chunk in CHUNKS.iter().map_while(OnceLock::get) {
        if tenants.try_reserve(chunk.len()).is_ok() {
            tenants.extend(chunk.iter().map(|slot| lock(&slot.tenant)));
        }
    }
    HELD_OVER_FORK.set(Some(ManuallyDrop::new((pool, tenants))));
}

extern "C" fn after_fork() {
    drop(HELD_OVER_FORK.take().map(ManuallyDrop::into_inner));
}

/// Keeps handles usable in the child of any later `fork`. Call it once.
pub fn watch_for_fork() {
    // SAFETY: the handlers may run on any thread, and libcl.so is never unloaded.
    unsafe { libc::pthread_atfork(Some(before_fork), Some(after_fork), Some(after_fork)) };
}

fn find_slot(raw: *mut c_void) -> Option<&'static Slot> {
    let slot = CHUNKS.iter().map_while(OnceLock::get).find_map(|chunk| {
        chunk.get(raw.addr().checked_sub(chunk.as_ptr().addr())? / size_of::<Slot>())
    })?;
    ptr::addr_eq(slot, raw).then_some(slot)
}

struct Resident<T> {
    slot: &'static Slot,
    value: T,
}

impl<T> Drop for Resident<T> {
    fn drop(&mut self) {
        lock(&self.slot.tenant).object = None;
        lock(&POOL).freed.push_back(self.slot);
    }
}

/// An object that has a handle. This is not one of the application's references.
pub struct Handle<T>(Arc<Resident<T>>);

impl<T: Object> Handle<T> {
    /// Gives `value` a handle.
    pub fn new(value: T) -> Result<Self> {
        let slot = lock(&POOL).take().ok_or(ClError::OutOfHostMemory)?;
        let resident = Arc::new(Resident { slot, value });
        lock(&slot.tenant).object = Some(Arc::downgrade(&resident) as _);
        Ok(Self(resident))
    }

    /// Gives `value` a handle, and the application its first reference.
    pub fn create(value: T) -> Result<*mut c_void> {
        Self::new(value)?.retain()
    }

    /// The object that `raw` names.
    pub fn get(raw: *mut c_void) -> Result<Self> {
        let object = find_slot(raw).and_then(|slot| lock(&slot.tenant).object.as_ref()?.upgrade());
        object.and_then(|object| object.downcast().ok()).map(Self).ok_or(T::INVALID)
    }

    /// The handle.
    pub fn raw(&self) -> *mut c_void {
        ptr::from_ref(self.0.slot).cast_mut().cast()
    }

    /// Gives the application a reference.
    pub fn retain(&self) -> Result<*mut c_void> {
        let mut tenant = lock(&self.0.slot.tenant);
        tenant.count = tenant.count.checked_add(1).ok_or(ClError::OutOfResources)?;
        tenant.owner.get_or_insert_with(|| self.0.clone());
        Ok(self.raw())
    }

    /// Takes back one of the application's references.
    pub fn release(&self) -> Result<()> {
        let mut tenant = lock(&self.0.slot.tenant);
        tenant.count = tenant.count.checked_sub(1).ok_or(T::INVALID)?;
        if tenant.count == 0 {
            // `self` keeps the object, so nothing is destroyed under the lock.
            tenant.owner = None;
        }
        Ok(())
    }

    /// The answer to `CL_*_REFERENCE_COUNT`: the application's references and other objects', but
    /// not this one.
    pub fn reference_count(&self) -> u32 {
        let tenant = lock(&self.0.slot.tenant);
        let others = Arc::strong_count(&self.0) - 1 - usize::from(tenant.owner.is_some());
        tenant.count.saturating_add(others as u32)
    }
}

/// Names an object without keeping it alive.
pub struct WeakHandle<T>(Weak<Resident<T>>);

impl<T> Handle<T> {
    pub fn downgrade(&self) -> WeakHandle<T> {
        WeakHandle(Arc::downgrade(&self.0))
    }
}

impl<T> WeakHandle<T> {
    pub fn upgrade(&self) -> Option<Handle<T>> {
        self.0.upgrade().map(Handle)
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> PartialEq for Handle<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T> Deref for Handle<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.value
    }
}

/// Makes a type an [`Object`], with the entry points that retain and release it.
macro_rules! counted_object {
    ($type:ty, $invalid:ident, $retain:ident, $release:ident) => {
        impl $crate::handle::Object for $type {
            const INVALID: $crate::error::ClError = $crate::error::ClError::$invalid;
        }

        #[unsafe(no_mangle)]
        pub extern "C" fn $retain(handle: *mut std::ffi::c_void) -> opencl_sys::cl_int {
            $crate::entry::entry(|| {
                $crate::handle::Handle::<$type>::get(handle)?.retain().map(drop)
            })
        }

        #[unsafe(no_mangle)]
        pub extern "C" fn $release(handle: *mut std::ffi::c_void) -> opencl_sys::cl_int {
            $crate::entry::entry(|| $crate::handle::Handle::<$type>::get(handle)?.release())
        }
    };
}

pub(crate) use counted_object;
