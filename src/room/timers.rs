use std::collections::BTreeMap;

use ahash::AHashMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Named deadlines. Those due at the same time keep the order in which they were set.
#[derive(Default)]
pub(super) struct Timers {
    queue: BTreeMap<Place, String>,
    places: AHashMap<String, Place>,
    sets: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    due_ms: u64,
    order: u64,
}

impl Timers {
    pub(crate) fn len(&self) -> usize {
        self.places.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    /// Each name and its due time, the earliest first.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, u64)> {
        self.queue.iter().map(|(place, name)| (name.as_str(), place.due_ms))
    }

    /// The names of those that are due by this time.
    pub(crate) fn due(&self, until_ms: u64) -> impl Iterator<Item = &str> {
        self.iter().take_while(move |&(_, due_ms)| due_ms <= until_ms).map(|(name, _)| name)
    }

    pub(crate) fn shift(&mut self, by_ms: i64) {
        for (place, name) in std::mem::take(self).queue {
            self.set(name, place.due_ms.saturating_add_signed(by_ms));
        }
    }

    pub(crate) fn set(&mut self, name: String, due_ms: u64) {
        self.clear(&name);
        self.sets += 1;
        let place = Place { due_ms, order: self.sets };
        self.places.insert(name.clone(), place);
        self.queue.insert(place, name);
    }

    pub(crate) fn clear(&mut self, name: &str) {
        if let Some(place) = self.places.remove(name) {
            self.queue.remove(&place);
        }
    }

    pub(crate) fn due_ms(&self, name: &str) -> Option<u64> {
        self.places.get(name).map(|place| place.due_ms)
    }

    pub(crate) fn next_ms(&self) -> Option<u64> {
        self.queue.first_key_value().map(|(place, _)| place.due_ms)
    }

    pub(crate) fn pop_due(&mut self, now_ms: u64) -> Option<String> {
        let name = self.queue.first_entry().filter(|first| first.key().due_ms <= now_ms)?.remove();
        self.places.remove(&name);
        Some(name)
    }
}

impl Serialize for Timers {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for Timers {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut timers = Self::default();
        for (name, due_ms) in Vec::deserialize(deserializer)? {
            timers.set(name, due_ms);
        }
        Ok(timers)
    }
}
