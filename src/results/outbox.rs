//! How results are kept in the store. Every later release must read this: see `docs/storage.md`.
//!
//! All of a delivery's progress is on disk, so a backlog costs no memory and backoff outlives a restart.

use std::fmt;
use std::str::FromStr;

use uuid::Uuid;

use crate::store::{Change, Key, LoadError, Reply, Request, Space, Store, StoreError};

/// All results share a slot, so that key order is the order of their names. In a cluster, its owner delivers them.
pub(crate) const SLOT: u16 = 0;

/// The first byte of a key's name.
#[derive(Clone, Copy)]
pub(crate) enum Prefix {
    /// Results that were never sent, newest first. The value is the body.
    New = b'n' as isize,
    /// All other results, newest first. The value is a [`StoredResult`].
    Tried = b't' as isize,
    /// When to send which of the tried ones again, soonest first. The value is empty.
    Retry = b'r' as isize,
}

/// Stores a finished match. `json` is the body that the webhook gets.
pub(crate) fn record(id: Uuid, ended_at_ms: u64, json: Vec<u8>) -> Change {
    put(Prefix::New.key(&Cursor { ended_at_ms, id }.to_bytes()), json)
}

/// A result's place in the list. As text, it is `<endedAt>_<id>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Cursor {
    /// When the match ended.
    pub ended_at_ms: u64,
    /// The id of the result.
    pub id: Uuid,
}

/// The text is not a [`Cursor`].
#[derive(Debug, thiserror::Error)]
#[error("not a cursor: pass the `next` of an earlier page")]
pub(crate) struct BadCursor;

impl Cursor {
    /// Sorts newest first.
    pub(super) fn to_bytes(self) -> Vec<u8> {
        [&(!self.ended_at_ms).to_be_bytes()[..], self.id.as_bytes()].concat()
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (&inverted_ms, id) = bytes.split_first_chunk()?;
        Some(Self { ended_at_ms: !u64::from_be_bytes(inverted_ms), id: Uuid::from_slice(id).ok()? })
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}_{}", self.ended_at_ms, self.id)
    }
}

impl FromStr for Cursor {
    type Err = BadCursor;

    fn from_str(text: &str) -> Result<Self, BadCursor> {
        let (ended_at_ms, id) = text.split_once('_').ok_or(BadCursor)?;
        Ok(Self { ended_at_ms: ended_at_ms.parse().map_err(|_| BadCursor)?, id: id.parse().map_err(|_| BadCursor)? })
    }
}

impl serde::Serialize for Cursor {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Prefix {
    pub(crate) fn key(self, rest: &[u8]) -> Key {
        Key { slot: SLOT, space: Space::MatchResult, name: [&[self as u8], rest].concat() }
    }

    /// The names with this prefix that follow `after`, without their first byte.
    pub(crate) fn names(self, store: &Store, after: &[u8], limit: usize) -> Result<Vec<Vec<u8>>, StoreError> {
        let request = Request::List { space: Space::MatchResult, after: Some(self.key(after)), limit };
        let Reply::Listed(keys) = store.call(request)? else { unreachable!("a list is answered with keys") };
        Ok(keys.iter().map_while(|key| key.name.strip_prefix(&[self as u8]).map(Vec::from)).collect())
    }
}

#[derive(Default)]
pub(crate) struct StoredResult {
    pub delivered: bool,
    pub attempts: u32,
    pub json: Vec<u8>,
}

impl StoredResult {
    pub(crate) fn load(store: &Store, cursor: Cursor) -> Result<Result<Self, LoadError>, StoreError> {
        let load = |prefix: Prefix| match store.call(Request::Load(prefix.key(&cursor.to_bytes())))? {
            Reply::Loaded(loaded) => Ok(loaded),
            _ => unreachable!("a load is answered with a record"),
        };
        // Results move from new to tried and never back, so this order finds one that is moving.
        Ok(match load(Prefix::New)?.transpose() {
            Some(new) => new.map(|json| Self { delivered: false, attempts: 0, json }),
            None => load(Prefix::Tried)?.and_then(|value| value.as_deref().and_then(Self::decode).ok_or(LoadError)),
        })
    }

    /// Whether the result is in the store, damaged or not.
    pub(crate) fn exists(store: &Store, cursor: Cursor) -> Result<bool, StoreError> {
        let has = |prefix: Prefix| store.call(Request::Load(prefix.key(&cursor.to_bytes())));
        Ok(has(Prefix::New)? != Reply::Loaded(Ok(None)) || has(Prefix::Tried)? != Reply::Loaded(Ok(None)))
    }

    fn encode(&self) -> Vec<u8> {
        [&[self.delivered.into()][..], &self.attempts.to_be_bytes(), &self.json].concat()
    }

    fn decode(value: &[u8]) -> Option<Self> {
        let (&[delivered, attempts @ ..], json) = value.split_first_chunk::<5>()?;
        Some(Self { delivered: delivered != 0, attempts: u32::from_be_bytes(attempts), json: json.into() })
    }
}

/// An attempt to deliver a result, which is still to be made.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Delivery {
    pub cursor: Cursor,
    /// `None` for a first attempt.
    pub retry_at_ms: Option<u64>,
}

impl Delivery {
    pub(crate) fn first_attempts(store: &Store, limit: usize) -> Result<Vec<Self>, StoreError> {
        let decode = |name: Vec<u8>| Some(Self { cursor: Cursor::from_bytes(&name)?, retry_at_ms: None });
        Ok(Prefix::New.names(store, &[], limit)?.into_iter().filter_map(decode).collect())
    }

    pub(crate) fn retries(store: &Store, limit: usize) -> Result<Vec<Self>, StoreError> {
        let decode = |name: Vec<u8>| {
            let (&at_ms, cursor) = name.split_first_chunk()?;
            Some(Self { cursor: Cursor::from_bytes(cursor)?, retry_at_ms: Some(u64::from_be_bytes(at_ms)) })
        };
        Ok(Prefix::Retry.names(store, &[], limit)?.into_iter().filter_map(decode).collect())
    }

    /// The commit that records this attempt, and schedules the next one if there is a time for it.
    pub(crate) fn outcome(self, stored: &StoredResult, retry_at_ms: Option<u64>) -> Vec<Change> {
        let mut changes =
            vec![Change::Delete { key: self.key() }, put(Prefix::Tried.key(&self.cursor.to_bytes()), stored.encode())];
        if retry_at_ms.is_some() {
            changes.push(put(Self { retry_at_ms, ..self }.key(), Vec::new()));
        }
        changes
    }

    /// The record that says that it is to be made.
    pub(crate) fn key(self) -> Key {
        match self.retry_at_ms {
            None => Prefix::New.key(&self.cursor.to_bytes()),
            Some(at_ms) => Prefix::Retry.key(&[&at_ms.to_be_bytes()[..], &self.cursor.to_bytes()].concat()),
        }
    }
}

fn put(key: Key, value: Vec<u8>) -> Change {
    Change::Put { key, value, wake_ms: None }
}
