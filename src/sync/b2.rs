//! Binary patches, format b2: numbers go as exact differences.
//!
//! A key's number is its [`KeyId`], and its name goes with it whenever it enters the view. So a client knows the
//! numbers of all keys in its baseline and learns no other name, and the bytes do not depend on who gets them.

use std::ops::Range;

use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;

use super::Head;
use super::diff::{Change, Changes};
use super::encode::{Encoder, Patch, Piece};
use super::flat::{Flat, Node};
use super::keys::{KeyId, Keys};
use super::number::{SCALES, scaled};
use super::wire::{self, tag};

pub(super) const FORMAT: u8 = 0xb2;

/// `unnumbered` is for a client that got its baseline as JSON: all keys in it.
pub(super) fn frame(head: Head, unnumbered: Option<&[KeyId]>, keys: &Keys, patch: &[u8], out: &mut Vec<u8>) {
    wire::head(FORMAT, head, unnumbered.is_some(), out);
    if let Some(ids) = unnumbered {
        wire::uint(ids.len() as u64, out);
        ids.iter().for_each(|&id| name(keys, id, out));
    }
    out.extend_from_slice(patch);
}

/// Every key in `view`, once.
pub(super) fn keys_of<'a>(view: Node, flat: &Flat, keys: &mut Keys, arena: &'a Bump) -> &'a [KeyId] {
    let mut found = ArenaVec::new_in(arena);
    let mut unvisited = bumpalo::vec![in arena; view];
    while let Some(node) = unvisited.pop() {
        let node = flat.resolve(node);
        let (Node::Array(span) | Node::Object(span)) = node else { continue };
        for entry in flat.entries(span) {
            if matches!(node, Node::Object(_)) && found.get(keys.position(entry.key)) != Some(&entry.key) {
                keys.note_position(entry.key, found.len());
                found.push(entry.key);
            }
            unvisited.push(entry.node);
        }
    }
    found.into_bump_slice()
}

pub(super) fn name(keys: &Keys, id: KeyId, out: &mut Vec<u8>) {
    wire::uint(id.into(), out);
    wire::string(keys.name(id), out);
}

/// Returns the length of its *shape*: the tag, count and keys of a `STEPS` op. Any other op has none.
pub(super) fn change(encoder: &mut Encoder, change: Change) -> usize {
    let out = &mut encoder.out.bytes;
    match change {
        Change::Remove => out.push(tag::REMOVE),
        Change::Add(node) | Change::Set(node) => encoder.value(node),
        Change::Number { new, .. } => match (0..SCALES.len()).find_map(|d| Some((d, difference(change, d)?))) {
            Some((decimals, difference)) => {
                out.push(tag::STEP + decimals as u8);
                sint(difference, out);
            }
            None => wire::number(new, out),
        },
        Change::Object(members) => match steps(members, out) {
            Some(shape_bytes) => return shape_bytes,
            None => {
                out.push(tag::PATCH);
                list(encoder, members);
            }
        },
        Change::Array { length, elements } => {
            wire::counted(tag::ARRAY_PATCH, length as usize, out);
            list(encoder, elements);
        }
        Change::Encoded(patch) => {
            encoder.out.repeat(patch.piece);
            return patch.shape_bytes as usize;
        }
    }
    0
}

/// Shapes are compared as bytes, because a shared part is encoded without knowing its neighbours.
fn list(encoder: &mut Encoder, changes: Changes) {
    wire::uint(changes.len() as u64, &mut encoder.out.bytes);
    let mut last_shape = 0..0;
    // Whether a shape may be left out. If not, it is the one that the next is compared with.
    let mut repeats = |bytes: &[u8], shape: Range<usize>| {
        if shape.is_empty() {
            return false;
        }
        // Shapes are too short to be worth a call to `memcmp`.
        let same = bytes[shape.clone()].iter().eq(&bytes[last_shape.clone()]);
        if !same {
            last_shape = shape;
        }
        same
    };
    for (place, inner) in changes {
        let (out, doubled) = (&mut encoder.out.bytes, 2 * u64::from(*place));
        if let &Change::Encoded(Patch { mut piece, shape_bytes }) = inner {
            let repeated = repeats(out, Piece { end: piece.start + shape_bytes, ..piece }.range());
            wire::uint(doubled + u64::from(repeated), out);
            piece.start += if repeated { shape_bytes } else { 0 };
            encoder.out.repeat(piece);
            continue;
        }

        let place_at = out.len();
        wire::uint(doubled, out);
        if let Change::Add(_) = inner {
            out.push(tag::ADD);
            wire::string(encoder.keys.name(*place), out);
        }
        let op_at = out.len();
        let shape = op_at..op_at + change(encoder, *inner);
        let out = &mut encoder.out.bytes;
        if repeats(out, shape.clone()) {
            out[place_at] |= 1;
            out.drain(shape);
        }
    }
}

/// Writes the changes as one `STEPS` op, if all are differences, and gives the length of its shape.
fn steps(members: Changes, out: &mut Vec<u8>) -> Option<usize> {
    if !members.iter().all(|(_, change)| matches!(change, Change::Number { .. })) {
        return None;
    }
    let start = out.len();
    wire::counted(tag::STEPS, members.len(), out);
    members.iter().for_each(|&(id, _)| wire::uint(id.into(), out));
    let shape_end = out.len();
    for decimals in 0..SCALES.len() {
        if members.iter().all(|&(_, change)| difference(change, decimals).map(|n| sint(n, out)).is_some()) {
            out[start] += decimals as u8;
            return Some(shape_end - start);
        }
        out.truncate(shape_end);
    }
    out.truncate(start);
    None
}

fn difference(change: Change, decimals: usize) -> Option<i64> {
    let Change::Number { old, new } = change else { return None };
    Some(scaled(new, decimals)? - scaled(old, decimals)?)
}

fn sint(n: i64, out: &mut Vec<u8>) {
    wire::uint(((n << 1) ^ (n >> 63)) as u64, out);
}
