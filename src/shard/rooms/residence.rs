//! When rooms come into memory, and when they leave it.

use uuid::Uuid;

use super::{Life, Resident, RoomRef, Rooms, attend};
use crate::placement::SLOTS;
use crate::room::names::Address;
use crate::room::{Close, Dice, Input, Kind, Parked, Room, Start};
use crate::shard::core::{Core, Errand, Timer};
use crate::store::{Reply, Request, Space};

/// How long a room stays in memory after its last event, with connections and without.
const IDLE_MS: u64 = 60_000;
const IDLE_AND_EMPTY_MS: u64 = 5_000;
/// The wake index is read this often, and this far ahead.
const SCAN_INTERVAL_MS: u64 = 10_000;
const SCAN_AHEAD_MS: u64 = 20_000;
/// How long after a fault a room is loaded again, if nobody asks for it sooner.
const RELOAD_MS: u64 = 30_000;

impl Rooms {
    /// The resident at this address. A new one is asleep until it gets input.
    pub(super) fn reside(&mut self, core: &Core, kind: Kind, address: Address) -> RoomRef {
        *self.by_address.entry(address).or_insert_with_key(|address| {
            self.generation += 1;
            let me = RoomRef { index: self.residents.vacant_key(), generation: self.generation };
            self.residents.insert(Resident {
                me,
                kind,
                game: core.node.games.iter().position(|game| game.name == kind.name).expect("it is one of them"),
                address: address.clone(),
                slot: core.node.slot_of(address),
                life: Life::Asleep(Parked::default()),
                inbox: Default::default(),
                conns: Default::default(),
                paused: Vec::new(),
                timer: None,
                active_ms: core.now_ms,
                in_store_line: false,
                in_early_line: false,
                pass: core.node.door.hold_room(None),
                charged_bytes: 0,
                sent_bytes: Default::default(),
                save_began_us: 0,
                kicks: Default::default(),
            });
            me
        })
    }

    pub fn on_loaded(&mut self, core: &mut Core, room: RoomRef, reply: Reply) {
        let Some(resident) = self.get(room) else { return };
        let (Life::Loading(parked), Reply::Loaded(loaded)) = (&mut resident.life, reply) else { return };
        let started = loaded.map_err(|error| error.to_string()).and_then(|record| {
            resident.charged_bytes = record.as_ref().map_or(0, Vec::len);
            let start = Start {
                kind: resident.kind,
                id: resident.address.id.clone(),
                record,
                parked: std::mem::take(parked),
                seed: Dice::new(Uuid::new_v4().as_u128()).seed(),
                boot_ms: core.serves_since_ms(resident.slot).unwrap_or(core.now_ms),
                now_ms: core.now_ms,
            };
            attend(&resident.address, || Room::start(start).map_err(|error| error.to_string())).flatten()
        });
        match started {
            Ok(machine) => {
                resident.life = Life::Awake(Box::new(machine.with_phase(room.generation)));
                resident.inbox.push_front(Input::Timeout);
                self.settle(core, room);
            }
            Err(why) => {
                core.stats.record_fault(resident.game, &resident.address, "load", &why, core.now_ms);
                if self.faults.allows(core.now_ms) {
                    let room = &self.residents[room.index].address;
                    tracing::error!(%room, ?why, "cannot load the room; its save is kept, and it refuses joins");
                }
                self.evict(core, room, &Close::ROOM_UNREADABLE);
            }
        }
    }

