//! What a spectator would be sent, kept for replays and for spectators who watch with a delay.
//!
//! The feed is cut into parts. Each begins with the seats and a whole view, so that a reader can begin there.

use std::collections::VecDeque;
use std::rc::Rc;

use crate::sync::{Encoding, Frames, Viewer};

/// A part ends once its patches take this much, and three times what its whole view took.
const PART_BYTES: usize = 32 << 10;
/// With more than this waiting for delayed spectators, they miss what would come next.
const MAX_DELAYED_BYTES: usize = 32 << 20;

pub(super) struct Feed {
    pub viewer: Viewer,
    /// Where the viewer's frames are written.
    pub scratch: Frames,
    /// The size of the present part, and the size at which it ends. Unset before the first part.
    part: Option<(usize, usize)>,
    pub delayed: Delayed,
}

impl Default for Feed {
    fn default() -> Self {
        Self {
            viewer: Viewer::new(Encoding::Json),
            scratch: Frames::default(),
            part: None,
            delayed: Delayed::default(),
        }
    }
}

impl Feed {
    /// Whether the next view must begin a part.
    pub(crate) fn needs_part(&self) -> bool {
        self.part.is_none_or(|(size_bytes, most_bytes)| size_bytes >= most_bytes)
    }

    pub(crate) fn begin_part(&mut self, view_bytes: usize) {
        self.part = Some((0, view_bytes + PART_BYTES.max(3 * view_bytes)));
    }

    /// The next view will begin a part.
    pub(crate) fn end_part(&mut self) {
        self.part.iter_mut().for_each(|(_, most_bytes)| *most_bytes = 0);
    }

    /// The same, and frames until then are dropped.
    pub(crate) fn pause(&mut self) {
        self.part = None;
    }

    /// Counts a frame. Returns false if there is no part to put it in.
    pub(crate) fn count(&mut self, frame: &[u8]) -> bool {
        self.part.as_mut().map(|(size_bytes, _)| *size_bytes += frame.len()).is_some()
    }
}

/// A frame of the feed.
#[derive(Clone)]
pub(super) struct Entry {
    pub frame: Rc<[u8]>,
    pub kind: EntryKind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum EntryKind {
    FirstOfPart,
    /// A view, a patch or the seats, which a spectator needs in order to catch up.
    Picture,
    Message,
}

/// The frames that are not old enough for spectators yet.
#[derive(Default)]
pub(super) struct Delayed {
    waiting: VecDeque<(u64, Entry)>,
    waiting_bytes: usize,
    /// Frames are being dropped, until a part begins for which there is space.
    is_skipping: bool,
    /// What has been released of the present part, but for messages.
    pub released: Vec<Rc<[u8]>>,
}

impl Delayed {
    pub(crate) fn push(&mut self, due_ms: u64, frame: &[u8], kind: EntryKind) {
        if kind == EntryKind::FirstOfPart {
            self.is_skipping = self.waiting_bytes > MAX_DELAYED_BYTES;
        }
        if !self.is_skipping {
            self.waiting_bytes += frame.len();
            self.waiting.push_back((due_ms, Entry { frame: frame.into(), kind }));
        }
    }

    pub(crate) fn due_ms(&self) -> Option<u64> {
        self.waiting.front().map(|&(due_ms, _)| due_ms)
    }

    pub(crate) fn pop_due(&mut self, now_ms: u64) -> Option<Rc<[u8]>> {
        let (_, Entry { frame, kind }) = self.waiting.pop_front_if(|&mut (due_ms, _)| due_ms <= now_ms)?;
        self.waiting_bytes -= frame.len();
        if kind == EntryKind::FirstOfPart {
            self.released.clear();
        }
        if kind != EntryKind::Message {
            self.released.push(frame.clone());
        }
        Some(frame)
    }

    /// The time has been corrected by this much.
    pub(crate) fn shift(&mut self, by_ms: i64) {
        self.waiting.iter_mut().for_each(|(due_ms, _)| *due_ms = due_ms.saturating_add_signed(by_ms));
    }
}
