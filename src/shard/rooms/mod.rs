//! The authoritative rooms of one core.
//!
//! A room is *resident* while it is in memory, has connections, or must wake soon. Input goes straight to it if it
//! can take some, and otherwise waits in its inbox, while the connection that sent it is not read.

pub mod admin;
pub mod letters;
mod output;
mod players;
mod rations;
mod residence;
mod saves;
mod slots;

use std::collections::VecDeque;

use ahash::{AHashMap, AHashSet};
use slab::Slab;

pub use self::letters::Letter;
use self::output::FaultLog;
pub use self::players::{Joining, Player, forward};
use super::core::{Core, Timer};
use super::door::{Client, Pass};
use super::queries::Answer;
use super::wheel::TimerId;
use crate::ConnId;
use crate::room::guard::guard;
use crate::room::names::Address;
use crate::room::{Close, Input, Kind, Parked, Room, note};
use crate::store::{Key, Space};

/// With this much in its inbox, a room takes no more joins or letters.
const MAX_INBOX: usize = 4_096;

/// Names a resident. The generation keeps a late answer from reaching the next one in the same place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RoomRef {
    index: usize,
    generation: u64,
}

#[derive(Default)]
pub struct Rooms {
    residents: Slab<Resident>,
    by_address: AHashMap<Address, RoomRef>,
    generation: u64,
    /// Rooms that wait for space in the store's queue, to load or to save.
    store_line: VecDeque<RoomRef>,
    /// Rooms whose periodic saves may go with the next commit.
    early_line: VecDeque<RoomRef>,
    /// The wake index has been asked for everything before this time.
    scanned_until_ms: u64,
    /// Tells the frames of one outbox from those of another.
    releases: u32,
    faults: FaultLog,
    payload: Vec<u8>,
    shutting_down: bool,
}

struct Resident {
    me: RoomRef,
    kind: Kind,
    /// The place of `kind` among the games.
    game: usize,
    address: Address,
    slot: u16,
    life: Life,
    inbox: VecDeque<Input<'static>>,
    conns: AHashSet<ConnId>,
    /// Connections that are not read until the inbox is empty.
    paused: Vec<ConnId>,
    timer: Option<(u64, TimerId)>,
    active_ms: u64,
    in_store_line: bool,
    in_early_line: bool,
    /// The room counts among the rooms in memory of the first address that connects to it.
    pass: Pass,
    /// The size of its save, as far as that has been charged to anyone.
    charged_bytes: usize,
    /// What each address has sent since the last save.
    sent_bytes: AHashMap<Client, usize>,
    save_began_us: u64,
    /// Operators who wait for the receipts of their kicks, which come in order.
    kicks: VecDeque<Answer<bool>>,
}

enum Life {
    Asleep(Parked),
    Loading(Parked),
    Awake(Box<Room>),
}

impl Rooms {
    pub fn new(core: &mut Core) -> Self {
        let mut rooms = Self::default();
        rooms.scan(core);
        rooms
    }

    fn get(&mut self, room: RoomRef) -> Option<&mut Resident> {
        self.residents.get_mut(room.index).filter(|resident| resident.me == room)
    }

    /// Returns false if the input has to wait. Follow it with [`Self::settle`].
    fn feed(&mut self, core: &mut Core, room: RoomRef, input: Input) -> bool {
        let Some(resident) = self.get(room) else { return false };
        resident.active_ms = core.now_ms;
        match &mut resident.life {
            Life::Awake(machine) if resident.inbox.is_empty() && !machine.is_congested() => {
                resident.handle(core, input).map_err(|why| self.discard(core, room, &why)).is_ok()
            }
            _ => {
                resident.inbox.push_back(input.into_owned());
                false
            }
        }
    }

    fn tell(&mut self, core: &mut Core, room: RoomRef, input: Input) {
        self.feed(core, room, input);
        self.settle(core, room);
    }

    /// Does all that a room has asked for, and lets it have the input that waited.
    fn settle(&mut self, core: &mut Core, room: RoomRef) {
        loop {
            self.release(core, room);
            let Some(resident) = self.get(room) else { return };
            let Life::Awake(machine) = &mut resident.life else { break };
            let Some(input) = resident.inbox.pop_front_if(|_| !machine.is_congested()) else { break };
            if let Err(why) = resident.handle(core, input) {
                return self.discard(core, room, &why);
            }
        }

        let resident = &mut self.residents[room.index];
        if resident.inbox.is_empty() {
            resident.paused.drain(..).for_each(|conn| core.net.resume(conn));
        }
        if let Life::Awake(machine) = &resident.life {
            // A congested room goes on when its save is confirmed.
            let due_ms = machine.deadline_ms().filter(|_| !machine.is_congested());
            resident.wake_at(core, due_ms.unwrap_or(u64::MAX).min(resident.idle_at_ms()));
        }
        self.line_up(room);
    }

    pub fn shut_down(&mut self, core: &mut Core) {
        self.shutting_down = true;
        for room in self.residents.iter().map(|(_, resident)| resident.me).collect::<Vec<_>>() {
            self.stop(core, room);
        }
    }

    /// Input that still waits is dropped. None of it was acked, so clients send it again.
    fn stop(&mut self, core: &mut Core, room: RoomRef) {
        let resident = &mut self.residents[room.index];
        resident.inbox.retain(|input| matches!(input, Input::Connect(..)));
        if !matches!(resident.life, Life::Awake(_)) {
            return self.evict(core, room, &Close::RESTARTING);
        }
        match resident.handle(core, Input::Shutdown) {
            Ok(()) => self.settle(core, room),
            Err(why) => self.discard(core, room, &why),
        }
    }

    pub fn is_saved(&self) -> bool {
        self.residents
            .iter()
            .all(|(_, resident)| !matches!(&resident.life, Life::Awake(machine) if !machine.is_saved()))
    }
}

/// Runs what may run a game's code, so that a panic is caught and a hang is put down to its room.
fn attend<T>(address: &Address, code: impl FnOnce() -> T) -> Result<T, String> {
    let _noted = note::room(address);
    guard(code)
}

/// Where the room that displays as `game/id` is saved.
pub fn room_key(slot: u16, room: &impl ToString) -> Key {
    Key { slot, space: Space::Room, name: room.to_string().into_bytes() }
}

impl Resident {
    /// Gives input to a room that is awake.
    fn handle(&mut self, core: &mut Core, input: Input) -> Result<(), String> {
        let Life::Awake(machine) = &mut self.life else { return Ok(()) };
        if let Input::Connect(conn, connect) = &input
            && let Err(refusal) = rations::vet(core, machine, *conn, &connect.player)
        {
            self.conns.remove(conn);
            players::close(core, *conn, &refusal.close());
            return Ok(());
        }
        attend(&self.address, || machine.handle(input, core.now_ms))
    }

    fn key(&self) -> Key {
        room_key(self.slot, &self.address)
    }

    /// A timer that comes too early finds nothing to do and sets the next, which is cheaper than moving it each time.
    fn wake_at(&mut self, core: &mut Core, due_ms: u64) {
        if self.timer.is_none_or(|(set_ms, _)| due_ms < set_ms)
            && let Some((_, earlier)) = self.timer.replace((due_ms, core.wheel.set(due_ms, Timer::Room(self.me))))
        {
            core.wheel.cancel(earlier);
        }
    }
}
