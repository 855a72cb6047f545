//! Finished frames, each written once and referred to by any number of connections.

use std::ops::Range;

use super::spike::Spike;

/// The payload of one WebSocket message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Frame<'a> {
    /// Whether it is binary, or text.
    pub binary: bool,
    /// The message, with no WebSocket header.
    pub payload: &'a [u8],
}

/// Names a frame until its [`Frames`] is cleared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FrameId(u32);

impl FrameId {
    /// Counts up from 0 in order of writing.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// One reusable buffer of frames.
#[derive(Default)]
pub struct Frames {
    bytes: Vec<u8>,
    frames: Vec<(bool, Range<usize>)>,
    spike: Spike<1024>,
}

impl Frames {
    /// Adds a text frame. `write` must only append.
    pub fn text(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> FrameId {
        self.write(false, write)
    }

    /// Adds a copy of a payload.
    pub fn push(&mut self, binary: bool, payload: &[u8]) -> FrameId {
        self.write(binary, |out| out.extend_from_slice(payload))
    }

    pub(super) fn write(&mut self, binary: bool, write: impl FnOnce(&mut Vec<u8>)) -> FrameId {
        let (id, start) = (FrameId(self.frames.len() as u32), self.bytes.len());
        write(&mut self.bytes);
        self.frames.push((binary, start..self.bytes.len()));
        id
    }

    /// A frame that was added since the last [`Self::clear`].
    pub fn get(&self, id: FrameId) -> Frame<'_> {
        let (binary, range) = self.frames[id.index()].clone();
        Frame { binary, payload: &self.bytes[range] }
    }

    /// How many frames there are.
    pub(crate) fn len(&self) -> usize {
        self.frames.len()
    }

    /// The length of all payloads together.
    pub fn size_bytes(&self) -> usize {
        self.bytes.len()
    }

    /// Drops all frames. Their memory is kept for the next ones, unless most of it has long gone unused.
    pub fn clear(&mut self) {
        if self.spike.is_over(self.bytes.len(), self.bytes.capacity()) {
            *self = Self::default();
        }
        self.bytes.clear();
        self.frames.clear();
    }
}
