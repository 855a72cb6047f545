//! Stopping rooms: all of them at shutdown, and in a cluster those whose slots have gone.

use super::{RoomRef, Rooms, State};
use crate::host::core::Core;
use crate::room::{Close, Input};

impl Rooms {
    pub(crate) fn shut_down(&mut self, core: &mut Core) {
        self.in_slots(|_| true).into_iter().for_each(|room| self.stop(core, room));
    }

    pub(crate) fn stop_unserved(&mut self, core: &mut Core) {
        self.in_slots(|slot| !core.slots.contains(slot)).into_iter().for_each(|room| self.stop(core, room));
    }

    pub(crate) fn evict_unserved(&mut self, core: &mut Core) {
        let unserved = self.in_slots(|slot| !core.slots.contains(slot));
        unserved.into_iter().for_each(|room| self.evict(core, room, &Close::RESTARTING));
    }

    /// Whether the rooms of the chosen slots have had all their saves confirmed.
    pub(crate) fn are_saved(&self, is_chosen: impl Fn(u16) -> bool) -> bool {
        let mut chosen = self.entries.iter().filter(|entry| is_chosen(entry.slot));
        chosen.all(|entry| !matches!(&entry.state, State::Awake(machine) if !machine.is_saved()))
    }

    fn in_slots(&self, is_chosen: impl Fn(u16) -> bool) -> Vec<RoomRef> {
        self.entries.iter().filter(|entry| is_chosen(entry.slot)).map(|entry| entry.me).collect()
    }

    /// Input that still waits is dropped. None of it was acked, so clients send it again.
    fn stop(&mut self, core: &mut Core, room: RoomRef) {
        let entry = &mut self.entries.slab[room.index];
        entry.drop_inputs();
        entry.turn_away_joins(core);
        if !matches!(entry.state, State::Awake(_)) {
            return self.evict(core, room, &Close::RESTARTING);
        }
        match entry.run(core, Input::Shutdown) {
            Ok(()) => self.advance(core, room),
            Err(why) => self.reset(core, room, &why),
        }
    }
}