    pub fn on_timer(&mut self, core: &mut Core, room: RoomRef) {
        let scanned_until_ms = self.scanned_until_ms;
        let Some(resident) = self.get(room) else { return };
        resident.timer = None;
        let is_idle = resident.idle_at_ms() <= core.now_ms;
        let Life::Awake(machine) = &mut resident.life else { return self.tell(core, room, Input::Timeout) };
        if !machine.is_congested() && machine.deadline_ms().is_some_and(|due_ms| due_ms <= core.now_ms) {
            let next_tick_ms = machine.next_tick_ms();
            return self.run_due(core, room, next_tick_ms);
        }
        if !is_idle {
            return self.settle(core, room);
        }
        if !machine.prepare_to_sleep() {
            // Look again in a second.
            resident.active_ms += core.now_ms + 1_000 - resident.idle_at_ms();
            return self.settle(core, room);
        }

        let wake_ms = machine.sleep_until_ms();
        if resident.conns.is_empty() && wake_ms.is_none_or(|wake_ms| wake_ms >= scanned_until_ms) {
            return self.evict(core, room, &Close::INTERNAL_ERROR);
        }
        if let Life::Awake(machine) = std::mem::replace(&mut resident.life, Life::Asleep(Parked::default())) {
            resident.life = Life::Asleep(machine.park());
        }
        if let Some(wake_ms) = wake_ms {
            resident.wake_at(core, wake_ms);
        }
    }

    /// Asks the store which rooms must wake soon.
    pub fn scan(&mut self, core: &mut Core) {
        let until_ms = core.now_ms + SCAN_AHEAD_MS;
        let from_ms = std::mem::replace(&mut self.scanned_until_ms, until_ms);
        let slots = (0..SLOTS).filter(|&slot| core.node.core_of(slot) == core.index && core.serves(slot)).collect();
        core.store.send(Errand::WakeScan, Request::Due { space: Space::Room, slots, from_ms, until_ms });
        core.wheel.set(core.now_ms + SCAN_INTERVAL_MS, Timer::WakeScan);
    }

    pub fn on_due(&mut self, core: &mut Core, reply: Reply) {
        let Reply::Due(due) = reply else { return };
        for (key, wake_ms) in due {
            // The saves of a game that this binary lacks are left alone.
            if let Some((game, id)) = str::from_utf8(&key.name).ok().and_then(|name| name.split_once('/'))
                && let (Some(kind), Ok(id)) = (core.node.game(game), id.parse())
            {
                self.wake_later(core, kind, Address { game: kind.name, id }, wake_ms);
            }
        }
    }

    fn wake_later(&mut self, core: &mut Core, kind: Kind, address: Address, wake_ms: u64) {
        if !self.shutting_down && !core.node.set_aside.contains(&address) && core.serves(core.node.slot_of(&address)) {
            let room = self.reside(core, kind, address);
            self.residents[room.index].wake_at(core, wake_ms);
        }
    }

    /// The last resort, for a fault that no hook's undoing can mend: the room goes back to its last save.
    pub(super) fn discard(&mut self, core: &mut Core, room: RoomRef, why: &str) {
        let Resident { kind, game, ref address, .. } = self.residents[room.index];
        let address = address.clone();
        core.stats.record_fault(game, &address, "room", why, core.now_ms);
        if self.faults.allows(core.now_ms) {
            tracing::error!(room = %address, ?why, "the room cannot go on, and goes back to its last save");
        }
        self.evict(core, room, &Close::INTERNAL_ERROR);
        self.wake_later(core, kind, address, core.now_ms + RELOAD_MS);
    }

    /// Forgets a resident, and closes whatever connections it has.
    pub(super) fn evict(&mut self, core: &mut Core, room: RoomRef, close: &Close) {
        let resident = self.residents.remove(room.index);
        self.by_address.remove(&resident.address);
        if let Some((_, timer)) = resident.timer {
            core.wheel.cancel(timer);
        }
        resident.conns.iter().for_each(|&conn| super::players::close(core, conn, close));
        // The game's own `Drop` may be what panics.
        _ = attend(&resident.address, || drop(resident.life));
    }
}

impl Resident {
    pub(super) fn idle_at_ms(&self) -> u64 {
        self.active_ms + if self.conns.is_empty() { IDLE_AND_EMPTY_MS } else { IDLE_MS }
    }
}
