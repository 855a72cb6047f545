//! What the admin thread asks of a core. A core does nothing for it unless asked.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, oneshot};
use uuid::Uuid;

use super::Shard;
use super::io::ShardIo;
use crate::host::{Asker, Event, Found, HostReport, Listing};
use crate::net::Counters;
use crate::room::Viewpoint;
use crate::room::names::Address;
use crate::room::once::{self, Owner, Question};
use crate::store::Key;

pub(crate) enum Query {
    Report(Answer<Report>),
    List(usize, Answer<Listing>),
    Inspect(Address, Viewpoint, Answer<Found>),
    /// Answered once it is saved, with whether there was such a player.
    Kick(Address, String, Answer<bool>),
    /// Answered once the save is erased. A room of a game that this binary lacks has no address.
    Delete(Key, Option<Address>, Answer<()>),
    /// Answered by whichever node has the owner.
    Ask(Owner, Box<Question>, Answer<once::Answer>),
    ListLobbies(usize, Answer<Listing>),
    InspectLobby(Uuid, Answer<Option<Value>>),
    KickFromLobby(Uuid, Uuid, Answer<bool>),
    DeleteLobby(Key, Uuid, Answer<()>),
}

/// The way back. It holds one of a few permits, so a stuck core's mailbox never fills up with queries.
pub(crate) struct Answer<T>(pub oneshot::Sender<T>, pub OwnedSemaphorePermit);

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
pub(crate) struct Report {
    pub at_us: u64,
    pub cpu_time: Duration,
    pub host: HostReport,
    pub net: Counters,
    pub sockets: usize,
    /// Clients whose rooms are on other nodes.
    pub forwarded: usize,
    pub queues: Vec<(&'static str, usize)>,
}

impl Shard {
    pub(super) fn on_query(&mut self, query: Query) {
        let host = &mut self.host;
        match query {
            Query::Report(answer) => answer.send(self.report()),
            Query::List(from, answer) => answer.send(host.list_rooms(from)),
            Query::Inspect(room, viewpoint, answer) => answer.send(host.inspect_room(&room, &viewpoint)),
            Query::Kick(room, player, answer) if answer.is_awaited() => {
                host.kick(room, player, Box::new(|was_there| answer.send(was_there)));
            }
            Query::Delete(key, room, answer) if answer.is_awaited() => {
                host.delete_room(key, room.as_ref(), Box::new(|| answer.send(())));
            }
            Query::Ask(to, question, answer) if answer.is_awaited() => {
                host.handle(Event::Ask(to, question, Asker::Other(Box::new(|given| answer.send(given)))));
            }
            Query::ListLobbies(from, answer) => answer.send(host.list_lobbies(from)),
            Query::InspectLobby(id, answer) => answer.send(host.inspect_lobby(id)),
            Query::KickFromLobby(id, member, answer) if answer.is_awaited() => {
                answer.send(host.kick_from_lobby(id, member));
            }
            Query::DeleteLobby(key, id, answer) if answer.is_awaited() => {
                host.delete_lobby(key, id, Box::new(|| answer.send(())));
            }
            Query::Ask(..)
            | Query::Kick(..)
            | Query::Delete(..)
            | Query::KickFromLobby(..)
            | Query::DeleteLobby(..) => {}
        }
    }

    fn report(&self) -> Report {
        let (host, ShardIo { node, net, store, .. }) = (self.host.report(), self.host.io());
        Report {
            at_us: node.clock.now_us(),
            cpu_time: cpu_time(ClockId::ThreadCPUTime),
            net: net.counters().clone(),
            sockets: net.sockets(),
            forwarded: self.forwards.len(),
            queues: vec![
                ("room_input", host.rooms.iter().map(|game| game.waiting_inputs).sum()),
                ("store_line", host.waiting_for_store),
                ("store_requests", store.requests_in_flight()),
            ],
            host,
        }
    }
}

pub(crate) fn cpu_time(clock: ClockId) -> Duration {
    clock_gettime(clock).try_into().unwrap_or_default()
}
