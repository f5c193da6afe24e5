//! The conversation with a worker, over the stream socket that is its standard input.
//!
//! The client sends a request. The worker sends an empty message to say that it has taken the job,
//! and later the response. So a worker that left just as the request came is told apart from one
//! that the request killed. Each message is its length, as a little-endian `u64`, and its bytes.

use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;

/// Sends one message. A closed peer is an error, and never a SIGPIPE.
pub fn send(socket: &UnixStream, message: &[u8]) -> io::Result<()> {
    for mut rest in [&(message.len() as u64).to_le_bytes(), message] {
        while !rest.is_empty() {
            // SAFETY: the buffer is live for the call.
            let sent = unsafe {
                libc::send(socket.as_raw_fd(), rest.as_ptr().cast(), rest.len(), libc::MSG_NOSIGNAL)
            };
            match usize::try_from(sent).map_err(|_| io::Error::last_os_error()) {
                Ok(count) => rest = &rest[count..],
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }
    Ok(())
}

/// Waits for one message.
pub fn receive(mut socket: &UnixStream) -> io::Result<Vec<u8>> {
    let mut length = [0; 8];
    socket.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    let mut message = Vec::new();
    if socket.take(length).read_to_end(&mut message)? as u64 != length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(message)
}
