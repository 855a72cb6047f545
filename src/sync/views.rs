//! One room's views: those of this send, and those of the last, which are the baselines.

use bumpalo::Bump;
use serde::Serialize;

use super::by_part::ByPart;
use super::diff::{Comparison, Differ, Outcome};
use super::encode::{Encoder, Piece, Pieces, Style};
use super::flat::{Flat, Mark, Node, PartId};
use super::key_table::{KeyTables, KnownKeys};
use super::recorder::Recorder;
use super::spike::Spike;
use super::{Encoding, FrameId, Frames, Head, ViewError, Viewer, b1, b2, json};

/// Welcomes are kept as baselines until they take this much more than the last send's views.
const WELCOMES_BYTES: usize = 1 << 20;

/// A captured view. Valid until the next [`Views::begin_send`] or [`Views::begin_welcome`].
#[derive(Debug, Clone, Copy)]
pub struct View {
    send: u64,
    part: PartId,
}

/// What is remembered so as not to do it twice. It lasts for one send or one welcome.
#[derive(Default)]
struct Memo {
    pieces: Pieces,
    outcomes: ByPart<Comparison, Outcome>,
    /// By body, head and what the client knew: the frame, and what the client knows after it.
    frames: ByPart<(Piece, Head, KnownKeys), (FrameId, KnownKeys)>,
    arena: Bump,
}

/// Turns one room's views into frames.
#[derive(Default)]
pub struct Views {
    /// Counts calls of `begin_send`.
    send: u64,
    current: Recorder,
    previous: Flat,
    /// No baseline lies beyond this point of `current`.
    baselines_end: Mark,
    /// How much of `current` the send itself took.
    sent_bytes: usize,
    tables: KeyTables,
    memo: Memo,
    view_spike: Spike<64>,
    memo_spike: Spike<64>,
}

impl Views {
    /// Starts a send. Baselines given since the previous `begin_send` stay usable during this one. Older ones count as
    /// forgotten, so a viewer that skipped a send gets one whole view.
    pub fn begin_send(&mut self) {
        self.begin();
        self.send += 1;
        std::mem::swap(&mut self.previous, &mut self.current.flat);
        let capacity_bytes = self.previous.capacity_bytes().max(self.current.flat.capacity_bytes());
        if self.view_spike.is_over(self.previous.mark().size_bytes(), capacity_bytes) {
            self.previous.shrink_to_fit();
            self.current.flat = Flat::default();
            self.current.release_scratch();
            self.current.keys.shrink(|id| self.tables.free(id));
        }
        (self.baselines_end, self.sent_bytes) = Default::default();
        self.current.flat.truncate(self.baselines_end);
        self.current.keys.begin_send(|id| self.tables.free(id));
    }

    /// Call this before capturing a view between sends: the state may have changed, so addresses mean nothing any more.
    pub fn begin_welcome(&mut self) {
        self.begin();
    }

    fn begin(&mut self) {
        self.current.forget_addresses();
        self.current.flat.truncate(self.baselines_end);
        self.tables.begin_send();
        let memo = &mut self.memo;
        // The arena does not say how much of it is used, but a change takes twice the room of the value.
        let used_bytes = memo.pieces.bytes.len() + memo.outcomes.size_bytes() + 2 * self.sent_bytes;
        let held_bytes = memo.pieces.bytes.capacity() + memo.outcomes.capacity_bytes() + memo.arena.allocated_bytes();
        if self.memo_spike.is_over(used_bytes, held_bytes) {
            *memo = Memo::default();
        }
        memo.pieces.clear();
        memo.outcomes.clear();
        memo.frames.clear();
    }

    /// Serialises a view. After an error or a panic in there, other views can still be captured and sent.
    pub fn capture<T: Serialize + ?Sized>(&mut self, view: &T) -> Result<View, ViewError> {
        Ok(View { send: self.send, part: self.current.capture(view)? })
    }

