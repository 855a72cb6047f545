use std::sync::Arc;

use super::cluster::{Forwards, Holding};
use super::door::{Client, Pass};
use super::node::Node;
use super::queries::Answer;
use super::relay;
use super::rooms::{Joining, Player, RoomRef};
use super::stats::Stats;
use super::wheel::{TimerId, Wheel};
use crate::ConnId;
use crate::net::Net;
use crate::{cluster, store};

/// The means of I/O that the parts of a shard share.
pub struct Core {
    pub index: usize,
    pub node: Arc<Node>,
    pub now_ms: u64,
    pub net: Net,
    pub sessions: Sessions,
    pub wheel: Wheel<Timer>,
    pub store: store::Client<Errand>,
    pub stats: Stats,
    /// Unset on a single server.
    pub holding: Option<Holding>,
    pub forwards: Forwards,
}

impl Core {
    /// Whose limits a WebSocket counts against.
    pub fn client(&self, conn: ConnId) -> Client {
        self.net.tag::<Pass>(conn)?.client
    }
}

/// What a connection is doing. Its bytes are in [`Net`], under the same id.
pub enum Session {
    /// It has until the timer to say what it wants.
    Handshake(TimerId),
    /// On its way to the core of its room.
    Moving(Box<Joining>),
    Player(Player),
    /// The relay keeps the rest.
    Relay,
    RelayMoving(relay::Moving),
    /// A client whose room is on another node, or its link there. This is its key among the [`Forwards`].
    Forwarded(usize),
    /// Another node's client, whose unread bytes are going back there.
    HandedBack,
}

pub enum Timer {
    Handshake(ConnId),
    Silence(ConnId),
    Room(RoomRef),
    WakeScan,
    Relay(relay::Alarm),
    /// Only ends the wait for events.
    Nudge,
}

/// What a request to the store was for.
pub enum Errand {
    LoadRoom(RoomRef),
    SaveRoom { room: RoomRef, has_results: bool },
    Relay(relay::Errand),
    Erase(Answer<()>),
    Order(cluster::Done),
    WakeScan,
}

/// By connection. One that is closing has none.
#[derive(Default)]
pub struct Sessions(Vec<Option<(ConnId, Session)>>);

impl Sessions {
    pub fn insert(&mut self, conn: ConnId, session: Session) {
        let index = conn.index as usize;
        if index >= self.0.len() {
            self.0.resize_with(index + 1, || None);
        }
        self.0[index] = Some((conn, session));
    }

    pub fn get(&mut self, conn: ConnId) -> Option<&mut Session> {
        let (id, session) = self.0.get_mut(conn.index as usize)?.as_mut()?;
        (*id == conn).then_some(session)
    }

    pub fn iter(&self) -> impl Iterator<Item = (ConnId, &Session)> {
        self.0.iter().flatten().map(|(conn, session)| (*conn, session))
    }

    pub fn remove(&mut self, conn: ConnId) -> Option<Session> {
        self.0.get_mut(conn.index as usize)?.take_if(|(id, _)| *id == conn).map(|(_, session)| session)
    }
}
