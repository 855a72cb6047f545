//! What the admin thread asks of a core. A core does nothing for it unless asked.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, oneshot};
use uuid::Uuid;

use super::Shard;
use super::core::Errand;
pub use super::rooms::admin::{Census, Found};
use super::stats::Stats;
use crate::net::Counters;
use crate::room::Eyes;
use crate::room::names::Address;
use crate::store::{Change, Key, Request};

/// Rooms that one query lists, so that listing many delays no tick.
pub const LIST_STEP: usize = 512;

pub enum Query {
    Report(Answer<Report>),
    List(usize, Answer<Listing>),
    Inspect(Address, Eyes, Answer<Found>),
    /// Answered once it is saved, with whether there was such a player.
    Kick(Address, String, Answer<bool>),
    /// Answered once the save is erased. A room of a game that this binary lacks has no address.
    Delete(Key, Option<Address>, Answer<()>),
    ListLobbies(usize, Answer<Listing>),
    InspectLobby(Uuid, Answer<Option<Value>>),
    KickFromLobby(Uuid, Uuid, Answer<bool>),
    DeleteLobby(Key, Uuid, Answer<()>),
}

/// Some of the rooms in memory, from the place that was asked for, and the place to go on from.
pub type Listing = (Vec<Listed>, Option<usize>);

pub struct Listed {
    pub name: String,
    /// A relay room's id.
    pub lobby: Option<Uuid>,
    pub status: &'static str,
    pub connections: usize,
}

/// The way back. It holds one of a few permits, so a stuck core's mailbox never fills up with queries.
pub struct Answer<T>(pub oneshot::Sender<T>, pub OwnedSemaphorePermit);

impl<T> Answer<T> {
    pub(super) fn send(self, value: T) {
        drop(self.1);
        _ = self.0.send(value);
    }

    /// An operator who was told that an order failed does not expect it to be carried out later.
    fn is_awaited(&self) -> bool {
        !self.0.is_closed()
    }
}

/// One core at one moment.
pub struct Report {
    pub at_us: u64,
    pub cpu_time: Duration,
    pub stats: Stats,
    /// By game.
    pub census: Vec<Census>,
    pub relay_rooms: usize,
    pub relay_connections: usize,
    pub net: Counters,
    pub sockets: usize,
    /// Clients whose rooms are on other nodes.
    pub forwarded: usize,
    pub queues: Vec<(&'static str, usize)>,
}

impl Shard {
    pub(super) fn on_query(&mut self, query: Query) {
        let core = &mut self.core;
        match query {
            // In a cluster, the slot may just have gone.
            Query::Kick(room, ..) if !core.serves(core.node.slot_of(&room)) => {}
            Query::Delete(key, ..) | Query::DeleteLobby(key, ..) if !core.serves(key.slot) => {}
            Query::Report(answer) => answer.send(self.report()),
            Query::List(from, answer) => answer.send(self.rooms.list(from)),
            Query::Inspect(room, eyes, answer) => answer.send(self.rooms.inspect(&room, &eyes)),
            Query::Kick(room, player, answer) if answer.is_awaited() => self.rooms.kick(core, room, player, answer),
            Query::Delete(key, room, answer) if answer.is_awaited() => {
                room.inspect(|room| self.rooms.abolish(core, room));
                self.erase(key, answer);
            }
            Query::ListLobbies(from, answer) => answer.send(self.list_lobbies(from)),
            Query::InspectLobby(id, answer) => answer.send(self.relay.hub().describe(id)),
            Query::KickFromLobby(id, member, answer) if answer.is_awaited() => {
                answer.send(self.relay.with_hub(core, |hub, now_ms| hub.handle_kick(id, member, now_ms)));
            }
            Query::DeleteLobby(key, id, answer) if answer.is_awaited() => {
                self.relay.with_hub(core, |hub, now_ms| hub.handle_delete(id, now_ms));
                self.erase(key, answer);
            }
            Query::Kick(..) | Query::Delete(..) | Query::KickFromLobby(..) | Query::DeleteLobby(..) => {}
        }
    }

    /// The store keeps a core's requests in order: this follows the room's last save, and precedes any later load.
    fn erase(&mut self, key: Key, answer: Answer<()>) {
        self.core.store.send(Errand::Erase(answer), Request::Commit(vec![Change::Delete { key }]));
    }

    fn list_lobbies(&self, from: usize) -> Listing {
        let lobbies = self.relay.hub().list(from);
        let next = (lobbies.len() > LIST_STEP).then_some(from + LIST_STEP);
        let listed = |(id, name, connections)| Listed { name, lobby: Some(id), status: "relay", connections };
        (lobbies.take(LIST_STEP).map(listed).collect(), next)
    }

    fn report(&self) -> Report {
        let core = &self.core;
        let census = self.rooms.census(core.node.games.len());
        Report {
            at_us: core.node.clock.now_us(),
            cpu_time: cpu_time(ClockId::ThreadCPUTime),
            stats: core.stats.clone(),
            relay_rooms: self.relay.hub().list(0).len(),
            relay_connections: self.relay.hub().connections(),
            net: core.net.counters().clone(),
            sockets: core.net.sockets(),
            forwarded: core.forwards.count(),
            queues: vec![
                ("room_input", census.iter().map(|game| game.waiting_inputs).sum()),
                ("store_line", self.rooms.waiting_for_store()),
                ("store_requests", core.store.requests_in_flight()),
            ],
            census,
        }
    }
}

pub fn cpu_time(clock: ClockId) -> Duration {
    clock_gettime(clock).try_into().unwrap_or_default()
}
