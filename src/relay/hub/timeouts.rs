//! What happens with time: liveness, saves, the end of rooms, and shutting down.

use uuid::Uuid;

use super::Hub;
use crate::ConnId;
use crate::relay::action::Action;
use crate::relay::liveness::LivenessCheck;
use crate::relay::lobby::Lobby;
use crate::relay::timers::{NEVER, Timer};
use crate::relay::wire::{Close, Notice};

/// While draining, how often a core looks whether the last player has left the server.
const DRAIN_POLL_MS: u64 = 50;

impl Hub {
    /// When [`Self::handle_timeout`] next has work to do.
    pub fn poll_timeout(&self) -> Option<u64> {
        self.cx.timers.next_ms()
    }

    /// Does all that is due.
    pub fn handle_timeout(&mut self, now_ms: u64) {
        while let Some(timer) = self.cx.timers.pop_due(now_ms) {
            self.step(now_ms, |hub| match timer {
                Timer::Peer(conn) => hub.check_peer(conn),
                Timer::Lobby(id) => drop(hub.with_lobby(id, |lobby, _| lobby.armed_ms = NEVER)),
                Timer::Drain => hub.check_drain(),
            });
        }
    }

    /// Warns every client, and closes them after `timing.drain_ms`.
    pub fn handle_shutdown(&mut self, now_ms: u64) {
        self.step(now_ms, |hub| {
            hub.cx.drain_deadline_ms.get_or_insert(now_ms + hub.cx.config.timing.drain_ms);
            hub.conns().into_iter().for_each(|conn| hub.warn_of_drain(conn));
            hub.changed_lobbies.extend(hub.lobbies.all().map(|lobby| lobby.meta.id));
            hub.check_drain();
        });
    }

    /// After [`Self::handle_shutdown`]: no player is left or could still come, and every lobby is saved.
    pub fn is_drained(&self) -> bool {
        self.cx.is_draining()
            && self.drain_armed_ms == NEVER
            && self.cx.peers.is_empty()
            && self.lobbies.all().all(Lobby::is_saved)
    }

    pub(super) fn conns(&self) -> Vec<ConnId> {
        let mut conns: Vec<_> = self.cx.peers.keys().copied().collect();
        // A fixed order lets a seeded simulation repeat itself.
        conns.sort_unstable();
        conns
    }

    pub(super) fn warn_of_drain(&mut self, conn: ConnId) {
        let Some(deadline_ms) = self.cx.drain_deadline_ms else { return };
        self.tell_going_away(conn, deadline_ms);
        self.cx.timers.arm(Timer::Drain, &mut self.drain_armed_ms, deadline_ms);
    }

    pub(super) fn tell_going_away(&mut self, conn: ConnId, deadline_ms: u64) {
        let session = &mut self.cx.peer(conn).session;
        if let Some(notice) = session.going_away(deadline_ms) {
            session.told_going_away = true;
            self.cx.send(conn, &notice);
        }
    }

    fn check_drain(&mut self) {
        let Some(deadline_ms) = self.cx.drain_deadline_ms else { return };
        self.cx.timers.disarm(Timer::Drain, std::mem::replace(&mut self.drain_armed_ms, NEVER));
        if deadline_ms <= self.cx.now_ms {
            self.conns().into_iter().for_each(|conn| self.cx.close(conn, Close::Shutdown));
        } else if self.cx.admission.relay_connections() > 0 {
            self.cx.timers.arm(Timer::Drain, &mut self.drain_armed_ms, deadline_ms.min(self.cx.now_ms + DRAIN_POLL_MS));
        }
    }

    fn check_peer(&mut self, conn: ConnId) {
        let (now_ms, cx) = (self.cx.now_ms, &mut self.cx);
        let Some(peer) = cx.peers.get_mut(&conn) else { return };
        peer.armed_ms = NEVER;
        let is_due = |deadline_ms: Option<u64>| deadline_ms.is_some_and(|deadline_ms| deadline_ms <= now_ms);
        if is_due(peer.session.authenticate_by_ms(&cx.config)) {
            return cx.close(conn, Close::AuthTimeout);
        }
        if is_due(peer.outbox.slow_deadline_ms(&cx.config.timing)) {
            return cx.close(conn, Close::SlowConsumer);
        }
        if peer.is_held() {
            // We are not reading, so its silence says nothing.
            peer.session.liveness.heard(true, now_ms);
        }
        match peer.session.liveness.check(&cx.config.timing, now_ms) {
            LivenessCheck::Alive => {}
            LivenessCheck::Probe(nonce) => cx.actions.push_back(Action::Probe(conn, nonce)),
            LivenessCheck::Dead(why) => return cx.close(conn, why),
        }
        if is_due(peer.outbox.report_due_ms()) && !std::mem::replace(&mut peer.writing, true) {
            cx.actions.push_back(Action::Write(conn));
        }
        if is_due(peer.session.stats_due_ms(&cx.config)) {
            peer.session.stats_sent_ms = now_ms;
            let totals = peer.outbox.totals;
            let stats = Notice::RelayStats {
                interval_ms: cx.config.timing.stats_interval_ms,
                sent_to_you: totals.delivered,
                dropped_for_you: totals.lost,
                backpressure_events: totals.backpressure_events,
            };
            cx.send(conn, &stats);
        }
        cx.arm(conn);
    }

    /// Removes or saves the lobby if that is due, and sets its timer.
    pub(super) fn save_or_expire(&mut self, id: Uuid) {
        let cx = &mut self.cx;
        let Some(lobby) = self.lobbies.get_mut(id) else { return };
        let expiry_ms = lobby.expiry_ms(cx);
        if expiry_ms > cx.now_ms {
            if lobby.save_due_ms(cx) <= cx.now_ms {
                lobby.save(cx);
            }
            let deadline_ms = lobby.expiry_ms(cx).min(lobby.save_due_ms(cx));
            cx.timers.arm(Timer::Lobby(id), &mut lobby.armed_ms, deadline_ms);
        } else if let Some(lobby) = self.lobbies.remove(id) {
            cx.timers.disarm(Timer::Lobby(id), lobby.armed_ms);
            cx.actions.push_back(Action::Delete { lobby: id, slot: lobby.slot });
            lobby.close_members(cx, Close::RoomInactive);
        }
    }
}
