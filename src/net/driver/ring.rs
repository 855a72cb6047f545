//! The io_uring driver.
//!
//! The kernel works on two kinds of our memory, and the ring owns both for as long as it may: the receive buffers, and
//! the bytes of each send.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, RawFd};
use std::ptr::NonNull;
use std::time::Duration;

use io_uring::types::{BufRingEntry, Fd, SubmitArgs, Timespec};
use io_uring::{EnterFlags, IoUring, cqueue, opcode, squeue};
use slab::Slab;

use super::{COMPLETION_BYTES as BUFFER_BYTES, Completion, OPERATIONS_PER_CALL, RECEIVE_CAP_BYTES, Wait, written};
use crate::net::Waker;

const COMPLETIONS: u32 = 2048;
const BUFFER_GROUP: u16 = 0;
const BUFFERS: u16 = 512;

// An operation's tag is its kind, one of these, and then the caller's number.
const RECEIVE: u64 = 0;
const WRITABLE: u64 = 1;
const ACCEPTABLE: u64 = 2;
const SEND: u64 = 3;
const CANCEL: u64 = 4;
const WAKER: u64 = 5;
const SEND_FROM_BATCH: u64 = 6;

fn tag(kind: u64, number: u32) -> u64 {
    kind << 32 | u64::from(number)
}

impl Wait {
    fn tag(self) -> u64 {
        match self {
            Self::Receive(socket) => tag(RECEIVE, socket),
            Self::Writable(socket) => tag(WRITABLE, socket),
            Self::Acceptable => tag(ACCEPTABLE, 0),
        }
    }
}

/// One thread's ring. [`Driver`](super::Driver) documents its methods. The kernel works on it only inside `submit`,
/// `run` and `sleep`.
pub(crate) struct Ring {
    // Dropped before the memory that the kernel works on.
    uring: IoUring,
    buffers: Buffers,
    /// The socket's number and the bytes of each send that is under way.
    sends: Slab<(u32, Vec<u8>)>,
    batch: Vec<u8>,
    /// The sends from `batch` that have not completed.
    batch_sends: usize,
    /// What the submission queue had no room for.
    queued: VecDeque<squeue::Entry>,
    waker: Waker,
    /// Whether the kernel can end a receive at its cap. On an older one, a flood can fill every buffer at once.
    pub caps_receives: bool,
}

impl Ring {
    /// It makes each kind of system call that the ring will need, so a seccomp filter shows here.
    pub(crate) fn new(waker: Waker) -> io::Result<Self> {
        let uring = IoUring::builder()
            .setup_single_issuer()
            .setup_defer_taskrun()
            .setup_taskrun_flag()
            .setup_submit_all()
            .setup_cqsize(COMPLETIONS)
            .build(OPERATIONS_PER_CALL as u32)?;
        let (sends, batch, batch_sends, queued) = Default::default();
        let buffers = Buffers::new();
        let mut ring = Self { uring, buffers, sends, batch, batch_sends, queued, waker, caps_receives: true };
        let entries = ring.buffers.memory.as_ptr() as u64;
        // SAFETY: the memory holds `BUFFERS` page-aligned entries, and `drop` unregisters it before it is freed.
        unsafe { ring.uring.submitter().register_buf_ring_with_flags(entries, BUFFERS, BUFFER_GROUP, 0)? };
        // Only a kernel that knows the cap gets as far as finding this descriptor bad.
        ring.start(Wait::Receive(0), -1);
        ring.enter(EnterFlags::GETEVENTS)?;
        ring.caps_receives = ring.uring.completion().next().is_some_and(|entry| entry.result() == -libc::EBADF);
        ring.watch_waker();
        Ok(ring)
    }

    /// It completes each time that the eventfd is written to, which therefore need never be read.
    fn watch_waker(&mut self) {
        let entry = opcode::PollAdd::new(Fd(self.waker.as_raw_fd()), libc::EPOLLIN as u32).multi(true).build();
        self.push(entry.user_data(tag(WAKER, 0)));
    }

    pub(crate) fn start(&mut self, wait: Wait, socket: RawFd) {
        let fd = Fd(socket);
        let entry = match wait {
            Wait::Receive(_) => opcode::RecvMulti::new(fd, BUFFER_GROUP)
                .total_len(if self.caps_receives { RECEIVE_CAP_BYTES as u32 } else { 0 })
                .build(),
            Wait::Writable(_) => opcode::PollAdd::new(fd, libc::EPOLLOUT as u32).build(),
            Wait::Acceptable => opcode::PollAdd::new(fd, (libc::EPOLLIN | libc::EPOLLEXCLUSIVE) as u32).build(),
        };
        self.push(entry.user_data(wait.tag()));
    }

