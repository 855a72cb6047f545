//! A hub's connections, timers and output. Lobbies are kept apart from it, so that a lobby can borrow it to send.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use ahash::AHashMap;
use serde::Serialize;
use uuid::Uuid;

use super::Config;
use super::action::{Action, Identity, Match};
use super::backlog::Backlog;
use super::config::Limits;
use super::frame::{DataStream, Frame, FrameKind, Stamp};
use super::outbox::{Outbox, Pushed};
use super::peer::{Location, Peer};
use super::secrets::Random;
use super::timers::{Timer, Timers};
use super::wire::{Close, ErrorCode, Membership, Moderation, Notice, OperationResult, RelayError};
use crate::ConnId;
use crate::limits::Admission;
use crate::placement::Placement;

/// A recipient hears of each sender's unreadable data at most this often.
const WARNING_INTERVAL_MS: u64 = 1000;

/// Makes a player's join token for an authoritative room, at this time of the wall clock.
pub(crate) type MintToken = Box<dyn Fn(&Match, Identity, u64) -> String>;
/// Says whose join token this is, if it opens every room at this time of the wall clock.
pub(crate) type ReadToken = Box<dyn Fn(&str, u64) -> Option<Identity>>;

/// What a request would add to the server.
pub(crate) enum New {
    /// A player or a spectator who is not coming back to a seat.
    Member,
    /// A lobby, or the authoritative room that one starts.
    Room,
}

/// What a new hub is given.
pub struct Setup {
    /// The settings, which have passed [`Config::validate`].
    pub config: Arc<Config>,
    /// The same for every core.
    pub admission: Arc<Admission>,
    /// Finds the slot of a code or an id.
    pub placement: Placement,
    /// The number of this hub's core.
    pub core: usize,
    /// How many cores the server has.
    pub cores: usize,
    /// Secret random bytes, from which every id, code and token is derived.
    pub seed: [u8; 32],
    /// Turns the hub's time, which never jumps, into the wall-clock time that tokens and TURN credentials use.
    pub wall_ms: fn(u64) -> u64,
    /// Makes the tokens for a match that a lobby starts.
    pub mint_token: MintToken,
    /// Reads the token that a player may show on joining.
    pub read_token: ReadToken,
}

/// Who gets the answer to a request, and under which operation id.
#[derive(Clone, Copy)]
pub(crate) struct ReplyTo {
    pub conn: ConnId,
    pub operation: Option<Uuid>,
}

pub(crate) struct Context {
    pub config: Arc<Config>,
    pub admission: Arc<Admission>,
    pub placement: Placement,
    pub mint_token: MintToken,
    pub read_token: ReadToken,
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
    /// The connection whose request is being applied. If the request overfills a queue, this connection is held back.
    pub requester: Option<ConnId>,
    /// Connections that the hub removes once the current event is over, when no lobby is half changed.
    pub closing: Vec<ConnId>,
    /// Connections whose wait for a save has ended. The hub goes on with their requests once the current event is over.
    pub answered: Vec<ConnId>,
}

impl Context {
    pub(crate) fn new(setup: Setup) -> Self {
        Self {
            backlog: Backlog::new(&setup.config.limits),
            config: setup.config,
            admission: setup.admission,
            placement: setup.placement,
            mint_token: setup.mint_token,
            read_token: setup.read_token,
            core: setup.core,
            wall_ms: setup.wall_ms,
            random: Random::new(setup.seed),
            now_ms: 0,
            drain_deadline_ms: None,
            peers: AHashMap::new(),
            timers: Timers::default(),
            actions: VecDeque::new(),
            requester: None,
            closing: Vec::new(),
            answered: Vec::new(),
        }
    }

    /// The state of a lobby's member, or of the connection whose request is being applied. It always exists: the hub
    /// takes a connection out of its lobby before it forgets it, and forgets none in the middle of a request.
    pub(crate) fn peer(&mut self, conn: ConnId) -> &mut Peer {
        self.peers.get_mut(&conn).expect("the connection is on this core")
    }

    pub(crate) fn admit(&mut self, new: New, conn: ConnId) -> Result<(), RelayError> {
        let address = self.peer(conn).session.address;
        let admitted = match new {
            New::Member => self.admission.newcomer(address, self.core, self.now_ms).is_ok(),
            New::Room => self.admission.new_room(address, self.now_ms).is_ok(),
        };
        ErrorCode::RateLimitExceeded.unless(admitted, "the server, or your address, is at its limit; try again later")
    }

    pub(crate) fn wall_ms(&self) -> u64 {
        (self.wall_ms)(self.now_ms)
    }

    pub(crate) fn is_draining(&self) -> bool {
        self.drain_deadline_ms.is_some()
    }

    pub(crate) fn send(&mut self, conn: ConnId, message: &impl Serialize) {
        self.push(conn, Frame::control(message, self.now_ms));
    }

    pub(crate) fn push(&mut self, conn: ConnId, frame: Rc<Frame>) {
        if frame.bytes.len() > self.config.limits.outbound_message_bytes {
            return self.close(conn, Close::OutboundTooLarge);
        }
        self.enqueue(conn, |outbox, limits| outbox.push(frame, limits));
    }

