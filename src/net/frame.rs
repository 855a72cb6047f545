//! WebSocket frames (RFC 6455), the server's side. No I/O.

use std::io::Cursor;

use async_tungstenite::tungstenite::protocol::frame::FrameHeader;
use async_tungstenite::tungstenite::protocol::frame::coding::{Control, Data, OpCode};

use super::deflate::Inflater;

pub(super) const MAX_CONTROL_BYTES: usize = 125;
pub use crate::conn::Incoming;

/// What a [`Decoder`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decoded {
    /// A message, a ping or a pong.
    Incoming(Incoming),
    /// A close frame, with its code if it has one.
    Close(Option<u16>),
}

/// Why a connection must be closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Violation {
    /// A frame breaks the protocol.
    BadFrame,
    /// A compressed message does not inflate.
    BadDeflate,
    /// A text is not UTF-8.
    BadUtf8,
    /// A message is too large even to be skipped.
    TooLarge,
}

impl Violation {
    /// The standard close code, and a reason.
    pub fn close(self) -> (u16, &'static str) {
        match self {
            Self::BadFrame => (1002, "invalid_frame"),
            Self::BadDeflate => (1007, "invalid_deflate"),
            Self::BadUtf8 => (1007, "invalid_utf8"),
            Self::TooLarge => (1009, "message_too_large"),
        }
    }
}

/// Turns one connection's bytes into messages, however they are split. Between messages it holds no memory.
pub struct Decoder {
    deflate: bool,
    max_message_bytes: usize,
    max_skipped_bytes: usize,
    message: Option<Message>,
}

/// A text or binary message that has begun.
struct Message {
    binary: bool,
    compressed: bool,
    /// The payload lengths of its frames so far.
    wire_bytes: u64,
    /// `None` once it is known to be too large.
    bytes: Option<Vec<u8>>,
    /// The rest is about its latest frame.
    frame_left: u64,
    mask: [u8; 4],
    is_final: bool,
}

impl Decoder {
    /// The arguments are those of an [`Upgrade`](super::Upgrade), with `deflate` as it was agreed.
    pub fn new(deflate: bool, max_message_bytes: usize, max_skipped_bytes: usize) -> Self {
        Self { deflate, max_message_bytes, max_skipped_bytes: max_skipped_bytes.max(max_message_bytes), message: None }
    }

    pub(super) fn limits(&self) -> (usize, usize) {
        (self.max_message_bytes, self.max_skipped_bytes)
    }

    pub(super) fn deflates(&self) -> bool {
        self.deflate
    }

    /// Advances `input` past the next message or control frame, and puts its payload in `payload`. `None` means that
    /// more must come: what is left of `input`, at most a header or a control frame, must be given again.
    pub fn decode(
        &mut self,
        input: &mut &[u8],
        payload: &mut Vec<u8>,
        inflater: &mut Inflater,
    ) -> Result<Option<Decoded>, Violation> {
        payload.clear();
        loop {
            if let Some(message) = &mut self.message {
                message.take_payload(input);
                if message.frame_left > 0 {
                    return Ok(None);
                }
            }
            if let Some(message) = self.message.take_if(|message| message.is_final) {
                return self.finish(message, payload, inflater).map(|incoming| Some(Decoded::Incoming(incoming)));
            }
            let mut cursor = Cursor::new(*input);
            let Some((header, len)) = FrameHeader::parse(&mut cursor).map_err(|_| Violation::BadFrame)? else {
                return Ok(None);
            };
            let rest = &input[cursor.position() as usize..];
            let mask = header.mask.ok_or(Violation::BadFrame)?;
            let may_be_compressed = self.deflate && matches!(header.opcode, OpCode::Data(Data::Text | Data::Binary));
            if header.rsv2 || header.rsv3 || (header.rsv1 && !may_be_compressed) {
                return Err(Violation::BadFrame);
            }
            if let OpCode::Control(control) = header.opcode {
                if !header.is_final || len > MAX_CONTROL_BYTES as u64 {
                    return Err(Violation::BadFrame);
                }
                let Some((masked, rest)) = rest.split_at_checked(len as usize) else { return Ok(None) };
                *input = rest;
                unmask(masked, mask, payload);
                return decode_control(control, payload).map(Some);
            }
            *input = rest;
            // A message that ends within this call is built in the caller's buffer, with no allocation.
            let ends_now = header.is_final && len <= rest.len() as u64 && len <= self.max_message_bytes as u64;
            self.begin_frame(&header, len, mask, || if ends_now { std::mem::take(payload) } else { Vec::new() })?;
        }
    }

