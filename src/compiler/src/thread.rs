//! The threads that the compiler runs on. Their stacks are deep, since clang and most passes
//! recurse as far as a program nests, and a panic on one is an error.

use std::cell::Cell;
use std::num::NonZero;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, Once, PoisonError};
use std::thread;

use cruller_ir::CompileError;

/// Only the pages that are touched take memory.
const STACK_BYTES: usize = 256 << 20;

thread_local! {
    static LAST_PANIC: Cell<String> = const { Cell::new(String::new()) };
}

fn builder() -> thread::Builder {
    thread::Builder::new().name("cruller-compile".into()).stack_size(STACK_BYTES)
}

fn catch<T>(work: impl FnOnce() -> T) -> Result<T, CompileError> {
    // This library has its own copy of the standard library, so no other code's hook is replaced.
    static QUIETEN: Once = Once::new();
    QUIETEN.call_once(|| panic::set_hook(Box::new(|info| LAST_PANIC.set(info.to_string()))));
    panic::catch_unwind(AssertUnwindSafe(work))
        .map_err(|_| CompileError::Internal(LAST_PANIC.take()))
}

/// Runs `work` on a thread of the compiler's.
pub fn guarded<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, CompileError> {
    thread::scope(|scope| {
        let cannot_start =
            |error| CompileError::Internal(format!("cannot start a thread: {error}"));
        let handle = builder().spawn_scoped(scope, || catch(work)).map_err(cannot_start)?;
        handle.join().expect("panics are caught")
    })
}

/// Maps `items` on the calling thread, and on as many more as there are cores to spare.
pub fn map<T: Send, U: Send>(
    items: Vec<T>,
    work: impl Fn(T) -> Result<U, CompileError> + Sync,
) -> Vec<Result<U, CompileError>> {
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(items.len());
    let queue = Mutex::new(items.into_iter().enumerate());
    let take = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let drain = || -> Vec<_> {
        let each = |(index, item)| (index, catch(|| work(item)).flatten());
        std::iter::from_fn(take).map(each).collect()
    };
    let mut results = thread::scope(|scope| {
        // If a helper cannot start, the others do its share.
        let helpers: Vec<_> =
            (1..threads).flat_map(|_| builder().spawn_scoped(scope, drain)).collect();
        let mut results = drain();
        results.extend(helpers.into_iter().flat_map(|it| it.join().expect("panics are caught")));
        results
    });
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
