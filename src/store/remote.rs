//! A store whose records are kept elsewhere: in a cluster's database.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{Backend, Store};

impl Store {
    /// Starts a store on `backend`. It is healthy, and does not deliver results, until it is told otherwise.
    pub(crate) fn remote(placement_key: [u8; 16], backend: impl Backend + Send + 'static) -> io::Result<Self> {
        Self::start(None, placement_key, Arc::default(), backend)
    }

    /// Whether other servers write to it too.
    pub(crate) fn is_remote(&self) -> bool {
        self.0.dir.is_none()
    }

    /// Sets what [`Store::is_healthy`] answers. A remote store is healthy while its node has a lease.
    pub(crate) fn set_healthy(&self, healthy: bool) {
        self.0.status.failing.store(!healthy, Ordering::Relaxed);
    }

    /// Whether this server sends the match results to the webhook. Of the servers that share a store, only one does.
    pub(crate) fn delivers_results(&self) -> bool {
        !self.is_remote() || self.0.status.owns_results.load(Ordering::Relaxed)
    }

    /// Sets what [`Store::delivers_results`] answers for a remote store.
    pub(crate) fn set_delivers_results(&self, delivers: bool) {
        self.0.status.owns_results.store(delivers, Ordering::Relaxed);
    }
}
