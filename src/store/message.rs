//! What can be asked of a store, and what it answers. Nothing here depends on sled.

use super::LoadError;

/// A table of records. The numbers are written to disk, and never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Space {
    Room = 1,
    Lobby = 2,
    MatchResult = 3,
}

/// The keys of one space are ordered by slot, then by name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    /// Below [`SLOTS`](crate::placement::SLOTS).
    pub slot: u16,
    pub space: Space,
    pub name: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// Replaces the record and its wake time together.
    Put {
        key: Key,
        value: Vec<u8>,
        wake_ms: Option<u64>,
    },
    Delete {
        key: Key,
    },
}

/// Each request sees the commits that its client sent earlier, none that it sent later, and only what is durable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    Load(Key),
    /// All of these changes or none, in order.
    Commit(Vec<Change>),
    /// The keys in these slots whose wake time is in `from_ms..until_ms`, earliest first.
    Due {
        space: Space,
        slots: Vec<u16>,
        from_ms: u64,
        until_ms: u64,
    },
    /// Up to `limit` keys in key order. `after` need not exist.
    List {
        space: Space,
        after: Option<Key>,
        limit: usize,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    Loaded(Loaded),
    Committed,
    Due(Vec<(Key, u64)>),
    Listed(Vec<Key>),
    /// Only in a cluster: this node has lost its lease, or the slot. A commit may still have been applied.
    Refused,
}

/// A record's value, or `None` if there is no such record.
pub type Loaded = Result<Option<Vec<u8>>, LoadError>;

impl Change {
    pub fn key(&self) -> &Key {
        let (Self::Put { key, .. } | Self::Delete { key }) = self;
        key
    }
}

impl Request {
    pub(super) fn size_bytes(&self) -> usize {
        let Request::Commit(changes) = self else { return 0 };
        let size = |change: &Change| match change {
            Change::Put { key, value, .. } => key.name.len() + value.len(),
            Change::Delete { key } => key.name.len(),
        };
        changes.iter().map(size).sum()
    }
}
