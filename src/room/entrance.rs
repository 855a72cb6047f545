//! Who may come into a room, as far as that is saved. Field names are part of the format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::once::{Listing, Maker, Origin};
use super::timers::Timers;

/// How long a seat is held for a player who has found the room.
pub(crate) const HOLD_MS: u64 = 30_000;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Entrance {
    /// Unset in a room that was made by its address, in a game with no creation hook.
    pub origin: Option<Box<Origin>>,
    /// It has an origin, and nobody has taken a seat yet.
    pub is_unused: bool,
    /// When each held seat is given up.
    pub held: Timers,
    pub seat_data: BTreeMap<String, Value>,
    pub max_players: Option<usize>,
    pub closed: bool,
    pub info: Value,
    /// The team of each place for which the room's queue is to find a player.
    pub backfill: Vec<usize>,
    /// What its directory was last told.
    pub listing: Option<Box<Listing>>,
    /// When the queue is next told of `backfill`.
    #[serde(skip)]
    pub backfill_due_ms: u64,
}

/// What a hook may change.
pub(super) enum Change {
    MaxPlayers(usize),
    Closed(bool),
    Info(Value),
    Backfill(usize),
    CancelBackfill,
}

impl Entrance {
    /// Whether a record can do without it.
    pub(crate) fn is_plain(&self) -> bool {
        self.origin.is_none() && self.max_players.is_none() && !self.closed && self.info.is_null()
    }

    pub(crate) fn maker(&self) -> Option<&Maker> {
        self.origin.as_ref().map(|origin| &origin.maker)
    }

    pub(crate) fn holds(&self, player: &str) -> bool {
        self.held.due_ms(player).is_some()
    }

    pub(crate) fn is_changed_by(&self, change: &Change) -> bool {
        match change {
            Change::MaxPlayers(seats) => self.max_players != Some(*seats),
            Change::Closed(closed) => self.closed != *closed,
            Change::Info(info) => self.info != *info,
            Change::Backfill(_) => true,
            Change::CancelBackfill => !self.backfill.is_empty(),
        }
    }

    pub(crate) fn apply(&mut self, change: Change) {
        match change {
            Change::MaxPlayers(seats) => self.max_players = Some(seats),
            Change::Closed(closed) => self.closed = closed,
            Change::Info(info) => self.info = info,
            Change::Backfill(team) => {
                self.backfill.push(team);
                self.backfill_due_ms = 0;
            }
            Change::CancelBackfill => self.backfill.clear(),
        }
    }

    /// Nobody could come while the server was down, so each held seat gets its whole time from `boot_ms`.
    pub(crate) fn restart(&mut self, boot_ms: u64) {
        let early: Vec<String> = self.held.due(boot_ms + HOLD_MS).map(Into::into).collect();
        early.into_iter().for_each(|player| self.held.set(player, boot_ms + HOLD_MS));
    }
}
