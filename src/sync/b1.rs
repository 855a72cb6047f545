//! Binary patches, format b1.

use super::Head;
use super::diff::Change;
use super::encode::Encoder;
use super::key_table::{KeyTable, KnownKeys, Table};
use super::keys::KeyId;
use super::wire::{self, tag};

pub(super) const FORMAT: u8 = 0xb1;

pub(super) fn frame(head: Head, table: &KeyTable, known: KnownKeys, patch: &[u8], out: &mut Vec<u8>) {
    let held = table.held_by(known);
    wire::head(FORMAT, head, held.is_none(), out);
    table.write_entries(held.unwrap_or(0), out);
    // The outermost patch goes without its tag.
    out.extend_from_slice(&patch[1..]);
}

pub(super) fn change(encoder: &mut Encoder, table: Table, outer: Change) {
    let out = &mut encoder.out.bytes;
    match outer {
        Change::Remove => out.push(tag::REMOVE),
        Change::Add(node) | Change::Set(node) => encoder.value(node),
        Change::Number { new, .. } => wire::number(new, out),
        Change::Object(members) => {
            wire::counted(tag::PATCH, members.len(), out);
            for &(id, inner) in members {
                match inner {
                    // A name that is not in the view must not enter the table.
                    Change::Remove => write_key(encoder, id, encoder.tables.get(table).number(id)),
                    _ => key(encoder, table, id),
                }
                change(encoder, table, inner);
            }
        }
        Change::Array { length, elements } => {
            wire::counted(tag::ARRAY_PATCH, length as usize, out);
            wire::uint(elements.len() as u64, out);
            for &(index, inner) in elements {
                wire::uint(index.into(), &mut encoder.out.bytes);
                change(encoder, table, inner);
            }
        }
        Change::Encoded(patch) => encoder.out.repeat(patch.piece),
    }
}

pub(super) fn key(encoder: &mut Encoder, table: Table, id: KeyId) {
    let number = encoder.tables.enter(table, id, encoder.keys);
    write_key(encoder, id, number);
}

fn write_key(encoder: &mut Encoder, id: KeyId, number: Option<u16>) {
    let out = &mut encoder.out.bytes;
    match number {
        Some(number) => wire::uint(u64::from(number) + 1, out),
        None => {
            out.push(0);
            wire::string(encoder.keys.name(id), out);
        }
    }
}
