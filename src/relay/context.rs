//! Everything of a hub but its lobbies: what a lobby needs in order to act.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use ahash::AHashMap;
use serde::Serialize;
use uuid::Uuid;

use super::Config;
use super::action::{Action, Match};
use super::backlog::Backlog;
use super::config::Limits;
use super::frame::{Frame, Kind, Stamp, Stream};
use super::outbox::{Outbox, Pushed};
use super::peer::{Peer, Place};
use super::secrets::Random;
use super::timers::{Timer, Timers};
use super::wire::{Close, ErrorCode, Membership, Moderation, Notice, OperationResult, Refusal};
use crate::ConnId;
use crate::limits::Admission;
use crate::placement::Placement;

/// A recipient hears of each sender's unreadable data at most this often.
const WARNING_INTERVAL_MS: u64 = 1000;

/// Makes a player's join token for an authoritative room, from their id there, their name and the wall clock.
pub type MintToken = Box<dyn Fn(&Match, &str, &str, u64) -> String>;

/// What a request would add to the server.
pub enum New {
    /// A player or a spectator who is not coming back to a seat.
    Member,
    Lobby,
}

/// What a hub is made of.
pub struct Setup {
    /// Already validated.
    pub config: Arc<Config>,
    /// The same for every core.
    pub admission: Arc<Admission>,
    pub placement: Placement,
    pub core: usize,
    pub cores: usize,
    /// From the operating system. Ids, codes and tokens are as secret as this.
    pub seed: [u8; 32],
    /// Turns the hub's time, which never steps, into that of the machines that sign tokens and check credentials.
    pub wall_ms: fn(u64) -> u64,
    pub mint_token: MintToken,
}

/// Who gets the answer to a request, and under which operation id.
#[derive(Clone, Copy)]
pub struct Asker {
    pub conn: ConnId,
    pub operation: Option<Uuid>,
}

pub struct Context {
    pub config: Arc<Config>,
    pub admission: Arc<Admission>,
    pub placement: Placement,
    pub mint_token: MintToken,
    core: usize,
    wall_ms: fn(u64) -> u64,
    pub random: Random,
    pub now_ms: u64,
    /// Set once the server is shutting down.
    pub drain_deadline_ms: Option<u64>,
    pub peers: AHashMap<ConnId, Box<Peer>>,
    pub backlog: Backlog,
    pub timers: Timers,
    pub actions: VecDeque<Action>,
    /// Whose request is being applied. It is held back by any queue that it takes over its limit.
    pub actor: Option<ConnId>,
    /// Work for the hub once the lobby at hand is consistent again.
    pub closing: Vec<ConnId>,
    pub answered: Vec<ConnId>,
}

impl Context {
    pub fn new(setup: Setup) -> Self {
        Self {
            backlog: Backlog::new(&setup.config.limits),
            config: setup.config,
            admission: setup.admission,
            placement: setup.placement,
            mint_token: setup.mint_token,
            core: setup.core,
            wall_ms: setup.wall_ms,
            random: Random::new(setup.seed),
            now_ms: 0,
            drain_deadline_ms: None,
            peers: AHashMap::new(),
            timers: Timers::default(),
            actions: VecDeque::new(),
            actor: None,
            closing: Vec::new(),
            answered: Vec::new(),
        }
    }

    /// A connection that a lobby or the request at hand names. The hub takes a connection out of its lobby before it
    /// forgets it, and forgets none in the middle of a request.
    pub fn peer(&mut self, conn: ConnId) -> &mut Peer {
        self.peers.get_mut(&conn).expect("the connection is on this core")
    }

    pub fn admit(&mut self, new: New, conn: ConnId) -> Result<(), Refusal> {
        let address = self.peer(conn).session.address;
        let admitted = match new {
            New::Member => self.admission.newcomer(address, self.core, self.now_ms).is_ok(),
            New::Lobby => self.admission.new_room(address, self.now_ms).is_ok(),
        };
        ErrorCode::RateLimitExceeded.unless(admitted, "the server, or your address, is at its limit; try again later")
    }

    pub fn wall_ms(&self) -> u64 {
        (self.wall_ms)(self.now_ms)
    }

    pub fn is_draining(&self) -> bool {
        self.drain_deadline_ms.is_some()
    }

    pub fn send(&mut self, conn: ConnId, message: &impl Serialize) {
        self.push(conn, Frame::control(message, self.now_ms));
    }

    pub fn push(&mut self, conn: ConnId, frame: Rc<Frame>) {
        if frame.bytes.len() > self.config.limits.outbound_message_bytes {
            return self.close(conn, Close::OutboundTooLarge);
        }
        self.enqueue(conn, |outbox, limits| outbox.push(frame, limits));
    }

    /// Follows the `PlayerLeft` of this stream.
    pub fn end_stream(&mut self, conn: ConnId, stream: Stream) {
        let now_ms = self.now_ms;
        self.enqueue(conn, |outbox, _| outbox.end_stream(stream, now_ms));
    }

