//! The io_uring ring behind a safe interface. All of the crate's `unsafe` is here.
//!
//! The kernel is lent two kinds of memory, and the ring owns both for as long as the loan lasts: the receive buffers,
//! and the bytes of each send. Sockets are named by number, so a caller keeps each open until its operations complete.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::ptr::NonNull;
use std::time::Duration;

use io_uring::types::{BufRingEntry, Fd, SubmitArgs, Timespec};
use io_uring::{EnterFlags, IoUring, cqueue, opcode, squeue};
use slab::Slab;

/// Operations handed to the kernel in one system call. With more, its records of them no longer stay in the cache.
pub const BATCH: usize = 64;
const COMPLETIONS: u32 = 2048;
const BUFFER_GROUP: u16 = 0;
const BUFFERS: u16 = 512;
const BUFFER_BYTES: usize = 4096;
/// A receive ends after this much, where the kernel can do that. Elsewhere one flood can fill every buffer at once.
const RECEIVE_CAP_BYTES: u32 = 64 << 10;

/// An operation that waits for a socket, and so can be cancelled. The number is the caller's name for the socket.
#[derive(Clone, Copy)]
pub enum Wait {
    /// Multishot: yields bytes until it ends.
    Receive(u32),
    Writable(u32),
    /// A listener has a newcomer. Of the rings that wait on one listener, the kernel wakes one, in turn.
    Newcomer,
    /// Multishot: an eventfd was written to. It need never be read.
    Doorbell,
}

pub enum Completion<'a> {
    Received(u32, &'a [u8]),
    /// `eof` is false if it was cancelled, reached its cap or ran out of buffers, and may be started again.
    ReceiveEnded {
        socket: u32,
        eof: bool,
    },
    /// Gives back the bytes lent to [`Ring::send`].
    Sent {
        socket: u32,
        bytes: Vec<u8>,
        written: io::Result<usize>,
    },
    /// Ends a [`Ring::send_lent`]. An error counts as nothing written, and the next send meets it again.
    SentLent {
        number: u32,
        written: usize,
    },
    /// `half_closed`: the wait ended only because the peer has stopped sending, and so would the next one.
    Writable {
        socket: u32,
        half_closed: bool,
    },
    Newcomer,
    Doorbell {
        ended: bool,
    },
}

const RECEIVE: u64 = 0;
const WRITABLE: u64 = 1;
const NEWCOMER: u64 = 2;
const SEND: u64 = 3;
const CANCEL: u64 = 4;
const DOORBELL: u64 = 5;
const SEND_LENT: u64 = 6;

fn tag(kind: u64, number: u32) -> u64 {
    kind << 32 | u64::from(number)
}

impl Wait {
    fn tag(self) -> u64 {
        match self {
            Self::Receive(socket) => tag(RECEIVE, socket),
            Self::Writable(socket) => tag(WRITABLE, socket),
            Self::Newcomer => tag(NEWCOMER, 0),
            Self::Doorbell => tag(DOORBELL, 0),
        }
    }
}

/// One thread's ring. The kernel works on it only inside [`Ring::submit`], [`Ring::run`] and [`Ring::sleep`].
pub struct Ring {
    // Dropped before the memory that it was lent.
    uring: IoUring,
    buffers: Buffers,
    sends: Slab<(u32, Vec<u8>)>,
    /// Bytes that many sends read, and how many of those have not completed.
    lent: Vec<u8>,
    borrowers: usize,
    /// What the submission queue had no room for.
    queued: VecDeque<squeue::Entry>,
    pub caps_receives: bool,
}

impl Ring {
    pub fn new() -> io::Result<Self> {
        let uring = IoUring::builder()
            .setup_single_issuer()
            .setup_defer_taskrun()
            .setup_taskrun_flag()
            .setup_submit_all()
            .setup_cqsize(COMPLETIONS)
            .build(BATCH as u32)?;
        let (sends, lent, borrowers, queued) = Default::default();
        let mut ring = Self { uring, buffers: Buffers::new(), sends, lent, borrowers, queued, caps_receives: true };
        let entries = ring.buffers.memory.as_ptr() as u64;
        // SAFETY: the memory holds `BUFFERS` page-aligned entries, and `drop` unregisters it before it is freed.
        unsafe { ring.uring.submitter().register_buf_ring_with_flags(entries, BUFFERS, BUFFER_GROUP, 0)? };
        // A kernel that knows the cap gets as far as the descriptor.
        ring.start(Wait::Receive(0), &-1);
        ring.run();
        ring.caps_receives = ring.uring.completion().next().is_some_and(|entry| entry.result() == -libc::EBADF);
        Ok(ring)
    }