    /// The `patch` or `state` frame that brings the viewer to `view`, or `None` if it holds that already. `view`
    /// becomes its baseline either way.
    ///
    /// Viewers with the same baseline, view, encoding, head and key numbers get the same frame. Pass the same `frames`
    /// throughout one send.
    pub fn update(&mut self, viewer: &mut Viewer, view: View, head: Head, frames: &mut Frames) -> Option<FrameId> {
        assert_eq!(view.send, self.send, "the view is from an earlier send");
        self.baselines_end = self.current.flat.mark();
        self.sent_bytes = self.baselines_end.size_bytes();
        let usable = |old: &View| old.send == self.send || old.send + 1 == self.send;
        let Some(old) = viewer.baseline.replace(view).filter(usable) else {
            return Some(self.state_frame(viewer, view, head, frames));
        };
        let style = match viewer.encoding {
            Encoding::JsonV1 | Encoding::Json => Style::Json,
            Encoding::B1V1 | Encoding::B1 => Style::B1(self.tables.choose(viewer.known, view.part)),
            Encoding::B2 => Style::B2,
        };
        let Memo { pieces, outcomes, arena, frames: written } = &mut self.memo;
        let Recorder { flat, keys, .. } = &mut self.current;
        let old_flat = if old.send == self.send { &*flat } else { &self.previous };
        arena.reset();
        let encoder = &mut Encoder { style, flat, keys, tables: &mut self.tables, out: pieces };
        let mut differ =
            Differ { old: old_flat, patches_arrays: viewer.encoding.patches_arrays(), arena, outcomes, encoder };
        let patch = match (differ.parts(old.part, view.part), flat.part(view.part)) {
            (Outcome::Same, _) => return None,
            (Outcome::Patched(patch), Node::Object(_)) => patch.piece,
            _ => return Some(self.state_frame(viewer, view, head, frames)),
        };

        let known = viewer.known;
        let (frame, known) = written.get_or_insert_with(view.part, (patch, head, known), || {
            let patch = pieces.get(patch);
            match style {
                Style::Json => (frames.text(|out| json::patch_frame(head, patch, out)), known),
                Style::B1(table) => {
                    let table = self.tables.get(table);
                    (frames.write(true, |out| b1::frame(head, table, known, patch, out)), table.all())
                }
                Style::B2 => {
                    let unnumbered = (known != KnownKeys::Baseline)
                        .then(|| b2::keys_of(old_flat.part(old.part), old_flat, keys, arena));
                    (frames.write(true, |out| b2::frame(head, unnumbered, keys, patch, out)), KnownKeys::Baseline)
                }
            }
        });
        viewer.known = known;
        Some(frame)
    }

    /// Like [`Self::update`], for a viewer whose frames go elsewhere than those of the others. It comes last in its send.
    pub(crate) fn update_apart(
        &mut self,
        viewer: &mut Viewer,
        view: View,
        head: Head,
        frames: &mut Frames,
    ) -> Option<FrameId> {
        self.memo.frames.clear();
        self.update(viewer, view, head, frames)
    }

    fn state_frame(&mut self, viewer: &mut Viewer, view: View, head: Head, frames: &mut Frames) -> FrameId {
        viewer.reset_to(view);
        let (state, head) = (self.json(view), Head { from: None, ..head });
        let write = || (frames.text(|out| json::state_frame(head, self.memo.pieces.get(state), out)), KnownKeys::None);
        self.memo.frames.get_or_insert_with(view.part, (state, head, KnownKeys::None), write).0
    }

    /// Appends the view as JSON to `out`, and makes it the viewer's baseline for the next send.
    ///
    /// In a flood of welcomes the later ones are not kept, and those viewers share one whole view in the next send.
    pub fn welcome(&mut self, viewer: &mut Viewer, view: View, out: &mut Vec<u8>) {
        assert_eq!(view.send, self.send, "the view is from an earlier send");
        let state = self.json(view);
        out.extend_from_slice(self.memo.pieces.get(state));
        if self.baselines_end.size_bytes() <= 2 * self.sent_bytes + WELCOMES_BYTES {
            self.baselines_end = self.current.flat.mark();
            viewer.reset_to(view);
        } else {
            viewer.forget();
        }
    }

    fn json(&mut self, view: View) -> Piece {
        let Recorder { flat, keys, .. } = &mut self.current;
        Encoder { style: Style::Json, flat, keys, tables: &mut self.tables, out: &mut self.memo.pieces }
            .whole(view.part)
    }
}
