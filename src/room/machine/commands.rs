//! From a player's message to its ack or refusal.

use super::Room;
use super::inspect::Cause;
use super::transaction::Rejection;
use crate::ConnId;
use crate::room::Close;
use crate::room::link::{Flow, Link};
use crate::room::request::{self, Request};
use crate::room::rules::Hook;
use crate::room::wire::Frame;

/// Commands in a row that may panic before the connection is closed.
const MAX_STRIKES: u8 = 3;
/// Undoing a refused command in a state up to this size costs its sender nothing extra.
const CHEAP_UNDO_BYTES: usize = 16 << 10;

impl Room {
    pub(super) fn read(&mut self, conn: ConnId, text: Result<&[u8], &'static str>) {
        let limit = self.kind.settings.max_message_length;
        let text =
            text.and_then(|text| if request::is_longer(text, limit) { Err("message_too_large") } else { Ok(text) });
        let Some(&seat) = self.conns.seated.get(&conn) else { return self.read_spectator(conn, text.ok()) };
        let occupant = &self.meta.seats[seat];
        if occupant.link.as_ref().is_none_or(|link| link.flow == Flow::Cut) {
            return;
        }
        let allowed = self.conns.budgets.spend(&occupant.player.id, self.now_ms);
        let answered = text.and_then(|text| {
            request::parse(text, |request| request.map(|request| self.answer(conn, seat, request, text, allowed)))
        });
        if let Err(reason) = answered {
            self.tally.count(if allowed { Cause::Invalid } else { Cause::RateLimited });
            self.gate.out().tell(conn, &Frame::Error { reason: if allowed { reason } else { "rate_limited" } });
        }
    }

    fn read_spectator(&mut self, conn: ConnId, text: Option<&[u8]>) {
        if self.conns.spectators.contains_key(&conn)
            && let Some(id) = text.and_then(|text| request::parse(text, |request| Some(request.ok()?.id)))
        {
            self.gate.out().tell(conn, &Frame::Reject { id, reason: "spectator" });
        }
    }

    fn answer(&mut self, conn: ConnId, seat: usize, request: Request, text: &[u8], allowed: bool) {
        let id = request.id;
        let occupant = &mut self.meta.seats[seat];
        let link = occupant.link.as_mut().expect("the message came on it");
        match occupant.commands.as_mut().and_then(|record| record.handle(id)) {
            Some(Err(reason)) => return self.gate.out().tell(conn, &Frame::Reject { id, reason }),
            Some(Ok(())) if link.owed.is_empty() => {
                let tick = self.ticker.clock.is_some().then_some(self.meta.tick);
                return self.gate.out().tell(conn, &Frame::Ack { id, seq: self.meta.seq, tick });
            }
            Some(Ok(())) => return link.owe(id, self.gate.out()),
            // Owed before the hook runs, because the hook may take the seat away.
            None => link.owe(id, self.gate.out()),
        }

        let had_strikes = link.strikes > 0;
        let outcome = match request.command {
            _ if !allowed => Err(Rejection::plain("rate_limited")),
            Some(data) => self.transact(Hook::Command { seat, data, text, seen: request.seen }),
            None => self.leave(&self.meta.seats[seat].player.id.clone(), Close::LEFT),
        };
        self.tally.applied += u64::from(outcome.is_ok());
        if outcome.is_ok() && self.kind.settings.journal {
            self.hold_seat(conn);
            self.ticker.commands = self.ticker.commands.saturating_add(1);
        }
        match outcome {
            Ok(()) if had_strikes => self.link(conn).into_iter().for_each(|link: &mut Link| link.strikes = 0),
            Ok(()) => {}
            Err(rejection) => self.reject(seat, id, &rejection),
        }
    }

    fn reject(&mut self, seat: usize, id: i64, Rejection { reason, undone, is_fault }: &Rejection) {
        self.tally.refuse(reason, *is_fault);
        let seat = &mut self.meta.seats[seat];
        if let Some(record) = &mut seat.commands {
            record.refuse(id, reason);
            self.saves.unsaved = true;
        }
        let (link, out) = (seat.link.as_mut().expect("a refusal leaves the seat as it was"), self.gate.out());
        link.owed.pop();
        out.tell(link.conn, &Frame::Reject { id, reason });
        if *is_fault || (*undone && self.saves.state_bytes > CHEAP_UNDO_BYTES) {
            self.conns.budgets.fine(&seat.player.id);
        }
        if *is_fault {
            link.strikes += 1;
            if link.strikes == MAX_STRIKES {
                link.cut(Close::INTERNAL_ERROR, out);
            }
        }
    }
}
