//! What a host's rooms and lobbies share.

use std::sync::Arc;

use super::rooms::{PlayerSession, RoomRef};
use super::services::{ServiceId, VisitorSession};
use super::slots::OwnedSlots;
use super::stats::Stats;
use super::wheel::{TimerId, Wheel};
use super::{Io, Setup, lobbies, replays, services};
use crate::ConnId;
use crate::conn::ConnMap;
use crate::room::once::Message;
use crate::room::{Close, Dice};
use crate::store::Request;

/// With more than this to write, a connection is behind, and is given less until it has written it all.
pub(super) const BACKED_UP_BYTES: usize = 64 << 10;

/// A host without its rooms and lobbies, which are passed it as `&mut Core`. So they need not know the type of its I/O.
pub(super) struct Core<I: ?Sized = dyn Io> {
    pub index: usize,
    pub setup: Arc<Setup>,
    /// The time of the wheel, the relay and all else that must not be disturbed when the system clock is corrected.
    pub now_ms: u64,
    /// What the corrections since start-up add up to. Rooms have the corrected time.
    pub correction_ms: i64,
    pub shutting_down: bool,
    pub slots: OwnedSlots,
    /// What each connection is for. One that is closing, or on its way elsewhere, has no session.
    pub sessions: ConnMap<Session>,
    pub wheel: Wheel<Timer>,
    pub random: Dice,
    pub stats: Stats,
    pub io: I,
}

pub(super) enum Session {
    Player(PlayerSession),
    /// A relay connection's other state is in the hub.
    Relay,
    Visitor(VisitorSession),
    /// It waits for its player's profile, and is not read.
    Waiting,
}

pub(super) enum Timer {
    /// The connection may have been quiet for long enough to be pinged, or closed.
    Quiet(ConnId),
    Room(RoomRef),
    /// The room may take more of the joins that wait for it.
    Joins(RoomRef),
    FindDueRooms,
    /// More rooms may be given their game's new rules.
    Swaps,
    Lobbies,
    Service(ServiceId),
    Askers,
    /// It is time to ask for the list of bans.
    Bans,
    ExpireReplays,
}

/// Says what a request to the store was for. Only the host can read it.
pub(crate) struct StoreTag(pub(super) Purpose);

pub(super) enum Purpose {
    LoadRoom(RoomRef),
    SaveRoom(RoomRef),
    FindDueRooms,
    Lobby(lobbies::Purpose),
    Service(services::Purpose),
    Replay(replays::Purpose),
    Notify(OnSaved),
}

/// Called once an order's changes are saved. If they never will be, it is dropped.
pub(crate) type OnSaved = Box<dyn FnOnce()>;

impl<I: Io> Core<I> {
    pub(crate) fn new(setup: Arc<Setup>, index: usize, seed: u128, io: I) -> Self {
        let now_ms = io.now_us() / 1_000;
        Self {
            index,
            now_ms,
            correction_ms: 0,
            shutting_down: false,
            slots: OwnedSlots::new(&setup, index),
            sessions: ConnMap::new(),
            wheel: Wheel::new(now_ms),
            random: Dice::new(seed),
            stats: Stats::new(setup.games.load().len()),
            setup,
            io,
        }
    }
}

impl<I: Io + ?Sized> Core<I> {
    pub(crate) fn read_clock(&mut self) -> u64 {
        self.now_ms = self.io.now_us() / 1_000;
        self.now_ms
    }

    /// A time of the host's, as rooms and their saves have it.
    pub(crate) fn to_room_ms(&self, host_ms: u64) -> u64 {
        host_ms.saturating_add_signed(self.correction_ms)
    }

    pub(crate) fn to_host_ms(&self, room_ms: u64) -> u64 {
        room_ms.saturating_add_signed(-self.correction_ms)
    }

    pub(crate) fn store(&mut self, purpose: Purpose, request: Request) {
        self.io.store(StoreTag(purpose), request);
    }

    pub(crate) fn post(&mut self, message: Message) {
        self.stats.dropped_messages += u64::from(!self.io.post(message));
    }

    /// Closes a player's or a visitor's connection. The host hears no more of it.
    pub(crate) fn close(&mut self, conn: ConnId, close: &Close) {
        if let Some(Session::Player(PlayerSession { timer, .. }) | Session::Visitor(VisitorSession { timer, .. })) =
            self.sessions.remove(conn)
        {
            self.wheel.cancel(timer);
        }
        self.io.close(conn, Some(close.code), &close.reason);
    }
}

/// The one timer of something whose deadline keeps changing.
#[derive(Default)]
pub(super) struct Deadline(Option<(u64, TimerId)>);

impl Deadline {
    /// Makes sure that the timer fires by `due_ms`. One that fires too early finds nothing to do and sets the next, which
    /// is cheaper than moving it each time.
    pub(crate) fn set(&mut self, wheel: &mut Wheel<Timer>, due_ms: u64, timer: Timer) {
        if self.0.is_none_or(|(set_ms, _)| due_ms < set_ms) {
            self.clear(wheel);
            self.0 = Some((due_ms, wheel.set(due_ms, timer)));
        }
    }

    pub(crate) fn is_set(&self) -> bool {
        self.0.is_some()
    }

    /// Call this when the timer has fired, too.
    pub(crate) fn clear(&mut self, wheel: &mut Wheel<Timer>) {
        if let Some((_, timer)) = self.0.take() {
            wheel.cancel(timer);
        }
    }
}
