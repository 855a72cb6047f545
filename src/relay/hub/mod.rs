//! One core's relay: its connections, and the lobbies of its slots.

mod index;
mod inspect;
mod requests;
mod slots;
mod timeouts;

use std::net::IpAddr;
use std::rc::Rc;

use uuid::Uuid;

use self::index::LobbyIndex;
use self::slots::Slots;
use super::action::{Action, PeerInTransit};
use super::context::{Context, Setup};
use super::frame::Frame;
use super::lobby::{Lobby, Unreadable};
use super::outbox::Totals;
use super::peer::{Peer, Receipt};
use super::session::Session;
use super::timers::{NEVER, Timer};
use super::wire::{Close, ErrorCode, Notice, Version};
use crate::ConnId;
use crate::placement::core_of;

/// How much of what is still queued goes out before a close frame.
const LAST_FRAMES_BYTES: usize = 256 << 10;

/// What a connection sent.
pub enum Inbound<'a> {
    /// A text message.
    Text(&'a str),
    /// A binary message.
    Binary(&'a [u8]),
    /// A message over `limits.message_bytes`, which was discarded.
    TooLarge,
    /// A WebSocket ping, which has been answered.
    Ping,
    /// A WebSocket pong, and its payload.
    Pong(&'a [u8]),
}

/// The state machine that a core's driver feeds.
///
/// 1. Pass every stored lobby of this core's slots to [`Self::handle_stored`], before any connection.
/// 2. Report what happens with the other `handle_*` methods. Before each message, ask [`Self::wants_input`].
/// 3. After each call, [`Self::poll_frame`] included, carry out every [`Self::poll_action`] in order, and see that
///    [`Self::handle_timeout`] is called by [`Self::poll_timeout`].
///
/// A connection that the hub does not know, or no longer knows, is ignored.
pub struct Hub {
    cx: Context,
    lobbies: LobbyIndex,
    slots: Slots,
    /// Lobbies that the current event has changed. Each may need a save or an earlier timer.
    changed_lobbies: Vec<Uuid>,
    drain_armed_ms: u64,
}

impl Hub {
    /// A hub with no lobbies and no connections.
    pub fn new(setup: Setup) -> Self {
        let slots = Slots { core: setup.core, cores: setup.cores, given: None };
        Self {
            cx: Context::new(setup),
            lobbies: LobbyIndex::default(),
            slots,
            changed_lobbies: Vec::new(),
            drain_armed_ms: NEVER,
        }
    }

    /// Brings back a lobby from its saved form.
    pub fn handle_stored(&mut self, slot: u16, record: &[u8], now_ms: u64) -> Result<(), Unreadable> {
        self.step(now_ms, |hub| {
            let lobby = Lobby::restore(&hub.cx, slot, record)?;
            hub.changed_lobbies.push(lobby.meta.id);
            hub.lobbies.insert(lobby);
            Ok(())
        })
    }

    /// A new WebSocket, on the path of `version`. Without an address, no limit per address applies to it.
    pub fn handle_open(&mut self, conn: ConnId, version: Version, address: Option<IpAddr>, now_ms: u64) {
        self.step(now_ms, |hub| {
            let cx = &mut hub.cx;
            let limits = &cx.config.limits;
            let Some(permit) =
                cx.admission.relay_connection(address, limits.connections, limits.connections_per_address)
            else {
                return hub.request_close(conn, Vec::new(), Close::OverCapacity);
            };
            let session = Session::new(cx.random.uuid(), version, address, now_ms);
            let peer = Peer::new(session, Totals::default(), permit, &cx.config);
            hub.add_peer(conn, peer);
        });
    }

    /// A connection from another core's [`Action::Move`].
    pub fn handle_arrival(&mut self, conn: ConnId, peer_in_transit: PeerInTransit, now_ms: u64) {
        self.step(now_ms, |hub| {
            let PeerInTransit { mut session, totals, entry, permit, .. } = peer_in_transit;
            // A connection from another machine has no permit. It has passed the limits there, so it is only counted.
            let permit = permit.or_else(|| hub.cx.admission.relay_connection(None, u32::MAX, u32::MAX));
            let permit = permit.expect("there are fewer connections than that");
            session.liveness.heard(true, now_ms);
            hub.add_peer(conn, Peer::new(session, totals, permit, &hub.cx.config));
            hub.cx.requester = Some(conn);
            hub.enter_here(conn, entry);
        });
    }

    fn add_peer(&mut self, conn: ConnId, peer: Peer) {
        self.cx.peers.insert(conn, Box::new(peer));
        self.cx.arm(conn);
        self.warn_of_drain(conn);
    }

    /// Whether the connection's next message may be handled. If not, stop reading it until [`Action::Resume`].
    pub fn wants_input(&mut self, conn: ConnId) -> bool {
        self.cx.peers.get_mut(&conn).is_some_and(|peer| {
            peer.paused = peer.is_held();
            !peer.paused
        })
    }

    /// Something that a connection has sent.
    pub fn handle_message(&mut self, conn: ConnId, message: Inbound, now_ms: u64) {
        self.step(now_ms, |hub| hub.receive(conn, message));
    }

    /// The connection ended, and not by [`Action::Close`].
    pub fn handle_closed(&mut self, conn: ConnId, now_ms: u64) {
        self.step(now_ms, |hub| drop(hub.remove(conn)));
    }

    /// The lobby's [`Action::Save`] is durable.
    pub fn handle_saved(&mut self, lobby: Uuid, now_ms: u64) {
        self.step(now_ms, |hub| hub.with_lobby(lobby, Lobby::saved));
    }

    /// The lobby's [`Action::Reserve`] is durable, or has been given up.
    pub fn handle_reserved(&mut self, lobby: Uuid, succeeded: bool, now_ms: u64) {
        let made = ErrorCode::InternalError.unless(succeeded, "the match could not be created; try again");
        self.step(now_ms, |hub| hub.with_lobby(lobby, |lobby, cx| lobby.continue_start(cx, made)));
    }

    /// The game's creation hook has refused the lobby's [`Action::Reserve`], for this reason.
    pub fn handle_refused(&mut self, lobby: Uuid, reason: &str, now_ms: u64) {
        let refusal = ErrorCode::RoomCreationFailed.because(reason.to_owned());
        self.step(now_ms, |hub| hub.with_lobby(lobby, |lobby, cx| lobby.continue_start(cx, Err(refusal))));
    }

    /// The next thing to do, if there is any.
    pub fn poll_action(&mut self) -> Option<Action> {
        self.cx.actions.pop_front()
    }

    /// The connection's next message. Ask only while its socket keeps up.
    pub fn poll_frame(&mut self, conn: ConnId, now_ms: u64) -> Option<Rc<Frame>> {
        let cx = &mut self.cx;
        cx.now_ms = now_ms;
        let peer = cx.peers.get_mut(&conn)?;
        let frame = cx.backlog.change(&mut peer.outbox, |outbox, limits| outbox.pull(limits, now_ms));
        if frame.is_some() {
            peer.session.liveness.wrote();
        } else {
            peer.writing = false;
            if peer.receipt == Some(Receipt::ToAsk) {
                let nonce = cx.random.bytes();
                peer.receipt = Some(Receipt::Asked(nonce));
                cx.actions.push_back(Action::Probe(conn, nonce));
            }
            if let Some(due_ms) = peer.outbox.report_due_ms() {
                cx.timers.arm(Timer::Peer(conn), &mut peer.armed_ms, due_ms);
            }
        }
        let (paused, moves_now) = (peer.paused, frame.is_none() && peer.moving_to.is_some());
        if !peer.holding.is_empty() && !peer.outbox.is_over() {
            let senders = std::mem::take(&mut peer.holding);
            cx.release(senders);
        }
        if moves_now {
            self.hand_off(conn);
        } else if paused {
            cx.resume(conn);
        }
        frame
    }

    /// Applies one event, and then the closes, resumed requests and saves that follow from it.
    fn step<T>(&mut self, now_ms: u64, event: impl FnOnce(&mut Self) -> T) -> T {
        self.cx.now_ms = now_ms;
        let result = event(self);
        loop {
            self.cx.requester = None;
            if let Some(conn) = self.cx.closing.pop() {
                self.finish_close(conn);
            } else if let Some(conn) = self.cx.answered.pop() {
                self.continue_after_answer(conn);
            } else if let Some(lobby) = self.changed_lobbies.pop() {
                self.save_or_expire(lobby);
            } else {
                return result;
            }
        }
    }

    fn with_lobby<T>(&mut self, id: Uuid, change: impl FnOnce(&mut Lobby, &mut Context) -> T) -> Option<T> {
        let lobby = self.lobbies.get_mut(id)?;
        self.changed_lobbies.push(id);
        Some(change(lobby, &mut self.cx))
    }

    /// Gives up a connection whose next lobby is on another core. It is in no room, and its outbox is empty.
    fn hand_off(&mut self, conn: ConnId) {
        let Some(Peer { session, outbox, permit, moving_to: Some(moving_to), .. }) = self.remove(conn) else { return };
        let (slot, entry) = *moving_to;
        let core = core_of(slot, self.slots.cores);
        let peer_in_transit =
            Box::new(PeerInTransit { slot, session, totals: outbox.totals, entry, permit: Some(permit) });
        self.cx.actions.push_back(Action::Move { conn, core, peer_in_transit });
    }

    fn finish_close(&mut self, conn: ConnId) {
        let Some(Peer { mut outbox, closing: Some(why), .. }) = self.remove(conn) else { return };
        let (mut last_frames, mut size_bytes) = (Vec::new(), 0);
        while why != Close::SlowConsumer
            && size_bytes < LAST_FRAMES_BYTES
            && let Some(frame) = outbox.pull(&self.cx.config.limits, self.cx.now_ms)
        {
            size_bytes += frame.bytes.len();
            last_frames.push(frame);
        }
        self.request_close(conn, last_frames, why);
    }

    fn request_close(&mut self, conn: ConnId, mut last_frames: Vec<Rc<Frame>>, why: Close) {
        last_frames.extend(why.last_error().map(|refusal| Frame::control(&Notice::from(refusal), self.cx.now_ms)));
        self.cx.actions.push_back(Action::Close { conn, last_frames, why });
    }

    fn remove(&mut self, conn: ConnId) -> Option<Peer> {
        let mut peer = *self.cx.peers.remove(&conn)?;
        self.cx.timers.disarm(Timer::Peer(conn), peer.armed_ms);
        self.cx.backlog.forget(&peer.outbox);
        self.cx.release(std::mem::take(&mut peer.holding));
        if let Some(lobby) = peer.location.lobby() {
            self.with_lobby(lobby, |lobby, cx| lobby.disconnect(cx, conn, peer.location));
        }
        Some(peer)
    }
}
