//! The room: one event at a time in, frames and saves out. Each file here holds one side of it.

mod admission;
mod commands;
mod inspect;
mod moving;
mod saving;
mod sending;
mod ticking;
mod transaction;

use std::any::Any;
use std::borrow::Cow;

use ahash::AHashMap;
use indexmap::IndexMap;
use uuid::Uuid;

pub use self::inspect::{Eyes, Inspection, Sight, Tally};
pub use self::saving::{Finished, Parked, Save, Start};
use super::budget::Budgets;
use super::clock::Clock;
use super::gate::{Gate, Outbox, Ticket};
use super::handover::Move;
use super::journal::Journal;
use super::link::{Flow, Link};
use super::messages::Messages;
use super::names::Address;
use super::presence::SeatChanges;
use super::record::Ledger;
use super::rules::{Hook, Kind, Rules};
use super::seat::Seats;
use super::wire::Close;
use super::{Data, Effects, Resume, TaskResult};
use crate::ConnId;
use crate::sync::{Encoding, Views};

/// Each costs the size of the state, and thousands can be due after a restart. The rest stay due, and other rooms get
/// their turn in between.
const TIMERS_PER_TIMEOUT: usize = 8;

/// Someone who has shown a valid token.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Connect {
    pub player: String,
    pub name: Option<String>,
    pub version: u8,
    pub encoding: Encoding,
    /// The client's own name for itself, which turns on exactly-once commands.
    pub client: Option<String>,
    pub spectate: bool,
}

/// Something that happens to a room.
pub enum Input<'a> {
    Connect(ConnId, Connect),
    /// A text message, in UTF-8.
    Text(ConnId, Cow<'a, [u8]>),
    /// A message that was not kept, and the reason to give.
    Unreadable(ConnId, &'static str),
    Disconnect(ConnId),
    /// The connection has too much to write, and gets no views until it has `Drained`.
    Stalled(ConnId),
    Drained(ConnId),
    /// [`Room::deadline_ms`] has come.
    Timeout,
    /// Another room hands a player over. Answered with a receipt.
    Arrive(Move),
    /// The receipt for one of this room's moves.
    Moved(Uuid),
    /// Closes a new room to all but these players. Answered with a receipt.
    Reserve(Ticket, Vec<String>),
    TaskDone(u64, TaskResult),
    /// An operator removes this player or spectator. Answered with a receipt.
    Kick(String),
    /// Sends and saves what is pending, and closes every connection. No hook runs from here on.
    Shutdown,
}

impl Input<'_> {
    pub fn into_owned(self) -> Input<'static> {
        match self {
            Self::Text(conn, text) => Input::Text(conn, text.into_owned().into()),
            Self::Connect(conn, connect) => Input::Connect(conn, connect),
            Self::Unreadable(conn, reason) => Input::Unreadable(conn, reason),
            Self::Disconnect(conn) => Input::Disconnect(conn),
            Self::Stalled(conn) => Input::Stalled(conn),
            Self::Drained(conn) => Input::Drained(conn),
            Self::Timeout => Input::Timeout,
            Self::Arrive(arrival) => Input::Arrive(arrival),
            Self::Moved(id) => Input::Moved(id),
            Self::Reserve(ticket, players) => Input::Reserve(ticket, players),
            Self::TaskDone(id, result) => Input::TaskDone(id, result),
            Self::Kick(player) => Input::Kick(player),
            Self::Shutdown => Input::Shutdown,
        }
    }
}

/// A room's state machine.
///
/// After [`handle`](Self::handle) or [`confirm_save`](Self::confirm_save), call [`poll_save`](Self::poll_save) and
/// [`release`](Self::release), and set a timer for [`deadline_ms`](Self::deadline_ms). Hold input back while it
/// [`is_congested`](Self::is_congested). If a call panics or fails, drop the room and load its last save.
pub struct Room {
    kind: Kind,
    address: Address,
    now_ms: u64,
    rules: Box<dyn Rules>,
    ledger: Ledger,
    journal: Journal,
    effects: Effects,

    /// The state as it would be saved; `None` once a running simulation has changed it.
    encoded: Option<Data>,
    /// Something has changed since the last save began.
    unsaved: bool,
    results: Vec<Finished>,
    gate: Gate,

    /// The player on each connection that has a seat.
    seated: AHashMap<ConnId, String>,
    spectators: Spectators,
    /// The connections of players who are being handed over, which hear nothing until that is done, and since when.
    departing: AHashMap<String, (ConnId, u64)>,
    budgets: Budgets,
    views: Views,
    /// A view may have changed since the last send.
    unsent: bool,
    /// Messages that wait for the next send.
    held: Messages,
    seat_changes: SeatChanges,
    /// A seat has gone in this event.
    vacated: bool,

