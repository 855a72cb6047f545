//! What can be asked of a store, and what it answers. Nothing here depends on sled.

use super::LoadError;

/// A table of records. The numbers are written to disk, and never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Space {
    /// Authoritative rooms, named `game/id`.
    Room = 1,
    /// Relay rooms, named by their ids.
    Lobby = 2,
    /// Match results, and when to send them again.
    MatchResult = 3,
}

/// Names a record. Keys are ordered by space, then by slot, then by name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    /// The table that it is in.
    pub space: Space,
    /// Below [`SLOTS`](crate::placement::SLOTS).
    pub slot: u16,
    /// Any bytes.
    pub name: Vec<u8>,
}

/// One write of a commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    /// Replaces the record and its wake time together.
    Put { key: Key, value: Vec<u8>, wake_ms: Option<u64> },
    /// Removes the record, if there is one.
    Delete { key: Key },
}

/// Each request sees the commits that its client sent earlier, none that it sent later, and only what is durable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Request {
    /// Reads one record.
    Load(Key),
    /// All of these changes or none, in order.
    Commit(Vec<Change>),
    /// The keys in these slots whose wake time is in `from_ms..until_ms`, earliest first.
    Due { space: Space, slots: Vec<u16>, from_ms: u64, until_ms: u64 },
    /// Up to `limit` keys in key order. `after` need not exist.
    List { space: Space, after: Option<Key>, limit: usize },
}

/// The answer to a [`Request`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Reply {
    /// Answers [`Request::Load`].
    Loaded(Loaded),
    /// The changes are durable.
    Committed,
    /// Answers [`Request::Due`]: each key with its wake time.
    Due(Vec<(Key, u64)>),
    /// Answers [`Request::List`].
    Listed(Vec<Key>),
    /// Only in a cluster: this node has lost its lease, or the slot. A commit may still have been applied.
    Refused,
}

/// A record's value, or `None` if there is no such record.
pub(crate) type Loaded = Result<Option<Vec<u8>>, LoadError>;

impl Change {
    /// The key of the record that it changes.
    pub(crate) fn key(&self) -> &Key {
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
