//! Gives the rooms in memory their game's new rules, a few in each turn so that no tick waits for them all.

use super::{Rooms, State};
use crate::host::core::{Core, Timer};
use crate::room::{Close, Input};

const SLICE_US: u64 = 2_000;

impl Rooms {
    pub(crate) fn begin_swaps(&mut self, core: &mut Core) {
        self.to_swap = self.entries.iter().map(|entry| entry.me).collect();
        self.swap_some(core);
    }

    pub(crate) fn swap_some(&mut self, core: &mut Core) {
        let (games, end_us) = (core.setup.games.load_full(), core.io.now_us() + SLICE_US);
        while let Some(room) = self.to_swap.pop_if(|_| core.io.now_us() < end_us) {
            let Some(entry) = self.entries.get(room).filter(|entry| !entry.kind.has_code_of(&games[entry.game])) else {
                continue;
            };
            let (old, new) = (std::mem::replace(&mut entry.kind, games[entry.game].clone()), &games[entry.game]);
            // A room that sleeps will not know its old rules, and so which of its connections cannot go on.
            let needs_reconnects = old.declared.neutral_input != new.declared.neutral_input
                || old.settings.spectator_delay_ms != new.settings.spectator_delay_ms;
            if needs_reconnects && !matches!(entry.state, State::Awake(_)) && !entry.conns.is_empty() {
                self.evict(core, room, &Close::RESTARTING);
                continue;
            }
            // A room that sleeps loads with the new rules, but its players must hear of them.
            if matches!(entry.state, State::Awake(_)) || !entry.conns.is_empty() {
                let swap = Input::Swap(Box::new(entry.kind.clone()));
                self.handle(core, room, swap);
            }
        }
        if !self.to_swap.is_empty() {
            core.wheel.set(end_us / 1_000 + 1, Timer::Swaps);
        }
    }
}
