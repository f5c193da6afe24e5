//! Being a guest in someone else's process, which has its own signals and may fork.

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};
use std::sync::{Arc, Condvar, Mutex, Once};
use std::time::Duration;
use std::{io, ptr, thread};

use cruller_binary::limits;

/// The stack of a thread, and what the C library allocates for it and cannot do without.
const THREAD_BYTES: usize = 4 << 20;

/// How long a thread may take to start. It waits for the dynamic loader's lock, which the caller
/// holds if it is a library's constructor.
const START_TIME: Duration = Duration::from_millis(250);

static GENERATION: AtomicU32 = AtomicU32::new(0);

extern "C" fn after_fork_in_child() {
    GENERATION.fetch_add(1, Ordering::Relaxed);
}

/// A number that changes in the child of a `fork`. Keep it when starting a thread: once it differs,
/// that thread is gone, and any lock that it held stays locked. Makes no system call.
pub fn generation() -> u32 {
    static WATCH: Once = Once::new();
    WATCH.call_once(|| {
        // SAFETY: the handler is async-signal-safe, and libcl.so is never unloaded.
        unsafe { libc::pthread_atfork(None, None, Some(after_fork_in_child)) };
    });
    GENERATION.load(Ordering::Relaxed)
}

/// A value that each process makes for itself, and never drops. There is no lock for a `fork` to
/// leave locked, and a child abandons its parent's value untouched.
pub struct PerProcess<T>(AtomicPtr<(u32, T)>);

impl<T: Send + Sync> PerProcess<T> {
    /// One with no value yet.
    #[expect(clippy::new_without_default, reason = "statics need it to be const")]
    pub const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    /// This process's value. Threads that race may each call `make`, and one value is kept.
    pub fn get<E>(&self, make: impl Fn() -> Result<T, E>) -> Result<&T, E> {
        let generation = generation();
        loop {
            let current = self.0.load(Ordering::Acquire);
            // SAFETY: the pointer is null or a leaked box.
            if let Some((_, value)) = unsafe { current.as_ref() }.filter(|it| it.0 == generation) {
                return Ok(value);
            }
            let new = Box::into_raw(Box::new((generation, make()?)));
            if self.0.compare_exchange(current, new, Ordering::AcqRel, Ordering::Relaxed).is_err() {
                // SAFETY: it was never published.
                drop(unsafe { Box::from_raw(new) });
            }
        }
    }
}

/// The process's soft limit on a resource.
pub(crate) fn limit(resource: libc::__rlimit_resource_t) -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `limit` is live. A failure leaves it as it is.
    unsafe { libc::getrlimit(resource, &mut limit) };
    limit.rlim_cur
}

/// Starts a detached thread that takes none of the application's signals, apart from its own
/// faults.
///
/// Let it sleep on the standard library's locks. parking_lot lists sleepers in a global table,
/// which in a forked child would point into the stacks of threads that are gone.
pub fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<()> {
    if !limits::has_room(THREAD_BYTES) {
        return Err(io::ErrorKind::OutOfMemory.into());
    }
    let running = Arc::new((Mutex::new(false), Condvar::new()));
    let signal = Arc::clone(&running);
    let body = move || {
        _ = signal.0.lock().map(|mut is_running| *is_running = true);
        signal.1.notify_one();
        body();
    };
    let (mut blocked, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: `sigfillset` initialises one set and `pthread_sigmask` the other.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP] {
            libc::sigdelset(blocked.as_mut_ptr(), fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, blocked.as_ptr(), before.as_mut_ptr());
    }
    let started = thread::Builder::new().name(name.to_owned()).spawn(body);
    // SAFETY: `before` was filled above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut()) };
    started?;
    // The C library ends the process if a new thread finds no memory for its own variables. So the
    // caller waits, and cannot use up the room first.
    if let Ok(is_running) = running.0.lock() {
        _ = running.1.wait_timeout_while(is_running, START_TIME, |is_running| !*is_running);
    }
    Ok(())
}
