//! Loads and saves: which rooms use the store in a turn.

use super::{Life, Resident, RoomRef, Rooms, attend};
use crate::results;
use crate::shard::core::{Core, Errand};
use crate::store::{Change, Request};

/// How many rooms may save early beside one that must, and how large each may be. Together they bound the pause.
const MAX_COMPANIONS: usize = 16;
const MAX_COMPANION_BYTES: usize = 8 << 10;

impl Rooms {
    /// Puts a room in the line for what it wants of the store, if anything.
    pub(super) fn line_up(&mut self, room: RoomRef) {
        let resident = &mut self.residents[room.index];
        let (needs_store, may_save) = match &resident.life {
            Life::Asleep(_) => (!resident.inbox.is_empty(), false),
            Life::Loading(_) => (false, false),
            Life::Awake(machine) => (machine.wants_save(), machine.may_save_early()),
        };
        if needs_store && !std::mem::replace(&mut resident.in_store_line, true) {
            self.store_line.push_back(room);
        }
        let is_small = resident.charged_bytes <= MAX_COMPANION_BYTES;
        if may_save && is_small && !std::mem::replace(&mut resident.in_early_line, true) {
            self.early_line.push_back(room);
        }
    }

    /// Starts loads and saves. It ends each turn, so that all of a room's changes in the turn share one save.
    pub fn use_store(&mut self, core: &mut Core) {
        let first = self.store_line.front().copied().and_then(|room| self.get(room));
        if first.is_some_and(|resident| matches!(resident.life, Life::Awake(_))) && core.store.has_capacity() {
            self.invite_companions();
        }
        while let Some(room) = self.store_line.pop_front_if(|_| core.store.has_capacity()) {
            let Some(resident) = self.get(room) else { continue };
            resident.in_store_line = false;
            if let Err(why) = resident.use_store(core) {
                self.discard(core, room, &why);
            }
        }
    }

    /// Has the rooms whose periodic saves are nearest share the commit that is about to begin.
    fn invite_companions(&mut self) {
        let mut invited = 0;
        while let Some(room) = self.early_line.pop_front_if(|_| invited < MAX_COMPANIONS) {
            let Some(resident) = self.get(room) else { continue };
            resident.in_early_line = false;
            if let Life::Awake(machine) = &mut resident.life
                && machine.may_save_early()
            {
                machine.save_periodically();
                self.line_up(room);
                invited += 1;
            }
        }
    }

    pub fn on_saved(&mut self, core: &mut Core, room: RoomRef, has_results: bool) {
        if has_results {
            core.node.courier.nudge();
        }
        if let Some(Resident { life: Life::Awake(machine), game, save_began_us, .. }) = self.get(room) {
            core.stats.games[*game].save_time.record(core.node.clock.now_us() - *save_began_us);
            machine.confirm_save();
            self.settle(core, room);
        }
    }
}

impl Resident {
    fn use_store(&mut self, core: &mut Core) -> Result<(), String> {
        match &mut self.life {
            Life::Asleep(parked) => {
                self.life = Life::Loading(std::mem::take(parked));
                core.store.send(Errand::LoadRoom(self.me), Request::Load(self.key()));
            }
            Life::Loading(_) => {}
            Life::Awake(machine) => {
                let save = attend(&self.address, || machine.poll_save().map_err(|error| error.to_string()));
                let Some(save) = save.flatten()? else { return Ok(()) };
                self.charge(core, &save);
                self.save_began_us = core.node.clock.now_us();
                core.stats.games[self.game].saved_bytes += save.record.as_ref().map_or(0, Vec::len) as u64;
                let errand = Errand::SaveRoom { room: self.me, has_results: !save.results.is_empty() };
                let mut changes = vec![match save.record {
                    Some(value) => Change::Put { key: self.key(), value, wake_ms: save.wake_ms },
                    None => Change::Delete { key: self.key() },
                }];
                changes.extend(save.results.into_iter().map(|end| results::record(end.id, end.ended_at_ms, end.json)));
                core.store.send(errand, Request::Commit(changes));
            }
        }
        Ok(())
    }
}
