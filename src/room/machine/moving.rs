//! The room's side of a handover, whose steps are in [`crate::room::handover`].

use uuid::Uuid;

use super::Room;
use crate::ConnId;
use crate::room::link::Flow;
use crate::room::{Close, Move, Output};

const RETRY_MS: u64 = 1_000;
/// How long a connection is held open in silence for a move, before its client is told to try again.
const HOLD_MS: u64 = 30_000;

impl Room {
    pub(super) fn begin_move(&mut self, departure: Move) {
        if !self.ledger.seats.contains_key(&departure.player) {
            return;
        }
        if let Some(link) = self.unseat(&departure.player).filter(|link| link.flow != Flow::Cut) {
            self.hold_open(departure.player.clone(), link.conn);
        }
        if self.ledger.handovers.leaving.is_empty() {
            self.retry_moves_ms = self.now_ms + RETRY_MS;
        }
        self.gate.out().items.push(Output::Move(departure.clone().into()));
        self.ledger.handovers.leaving.push(departure);
    }

    pub(super) fn hold_open(&mut self, player: String, conn: ConnId) {
        if let Some((older, _)) = self.departing.insert(player, (conn, self.now_ms)) {
            self.gate.out().close(older, Close::REPLACED);
        }
    }

    pub(super) fn moves_due_ms(&self) -> Option<u64> {
        (!self.ledger.handovers.leaving.is_empty()).then_some(self.retry_moves_ms)
    }

    pub(super) fn retry_moves(&mut self) {
        if self.moves_due_ms().is_some_and(|due_ms| due_ms <= self.now_ms) {
            self.retry_moves_ms = self.now_ms + RETRY_MS;
            let out = self.gate.out();
            out.items
                .extend(self.ledger.handovers.leaving.iter().map(|departure| Output::Move(departure.clone().into())));
            for (_, (conn, _)) in self.departing.extract_if(|_, (_, since_ms)| *since_ms + HOLD_MS <= self.now_ms) {
                out.close(conn, Close::OVERLOADED);
            }
        }
    }

    /// An arrival that is not taken gets no receipt, so it comes again.
    pub(super) fn expect(&mut self, arrival: Move) {
        let receipt = Output::Arrived(arrival.from.clone(), arrival.id);
        if self.ledger.handovers.receive(arrival, self.now_ms) {
            self.save_first();
            self.gate.out().items.push(receipt);
        }
    }

    pub(super) fn complete_move(&mut self, id: Uuid) {
        let Some(player) = self.ledger.handovers.complete(id, self.now_ms) else { return };
        self.save_first();
        if let Some((conn, _)) = self.departing.remove(&player)
            && let Some(to) = self.ledger.handovers.redirect(&player, self.now_ms)
        {
            self.gate.out().close(conn, Close::moved(to));
        }
        // They may have been handed back before the receipt came.
        if self.ledger.seats.contains_key(&player) {
            self.ledger.handovers.forget_redirect(&player);
        }
    }
}
