//! One piece of game data, and its frame in each wire shape. A shape is built when its first recipient needs it.

use std::cell::OnceCell;
use std::rc::Rc;

use serde::Serialize;
use serde_bytes::Bytes;

use super::frame::{Frame, FrameKind, Stamp};
use super::input::is_readable;
use super::session::Capabilities;
use super::wire::{Class, Encoding, Version, opaque};

/// Enough bytes for the fields around a payload.
const ENVELOPE_BYTES: usize = 176;

#[derive(Clone, Copy)]
pub(crate) enum Payload<'a> {
    /// JSON that `input::parse` has checked.
    Json(&'a str),
    Binary(Encoding, &'a [u8]),
}

impl Payload<'_> {
    pub(crate) fn size_bytes(self) -> usize {
        match self {
            Self::Json(text) => text.len(),
            Self::Binary(_, bytes) => bytes.len(),
        }
    }
}

pub(crate) struct Fanout<'a> {
    payload: Payload<'a>,
    stamp: Stamp,
    now_ms: u64,
    converted: OnceCell<Option<String>>,
    /// The text frames and the binary frames, each indexed by protocol version.
    text: [OnceCell<Rc<Frame>>; 2],
    binary: [OnceCell<Rc<Frame>>; 2],
}

#[derive(Serialize)]
struct Envelope<'a> {
    from_player: &'a Bytes,
    encoding: Encoding,
    payload: &'a Bytes,
    #[serde(skip_serializing_if = "Option::is_none")]
    seq: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    epoch: Option<u32>,
}

impl<'a> Fanout<'a> {
    pub(crate) fn new(payload: Payload<'a>, stamp: Stamp, now_ms: u64) -> Self {
        Self {
            payload,
            stamp,
            now_ms,
            converted: OnceCell::new(),
            text: Default::default(),
            binary: Default::default(),
        }
    }

    /// `None` if the recipient cannot read the sender's format.
    pub(crate) fn frame_for(&self, Capabilities { version, format, .. }: Capabilities) -> Option<&Rc<Frame>> {
        let json = match self.payload {
            Payload::Json(json) => json,
            Payload::Binary(encoding, bytes) if encoding == format => {
                let build = || self.frame(self.envelope(encoding, bytes, version), true);
                return Some(self.binary[version as usize].get_or_init(build));
            }
            Payload::Binary(Encoding::MessagePack, bytes) => self.converted.get_or_init(|| to_json(bytes)).as_ref()?,
            Payload::Binary(..) => return None,
        };
        Some(self.text[version as usize].get_or_init(|| self.frame(self.message(json, version), false)))
    }

    fn frame(&self, bytes: Vec<u8>, binary: bool) -> Rc<Frame> {
        Rc::new(Frame { bytes, binary, kind: FrameKind::Data(self.stamp), made_ms: self.now_ms })
    }

    /// `Notice::GameData`, written around the sender's own bytes.
    fn message(&self, json: &str, version: Version) -> Vec<u8> {
        let Stamp { stream, seq, class, key } = self.stamp;
        let mut text = String::with_capacity(json.len() + ENVELOPE_BYTES);
        let mut id = uuid::Uuid::encode_buffer();
        let sender = stream.sender.hyphenated().encode_lower(&mut id);
        text.extend([r#"{"type":"GameData","data":{"from_player":""#, sender, r#"","data":"#, json]);
        if version == Version::V3 {
            let mut digits = itoa::Buffer::new();
            text.extend([r#","seq":"#, digits.format(seq)]);
            text.extend([r#","epoch":"#, digits.format(stream.epoch)]);
            text.push_str(match class {
                None => "",
                Some(Class::Reliable) => r#","class":"reliable""#,
                Some(Class::Latest) => r#","class":"latest""#,
                Some(Class::Volatile) => r#","class":"volatile""#,
            });
            if let Some(key) = key {
                text.extend([r#","key":"#, digits.format(key)]);
            }
        }
        text.push_str("}}");
        text.into_bytes()
    }

    fn envelope(&self, encoding: Encoding, payload: &[u8], version: Version) -> Vec<u8> {
        if version == Version::V2 && encoding != Encoding::MessagePack {
            return payload.to_vec();
        }
        let Stamp { stream, seq, .. } = self.stamp;
        let envelope = Envelope {
            from_player: Bytes::new(stream.sender.as_bytes()),
            encoding,
            payload: Bytes::new(payload),
            seq: version.v3(seq),
            epoch: version.v3(stream.epoch),
        };
        let mut bytes = Vec::with_capacity(payload.len() + ENVELOPE_BYTES);
        rmp_serde::encode::write_named(&mut bytes, &envelope).expect("a Vec takes every write");
        bytes
    }
}

fn to_json(mut packed: &[u8]) -> Option<String> {
    let mut reader = rmp_serde::Deserializer::new(&mut packed);
    reader.set_max_depth(128);
    let json = opaque(&mut reader).ok()?.to_string();
    (packed.is_empty() && is_readable(&json)).then_some(json)
}