    /// Marks the end of a sender's data in the outbox of `conn`. Call it right after the sender's `PlayerLeft`.
    pub(crate) fn end_stream(&mut self, conn: ConnId, stream: DataStream) {
        let now_ms = self.now_ms;
        self.enqueue(conn, |outbox, _| outbox.end_stream(stream, now_ms));
    }

    /// Accounts for game data that `conn` cannot read.
    pub(crate) fn skip_unreadable(&mut self, conn: ConnId, stamp: &Stamp) {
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
            Pushed::TooFarBehind => self.close(conn, Close::SlowConsumer),
            Pushed::Over => {
                if let Some(deadline_ms) = peer.outbox.over_deadline_ms(&self.config.timing) {
                    self.timers.arm(Timer::Peer(conn), &mut peer.armed_ms, deadline_ms);
                }
                if let Some(requester) = self.requester.filter(|requester| !peer.holding.contains(requester)) {
                    peer.holding.push(requester);
                    self.peer(requester).held_by += 1;
                }
            }
        }
    }

    /// Stops holding these senders back on account of one outbox.
    pub(crate) fn release(&mut self, senders: Vec<ConnId>) {
        for sender in senders {
            if let Some(peer) = self.peers.get_mut(&sender) {
                peer.held_by -= 1;
                self.resume(sender);
            }
        }
    }

    /// Has the driver read again, if it had stopped and nothing holds the connection now.
    pub(crate) fn resume(&mut self, conn: ConnId) {
        if let Some(peer) = self.peers.get_mut(&conn).filter(|peer| peer.paused && !peer.is_held()) {
            peer.paused = false;
            // The client was not being read, so its silence must not count towards a timeout.
            peer.session.liveness.heard(true, self.now_ms);
            self.actions.push_back(Action::Resume(conn));
        }
    }

    pub(crate) fn arm(&mut self, conn: ConnId) {
        if let Some(peer) = self.peers.get_mut(&conn) {
            let deadline_ms = peer.deadline_ms(&self.config, self.now_ms);
            self.timers.arm(Timer::Peer(conn), &mut peer.armed_ms, deadline_ms);
        }
    }

    /// Begins a close. Nothing more is queued for the connection, and the hub removes it after the current event.
    pub(crate) fn close(&mut self, conn: ConnId, why: Close) {
        if let Some(peer) = self.peers.get_mut(&conn).filter(|peer| peer.closing.is_none()) {
            peer.closing = Some(why);
            self.closing.push(conn);
        }
    }

    /// Sends a `Pong` or a refusal. They cost the client nothing to provoke, so they have a budget.
    pub(crate) fn reply(&mut self, conn: ConnId, message: &impl Serialize) {
        let budgets = &self.config.budgets;
        let Some(peer) = self.peers.get_mut(&conn) else { return };
        if peer.session.spent.replies.spend(1, budgets.replies, budgets.window_ms, self.now_ms) {
            self.send(conn, message);
        } else {
            self.close(conn, Close::RateLimited);
        }
    }

    pub(crate) fn refuse(&mut self, conn: ConnId, refusal: RelayError) {
        self.reply(conn, &Notice::from(refusal));
    }

    /// Refuses a request to enter a room.
    pub(crate) fn refuse_entry(&mut self, reply_to: ReplyTo, failure: Membership) {
        self.reply(reply_to.conn, &reply_to.wrap(OperationResult::Membership(failure)));
    }

    pub(crate) fn fail_operation(&mut self, reply_to: ReplyTo, refusal: RelayError) {
        match reply_to.operation {
            Some(_) => self.reply(
                reply_to.conn,
                &reply_to.wrap(OperationResult::Moderation(Moderation::OperationFailed(refusal))),
            ),
            None => self.refuse(reply_to.conn, refusal),
        }
    }

    pub(crate) fn answer(&mut self, reply_to: ReplyTo, result: OperationResult) {
        self.send(reply_to.conn, &reply_to.wrap(result));
    }

    /// Tells a connection that it is out of its room, after everything that the room had queued for it.
    pub(crate) fn confirm_departure(&mut self, reply_to: ReplyTo, message: Membership) {
        self.peer(reply_to.conn).location = Location::Nowhere;
        let message = reply_to.wrap(OperationResult::Membership(message));
        self.push(reply_to.conn, Frame::text(&message, FrameKind::Barrier, self.now_ms));
        self.flush(reply_to.conn);
    }

    /// Empties a roomless connection's outbox into its socket's queue, even if the client is not reading.
    /// Nothing in it can be superseded any more, and the connection's next room must not wait for it.
    pub(crate) fn flush(&mut self, conn: ConnId) {
        if self.backlog.allow_flush(&self.peers[&conn].outbox, &self.config.timing, self.now_ms) {
            self.actions.push_back(Action::Flush(conn));
        }
    }
}

impl ReplyTo {
    /// The message that carries `result`.
    pub(crate) fn wrap(self, result: OperationResult) -> impl Serialize + use<> {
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
