use indexmap::IndexSet;

use super::seat::{Presence, Seats};
use super::wire::Frame;

/// With more connections than this, changes of seats are merged.
const MERGE_ABOVE: usize = 64;
const MERGE_MS: u64 = 100;

/// Changes of seats that have not been announced.
#[derive(Default)]
pub(super) struct SeatChanges {
    set: IndexSet<String>,
    gone: IndexSet<String>,
    pending: bool,
    announced_ms: u64,
}

impl SeatChanges {
    pub(crate) fn set(&mut self, player: &str) {
        self.set.insert(player.to_owned());
        self.pending = true;
    }

    pub(crate) fn gone(&mut self, player: &str) {
        self.set.shift_remove(player);
        self.gone.insert(player.to_owned());
        self.pending = true;
    }

    /// Someone needs the whole list.
    pub(crate) fn repeat(&mut self) {
        self.pending = true;
    }

    /// The next change is not merged with later ones.
    pub(crate) fn announce_at_once(&mut self) {
        self.announced_ms = 0;
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.set.is_empty() && self.gone.is_empty()
    }

    pub(crate) fn due_ms(&self, connections: usize) -> Option<u64> {
        self.pending.then_some(if connections > MERGE_ABOVE { self.announced_ms + MERGE_MS } else { 0 })
    }

    /// The changes as a frame, if that is shorter than the whole list.
    pub(crate) fn frame<'a>(&'a self, seats: &'a Seats) -> Option<Frame<'a>> {
        (self.set.len() + self.gone.len() < seats.len()).then(|| Frame::RosterChange {
            set: self.set.iter().map(|player| Presence::from(&seats[player].player)).collect(),
            gone: self.gone.iter().map(String::as_str).collect(),
        })
    }

    pub(crate) fn announced(&mut self, now_ms: u64) {
        *self = Self { announced_ms: now_ms, ..Self::default() };
    }
}
