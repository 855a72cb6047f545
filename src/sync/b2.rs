//! Binary patches, format b2: numbers go as exact differences.
//!
//! A key's number is its [`KeyId`], and its name goes with it whenever it enters the view. So a client knows the
//! numbers of all keys in its baseline and learns no other name, and the bytes do not depend on who gets them.

use std::ops::Range;

use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;

use super::Head;
use super::diff::{Change, Changes};
use super::encode::Encoder;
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

pub(super) fn change(encoder: &mut Encoder, change: Change) {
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
        Change::Object(members) => {
            if !steps(members, out) {
                out.push(tag::PATCH);
                list(encoder, members);
            }
        }
        Change::Array { length, elements } => {
            wire::counted(tag::ARRAY_PATCH, length, out);
            list(encoder, elements);
        }
        Change::Encoded(piece) => encoder.out.repeat(piece),
    }
}

fn list(encoder: &mut Encoder, changes: Changes) {
    wire::uint(changes.len() as u64, &mut encoder.out.bytes);
    let mut last_shape = 0..0;
    for &(place, inner) in changes {
        let out = &mut encoder.out.bytes;
        let place_at = out.len();
        wire::uint(2 * u64::from(place), out);
        if let Change::Add(_) = inner {
            out.push(tag::ADD);
            wire::string(encoder.keys.name(place), out);
        }
        let op_at = out.len();
        change(encoder, inner);

        // Done on the bytes, because a shared part is encoded without knowing its neighbours.
        let out = &mut encoder.out.bytes;
        let Some(shape) = shape_at(out, op_at) else { continue };
        if out[shape.clone()] == out[last_shape.clone()] {
            out[place_at] |= 1;
            out.drain(shape);
        } else {
            last_shape = shape;
        }
    }
}

/// If a `STEPS` op starts at `start`: its tag, count and keys.
fn shape_at(bytes: &[u8], start: usize) -> Option<Range<usize>> {
    if !(tag::STEPS..tag::ADD).contains(&bytes[start]) {
        return None;
    }
    // The op is the last thing written: after the tag come the count, the keys and as many differences.
    let mut uint_ends = (start + 1..bytes.len()).filter(|&i| bytes[i] < 0x80);
    let keys = uint_ends.clone().count() / 2;
    Some(start..uint_ends.nth(keys)? + 1)
}

/// Writes the changes as one `STEPS` op, if all are differences.
fn steps(members: Changes, out: &mut Vec<u8>) -> bool {
    let suits = |&decimals: &usize| members.iter().all(|&(_, change)| difference(change, decimals).is_some());
    let Some(decimals) = (0..SCALES.len()).find(suits) else { return false };
    wire::counted(tag::STEPS + decimals as u8, members.len(), out);
    members.iter().for_each(|&(id, _)| wire::uint(id.into(), out));
    members.iter().filter_map(|&(_, change)| difference(change, decimals)).for_each(|n| sint(n, out));
    true
}

fn difference(change: Change, decimals: usize) -> Option<i64> {
    let Change::Number { old, new } = change else { return None };
    Some(scaled(new, decimals)? - scaled(old, decimals)?)
}

fn sint(n: i64, out: &mut Vec<u8>) {
    wire::uint(((n << 1) ^ (n >> 63)) as u64, out);
}
