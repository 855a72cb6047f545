//! How one thread uses the store without blocking.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};

use super::queue::Job;
use super::{Reply, Request, Store};

/// With this many replies not yet received, a client has no capacity.
pub(crate) const MAX_REQUESTS_IN_FLIGHT: usize = 4096;
/// With this many bytes in unconfirmed commits, a client has no capacity.
pub(crate) const MAX_BYTES_IN_FLIGHT: usize = 32 << 20;

/// Sends requests and receives their replies without ever blocking. Each request carries a tag of the caller's,
/// which never leaves the caller's thread. Replies come in order, but for that of a [deletion](Request::is_deletion).
pub(crate) struct Client<T> {
    store: Store,
    sender: Arc<ReplySender>,
    replies: Receiver<(u64, Reply)>,
    /// Requests that wait for [`flush`](Self::flush).
    queued: Vec<Job>,
    /// The number, tag and size of each request that awaits its reply.
    in_flight: VecDeque<(u64, T, usize)>,
    next_number: u64,
    bytes_in_flight: usize,
}

/// Where the store's thread leaves one client's replies.
struct ReplySender {
    replies: Sender<(u64, Reply)>,
    /// `None` for a caller that blocks on its only request.
    wake: Option<Box<dyn Fn() + Send + Sync>>,
}

/// Where the reply to one request goes.
#[derive(Clone)]
pub(super) struct ReplyTo {
    sender: Arc<ReplySender>,
    number: u64,
}

impl ReplyTo {
    /// For a caller that blocks on the receiver.
    pub(super) fn caller() -> (Self, Receiver<(u64, Reply)>) {
        let (replies, receiver) = mpsc::channel();
        (Self { sender: Arc::new(ReplySender { replies, wake: None }), number: 0 }, receiver)
    }

    /// Whether the request goes ahead of saves that the disk has no space for. A client's reads never do, since they
    /// must see its earlier commits.
    pub(super) fn lets_overtake(&self, request: &Request) -> bool {
        request.is_deletion() || (self.sender.wake.is_none() && !matches!(request, Request::Commit(_)))
    }
}

/// Wakes each client once.
pub(super) fn send_replies(replies: impl IntoIterator<Item = (ReplyTo, Reply)>) {
    let mut to_wake: Vec<Arc<ReplySender>> = Vec::new();
    for (ReplyTo { sender, number }, reply) in replies {
        if sender.replies.send((number, reply)).is_ok() && !to_wake.iter().any(|other| Arc::ptr_eq(other, &sender)) {
            to_wake.push(sender);
        }
    }
    to_wake.iter().flat_map(|sender| &sender.wake).for_each(|wake| wake());
}

impl<T> Client<T> {
    pub(super) fn new(store: Store, wake: impl Fn() + Send + Sync + 'static) -> Self {
        let (replies, receiver) = mpsc::channel();
        let sender = Arc::new(ReplySender { replies, wake: Some(Box::new(wake)) });
        let (queued, in_flight) = Default::default();
        Self { store, sender, replies: receiver, queued, in_flight, next_number: 0, bytes_in_flight: 0 }
    }

    /// The request is taken even when there is no capacity.
    pub(crate) fn send(&mut self, tag: T, request: Request) {
        self.queue(tag, request);
        self.flush();
    }

    /// Like [`send`](Self::send), but the request waits for the next [`flush`](Self::flush).
    pub(crate) fn queue(&mut self, tag: T, request: Request) {
        let (number, size_bytes) = (self.next_number, request.size_bytes());
        self.next_number += 1;
        self.bytes_in_flight += size_bytes;
        self.in_flight.push_back((number, tag, size_bytes));
        self.queued.push(Job::Request(request, ReplyTo { sender: self.sender.clone(), number }));
    }

    /// Sends the queued requests together. Sent one by one, the first would get a sync to itself.
    pub(crate) fn flush(&mut self) {
        if !self.queued.is_empty() {
            self.store.post_all(std::mem::take(&mut self.queued));
        }
    }

    /// While this is false, hold requests back: nothing else bounds the store's queue.
    pub(crate) fn has_capacity(&self) -> bool {
        self.in_flight.len() < MAX_REQUESTS_IN_FLIGHT && self.bytes_in_flight < MAX_BYTES_IN_FLIGHT
    }

    /// The next reply, if one has come.
    pub(crate) fn receive(&mut self) -> Option<(T, Reply)> {
        let (number, reply) = self.replies.try_recv().ok()?;
        let index = self.in_flight.iter().position(|&(asked, ..)| asked == number)?;
        let (_, tag, size_bytes) = self.in_flight.remove(index)?;
        self.bytes_in_flight -= size_bytes;
        Some((tag, reply))
    }

    /// How many replies have not been received yet.
    pub(crate) fn requests_in_flight(&self) -> usize {
        self.in_flight.len()
    }

    /// Whether every reply has been received.
    pub(crate) fn is_idle(&self) -> bool {
        self.in_flight.is_empty()
    }
}
