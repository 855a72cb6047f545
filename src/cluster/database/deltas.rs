//! A room that is saved again and again gets a chain of deltas, in rows that are added and deleted but never updated.
//!
//! While `pg_dump` runs, PostgreSQL keeps every version of a row, and each update has to pass over them all. A chain
//! that has grown long is therefore replaced by a new one, whose first delta is the whole room.

use ahash::AHashMap;

use super::Fence;
use crate::store::layout::Record;
use crate::store::{Key, LoadError, delta};

/// A chain ends at this many times the size of its room, or at this many deltas. That bounds the work of a load.
const MAX_CHAIN_RATIO: usize = 4;
const MAX_CHAIN_DELTAS: usize = 500;
/// About what a row, or an entry in memory, takes besides its value.
const OVERHEAD_BYTES: usize = 128;
/// Each of the two maps of [`Versions`] holds about this much.
const MAP_BYTES: usize = 64 << 20;

/// The rooms that one connection has saved lately, as the database has them.
///
/// It must not outlast the connection. An error leaves a save's outcome unknown, and the next server may be a standby
/// that lacks some saves, so the next save of each room must be whole.
#[derive(Default)]
pub(super) struct Versions {
    recent: AHashMap<Key, Version>,
    recent_bytes: usize,
    older: AHashMap<Key, Version>,
}

pub(super) struct Version {
    /// Under any other fence, another node may have saved the room since.
    fence: Fence,
    record: Record,
    /// The number of the chain's first delta. `None` while the chain begins with the room's row of `records`.
    first: Option<i64>,
    chain_deltas: usize,
    chain_bytes: usize,
}

/// What one save of a known room writes.
pub(super) struct Step {
    pub delta: Vec<u8>,
    /// The room's wake time, unless the earlier rows give it.
    pub wake_ms: Option<Option<u64>>,
    /// If this begins a new chain: the [`Version::first`] of the old one.
    pub replaces: Option<Option<i64>>,
}

impl Versions {
    /// Forgets the room, and gives its version if that is still the database's.
    pub(super) fn take(&mut self, key: &Key, fence: Option<Fence>) -> Option<Version> {
        let recent = self.recent.remove(key).inspect(|version| self.recent_bytes -= version.memory_bytes(key));
        recent.or_else(|| self.older.remove(key)).filter(|version| Some(version.fence) == fence)
    }

    /// Remembers a room that has been [taken](Self::take) and saved.
    pub(super) fn insert(&mut self, key: Key, version: Version) {
        if self.recent_bytes >= MAP_BYTES {
            (self.older, self.recent_bytes) = (std::mem::take(&mut self.recent), 0);
        }
        self.recent_bytes += version.memory_bytes(&key);
        self.recent.insert(key, version);
    }
}

impl Version {
    /// Of a room that is written to `records`, and has no deltas.
    pub(super) fn whole(fence: Fence, record: &Record) -> Self {
        Self { fence, record: record.clone(), first: None, chain_deltas: 0, chain_bytes: 0 }
    }

    /// Moves on to `new`, by a delta that gets this number.
    pub(super) fn step(&mut self, new: &Record, number: i64) -> Step {
        let delta = encode(&self.record.value, &new.value);
        self.chain_deltas += 1;
        self.chain_bytes += OVERHEAD_BYTES + delta.len();
        let step = if self.chain_deltas > MAX_CHAIN_DELTAS
            || self.chain_bytes > MAX_CHAIN_RATIO * (OVERHEAD_BYTES + new.value.len())
        {
            (self.chain_deltas, self.chain_bytes) = (0, 0);
            let replaces = Some(self.first.replace(number));
            Step { delta: encode(&[], &new.value), wake_ms: Some(new.wake_ms), replaces }
        } else {
            Step { delta, wake_ms: (new.wake_ms != self.record.wake_ms).then_some(new.wake_ms), replaces: None }
        };
        self.record = new.clone();
        step
    }

    fn memory_bytes(&self, key: &Key) -> usize {
        OVERHEAD_BYTES + key.name.len() + self.record.value.len()
    }
}

fn encode(old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut out = crc32fast::hash(new).to_be_bytes().to_vec();
    delta::encode(old, new, &mut out);
    out
}

/// A record's value, from its row of `records` and its deltas. A missing row fails the last delta's checksum.
pub(super) fn apply(value: Option<Vec<u8>>, deltas: &[&[u8]]) -> Result<Vec<u8>, LoadError> {
    let (mut value, mut checksum) = (value.ok_or(LoadError)?, None);
    for row in deltas {
        let (stated, mut input) = row.split_first_chunk().ok_or(LoadError)?;
        (value, checksum) = (delta::apply(&value, &mut input).ok_or(LoadError)?, Some(u32::from_be_bytes(*stated)));
    }
    if checksum.is_none_or(|stated| stated == crc32fast::hash(&value)) { Ok(value) } else { Err(LoadError) }
}
