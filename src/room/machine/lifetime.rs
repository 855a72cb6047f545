//! How a room ends: because its game says so, or because it has been empty for too long.

use super::Room;
use crate::room::Close;
use crate::room::once::Maker;
use crate::room::record::RoomMeta;

/// How long a deleted room waits for its deferred tasks.
const TASK_GRACE_MS: u64 = 10_000;
/// How long a reserved room waits for its first player. Their tokens last no longer.
const RESERVATION_MS: u64 = 24 * 3_600_000;

impl Room {
    /// When the room is deleted, unless someone comes first.
    pub(super) fn expiry_ms(&self) -> Option<u64> {
        let (entrance, once_used_ms) = (&self.meta.entrance, self.kind.settings.empty_lifetime_ms);
        let lifetime_ms = match entrance.maker().filter(|_| entrance.is_unused) {
            Some(Maker::Backend { .. }) => once_used_ms?.max(RESERVATION_MS),
            Some(Maker::Lobby) => RESERVATION_MS,
            // Those it was made for have not come, or were refused.
            Some(Maker::Player | Maker::Directory { .. } | Maker::Queue(_)) => 0,
            None if self.meta.has_begun() => once_used_ms?,
            None => RESERVATION_MS,
        };
        Some(self.meta.empty_since_ms?.saturating_add(lifetime_ms)).filter(|_| self.meta.deleted_ms.is_none())
    }

    pub(super) fn deletion_due_ms(&self) -> Option<u64> {
        let deleted_ms = self.meta.deleted_ms.filter(|_| self.meta.handovers.leaving.is_empty())?;
        Some(deleted_ms + self.spectators_lag_ms().max(if self.tasks.len() == 0 { 0 } else { TASK_GRACE_MS }))
    }

    /// Spectators who watch with a delay get to see the end.
    fn spectators_lag_ms(&self) -> u64 {
        self.feed_due_ms().map_or(0, |_| self.kind.settings.spectator_delay_ms)
    }

    /// Follows every event.
    pub(super) fn check_lifetime(&mut self) {
        let now_ms = self.now_ms;
        let is_due = |due_ms: Option<u64>| due_ms.is_some_and(|due_ms| due_ms <= now_ms);
        let is_empty = self.meta.exists
            && self.meta.seats.is_empty()
            && !self.meta.handovers.expects_anyone()
            && self.meta.entrance.held.is_empty();
        if is_empty != self.meta.empty_since_ms.is_some() {
            self.meta.empty_since_ms = is_empty.then_some(now_ms);
            self.saves.unsaved = true;
        }
        if is_due(self.expiry_ms()) {
            self.meta.deleted_ms = Some(now_ms);
            self.steer_simulation();
        }
        if is_due(self.deletion_due_ms()) && !is_due(self.meta.timers.next_ms()) {
            self.erase();
        } else if self.meta.deleted_ms.is_some() && self.spectators_lag_ms() > 0 {
            let links = self.meta.seats.values_mut().filter_map(|seat| seat.link.as_mut());
            links.for_each(|link| link.cut(Close::ROOM_DELETED, self.gate.out()));
        }
    }

    /// The room becomes a new one that does not exist yet, and the next save erases the old.
    fn erase(&mut self) {
        self.gate.hold();
        self.close_all(&Close::ROOM_DELETED);
        self.saves.replays.extend(self.meta.recording.iter().flat_map(|recording| recording.deletions()));
        self.update_listing(true);
        let (handovers, requests) = (std::mem::take(&mut self.meta.handovers), std::mem::take(&mut self.meta.requests));
        self.meta = RoomMeta { handovers, requests, ..RoomMeta::new(self.meta.dice.seed()) };
        self.game.replace(self.kind.code.create());
        self.conns.seated.clear();
        self.conns.spectators.clear();
        self.sends = Default::default();
        self.tasks.clear();
    }
}