    clock: Option<Clock>,
    phase: Option<u64>,
    last_epoch: u64,
    failed_ticks: u8,
    /// Spreads the saves of rooms that started together.
    save_phase: u64,
    /// The next periodic save may come from the first of these ticks on, and is due at the last.
    save_ticks: (u64, u64),
    retry_moves_ms: u64,
    tasks: AHashMap<u64, Resume>,
    last_task: u64,
    shut_down: bool,
    tally: Tally,
}

type Spectators = IndexMap<ConnId, Spectator, ahash::RandomState>;

struct Spectator {
    id: String,
    link: Link,
}

impl Room {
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
            Input::Unreadable(conn, reason) => self.read(conn, Err(reason)),
            Input::Disconnect(conn) => self.disconnect(conn),
            Input::Stalled(conn) => self.stall(conn),
            Input::Drained(conn) => self.drain(conn),
            Input::Timeout => self.run_due(),
            Input::Arrive(arrival) => self.expect(arrival),
            Input::Moved(id) => self.complete_move(id),
            Input::Reserve(ticket, players) => self.reserve(ticket, players),
            Input::TaskDone(id, result) => self.resume(id, result),
            Input::Kick(player) => self.kick(&player),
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
            self.ledger.timers.next_ms(),
            self.ledger.away.next_ms(),
            self.seat_changes.due_ms(self.connections()),
            self.moves_due_ms(),
            self.deletion_due_ms(),
        ];
        deadlines.into_iter().flatten().min().filter(|_| !self.shut_down)
    }

    /// When the next tick is due, if the simulation runs.
    pub fn next_tick_ms(&self) -> Option<u64> {
        self.clock.as_ref().map(Clock::next_tick_ms)
    }

    /// Whether so much output waits for the disk that the room should make no more.
    pub fn is_congested(&self) -> bool {
        self.gate.is_congested()
    }

    pub fn connections(&self) -> usize {
        self.seated.len() + self.spectators.len()
    }

    /// The game's own state.
    pub fn state(&self) -> &dyn Any {
        self.rules.state()
    }

    fn run_due(&mut self) {
        for _ in 0..TIMERS_PER_TIMEOUT {
            if self.is_congested() || !self.run_next_timer() {
                break;
            }
            self.conclude();
        }
        self.run_ticks();
        self.retry_moves();
    }

    /// Runs the earliest timer or seat timeout that is due, if there is one.
    fn run_next_timer(&mut self) -> bool {
        let timers_until_ms = self.ledger.away.next_ms().map_or(self.now_ms, |away_ms| away_ms.min(self.now_ms));
        if let Some(name) = self.ledger.timers.pop_due(timers_until_ms) {
            self.save_first();
            _ = self.transact(Hook::Timer(&name));
        } else if let Some(player) = self.ledger.away.pop_due(self.now_ms) {
            self.save_first();
            _ = self.leave(&player, Close::AWAY);
        } else {
            return false;
        }
        true
    }

    fn resume(&mut self, task: u64, result: TaskResult) {
        if let Some(resume) = self.tasks.remove(&task) {
            _ = self.transact(Hook::Resume(resume, result));
        }
    }

    /// What follows every event. It costs nothing unless the event changed something.
    fn conclude(&mut self) {
        if std::mem::take(&mut self.vacated) && self.ledger.seats.is_empty() {
            _ = self.transact(Hook::Empty);
        }
        self.steer_simulation();
        self.announce_seats();
        self.finish_deletion();
    }

    fn link(&mut self, conn: ConnId) -> Option<&mut Link> {
        match self.seated.get(&conn) {
            Some(player) => self.ledger.seats[player].link.as_mut(),
            None => self.spectators.get_mut(&conn).map(|spectator| &mut spectator.link),
        }
    }

    fn close_all(&mut self, close: &Close) {
        let out = self.gate.out();
        for link in links(&mut self.ledger.seats, &mut self.spectators) {
            link.cut(close.clone(), out);
        }
        for (_, (conn, _)) in self.departing.drain() {
            out.close(conn, close.clone());
        }
    }
}

/// Every connection that is still listened to, players first.
fn links<'a>(seats: &'a mut Seats, spectators: &'a mut Spectators) -> impl Iterator<Item = &'a mut Link> {
    let players = seats.values_mut().filter_map(|seat| seat.link.as_mut());
    players.chain(spectators.values_mut().map(|spectator| &mut spectator.link)).filter(|link| link.flow != Flow::Cut)
}
