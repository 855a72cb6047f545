//! All that one core owns: its rooms, lobbies and services, their connections and timers, and its slots.
//!
//! Nothing here does I/O. A [`Host`] is told what has happened, and acts through the [`Io`] that it was given. A shard
//! gives it real sockets and a real store, and the simulation gives it unreliable imitations.

mod askers;
mod bans;
mod clock;
mod core;
mod io;
mod join;
mod lobbies;
mod message;
mod operator;
mod quiet;
mod replays;
mod rooms;
mod services;
mod setup;
#[cfg(test)]
mod sim;
mod slots;
pub(crate) mod stats;
mod wheel;

use std::sync::Arc;

pub(crate) use self::askers::Asker;
use self::askers::Askers;
use self::core::{Core, Purpose, Session, Timer};
pub(crate) use self::core::{OnSaved, StoreTag};
pub(crate) use self::io::Io;
pub(crate) use self::join::JoinRequest;
use self::lobbies::Lobbies;
pub(crate) use self::lobbies::lobby_key;
pub(crate) use self::operator::{Found, HostReport, Listed, Listing, RoomCounts};
use self::rooms::Rooms;
pub(crate) use self::rooms::{TaskId, room_key};
use self::services::Services;
pub(crate) use self::setup::Setup;
use crate::ConnId;
use crate::players::BanList;
use crate::relay::Version;
use crate::room::TaskResult;
use crate::room::once::{Message, Owner, Question};
use crate::store::{Key, Reply};

/// Something that happens to a host. An event about a connection that it does not have is ignored.
pub(crate) enum Event {
    /// A WebSocket wants a room or a lobby. If that is elsewhere, the host [hands it off](Io::hand_off).
    Join(ConnId, JoinRequest),
    /// A new WebSocket to the relay, which has not named a lobby yet.
    OpenRelay(ConnId, Version),
    /// The connection has something for [`Io::read`].
    Readable(ConnId),
    /// The connection [was backed up](Io::is_backed_up), and has written everything.
    Drained(ConnId),
    Closed(ConnId),
    /// A message that some host has [posted](Io::post). It is dropped unless this one serves its slot.
    Message(Message),
    /// Put this question to this owner, wherever that is.
    Ask(Owner, Box<Question>, Asker),
    /// The store's reply to a request. Replies come in the order of their requests.
    Stored(StoreTag, Reply),
    TaskDone(TaskId, TaskResult),
    /// [`Setup::games`] has new rules.
    GamesReplaced,
    /// In a cluster: serve these slots too. The records are those of their lobbies.
    StartSlots(Vec<u16>, Vec<(Key, Vec<u8>)>),
    /// In a cluster: close the connections of these slots, and save and forget their rooms.
    StopSlots(Vec<u16>, OnSaved),
    /// In a cluster: another node may have every slot by now, so forget every room without saving it.
    LoseSlots,
    /// Save everything and close every connection. [`Host::is_saved`] says when that is done.
    Shutdown,
}

/// One core's rooms, lobbies and services.
///
/// Its driver repeats a turn: [`begin_turn`](Self::begin_turn), [`handle`](Self::handle) for all that has happened,
/// and [`end_turn`](Self::end_turn). It then waits until something happens, or until [`deadline_ms`](Self::deadline_ms).
pub(crate) struct Host<I> {
    rooms: Rooms,
    lobbies: Lobbies,
    services: Services,
    askers: Askers,
    /// Unset until it has first been heard.
    bans: Option<BanList>,
    /// The timers that are due. Every turn uses the same buffer.
    due: Vec<Timer>,
    /// When the system clock is next compared with the host's own.
    clock_check_ms: u64,
    core: Core<I>,
}

