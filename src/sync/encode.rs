//! What the formats have in common: each writes a shared part once, and copies those bytes from then on.

use std::ops::Range;

use super::by_part::ByPart;
use super::diff::Change;
use super::flat::{Flat, Node, PartId};
use super::key_table::{KeyTables, Table};
use super::keys::Keys;
use super::{b1, b2, json, wire};

/// All that the bytes of a value depend on besides the value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Style {
    Json,
    B1(Table),
    B2,
}

/// A range of [`Pieces`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Piece {
    pub start: u32,
    pub end: u32,
}

impl Piece {
    #[inline]
    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// An encoded change to a part.
#[derive(Clone, Copy)]
pub(super) struct Patch {
    pub piece: Piece,
    /// In b2, how many of its first bytes a list leaves out if the patch before began with the same.
    pub shape_bytes: u32,
}

/// The patches and values encoded in this send.
#[derive(Default)]
pub(super) struct Pieces {
    pub bytes: Vec<u8>,
    wholes: ByPart<Style, Piece>,
}

impl Pieces {
    pub(crate) fn get(&self, piece: Piece) -> &[u8] {
        &self.bytes[piece.range()]
    }

    #[inline]
    pub(crate) fn repeat(&mut self, piece: Piece) {
        // Most pieces are a few bytes, and copying a fixed number is far quicker than a call to `memcpy`.
        const STRIDE: usize = 16;
        let (range, end) = (piece.range(), self.bytes.len());
        match self.bytes[range.start..].first_chunk::<STRIDE>() {
            Some(&chunk) if range.len() <= STRIDE => {
                self.bytes.extend_from_slice(&chunk);
                self.bytes.truncate(end + range.len());
            }
            _ => self.bytes.extend_from_within(range),
        }
    }

    /// All that was written since the length was `start`.
    fn since(&self, start: usize) -> Piece {
        let end = self.bytes.len().try_into().expect("the patches of one send take more than 4 GiB");
        Piece { start: start as u32, end }
    }

    pub(crate) fn clear(&mut self) {
        self.bytes.clear();
        self.wholes.clear();
    }
}

pub(super) struct Encoder<'a> {
    pub style: Style,
    pub flat: &'a Flat,
    pub keys: &'a mut Keys,
    pub tables: &'a mut KeyTables,
    pub out: &'a mut Pieces,
}

impl Encoder<'_> {
    pub(crate) fn patch(&mut self, change: Change) -> Patch {
        let (start, mut shape_bytes) = (self.out.bytes.len(), 0);
        match self.style {
            Style::Json => json::change(self, change),
            Style::B1(table) => b1::change(self, table, change),
            Style::B2 => shape_bytes = b2::change(self, change) as u32,
        }
        Patch { piece: self.out.since(start), shape_bytes }
    }

    /// Finds the part's whole value, or else appends it.
    pub(crate) fn whole(&mut self, part: PartId) -> Piece {
        if let Some(&piece) = self.out.wholes.get(part, self.style) {
            return piece;
        }
        let start = self.out.bytes.len();
        self.value(self.flat.part(part));
        let piece = self.out.since(start);
        self.out.wholes.insert(part, self.style, piece);
        piece
    }

    /// Appends the part's whole value.
    pub(crate) fn part(&mut self, part: PartId) {
        let start = self.out.bytes.len();
        let piece = self.whole(part);
        if piece.range().start < start {
            self.out.repeat(piece);
        }
    }

    pub(crate) fn value(&mut self, node: Node) {
        match self.style {
            Style::Json => json::value(self, node),
            Style::B1(table) => wire::value(self, node, |encoder, key| b1::key(encoder, table, key)),
            Style::B2 => wire::value(self, node, |encoder, key| b2::name(encoder.keys, key, &mut encoder.out.bytes)),
        }
    }
}
