//! What b1 and b2 have in common: tags, the head of a frame, and values.

use super::Head;
use super::encode::Encoder;
use super::flat::{Double, Node};
use super::keys::KeyId;
use super::number::{self, MAX_SAFE_INTEGER};

pub(super) mod flag {
    pub(crate) const FROM: u8 = 0x01;
    pub(crate) const C: u8 = 0x02;
    pub(crate) const CLEAR_KEYS: u8 = 0x04;
}

pub(super) mod tag {
    pub(crate) const NULL: u8 = 0x00;
    pub(crate) const FALSE: u8 = 0x01;
    pub(crate) const TRUE: u8 = 0x02;
    /// Plus twice the number of decimals (up to two), plus one if negative.
    pub(crate) const DECIMAL: u8 = 0x03;
    pub(crate) const DOUBLE: u8 = 0x09;
    pub(crate) const STRING: u8 = 0x0a;
    pub(crate) const ARRAY: u8 = 0x0b;
    pub(crate) const OBJECT: u8 = 0x0c;
    pub(crate) const REMOVE: u8 = 0x0d;
    pub(crate) const PATCH: u8 = 0x0e;
    pub(crate) const ARRAY_PATCH: u8 = 0x0f;
    /// In b2 only, like those below. Plus the number of decimals (up to three).
    pub(crate) const STEP: u8 = 0x10;
    /// Plus the number of decimals (up to three).
    pub(crate) const STEPS: u8 = 0x14;
    pub(crate) const ADD: u8 = 0x18;
}

pub(super) fn head(format: u8, head: Head, clear_keys: bool, out: &mut Vec<u8>) {
    let from = head.from.map_or(0, |_| flag::FROM);
    let c = head.c.map_or(0, |_| flag::C);
    out.extend_from_slice(&[format, from | c | if clear_keys { flag::CLEAR_KEYS } else { 0 }]);
    for field in [Some(head.seq), Some(head.tick), head.from, head.c].into_iter().flatten() {
        uint(field, out);
    }
}

#[inline]
pub(super) fn uint(mut n: u64, out: &mut Vec<u8>) {
    while n >= 0x80 {
        out.push(n as u8 | 0x80);
        n >>= 7;
    }
    out.push(n as u8);
}

/// A tag and a count.
pub(super) fn counted(tag: u8, count: usize, out: &mut Vec<u8>) {
    out.push(tag);
    uint(count as u64, out);
}

pub(super) fn string(text: &str, out: &mut Vec<u8>) {
    uint(text.len() as u64, out);
    out.extend_from_slice(text.as_bytes());
}

pub(super) fn number(x: f64, out: &mut Vec<u8>) {
    let integer = number::whole(x).filter(|n| n.unsigned_abs() <= MAX_SAFE_INTEGER).map(|n| (0, n));
    match integer.or_else(|| (1..=2).find_map(|decimals| Some((decimals, number::scaled(x, decimals)?)))) {
        Some((decimals, n)) => {
            out.push(tag::DECIMAL + 2 * decimals as u8 + u8::from(n < 0));
            uint(n.unsigned_abs(), out);
        }
        None => {
            out.push(tag::DOUBLE);
            out.extend_from_slice(&x.to_be_bytes());
        }
    }
}

pub(super) fn value(encoder: &mut Encoder, node: Node, key: impl Fn(&mut Encoder, KeyId)) {
    let (flat, out) = (encoder.flat, &mut encoder.out.bytes);
    match node {
        Node::Null => out.push(tag::NULL),
        Node::Bool(false) => out.push(tag::FALSE),
        Node::Bool(true) => out.push(tag::TRUE),
        Node::Number(Double(x)) => number(x, out),
        Node::Text(span) => {
            out.push(tag::STRING);
            string(flat.text(span), out);
        }
        Node::Array(span) => {
            counted(tag::ARRAY, flat.entries(span).len(), out);
            flat.entries(span).iter().for_each(|element| encoder.value(element.node));
        }
        Node::Object(span) => {
            counted(tag::OBJECT, flat.entries(span).len(), out);
            for member in flat.entries(span) {
                key(encoder, member.key);
                encoder.value(member.node);
            }
        }
        Node::Part(part) => encoder.part(part),
    }
}
