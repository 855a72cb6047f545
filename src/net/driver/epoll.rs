//! The driver for where io_uring is missing or forbidden. It makes a system call for each receive and each send.
//!
//! mio reports only changes of readiness, but registering a socket again reports its present state. So a receive that
//! may have left something unread simply ends, and the caller's next one finds the rest.

use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::time::Duration;

use mio::event::Event;
use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Registry, Token};
use rustix::event::epoll::{self, EventData, EventFlags};
use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags};

use super::{COMPLETION_BYTES, Completion, OPERATIONS_PER_CALL, RECEIVE_CAP_BYTES, Wait, written};
use crate::net::Waker;

/// Every other token is the caller's number for a socket.
const LISTENER: Token = Token(usize::MAX);
const WAKER: Token = Token(usize::MAX - 1);

/// One thread's epoll instance. [`Driver`](super::Driver) documents its methods.
pub(crate) struct Epoll {
    poll: Poll,
    /// What the kernel has reported, until it is reaped.
    events: Events,
    /// Sends and cancellations, which complete at once, until they are reaped.
    completed: Vec<Completion<'static>>,
    /// By the caller's number.
    sockets: Vec<Socket>,
    /// Set while [`Wait::Acceptable`] lasts.
    listener: Option<RawFd>,
    receive_buffer: Vec<u8>,
    batch: Vec<u8>,
    /// Kept open for as long as it is registered.
    _waker: Waker,
}

/// What a socket is waited for. It is registered only while there is something.
#[derive(Clone, Copy, Default)]
struct Socket {
    fd: RawFd,
    receive: bool,
    writable: bool,
}

impl Epoll {
    pub(crate) fn new(waker: Waker) -> io::Result<Self> {
        let poll = Poll::new()?;
        poll.registry().register(&mut SourceFd(&waker.as_raw_fd()), WAKER, Interest::READABLE)?;
        Ok(Self {
            poll,
            events: Events::with_capacity(OPERATIONS_PER_CALL),
            completed: Vec::new(),
            sockets: Vec::new(),
            listener: None,
            receive_buffer: vec![0; RECEIVE_CAP_BYTES],
            batch: Vec::new(),
            _waker: waker,
        })
    }

    /// Registering fails only if the kernel is short of memory, or past `fs.epoll.max_user_watches`.
    pub(crate) fn start(&mut self, wait: Wait, fd: RawFd) {
        let (Wait::Receive(number) | Wait::Writable(number)) = wait else { return self.watch_listener(fd) };
        if self.sockets.len() <= number as usize {
            self.sockets.resize(number as usize + 1, Socket::default());
        }
        let socket = &mut self.sockets[number as usize];
        socket.fd = fd;
        if socket.set(wait, true, self.poll.registry()).is_err() {
            self.completed.push(ended(wait, true));
        }
    }

    /// mio has no `EPOLLEXCLUSIVE`, without which each new connection would wake every core.
    fn watch_listener(&mut self, fd: RawFd) {
        let (data, flags) = (EventData::new_u64(LISTENER.0 as u64), EventFlags::IN | EventFlags::EXCLUSIVE);
        match epoll::add(self.poll.registry(), borrow(fd), data, flags) {
            Ok(()) => self.listener = Some(fd),
            Err(_) => self.completed.push(Completion::Acceptable),
        }
    }

    pub(crate) fn cancel(&mut self, wait: Wait) {
        match wait {
            Wait::Receive(number) | Wait::Writable(number) => {
                self.completed.push(self.sockets[number as usize].end(wait, false, self.poll.registry()));
            }
            Wait::Acceptable => forget_listener(&mut self.listener, self.poll.registry()),
        }
    }

    pub(crate) fn send(&mut self, number: u32, fd: RawFd, bytes: Vec<u8>, from: usize) {
        let written = written(send(fd, &bytes[from..]));
        self.completed.push(Completion::Sent { socket: number, bytes, written });
    }

    pub(crate) fn begin_batch(&mut self, bytes: Vec<u8>) {
        self.batch = bytes;
    }

    pub(crate) fn send_from_batch(&mut self, number: u32, fd: RawFd, part: Range<usize>) {
        let written = send(fd, &self.batch[part]).unwrap_or(0);
        self.completed.push(Completion::SentFromBatch { number, written });
    }

    pub(crate) fn end_batch(&mut self) -> Option<Vec<u8>> {
        self.completed.is_empty().then(|| std::mem::take(&mut self.batch))
    }

    /// Each operation has had its system call already.
    pub(crate) fn submit(&mut self) {}

    pub(crate) fn run(&mut self) {
        self.sleep(Some(Duration::ZERO));
    }

    /// epoll rounds `at_most` up to whole milliseconds.
    pub(crate) fn sleep(&mut self, at_most: Option<Duration>) {
        // Polling again would overwrite events that the kernel reports only once.
        if self.events.is_empty()
            && let Err(error) = self.poll.poll(&mut self.events, at_most)
        {
            assert_eq!(error.kind(), io::ErrorKind::Interrupted, "epoll stopped working: {error}");
        }
    }

