//! A player's way out of the room in a handover, whose steps are in [`crate::room::handover`].

use super::Room;
use crate::ConnId;
use crate::room::Close;
use crate::room::handover::Move;
use crate::room::link::Flow;
use crate::room::names::Address;
use crate::room::once::{Message, Owner, QUICK_REPEAT_MS, QUICK_REPEATS};

/// How long a connection is held open in silence for a move, before its client is told to try again.
const HOLD_MS: u64 = QUICK_REPEATS as u64 * QUICK_REPEAT_MS;

impl Room {
    pub(super) fn begin_move(&mut self, departure: Move) {
        if !self.meta.seats.contains_key(&departure.player) {
            return;
        }
        if let Some(link) = self.unseat(&departure.player).filter(|link| link.flow != Flow::Cut) {
            self.hold_open(departure.player.clone(), link.conn);
        }
        self.gate.out().post(request(&self.address, &departure));
        self.meta.handovers.leaving.add(departure, self.now_ms);
    }

    /// Keeps a connection open until its player's move is done.
    pub(super) fn hold_open(&mut self, player: String, conn: ConnId) {
        self.meta.handovers.leaving.hurry(self.now_ms);
        if let Some((older, _)) = self.conns.departing.insert(player, (conn, self.now_ms)) {
            self.gate.out().close(older, Close::REPLACED);
        }
    }

    /// Takes the other room's challenge or receipt, and returns the answer.
    pub(super) fn follow_move(&mut self, message: &Message) -> Option<Message> {
        let (done, answer) = self.meta.handovers.leaving.handle(message);
        done.into_iter().for_each(|departure| self.complete_move(departure));
        answer
    }

    fn complete_move(&mut self, Move { player, to, game, .. }: Move) {
        let to = game.map_or_else(|| to.to_string(), |game| format!("{game}/{to}"));
        self.gate.hold();
        self.meta.handovers.add_redirect(player.clone(), to, self.now_ms);
        if let Some((conn, _)) = self.conns.departing.remove(&player)
            && let Some(to) = self.meta.handovers.redirect(&player, self.now_ms)
        {
            self.gate.out().close(conn, Close::moved(to));
        }
        // They may have been handed back before the receipt came.
        if self.meta.seats.contains_key(&player) {
            self.meta.handovers.forget_redirect(&player);
        }
    }

    /// Repeats the messages that have no answer, if it is time for that.
    pub(super) fn repeat_messages(&mut self) {
        let handovers = &mut self.meta.handovers;
        if handovers.repeat_ms().is_none_or(|due_ms| due_ms > self.now_ms) {
            return;
        }
        // A hold ends at the last repeat before its time is up, since the next may be a minute away.
        let is_over = |since_ms: u64| since_ms + HOLD_MS <= self.now_ms + QUICK_REPEAT_MS;
        for (_, (conn, _)) in self.conns.departing.extract_if(.., |_, &mut (_, since_ms)| is_over(since_ms)) {
            self.gate.out().close(conn, Close::OVERLOADED);
        }
        // The saved wake time must follow, or the room could sleep through the next repeat.
        self.saves.unsaved = true;
        let out = self.gate.out();
        for departure in handovers.leaving.take_repeats(self.now_ms).into_iter().flatten() {
            out.post(request(&self.address, departure));
        }
        handovers.receiver.run_due(&Owner::from(&self.address), self.now_ms).into_iter().for_each(|one| out.post(one));
    }
}

fn request(from: &Address, departure: &Move) -> Message {
    Message::request(from.into(), Owner::room(departure.game.as_deref().unwrap_or(from.game), &departure.to), departure)
}
