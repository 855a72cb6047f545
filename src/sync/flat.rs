//! The flat form: all views of one send, in three buffers.

use std::ops::Range;

use super::keys::KeyId;

/// Keeps every index within `u32`, and a runaway `Serialize` within memory.
pub(super) const MAX_BYTES: usize = 1 << 30;

/// A range of [`Flat::entries`] or of [`Flat::text`].
#[derive(Clone, Copy)]
pub(super) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    fn new(start: usize, end: usize) -> Self {
        Span { start: start as u32, end: end as u32 }
    }

    fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// An index into [`Flat::parts`].
pub(super) type PartId = u32;

/// Finite, and never -0. Packed, so that an [`Entry`] takes 16 bytes and not 24.
#[derive(Clone, Copy)]
#[repr(Rust, packed(4))]
pub(super) struct Double(pub f64);

/// A JSON value.
#[derive(Clone, Copy)]
pub(super) enum Node {
    Null,
    Bool(bool),
    Number(Double),
    Text(Span),
    Array(Span),
    /// Its keys are distinct.
    Object(Span),
    /// A shared part or a whole view. Never refers straight to another `Part`.
    Part(PartId),
}

/// A member of an object, or of an array, where `key` means nothing.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub key: KeyId,
    pub node: Node,
}

#[derive(Default)]
pub(super) struct Flat {
    entries: Vec<Entry>,
    text: String,
    parts: Vec<Node>,
}

/// The length of a [`Flat`] at some time.
#[derive(Default, Clone, Copy)]
pub(super) struct Mark {
    entries: usize,
    text: usize,
    parts: usize,
}

impl Mark {
    pub(crate) fn size_bytes(self) -> usize {
        self.entries * size_of::<Entry>() + self.text + self.parts * size_of::<Node>()
    }
}

impl Flat {
    #[inline]
    pub(crate) fn entries(&self, span: Span) -> &[Entry] {
        &self.entries[span.range()]
    }

    pub(crate) fn text(&self, span: Span) -> &str {
        &self.text[span.range()]
    }

    pub(crate) fn part(&self, id: PartId) -> Node {
        self.parts[id as usize]
    }

    /// The value itself, whether shared or not.
    pub(crate) fn resolve(&self, node: Node) -> Node {
        if let Node::Part(id) = node { self.part(id) } else { node }
    }

    #[inline]
    pub(crate) fn add_entries(&mut self, entries: &[Entry]) -> Span {
        let start = self.entries.len();
        self.entries.extend_from_slice(entries);
        Span::new(start, self.entries.len())
    }

    pub(crate) fn add_text(&mut self, text: &str) -> Span {
        let start = self.text.len();
        self.text.push_str(text);
        Span::new(start, self.text.len())
    }

    pub(crate) fn add_part(&mut self, node: Node) -> PartId {
        if let Node::Part(id) = node {
            return id;
        }
        self.parts.push(node);
        self.parts.len() as PartId - 1
    }

    pub(crate) fn mark(&self) -> Mark {
        Mark { entries: self.entries.len(), text: self.text.len(), parts: self.parts.len() }
    }

    pub(crate) fn truncate(&mut self, mark: Mark) {
        self.entries.truncate(mark.entries);
        self.text.truncate(mark.text);
        self.parts.truncate(mark.parts);
    }

    pub(crate) fn shrink_to_fit(&mut self) {
        self.entries.shrink_to_fit();
        self.text.shrink_to_fit();
        self.parts.shrink_to_fit();
    }

    pub(crate) fn capacity_bytes(&self) -> usize {
        Mark { entries: self.entries.capacity(), text: self.text.capacity(), parts: self.parts.capacity() }.size_bytes()
    }
}
