//! Loads and saves: which rooms use the store in a turn.

use std::collections::VecDeque;

use super::{Entry, RoomRef, Rooms, State, run_game_code};
use crate::host::core::{Core, Purpose};
use crate::host::replays;
use crate::results;
use crate::store::{Change, Request};

/// How many rooms may save early beside one that must, and how large each may be. Together they bound the pause.
const MAX_EARLY_SAVES: usize = 16;
const MAX_EARLY_SAVE_BYTES: usize = 8 << 10;

#[derive(Default)]
pub(super) struct StoreQueues {
    /// Rooms that wait for space in the store's queue, to load or to save.
    pub waiting: VecDeque<RoomRef>,
    /// Rooms whose next saves are near enough to go with the next commit.
    early: VecDeque<RoomRef>,
}

/// Where one room is on its way to the store.
#[derive(Default)]
pub(super) struct SaveProgress {
    is_waiting: bool,
    is_early: bool,
    /// When the save that is in flight began.
    began_us: u64,
}

impl StoreQueues {
    /// Queues a room for what it wants of the store, if anything.
    pub(crate) fn add(&mut self, entry: &mut Entry) {
        let (needs_store, may_save_early) = match &entry.state {
            State::Asleep(_) => (!entry.inbox.is_empty() || entry.joins.len() > 0, false),
            State::Loading(_) => (false, false),
            State::Awake(machine) => (machine.wants_save(), machine.may_save_early()),
        };
        if needs_store && !std::mem::replace(&mut entry.progress.is_waiting, true) {
            self.waiting.push_back(entry.me);
        }
        let is_small = entry.bill.paid_bytes <= MAX_EARLY_SAVE_BYTES;
        if may_save_early && is_small && !std::mem::replace(&mut entry.progress.is_early, true) {
            self.early.push_back(entry.me);
        }
    }
}

impl Rooms {
    /// Starts as many loads and saves as the store has space for.
    pub(crate) fn use_store(&mut self, core: &mut Core) {
        let first = self.store_queues.waiting.front().and_then(|&room| self.entries.get(room));
        if first.is_some_and(|entry| matches!(entry.state, State::Awake(_))) && core.io.store_has_capacity() {
            self.add_early_saves();
        }
        while let Some(room) = self.store_queues.waiting.pop_front_if(|_| core.io.store_has_capacity()) {
            let Some(entry) = self.entries.get(room) else { continue };
            entry.progress.is_waiting = false;
            if let Err(why) = entry.use_store(core) {
                self.reset(core, room, &why);
            }
        }
    }

    /// Has the rooms whose next saves are nearest share the commit that is about to begin.
    fn add_early_saves(&mut self) {
        let mut added = 0;
        while let Some(room) = self.store_queues.early.pop_front_if(|_| added < MAX_EARLY_SAVES) {
            let Some(entry) = self.entries.get(room) else { continue };
            entry.progress.is_early = false;
            if let State::Awake(machine) = &mut entry.state
                && machine.may_save_early()
            {
                machine.save_early();
                self.store_queues.add(entry);
                added += 1;
            }
        }
    }

    pub(crate) fn on_saved(&mut self, core: &mut Core, room: RoomRef) {
        if let Some(Entry { state: State::Awake(machine), game, progress, .. }) = self.entries.get(room) {
            core.stats.games[*game].save_time.record(core.io.now_us() - progress.began_us);
            machine.confirm_save();
            self.advance(core, room);
        }
    }
}

impl Entry {
    fn use_store(&mut self, core: &mut Core) -> Result<(), String> {
        match &mut self.state {
            State::Asleep(parked) => {
                self.state = State::Loading(std::mem::take(parked));
                core.store(Purpose::LoadRoom(self.me), Request::Load(self.key()));
            }
            State::Loading(_) => {}
            State::Awake(machine) => {
                let save = run_game_code(&self.address, || machine.poll_save().map_err(|error| error.to_string()));
                let Some(save) = save.flatten()? else { return Ok(()) };
                self.charge(core, &save);
                self.progress.began_us = core.io.now_us();
                core.stats.games[self.game].saved_bytes += save.record.as_ref().map_or(0, Vec::len) as u64;
                let mut changes = vec![match save.record {
                    Some(value) => Change::Put { key: self.key(), value, wake_ms: save.wake_ms },
                    None => Change::Delete { key: self.key() },
                }];
                changes.extend(save.results.into_iter().map(|end| results::record(end.id, end.ended_at_ms, end.json)));
                changes.extend(save.replays.into_iter().map(|change| replays::change(self.slot, change)));
                core.store(Purpose::SaveRoom(self.me), Request::Commit(changes));
            }
        }
        Ok(())
    }
}