impl<I: Io + 'static> Host<I> {
    /// The host of core number `index`. Dice, ids, codes and relay tokens are as secret as `seed`.
    pub(crate) fn new(setup: Arc<Setup>, index: usize, seed: u128, io: I) -> Self {
        let mut core = Core::new(setup, index, seed, io);
        let slots = core.slots.list();
        Services::find_busy_profiles(&mut core, slots);
        replays::plan_expiry(&mut core);
        core.wheel.set(core.now_ms, Timer::Bans);
        Self {
            services: Services::default(),
            askers: Askers::default(),
            bans: None,
            rooms: Rooms::new(&mut core),
            lobbies: Lobbies::new(&mut core),
            due: Vec::new(),
            clock_check_ms: 0,
            core,
        }
    }

    pub(crate) fn io(&self) -> &I {
        &self.core.io
    }

    pub(crate) fn io_mut(&mut self) -> &mut I {
        &mut self.core.io
    }

    /// Reads the time, which all the events of this turn share, and returns it.
    pub(crate) fn begin_turn(&mut self) -> u64 {
        self.core.read_clock();
        self.follow_system_clock();
        self.core.now_ms
    }

    pub(crate) fn handle(&mut self, event: Event) {
        let Self { rooms, lobbies, services, .. } = self;
        let core: &mut Core = &mut self.core;
        match event {
            Event::Join(conn, request) => self.join(conn, request),
            Event::OpenRelay(conn, version) => lobbies.open(core, conn, version),
            Event::Readable(conn) => match core.sessions.get(conn) {
                Some(Session::Player(_)) => rooms.read(core, conn),
                Some(Session::Relay) => lobbies.read(core, conn),
                Some(Session::Visitor(_)) => Services::read(core, conn),
                Some(Session::Waiting) | None => {}
            },
            Event::Drained(conn) => match core.sessions.get(conn) {
                Some(Session::Player(_)) => rooms.on_drained(core, conn),
                Some(Session::Relay) => lobbies.on_drained(core, conn),
                Some(Session::Visitor(_) | Session::Waiting) | None => {}
            },
            Event::Closed(conn) => match core.sessions.remove(conn) {
                Some(Session::Player(player)) => rooms.on_closed(core, conn, &player),
                Some(Session::Relay) => lobbies.on_closed(core, conn),
                Some(Session::Visitor(visitor)) => services.on_closed(core, conn, &visitor),
                Some(Session::Waiting) | None => {}
            },
            Event::Message(message) => self.on_message(message),
            Event::Ask(to, question, asker) => self.ask(to, *question, asker),
            // The node's lease is over, so whoever asked is about to be forgotten.
            Event::Stored(_, Reply::Refused) => {}
            Event::Stored(StoreTag(purpose), reply) => match purpose {
                Purpose::LoadRoom(room) => rooms.on_loaded(core, room, reply),
                Purpose::SaveRoom(room) => rooms.on_saved(core, room),
                Purpose::FindDueRooms => rooms.on_due(core, reply),
                Purpose::Lobby(purpose) => lobbies.on_reply(core, purpose, reply),
                Purpose::Service(purpose) => services.on_reply(core, purpose, reply),
                Purpose::Replay(purpose) => replays::on_reply(core, purpose, reply),
                Purpose::Notify(on_saved) => on_saved(),
            },
            Event::TaskDone(task, result) => rooms.on_task_done(core, task, result),
            Event::GamesReplaced => rooms.begin_swaps(core),
            Event::StartSlots(slots, records) => self.start_slots(slots, records),
            Event::StopSlots(slots, on_saved) => self.stop_slots(&slots, on_saved),
            Event::LoseSlots => self.lose_slots(),
            Event::Shutdown => {
                core.shutting_down = true;
                rooms.shut_down(core);
                lobbies.shut_down(core);
                services.drop_all(core);
                self.give_up_questions();
            }
        }
    }

    /// Runs the timers that are due, and starts loads and saves. Timers come after input, so that a command is in the
    /// tick that is due. Saves come last, so that all of a room's changes in the turn share one.
    pub(crate) fn end_turn(&mut self) {
        let (now_ms, mut due) = (self.core.read_clock(), std::mem::take(&mut self.due));
        self.core.wheel.expire(now_ms, &mut due);
        for timer in due.drain(..) {
            let core: &mut Core = &mut self.core;
            match timer {
                Timer::Quiet(conn) if quiet::ping_visitor(core, conn) => {}
                Timer::Quiet(conn) => self.rooms.check_quiet(core, conn),
                Timer::Room(room) => self.rooms.on_timer(core, room),
                Timer::Joins(room) => self.rooms.resume_joins(core, room),
                Timer::FindDueRooms => self.rooms.find_due(core),
                Timer::Swaps => self.rooms.swap_some(core),
                Timer::Lobbies => self.lobbies.on_timer(core),
                Timer::Service(service) => self.services.on_timer(core, service),
                Timer::Askers => self.follow_up_questions(),
                Timer::Bans => self.ask_for_bans(),
                Timer::ExpireReplays => replays::find_expired(core),
            }
            // A heavy room must not leave the next one with an old time.
            self.core.read_clock();
        }
        self.due = due;
        self.services.end_turn(&mut self.core);
        self.rooms.use_store(&mut self.core);
        self.finish_stopping();
    }

    /// When the next turn is due, even if nothing happens.
    pub(crate) fn deadline_ms(&self) -> Option<u64> {
        self.core.wheel.next_ms()
    }

    /// The connections that are with a room or with the relay.
    pub(crate) fn conns(&self) -> impl Iterator<Item = ConnId> {
        self.core.sessions.conns()
    }

    /// After [`Event::Shutdown`]: whether every room and lobby is saved, and the relay's last player has gone.
    pub(crate) fn is_saved(&self) -> bool {
        self.rooms.are_saved(|_| true) && self.lobbies.is_drained()
    }

    fn parts(&mut self) -> (&mut Core, &mut Rooms, &mut Lobbies) {
        (&mut self.core, &mut self.rooms, &mut self.lobbies)
    }
}
