//! A shard in a cluster. Its host serves only the slots that it is given, and only while the node's lease holds.
//!
//! Connections and messages first go to their slot's core, as on a single server. If that core does not serve the slot,
//! it passes them to the node that does.

use super::Shard;
use super::forwarding::ToForwarder;
use crate::cluster::{Order, decode, decode_message, encode_message};
use crate::host::Event;
use crate::room::once::Message;

impl Shard {
    pub(super) fn on_order(&mut self, order: Order) {
        match order {
            Order::Start { lease, slots, lobbies, done: _done } => {
                self.lease = Some(lease);
                self.host.handle(Event::StartSlots(slots, lobbies));
            }
            Order::Stop { slots, done } => self.host.handle(Event::StopSlots(slots, Box::new(|| drop(done)))),
            Order::Lapse(done) => {
                self.lose_slots();
                self.host.after_saves(Box::new(|| drop(done)));
            }
            Order::Arrive(from, link, introduction) => self.on_link(from, link, &introduction),
            Order::Reached(conn, reached) => self.on_reached(conn, reached),
            // One from another node is never passed on, so it cannot go round in circles.
            Order::Message(bytes) => match decode_message(&bytes) {
                Some(message) => self.host.handle(Event::Message(message)),
                None if let Some(ToForwarder::HandingBack(address)) = decode(&bytes) => self.on_handing_back(address),
                None => self.host.stats_mut().dropped_messages += 1,
            },
            Order::Gone(node) => self.on_node_gone(node),
        }
    }

    /// Takes a message from a core of this node.
    pub(super) fn on_message(&mut self, message: Message) {
        let slot = self.node().setup.slot_of(&message.to);
        match self.node().cluster.as_ref().filter(|_| !self.host.serves(slot)) {
            Some(cluster) => cluster.send_message(slot, encode_message(&message)),
            None => self.host.handle(Event::Message(message)),
        }
    }

    /// A turn does this first, and again before its output is written.
    pub(super) fn check_lease(&mut self) {
        if self.lease.as_ref().is_some_and(|lease| !lease.holds()) {
            self.lose_slots();
        }
    }

    /// Another node may have the rooms by now, so not even what is queued for their players may leave.
    fn lose_slots(&mut self) {
        self.lease = None;
        for conn in self.host.conns().collect::<Vec<_>>() {
            let net = &mut self.host.io_mut().net;
            if net.backlog_bytes(conn) > 0 {
                net.abort(conn);
            }
        }
        self.host.handle(Event::LoseSlots);
    }
}
