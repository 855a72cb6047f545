//! A core's rooms as an operator sees and handles them.

use super::lifecycle::Source;
use super::{Entry, Rooms, State};
use crate::host::core::Core;
use crate::host::operator::{Found, LIST_STEP, Listed, Listing, RoomCounts};
use crate::room::names::Address;
use crate::room::{Close, Input, Parked, Viewpoint, watchdog};

impl Rooms {
    pub(crate) fn count(&self, games: usize) -> Vec<RoomCounts> {
        let mut counts = vec![RoomCounts::default(); games];
        for entry in self.entries.iter() {
            let game = &mut counts[entry.game];
            game.ticking += usize::from(entry.status() == Some("ticking"));
            game.awake += usize::from(entry.status() == Some("awake"));
            game.connections += entry.conns.len();
            game.waiting_inputs += entry.inbox.len() + entry.joins.len();
        }
        counts
    }

    #[cfg(test)]
    pub(crate) fn len(&self) -> usize {
        self.entries.slab.len()
    }

    pub(crate) fn waiting_for_store(&self) -> usize {
        self.store_queues.waiting.len()
    }

    pub(crate) fn list(&self, from: usize) -> Listing {
        let next = from + LIST_STEP;
        let listed = (from..next).filter_map(|index| {
            let entry = self.entries.slab.get(index)?;
            let (status, connections) = (entry.status()?, entry.conns.len());
            Some(Listed { name: entry.address.to_string(), lobby: None, status, connections })
        });
        (listed.collect(), (next < self.entries.slab.capacity()).then_some(next))
    }

    pub(crate) fn inspect(&self, address: &Address, viewpoint: &Viewpoint) -> Found {
        let Some(entry) = self.entries.find(address) else { return Found::Asleep(Parked::default()) };
        match (&entry.state, entry.status()) {
            (State::Awake(machine), Some(status)) => {
                let _running = watchdog::room(address);
                Found::Awake(status, machine.inspect(viewpoint))
            }
            (State::Awake(_), None) => Found::Asleep(Parked::default()),
            (State::Asleep(parked) | State::Loading(parked), _) => Found::Asleep(parked.stand_ins()),
        }
    }

    pub(crate) fn kick(&mut self, core: &mut Core, address: Address, player: String, on_saved: Box<dyn FnOnce(bool)>) {
        let Ok(room) = self.open(core, address, Source::Server) else { return };
        self.entries.slab[room.index].kicks.push_back(on_saved);
        self.handle(core, room, Input::Kick(player));
    }

    /// Forgets the room. Erasing its save is left to the caller.
    pub(crate) fn delete(&mut self, core: &mut Core, address: &Address) {
        if let Some(entry) = self.entries.find(address).filter(|entry| core.slots.contains(entry.slot)) {
            self.evict(core, entry.me, &Close::ROOM_DELETED);
        }
    }
}

impl Entry {
    /// `None` if the store knows as much, or there is no such room.
    fn status(&self) -> Option<&'static str> {
        match &self.state {
            State::Awake(machine) if machine.next_tick_ms().is_some() => Some("ticking"),
            State::Awake(machine) => (machine.exists() || !self.conns.is_empty()).then_some("awake"),
            State::Asleep(_) | State::Loading(_) => (!self.conns.is_empty()).then_some("asleep"),
        }
    }
}
