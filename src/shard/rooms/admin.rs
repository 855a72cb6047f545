//! A core's rooms as an operator sees and handles them.

use super::{Life, Resident, RoomRef, Rooms};
use crate::room::names::Address;
use crate::room::{Close, Eyes, Input, Inspection, Parked, note};
use crate::shard::core::Core;
use crate::shard::queries::{Answer, LIST_STEP, Listed, Listing};

/// One game's rooms on one core.
#[derive(Clone, Default)]
pub struct Census {
    pub ticking: usize,
    /// In memory, and not ticking.
    pub awake: usize,
    pub connections: usize,
    pub waiting_inputs: usize,
}

pub enum Found {
    Awake(&'static str, Inspection),
    /// It is in the store, if it is anywhere. These are its connections.
    Asleep(Parked),
}

impl Rooms {
    /// Runs what is due in a room, and times it if that is a tick.
    pub(super) fn run_due(&mut self, core: &mut Core, room: RoomRef, next_tick_ms: Option<u64>) {
        let Some(due_ms) = next_tick_ms.filter(|&due_ms| due_ms <= core.now_ms) else {
            return self.tell(core, room, Input::Timeout);
        };
        let (game, began_us) = (self.residents[room.index].game, core.node.clock.now_us());
        self.tell(core, room, Input::Timeout);
        let stats = &mut core.stats.games[game];
        stats.tick_lateness.record(began_us.saturating_sub(due_ms * 1_000));
        stats.tick_time.record(core.node.clock.now_us() - began_us);
    }

    pub fn census(&self, games: usize) -> Vec<Census> {
        let mut census = vec![Census::default(); games];
        for (_, resident) in &self.residents {
            let game = &mut census[resident.game];
            game.ticking += usize::from(resident.status() == Some("ticking"));
            game.awake += usize::from(resident.status() == Some("awake"));
            game.connections += resident.conns.len();
            game.waiting_inputs += resident.inbox.len();
        }
        census
    }

    pub fn waiting_for_store(&self) -> usize {
        self.store_line.len()
    }

    pub fn list(&self, from: usize) -> Listing {
        let next = from + LIST_STEP;
        let listed = (from..next).filter_map(|index| {
            let resident = self.residents.get(index)?;
            let (status, connections) = (resident.status()?, resident.conns.len());
            Some(Listed { name: resident.address.to_string(), lobby: None, status, connections })
        });
        (listed.collect(), (next < self.residents.capacity()).then_some(next))
    }

    /// Looking neither wakes a room nor keeps it awake.
    pub fn inspect(&self, address: &Address, eyes: &Eyes) -> Found {
        let Some(room) = self.by_address.get(address) else { return Found::Asleep(Parked::default()) };
        let resident = &self.residents[room.index];
        match (&resident.life, resident.status()) {
            (Life::Awake(machine), Some(status)) => {
                let _noted = note::room(address);
                Found::Awake(status, machine.inspect(eyes))
            }
            (Life::Awake(_), None) => Found::Asleep(Parked::default()),
            (Life::Asleep(parked) | Life::Loading(parked), _) => Found::Asleep(parked.stand_ins()),
        }
    }

    pub fn kick(&mut self, core: &mut Core, address: Address, player: String, answer: Answer<bool>) {
        let Some(kind) = core.node.game(address.game).filter(|_| !self.shutting_down) else { return };
        let room = self.reside(core, kind, address);
        self.residents[room.index].kicks.push_back(answer);
        self.tell(core, room, Input::Kick(player));
    }

    /// Nothing is loaded and no hook runs, so it works on any room.
    pub fn abolish(&mut self, core: &mut Core, address: &Address) {
        if let Some(&room) = self.by_address.get(address) {
            self.evict(core, room, &Close::ROOM_DELETED);
        }
    }
}

impl Resident {
    /// `None` if the store knows as much, or there is no such room.
    fn status(&self) -> Option<&'static str> {
        match &self.life {
            Life::Awake(machine) if machine.next_tick_ms().is_some() => Some("ticking"),
            Life::Awake(machine) => (machine.exists() || !self.conns.is_empty()).then_some("awake"),
            Life::Asleep(_) | Life::Loading(_) => (!self.conns.is_empty()).then_some("asleep"),
        }
    }
}