    pub(crate) fn has_queued(&mut self) -> bool {
        !self.completed.is_empty()
    }

    pub(crate) fn has_work(&mut self) -> bool {
        self.run();
        !self.events.is_empty() || self.has_queued()
    }

    pub(crate) fn reap(&mut self, mut handle: impl FnMut(Completion<'_>)) -> usize {
        let (registry, mut count) = (self.poll.registry(), self.completed.len());
        self.completed.drain(..).for_each(&mut handle);
        for event in &self.events {
            count += 1;
            match event.token() {
                WAKER => handle(Completion::Woken),
                LISTENER => {
                    // The next wait then joins the end of the listener's queue, so the cores take turns.
                    forget_listener(&mut self.listener, registry);
                    handle(Completion::Acceptable);
                }
                Token(number) => {
                    let received =
                        self.sockets[number].on_event(event, &mut self.receive_buffer, registry, &mut handle);
                    count += received / COMPLETION_BYTES;
                }
            }
        }
        self.events.clear();
        count
    }
}

impl Socket {
    /// Completes the waits that `event` is for, and returns how many bytes it received.
    fn on_event(
        &mut self,
        event: &Event,
        buffer: &mut [u8],
        registry: &Registry,
        handle: &mut impl FnMut(Completion<'_>),
    ) -> usize {
        let number = event.token().0 as u32;
        if self.writable && (event.is_writable() || event.is_write_closed() || event.is_error()) {
            handle(self.end(Wait::Writable(number), false, registry));
        }
        let is_closed = event.is_read_closed() || event.is_error();
        if !self.receive || !(event.is_readable() || is_closed) {
            return 0;
        }
        let (len, eof) = match rustix::net::recv(borrow(self.fd), &mut *buffer, RecvFlags::DONTWAIT) {
            Ok((len, _)) => (len, len == 0),
            Err(errno) => (0, errno != Errno::AGAIN),
        };
        if len > 0 {
            handle(Completion::Received(number, &buffer[..len]));
        }
        // Neither the bytes behind a full buffer nor the stream's end behind some bytes would be reported again.
        if eof || is_closed || len == buffer.len() {
            handle(self.end(Wait::Receive(number), eof, registry));
        }
        len
    }

    /// Ends `wait`, and gives its last completion.
    fn end(&mut self, wait: Wait, for_good: bool, registry: &Registry) -> Completion<'static> {
        // Asking less of a socket that is registered cannot fail.
        let _ = self.set(wait, false, registry);
        ended(wait, for_good)
    }

    /// Turns one of the socket's waits on or off, in the kernel too.
    fn set(&mut self, wait: Wait, on: bool, registry: &Registry) -> io::Result<()> {
        let (changed, token) = match wait {
            Wait::Receive(number) => (Self { receive: on, ..*self }, Token(number as usize)),
            Wait::Writable(number) => (Self { writable: on, ..*self }, Token(number as usize)),
            Wait::Acceptable => return Ok(()),
        };
        let source = &mut SourceFd(&changed.fd);
        match (self.interest(), changed.interest()) {
            (None, Some(interest)) => registry.register(source, token, interest)?,
            (Some(_), Some(interest)) => registry.reregister(source, token, interest)?,
            (_, None) => registry.deregister(source)?,
        }
        *self = changed;
        Ok(())
    }

    fn interest(self) -> Option<Interest> {
        match (self.receive, self.writable) {
            (true, true) => Some(Interest::READABLE | Interest::WRITABLE),
            (true, false) => Some(Interest::READABLE),
            (false, true) => Some(Interest::WRITABLE),
            (false, false) => None,
        }
    }
}

/// The last completion of `wait`. `for_good` tells the caller not to start it again.
fn ended(wait: Wait, for_good: bool) -> Completion<'static> {
    match wait {
        Wait::Receive(socket) => Completion::ReceiveEnded { socket, eof: for_good },
        Wait::Writable(socket) => Completion::Writable { socket, can_wait: !for_good },
        Wait::Acceptable => Completion::Acceptable,
    }
}

fn forget_listener(listener: &mut Option<RawFd>, registry: &Registry) {
    if let Some(fd) = listener.take() {
        // This fails only for a socket that is not registered.
        let _ = registry.deregister(&mut SourceFd(&fd));
    }
}

fn send(fd: RawFd, bytes: &[u8]) -> io::Result<usize> {
    Ok(rustix::net::send(borrow(fd), bytes, SendFlags::DONTWAIT | SendFlags::NOSIGNAL)?)
}

#[allow(unsafe_code)]
fn borrow<'a>(fd: RawFd) -> BorrowedFd<'a> {
    // SAFETY: a driver's caller keeps each socket open until its operations have completed.
    unsafe { BorrowedFd::borrow_raw(fd) }
}
