//! The object keys of a room's views, interned so that everything after capture works on small integers.

use std::ops::Range;

use hashbrown::HashTable;

/// Stands for one name for as long as some baseline holds it. Low numbers are reused first.
pub(super) type KeyId = u32;

/// Unused names may take this much, and as much again as the used ones, before they are swept.
const SLACK_BYTES: usize = 16 << 10;

#[derive(Default)]
struct Slot {
    name: Range<usize>,
    /// Captured since the last [`Keys::begin_send`].
    used: bool,
    is_field: bool,
}

#[derive(Default)]
pub(super) struct Keys {
    slots: Vec<Slot>,
    free: Vec<KeyId>,
    by_name: HashTable<KeyId>,
    /// Spares an integer key its formatting, which views of many entities by id would do most of the time.
    by_number: ahash::AHashMap<u64, KeyId>,
    hasher: ahash::RandomState,
    names: String,
    spare_names: String,
    /// The slots with `used` set.
    used: Vec<KeyId>,
    /// See [`Keys::note_position`].
    positions: Vec<u32>,
    swept_size_bytes: usize,
}

impl Keys {
    /// `is_field` says that the name is a struct's field: part of the program, not of anyone's data.
    #[inline]
    pub fn intern(&mut self, name: &str, is_field: bool) -> KeyId {
        let hash = self.hasher.hash_one(name);
        let is_it = |&id: &KeyId| self.names.as_bytes()[self.slots[id as usize].name.clone()] == *name.as_bytes();
        let id = self.by_name.find(hash, is_it).copied().unwrap_or_else(|| self.add(name, hash));
        self.mark_used(id, is_field)
    }

    #[inline]
    pub fn intern_number(&mut self, number: u64) -> KeyId {
        if let Some(&id) = self.by_number.get(&number) {
            return self.mark_used(id, false);
        }
        let id = self.intern(itoa::Buffer::new().format(number), false);
        self.by_number.insert(number, id);
        id
    }

    #[inline]
    fn mark_used(&mut self, id: KeyId, is_field: bool) -> KeyId {
        let slot = &mut self.slots[id as usize];
        slot.is_field |= is_field;
        if !std::mem::replace(&mut slot.used, true) {
            self.used.push(id);
        }
        id
    }

    #[cold]
    fn add(&mut self, name: &str, hash: u64) -> KeyId {
        let id = self.free.pop().unwrap_or_else(|| {
            self.slots.push(Slot::default());
            self.positions.push(0);
            self.slots.len() as KeyId - 1
        });
        self.slots[id as usize].name = self.names.len()..self.names.len() + name.len();
        self.names.push_str(name);
        self.index(id, hash);
        id
    }

    fn index(&mut self, id: KeyId, hash: u64) {
        let rehash = |&id: &KeyId| self.hasher.hash_one(&self.names[self.slots[id as usize].name.clone()]);
        self.by_name.insert_unique(hash, id, rehash);
    }

    pub fn name(&self, id: KeyId) -> &str {
        &self.names[self.slots[id as usize].name.clone()]
    }

    pub fn is_field(&self, id: KeyId) -> bool {
        self.slots[id as usize].is_field
    }

    /// Notes where the key is in some list, which makes that list a hash-free map. Notes are never erased, so check
    /// that the list really has the key at [`Keys::position`].
    pub fn note_position(&mut self, id: KeyId, position: usize) {
        self.positions[id as usize] = position as u32;
    }

    pub fn position(&self, id: KeyId) -> usize {
        self.positions[id as usize] as usize
    }

    pub fn size_bytes(&self) -> usize {
        self.names.len() + self.by_name.len() * size_of::<Slot>()
    }

    /// Keys not captured since the previous call are in no usable baseline. Now and then this frees them, and tells
    /// `on_free` of each.
    pub fn begin_send(&mut self, on_free: impl FnMut(KeyId)) {
        if self.size_bytes() > 2 * self.swept_size_bytes + SLACK_BYTES {
            self.sweep(on_free);
        }
        for id in self.used.drain(..) {
            self.slots[id as usize].used = false;
        }
    }

    /// Frees what [`Keys::begin_send`] may free, and gives its memory back. Call it just before that.
    pub fn shrink(&mut self, on_free: impl FnMut(KeyId)) {
        (self.by_name, self.by_number, self.free, self.spare_names) = Default::default();
        self.sweep(on_free);
        self.spare_names = String::new();
        self.slots.shrink_to_fit();
        self.positions.shrink_to_fit();
        self.used.shrink_to_fit();
    }

    fn sweep(&mut self, mut on_free: impl FnMut(KeyId)) {
        std::mem::swap(&mut self.names, &mut self.spare_names);
        self.names.clear();
        self.by_name.clear();
        self.by_number.clear();
        self.free.clear();
        for id in (0..self.slots.len() as KeyId).rev() {
            let slot = &mut self.slots[id as usize];
            if slot.used || slot.is_field {
                let name = &self.spare_names[slot.name.clone()];
                slot.name = self.names.len()..self.names.len() + name.len();
                self.names.push_str(name);
                self.index(id, self.hasher.hash_one(name));
                continue;
            }
            on_free(id);
            if id as usize + 1 == self.slots.len() {
                self.slots.pop();
                self.positions.pop();
            } else {
                self.free.push(id);
            }
        }
        self.swept_size_bytes = self.size_bytes();
    }
}
