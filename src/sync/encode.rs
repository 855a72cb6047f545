//! What the formats have in common: each writes a shared part once, and copies those bytes from then on.

use std::ops::Range;

use ahash::AHashMap;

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
    start: usize,
    end: usize,
}

impl Piece {
    fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

/// The patches and values encoded in this send.
#[derive(Default)]
pub(super) struct Pieces {
    pub bytes: Vec<u8>,
    wholes: AHashMap<(PartId, Style), Piece>,
}

impl Pieces {
    pub fn get(&self, piece: Piece) -> &[u8] {
        &self.bytes[piece.range()]
    }

    pub fn repeat(&mut self, piece: Piece) {
        self.bytes.extend_from_within(piece.range());
    }

    pub fn clear(&mut self) {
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
    pub fn patch(&mut self, change: Change) -> Piece {
        let start = self.out.bytes.len();
        match self.style {
            Style::Json => json::change(self, change),
            Style::B1(table) => b1::change(self, table, change),
            Style::B2 => b2::change(self, change),
        }
        Piece { start, end: self.out.bytes.len() }
    }

    /// Finds the part's whole value, or else appends it.
    pub fn whole(&mut self, part: PartId) -> Piece {
        if let Some(&piece) = self.out.wholes.get(&(part, self.style)) {
            return piece;
        }
        let start = self.out.bytes.len();
        self.value(self.flat.part(part));
        let piece = Piece { start, end: self.out.bytes.len() };
        self.out.wholes.insert((part, self.style), piece);
        piece
    }

    /// Appends the part's whole value.
    pub fn part(&mut self, part: PartId) {
        let start = self.out.bytes.len();
        let piece = self.whole(part);
        if piece.start < start {
            self.out.repeat(piece);
        }
    }

    pub fn value(&mut self, node: Node) {
        match self.style {
            Style::Json => json::value(self, node),
            Style::B1(table) => wire::value(self, node, |encoder, key| b1::key(encoder, table, key)),
            Style::B2 => wire::value(self, node, |encoder, key| b2::name(encoder.keys, key, &mut encoder.out.bytes)),
        }
    }
}
