//! Compares two views, in time linear in their size.

use bumpalo::Bump;
use bumpalo::collections::Vec;

use super::by_part::ByPart;
use super::encode::{Encoder, Patch, Style};
use super::flat::{Double, Entry, Flat, Node, PartId};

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
        length: u32,
        elements: Changes<'a>,
    },
    /// An `Object` or `Array` change to a shared part, already written.
    Encoded(Patch),
}

/// By key in an object, by index in an array.
pub(super) type Changes<'a> = &'a [(u32, Change<'a>)];

/// How a part differs from an earlier one.
#[derive(Clone, Copy)]
pub(super) enum Outcome {
    Same,
    /// It cannot be patched, or is better sent whole.
    Replaced,
    Patched(Patch),
}

/// What the [`Outcome`] for a part depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Comparison {
    old: PartId,
    old_is_of_this_send: bool,
    patches_arrays: bool,
    style: Style,
}

type ChangeList<'a> = Vec<'a, (u32, Change<'a>)>;

/// A list starts with room for this many changes, since the lists inside it keep it from growing in place.
const MAX_RESERVED: usize = 256;

pub(super) struct Differ<'a, 'e> {
    pub old: &'a Flat,
    pub patches_arrays: bool,
    /// Holds the changes until they are encoded.
    pub arena: &'a Bump,
    pub outcomes: &'a mut ByPart<Comparison, Outcome>,
    pub encoder: &'a mut Encoder<'e>,
}

impl<'a> Differ<'a, '_> {
    /// Compares and encodes a pair of parts the first time it is met in a send.
    #[inline(always)]
    pub(crate) fn parts(&mut self, old: PartId, new: PartId) -> Outcome {
        self.outcomes.get(new, self.comparison(old)).copied().unwrap_or_else(|| self.compare(old, new))
    }

    #[inline(always)]
    fn comparison(&self, old: PartId) -> Comparison {
        let old_is_of_this_send = std::ptr::eq(self.old, self.encoder.flat);
        Comparison { old, old_is_of_this_send, patches_arrays: self.patches_arrays, style: self.encoder.style }
    }

    #[inline(never)]
    fn compare(&mut self, old: PartId, new: PartId) -> Outcome {
        let outcome = match self.values(self.old.part(old), self.encoder.flat.part(new)) {
            None => Outcome::Same,
            Some(change @ (Change::Object(_) | Change::Array { .. })) => Outcome::Patched(self.encoder.patch(change)),
            Some(_) => Outcome::Replaced,
        };
        self.outcomes.insert(new, self.comparison(old), outcome);
        outcome
    }

    /// Lists the change to one member, if there is any. Numbers and shared parts, which most are, take no call.
    #[inline(always)]
    fn member(&mut self, place: u32, old: &Node, new: &Node, changes: &mut ChangeList<'a>) {
        match (old, new) {
            (&Node::Number(Double(old)), &Node::Number(Double(new))) => {
                if old != new {
                    changes.push((place, Change::Number { old, new }));
                }
            }
            (&Node::Part(old_part), &Node::Part(new_part)) => match self.parts(old_part, new_part) {
                Outcome::Same => {}
                Outcome::Replaced => changes.push((place, Change::Set(*new))),
                Outcome::Patched(patch) => changes.push((place, Change::Encoded(patch))),
            },
            _ => {
                if let Some(change) = self.values(*old, *new) {
                    changes.push((place, change));
                }
            }
        }
    }

    fn values(&mut self, old: Node, new: Node) -> Option<Change<'a>> {
        let (before, after) = (self.old, self.encoder.flat);
        match (before.resolve(old), after.resolve(new)) {
            (Node::Null, Node::Null) => None,
            (Node::Bool(a), Node::Bool(b)) if a == b => None,
            (Node::Text(a), Node::Text(b)) if before.text(a) == after.text(b) => None,
            (Node::Number(Double(old)), Node::Number(Double(new))) => {
                (old != new).then_some(Change::Number { old, new })
            }
            (Node::Object(a), Node::Object(b)) => self.objects(before.entries(a), after.entries(b)),
            (Node::Array(a), Node::Array(b)) => self.arrays(before.entries(a), after.entries(b), new),
            _ => Some(Change::Set(new)),
        }
    }

    fn objects(&mut self, old: &[Entry], new: &[Entry]) -> Option<Change<'a>> {
        let mut changes = Vec::with_capacity_in(old.len().max(new.len()).min(MAX_RESERVED), self.arena);
        let mut in_order = 0;
        for (a, b) in old.iter().zip(new).take_while(|(a, b)| a.key == b.key) {
            self.member(b.key, &a.node, &b.node, &mut changes);
            in_order += 1;
        }
        if in_order < old.len().max(new.len()) {
            self.reordered(&old[in_order..], &new[in_order..], &mut changes);
        }
        (!changes.is_empty()).then(|| Change::Object(changes.into_bump_slice()))
    }

    fn reordered(&mut self, old: &[Entry], new: &[Entry], changes: &mut ChangeList<'a>) {
        let keys = &mut *self.encoder.keys;
        for (position, entry) in old.iter().enumerate() {
            keys.note_position(entry.key, position);
        }
        // Read out now, because the objects inside note positions of their own.
        let positions = self.arena.alloc_slice_fill_iter(new.iter().map(|entry| keys.position(entry.key)));
        let stays = self.arena.alloc_slice_fill_copy(old.len(), false);
        for (entry, &mut position) in new.iter().zip(positions) {
            match old.get(position) {
                Some(partner) if partner.key == entry.key => {
                    stays[position] = true;
                    self.member(entry.key, &partner.node, &entry.node, changes);
                }
                _ => changes.push((entry.key, Change::Add(entry.node))),
            }
        }
        for (gone, _) in old.iter().zip(stays).filter(|(_, stays)| !**stays) {
            changes.push((gone.key, Change::Remove));
        }
    }

    fn arrays(&mut self, old: &[Entry], new: &[Entry], whole: Node) -> Option<Change<'a>> {
        let mut changes = Vec::new_in(self.arena);
        let mut set_outright = 0;
        for (index, element) in new.iter().enumerate() {
            let listed = changes.len();
            match old.get(index) {
                Some(partner) => self.member(index as u32, &partner.node, &element.node, &mut changes),
                None => changes.push((index as u32, Change::Set(element.node))),
            }
            let Some((_, change)) = changes.get(listed) else { continue };
            set_outright += usize::from(matches!(change, Change::Set(_) | Change::Number { .. }));
            // Most elements are replaced when an array has shifted.
            if !self.patches_arrays || 2 * set_outright > new.len() {
                return Some(Change::Set(whole));
            }
        }
        if changes.is_empty() && old.len() == new.len() {
            None
        } else if self.patches_arrays {
            Some(Change::Array { length: new.len() as u32, elements: changes.into_bump_slice() })
        } else {
            Some(Change::Set(whole))
        }
    }
}
