//! Holds the views of the current send, and knows which shared parts it has already.

use std::any::TypeId;
use std::ops::Range;

use hashbrown::HashTable;
use serde::Serialize;

use super::capture::Capture;
use super::flat::{self, Entry, Flat, Node, PartId};
use super::keys::Keys;
use super::{MAX_DEPTH, ViewError};

#[derive(Default)]
pub(super) struct Recorder {
    pub flat: Flat,
    pub keys: Keys,
    /// The members of every container that is still open, innermost last.
    pub open: Vec<Entry>,
    pub displayed: String,
    shared: HashTable<Known>,
    hasher: ahash::RandomState,
    /// The few types that a game shares.
    types: Vec<TypeId>,
    deepest: u32,
}

/// A shared part that this send has captured.
#[derive(Clone, Copy)]
struct Known {
    address: usize,
    /// Its place in [`Recorder::types`].
    kind: u16,
    /// How deep it nests.
    levels: u16,
    id: PartId,
}

impl Recorder {
    pub(crate) fn capture<T: Serialize + ?Sized>(&mut self, view: &T) -> Result<PartId, ViewError> {
        self.open.clear();
        self.part(view, 0)
    }

    fn part<T: Serialize + ?Sized>(&mut self, value: &T, depth: u32) -> Result<PartId, ViewError> {
        value.serialize(Capture { recorder: self, depth, key: 0 })?;
        let Entry { node, .. } = self.open.pop().expect("a value that succeeds leaves one entry");
        Ok(self.flat.add_part(node))
    }

    #[inline]
    pub(crate) fn share<T: Serialize + ?Sized>(&mut self, part: &T, depth: u32) -> Result<PartId, ViewError> {
        let (address, type_id) = (std::ptr::from_ref(part).addr(), typeid::of::<T>());
        let is_it = |known: &Known| known.address == address && self.types[usize::from(known.kind)] == type_id;
        match self.shared.find(self.hasher.hash_one(address), is_it) {
            Some(&Known { levels, id, .. }) => self.reach(depth + u32::from(levels)).map(|()| id),
            None => self.share_first(part, depth),
        }
    }

    #[inline(never)]
    fn share_first<T: Serialize + ?Sized>(&mut self, part: &T, depth: u32) -> Result<PartId, ViewError> {
        let deepest_outside = std::mem::replace(&mut self.deepest, depth);
        let id = self.part(part, depth)?;
        self.remember(std::ptr::from_ref(part).addr(), typeid::of::<T>(), (self.deepest - depth) as u16, id);
        self.deepest = self.deepest.max(deepest_outside);
        Ok(id)
    }

    fn remember(&mut self, address: usize, type_id: TypeId, levels: u16, id: PartId) {
        let kind = self.types.iter().position(|&known| known == type_id).unwrap_or_else(|| {
            self.types.push(type_id);
            self.types.len() - 1
        });
        let known = Known { address, kind: kind as u16, levels, id };
        let hash = |known: &Known| self.hasher.hash_one(known.address);
        self.shared.insert_unique(hash(&known), known, hash);
    }

    pub(crate) fn forget_addresses(&mut self) {
        self.shared.clear();
    }

    /// Gives back the memory of what is only used during a send.
    pub(crate) fn release_scratch(&mut self) {
        (self.shared, self.open, self.displayed) = Default::default();
    }

    #[inline]
    pub(crate) fn reach(&mut self, depth: u32) -> Result<(), ViewError> {
        self.deepest = self.deepest.max(depth);
        if depth as usize > MAX_DEPTH { Err(ViewError::TooDeep) } else { Ok(()) }
    }

    #[inline]
    pub(crate) fn check_capacity(&self, more_bytes: usize) -> Result<(), ViewError> {
        let held_bytes = self.flat.mark().size_bytes() + size_of_val(&*self.open) + self.keys.size_bytes();
        if held_bytes + more_bytes > flat::MAX_BYTES { Err(ViewError::TooLarge) } else { Ok(()) }
    }

    /// Makes an object of these open members. Of two with one key the last counts, as in `JSON.parse`.
    #[inline]
    pub(crate) fn object(&mut self, members: Range<usize>) -> Node {
        let members = &mut self.open[members];
        let mut distinct = 0;
        for i in 0..members.len() {
            let key = members[i].key;
            let mut position = self.keys.position(key);
            if position >= distinct || members[position].key != key {
                position = distinct;
                self.keys.note_position(key, position);
                self.keys.keep(key);
                distinct += 1;
            }
            if position != i {
                members[position] = members[i];
            }
        }
        Node::Object(self.flat.add_entries(&members[..distinct]))
    }
}
