//! When rooms come into memory, and when they leave it.

use std::rc::Rc;

use super::{Entries, Entry, MAX_INBOX, RoomRef, Rooms, State, quotas, run_game_code};
use crate::host::core::{Core, Purpose, Timer};
use crate::limits::Client;
use crate::room::names::Address;
use crate::room::{Close, Input, Parked, Room, Start};
use crate::store::{Reply, Request, Space};

/// How long a room stays in memory after its last input, with connections and without.
const IDLE_MS: u64 = 60_000;
const IDLE_AND_EMPTY_MS: u64 = 5_000;
/// The store is asked this often for the rooms that are due, and this far ahead.
const FIND_INTERVAL_MS: u64 = 10_000;
const FIND_AHEAD_MS: u64 = 20_000;
/// How long after a fault a room is loaded again, if nobody asks for it sooner.
const RELOAD_MS: u64 = 30_000;
/// How soon a room tries again if it could not go to sleep, or could not wake for lack of memory.
const RETRY_MS: u64 = 1_000;

/// Where the input comes from that a room is opened for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Client(Client),
    /// A timer, or an operator.
    Server,
    Message,
}

impl Rooms {
    /// Makes a room ready for input, or says why it can take none.
    pub(super) fn open(&mut self, core: &mut Core, address: Address, source: Source) -> Result<RoomRef, Close> {
        if core.shutting_down || !core.slots.contains(core.setup.room_slot(address.game, &address.id)) {
            return Err(Close::RESTARTING);
        }
        if core.setup.set_aside.contains(&address) {
            return Err(Close::ROOM_SET_ASIDE);
        }
        let admission = &core.setup.admission;
        let client = if let Source::Client(client) = source { client } else { None };
        let is_counted =
            |entry: &Entry| entry.permit.is_some() && (source == Source::Message || !entry.is_only_for_messages);
        let admitted = match self.entries.find(&address).is_some_and(is_counted) {
            true => None,
            false => Some(match admission.room_in_memory(client, core.now_ms) {
                Ok(permit) => (permit, false),
                Err(_) if source == Source::Message => (admission.room_for_message().ok_or(Close::OVERLOADED)?, true),
                Err(reached) => return Err(quotas::close_for(reached)),
            }),
        };
        let entry = self.entries.find_or_add(core, address);
        match admitted {
            Some((permit, is_only_for_messages)) => {
                (entry.permit, entry.is_only_for_messages) = (Some(permit), is_only_for_messages)
            }
            None => entry.permit.iter_mut().for_each(|permit| core.setup.admission.attribute_room(permit, client)),
        }
        if entry.inbox.len() + entry.joins.len() >= MAX_INBOX {
            core.stats.full_inboxes += 1;
            return Err(Close::OVERLOADED);
        }
        Ok(entry.me)
    }

    pub(crate) fn on_loaded(&mut self, core: &mut Core, room: RoomRef, reply: Reply) {
        let Some(entry) = self.entries.get(room) else { return };
        let (State::Loading(parked), Reply::Loaded(loaded)) = (&mut entry.state, reply) else { return };
        let started = loaded.map_err(|error| error.to_string()).and_then(|record| {
            entry.bill.paid_bytes = record.as_ref().map_or(0, Vec::len);
            let now_ms = core.to_room_ms(core.now_ms);
            let start = Start {
                kind: entry.kind.clone(),
                id: entry.address.id.clone(),
                record,
                parked: std::mem::take(parked),
                seed: core.random.seed(),
                boot_ms: core.slots.since_ms(entry.slot).unwrap_or(now_ms),
                now_ms,
            };
            run_game_code(&entry.address, || Room::start(start).map_err(|error| error.to_string())).flatten()
        });
        match started {
            Ok(machine) => {
                let setup = core.setup.clone();
                let has_game = Rc::new(move |game: &str| setup.game(game).is_some());
                entry.state = State::Awake(Box::new(machine.placed(entry.slot, room.generation).among(has_game)));
                entry.inbox.push_front(Input::Timeout);
                self.advance(core, room);
            }
            Err(why) => {
                core.stats.record_fault(entry.game, &entry.address, "load", &why, core.now_ms);
                if self.fault_log.allows(core.now_ms) {
                    let room = &entry.address;
                    tracing::error!(%room, ?why, "cannot load the room; its save is kept, and it refuses joins");
                }
                self.evict(core, room, &Close::ROOM_UNREADABLE);
            }
        }
    }

