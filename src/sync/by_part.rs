//! Remembers what was worked out for the parts of one send.

use std::hash::Hash;

use ahash::AHashMap;

use super::flat::PartId;

const NONE: u32 = u32::MAX;

/// A map by part and key. Nearly every part is asked about with one key only, and that one is found without hashing.
pub(super) struct ByPart<K, V> {
    /// By part: where its first entry is.
    places: Vec<u32>,
    firsts: Vec<(K, V)>,
    others: AHashMap<(PartId, K), V>,
}

impl<K, V> Default for ByPart<K, V> {
    fn default() -> Self {
        Self { places: Vec::new(), firsts: Vec::new(), others: AHashMap::new() }
    }
}

impl<K: Copy + Eq + Hash, V: Copy> ByPart<K, V> {
    #[inline(always)]
    pub(crate) fn get(&self, part: PartId, key: K) -> Option<&V> {
        let (first_key, value) = self.firsts.get(*self.places.get(part as usize)? as usize)?;
        if *first_key == key { Some(value) } else { self.other(part, key) }
    }

    #[inline(never)]
    fn other(&self, part: PartId, key: K) -> Option<&V> {
        self.others.get(&(part, key))
    }

    /// Only for what [`Self::get`] did not find.
    pub(crate) fn insert(&mut self, part: PartId, key: K, value: V) {
        self.places.resize(self.places.len().max(part as usize + 1), NONE);
        let place = &mut self.places[part as usize];
        if *place == NONE {
            *place = self.firsts.len() as u32;
            self.firsts.push((key, value));
        } else {
            self.others.insert((part, key), value);
        }
    }

    #[inline]
    pub(crate) fn get_or_insert_with(&mut self, part: PartId, key: K, make: impl FnOnce() -> V) -> V {
        self.get(part, key).copied().unwrap_or_else(|| {
            let value = make();
            self.insert(part, key, value);
            value
        })
    }

    pub(crate) fn clear(&mut self) {
        self.places.clear();
        self.firsts.clear();
        self.others.clear();
    }

    pub(crate) fn size_bytes(&self) -> usize {
        (self.firsts.len() + self.others.len()) * size_of::<(K, V)>()
    }

    pub(crate) fn capacity_bytes(&self) -> usize {
        (self.firsts.capacity() + self.others.capacity()) * size_of::<(K, V)>()
    }
}