    fn begin_frame(
        &mut self,
        header: &FrameHeader,
        len: u64,
        mask: [u8; 4],
        buffer: impl FnOnce() -> Vec<u8>,
    ) -> Result<(), Violation> {
        let (binary, compressed, before, bytes) = match (header.opcode, self.message.take()) {
            (OpCode::Data(Data::Continue), Some(begun)) => {
                (begun.binary, begun.compressed, begun.wire_bytes, begun.bytes)
            }
            (OpCode::Data(kind @ (Data::Text | Data::Binary)), None) => {
                (kind == Data::Binary, header.rsv1, 0, Some(buffer()))
            }
            _ => return Err(Violation::BadFrame),
        };
        let wire_bytes = before.saturating_add(len);
        if wire_bytes > self.max_skipped_bytes as u64 {
            return Err(Violation::TooLarge);
        }
        // Deflate can make a message longer: by an eighth, and a few block headers.
        let growth = if compressed { self.max_message_bytes / 8 + 64 } else { 0 };
        let bytes = bytes.filter(|_| wire_bytes <= self.max_message_bytes.saturating_add(growth) as u64);
        let is_final = header.is_final;
        self.message = Some(Message { binary, compressed, wire_bytes, bytes, frame_left: len, mask, is_final });
        Ok(())
    }

    fn finish(&self, message: Message, payload: &mut Vec<u8>, inflater: &mut Inflater) -> Result<Incoming, Violation> {
        let Message { binary, compressed, bytes, .. } = message;
        let Some(bytes) = bytes else { return Ok(Incoming::TooLarge { binary }) };
        *payload = bytes;
        if compressed {
            inflater.inflate(payload, self.max_message_bytes)?;
        }
        if payload.len() > self.max_message_bytes {
            payload.clear();
            Ok(Incoming::TooLarge { binary })
        } else if binary {
            Ok(Incoming::Binary)
        } else {
            str::from_utf8(payload).map(|_| Incoming::Text).map_err(|_| Violation::BadUtf8)
        }
    }
}

impl Message {
    fn take_payload(&mut self, input: &mut &[u8]) {
        let (masked, rest) = input.split_at(self.frame_left.min(input.len() as u64) as usize);
        *input = rest;
        self.frame_left -= masked.len() as u64;
        if let Some(bytes) = &mut self.bytes {
            unmask(masked, self.mask, bytes);
            self.mask.rotate_left(masked.len() % 4);
        }
    }
}

fn unmask(masked: &[u8], mask: [u8; 4], out: &mut Vec<u8>) {
    let start = out.len();
    out.extend_from_slice(masked);
    let (words, tail) = out[start..].as_chunks_mut::<4>();
    for word in words {
        *word = (u32::from_ne_bytes(*word) ^ u32::from_ne_bytes(mask)).to_ne_bytes();
    }
    tail.iter_mut().zip(mask).for_each(|(byte, mask)| *byte ^= mask);
}

fn decode_control(control: Control, payload: &[u8]) -> Result<Decoded, Violation> {
    match (control, payload) {
        (Control::Ping, _) => Ok(Decoded::Incoming(Incoming::Ping)),
        (Control::Pong, _) => Ok(Decoded::Incoming(Incoming::Pong)),
        (Control::Close, []) => Ok(Decoded::Close(None)),
        (Control::Close, [high, low, reason @ ..]) => match u16::from_be_bytes([*high, *low]) {
            _ if str::from_utf8(reason).is_err() => Err(Violation::BadUtf8),
            code @ (1000..=1003 | 1007..=1014 | 3000..=4999) => Ok(Decoded::Close(Some(code))),
            _ => Err(Violation::BadFrame),
        },
        _ => Err(Violation::BadFrame),
    }
}

/// The first byte of each frame that we send. None is fragmented.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Kind {
    Text = 0x81,
    DeflatedText = 0xc1,
    Binary = 0x82,
    /// Only on a link between machines.
    HandBack = 0x83,
    Close = 0x88,
    Ping = 0x89,
    Pong = 0x8a,
}

pub(super) fn encode(kind: Kind, payload: &[u8], out: &mut Vec<u8>) {
    match payload.len() {
        len @ ..126 => out.extend_from_slice(&[kind as u8, len as u8]),
        len @ ..65_536 => out.extend_from_slice(&[kind as u8, 126, (len >> 8) as u8, len as u8]),
        len => out.extend([kind as u8, 127].into_iter().chain((len as u64).to_be_bytes())),
    }
    out.extend_from_slice(payload);
}

/// A reason can only be sent with a code.
pub(super) fn encode_close(code: Option<u16>, reason: &str, out: &mut Vec<u8>) {
    let reason = &reason.as_bytes()[..reason.floor_char_boundary(MAX_CONTROL_BYTES - 2)];
    encode(Kind::Close, &code.map_or_else(Vec::new, |code| [&code.to_be_bytes(), reason].concat()), out);
}
