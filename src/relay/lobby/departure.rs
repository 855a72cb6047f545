//! Leaving a seat, and the end of the room itself.

use super::{Away, Lobby, Seat};
use crate::ConnId;
use crate::relay::context::{Asker, Context};
use crate::relay::frame::Stream;
use crate::relay::names::same_name;
use crate::relay::peer::Place;
use crate::relay::timers::NEVER;
use crate::relay::wire::{Close, Event, Membership, SpectatorReason};

/// Past this many players who may still reconnect, a room forgets the one who left first.
const MAX_AWAY: usize = 512;

impl Away {
    pub(super) fn window_left_ms(&self, cx: &Context) -> u64 {
        (self.left_ms + cx.config.timing.reconnect_window_ms).saturating_sub(cx.now_ms)
    }
}

impl Lobby {
    pub fn leave(&mut self, cx: &mut Context, asker: Asker) {
        cx.see_off(asker, Membership::RoomLeft);
        self.unseat(cx, self.index_of(asker.conn), false);
    }

    /// The connection has ended.
    pub fn disconnect(&mut self, cx: &mut Context, conn: ConnId, place: Place) {
        self.saves.forget(conn, cx.now_ms);
        match place {
            Place::Seated(_) => self.send_away(cx, self.index_of(conn), false),
            Place::Watching(_) => self.remove_spectator(cx, conn, SpectatorReason::Disconnected),
            Place::Entering(_) | Place::Nowhere => {}
        }
    }

    /// Unseats a player, and keeps what it takes to answer their `Reconnect`.
    pub(super) fn send_away(&mut self, cx: &mut Context, index: usize, kicked: bool) {
        let seat = self.unseat(cx, index, !kicked);
        if self.away.len() >= MAX_AWAY {
            self.away.remove(0);
        }
        self.away.push(Away { seat, left_ms: cx.now_ms, kicked, missed_from: Some(self.history.next) });
    }

    /// The absent players who could all take a seat back now, the latest to leave first.
    pub(super) fn expected_back(&self, cx: &Context) -> Vec<&Away> {
        let free_seats = usize::from(self.facts.max_players).saturating_sub(self.players.len());
        let mut expected = Vec::<&Away>::new();
        for away in self.away.iter().rev().filter(|away| away.window_left_ms(cx) > 0) {
            if expected.len() == free_seats {
                break;
            }
            let present = self.players.iter().map(|player| &player.seat);
            let mut rivals = present.chain(expected.iter().map(|other| &other.seat));
            if !away.kicked && away.seat.has_token() && !rivals.any(|seat| same_name(&seat.name, &away.seat.name)) {
                expected.push(away);
            }
        }
        expected
    }

    fn unseat(&mut self, cx: &mut Context, index: usize, may_return: bool) -> Seat {
        let player = self.players.remove(index);
        // A start that still waits for its reservation ends when that is answered.
        self.starting.take_if(|starting| starting.reserved && starting.conn == player.conn);
        let Seat { id, epoch, authority, .. } = player.seat;
        let window_ms = cx.config.timing.reconnect_window_ms;
        let reconnect_within_ms = (may_return && player.seat.has_token() && window_ms > 0).then_some(window_ms);
        let left =
            Event::PlayerLeft { player_id: id, epoch: Some(epoch), final_seq: Some(player.seq), reconnect_within_ms };
        self.announce(cx, left, None);
        self.members().for_each(|(conn, ..)| cx.end_stream(conn, Stream { sender: id, epoch }));
        if authority {
            self.announce_authority(cx);
        }
        // When the server takes everyone away, the plan must not fall back to the relay for good.
        if self.host.take_if(|host| *host == id).is_some() && !(cx.is_draining() && self.players.is_empty()) {
            self.publish_plan(cx);
        }
        self.emptied_ms = cx.now_ms;
        self.saves.now();
        player.seat
    }

    /// When the room is removed, unless something happens first.
    pub fn expiry_ms(&self, cx: &Context) -> u64 {
        let timing = &cx.config.timing;
        // So the room caps also bound what the store has queued.
        if self.saves.is_busy() {
            return NEVER;
        }
        if !self.is_empty() {
            return self.active_ms + timing.inactive_room_ms;
        }
        let windows =
            self.away.iter().filter(|away| !away.kicked).map(|away| away.left_ms + timing.reconnect_window_ms);
        windows.fold(self.emptied_ms + timing.empty_room_ms, u64::max)
    }

    /// Sends away whoever is still here.
    pub fn dissolve(self, cx: &mut Context, why: Close) {
        for player in &self.players {
            cx.peer(player.conn).place = Place::Nowhere;
            cx.close(player.conn, why);
        }
        for spectator in &self.spectators {
            let message = self.spectator_left(SpectatorReason::RoomClosed, Vec::new());
            cx.see_off(Asker { conn: spectator.conn, operation: None }, message);
        }
    }
}
