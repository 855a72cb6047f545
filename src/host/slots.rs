//! Which slots a host serves. On a single server it has all those of its core. In a cluster they come and go, and their
//! rooms and lobbies with them.

use super::core::Purpose;
use super::services::Services;
use super::{Host, Io, OnSaved, Setup};
use crate::placement::SLOTS;
use crate::store::{Key, Request};

pub(super) struct OwnedSlots {
    /// For each slot that is served: since when, in the rooms' time.
    since_ms: Vec<Option<u64>>,
    /// Set while the rooms of slots that have stopped make their last saves.
    stopping: Option<OnSaved>,
}

impl OwnedSlots {
    pub(crate) fn new(setup: &Setup, core: usize) -> Self {
        let since_ms = |slot| (!setup.in_cluster && setup.core_of(slot) == core).then_some(setup.boot_ms);
        Self { since_ms: (0..SLOTS).map(since_ms).collect(), stopping: None }
    }

    pub(crate) fn since_ms(&self, slot: u16) -> Option<u64> {
        *self.since_ms.get(usize::from(slot))?
    }

    pub(crate) fn contains(&self, slot: u16) -> bool {
        self.since_ms(slot).is_some()
    }

    pub(crate) fn first(&self) -> Option<u16> {
        (0..SLOTS).find(|&slot| self.contains(slot))
    }

    /// The slots in rising order.
    pub(crate) fn list(&self) -> Vec<u16> {
        (0..SLOTS).filter(|&slot| self.contains(slot)).collect()
    }

    /// Counts every slot as served only from now on. For a sleeping room, a step of the clock is then like a restart.
    pub(crate) fn serve_anew(&mut self, now_ms: u64) {
        self.since_ms.iter_mut().flatten().for_each(|since_ms| *since_ms = now_ms);
    }

    fn set(&mut self, slots: &[u16], since_ms: Option<u64>) {
        slots.iter().for_each(|&slot| self.since_ms[usize::from(slot)] = since_ms);
    }
}

impl<I: Io + 'static> Host<I> {
    pub(crate) fn serves(&self, slot: u16) -> bool {
        self.core.slots.contains(slot)
    }

    /// Calls `on_saved` once the store has answered all that this host has sent so far.
    pub(crate) fn after_saves(&mut self, on_saved: OnSaved) {
        self.core.store(Purpose::Notify(on_saved), Request::Commit(Vec::new()));
    }

    pub(super) fn start_slots(&mut self, slots: Vec<u16>, lobby_records: Vec<(Key, Vec<u8>)>) {
        let (core, rooms, lobbies) = self.parts();
        core.slots.set(&slots, Some(core.to_room_ms(core.now_ms)));
        lobbies.follow_slots(core, true);
        if core.setup.relay.is_some() {
            lobby_records.into_iter().for_each(|(key, record)| lobbies.restore(core, &key, Ok(Some(record))));
        }
        Services::find_busy_profiles(core, slots.clone());
        rooms.find_overdue(core, slots);
    }

    pub(super) fn stop_slots(&mut self, slots: &[u16], on_saved: OnSaved) {
        let (core, rooms, lobbies) = self.parts();
        core.slots.set(slots, None);
        core.slots.stopping = Some(on_saved);
        lobbies.follow_slots(core, true);
        rooms.stop_unserved(core);
        self.services.drop_unserved(&mut self.core);
    }

    /// Forgets the rooms of slots that have stopped, once they are all saved.
    pub(super) fn finish_stopping(&mut self) {
        let (core, rooms, _) = self.parts();
        if core.slots.stopping.is_some()
            && rooms.are_saved(|slot| !core.slots.contains(slot))
            && let Some(on_saved) = core.slots.stopping.take()
        {
            rooms.evict_unserved(core);
            self.after_saves(on_saved);
        }
    }

    pub(super) fn lose_slots(&mut self) {
        let (core, rooms, lobbies) = self.parts();
        core.slots = OwnedSlots::new(&core.setup, core.index);
        rooms.evict_unserved(core);
        lobbies.follow_slots(core, false);
        self.services.drop_unserved(&mut self.core);
    }
}
