//! What the store keeps in memory about all its records: their wake times, and their sizes added up.
//!
//! Each start rebuilds it from the records, so it cannot disagree with them.

use std::collections::BTreeSet;
use std::ops::Range;

use super::layout::{Head, Record};
use super::{Key, Space};

/// What a record's key and head take besides its name.
const HEAD_BYTES: u64 = 24;

/// What the index knows of one record.
#[derive(Clone, Copy)]
pub(crate) struct Indexed {
    value_bytes: u64,
    wake_ms: Option<u64>,
}

impl From<&Record> for Indexed {
    fn from(record: &Record) -> Self {
        Self { value_bytes: record.value.len() as u64, wake_ms: record.wake_ms }
    }
}

impl From<Head<'_>> for Indexed {
    fn from(head: Head) -> Self {
        Self { value_bytes: head.size_bytes, wake_ms: head.wake_ms }
    }
}

#[derive(Default)]
pub(crate) struct Index {
    wakes: BTreeSet<(Space, u64, u16, Vec<u8>)>,
    /// The size of all records.
    pub size_bytes: u64,
    /// The part of that which match results and replays take.
    pub history_bytes: u64,
}

impl Index {
    /// Takes note of a change. `None` is a record that is absent, or whose head is damaged.
    pub(crate) fn replace(&mut self, key: &Key, old: Option<Indexed>, new: Option<Indexed>) {
        let size = |record: Option<Indexed>| record.map_or(0, |it| HEAD_BYTES + key.name.len() as u64 + it.value_bytes);
        self.size_bytes = (self.size_bytes + size(new)).saturating_sub(size(old));
        if key.space.is_history() {
            self.history_bytes = (self.history_bytes + size(new)).saturating_sub(size(old));
        }
        let [old_ms, new_ms] = [old, new].map(|record| record?.wake_ms);
        if old_ms != new_ms {
            let entry = |wake_ms| (key.space, wake_ms, key.slot, key.name.clone());
            old_ms.inspect(|&wake_ms| _ = self.wakes.remove(&entry(wake_ms)));
            self.wakes.extend(new_ms.map(entry));
        }
    }

    /// Answers [`Request::Due`](super::Request::Due).
    pub(crate) fn due(&self, space: Space, slots: &[u16], wake_ms: Range<u64>) -> Vec<(Key, u64)> {
        let slots: BTreeSet<_> = slots.iter().collect();
        self.wakes
            .range((space, wake_ms.start, 0, Vec::new())..(space, wake_ms.end.max(wake_ms.start), 0, Vec::new()))
            .filter(|(_, _, slot, _)| slots.contains(slot))
            .map(|(_, wake_ms, slot, name)| (Key { slot: *slot, space, name: name.clone() }, *wake_ms))
            .collect()
    }
}
