//! The room: one event at a time in, frames and saves out. Each file here holds one side of it.

mod admission;
mod backend;
mod commands;
mod controls;
mod holding;
mod inspect;
mod lifetime;
mod messages;
mod moving;
mod recording;
mod saving;
mod sending;
mod swapping;
mod tasks;
mod ticking;
mod timing;
mod transaction;

use std::any::Any;
use std::borrow::Cow;

use self::admission::{Connections, Spectators};
pub(crate) use self::inspect::{Inspection, Shown, Tally, Viewpoint};
use self::saving::Saves;
pub(crate) use self::saving::{Finished, Save};
pub use self::saving::{Parked, Start};
use self::sending::Sends;
use self::tasks::Tasks;
use self::ticking::Ticker;
use self::transaction::GameState;
use super::clock::Clock;
use super::gate::Gate;
use super::link::{Flow, Link};
use super::names::Address;
use super::once::Message;
use super::output::Outbox;
use super::record::RoomMeta;
use super::rules::{GameKind, Hook};
use super::seat::Seats;
use super::wire::Close;
use super::{Outlook, Profile, Surroundings, TaskResult};
use crate::ConnId;
use crate::sync::Encoding;

/// With this much output waiting for the disk, a room takes no more input.
const MAX_HELD_BYTES: usize = 4 << 20;
/// With this much, it takes no more joins, since all their welcomes would be compressed and written in one turn.
const MAX_HELD_BYTES_FOR_JOINS: usize = 512 << 10;

/// Someone who has shown a valid token.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Connect {
    /// The player's id.
    pub player: String,
    /// Their display name, if the token has one.
    pub name: Option<String>,
    /// The version of the room protocol that the connection speaks.
    pub version: u8,
    /// How it takes its patches.
    pub encoding: Encoding,
    /// The client's own name for itself, which turns on exactly-once commands.
    pub client: Option<String>,
    /// Whether they want to watch, rather than have a seat.
    pub spectate: bool,
    /// What else is known of them.
    #[serde(default)]
    pub identity: Identity,
}

/// What is known of a player besides their id and name.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Identity {
    /// The backend's own claims in their token.
    pub claims: Option<serde_json::Value>,
    /// It is read only for a game that has profiles.
    pub profile: Option<Box<Profile>>,
}

/// Something that happens to a room.
pub enum Input<'a> {
    /// A new connection. It gets a welcome or a close.
    Connect(ConnId, Connect),
    /// A text message, in UTF-8.
    Text(ConnId, Cow<'a, [u8]>),
    /// A binary message, which is an input.
    Binary(ConnId, Cow<'a, [u8]>),
    /// A message that was not kept, and the reason to give.
    Unreadable(ConnId, &'static str),
    /// A connection has ended, whoever ended it.
    Disconnect(ConnId),
    /// The connection has too much to write, and gets no views until it has `Drained`.
    Stalled(ConnId),
    /// A connection that had stalled has written everything.
    Drained(ConnId),
    /// [`Room::deadline_ms`] has come.
    Timeout,
    /// A message from another owner.
    Message(Box<Message>),
    /// The result of the deferred work with this number.
    TaskDone(u64, TaskResult),
    /// An operator removes this player or spectator. Answered with a receipt.
    Kick(String),
    /// The system clock has been corrected by this much, and the time given with this input already shows it.
    ClockStep(i64),
    /// The game has new rules, which take over the state.
    Swap(Box<GameKind>),
    /// Sends and saves what is pending, and closes every connection. No hook runs from here on.
    Shutdown,
}

impl Input<'_> {
    /// Copies what it borrows, so that it can wait in a queue.
    pub fn into_owned(self) -> Input<'static> {
        match self {
            Self::Text(conn, text) => Input::Text(conn, text.into_owned().into()),
            Self::Binary(conn, bytes) => Input::Binary(conn, bytes.into_owned().into()),
            Self::Swap(kind) => Input::Swap(kind),
            Self::Connect(conn, connect) => Input::Connect(conn, connect),
            Self::Unreadable(conn, reason) => Input::Unreadable(conn, reason),
            Self::Disconnect(conn) => Input::Disconnect(conn),
            Self::Stalled(conn) => Input::Stalled(conn),
            Self::Drained(conn) => Input::Drained(conn),
            Self::Timeout => Input::Timeout,
            Self::Message(message) => Input::Message(message),
            Self::TaskDone(id, result) => Input::TaskDone(id, result),
            Self::Kick(player) => Input::Kick(player),
            Self::ClockStep(step_ms) => Input::ClockStep(step_ms),
            Self::Shutdown => Input::Shutdown,
        }
    }
}

/// A room's state machine.
///
/// After [`handle`](Self::handle) or [`confirm_save`](Self::confirm_save), call [`release`](Self::release) and
/// then [`poll_save`](Self::poll_save), and set a timer for [`deadline_ms`](Self::deadline_ms). Hold input back while it
/// [`is_congested`](Self::is_congested). If a call panics or fails, drop the room and load its last save.
pub struct Room {
    kind: GameKind,
    address: Address,
    /// The slot that its records are saved in.
    slot: u16,
    now_ms: u64,
    /// What is saved beside the game's state.
    meta: RoomMeta,
    game: GameState,
    saves: Saves,
    gate: Gate,
    conns: Connections,
    sends: Sends,
    ticker: Ticker,
    tasks: Tasks,
    /// The id of the backend's question that made the room, if that was since it was loaded.
    created_by: Option<uuid::Uuid>,
    /// A seat has gone in this event.
    vacated: bool,
    /// The `restore` hook is due.
    needs_restore: bool,
    shut_down: bool,
    tally: Tally,
}

