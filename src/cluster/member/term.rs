use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::time::Instant;

use uuid::Uuid;

use crate::cluster::database::Fence;
use crate::cluster::{Lease, NodeId};
use crate::placement::SLOTS;

/// No slot that has had an owner has this fence.
const NONE: Fence = 0;

/// A node's time under one lease. When that ends, the node forgets everything and joins again under a new id.
pub(crate) struct Term {
    pub id: NodeId,
    pub lease: Arc<Lease>,
    /// Its shards have answered, so it may be given slots.
    pub ready: AtomicBool,
    /// By slot: what its saves are written under. That begins before it is open, and ends after.
    fences: Box<[AtomicI64]>,
    /// By slot: whether its shard takes connections.
    open: Box<[AtomicBool]>,
}

impl Term {
    /// Make it before asking the database for the lease.
    pub(crate) fn new() -> Self {
        let (high, low) = Uuid::new_v4().as_u64_pair();
        Self {
            // An odd id is one of release 0.1.0, and 0 is none.
            id: (high ^ low) as NodeId & !1 | 2,
            lease: Arc::new(Lease::new(Instant::now())),
            ready: false.into(),
            fences: (0..SLOTS).map(|_| NONE.into()).collect(),
            open: (0..SLOTS).map(|_| false.into()).collect(),
        }
    }

    pub(crate) fn fence(&self, slot: u16) -> Option<Fence> {
        Some(self.fences[usize::from(slot)].load(SeqCst)).filter(|&fence| fence != NONE)
    }

    pub(crate) fn set_fence(&self, slot: u16, fence: Option<Fence>) {
        self.fences[usize::from(slot)].store(fence.unwrap_or(NONE), SeqCst);
    }

    pub(crate) fn is_open(&self, slot: u16) -> bool {
        self.open.get(usize::from(slot)).is_some_and(|open| open.load(SeqCst)) && self.lease.holds()
    }

    pub(crate) fn set_open(&self, slots: &[u16], open: bool) {
        slots.iter().for_each(|&slot| self.open[usize::from(slot)].store(open, SeqCst));
    }
}
