//! What an operator can see of a host, and do to it.
//!
//! An order for a slot that the host does not serve is dropped, since in a cluster the slot may just have gone.

use serde_json::Value;
use uuid::Uuid;

use super::core::Purpose;
use super::stats::Stats;
use super::{Host, Io, OnSaved};
use crate::room::names::Address;
use crate::room::{Inspection, Parked, Viewpoint};
use crate::service;
use crate::store::{Change, Key, Request};

/// How many rooms one call lists, so that listing many delays no tick.
pub(super) const LIST_STEP: usize = 512;

/// Some of the rooms in memory, and the place to go on from if there are more.
pub(crate) type Listing = (Vec<Listed>, Option<usize>);

pub(crate) struct Listed {
    pub name: String,
    /// A relay room's id.
    pub lobby: Option<Uuid>,
    pub status: &'static str,
    pub connections: usize,
}

pub(crate) enum Found {
    /// The room's status, and what is in it.
    Awake(&'static str, Inspection),
    /// The room is in the store, if it is anywhere. These are its connections.
    Asleep(Parked),
}

/// A host at one moment.
pub(crate) struct HostReport {
    pub stats: Stats,
    /// In the order of the games.
    pub rooms: Vec<RoomCounts>,
    /// Rooms that wait for space in the store's queue.
    pub waiting_for_store: usize,
    pub services: service::Report,
    pub relay_rooms: usize,
    pub relay_connections: usize,
}

/// One game's rooms on one core.
#[derive(Clone, Default)]
pub(crate) struct RoomCounts {
    pub ticking: usize,
    /// In memory, and not ticking.
    pub awake: usize,
    pub connections: usize,
    pub waiting_inputs: usize,
}

impl<I: Io + 'static> Host<I> {
    pub(crate) fn report(&self) -> HostReport {
        HostReport {
            stats: self.core.stats.clone(),
            rooms: self.rooms.count(self.core.setup.games.load().len()),
            waiting_for_store: self.rooms.waiting_for_store(),
            services: self.services.report(),
            relay_rooms: self.lobbies.hub().list(0).len(),
            relay_connections: self.lobbies.hub().connections(),
        }
    }

    /// For what the driver counts.
    pub(crate) fn stats_mut(&mut self) -> &mut Stats {
        &mut self.core.stats
    }

    pub(crate) fn list_rooms(&self, from: usize) -> Listing {
        self.rooms.list(from)
    }

    /// Looking neither wakes a room nor keeps it awake.
    pub(crate) fn inspect_room(&self, address: &Address, viewpoint: &Viewpoint) -> Found {
        self.rooms.inspect(address, viewpoint)
    }

    /// Calls `on_saved` with whether there was such a player, or drops it if the room cannot be loaded.
    pub(crate) fn kick(&mut self, address: Address, player: String, on_saved: Box<dyn FnOnce(bool)>) {
        let (core, rooms, _) = self.parts();
        rooms.kick(core, address, player, on_saved);
    }

    /// Nothing is loaded and no hook runs, so it works on any room. One of a game that this server lacks has no address.
    pub(crate) fn delete_room(&mut self, key: Key, address: Option<&Address>, on_saved: OnSaved) {
        let (core, rooms, _) = self.parts();
        address.inspect(|address| rooms.delete(core, address));
        self.erase(key, on_saved);
    }

    pub(crate) fn list_lobbies(&self, from: usize) -> Listing {
        let lobbies = self.lobbies.hub().list(from);
        let next = (lobbies.len() > LIST_STEP).then_some(from + LIST_STEP);
        let listed = |(id, name, connections)| Listed { name, lobby: Some(id), status: "relay", connections };
        (lobbies.take(LIST_STEP).map(listed).collect(), next)
    }

    pub(crate) fn inspect_lobby(&self, id: Uuid) -> Option<Value> {
        self.lobbies.hub().describe(id)
    }

    /// Returns whether there was such a member.
    pub(crate) fn kick_from_lobby(&mut self, id: Uuid, member: Uuid) -> bool {
        let (core, _, lobbies) = self.parts();
        lobbies.with_hub(core, |hub, now_ms| hub.handle_kick(id, member, now_ms))
    }

    pub(crate) fn delete_lobby(&mut self, key: Key, id: Uuid, on_saved: OnSaved) {
        let (core, _, lobbies) = self.parts();
        lobbies.with_hub(core, |hub, now_ms| hub.handle_delete(id, now_ms));
        self.erase(key, on_saved);
    }

    /// The store keeps a host's requests in order, so this follows the room's last save, and precedes any later load.
    fn erase(&mut self, key: Key, on_saved: OnSaved) {
        if self.serves(key.slot) {
            self.core.store(Purpose::Notify(on_saved), Request::Commit(vec![Change::Delete { key }]));
        }
    }
}
