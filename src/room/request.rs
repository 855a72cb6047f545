//! Reads a player's message with simd-json, into buffers that each thread uses again.

use std::cell::Cell;

use simd_json::prelude::ValueAsScalar;
use simd_json::{Buffers, Deserializer, Node, StaticNode, Tape};

use super::json::RESERVED_PREFIX;

/// Arrays and objects inside one another, the envelope included.
const MAX_DEPTH: usize = 64;
const MAX_SAFE_INTEGER: i64 = (1 << 53) - 1;

pub struct Request<'a, 'de> {
    pub id: i64,
    /// The tick that the client was drawing, if it says.
    pub seen: Option<f64>,
    /// The `data` of a command; `None` to leave.
    pub command: Option<&'a mut Deserializer<'de>>,
}

struct Scratch {
    // simd-json overwrites its input.
    text: Vec<u8>,
    buffers: Buffers,
    tape: Tape<'static>,
}

thread_local! {
    static SCRATCH: Cell<Option<Box<Scratch>>> = const { Cell::new(None) };
}

/// Hands `then` the request, or the reason for an `error` frame.
pub fn parse<T>(text: &[u8], then: impl FnOnce(Result<Request, &'static str>) -> T) -> T {
    // Taken, not borrowed: undoing a command parses the earlier ones from inside `then`.
    let mut scratch = SCRATCH.take().unwrap_or_else(|| {
        Box::new(Scratch { text: Vec::new(), buffers: Buffers::with_max_depth(256, MAX_DEPTH), tape: Tape::null() })
    });
    scratch.text.clear();
    scratch.text.extend_from_slice(text);
    let mut tape = std::mem::replace(&mut scratch.tape, Tape(Vec::new())).reset();
    let envelope = match simd_json::fill_tape(&mut scratch.text, &mut scratch.buffers, &mut tape) {
        Ok(()) => open_envelope(&mut tape.0).ok_or("invalid_message"),
        Err(_) => Err("invalid_json"),
    };
    let mut data = Deserializer::from_tape(tape);
    let result =
        then(envelope.map(|(id, seen, is_command)| Request { id, seen, command: is_command.then_some(&mut data) }));
    scratch.tape = data.into_tape().reset();
    SCRATCH.set(Some(scratch));
    result
}

/// Whether `text`, which is UTF-8, has more than `limit` UTF-16 units.
pub(crate) fn is_longer(text: &[u8], limit: usize) -> bool {
    let units = |byte: &u8| usize::from(byte & 0xc0 != 0x80) + usize::from(*byte >= 0xf0);
    text.len() > limit && text.iter().map(units).sum::<usize>() > limit
}

/// Leaves only `data` on the tape. Returns the id, the tick that was seen, and whether it is a command.
fn open_envelope(nodes: &mut Vec<Node>) -> Option<(i64, Option<f64>, bool)> {
    for node in nodes.iter_mut() {
        match *node {
            // Clients have only doubles, and some write 3 as 3.0.
            Node::Static(StaticNode::F64(number))
                if number.fract() == 0.0 && number.abs() <= MAX_SAFE_INTEGER as f64 =>
            {
                let whole = number as i64;
                *node = Node::Static(u64::try_from(whole).map_or(StaticNode::I64(whole), StaticNode::U64));
            }
            Node::String(text) if text.starts_with(RESERVED_PREFIX) => return None,
            _ => {}
        }
    }

    let Node::Object { len, .. } = *nodes.first()? else { return None };
    let (mut kind, mut id, mut seen, mut data) = (None, None, None, 0..0);
    let mut at = 1;
    for _ in 0..len {
        let value = nodes[at + 1];
        let end = at + 2 + if let Node::Object { count, .. } | Node::Array { count, .. } = value { count } else { 0 };
        match nodes[at] {
            Node::String("t") => kind = Some(value),
            Node::String("id") => id = Some(value),
            Node::String("seen") if let Node::Static(number) = value => seen = number.cast_f64(),
            Node::String("data") => data = at + 1..end,
            _ => {}
        }
        at = end;
    }
    let id = match id? {
        Node::Static(StaticNode::I64(id)) => id,
        Node::Static(StaticNode::U64(id)) => id.try_into().ok()?,
        _ => return None,
    };
    let Node::String(kind @ ("cmd" | "leave")) = kind? else { return None };

    nodes.truncate(data.end);
    nodes.drain(..data.start);
    if nodes.is_empty() {
        nodes.push(Node::Static(StaticNode::Null));
    }
    (-MAX_SAFE_INTEGER..=MAX_SAFE_INTEGER).contains(&id).then_some((id, seen, kind == "cmd"))
}
