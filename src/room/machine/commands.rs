//! From a player's message to its ack or refusal.

use super::Room;
use super::inspect::Cause;
use super::transaction::Refusal;
use crate::ConnId;
use crate::room::Close;
use crate::room::link::{Flow, Link};
use crate::room::request::{self, Request};
use crate::room::rules::Hook;
use crate::room::wire::Frame;

/// Commands in a row that may panic before the connection is closed.
const MAX_STRIKES: u8 = 3;

impl Room {
    pub(super) fn read(&mut self, conn: ConnId, text: Result<&[u8], &'static str>) {
        let limit = self.kind.settings.max_message_length;
        let text =
            text.and_then(|text| if request::is_longer(text, limit) { Err("message_too_large") } else { Ok(text) });
        let Some(player) = self.seated.get(&conn) else { return self.read_spectator(conn, text.ok()) };
        let (seat, _, occupant) = self.ledger.seats.get_full(player).expect("a seated connection has a seat");
        if occupant.link.as_ref().is_none_or(|link| link.flow == Flow::Cut) {
            return;
        }
        let allowed = self.budgets.spend(player, self.now_ms);
        let answered = text.and_then(|text| {
            request::parse(text, |request| request.map(|request| self.answer(conn, seat, request, text, allowed)))
        });
        if let Err(reason) = answered {
            self.tally.count(if allowed { Cause::Invalid } else { Cause::RateLimited });
            self.gate.out().tell(conn, &Frame::Error { reason: if allowed { reason } else { "rate_limited" } });
        }
    }

    fn read_spectator(&mut self, conn: ConnId, text: Option<&[u8]>) {
        if self.spectators.contains_key(&conn)
            && let Some(id) = text.and_then(|text| request::parse(text, |request| Some(request.ok()?.id)))
        {
            self.gate.out().tell(conn, &Frame::Reject { id, reason: "spectator" });
        }
    }

    fn answer(&mut self, conn: ConnId, seat: usize, request: Request, text: &[u8], allowed: bool) {
        let id = request.id;
        let occupant = &mut self.ledger.seats[seat];
        let link = occupant.link.as_mut().expect("the message came on it");
        match occupant.commands.as_mut().and_then(|record| record.handle(id)) {
            Some(Err(reason)) => return self.gate.out().tell(conn, &Frame::Reject { id, reason }),
            Some(Ok(())) if link.owed.is_empty() => {
                let tick = self.clock.is_some().then_some(self.ledger.tick);
                return self.gate.out().tell(conn, &Frame::Ack { id, seq: self.ledger.seq, tick });
            }
            Some(Ok(())) => return link.owe(id, self.gate.out()),
            // Owed before the hook runs, because the hook may take the seat away.
            None => link.owe(id, self.gate.out()),
        }

        let had_strikes = link.strikes > 0;
        let outcome = match request.command {
            _ if !allowed => Err(Refusal { reason: "rate_limited".into(), undone: false }),
            Some(data) => self.transact(Hook::Command { seat, data, text }),
            None => self.leave(&self.ledger.seats[seat].player.id.clone(), Close::LEFT),
        };
        self.tally.applied += u64::from(outcome.is_ok());
        match outcome {
            Ok(()) if had_strikes => self.link(conn).into_iter().for_each(|link: &mut Link| link.strikes = 0),
            Ok(()) => {}
            Err(refusal) => self.reject(seat, id, &refusal),
        }
    }

    fn reject(&mut self, seat: usize, id: i64, Refusal { reason, undone }: &Refusal) {
        self.tally.refuse(reason, *undone);
        let seat = &mut self.ledger.seats[seat];
        if let Some(record) = &mut seat.commands {
            record.refuse(id, reason);
            self.unsaved = true;
        }
        let (link, out) = (seat.link.as_mut().expect("a refusal leaves the seat as it was"), self.gate.out());
        link.owed.pop();
        out.tell(link.conn, &Frame::Reject { id, reason });
        if *undone {
            self.budgets.fine(&seat.player.id);
            link.strikes += 1;
            if link.strikes == MAX_STRIKES {
                link.cut(Close::INTERNAL_ERROR, out);
            }
        }
    }
}
