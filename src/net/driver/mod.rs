//! The lowest layer, and the only one that differs between io_uring and epoll.
//!
//! The interface is io_uring's: the caller starts operations, and later collects their completions. Sockets are named
//! by descriptor, so the caller keeps each one open until its operations have completed.

mod epoll;
mod ring;

use std::io;
use std::ops::Range;
use std::os::fd::RawFd;
use std::time::Duration;

pub(crate) use epoll::Epoll;
pub(crate) use ring::Ring;

/// Operations handed to the kernel in one system call. With more, its records of them no longer stay in the cache.
pub(crate) const OPERATIONS_PER_CALL: usize = 64;
/// Received bytes count as one completion for each this many.
const COMPLETION_BYTES: usize = 4096;
/// A receive ends after this much, so that one flood cannot keep the other sockets waiting.
const RECEIVE_CAP_BYTES: usize = 64 << 10;

/// An operation that waits for a socket, and so can be cancelled. The number is the caller's name for the socket.
#[derive(Clone, Copy)]
pub(crate) enum Wait {
    /// Yields bytes again and again, until [`Completion::ReceiveEnded`].
    Receive(u32),
    /// Ends when the socket takes bytes again.
    Writable(u32),
    /// Ends when a listener has a connection to accept. Of the cores that wait on it, the kernel wakes one, in turn.
    Acceptable,
}

/// What an operation gave.
pub(crate) enum Completion<'a> {
    Received(u32, &'a [u8]),
    /// `eof` is false if the receive was cancelled, reached its cap or ran out of buffers, and may be started again.
    ReceiveEnded {
        socket: u32,
        eof: bool,
    },
    /// Ends a [`Driver::send`], and gives back its bytes.
    Sent {
        socket: u32,
        bytes: Vec<u8>,
        written: io::Result<usize>,
    },
    /// Ends a [`Driver::send_from_batch`]. An error counts as nothing written, and the next send meets it again.
    SentFromBatch {
        number: u32,
        written: usize,
    },
    /// `can_wait` is false if another wait would end at once too, without the socket taking any more.
    Writable {
        socket: u32,
        can_wait: bool,
    },
    Acceptable,
    /// Another thread has woken this core.
    Woken,
}

/// One core's way to its sockets.
#[expect(clippy::large_enum_variant, reason = "a core has only one, and a box would slow every send")]
pub(crate) enum Driver {
    Ring(Ring),
    Epoll(Epoll),
}

macro_rules! either {
    ($driver:ident.$($call:tt)*) => {
        match $driver {
            Driver::Ring(ring) => ring.$($call)*,
            Driver::Epoll(epoll) => epoll.$($call)*,
        }
    };
}

impl Driver {
    /// A socket has at most one wait of each kind at a time.
    pub(crate) fn start(&mut self, wait: Wait, socket: RawFd) {
        either!(self.start(wait, socket));
    }

    /// Ends `wait` early. A socket's wait still gives its last completion.
    pub(crate) fn cancel(&mut self, wait: Wait) {
        either!(self.cancel(wait));
    }

    /// Writes as much of `bytes[from..]` as the socket takes at once. It never waits for the reader.
    pub(crate) fn send(&mut self, number: u32, socket: RawFd, bytes: Vec<u8>, from: usize) {
        either!(self.send(number, socket, bytes, from));
    }

    /// Keeps `bytes` for [`Driver::send_from_batch`], until [`Driver::end_batch`].
    pub(crate) fn begin_batch(&mut self, bytes: Vec<u8>) {
        either!(self.begin_batch(bytes));
    }

    /// Like [`Driver::send`], for a part of the batch.
    pub(crate) fn send_from_batch(&mut self, number: u32, socket: RawFd, part: Range<usize>) {
        either!(self.send_from_batch(number, socket, part));
    }

    /// Gives the batch's bytes back, once all its sends have been reaped.
    pub(crate) fn end_batch(&mut self) -> Option<Vec<u8>> {
        either!(self.end_batch())
    }

    /// Hands up to [`OPERATIONS_PER_CALL`] operations to the kernel. Sends complete now, and nothing is received.
    pub(crate) fn submit(&mut self) {
        either!(self.submit());
    }

    /// Like [`Driver::submit`], and also takes some of the input that has arrived. It does not wait.
    pub(crate) fn run(&mut self) {
        either!(self.run());
    }

    /// Blocks the thread until something completes, a signal comes or `at_most` has passed.
    pub(crate) fn sleep(&mut self, at_most: Option<Duration>) {
        either!(self.sleep(at_most));
    }

    /// Whether an operation still needs [`Driver::submit`] and [`Driver::reap`], so that the core must not sleep.
    pub(crate) fn has_queued(&mut self) -> bool {
        either!(self.has_queued())
    }

    /// Whether [`Driver::run`] and [`Driver::reap`] would yield anything.
    pub(crate) fn has_work(&mut self) -> bool {
        either!(self.has_work())
    }

    /// Hands over every completion that is ready, and returns how many there were.
    pub(crate) fn reap(&mut self, handle: impl FnMut(Completion<'_>)) -> usize {
        either!(self.reap(handle))
    }
}

/// A send's result. A full socket, or a kernel that is short of memory, has taken nothing and may take more later.
fn written(result: io::Result<usize>) -> io::Result<usize> {
    match result.as_ref().map_err(io::Error::raw_os_error) {
        Err(Some(libc::EAGAIN | libc::EINTR | libc::ENOBUFS | libc::ENOMEM)) => Ok(0),
        _ => result,
    }
}
