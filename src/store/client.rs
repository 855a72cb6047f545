//! How one thread uses the store without blocking.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};

use super::group::Job;
use super::{Reply, Request, Store};

/// With this many replies not yet received, a client has no capacity.
pub(crate) const MAX_REQUESTS_IN_FLIGHT: usize = 4096;
/// With this many bytes in unconfirmed commits, a client has no capacity.
pub(crate) const MAX_BYTES_IN_FLIGHT: usize = 32 << 20;

/// Sends requests and receives their replies, in order, without ever blocking. Each request carries a tag of the
/// caller's, which never leaves the caller's thread.
pub(crate) struct Client<T> {
    store: Store,
    sender: Arc<ReplySender>,
    replies: Receiver<Reply>,
    /// The tag and size of each request that awaits its reply.
    in_flight: VecDeque<(T, usize)>,
    bytes_in_flight: usize,
}

/// Where the store's thread leaves one client's replies.
pub(super) struct ReplySender {
    pub replies: Sender<Reply>,
    pub wake: Box<dyn Fn() + Send + Sync>,
}

impl ReplySender {
    pub(crate) fn new(wake: impl Fn() + Send + Sync + 'static) -> (Arc<Self>, Receiver<Reply>) {
        let (replies, receiver) = mpsc::channel();
        (Arc::new(Self { replies, wake: Box::new(wake) }), receiver)
    }
}

/// Wakes each client once.
pub(super) fn send_replies(replies: impl IntoIterator<Item = (Arc<ReplySender>, Reply)>) {
    let mut to_wake: Vec<Arc<ReplySender>> = Vec::new();
    for (sender, reply) in replies {
        if sender.replies.send(reply).is_ok() && !to_wake.iter().any(|other| Arc::ptr_eq(other, &sender)) {
            to_wake.push(sender);
        }
    }
    to_wake.iter().for_each(|sender| (sender.wake)());
}

impl<T> Client<T> {
    pub(super) fn new(store: Store, wake: impl Fn() + Send + Sync + 'static) -> Self {
        let (sender, replies) = ReplySender::new(wake);
        Self { store, sender, replies, in_flight: VecDeque::new(), bytes_in_flight: 0 }
    }

    /// The request is taken even when there is no capacity.
    pub(crate) fn send(&mut self, tag: T, request: Request) {
        let size_bytes = request.size_bytes();
        self.bytes_in_flight += size_bytes;
        self.in_flight.push_back((tag, size_bytes));
        self.store.post(Job::Request(request, self.sender.clone()));
    }

    /// While this is false, hold requests back: nothing else bounds the store's queue.
    pub(crate) fn has_capacity(&self) -> bool {
        self.in_flight.len() < MAX_REQUESTS_IN_FLIGHT && self.bytes_in_flight < MAX_BYTES_IN_FLIGHT
    }

    /// The reply to the oldest request, if it has come.
    pub(crate) fn receive(&mut self) -> Option<(T, Reply)> {
        let reply = self.replies.try_recv().ok()?;
        let (tag, size_bytes) = self.in_flight.pop_front()?;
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
