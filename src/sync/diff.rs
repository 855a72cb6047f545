//! Compares two views, in time linear in their size.

use bumpalo::Bump;
use bumpalo::collections::Vec;

use super::encode::{Encoder, Piece, Style};
use super::flat::{Entry, Flat, Node, PartId};

/// What happens to one value. Nodes are those of the new view.
#[derive(Clone, Copy)]
pub(super) enum Change<'a> {
    Remove,
    /// The object did not have this key.
    Add(Node),
    Set(Node),
    Number {
        old: f64,
        new: f64,
    },
    Object(Changes<'a>),
    Array {
        length: usize,
        elements: Changes<'a>,
    },
    /// An `Object` or `Array` change to a shared part, already written.
    Encoded(Piece),
}

/// By key in an object, by index in an array.
pub(super) type Changes<'a> = &'a [(u32, Change<'a>)];

/// How a part differs from an earlier one.
#[derive(Clone, Copy)]
pub(super) enum Outcome {
    Same,
    /// It cannot be patched, or is better sent whole.
    Replaced,
    Patched(Piece),
}

/// What the [`Outcome`] of a comparison depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Comparison {
    old: PartId,
    new: PartId,
    old_is_of_this_send: bool,
    patches_arrays: bool,
    style: Style,
}

/// It is hashed for every shared part in every view, and the pair alone nearly always tells two apart.
impl std::hash::Hash for Comparison {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(u64::from(self.old) << 32 | u64::from(self.new));
    }
}

pub(super) struct Differ<'a, 'e> {
    pub old: &'a Flat,
    pub patches_arrays: bool,
    /// Holds the changes until they are encoded.
    pub arena: &'a Bump,
    pub outcomes: &'a mut ahash::AHashMap<Comparison, Outcome>,
    pub encoder: &'a mut Encoder<'e>,
}

impl<'a> Differ<'a, '_> {
    /// Compares and encodes a pair of parts the first time it is met in a send.
    #[inline]
    pub fn parts(&mut self, old: PartId, new: PartId) -> Outcome {
        let flat = self.encoder.flat;
        let comparison = Comparison {
            old,
            new,
            old_is_of_this_send: std::ptr::eq(self.old, flat),
            patches_arrays: self.patches_arrays,
            style: self.encoder.style,
        };
        self.outcomes.get(&comparison).copied().unwrap_or_else(|| self.compare(comparison))
    }

    #[inline(never)]
    fn compare(&mut self, comparison: Comparison) -> Outcome {
        let outcome = match self.values(self.old.part(comparison.old), self.encoder.flat.part(comparison.new)) {
            None => Outcome::Same,
            Some(change @ (Change::Object(_) | Change::Array { .. })) => Outcome::Patched(self.encoder.patch(change)),
            Some(_) => Outcome::Replaced,
        };
        self.outcomes.insert(comparison, outcome);
        outcome
    }

    #[inline(always)]
    fn values(&mut self, old: Node, new: Node) -> Option<Change<'a>> {
        if let (Node::Part(old_part), Node::Part(new_part)) = (old, new) {
            return match self.parts(old_part, new_part) {
                Outcome::Same => None,
                Outcome::Replaced => Some(Change::Set(new)),
                Outcome::Patched(piece) => Some(Change::Encoded(piece)),
            };
        }
        self.plain_values(old, new)
    }

    fn plain_values(&mut self, old: Node, new: Node) -> Option<Change<'a>> {
        let (before, after) = (self.old, self.encoder.flat);
        match (before.resolve(old), after.resolve(new)) {
            (Node::Null, Node::Null) => None,
            (Node::Bool(a), Node::Bool(b)) if a == b => None,
            (Node::Text(a), Node::Text(b)) if before.text(a) == after.text(b) => None,
            (Node::Number(old), Node::Number(new)) => (old != new).then_some(Change::Number { old, new }),
            (Node::Object(a), Node::Object(b)) => self.objects(before.entries(a), after.entries(b)),
            (Node::Array(a), Node::Array(b)) => self.arrays(before.entries(a), after.entries(b), new),
            _ => Some(Change::Set(new)),
        }
    }

    fn objects(&mut self, old: &[Entry], new: &[Entry]) -> Option<Change<'a>> {
        let mut changes = Vec::new_in(self.arena);
        let in_order = old.iter().zip(new).take_while(|(a, b)| a.key == b.key).count();
        for (a, b) in old.iter().zip(&new[..in_order]) {
            if let Some(change) = self.values(a.node, b.node) {
                changes.push((b.key, change));
            }
        }
        if in_order < old.len().max(new.len()) {
            self.reordered(&old[in_order..], &new[in_order..], &mut changes);
        }
        (!changes.is_empty()).then(|| Change::Object(changes.into_bump_slice()))
    }

    fn reordered(&mut self, old: &[Entry], new: &[Entry], changes: &mut Vec<'a, (u32, Change<'a>)>) {
        let keys = &mut *self.encoder.keys;
        for (position, entry) in old.iter().enumerate() {
            keys.note_position(entry.key, position);
        }
        // Read out now, because the objects inside note positions of their own.
        let positions = self.arena.alloc_slice_fill_iter(new.iter().map(|entry| keys.position(entry.key)));
        let stays = self.arena.alloc_slice_fill_copy(old.len(), false);
        for (entry, &mut position) in new.iter().zip(positions) {
            let change = match old.get(position) {
                Some(partner) if partner.key == entry.key => {
                    stays[position] = true;
                    self.values(partner.node, entry.node)
                }
                _ => Some(Change::Add(entry.node)),
            };
            if let Some(change) = change {
                changes.push((entry.key, change));
            }
        }
        changes.extend(old.iter().zip(stays).filter(|(_, stays)| !**stays).map(|(gone, _)| (gone.key, Change::Remove)));
    }

    fn arrays(&mut self, old: &[Entry], new: &[Entry], whole: Node) -> Option<Change<'a>> {
        let mut changes = Vec::new_in(self.arena);
        let mut set_outright = 0;
        for (index, element) in new.iter().enumerate() {
            let change = match old.get(index) {
                Some(partner) => self.values(partner.node, element.node),
                None => Some(Change::Set(element.node)),
            };
            let Some(change) = change else { continue };
            set_outright += usize::from(matches!(change, Change::Set(_) | Change::Number { .. }));
            // Most elements are replaced when an array has shifted.
            if !self.patches_arrays || 2 * set_outright > new.len() {
                return Some(Change::Set(whole));
            }
            changes.push((index as u32, change));
        }
        if changes.is_empty() && old.len() == new.len() {
            None
        } else if self.patches_arrays {
            Some(Change::Array { length: new.len(), elements: changes.into_bump_slice() })
        } else {
            Some(Change::Set(whole))
        }
    }
}
