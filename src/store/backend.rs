//! What the store's thread needs of a local disk or a cluster's database.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use super::layout::Record;
use super::snapshot::SnapshotStep;
use super::{Key, Loaded, Scan, Space};

/// What each key is to hold. `None` deletes its record.
pub(crate) type Changes = BTreeMap<Key, Option<Record>>;

/// What a store has written since it started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Written {
    /// The bytes that it gave its journal and sled, or its database.
    pub bytes: u64,
    /// How often it waited for them to be durable.
    pub syncs: u64,
}

impl Written {
    /// Counts one write of this size, and its sync.
    pub(crate) fn count_sync(&mut self, size_bytes: usize) {
        self.bytes += size_bytes as u64;
        self.syncs += 1;
    }
}

/// Where a store keeps its records. Each method blocks, and deals with passing errors by trying again.
pub(crate) trait Backend {
    /// How many loads to gather for one call of [`load`](Self::load).
    const LOADS_AT_ONCE: usize;

    /// Whether the next [`commit`](Self::commit) may include a request whose first key is in `slot`.
    fn accepts(&mut self, _slot: u16) -> bool {
        true
    }

    /// Makes all the changes durable, or none. It takes them, unless it fails.
    fn commit(&mut self, changes: &mut Changes) -> Result<(), BackendError>;

    /// Gives one answer for each key, in order.
    fn load(&mut self, keys: &[Key]) -> Result<Vec<Loaded>, BackendError>;

    /// Answers [`Request::Due`].
    fn due(&mut self, space: Space, slots: &[u16], wake_ms: Range<u64>) -> Result<Vec<(Key, u64)>, BackendError>;

    /// Answers [`Request::List`].
    fn list(&mut self, space: Space, after: Option<&Key>, limit: usize) -> Result<Vec<Key>, BackendError>;

    /// Answers [`Request::Scan`].
    fn scan(&mut self, scan: &Scan) -> Result<Vec<(Vec<u8>, Loaded)>, BackendError>;

    /// What it has written so far.
    fn written(&self) -> Written;

    /// Does a short step of upkeep after a group. Returns how soon to call it again if no request comes.
    fn maintain(&mut self) -> Result<Option<Duration>, BackendError> {
        Ok(None)
    }

    /// Does one step of a backup. Only a local store is asked for these.
    fn step_snapshot(&mut self, _step: SnapshotStep) {}
}

/// Why a [`Backend`] stopped trying.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BackendError {
    /// This node may no longer use the records. Every request of the group is answered with [`Reply::Refused`].
    Refused,
    /// The store was closed while the backend was failing. No further request is answered.
    Closed,
    /// The disk has no space for the commit, which may be tried again. One that only deletes never fails so.
    NoSpace,
}
