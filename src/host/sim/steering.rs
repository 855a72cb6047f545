//! Gives a cluster's slots to its machines, by the rules that the real database enforces: a slot has one owner, and
//! changes hands only when that owner has saved everything, or can save nothing more.

use std::rc::{Rc, Weak};

use fastrand::Rng;

use super::disk::Disk;
use super::machine::Machine;
use crate::host::Event;
use crate::placement::SLOTS;
use crate::store::Space;

/// Slots move in this many groups.
const GROUPS: usize = 8;

pub(crate) struct Steering([Group; GROUPS]);

enum Group {
    /// It may be taken from this time on.
    Free(u64),
    Served(usize),
    /// Each core of the machine holds the other end until it has saved.
    Stopping(usize, Weak<()>),
}

impl Steering {
    pub(crate) fn new() -> Self {
        Self(std::array::from_fn(|_| Group::Free(0)))
    }

    /// Gives each free group to some machine that runs.
    pub(crate) fn assign(&mut self, machines: &mut [Option<Machine>], disk: &Disk, random: &mut Rng, now_ms: u64) {
        for (number, group) in self.0.iter_mut().enumerate() {
            if matches!(group, Group::Stopping(_, unsaved) if unsaved.strong_count() == 0) {
                *group = Group::Free(now_ms + random.u64(..300));
            }
            let taker = random.usize(..machines.len());
            if let (&Group::Free(from_ms), Some(machine)) = (&*group, &mut machines[taker])
                && from_ms <= now_ms
                && !machine.fenced
            {
                order(machine, number, |slots| {
                    let lobbies = disk.records(Space::Lobby).filter(|(key, _)| slots.contains(&key.slot));
                    let lobbies = lobbies.map(|(key, record)| (key.clone(), record.clone())).collect();
                    Event::StartSlots(slots, lobbies)
                });
                *group = Group::Served(taker);
            }
        }
    }

    /// Has some group's owner hand it over in good order. A machine stops one group at a time.
    pub(crate) fn move_some(&mut self, machines: &mut [Option<Machine>], random: &mut Rng) -> bool {
        let number = random.usize(..GROUPS);
        let Group::Served(owner) = self.0[number] else { return false };
        if self.0.iter().any(|group| matches!(group, &Group::Stopping(machine, _) if machine == owner)) {
            return false;
        }
        let unsaved = Rc::new(());
        order(machines[owner].as_mut().unwrap(), number, |slots| {
            let unsaved = unsaved.clone();
            Event::StopSlots(slots, Box::new(|| drop(unsaved)))
        });
        self.0[number] = Group::Stopping(owner, Rc::downgrade(&unsaved));
        true
    }

    /// The machine has died, or lost its lease. Its groups are free once the database has noticed.
    pub(crate) fn release(&mut self, machine: usize, free_ms: u64) {
        for group in &mut self.0 {
            if matches!(group, Group::Served(owner) | Group::Stopping(owner, _) if *owner == machine) {
                *group = Group::Free(free_ms);
            }
        }
    }
}

/// Gives each core an event about its part of a group.
fn order(machine: &mut Machine, group: usize, mut event: impl FnMut(Vec<u16>) -> Event) {
    for (index, core) in machine.cores.iter_mut().enumerate() {
        let is_chosen = |&slot: &u16| usize::from(slot / 6) % GROUPS == group && machine.setup.core_of(slot) == index;
        core.events.push(event((0..SLOTS).filter(is_chosen).collect()));
    }
}
