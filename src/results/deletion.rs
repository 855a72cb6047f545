//! Deleting results: one that an operator names, or all that have reached an age.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};
use std::{io, thread};

use uuid::Uuid;

use super::outbox::{Cursor, Prefix, StoredResult};
use crate::store::{Change, Request, Store, StoreError};

/// Results that one commit deletes, which bounds how long a save waits for it.
const BATCH_RESULTS: usize = 256;
const EXPIRY_INTERVAL: Duration = Duration::from_secs(3600);
/// The wait while the store fails, or another node has the results.
const RETRY_PAUSE: Duration = Duration::from_secs(10);

/// Held while deleting, and while recording an attempt, which would bring back a result deleted meanwhile.
pub(super) fn lock() -> MutexGuard<'static, ()> {
    static LOCK: Mutex<()> = Mutex::new(());
    LOCK.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Deletes a result, delivered or not. Returns false if there is none. This blocks.
pub(crate) fn delete(store: &Store, cursor: Cursor) -> Result<bool, StoreError> {
    let exists = StoredResult::exists(store, cursor)?;
    if exists {
        erase(store, &[cursor])?;
    }
    Ok(exists)
}

/// Starts a thread that deletes results once they are older than `age`. With a webhook, it leaves the undelivered.
pub(crate) fn expire(store: Store, age: Duration, has_webhook: bool) -> io::Result<()> {
    let run = move || {
        loop {
            let before_ms = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(age).as_millis() as u64;
            let is_done = store.delivers_results() && delete_older(&store, before_ms, has_webhook).is_ok();
            thread::sleep(if is_done { EXPIRY_INTERVAL } else { RETRY_PAUSE });
        }
    };
    thread::Builder::new().name("results-expiry".into()).spawn(run).map(drop)
}

fn delete_older(store: &Store, before_ms: u64, only_delivered: bool) -> Result<(), StoreError> {
    let prefixes: &[_] = if only_delivered { &[Prefix::Tried] } else { &[Prefix::New, Prefix::Tried] };
    for prefix in prefixes {
        let mut after = Cursor { ended_at_ms: before_ms, id: Uuid::max() }.to_bytes();
        loop {
            let mut names = prefix.names(store, &after, BATCH_RESULTS)?;
            let mut old = Vec::new();
            for cursor in names.iter().filter_map(|name| Cursor::from_bytes(name)) {
                if !only_delivered || StoredResult::load(store, cursor)?.is_ok_and(|result| result.delivered) {
                    old.push(cursor);
                }
            }
            erase(store, &old)?;
            let Some(last) = names.pop() else { break };
            after = last;
        }
    }
    Ok(())
}

/// The entry of a retry cannot be found from its result, so the sender removes it when it comes due.
fn erase(store: &Store, cursors: &[Cursor]) -> Result<(), StoreError> {
    let keys = cursors.iter().flat_map(|cursor| [Prefix::New, Prefix::Tried].map(|at| at.key(&cursor.to_bytes())));
    let _lock = lock();
    store.call(Request::Commit(keys.map(|key| Change::Delete { key }).collect())).map(drop)
}
