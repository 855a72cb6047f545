//! In a cluster, a core has only some of its slots, and they come and go.

use ahash::AHashSet;

use super::Hub;
use crate::placement::core_of;
use crate::relay::peer::Location;
use crate::relay::timers::Timer;
use crate::relay::wire::Close;

pub(crate) struct Slots {
    pub core: usize,
    pub cores: usize,
    /// The slots that the cluster has given this core. Unset on a single server, where it has all that map to it.
    pub given: Option<Vec<u16>>,
}

impl Hub {
    /// From now on, this core serves only these slots, in rising order. The lobbies of the others are forgotten, after
    /// a last save if `save` is set, and their members are closed. They come back as after a restart.
    pub fn handle_slots(&mut self, slots: Vec<u16>, save: bool, now_ms: u64) {
        self.slots.given = Some(slots);
        self.step(now_ms, |hub| {
            let lost: AHashSet<_> =
                hub.lobbies.all().filter(|lobby| !hub.slots.contains(lobby.slot)).map(|lobby| lobby.meta.id).collect();
            for lobby in lost.iter().filter_map(|&id| hub.lobbies.remove(id)) {
                hub.cx.timers.disarm(Timer::Lobby(lobby.meta.id), lobby.armed_ms);
                if save {
                    lobby.save_before_slot_moves(&mut hub.cx);
                }
            }
            for conn in hub.conns() {
                let peer = hub.cx.peer(conn);
                if peer.location.lobby().is_some_and(|id| lost.contains(&id)) {
                    peer.location = Location::Nowhere;
                    hub.tell_going_away(conn, now_ms);
                    hub.cx.close(conn, Close::Shutdown);
                }
            }
        });
    }
}

impl Slots {
    pub(crate) fn contains(&self, slot: u16) -> bool {
        match &self.given {
            Some(slots) => slots.binary_search(&slot).is_ok(),
            None => core_of(slot, self.cores) == self.core,
        }
    }

    /// Chooses the slot of a room without a code. In a cluster it is one of this core's, if it has any, so that the
    /// room's maker need not be forwarded.
    pub(crate) fn local_slot(&self, random_slot: u16) -> u16 {
        let slots = self.given.as_deref().unwrap_or_default();
        usize::from(random_slot).checked_rem(slots.len()).map_or(random_slot, |index| slots[index])
    }
}