    pub(crate) fn on_timer(&mut self, core: &mut Core, room: RoomRef) {
        let Some(entry) = self.entries.get(room) else { return };
        entry.deadline.clear(&mut core.wheel);
        let State::Awake(machine) = &entry.state else { return self.wake(core, room) };
        if !machine.is_congested() && machine.deadline_ms().is_some_and(|due_ms| core.to_host_ms(due_ms) <= core.now_ms)
        {
            let (game, tick_ms) = (entry.game, machine.next_tick_ms().map(|due_ms| core.to_host_ms(due_ms)));
            self.run_due(core, room, game, tick_ms);
        } else if entry.idle_at_ms() <= core.now_ms {
            self.sleep(core, room);
        } else {
            self.advance(core, room);
        }
    }

    /// Runs what is due in a room, and times it if that is a tick.
    fn run_due(&mut self, core: &mut Core, room: RoomRef, game: usize, tick_ms: Option<u64>) {
        let (tick_ms, began_us) = (tick_ms.filter(|&due_ms| due_ms <= core.now_ms), core.io.now_us());
        self.handle(core, room, Input::Timeout);
        if let Some(due_ms) = tick_ms {
            let stats = &mut core.stats.games[game];
            stats.tick_lateness.record(began_us.saturating_sub(due_ms * 1_000));
            stats.tick_time.record(core.io.now_us() - began_us);
        }
    }

    /// Loads a sleeping room whose time has come. If memory or the disk has no space for it, its timers run late.
    fn wake(&mut self, core: &mut Core, room: RoomRef) {
        let address = self.entries.slab[room.index].address.clone();
        // A save that does not fit on the disk would hold up the deletions that could free space.
        if core.setup.admission.is_store_full() || !self.deliver(core, address, Input::Timeout) {
            let retry_ms = core.now_ms + RETRY_MS;
            self.entries.slab[room.index].wake_by(core, retry_ms);
        }
    }

    /// Takes an idle room out of memory, if it is ready for that.
    fn sleep(&mut self, core: &mut Core, room: RoomRef) {
        let entry = &mut self.entries.slab[room.index];
        let State::Awake(machine) = &mut entry.state else { return };
        if entry.joins.len() > 0 || !machine.prepare_to_sleep() {
            entry.active_ms += core.now_ms + RETRY_MS - entry.idle_at_ms();
            return self.advance(core, room);
        }
        entry.kind = machine.kind().clone();
        let (wake_ms, parked) = (machine.sleep_until_ms(), machine.park());
        entry.replace_state(State::Asleep(parked));
        if entry.conns.is_empty() {
            entry.permit = None;
            // The store will name it when it is due.
            if wake_ms.is_none_or(|wake_ms| wake_ms >= self.found_until_ms) {
                return self.evict(core, room, &Close::INTERNAL_ERROR);
            }
        }
        wake_ms.map(|wake_ms| core.to_host_ms(wake_ms)).inspect(|&wake_ms| entry.wake_by(core, wake_ms));
    }

    /// Asks the store which rooms must wake soon.
    pub(crate) fn find_due(&mut self, core: &mut Core) {
        let until_ms = core.to_room_ms(core.now_ms) + FIND_AHEAD_MS;
        let from_ms = std::mem::replace(&mut self.found_until_ms, until_ms);
        let slots = core.slots.list();
        core.store(Purpose::FindDueRooms, Request::Due { space: Space::Room, slots, from_ms, until_ms });
        core.wheel.set(core.now_ms + FIND_INTERVAL_MS, Timer::FindDueRooms);
    }

    /// Asks the store which rooms of these new slots the earlier searches have missed.
    pub(crate) fn find_overdue(&mut self, core: &mut Core, slots: Vec<u16>) {
        let request = Request::Due { space: Space::Room, slots, from_ms: 0, until_ms: self.found_until_ms };
        core.store(Purpose::FindDueRooms, request);
    }

