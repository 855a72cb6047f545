//! When a lobby is saved, and who waits for that. One save is in flight at a time.

use super::Lobby;
use super::admission::PendingSeat;
use crate::ConnId;
use crate::relay::action::Action;
use crate::relay::context::{Context, ReplyTo};
use crate::relay::peer::Location;
use crate::relay::timers::NEVER;
use crate::relay::wire::{Moderation, OperationResult};

/// How long a change that a player can repeat at will, such as readiness, may stay unsaved.
const LAZY_MS: u64 = 1000;
/// A player whose window has closed is remembered this much longer, to be told so.
const EXPIRED_MS: u64 = 60_000;

/// A request whose answer waits for a save.
pub(crate) enum Waiter {
    PendingSeat(PendingSeat),
    Answer(ReplyTo, Moderation),
    Start(ConnId),
}

impl Waiter {
    fn conn(&self) -> ConnId {
        match self {
            Self::PendingSeat(PendingSeat { reply_to, .. }) | Self::Answer(reply_to, _) => reply_to.conn,
            Self::Start(conn) => *conn,
        }
    }
}

pub(crate) struct Saves {
    /// When the next save must begin.
    due_ms: u64,
    /// When a room with members is saved even without a change.
    refresh_ms: u64,
    for_next: Vec<Waiter>,
    in_flight: Option<Vec<Waiter>>,
}

impl Default for Saves {
    fn default() -> Self {
        Self { due_ms: NEVER, refresh_ms: NEVER, for_next: Vec::new(), in_flight: None }
    }
}

impl Saves {
    pub(crate) fn now(&mut self) {
        self.due_ms = 0;
    }

    pub(crate) fn soon(&mut self, now_ms: u64) {
        self.due_ms = self.due_ms.min(now_ms + LAZY_MS);
    }

    pub(crate) fn after_next(&mut self, waiter: Waiter) {
        self.for_next.push(waiter);
        self.now();
    }

    /// Drops the waits of a connection that has ended. Its pending seat may be stored, so another save follows.
    pub(crate) fn forget(&mut self, conn: ConnId, now_ms: u64) {
        let lists = self.in_flight.iter_mut().chain([&mut self.for_next]);
        if lists.map(|list| list.extract_if(.., |waiter| waiter.conn() == conn).count()).sum::<usize>() > 0 {
            self.soon(now_ms);
        }
    }

    fn waiters(&self) -> impl Iterator<Item = &Waiter> {
        self.in_flight.iter().flatten().chain(&self.for_next)
    }

    /// A save is in flight, or someone waits for the next.
    pub(crate) fn is_busy(&self) -> bool {
        self.in_flight.is_some() || !self.for_next.is_empty()
    }

    pub(crate) fn pending_seats(&self) -> impl Iterator<Item = &PendingSeat> {
        self.waiters().filter_map(|waiter| match waiter {
            Waiter::PendingSeat(pending) => Some(pending),
            Waiter::Answer(..) | Waiter::Start(_) => None,
        })
    }
}

impl Lobby {
    pub(crate) fn is_saved(&self) -> bool {
        self.saves.due_ms == NEVER && self.saves.in_flight.is_none()
    }

    pub(crate) fn save_due_ms(&self, cx: &Context) -> u64 {
        match self.saves.in_flight {
            Some(_) => NEVER,
            None if cx.is_draining() && self.saves.due_ms != NEVER => 0,
            None => self.saves.due_ms.min(self.saves.refresh_ms),
        }
    }

    pub(crate) fn save(&mut self, cx: &mut Context) {
        let window_ms = cx.config.timing.reconnect_window_ms;
        self.away.retain(|away| cx.now_ms < away.left_ms + window_ms + EXPIRED_MS);
        // A crash leaves no record of its time. The record says when the next save is due, which is the latest that
        // the crash can have been.
        let occupied = !self.is_empty() || self.saves.is_busy();
        let refresh_ms = occupied.then_some(cx.now_ms + window_ms.max(EXPIRED_MS));
        let record = self.record(cx, refresh_ms);
        cx.actions.push_back(Action::Save { lobby: self.meta.id, slot: self.slot, record });
        let in_flight = Some(std::mem::take(&mut self.saves.for_next));
        self.saves = Saves { refresh_ms: refresh_ms.unwrap_or(NEVER), in_flight, ..Saves::default() };
    }

    /// Saves the lobby before its slot goes to another machine, and records that its members' connections end now.
    pub(crate) fn save_before_slot_moves(self, cx: &mut Context) {
        let occupied = !self.is_empty() || self.saves.is_busy();
        if occupied || !self.is_saved() {
            let record = self.record(cx, occupied.then_some(cx.now_ms));
            cx.actions.push_back(Action::Save { lobby: self.meta.id, slot: self.slot, record });
        }
    }

    pub(crate) fn saved(&mut self, cx: &mut Context) {
        for waiter in self.saves.in_flight.take().unwrap_or_default() {
            let conn = waiter.conn();
            // The connection of a kicked player is gone without `forget` having been called.
            let Some(peer) = cx.peers.get_mut(&conn) else { continue };
            peer.awaits_answer = false;
            cx.requester = Some(conn);
            match waiter {
                Waiter::Answer(reply_to, result) => cx.answer(reply_to, OperationResult::Moderation(result)),
                Waiter::Start(_) => self.continue_start(cx, Ok(())),
                Waiter::PendingSeat(pending) => {
                    if let Err(refusal) = self.admit(cx, &pending) {
                        cx.peer(conn).location = Location::Nowhere;
                        cx.refuse_entry(pending.reply_to, pending.failure(refusal));
                        self.saves.soon(cx.now_ms);
                    }
                }
            }
            cx.answered.push(conn);
        }
    }
}
