//! The relay of one core: it feeds the [`Hub`] from sockets, mail, store and wheel, and does what the hub asks.

mod http;
mod matches;
mod saves;

use std::net::IpAddr;
use std::sync::Arc;

use ahash::AHashMap;
use uuid::Uuid;

pub use self::http::route;
use self::matches::Reservation;
pub use self::matches::confirm;
pub use self::saves::{Errand, key as lobby_key};
use super::cluster;
use super::core::{Core, Session, Timer};
use super::mail::Mail;
use super::node::wall_time;
use super::wheel::TimerId;
use crate::ConnId;
use crate::net::{Incoming, Transport};
use crate::relay::{Action, Census, Close, Config, Hub, Inbound, New, Setup, Traveller, Version};
use crate::room::Ticket;

/// With more than this to write, a connection pulls no frames until it has written it all.
const BACKLOG_BYTES: usize = 64 << 10;

/// What the relays of all cores have in common.
#[derive(Clone, Default)]
pub struct Shared {
    pub config: Arc<Config>,
    pub census: Census,
}

pub enum Letter {
    Connection(Transport, Moving),
    /// The room of this reservation is durable.
    Reserved(Ticket),
}

/// A connection on its way to another core.
pub struct Moving {
    core: usize,
    traveller: Box<Traveller>,
}

pub enum Alarm {
    Hub,
    Reservation(Uuid),
}

enum Newcomer {
    Opened(Version, Option<IpAddr>),
    Arrived(Box<Traveller>),
}

pub struct Relay {
    hub: Hub,
    config: Arc<Config>,
    /// Replies that the store still owes before every saved lobby is back.
    loading: usize,
    /// Not read until then.
    early: Vec<(ConnId, Newcomer)>,
    reservations: AHashMap<Uuid, Reservation>,
    timer: Option<(u64, TimerId)>,
    payload: Vec<u8>,
}

