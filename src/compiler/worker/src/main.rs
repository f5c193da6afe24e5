//! The process that keeps the compiler out of the application.
//!
//! Its standard input is a socket to the driver, on which it answers requests one at a time. It
//! leaves when the driver hangs up, even in the middle of a job, or when it has been idle for a
//! while. What it prints reaches a build log only if it dies.

use std::ffi::c_int;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, ptr, thread};

use cruller_compiler_table::{Files, Library, wire};

/// How long an idle worker stays.
const IDLE: Duration = Duration::from_secs(5);

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("cruller-worker: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> io::Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket.local_addr().map_err(|_| io::Error::other("only Cruller's driver runs this program"))?;
    let files = Files::beside_caller();
    // Requests name the application's directory, and a busy one could not be unmounted.
    env::set_current_dir("/")?;

    // The driver waits for this process to exit, and keeps no child: see its `process` module.
    if fork()?.is_some() {
        return Ok(());
    }
    match fork()? {
        Some(compiler) => report_death(compiler),
        None => serve(&socket, &files),
    }
}

/// The child's id in the parent, and `None` in the child.
fn fork() -> io::Result<Option<libc::pid_t>> {
    // SAFETY: this process has one thread so far.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => Ok(None),
        child => Ok(Some(child)),
    }
}

/// Waits for the compiler, and says what killed it. The socket stays open until then, so the
/// driver sees the words by the time that it sees the end of the stream.
fn report_death(compiler: libc::pid_t) -> io::Result<()> {
    let mut status: c_int = 0;
    // SAFETY: `status` is live for the call.
    if unsafe { libc::waitpid(compiler, &mut status, 0) } < 0 {
        return Err(io::Error::last_os_error());
    }
    let status: std::process::ExitStatus = std::os::unix::process::ExitStatusExt::from_raw(status);
    if status.success() { Ok(()) } else { Err(io::Error::other(format!("ended by {status}"))) }
}

fn serve(socket: &UnixStream, files: &Files) -> io::Result<()> {
    let watched = socket.as_raw_fd();
    thread::Builder::new().spawn(move || {
        let mut hangup = libc::pollfd { fd: watched, events: libc::POLLRDHUP, revents: 0 };
        // SAFETY: the list has one entry.
        while unsafe { libc::poll(ptr::from_mut(&mut hangup), 1, -1) } < 0 {}
        leave();
    })?;
    let library = Library::load(&files.library()).map_err(io::Error::other)?;
    loop {
        let request = match wire::receive(socket) {
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::UnexpectedEof) =>
            {
                leave()
            }
            request => request?,
        };
        wire::send(socket, &[])?;
        wire::send(socket, &library.serve(&request))?;
        // The first request is awaited for any time, so that a new worker never leaves too soon.
        socket.set_read_timeout(Some(IDLE))?;
    }
}

/// Exits without running LLVM's destructors, which another thread may still be relying on.
fn leave() -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(0) }
}