    pub(crate) fn cancel(&mut self, wait: Wait) {
        self.push(opcode::AsyncCancel::new(wait.tag()).build().user_data(tag(CANCEL, 0)));
    }

    pub(crate) fn send(&mut self, number: u32, socket: RawFd, bytes: Vec<u8>, from: usize) {
        let entry = send(socket, &bytes[from..]);
        let key = self.sends.insert((number, bytes));
        self.push(entry.user_data(tag(SEND, key as u32)));
    }

    pub(crate) fn begin_batch(&mut self, bytes: Vec<u8>) {
        assert_eq!(self.batch_sends, 0, "the kernel still reads the last batch");
        self.batch = bytes;
    }

    pub(crate) fn send_from_batch(&mut self, number: u32, socket: RawFd, part: Range<usize>) {
        let entry = send(socket, &self.batch[part]);
        self.batch_sends += 1;
        self.push(entry.user_data(tag(SEND_FROM_BATCH, number)));
    }

    pub(crate) fn end_batch(&mut self) -> Option<Vec<u8>> {
        (self.batch_sends == 0).then(|| std::mem::take(&mut self.batch))
    }

    fn push(&mut self, entry: squeue::Entry) {
        // SAFETY: only a send points at memory, which `sends` or `batch` keeps in place until the send completes.
        if !self.queued.is_empty() || unsafe { self.uring.submission().push(&entry) }.is_err() {
            self.queued.push_back(entry);
        }
    }

    pub(crate) fn submit(&mut self) {
        if self.has_queued() {
            check(self.enter(EnterFlags::empty()));
        }
    }

    pub(crate) fn run(&mut self) {
        check(self.enter(EnterFlags::GETEVENTS));
    }

    pub(crate) fn sleep(&mut self, at_most: Option<Duration>) {
        // An hour stands in for no limit, and for any that the kernel's clock could not hold.
        let timeout = Timespec::from(at_most.unwrap_or(Duration::MAX).min(Duration::from_secs(3600)));
        // Otherwise `top` shows an idle core as waiting for a disk.
        let flags =
            if self.uring.params().is_feature_no_iowait() { EnterFlags::NO_IOWAIT } else { EnterFlags::empty() };
        check(self.uring.submitter().submit_with_args_and_flags(1, &SubmitArgs::new().timespec(&timeout), flags));
    }

    fn enter(&mut self, flags: EnterFlags) -> io::Result<usize> {
        let mut queue = self.uring.submission();
        // SAFETY: as in `push`.
        while self.queued.front().is_some_and(|entry| unsafe { queue.push(entry) }.is_ok()) {
            self.queued.pop_front();
        }
        let count = queue.len() as u32;
        drop(queue);
        // SAFETY: no argument is passed, and the flags ask for none.
        unsafe { self.uring.submitter().enter::<libc::sigset_t>(count, 0, flags.bits(), None) }
    }

    pub(crate) fn has_queued(&mut self) -> bool {
        !self.queued.is_empty() || !self.uring.submission().is_empty()
    }

    pub(crate) fn has_work(&mut self) -> bool {
        let flagged = {
            let queue = self.uring.submission();
            queue.taskrun() || queue.cq_overflow()
        };
        flagged || !self.uring.completion().is_empty()
    }

    pub(crate) fn reap(&mut self, mut handle: impl FnMut(Completion<'_>)) -> usize {
        let completions = self.uring.completion();
        let (count, mut waker_ended) = (completions.len(), false);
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
                    let written = written(usize::try_from(result).map_err(|_| io::Error::from_raw_os_error(-result)));
                    handle(Completion::Sent { socket, bytes, written });
                }
                SEND_FROM_BATCH => {
                    self.batch_sends -= 1;
                    handle(Completion::SentFromBatch { number, written: usize::try_from(result).unwrap_or(0) });
                }
                // The kernel ends every such wait at once if the peer has stopped sending.
                WRITABLE => handle(Completion::Writable { socket: number, can_wait: result != libc::EPOLLRDHUP }),
                ACCEPTABLE => handle(Completion::Acceptable),
                WAKER => {
                    waker_ended |= !cqueue::more(entry.flags());
                    handle(Completion::Woken);
                }
                _ => {}
            }
        }
        if waker_ended {
            self.watch_waker();
        }
        count
    }
}

fn send(socket: RawFd, bytes: &[u8]) -> squeue::Entry {
    let len = u32::try_from(bytes.len()).unwrap_or(u32::MAX);
    opcode::Send::new(Fd(socket), bytes.as_ptr(), len).flags(libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL).build()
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
        // The kernel takes a closed ring apart in the background, so it must let go of the buffers first. This fails
        // only if they were never registered.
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
