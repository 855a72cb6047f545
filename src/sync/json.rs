//! JSON: patches, whole views and game messages.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::Formatter;

use super::diff::{Change, Changes};
use super::encode::Encoder;
use super::flat::{Double, Node};
use super::{Head, MAX_DEPTH, ViewError, number};

pub(super) fn patch_frame(head: Head, patch: &[u8], out: &mut Vec<u8>) {
    frame(r#"{"t":"patch""#, head, r#","p":"#, patch, out);
}

pub(super) fn state_frame(head: Head, state: &[u8], out: &mut Vec<u8>) {
    frame(r#"{"t":"state""#, head, r#","state":"#, state, out);
}

fn frame(opening: &str, head: Head, body_label: &str, body: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(opening.as_bytes());
    let labels = [r#","seq":"#, r#","tick":"#, r#","from":"#, r#","c":"#];
    for (label, field) in labels.into_iter().zip([Some(head.seq), Some(head.tick), head.from, head.c]) {
        if let Some(field) = field {
            out.extend_from_slice(label.as_bytes());
            integer(field, out);
        }
    }
    out.extend_from_slice(body_label.as_bytes());
    out.extend_from_slice(body);
    out.push(b'}');
}

pub(super) fn change(encoder: &mut Encoder, change: Change) {
    match change {
        Change::Remove => encoder.out.bytes.push(b'0'),
        Change::Add(node) | Change::Set(node) => list(encoder, b"[]", &[node], value),
        Change::Number { new, .. } => list(encoder, b"[]", &[Node::Number(Double(new))], value),
        Change::Object(members) => changes(encoder, members, key),
        Change::Array { length, elements } => {
            encoder.out.bytes.push(b'[');
            changes(encoder, elements, index);
            encoder.out.bytes.push(b',');
            integer(length, &mut encoder.out.bytes);
            encoder.out.bytes.push(b']');
        }
        Change::Encoded(patch) => encoder.out.repeat(patch.piece),
    }
}

fn changes(encoder: &mut Encoder, changes: Changes, label: impl Fn(&mut Encoder, u32)) {
    list(encoder, b"{}", changes, |encoder, (place, inner)| {
        label(encoder, place);
        change(encoder, inner);
    });
}

pub(super) fn value(encoder: &mut Encoder, node: Node) {
    let (flat, out) = (encoder.flat, &mut encoder.out.bytes);
    match node {
        Node::Null => out.extend_from_slice(b"null"),
        Node::Bool(true) => out.extend_from_slice(b"true"),
        Node::Bool(false) => out.extend_from_slice(b"false"),
        Node::Number(Double(x)) => double(x, out).expect("a Vec takes any bytes"),
        Node::Text(span) => string(flat.text(span), out),
        Node::Array(span) => list(encoder, b"[]", flat.entries(span), |encoder, entry| value(encoder, entry.node)),
        Node::Object(span) => list(encoder, b"{}", flat.entries(span), |encoder, entry| {
            key(encoder, entry.key);
            value(encoder, entry.node);
        }),
        Node::Part(part) => encoder.part(part),
    }
}

fn list<T: Copy>(encoder: &mut Encoder, brackets: &[u8; 2], items: &[T], write: impl Fn(&mut Encoder, T)) {
    encoder.out.bytes.push(brackets[0]);
    for (i, &item) in items.iter().enumerate() {
        if i > 0 {
            encoder.out.bytes.push(b',');
        }
        write(encoder, item);
    }
    encoder.out.bytes.push(brackets[1]);
}

fn key(encoder: &mut Encoder, key: u32) {
    string(encoder.keys.name(key), &mut encoder.out.bytes);
    encoder.out.bytes.push(b':');
}

fn index(encoder: &mut Encoder, index: u32) {
    let out = &mut encoder.out.bytes;
    out.push(b'"');
    integer(index, out);
    out.extend_from_slice(b"\":");
}

fn string(text: &str, out: &mut Vec<u8>) {
    serde_json::to_writer(out, text).expect("a Vec takes any string");
}

fn integer(n: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(n).as_bytes());
}

fn double<W: Write + ?Sized>(x: f64, out: &mut W) -> io::Result<()> {
    match number::whole(x) {
        Some(n) => out.write_all(itoa::Buffer::new().format(n).as_bytes()),
        None => out.write_all(ryu::Buffer::new().format_finite(x).as_bytes()),
    }
}

/// Appends `value` as JSON, with the number rule and the depth limit of views. On error `out` is as it was.
pub fn write_json<T: Serialize + ?Sized>(value: &T, out: &mut Vec<u8>) -> Result<(), ViewError> {
    let start = out.len();
    let written = value.serialize(&mut serde_json::Serializer::with_formatter(&mut *out, MessageFormat::default()));
    written.map_err(|error| {
        out.truncate(start);
        // Writing to a `Vec` cannot fail, so an I/O error is the formatter's.
        if error.is_io() { ViewError::TooDeep } else { serde::ser::Error::custom(error) }
    })
}

/// serde_json itself writes `null` for NaN and the infinities.
#[derive(Default)]
struct MessageFormat {
    depth: usize,
    /// An integer in quotes is a map key, and stays exact.
    in_string: bool,
}

macro_rules! wide_integers {
    ($($method:ident($type:ty))*) => {$(
        fn $method<W: Write + ?Sized>(&mut self, out: &mut W, n: $type) -> io::Result<()> {
            if self.in_string { out.write_all(itoa::Buffer::new().format(n).as_bytes()) } else { double(n as f64, out) }
        }
    )*};
}

macro_rules! brackets {
    ($($begin:ident $opening:literal $end:ident $closing:literal)*) => {$(
        fn $begin<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
            self.depth += 1;
            if self.depth > MAX_DEPTH { Err(io::ErrorKind::InvalidData.into()) } else { out.write_all($opening) }
        }

        fn $end<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
            self.depth -= 1;
            out.write_all($closing)
        }
    )*};
}

impl Formatter for MessageFormat {
    wide_integers! { write_i64(i64) write_i128(i128) write_u64(u64) write_u128(u128) }

    brackets! { begin_array b"[" end_array b"]" begin_object b"{" end_object b"}" }

    fn write_f32<W: Write + ?Sized>(&mut self, out: &mut W, x: f32) -> io::Result<()> {
        double(number::widen(x), out)
    }

    fn write_f64<W: Write + ?Sized>(&mut self, out: &mut W, x: f64) -> io::Result<()> {
        double(x, out)
    }

    fn begin_string<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.in_string = true;
        out.write_all(b"\"")
    }

    fn end_string<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.in_string = false;
        out.write_all(b"\"")
    }
}