    pub fn start(&mut self, wait: Wait, socket: &impl AsRawFd) {
        let fd = Fd(socket.as_raw_fd());
        let entry = match wait {
            Wait::Receive(_) => opcode::RecvMulti::new(fd, BUFFER_GROUP)
                .total_len(if self.caps_receives { RECEIVE_CAP_BYTES } else { 0 })
                .build(),
            Wait::Writable(_) => opcode::PollAdd::new(fd, libc::EPOLLOUT as u32).build(),
            Wait::Newcomer => opcode::PollAdd::new(fd, (libc::EPOLLIN | libc::EPOLLEXCLUSIVE) as u32).build(),
            Wait::Doorbell => opcode::PollAdd::new(fd, libc::EPOLLIN as u32).multi(true).build(),
        };
        self.push(entry.user_data(wait.tag()));
    }

    /// Hastens the last completion of `wait`, which still comes.
    pub fn cancel(&mut self, wait: Wait) {
        self.push(opcode::AsyncCancel::new(wait.tag()).build().user_data(tag(CANCEL, 0)));
    }

    /// Writes as much of `bytes[from..]` as the socket takes at once. It never waits, so a stalled reader holds no loan.
    pub fn send(&mut self, number: u32, socket: &impl AsRawFd, bytes: Vec<u8>, from: usize) {
        let entry = send(socket, &bytes[from..]);
        let key = self.sends.insert((number, bytes));
        self.push(entry.user_data(tag(SEND, key as u32)));
    }

    /// Keeps `bytes` for [`Ring::send_lent`], until [`Ring::end_loan`].
    pub fn lend(&mut self, bytes: Vec<u8>) {
        assert_eq!(self.borrowers, 0, "the kernel still reads the last loan");
        self.lent = bytes;
    }

    /// Like [`Ring::send`], for a part of the lent bytes.
    pub fn send_lent(&mut self, number: u32, socket: &impl AsRawFd, part: Range<usize>) {
        let entry = send(socket, &self.lent[part]);
        self.borrowers += 1;
        self.push(entry.user_data(tag(SEND_LENT, number)));
    }

    /// The lent bytes, once all their sends have completed.
    pub fn end_loan(&mut self) -> Option<Vec<u8>> {
        (self.borrowers == 0).then(|| std::mem::take(&mut self.lent))
    }

    fn push(&mut self, entry: squeue::Entry) {
        // SAFETY: only a send points at memory, which `sends` or `lent` keeps in place until the send completes.
        if !self.queued.is_empty() || unsafe { self.uring.submission().push(&entry) }.is_err() {
            self.queued.push_back(entry);
        }
    }

    /// Submits a batch of queued operations. Sends complete here and now; bytes that have arrived stay in their sockets.
    pub fn submit(&mut self) {
        if self.has_queued() {
            self.enter(EnterFlags::empty());
        }
    }

    /// Submits a batch and lets the kernel do some of the work it has put off, such as receiving.
    pub fn run(&mut self) {
        self.enter(EnterFlags::GETEVENTS);
    }

    /// Blocks the thread until something completes, a signal comes or `at_most` has passed.
    pub fn sleep(&mut self, at_most: Option<Duration>) {
        // An hour stands in for no limit, and for any that the kernel's clock could not hold.
        let timeout = Timespec::from(at_most.unwrap_or(Duration::MAX).min(Duration::from_secs(3600)));
        // Otherwise `top` shows an idle core as waiting for a disk.
        let flags =
            if self.uring.params().is_feature_no_iowait() { EnterFlags::NO_IOWAIT } else { EnterFlags::empty() };
        check(self.uring.submitter().submit_with_args_and_flags(1, &SubmitArgs::new().timespec(&timeout), flags));
    }

    fn enter(&mut self, flags: EnterFlags) {
        let mut queue = self.uring.submission();
        // SAFETY: as in `push`.
        while self.queued.front().is_some_and(|entry| unsafe { queue.push(entry) }.is_ok()) {
            self.queued.pop_front();
        }
        let count = queue.len() as u32;
        drop(queue);
        // SAFETY: no argument is passed, and the flags ask for none.
        check(unsafe { self.uring.submitter().enter::<libc::sigset_t>(count, 0, flags.bits(), None) });
    }

    pub fn has_queued(&mut self) -> bool {
        !self.queued.is_empty() || !self.uring.submission().is_empty()
    }

    /// Whether [`Ring::run`] and [`Ring::reap`] would yield anything, completions that overflowed their queue included.
    pub fn has_work(&mut self) -> bool {
        let flagged = {
            let queue = self.uring.submission();
            queue.taskrun() || queue.cq_overflow()
        };
        flagged || !self.uring.completion().is_empty()
    }

