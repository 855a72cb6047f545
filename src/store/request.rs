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
    /// Recorded matches. Their wake time is when they expire.
    Replay = 4,
    /// What matchmaking knows of rooms.
    Listing = 5,
    /// Matchmaking's queues.
    Queues = 6,
    /// Players' profiles.
    Profile = 7,
    /// The entries of leaderboards.
    Leaderboard = 8,
    /// Who may not play.
    Bans = 9,
}

impl Space {
    pub(crate) const ALL: [Self; 9] = {
        use Space::*;
        [Room, Lobby, MatchResult, Replay, Listing, Queues, Profile, Leaderboard, Bans]
    };

    /// Whether its records tell of past matches. Those pile up by themselves, so they must not keep new rooms out.
    pub(super) fn is_history(self) -> bool {
        matches!(self, Self::MatchResult | Self::Replay)
    }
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
/// The one exception is a [deletion](Self::is_deletion) while the disk has no space.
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
    /// Up to `limit` records of one slot whose names begin with `prefix`, in name order. `after` is a whole name, and
    /// need not exist. A page may be short: only an empty one is the end.
    Scan { space: Space, slot: u16, prefix: Vec<u8>, after: Option<Vec<u8>>, limit: usize },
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
    /// Answers [`Request::Scan`]: each name with its value, which is never `Ok(None)`.
    Scanned(Vec<(Vec<u8>, Loaded)>),
    /// Only in a cluster: this node has lost its lease, or the slot. A commit may still have been applied.
    Refused,
}

/// A record's value, or `None` if there is no such record.
pub(crate) type Loaded = Result<Option<Vec<u8>>, LoadError>;

pub(super) fn value_bytes(loaded: &Loaded) -> usize {
    loaded.iter().flatten().map(Vec::len).sum()
}

/// The records that one [`Request::Scan`] reads.
pub(crate) struct Scan {
    /// The least key that it may give.
    pub from: Key,
    pub prefix: Vec<u8>,
    pub limit: usize,
}

impl Scan {
    /// A page has at most this many records, and ends with the one that brings its names and values to this size.
    pub(crate) const MAX_RECORDS: usize = 1024;
    pub(crate) const PAGE_BYTES: usize = 1 << 20;

    pub(crate) fn new(space: Space, slot: u16, prefix: Vec<u8>, after: Option<Vec<u8>>, limit: usize) -> Self {
        // No name lies between one and the same with a zero added.
        let name = after.map_or_else(Vec::new, |after| [after, vec![0]].concat()).max(prefix.clone());
        Self { from: Key { space, slot, name }, prefix, limit: limit.min(Self::MAX_RECORDS) }
    }

    /// Takes as many of the records as make one page.
    pub(crate) fn page<E>(
        records: impl Iterator<Item = Result<(Vec<u8>, Loaded), E>>,
    ) -> Result<Vec<(Vec<u8>, Loaded)>, E> {
        let (mut page, mut size_bytes) = (Vec::new(), 0);
        for record in records {
            let (name, loaded) = record?;
            size_bytes += name.len() + value_bytes(&loaded);
            page.push((name, loaded));
            if size_bytes >= Self::PAGE_BYTES {
                break;
            }
        }
        Ok(page)
    }

    /// Of the keys from `from` on, this holds for the first ones only.
    pub(crate) fn covers(&self, key: &Key) -> bool {
        (key.space, key.slot) == (self.from.space, self.from.slot) && key.name.starts_with(&self.prefix)
    }
}

impl Change {
    /// The key of the record that it changes.
    pub(crate) fn key(&self) -> &Key {
        let (Self::Put { key, .. } | Self::Delete { key }) = self;
        key
    }
}

impl Request {
    /// Whether it only deletes, beginning with a room, a result or a replay. While the disk has no space, such a commit
    /// is made and answered ahead of the requests that wait, and cancels their changes to its records.
    pub(super) fn is_deletion(&self) -> bool {
        let Request::Commit(changes) = self else { return false };
        changes.first().is_some_and(|first| first.key().space == Space::Room || first.key().space.is_history())
            && changes.iter().all(|change| matches!(change, Change::Delete { .. }))
    }

    pub(super) fn size_bytes(&self) -> usize {
        let Request::Commit(changes) = self else { return 0 };
        let size = |change: &Change| match change {
            Change::Put { key, value, .. } => key.name.len() + value.len(),
            Change::Delete { key } => key.name.len(),
        };
        changes.iter().map(size).sum()
    }
}
