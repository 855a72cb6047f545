//! permessage-deflate (RFC 7692). No I/O.
//!
//! Neither side keeps its context between messages. So a connection holds no compression state, a core needs one
//! compressor and one inflater, and a frame for many is compressed once.

use std::ops::Range;

use ahash::AHashMap;
use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress, Status};

use super::frame::Violation;

/// Below this, the few bytes saved are not worth about as much CPU as the send itself.
const MIN_TEXT_BYTES: usize = 512;
/// What scratch space may keep after a large message.
const SCRATCH_BYTES: usize = 1 << 20;
/// Every message ends with this, so it is left off on the wire.
const TAIL: [u8; 4] = [0, 0, 0xff, 0xff];

/// The answer to the first offer in these `Sec-WebSocket-Extensions` headers that we can honour.
pub(crate) fn negotiate<'a>(headers: impl Iterator<Item = &'a str>) -> Option<&'static str> {
    headers.flat_map(|header| header.split(',')).find_map(answer_offer)
}

fn answer_offer(offer: &str) -> Option<&'static str> {
    let mut parts = offer.split(';').map(str::trim);
    parts.next().filter(|name| *name == "permessage-deflate")?;
    let mut seen = Vec::new();
    for part in parts {
        let (name, value) = part.split_once('=').map_or((part, None), |(name, value)| (name.trim(), Some(value)));
        let honoured = match (name, value.map(|value| value.trim().trim_matches('"'))) {
            ("server_no_context_takeover" | "client_no_context_takeover" | "client_max_window_bits", None) => true,
            ("client_max_window_bits", Some(bits)) => matches!(bits.parse(), Ok(8..=15u8)),
            // The one compressor has the largest window.
            ("server_max_window_bits", Some(bits)) => bits == "15",
            _ => false,
        };
        if !honoured || seen.contains(&name) {
            return None;
        }
        seen.push(name);
    }
    Some(if seen.contains(&"server_max_window_bits") {
        "permessage-deflate; server_no_context_takeover; client_no_context_takeover; server_max_window_bits=15"
    } else {
        "permessage-deflate; server_no_context_takeover; client_no_context_takeover"
    })
}

pub(crate) struct Deflater {
    compress: Compress,
    /// The shared results, then the last unshared one.
    output: Vec<u8>,
    shared_bytes: usize,
    shared: AHashMap<u64, Option<Range<usize>>>,
}

impl Default for Deflater {
    fn default() -> Self {
        let compress = Compress::new(Compression::fast(), false);
        Self { compress, output: Vec::new(), shared_bytes: 0, shared: AHashMap::new() }
    }
}

impl Deflater {
    /// `text` compressed, if that pays. The result is remembered under `share` until [`Deflater::forget_shared`].
    pub(crate) fn deflate(&mut self, text: &[u8], share: Option<u64>) -> Option<&[u8]> {
        if text.len() < MIN_TEXT_BYTES {
            return None;
        }
        let range = share.and_then(|key| self.shared.get(&key).cloned()).unwrap_or_else(|| {
            let range = self.compress(text);
            if let Some(key) = share {
                self.shared_bytes = range.as_ref().map_or(self.shared_bytes, |range| range.end);
                self.shared.insert(key, range.clone());
            }
            range
        });
        range.map(|range| &self.output[range])
    }

    /// Gives up unless it saves an eighth.
    fn compress(&mut self, text: &[u8]) -> Option<Range<usize>> {
        let (start, room) = (self.shared_bytes, text.len() - text.len() / 8);
        self.output.resize(start + room, 0);
        self.compress.reset();
        self.compress.compress(text, &mut self.output[start..], FlushCompress::Sync).ok()?;
        // Room left over shows that the flush is complete.
        let len = self.compress.total_out() as usize;
        (len < room).then(|| start..start + len - TAIL.len())
    }

    pub(crate) fn forget_shared(&mut self) {
        self.shared.clear();
        self.shared_bytes = 0;
        self.output.clear();
        self.output.shrink_to(SCRATCH_BYTES);
    }
}

/// Inflates messages for all of a core's [`Decoder`](super::Decoder)s.
pub struct Inflater {
    decompress: Decompress,
    input: Vec<u8>,
}

impl Default for Inflater {
    fn default() -> Self {
        Self { decompress: Decompress::new(false), input: Vec::new() }
    }
}

impl Inflater {
    /// Replaces `message` by its inflated form, but stops at `max_bytes + 1`.
    pub(super) fn inflate(&mut self, message: &mut Vec<u8>, max_bytes: usize) -> Result<(), Violation> {
        self.input.clear();
        self.input.shrink_to(SCRATCH_BYTES);
        self.input.append(message);
        self.input.extend_from_slice(&TAIL);
        self.decompress.reset(false);
        let (mut input, mut len) = (&self.input[..], 0);
        while len <= max_bytes {
            if len == message.len() {
                message.resize((2 * len).max(4 * input.len()).max(64).min(max_bytes.saturating_add(1)), 0);
            }
            let before = (self.decompress.total_in(), self.decompress.total_out());
            let status = self.decompress.decompress(input, &mut message[len..], FlushDecompress::Sync);
            input = &input[(self.decompress.total_in() - before.0) as usize..];
            len += (self.decompress.total_out() - before.1) as usize;
            match status.map_err(|_| Violation::BadDeflate)? {
                // More blocks may follow one marked as final.
                Status::StreamEnd => self.decompress.reset(false),
                _ if len < message.len() => break,
                _ => {}
            }
        }
        message.truncate(len);
        Ok(())
    }
}
