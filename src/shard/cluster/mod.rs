//! A shard in a cluster: it serves only the slots that it is given, and only while the node's lease holds.
//!
//! Connections and letters first go to their slot's core, as on a single server. If that core does not serve the slot,
//! it passes them to the node that does.

mod forwarding;
mod letters;

use std::sync::Arc;

pub use self::forwarding::{Forwards, Traveller, forward};
pub use self::letters::{send_letter, send_receipt};
use super::Shard;
use super::core::{Core, Errand, Session, Timer};
use crate::cluster::{Done, Lease, Order};
use crate::placement::SLOTS;
use crate::store::Request;

/// What this core has been given.
pub struct Holding {
    lease: Option<Arc<Lease>>,
    /// When a turn will next look at the lease, even if nothing else happens.
    alarm_ms: u64,
    /// By slot: when this core began to serve it.
    since_ms: Vec<Option<u64>>,
    /// Rooms of slots that have stopped are making their last saves.
    stopping: Option<Done>,
}

impl Holding {
    pub fn new() -> Self {
        Self { lease: None, alarm_ms: 0, since_ms: vec![None; SLOTS.into()], stopping: None }
    }

    fn slots(&self) -> Vec<u16> {
        (0..SLOTS).filter(|&slot| self.since_ms[usize::from(slot)].is_some()).collect()
    }
}

impl Core {
    /// Since when this node serves a slot of this core, if it does.
    pub fn serves_since_ms(&self, slot: u16) -> Option<u64> {
        self.holding.as_ref().map_or(Some(self.node.clock.boot_ms), |holding| holding.since_ms[usize::from(slot)])
    }

    pub fn serves(&self, slot: u16) -> bool {
        self.serves_since_ms(slot).is_some()
    }

    /// The order counts as done once the store has answered all that this core has sent.
    fn finish_after_store(&mut self, done: Done) {
        self.store.send(Errand::Order(done), Request::Commit(Vec::new()));
    }
}

impl Shard {
    pub(super) fn on_order(&mut self, order: Order) {
        let core = &mut self.core;
        let Some(holding) = &mut core.holding else { return };
        match order {
            Order::Start { lease, slots, lobbies, done: _done } => {
                holding.lease = Some(lease);
                slots.iter().for_each(|&slot| holding.since_ms[usize::from(slot)] = Some(core.now_ms));
                let served = holding.slots();
                self.relay.change_slots(core, served, true);
                if core.node.relay.is_some() {
                    lobbies.into_iter().for_each(|(key, record)| self.relay.restore(core, &key, Ok(Some(record))));
                }
                self.rooms.scan_new_slots(core, slots);
            }
            Order::Stop { slots, done } => {
                slots.iter().for_each(|&slot| holding.since_ms[usize::from(slot)] = None);
                holding.stopping = Some(done);
                let served = holding.slots();
                self.relay.change_slots(core, served, true);
                self.rooms.stop_unserved(core);
            }
            Order::Lapse(done) => {
                self.forget_every_room();
                self.core.finish_after_store(done);
            }
            Order::Arrive(from, link, introduction) => self.on_arrival(from, link, &introduction),
            Order::Reached(conn, reached) => self.on_reached(conn, reached),
            Order::Letter(letter) => self.on_foreign_letter(&letter),
            Order::Gone(node) => self.on_node_gone(node),
        }
    }

    /// Begins each turn, and ends it before its output is written.
    pub(super) fn check_holding(&mut self) {
        let core = &mut self.core;
        let Some(holding) = &mut core.holding else { return };
        if let Some(lease) = &holding.lease {
            let Some(left) = lease.left() else { return self.forget_every_room() };
            if holding.alarm_ms <= core.now_ms {
                holding.alarm_ms = core.now_ms + left.as_millis() as u64;
                core.wheel.set(holding.alarm_ms, Timer::Nudge);
            }
        }
        if let Some(done) = holding.stopping.take() {
            if self.rooms.have_unserved_saved(core) {
                self.rooms.evict_unserved(core);
                core.finish_after_store(done);
            } else if let Some(holding) = &mut core.holding {
                holding.stopping = Some(done);
            }
        }
    }

    /// Another node may have the rooms by now, so not even what is queued for their players may leave.
    fn forget_every_room(&mut self) {
        let core = &mut self.core;
        core.holding = Some(Holding::new());
        for (conn, session) in core.sessions.iter() {
            if matches!(session, Session::Player(_) | Session::Relay) && core.net.backlog_bytes(conn) > 0 {
                core.net.abort(conn);
            }
        }
        self.rooms.evict_unserved(core);
        self.relay.change_slots(core, Vec::new(), false);
    }
}
