//! Replays in the store.

use crate::room::replay::ReplayChange;
use crate::store::{Change, Key, Space};

/// A replay's record wakes when it is to be deleted.
pub(super) fn change(slot: u16, ReplayChange { name, record, .. }: ReplayChange) -> Change {
    let key = Key { space: Space::Replay, slot, name: name.into_bytes() };
    match record {
        Some((value, expires_ms)) => Change::Put { key, value, wake_ms: Some(expires_ms) },
        None => Change::Delete { key },
    }
}