impl Room {
    /// Takes one input. `now_ms` is Unix time, and goes back only with [`Input::ClockStep`].
    pub fn handle(&mut self, input: Input, now_ms: u64) {
        self.now_ms = now_ms;
        if self.shut_down {
            if let Input::Connect(conn, _) = input {
                self.gate.out().close(conn, Close::RESTARTING);
            }
            return;
        }
        match input {
            Input::Connect(conn, connect) => self.connect(conn, connect),
            Input::Text(conn, text) => self.read(conn, Ok(&text)),
            // An input changes nothing until its tick.
            Input::Binary(conn, bytes) => return self.read_input(conn, &bytes),
            Input::Swap(kind) => self.swap(*kind),
            Input::Unreadable(conn, reason) => self.read(conn, Err(reason)),
            Input::Disconnect(conn) => self.disconnect(conn),
            Input::Stalled(conn) => self.stall(conn),
            Input::Drained(conn) => self.drain(conn),
            Input::Timeout => self.run_due(),
            Input::Message(message) => self.on_message(&message),
            Input::TaskDone(id, result) => self.resume(id, result),
            Input::Kick(player) => self.kick(&player),
            Input::ClockStep(step_ms) => self.follow_clock(step_ms),
            Input::Shutdown => return self.shut_down(),
        }
        self.conclude();
    }

    /// Hands out the output that waits for no save.
    pub fn release(&mut self, deliver: impl FnMut(&mut Outbox)) {
        self.gate.release(deliver);
    }

    /// When the room next needs [`Input::Timeout`].
    pub fn deadline_ms(&self) -> Option<u64> {
        let deadlines = [
            self.next_tick_ms(),
            self.meta.timers.next_ms(),
            self.meta.away.next_ms(),
            self.sends.seat_changes.due_ms(self.connections()),
            self.meta.entrance.held.next_ms(),
            self.backfill_due_ms(),
            self.meta.handovers.repeat_ms(),
            self.meta.requests.due_ms(),
            self.deletion_due_ms(),
            self.expiry_ms(),
            self.feed_due_ms(),
            self.put_off_save_ms(),
            // A save that is wanted already will move it.
            self.uptime_save_ms().filter(|_| self.gate.is_saved()),
        ];
        deadlines.into_iter().flatten().min().filter(|_| !self.shut_down)
    }

    /// When the next tick is due, if the simulation runs.
    pub fn next_tick_ms(&self) -> Option<u64> {
        self.ticker.clock.as_ref().map(Clock::next_tick_ms)
    }

    /// Whether so much output waits for the disk that the room should make no more.
    pub fn is_congested(&self) -> bool {
        self.gate.held_bytes() > MAX_HELD_BYTES
    }

    /// Whether a join would have its welcome soon, rather than add to many that wait for the disk.
    pub fn takes_joins(&self) -> bool {
        self.gate.held_bytes() <= MAX_HELD_BYTES_FOR_JOINS
    }

    /// How many players and spectators are connected.
    pub fn connections(&self) -> usize {
        self.conns.seated.len() + self.conns.spectators.len()
    }

    /// The game's own state.
    pub fn state(&self) -> &dyn Any {
        self.game.rules.state()
    }

    /// What follows every event. It costs nothing unless the event changed something.
    fn conclude(&mut self) {
        if std::mem::take(&mut self.vacated) && self.meta.seats.is_empty() {
            _ = self.transact(Hook::Empty);
        }
        self.steer_simulation();
        self.announce_seats();
        self.release_feed();
        self.check_lifetime();
    }

    fn outlook(&self) -> Outlook<'_> {
        let (address, meta, declared, unsaved) = (&self.address, &self.meta, &*self.kind.declared, &self.game.unsaved);
        let room = Surroundings { address, meta, declared, unsaved };
        Outlook { room, now_ms: self.now_ms, spectators: self.conns.spectators.len() }
    }

    fn link(&mut self, conn: ConnId) -> Option<&mut Link> {
        match self.conns.seated.get(&conn) {
            Some(&seat) => self.meta.seats[seat].link.as_mut(),
            None => self.conns.spectators.get_mut(&conn).map(|spectator| &mut spectator.link),
        }
    }

    fn close_all(&mut self, close: &Close) {
        let out = self.gate.out();
        for link in links(&mut self.meta.seats, &mut self.conns.spectators) {
            link.cut(close.clone(), out);
        }
        for (_, (conn, _)) in std::mem::take(&mut self.conns.departing) {
            out.close(conn, close.clone());
        }
    }
}

/// Every connection that is still listened to, players first.
fn links<'a>(seats: &'a mut Seats, spectators: &'a mut Spectators) -> impl Iterator<Item = &'a mut Link> {
    let players = seats.values_mut().filter_map(|seat| seat.link.as_mut());
    players.chain(spectators.values_mut().map(|spectator| &mut spectator.link)).filter(|link| link.flow != Flow::Cut)
}
