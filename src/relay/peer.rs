//! A connection, as the hub of its current core knows it.

use uuid::Uuid;

use super::Config;
use super::enter::EnterRequest;
use super::outbox::{Outbox, Totals};
use super::session::Session;
use super::timers::NEVER;
use super::wire::{Close, Request};
use crate::ConnId;
use crate::limits::Permit;

/// Which lobby a connection is in, and as what.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Location {
    Nowhere,
    /// The player's seat in this lobby is being saved.
    Entering(Uuid),
    Seated(Uuid),
    Watching(Uuid),
}

impl Location {
    pub(crate) fn lobby(self) -> Option<Uuid> {
        match self {
            Self::Nowhere => None,
            Self::Entering(lobby) | Self::Seated(lobby) | Self::Watching(lobby) => Some(lobby),
        }
    }
}

/// Proof that a `Reconnected` has arrived: the Pong for a WebSocket Ping that was written after it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Receipt {
    /// The Ping goes out once the outbox is empty, so that it cannot overtake the message.
    ToAsk,
    /// The Ping has gone out with this payload.
    Asked([u8; 8]),
}

pub(crate) struct Peer {
    pub session: Session,
    pub permit: Permit,
    pub outbox: Outbox,
    pub location: Location,
    /// How much game data this connection may send in each `budgets.window_ms`.
    pub sender_bytes: u64,
    /// The slot and request with which the connection moves to another core, as soon as its outbox is empty.
    pub moving_to: Option<Box<(u16, EnterRequest)>>,
    /// The answer to the last request waits for a save. The connection's game data is relayed meanwhile.
    pub awaits_answer: bool,
    /// A request that came while `awaits_answer` was set, and is applied after that answer.
    pub deferred: Option<Box<Request>>,
    /// How many connections have this one in their `holding`.
    pub held_by: u32,
    /// The senders that are not read until this connection's outbox is within its limits.
    pub holding: Vec<ConnId>,
    /// The driver was told not to read.
    pub paused: bool,
    /// The driver was told to write, and has not yet found the outbox empty.
    pub writing: bool,
    pub closing: Option<Close>,
    /// Set from a reconnect until the client is known to have its new token.
    pub receipt: Option<Receipt>,
    /// The senders whose unreadable data this client was warned of in the last second, and when.
    pub warned_of: Vec<(Uuid, u64)>,
    /// When this connection's timer fires.
    pub armed_ms: u64,
}

impl Peer {
    pub(crate) fn new(session: Session, totals: Totals, permit: Permit, config: &Config) -> Self {
        Self {
            outbox: Outbox::new(session.capabilities.version, totals),
            sender_bytes: config.sender_bytes_of(session.app.as_deref()),
            session,
            permit,
            location: Location::Nowhere,
            moving_to: None,
            awaits_answer: false,
            deferred: None,
            held_by: 0,
            holding: Vec::new(),
            paused: false,
            writing: false,
            closing: None,
            receipt: None,
            warned_of: Vec::new(),
            armed_ms: NEVER,
        }
    }

    /// Whether the connection's next message must stay unread for now.
    pub(crate) fn is_held(&self) -> bool {
        self.held_by > 0
            || self.deferred.is_some()
            || self.moving_to.is_some()
            || matches!(self.location, Location::Entering(_))
            || (self.location == Location::Nowhere && self.outbox.has_barrier())
    }

    /// When the connection's timeouts must next be checked. That is within `queue_age_ms`, so that queueing a message
    /// never has to move the timer.
    pub(crate) fn deadline_ms(&self, config: &Config, now_ms: u64) -> u64 {
        let deadlines = [
            self.session.authenticate_by_ms(config),
            self.session.stats_due_ms(config),
            self.session.liveness.deadline_ms(&config.timing),
            self.outbox.slow_deadline_ms(&config.timing),
            self.outbox.report_due_ms().filter(|_| !self.writing),
        ];
        deadlines.into_iter().flatten().fold(now_ms + config.timing.queue_age_ms, u64::min)
    }
}
