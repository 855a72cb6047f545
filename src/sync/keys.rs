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
    is_field: bool,
}

/// What every send touches of a key, apart from the rest so that many fit in the cache.
#[derive(Clone, Copy, Default)]
#[repr(Rust, packed(4))]
struct Note {
    /// See [`Keys::note_position`].
    position: u32,
    /// The last send that captured it.
    send: u64,
}

/// A key in a form that is found without reading or hashing a string.
#[derive(Clone, Copy)]
struct Shortcut {
    word: u64,
    /// Says what the word is: up to [`SHORT_BYTES`], a name of that length; else [`NUMBER`], or [`FIELD`] plus a length.
    form: u32,
    id: KeyId,
}

const SHORT_BYTES: usize = 8;
const NUMBER: u32 = 9;
const FIELD: u32 = 10;

#[derive(Default)]
pub(super) struct Keys {
    slots: Vec<Slot>,
    notes: Vec<Note>,
    free: Vec<KeyId>,
    by_name: HashTable<KeyId>,
    shortcuts: HashTable<Shortcut>,
    hasher: ahash::RandomState,
    names: String,
    spare_names: String,
    send: u64,
    swept_size_bytes: usize,
}

impl Keys {
    #[inline]
    pub(crate) fn intern(&mut self, name: &str) -> KeyId {
        if name.len() > SHORT_BYTES {
            return self.find_or_add(name);
        }
        self.by_shortcut(pack(name.as_bytes()), name.len() as u32, |keys| keys.find_or_add(name))
    }

    #[inline]
    pub(crate) fn intern_number(&mut self, number: u64) -> KeyId {
        self.by_shortcut(number, NUMBER, |keys| keys.find_or_add(itoa::Buffer::new().format(number)))
    }

    /// A struct's field is part of the program, not of anyone's data, so its address and length name it for good.
    #[inline]
    pub(crate) fn intern_field(&mut self, name: &'static str) -> KeyId {
        self.by_shortcut(name.as_ptr().addr() as u64, FIELD + name.len() as u32, |keys| {
            let id = keys.find_or_add(name);
            keys.slots[id as usize].is_field = true;
            id
        })
    }

    #[inline(always)]
    fn by_shortcut(&mut self, word: u64, form: u32, long_way: impl FnOnce(&mut Self) -> KeyId) -> KeyId {
        match self.shortcuts.find(self.hasher.hash_one(word), |known| (known.word, known.form) == (word, form)) {
            Some(known) => known.id,
            None => self.add_shortcut(word, form, long_way),
        }
    }

    #[cold]
    fn add_shortcut(&mut self, word: u64, form: u32, long_way: impl FnOnce(&mut Self) -> KeyId) -> KeyId {
        let id = long_way(self);
        let hash = |shortcut: &Shortcut| self.hasher.hash_one(shortcut.word);
        let shortcut = Shortcut { word, form, id };
        self.shortcuts.insert_unique(hash(&shortcut), shortcut, hash);
        id
    }

    fn find_or_add(&mut self, name: &str) -> KeyId {
        let hash = self.hasher.hash_one(name);
        let is_it = |&id: &KeyId| self.names.as_bytes()[self.slots[id as usize].name.clone()] == *name.as_bytes();
        self.by_name.find(hash, is_it).copied().unwrap_or_else(|| self.add(name, hash))
    }

    #[cold]
    fn add(&mut self, name: &str, hash: u64) -> KeyId {
        let id = self.free.pop().unwrap_or_else(|| {
            self.slots.push(Slot::default());
            self.notes.push(Note::default());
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

    pub(crate) fn name(&self, id: KeyId) -> &str {
        &self.names[self.slots[id as usize].name.clone()]
    }

    pub(crate) fn is_field(&self, id: KeyId) -> bool {
        self.slots[id as usize].is_field
    }

    /// Notes where the key is in some list, which makes that list a hash-free map. Notes are never erased, so check
    /// that the list really has the key at [`Keys::position`].
    #[inline]
    pub(crate) fn note_position(&mut self, id: KeyId, position: usize) {
        self.notes[id as usize].position = position as u32;
    }

    #[inline]
    pub(crate) fn position(&self, id: KeyId) -> usize {
        self.notes[id as usize].position as usize
    }

    /// Keeps a key that this send's views hold from being freed.
    #[inline]
    pub(crate) fn keep(&mut self, id: KeyId) {
        self.notes[id as usize].send = self.send;
    }

    pub(crate) fn size_bytes(&self) -> usize {
        self.names.len() + self.by_name.len() * size_of::<Slot>()
    }

    /// Keys not kept since the previous call are in no usable baseline. Now and then this frees them, and tells
    /// `on_free` of each.
    pub(crate) fn begin_send(&mut self, on_free: impl FnMut(KeyId)) {
        if self.size_bytes() > 2 * self.swept_size_bytes + SLACK_BYTES {
            self.sweep(on_free);
        }
        self.send += 1;
    }

    /// Frees what [`Keys::begin_send`] may free, and gives its memory back. Call it just before that.
    pub(crate) fn shrink(&mut self, on_free: impl FnMut(KeyId)) {
        (self.by_name, self.shortcuts, self.free, self.spare_names) = Default::default();
        self.sweep(on_free);
        self.spare_names = String::new();
        self.slots.shrink_to_fit();
        self.notes.shrink_to_fit();
    }

    fn sweep(&mut self, mut on_free: impl FnMut(KeyId)) {
        std::mem::swap(&mut self.names, &mut self.spare_names);
        self.names.clear();
        self.by_name.clear();
        self.shortcuts.clear();
        self.free.clear();
        for id in (0..self.slots.len() as KeyId).rev() {
            let slot = &mut self.slots[id as usize];
            if self.notes[id as usize].send == self.send || slot.is_field {
                let name = &self.spare_names[slot.name.clone()];
                slot.name = self.names.len()..self.names.len() + name.len();
                self.names.push_str(name);
                self.index(id, self.hasher.hash_one(name));
                continue;
            }
            on_free(id);
            if id as usize + 1 == self.slots.len() {
                self.slots.pop();
                self.notes.pop();
            } else {
                self.free.push(id);
            }
        }
        self.swept_size_bytes = self.size_bytes();
    }
}

/// A word that tells apart all names of one length, up to [`SHORT_BYTES`].
#[inline]
fn pack(name: &[u8]) -> u64 {
    match (name.first_chunk(), name.last_chunk(), name) {
        (Some(&first), Some(&last), _) => {
            u64::from(u32::from_le_bytes(first)) << 32 | u64::from(u32::from_le_bytes(last))
        }
        (.., []) => 0,
        _ => u32::from_le_bytes([name[0], name[name.len() / 2], name[name.len() - 1], 0]).into(),
    }
}