    /// Hands over every completion that is ready, and returns how many there were.
    pub fn reap(&mut self, mut handle: impl FnMut(Completion<'_>)) -> usize {
        let completions = self.uring.completion();
        let count = completions.len();
        for entry in completions {
            let (number, result) = (entry.user_data() as u32, entry.result());
            match entry.user_data() >> 32 {
                RECEIVE => {
                    if let Some(id) = cqueue::buffer_select(entry.flags()) {
                        let len = usize::try_from(result).unwrap_or(0);
                        // SAFETY: the kernel has filled `len` bytes of this buffer, and gives it up until `provide`.
                        let bytes = unsafe { std::slice::from_raw_parts(self.buffers.start_of(id), len) };
                        handle(Completion::Received(number, bytes));
                        self.buffers.provide(id);
                    }
                    if !cqueue::more(entry.flags()) {
                        let eof = result <= 0 && !matches!(-result, libc::ENOBUFS | libc::ECANCELED | libc::EINTR);
                        handle(Completion::ReceiveEnded { socket: number, eof });
                    }
                }
                SEND => {
                    let (socket, bytes) = self.sends.remove(number as usize);
                    let written = match -result {
                        libc::EAGAIN | libc::EINTR | libc::ENOBUFS | libc::ENOMEM => Ok(0),
                        errno => usize::try_from(result).map_err(|_| io::Error::from_raw_os_error(errno)),
                    };
                    handle(Completion::Sent { socket, bytes, written });
                }
                SEND_LENT => {
                    self.borrowers -= 1;
                    handle(Completion::SentLent { number, written: usize::try_from(result).unwrap_or(0) });
                }
                WRITABLE => handle(Completion::Writable { socket: number, half_closed: result == libc::EPOLLRDHUP }),
                NEWCOMER => handle(Completion::Newcomer),
                DOORBELL => handle(Completion::Doorbell { ended: !cqueue::more(entry.flags()) }),
                _ => {}
            }
        }
        count
    }
}

fn send(socket: &impl AsRawFd, bytes: &[u8]) -> squeue::Entry {
    let len = u32::try_from(bytes.len()).unwrap_or(u32::MAX);
    opcode::Send::new(Fd(socket.as_raw_fd()), bytes.as_ptr(), len)
        .flags(libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL)
        .build()
}

fn check(entered: io::Result<usize>) {
    if let Err(error) = entered {
        // These leave the operations queued for the next call.
        let passing = [libc::ETIME, libc::EINTR, libc::EAGAIN, libc::EBUSY, libc::ENOMEM];
        assert!(
            error.raw_os_error().is_some_and(|errno| passing.contains(&errno)),
            "io_uring stopped working: {error}"
        );
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // The kernel takes a closed ring apart in the background, so its way to the buffers is cut first. This fails only
        // if they were never registered.
        let _ = self.uring.submitter().unregister_buf_ring(BUFFER_GROUP);
    }
}

/// The receive buffers that all of a core's sockets share: a ring of entries that name the free ones, then the buffers.
struct Buffers {
    memory: NonNull<u8>,
    tail: u16,
}

impl Buffers {
    const ENTRIES_BYTES: usize = BUFFERS as usize * size_of::<BufRingEntry>();
    const LARGEST_PAGE_BYTES: usize = 64 * 1024;
    const LAYOUT: Layout = match Layout::from_size_align(
        Self::ENTRIES_BYTES + BUFFERS as usize * BUFFER_BYTES,
        Self::LARGEST_PAGE_BYTES,
    ) {
        Ok(layout) => layout,
        Err(_) => panic!("the alignment is a power of two"),
    };

    fn new() -> Self {
        // SAFETY: the layout's size is not zero.
        let memory = NonNull::new(unsafe { alloc::alloc_zeroed(Self::LAYOUT) });
        let mut buffers = Self { memory: memory.unwrap_or_else(|| alloc::handle_alloc_error(Self::LAYOUT)), tail: 0 };
        (0..BUFFERS).for_each(|id| buffers.provide(id));
        buffers
    }

    fn start_of(&self, id: u16) -> *const u8 {
        self.memory.as_ptr().wrapping_add(Self::ENTRIES_BYTES + usize::from(id) * BUFFER_BYTES)
    }

    fn provide(&mut self, id: u16) {
        let entries = self.memory.as_ptr().cast::<BufRingEntry>();
        // SAFETY: the index is in bounds, and the kernel reads this entry only once the tail has passed it.
        let entry = unsafe { &mut *entries.add(usize::from(self.tail % BUFFERS)) };
        entry.set_addr(self.start_of(id) as u64);
        entry.set_len(BUFFER_BYTES as u32);
        entry.set_bid(id);
        self.tail = self.tail.wrapping_add(1);
        // SAFETY: `entries` is the start of the ring, and every entry before the tail is filled in.
        unsafe { BufRingEntry::publish_tail(entries, self.tail) };
    }
}

impl Drop for Buffers {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it with this layout.
        unsafe { alloc::dealloc(self.memory.as_ptr(), Self::LAYOUT) };
    }
}
