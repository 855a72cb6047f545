//! In a cluster, a core has only some of its slots, and they come and go.

use ahash::AHashSet;

use super::Hub;
use crate::placement::core_of;
use crate::relay::peer::Place;
use crate::relay::timers::Timer;
use crate::relay::wire::Close;

pub struct Slots {
    pub core: usize,
    pub cores: usize,
    /// Unset on a single server, where a core has all of its own.
    pub given: Option<Vec<u16>>,
}

impl Hub {
    /// From now on, this core serves only these slots, in rising order. The lobbies of the others are forgotten, after
    /// a last save if `save` is set, and their members are closed. They come back as after a restart.
    pub fn handle_slots(&mut self, slots: Vec<u16>, save: bool, now_ms: u64) {
        self.slots.given = Some(slots);
        self.step(now_ms, |hub| {
            let lost: AHashSet<_> =
                hub.lobbies.all().filter(|lobby| !hub.slots.contains(lobby.slot)).map(|lobby| lobby.facts.id).collect();
            for lobby in lost.iter().filter_map(|&id| hub.lobbies.remove(id)) {
                hub.cx.timers.disarm(Timer::Lobby(lobby.facts.id), lobby.armed_ms);
                if save {
                    lobby.save_for_handover(&mut hub.cx);
                }
            }
            for conn in hub.conns() {
                let peer = hub.cx.peer(conn);
                if peer.place.lobby().is_some_and(|id| lost.contains(&id)) {
                    peer.place = Place::Nowhere;
                    hub.tell_going_away(conn, now_ms);
                    hub.cx.close(conn, Close::Shutdown);
                }
            }
        });
    }
}

impl Slots {
    pub fn contains(&self, slot: u16) -> bool {
        match &self.given {
            Some(slots) => slots.binary_search(&slot).is_ok(),
            None => core_of(slot, self.cores) == self.core,
        }
    }

    /// For a new room that may be anywhere: on this machine, its maker need not be forwarded.
    pub fn at_hand(&self, random_slot: u16) -> u16 {
        let slots = self.given.as_deref().unwrap_or_default();
        usize::from(random_slot).checked_rem(slots.len()).map_or(random_slot, |index| slots[index])
    }
}
