//! A store whose records are kept elsewhere: in a cluster's database.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::{io, thread};

use super::client::deliver;
use super::writer::{MAX_GROUP_BYTES, MAX_GROUP_REQUESTS, Message};
use super::{Reply, Request, Running, Store};

/// Their size is not known beforehand, so a load counts as this much of a group.
const LOAD_BYTES: usize = 32 << 10;

/// Where a remote store's requests come in.
pub struct Desk(Receiver<Message>);

impl Desk {
    /// Passes whatever has queued up to `answer`, which gives a reply for each, until the store is closed. A group ends
    /// with any [`Request::Due`] or [`Request::List`].
    pub fn serve(self, mut answer: impl FnMut(Vec<Request>) -> Vec<Reply>) {
        let mut closed = false;
        while !closed && let Ok(first) = self.0.recv() {
            let (mut requests, mut mailboxes, mut size_bytes) = (Vec::new(), Vec::new(), 0);
            for message in std::iter::once(first).chain(self.0.try_iter()) {
                closed = matches!(message, Message::Close);
                if let Message::Request(request, mailbox) = message {
                    size_bytes += if matches!(request, Request::Load(_)) { LOAD_BYTES } else { request.size_bytes() };
                    requests.push(request);
                    mailboxes.push(mailbox);
                }
                let scans = matches!(requests.last(), Some(Request::Due { .. } | Request::List { .. }));
                if closed || scans || requests.len() >= MAX_GROUP_REQUESTS || size_bytes >= MAX_GROUP_BYTES {
                    break;
                }
            }
            deliver(mailboxes.into_iter().zip(answer(requests)));
        }
    }
}

impl Store {
    /// `serve` becomes the store's thread.
    pub fn remote(placement_key: [u8; 16], serve: impl FnOnce(Desk) + Send + 'static) -> io::Result<Self> {
        let (inbox, messages) = mpsc::channel();
        let thread = Mutex::new(Some(thread::Builder::new().name("store".into()).spawn(|| serve(Desk(messages)))?));
        let status = Arc::default();
        let store =
            Self(Arc::new(Running { dir: None, backing_up: false.into(), placement_key, inbox, status, thread }));
        store.set_delivers_results(false);
        Ok(store)
    }

    /// Whether other servers write to it too.
    pub fn is_remote(&self) -> bool {
        self.0.dir.is_none()
    }

    pub fn set_healthy(&self, healthy: bool) {
        self.0.status.failing.store(!healthy, Ordering::Relaxed);
    }

    /// Of the servers that share a store, one delivers the match results.
    pub fn delivers_results(&self) -> bool {
        !self.0.status.off_duty.load(Ordering::Relaxed)
    }

    pub fn set_delivers_results(&self, delivers: bool) {
        self.0.status.off_duty.store(!delivers, Ordering::Relaxed);
    }
}
