//! The relay of one core. It tells the [`Hub`] what has happened, and does what the hub asks.

mod matches;
mod saves;

use self::matches::Reservation;
pub(super) use self::saves::Purpose;
pub(crate) use self::saves::lobby_key;
use super::JoinRequest;
use super::core::{BACKED_UP_BYTES, Core, Deadline, Session, Timer};
use crate::ConnId;
use crate::conn::Incoming;
use crate::relay::{self, Action, Close, Hub, Inbound, PeerInTransit, Version};
use crate::room::once::Sender;

/// A connection that the hub has not been told of yet.
enum Newcomer {
    Opened(Version),
    HandedOff(Box<PeerInTransit>),
}

pub(super) struct Lobbies {
    hub: Hub,
    deadline: Deadline,
    /// How many replies the store still owes before every saved lobby is loaded.
    loading: usize,
    /// Connections that are not read until then.
    early: Vec<(ConnId, Newcomer)>,
    reservations: Sender<Reservation>,
    /// The buffer that every message is read into.
    payload: Vec<u8>,
}

impl Lobbies {
    /// If the relay is off, no route leads to it, and its saved lobbies are left alone.
    pub(crate) fn new(core: &mut Core) -> Self {
        let setup = core.setup.clone();
        let hub = Hub::new(relay::Setup {
            config: setup.relay.clone().unwrap_or_default(),
            admission: setup.admission.clone(),
            placement: setup.placement.clone(),
            core: core.index,
            cores: setup.cores,
            seed: std::array::from_fn(|_| core.random.bits() as u8),
            wall_ms: setup.wall_ms,
            mint_token: matches::minter(setup.clone()),
            read_token: matches::reader(setup.clone()),
        });
        let (deadline, early, reservations, payload) = Default::default();
        let mut lobbies = Self { hub, deadline, loading: 0, early, reservations, payload };
        if setup.in_cluster {
            lobbies.follow_slots(core, false);
        } else if setup.relay.is_some() {
            lobbies.load(core);
        }
        lobbies
    }

    pub(crate) fn open(&mut self, core: &mut Core, conn: ConnId, version: Version) {
        self.add(core, conn, Newcomer::Opened(version));
    }

    /// Takes a connection from another core or node.
    pub(crate) fn join(&mut self, core: &mut Core, conn: ConnId, peer_in_transit: Box<PeerInTransit>) {
        self.add(core, conn, Newcomer::HandedOff(peer_in_transit));
    }

    fn add(&mut self, core: &mut Core, conn: ConnId, newcomer: Newcomer) {
        core.sessions.insert(conn, Session::Relay);
        if self.loading > 0 {
            core.io.set_paused(conn, true);
            return self.early.push((conn, newcomer));
        }
        match newcomer {
            Newcomer::Opened(version) => self.hub.handle_open(conn, version, core.io.client(conn), core.now_ms),
            Newcomer::HandedOff(peer_in_transit) => self.hub.handle_arrival(conn, *peer_in_transit, core.now_ms),
        }
        self.carry_out(core);
    }

    pub(crate) fn read(&mut self, core: &mut Core, conn: ConnId) {
        while self.hub.wants_input(conn) {
            let Some(incoming) = core.io.read(conn, &mut self.payload) else { return };
            core.stats.relay_in.count(self.payload.len());
            let message = match incoming {
                Incoming::Text => Inbound::Text(str::from_utf8(&self.payload).unwrap_or_default()),
                Incoming::Binary => Inbound::Binary(&self.payload),
                Incoming::TooLarge { .. } => Inbound::TooLarge,
                Incoming::Ping => Inbound::Ping,
                Incoming::Pong => Inbound::Pong(&self.payload),
            };
            self.hub.handle_message(conn, message, core.now_ms);
            // Writing after each message keeps a burst from filling the queues of those who are not behind.
            self.carry_out(core);
        }
        core.io.set_paused(conn, true);
    }

    pub(crate) fn on_drained(&mut self, core: &mut Core, conn: ConnId) {
        self.write(core, conn);
        self.carry_out(core);
    }

    pub(crate) fn on_closed(&mut self, core: &mut Core, conn: ConnId) {
        self.early.retain(|&(early, _)| early != conn);
        self.with_hub(core, |hub, now_ms| hub.handle_closed(conn, now_ms));
    }

    /// Tells the hub which slots the host has now. The lobbies of the others get a last save if `save` is set.
    pub(crate) fn follow_slots(&mut self, core: &mut Core, save: bool) {
        self.forget_unserved_reservations(core);
        let slots = core.slots.list();
        self.with_hub(core, |hub, now_ms| hub.handle_slots(slots, save, now_ms));
    }

    pub(crate) fn on_timer(&mut self, core: &mut Core) {
        self.deadline.clear(&mut core.wheel);
        self.repeat_reservations(core);
        self.with_hub(core, Hub::handle_timeout);
    }

    pub(crate) fn shut_down(&mut self, core: &mut Core) {
        self.with_hub(core, Hub::handle_shutdown);
    }

    pub(crate) fn is_drained(&self) -> bool {
        self.loading == 0 && self.hub.is_drained()
    }

    pub(crate) fn hub(&self) -> &Hub {
        &self.hub
    }

    /// Calls the hub, with the time, and carries out what it then asks for.
    pub(crate) fn with_hub<T>(&mut self, core: &mut Core, call: impl FnOnce(&mut Hub, u64) -> T) -> T {
        let outcome = call(&mut self.hub, core.now_ms);
        self.carry_out(core);
        outcome
    }

    /// Writes a connection's frames for as long as its socket keeps up.
    fn write(&mut self, core: &mut Core, conn: ConnId) {
        while !core.io.is_backed_up(conn, BACKED_UP_BYTES) && self.write_one(core, conn) {}
    }

    /// Writes the connection's next frame, and returns false if it has none.
    fn write_one(&mut self, core: &mut Core, conn: ConnId) -> bool {
        let Some(frame) = self.hub.poll_frame(conn, core.now_ms) else { return false };
        core.stats.relay_out.count(frame.bytes.len());
        core.io.send(conn, frame.binary, &frame.bytes, None);
        true
    }

    /// Follows every call to the hub.
    fn carry_out(&mut self, core: &mut Core) {
        while let Some(action) = self.hub.poll_action() {
            match action {
                Action::Write(conn) => self.write(core, conn),
                Action::Flush(conn) => while self.write_one(core, conn) {},
                Action::Resume(conn) => core.io.set_paused(conn, false),
                Action::Probe(conn, nonce) => core.io.ping(conn, &nonce),
                Action::Close { conn, last_frames, why } => {
                    last_frames.iter().for_each(|frame| core.io.send(conn, frame.binary, &frame.bytes, None));
                    let (code, reason) = why.frame();
                    core.sessions.remove(conn);
                    core.io.close(conn, Some(code).filter(|_| why != Close::OverCapacity), reason);
                }
                Action::Move { conn, peer_in_transit, .. } => {
                    core.sessions.remove(conn);
                    core.io.hand_off(conn, JoinRequest::Relay(peer_in_transit));
                }
                Action::Save { lobby, slot, record } => saves::put(core, lobby, slot, record),
                Action::Delete { lobby, slot } => saves::delete(core, lobby, slot),
                Action::Reserve { lobby, slot, room, players, options } => {
                    self.reserve(core, lobby, slot, room, players, options)
                }
            }
        }
        if let Some(due_ms) = self.hub.poll_timeout().into_iter().chain(self.reservations.due_ms()).min() {
            self.deadline.set(&mut core.wheel, due_ms, Timer::Lobbies);
        }
    }
}