    /// Accounts for game data that `conn` cannot read.
    pub fn skip_unreadable(&mut self, conn: ConnId, stamp: &Stamp) {
        let now_ms = self.now_ms;
        let warned_of = &mut self.peer(conn).warned_of;
        warned_of.retain(|&(_, at_ms)| now_ms < at_ms + WARNING_INTERVAL_MS);
        let warn = warned_of.iter().all(|&(sender, _)| sender != stamp.stream.sender);
        warned_of.extend(warn.then_some((stamp.stream.sender, now_ms)));
        self.enqueue(conn, |outbox, limits| outbox.skip_unreadable(stamp, warn, limits, now_ms));
        if warn {
            let reason = "a player sent game data that cannot be converted to your format";
            self.send(conn, &Notice::from(ErrorCode::UnsupportedGameDataFormat.because(reason)));
        }
    }

    fn enqueue(&mut self, conn: ConnId, change: impl FnOnce(&mut Outbox, &Limits) -> Pushed) {
        let Some(peer) = self.peers.get_mut(&conn).filter(|peer| peer.closing.is_none()) else { return };
        let pushed = self.backlog.change(&mut peer.outbox, change);
        if !std::mem::replace(&mut peer.writing, true) {
            self.actions.push_back(Action::Write(conn));
        }
        match pushed {
            Pushed::Taken => {}
            Pushed::Hopeless => self.close(conn, Close::SlowConsumer),
            Pushed::Over => {
                if let Some(deadline_ms) = peer.outbox.over_deadline_ms(&self.config.timing) {
                    self.timers.arm(Timer::Peer(conn), &mut peer.armed_ms, deadline_ms);
                }
                if let Some(actor) = self.actor.filter(|actor| !peer.holding.contains(actor)) {
                    peer.holding.push(actor);
                    self.peer(actor).held_by += 1;
                }
            }
        }
    }

    /// Lets go of the senders that one outbox held back.
    pub fn release(&mut self, senders: Vec<ConnId>) {
        for sender in senders {
            if let Some(peer) = self.peers.get_mut(&sender) {
                peer.held_by -= 1;
                self.resume(sender);
            }
        }
    }

    /// Has the driver read again, if it had stopped and nothing holds the connection now.
    pub fn resume(&mut self, conn: ConnId) {
        if let Some(peer) = self.peers.get_mut(&conn).filter(|peer| peer.paused && !peer.is_held()) {
            peer.paused = false;
            // The silence was our doing.
            peer.session.liveness.heard(true, self.now_ms);
            self.actions.push_back(Action::Resume(conn));
        }
    }

    pub fn arm(&mut self, conn: ConnId) {
        if let Some(peer) = self.peers.get_mut(&conn) {
            let deadline_ms = peer.deadline_ms(&self.config, self.now_ms);
            self.timers.arm(Timer::Peer(conn), &mut peer.armed_ms, deadline_ms);
        }
    }

    /// The connection takes no more messages, and the hub removes it before it returns to the driver.
    pub fn close(&mut self, conn: ConnId, why: Close) {
        if let Some(peer) = self.peers.get_mut(&conn).filter(|peer| peer.closing.is_none()) {
            peer.closing = Some(why);
            self.closing.push(conn);
        }
    }

    /// Sends a `Pong` or a refusal. They cost the client nothing to provoke, so they have a budget.
    pub fn reply(&mut self, conn: ConnId, message: &impl Serialize) {
        let budgets = &self.config.budgets;
        let Some(peer) = self.peers.get_mut(&conn) else { return };
        if peer.session.spent.replies.spend(1, budgets.replies, budgets.window_ms, self.now_ms) {
            self.send(conn, message);
        } else {
            self.close(conn, Close::RateLimited);
        }
    }

    pub fn refuse(&mut self, conn: ConnId, refusal: Refusal) {
        self.reply(conn, &Notice::from(refusal));
    }

    /// Refuses a request to enter a room.
    pub fn turn_away(&mut self, asker: Asker, failure: Membership) {
        self.reply(asker.conn, &asker.wrap(OperationResult::Membership(failure)));
    }

    pub fn fail_operation(&mut self, asker: Asker, refusal: Refusal) {
        match asker.operation {
            Some(_) => {
                self.reply(asker.conn, &asker.wrap(OperationResult::Moderation(Moderation::OperationFailed(refusal))))
            }
            None => self.refuse(asker.conn, refusal),
        }
    }

    pub fn answer(&mut self, asker: Asker, result: OperationResult) {
        self.send(asker.conn, &asker.wrap(result));
    }

    /// Tells a connection that it is out of its room, after everything that the room had queued for it.
    pub fn see_off(&mut self, asker: Asker, message: Membership) {
        self.peer(asker.conn).place = Place::Nowhere;
        let message = asker.wrap(OperationResult::Membership(message));
        self.push(asker.conn, Frame::text(&message, Kind::Barrier, self.now_ms));
        self.flush(asker.conn);
    }

    /// Empties the outbox of a connection that is in no room into its socket's queue, even if the client is not reading.
    /// Nothing in it can be superseded any more, and the connection's next room must not wait for it.
    pub fn flush(&mut self, conn: ConnId) {
        if self.backlog.allow_flush(&self.peers[&conn].outbox, &self.config.timing, self.now_ms) {
            self.actions.push_back(Action::Flush(conn));
        }
    }
}

impl Asker {
    /// The message that carries `result`.
    pub fn wrap(self, result: OperationResult) -> impl Serialize + use<> {
        #[derive(Serialize)]
        #[serde(untagged)]
        enum Answer {
            Plain(OperationResult),
            Correlated(Notice),
        }
        match self.operation {
            Some(operation_id) => Answer::Correlated(Notice::RoomOperationResult { operation_id, result }),
            None => Answer::Plain(result),
        }
    }
}
