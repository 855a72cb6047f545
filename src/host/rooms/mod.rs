//! The authoritative rooms of one core.
//!
//! A room has an [`Entry`] here while it is in memory, has connections, or must wake soon. Input goes straight to the
//! room if it can take some. Otherwise it waits in the entry's inbox, and the connection that sent it is not read.

mod joins;
mod lifecycle;
mod operator;
mod output;
mod players;
mod quotas;
mod saves;
mod stopping;
mod swapping;

use std::collections::VecDeque;

use ahash::AHashMap;
use indexmap::IndexSet;
use slab::Slab;

use self::joins::Joins;
use self::lifecycle::Source;
use self::output::FaultLog;
pub(crate) use self::output::TaskId;
pub(super) use self::players::PlayerSession;
use self::quotas::StorageBill;
use self::saves::{SaveProgress, StoreQueues};
use super::core::{Core, Deadline, Timer};
use crate::ConnId;
use crate::limits::Permit;
use crate::room::guard::guard;
use crate::room::names::Address;
use crate::room::{GameKind, Input, Parked, Room, watchdog};
use crate::store::{Key, Space};

/// With this many inputs and joins waiting, a room takes no more joins or messages.
const MAX_INBOX: usize = 4_096;

/// Names an entry. The generation keeps a late answer from reaching the next entry in the same place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct RoomRef {
    index: usize,
    generation: u64,
}

#[derive(Default)]
pub(super) struct Rooms {
    entries: Entries,
    store_queues: StoreQueues,
    /// The store has been asked for every room that is due before this time, which is in the rooms' time.
    found_until_ms: u64,
    /// Counts the outboxes that rooms have released, to tell the frames of one from those of another.
    outboxes: u32,
    fault_log: FaultLog,
    /// The rooms that may still have their game's old rules.
    to_swap: Vec<RoomRef>,
    /// The buffer that every message is read into.
    payload: Vec<u8>,
}

#[derive(Default)]
struct Entries {
    slab: Slab<Entry>,
    by_address: AHashMap<Address, RoomRef>,
    /// How many have been made.
    generation: u64,
}

/// A room, and all that the host knows of it besides.
struct Entry {
    me: RoomRef,
    kind: GameKind,
    /// The place of `kind` among the games.
    game: usize,
    address: Address,
    slot: u16,
    state: State,
    /// Counts the room among those in memory. One that sleeps with no connections has none.
    permit: Option<Permit>,
    /// The permit is for the part of memory that is kept for messages, so the room takes no connections.
    is_only_for_messages: bool,
    inbox: VecDeque<Input<'static>>,
    joins: Joins,
    conns: IndexSet<ConnId, ahash::RandomState>,
    /// Connections that are not read until the inbox is empty.
    paused: Vec<ConnId>,
    deadline: Deadline,
    /// When the room last had input.
    active_ms: u64,
    progress: SaveProgress,
    bill: StorageBill,
    /// Operators who wait to hear that their kicks are saved, in the order of the kicks.
    kicks: VecDeque<Box<dyn FnOnce(bool)>>,
}

enum State {
    Asleep(Parked),
    Loading(Parked),
    Awake(Box<Room>),
}

impl Rooms {
    pub(crate) fn new(core: &mut Core) -> Self {
        let mut rooms = Self::default();
        rooms.find_due(core);
        rooms
    }

    /// Gives a room input that comes from no connection, and wakes it for that. Returns false if it cannot take any.
    pub(crate) fn deliver(&mut self, core: &mut Core, address: Address, input: Input) -> bool {
        let source = if matches!(input, Input::Message(_)) { Source::Message } else { Source::Server };
        self.open(core, address, source).map(|room| self.handle(core, room, input)).is_ok()
    }

    fn handle(&mut self, core: &mut Core, room: RoomRef, input: Input) {
        self.push_input(core, room, input);
        self.advance(core, room);
    }

    /// Returns false if the input has to wait. Follow it with [`Self::advance`].
    fn push_input(&mut self, core: &mut Core, room: RoomRef, input: Input) -> bool {
        let Some(entry) = self.entries.get(room) else { return false };
        entry.active_ms = core.now_ms;
        match &entry.state {
            State::Awake(machine) if entry.inbox.is_empty() && !machine.is_congested() => {
                entry.run(core, input).map_err(|why| self.reset(core, room, &why)).is_ok()
            }
            _ => {
                entry.inbox.push_back(input.into_owned());
                false
            }
        }
    }

    /// Does all that a room has asked for, and gives it the input that has waited.
    fn advance(&mut self, core: &mut Core, room: RoomRef) {
        let entry = loop {
            self.carry_out(core, room);
            let Some(entry) = self.entries.get(room) else { return };
            let State::Awake(machine) = &entry.state else { break entry };
            let ran = match entry.inbox.pop_front_if(|_| !machine.is_congested()) {
                Some(input) => entry.run(core, input),
                None if let Some(ran) = entry.run_next_join(core) => ran,
                None => break entry,
            };
            if let Err(why) = ran {
                return self.reset(core, room, &why);
            }
        };
        if entry.inbox.is_empty() {
            entry.paused.drain(..).for_each(|conn| core.io.set_paused(conn, false));
        }
        if let State::Awake(machine) = &entry.state {
            // A congested room goes on when its save is confirmed.
            let due_ms =
                machine.deadline_ms().filter(|_| !machine.is_congested()).map(|due_ms| core.to_host_ms(due_ms));
            entry.wake_by(core, due_ms.unwrap_or(u64::MAX).min(entry.idle_at_ms()));
        }
        self.store_queues.add(entry);
    }
}

impl Entries {
    fn get(&mut self, room: RoomRef) -> Option<&mut Entry> {
        self.slab.get_mut(room.index).filter(|entry| entry.me == room)
    }

    fn find(&self, address: &Address) -> Option<&Entry> {
        self.by_address.get(address).map(|room| &self.slab[room.index])
    }

    fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.slab.iter().map(|(_, entry)| entry)
    }
}

impl Entry {
    /// Gives input to a room that is awake. After an error, the room must go back to its last save.
    fn run(&mut self, core: &mut Core, input: Input) -> Result<(), String> {
        let State::Awake(machine) = &mut self.state else { return Ok(()) };
        run_game_code(&self.address, || machine.handle(input, core.to_room_ms(core.now_ms)))
    }

    fn key(&self) -> Key {
        room_key(self.slot, &self.address)
    }

    fn wake_by(&mut self, core: &mut Core, due_ms: u64) {
        self.deadline.set(&mut core.wheel, due_ms, Timer::Room(self.me));
    }
}

/// Runs what may run a game's code, so that a panic is caught, and the watchdog can name the room if it hangs.
fn run_game_code<T>(address: &Address, code: impl FnOnce() -> T) -> Result<T, String> {
    let _running = watchdog::room(address);
    guard(code)
}

/// Where the room that displays as `game/id` is saved.
pub(crate) fn room_key(slot: u16, room: &impl ToString) -> Key {
    Key { slot, space: Space::Room, name: room.to_string().into_bytes() }
}