    /// The system clock has been corrected by this much, so every room may be due at another time.
    pub(crate) fn follow_clock(&mut self, core: &mut Core, step_ms: i64) {
        for room in self.entries.iter().map(|entry| entry.me).collect::<Vec<_>>() {
            let (entry, now_ms) = (&mut self.entries.slab[room.index], core.now_ms);
            match entry.state {
                // It must hear of the step before it is given the new time with any other input.
                State::Awake(_) => match entry.run(core, Input::ClockStep(step_ms)) {
                    Ok(()) => self.advance(core, room),
                    Err(why) => self.reset(core, room, &why),
                },
                _ if entry.deadline.is_set() => entry.wake_by(core, now_ms),
                _ => {}
            }
        }
        self.found_until_ms = core.to_room_ms(core.now_ms) + FIND_AHEAD_MS;
        let slots = core.slots.list();
        self.find_overdue(core, slots);
    }

    pub(crate) fn on_due(&mut self, core: &mut Core, reply: Reply) {
        let Reply::Due(due) = reply else { return };
        for (key, wake_ms) in due {
            // The saves of a game that this binary lacks are left alone.
            if let Some((game, id)) = str::from_utf8(&key.name).ok().and_then(|name| name.split_once('/'))
                && let Some(address) = core.setup.address(game, id)
            {
                let wake_ms = core.to_host_ms(wake_ms);
                self.wake_later(core, address, key.slot, wake_ms);
            }
        }
    }

    fn wake_later(&mut self, core: &mut Core, address: Address, slot: u16, wake_ms: u64) {
        if !core.shutting_down && !core.setup.set_aside.contains(&address) && core.slots.contains(slot) {
            self.entries.find_or_add(core, address).wake_by(core, wake_ms);
        }
    }

    /// Takes a room back to its last save. This is the last resort, for a fault that undoing a hook cannot mend.
    pub(super) fn reset(&mut self, core: &mut Core, room: RoomRef, why: &str) {
        let Entry { game, slot, ref address, .. } = self.entries.slab[room.index];
        let address = address.clone();
        core.stats.record_fault(game, &address, "room", why, core.now_ms);
        if self.fault_log.allows(core.now_ms) {
            tracing::error!(room = %address, ?why, "the room cannot go on, and goes back to its last save");
        }
        self.evict(core, room, &Close::INTERNAL_ERROR);
        let reload_ms = core.now_ms + RELOAD_MS;
        self.wake_later(core, address, slot, reload_ms);
    }

    /// Forgets an entry, and closes whatever connections it has.
    pub(super) fn evict(&mut self, core: &mut Core, room: RoomRef, close: &Close) {
        let mut entry = self.entries.slab.remove(room.index);
        self.entries.by_address.remove(&entry.address);
        entry.deadline.clear(&mut core.wheel);
        entry.conns.iter().for_each(|&conn| core.close(conn, close));
    }
}

impl Entries {
    /// A new entry is asleep until it gets input.
    fn find_or_add(&mut self, core: &mut Core, address: Address) -> &mut Entry {
        let room = *self.by_address.entry(address).or_insert_with_key(|address| {
            self.generation += 1;
            let me = RoomRef { index: self.slab.vacant_key(), generation: self.generation };
            let games = core.setup.games.load();
            core.stats.games.resize_with(games.len(), Default::default);
            let game = games.iter().position(|kind| kind.name == address.game).expect("an address names a game");
            self.slab.insert(Entry {
                me,
                kind: games[game].clone(),
                game,
                address: address.clone(),
                slot: core.setup.room_slot(address.game, &address.id),
                state: State::Asleep(Parked::default()),
                permit: None,
                is_only_for_messages: false,
                inbox: Default::default(),
                joins: Default::default(),
                conns: Default::default(),
                paused: Vec::new(),
                deadline: Default::default(),
                active_ms: core.now_ms,
                progress: Default::default(),
                bill: Default::default(),
                kicks: Default::default(),
            });
            me
        });
        &mut self.slab[room.index]
    }
}

impl Entry {
    pub(super) fn idle_at_ms(&self) -> u64 {
        self.active_ms + if self.conns.is_empty() { IDLE_AND_EMPTY_MS } else { IDLE_MS }
    }

    /// Dropping the old state runs the game's own `Drop`, which may panic or hang.
    fn replace_state(&mut self, state: State) {
        let old = std::mem::replace(&mut self.state, state);
        _ = run_game_code(&self.address, || drop(old));
    }

    /// The result of deferred work is a value of the game's, so dropping it may panic too.
    pub(super) fn drop_inputs(&mut self) {
        self.inbox.drain(..).for_each(|input| _ = run_game_code(&self.address, || drop(input)));
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.replace_state(State::Asleep(Parked::default()));
        self.drop_inputs();
    }
}