impl Relay {
    /// If the relay is off, no route leads to it and its saved lobbies are left alone.
    pub fn new(core: &mut Core) -> Self {
        let Shared { config, census } = core.node.relay.clone().unwrap_or_default();
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).expect("Linux always has randomness");
        let (node, index) = (core.node.clone(), core.index);
        let hub = Hub::new(Setup {
            config: config.clone(),
            census,
            placement: core.node.placement.clone(),
            core: core.index,
            cores: core.node.mailboxes.len(),
            seed,
            wall_ms: |_| wall_time().as_millis() as u64,
            mint_token: matches::minter(core.node.clone()),
            admits: Box::new(move |new, client, now_ms| match new {
                New::Member => node.door.admit_newcomer(client, index, now_ms).is_ok(),
                New::Lobby => node.door.make_room(client, now_ms).is_ok(),
            }),
        });
        let (early, reservations, payload) = Default::default();
        let mut relay = Self { hub, config, loading: 0, early, reservations, timer: None, payload };
        if core.holding.is_some() {
            relay.change_slots(core, Vec::new(), false);
        } else if core.node.relay.is_some() {
            relay.load(core);
        }
        relay
    }

    fn welcome(&mut self, core: &mut Core, conn: ConnId, newcomer: Newcomer) {
        core.sessions.insert(conn, Session::Relay);
        if self.loading > 0 {
            core.net.pause(conn);
            return self.early.push((conn, newcomer));
        }
        match newcomer {
            Newcomer::Opened(version, address) => self.hub.handle_open(conn, version, address, core.now_ms),
            Newcomer::Arrived(traveller) => self.hub.handle_arrival(conn, *traveller, core.now_ms),
        }
        self.settle(core);
    }

    pub fn read(&mut self, core: &mut Core, conn: ConnId) {
        while self.hub.wants_input(conn) {
            let Some(incoming) = core.net.read_message(conn, &mut self.payload) else { return };
            core.stats.relay_in.count(self.payload.len());
            let message = match incoming {
                Incoming::Text => Inbound::Text(str::from_utf8(&self.payload).unwrap_or_default()),
                Incoming::Binary => Inbound::Binary(&self.payload),
                Incoming::TooLarge { .. } => Inbound::TooLarge,
                Incoming::Ping => Inbound::Ping,
                Incoming::Pong => Inbound::Pong(&self.payload),
            };
            self.hub.handle_message(conn, message, core.now_ms);
            // After each message, so that a burst fills only the queues of those who really are behind.
            self.settle(core);
        }
        core.net.pause(conn);
    }

    pub fn on_drained(&mut self, core: &mut Core, conn: ConnId) {
        self.write(core, conn);
        self.settle(core);
    }

    pub fn on_closed(&mut self, core: &mut Core, conn: ConnId) {
        self.early.retain(|&(early, _)| early != conn);
        self.hub.handle_closed(conn, core.now_ms);
        self.settle(core);
    }

    pub fn on_letter(&mut self, core: &mut Core, letter: Letter) {
        match letter {
            Letter::Connection(transport, Moving { traveller, .. }) => {
                let conn = core.net.attach(transport);
                self.admit(core, conn, traveller);
            }
            Letter::Reserved(ticket) if core.serves(ticket.slot) => self.conclude_reservation(core, ticket.id, true),
            Letter::Reserved(ticket) => cluster::send_receipt(core, ticket),
        }
    }

    /// Takes a connection from another core or node.
    pub fn admit(&mut self, core: &mut Core, conn: ConnId, traveller: Box<Traveller>) {
        let owner = core.node.core_of(traveller.slot());
        if owner != core.index {
            return depart(core, conn, Moving { core: owner, traveller });
        }
        if !core.serves(traveller.slot()) {
            return cluster::forward(core, conn, cluster::Traveller::Relay(traveller));
        }
        self.set_close_policy(core, conn);
        self.welcome(core, conn, Newcomer::Arrived(traveller));
    }

    /// In a cluster: these are now all the slots that this core serves.
    pub fn change_slots(&mut self, core: &mut Core, slots: Vec<u16>, save: bool) {
        self.reservations.retain(|_, reservation| core.serves(reservation.slot));
        self.hub.handle_slots(slots, save, core.now_ms);
        self.settle(core);
    }

    pub fn on_alarm(&mut self, core: &mut Core, alarm: Alarm) {
        match alarm {
            Alarm::Hub => {
                self.timer = None;
                self.hub.handle_timeout(core.now_ms);
                self.settle(core);
            }
            Alarm::Reservation(id) => self.pursue_reservation(core, id),
        }
    }

    pub fn hub(&self) -> &Hub {
        &self.hub
    }

    /// For an operator's order.
    pub fn with_hub<T>(&mut self, core: &mut Core, order: impl FnOnce(&mut Hub, u64) -> T) -> T {
        let outcome = order(&mut self.hub, core.now_ms);
        self.settle(core);
        outcome
    }

    pub fn shut_down(&mut self, core: &mut Core) {
        self.hub.handle_shutdown(core.now_ms);
        self.settle(core);
    }

    /// How long after [`Self::shut_down`] the last players are closed.
    pub fn drain_ms(&self) -> u64 {
        self.config.timing.drain_ms
    }

    pub fn is_drained(&self) -> bool {
        self.loading == 0 && self.hub.is_drained()
    }

    fn write(&mut self, core: &mut Core, conn: ConnId) {
        while core.net.backlog_bytes(conn) <= BACKLOG_BYTES {
            let Some(frame) = self.hub.poll_frame(conn, core.now_ms) else { return };
            core.stats.relay_out.count(frame.bytes.len());
            core.net.send(conn, frame.binary, &frame.bytes, None);
        }
        core.net.watch_drain(conn);
    }

    /// Follows every call to the hub.
    fn settle(&mut self, core: &mut Core) {
        while let Some(action) = self.hub.poll_action() {
            match action {
                Action::Write(conn) => self.write(core, conn),
                Action::Resume(conn) => core.net.resume(conn),
                Action::Probe(conn, nonce) => core.net.ping(conn, &nonce),
                Action::Close { conn, last_frames, why } => {
                    last_frames.iter().for_each(|frame| core.net.send(conn, frame.binary, &frame.bytes, None));
                    close(core, conn, why);
                }
                Action::Move { conn, core: owner, traveller } => depart(core, conn, Moving { core: owner, traveller }),
                Action::Save { lobby, slot, record } => saves::put(core, lobby, slot, record),
                Action::Delete { lobby, slot } => saves::delete(core, lobby, slot),
                Action::Reserve { lobby, slot, room, players } => self.reserve(core, lobby, slot, room, players),
            }
        }
        if let Some(due_ms) = self.hub.poll_timeout()
            && self.timer.is_none_or(|(set_ms, _)| due_ms < set_ms)
            && let Some((_, later)) = self.timer.replace((due_ms, core.wheel.set(due_ms, Timer::Relay(Alarm::Hub))))
        {
            core.wheel.cancel(later);
        }
    }
}

fn depart(core: &mut Core, conn: ConnId, moving: Moving) {
    core.sessions.insert(conn, Session::RelayMoving(moving));
    core.net.detach(conn);
}

/// Sends a detached connection to the core of its lobby.
pub fn forward(core: &mut Core, transport: Transport, moving: Moving) {
    let mailbox = &core.node.mailboxes[moving.core];
    if let Err(Mail::Relay(returned)) = mailbox.try_post(Mail::Relay(Box::new(Letter::Connection(transport, moving))))
        && let Letter::Connection(transport, _) = *returned
    {
        // That core has stopped, or is overloaded. Clients retry on this code.
        let conn = core.net.attach(transport);
        close(core, conn, Close::Shutdown);
    }
}

fn close(core: &mut Core, conn: ConnId, why: Close) {
    core.sessions.remove(conn);
    let (code, reason) = why.frame();
    core.net.close(conn, Some(code).filter(|_| why != Close::OverCapacity), reason);
}
