//! In a cluster, slots come and go, and their rooms with them.

use super::{Life, Resident, RoomRef, Rooms};
use crate::room::Close;
use crate::shard::core::{Core, Errand};
use crate::store::{Request, Space};

impl Rooms {
    /// Catches up on the scans that these slots have missed.
    pub fn scan_new_slots(&mut self, core: &mut Core, slots: Vec<u16>) {
        let request = Request::Due { space: Space::Room, slots, from_ms: 0, until_ms: self.scanned_until_ms };
        core.store.send(Errand::WakeScan, request);
    }

    pub fn stop_unserved(&mut self, core: &mut Core) {
        self.unserved(core).into_iter().for_each(|room| self.stop(core, room));
    }

    pub fn have_unserved_saved(&self, core: &Core) -> bool {
        let is_unsaved = |resident: &Resident| matches!(&resident.life, Life::Awake(machine) if !machine.is_saved());
        self.residents.iter().all(|(_, resident)| core.serves(resident.slot) || !is_unsaved(resident))
    }

    pub fn evict_unserved(&mut self, core: &mut Core) {
        self.unserved(core).into_iter().for_each(|room| self.evict(core, room, &Close::RESTARTING));
    }

    fn unserved(&self, core: &Core) -> Vec<RoomRef> {
        let residents = self.residents.iter().map(|(_, resident)| resident);
        residents.filter(|resident| !core.serves(resident.slot)).map(|resident| resident.me).collect()
    }
}
