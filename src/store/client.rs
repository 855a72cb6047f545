//! One thread's line to the store.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};

use super::writer::Message;
use super::{Reply, Request, Store};

/// With this many replies not yet received, a client has no room.
pub const MAX_REQUESTS_IN_FLIGHT: usize = 4096;
/// With this many bytes in unconfirmed commits, a client has no room.
pub const MAX_BYTES_IN_FLIGHT: usize = 32 << 20;

/// Sends requests and receives their replies, in order, without ever blocking. Each request carries a tag of the
/// caller's, which never leaves the caller's thread.
pub struct Client<T> {
    store: Store,
    mailbox: Arc<Mailbox>,
    replies: Receiver<Reply>,
    /// The tag and size of each request that awaits its reply.
    in_flight: VecDeque<(T, usize)>,
    bytes_in_flight: usize,
}

/// Where the store's thread leaves one client's replies.
pub(super) struct Mailbox {
    pub replies: Sender<Reply>,
    pub wake: Box<dyn Fn() + Send + Sync>,
}

impl Mailbox {
    pub fn new(wake: impl Fn() + Send + Sync + 'static) -> (Arc<Self>, Receiver<Reply>) {
        let (replies, receiver) = mpsc::channel();
        (Arc::new(Self { replies, wake: Box::new(wake) }), receiver)
    }
}

/// Wakes each client once.
pub(super) fn deliver(replies: impl IntoIterator<Item = (Arc<Mailbox>, Reply)>) {
    let mut to_wake: Vec<Arc<Mailbox>> = Vec::new();
    for (mailbox, reply) in replies {
        if mailbox.replies.send(reply).is_ok() && !to_wake.iter().any(|other| Arc::ptr_eq(other, &mailbox)) {
            to_wake.push(mailbox);
        }
    }
    to_wake.iter().for_each(|mailbox| (mailbox.wake)());
}

impl<T> Client<T> {
    pub(super) fn new(store: Store, wake: impl Fn() + Send + Sync + 'static) -> Self {
        let (mailbox, replies) = Mailbox::new(wake);
        Self { store, mailbox, replies, in_flight: VecDeque::new(), bytes_in_flight: 0 }
    }

    /// The request is taken even when there is no room.
    pub fn send(&mut self, tag: T, request: Request) {
        let size_bytes = request.size_bytes();
        self.bytes_in_flight += size_bytes;
        self.in_flight.push_back((tag, size_bytes));
        self.store.post(Message::Request(request, self.mailbox.clone()));
    }

    /// While this is false, hold requests back: nothing else bounds the store's queue.
    pub fn has_room(&self) -> bool {
        self.in_flight.len() < MAX_REQUESTS_IN_FLIGHT && self.bytes_in_flight < MAX_BYTES_IN_FLIGHT
    }

    /// The reply to the oldest request, if it has come.
    pub fn receive(&mut self) -> Option<(T, Reply)> {
        let reply = self.replies.try_recv().ok()?;
        let (tag, size_bytes) = self.in_flight.pop_front()?;
        self.bytes_in_flight -= size_bytes;
        Some((tag, reply))
    }

    pub fn requests_in_flight(&self) -> usize {
        self.in_flight.len()
    }

    /// Whether every reply has been received.
    pub fn is_idle(&self) -> bool {
        self.in_flight.is_empty()
    }
}
