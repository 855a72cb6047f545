//! Leaving a seat, and the end of the room itself.

use super::{Away, Lobby, Seat};
use crate::ConnId;
use crate::relay::context::{Context, ReplyTo};
use crate::relay::frame::DataStream;
use crate::relay::names::same_name;
use crate::relay::peer::Location;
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
    pub(crate) fn leave(&mut self, cx: &mut Context, reply_to: ReplyTo) {
        cx.confirm_departure(reply_to, Membership::RoomLeft);
        self.unseat(cx, self.index_of(reply_to.conn), false);
    }

    /// Takes a connection that has ended out of the lobby.
    pub(crate) fn disconnect(&mut self, cx: &mut Context, conn: ConnId, location: Location) {
        self.saves.forget(conn, cx.now_ms);
        match location {
            Location::Seated(_) => self.mark_away(cx, self.index_of(conn), false),
            Location::Watching(_) => self.remove_spectator(cx, conn, SpectatorReason::Disconnected),
            Location::Entering(_) | Location::Nowhere => {}
        }
    }

    /// Unseats a player, and keeps what it takes to answer their `Reconnect`.
    pub(super) fn mark_away(&mut self, cx: &mut Context, index: usize, kicked: bool) {
        let seat = self.unseat(cx, index, !kicked);
        if self.away.len() >= MAX_AWAY {
            self.away.remove(0);
        }
        self.away.push(Away { seat, left_ms: cx.now_ms, kicked, missed_from: Some(self.history.next) });
    }

    /// The absent players who could all take a seat back now, the latest to leave first.
    pub(super) fn expected_back(&self, cx: &Context) -> Vec<&Away> {
        let free_seats = usize::from(self.meta.max_players).saturating_sub(self.players.len());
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
        self.members().for_each(|(conn, ..)| cx.end_stream(conn, DataStream { sender: id, epoch }));
        if authority {
            self.announce_authority(cx);
        }
        // A shutdown closes the last possible host too. That must not make the saved plan fall back to the relay.
        if self.host.take_if(|host| *host == id).is_some() && !(cx.is_draining() && self.players.is_empty()) {
            self.publish_plan(cx);
        }
        self.emptied_ms = cx.now_ms;
        self.saves.now();
        player.seat
    }

    /// When the room is removed, unless something happens first.
    pub(crate) fn expiry_ms(&self, cx: &Context) -> u64 {
        let timing = &cx.config.timing;
        // A lobby stays until its save is done, so that the limits on rooms also bound the store's queue.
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

    /// Ends the lobby: its players are closed, and its spectators are told.
    pub(crate) fn close_members(self, cx: &mut Context, why: Close) {
        for player in &self.players {
            cx.peer(player.conn).location = Location::Nowhere;
            cx.close(player.conn, why);
        }
        for spectator in &self.spectators {
            let message = self.spectator_left(SpectatorReason::RoomClosed, Vec::new());
            cx.confirm_departure(ReplyTo { conn: spectator.conn, operation: None }, message);
        }
    }
}
