//! Many machines on one PostgreSQL database. `docs/cluster.md` is the operator's manual.
//!
//! Agreement is the database's job. A node holds a lease, and each slot has one owner and a fencing number that rises
//! whenever it changes hands. Two rules carry every guarantee:
//!
//! - A save is written only under the fencing number that its slot has in the database at that moment.
//! - A slot that has stopped is never served again under the same number.
//!
//! This file is all that shards know of it. It builds without the `cluster` feature, so they need no `cfg`.

#[cfg(feature = "cluster")]
mod database;
mod lease;
#[cfg(feature = "cluster")]
mod member;
#[cfg(all(test, feature = "cluster"))]
mod tests;
mod wire;

use std::net::SocketAddr;
use std::sync::{Arc, mpsc};

use serde::Serialize;
use serde::de::DeserializeOwned;

#[cfg(feature = "cluster")]
pub(crate) use self::database::{Target, restore, visit_rooms};
pub(crate) use self::lease::Lease;
#[cfg(feature = "cluster")]
pub(crate) use self::member::{JoinOptions, Member};
pub(crate) use self::wire::{decode_message, encode_message};
use crate::ConnId;
use crate::net::Transport;
use crate::store::Key;

/// Names one node for the length of one lease, and is never used again.
pub(crate) type NodeId = i64;

/// What a node's shards and operators can ask of the cluster.
pub(crate) trait Cluster: Send + Sync {
    /// Finds whoever serves `slot`, and answers with [`Order::Reached`] to that slot's core.
    fn reach(&self, conn: ConnId, slot: u16);

    /// Becomes an [`Order::Message`] on the slot's node, or is lost.
    fn send_message(&self, slot: u16, message: Vec<u8>);

    /// How many messages the links of this node have dropped, on their way out or in.
    fn dropped_messages(&self) -> u64;

    /// Unless this node serves the slot, the address of its owner, if it has one.
    fn check_served(&self, slot: u16) -> Result<(), Option<SocketAddr>>;

    /// The nodes as this one last saw them.
    fn nodes(&self) -> Vec<NodeReport>;

    /// Stops and saves every room, and leaves the slots to the others. It blocks, and returns whether all was saved.
    fn leave(&self) -> bool;
}

/// Hands an order to a core, or gives it back if the core's mailbox is full.
pub(crate) type Post = Box<dyn Fn(usize, Order) -> Result<(), Order> + Send + Sync>;

/// What the cluster asks of a shard. It names only slots of that shard's core.
pub(crate) enum Order {
    /// Serve these slots for as long as the lease lasts.
    Start {
        lease: Arc<Lease>,
        slots: Vec<u16>,
        lobbies: Vec<(Key, Vec<u8>)>,
        done: Done,
    },
    /// Close the connections of these slots, and save and forget their rooms.
    Stop {
        slots: Vec<u16>,
        done: Done,
    },
    /// The lease is over: forget every room, unsaved.
    Lapse(Done),
    /// That node forwards a player over this link, and begins with these bytes.
    Arrive(NodeId, Transport, Vec<u8>),
    Reached(ConnId, Reached),
    Message(Vec<u8>),
    /// The node has lost its lease, so nothing more is to be expected from its links.
    Gone(NodeId),
}

/// Drop it once the order is carried out.
pub(crate) type Done = mpsc::Sender<()>;

pub(crate) enum Reached {
    /// This node serves the slot by now.
    Here,
    /// The owner waits for an [`envelope`] on this link.
    There(NodeId, Transport),
    Nobody,
}

/// A message between nodes, as it is written to a link.
pub(crate) fn envelope(message: &impl Serialize) -> Vec<u8> {
    let body = encode(message);
    [&(body.len() as u32).to_be_bytes()[..], &body].concat()
}

/// Fields are named, so that the nodes of two releases can understand each other during a deploy.
pub(crate) fn encode(message: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut serializer = rmp_serde::Serializer::new(&mut bytes).with_struct_map().with_human_readable();
    message.serialize(&mut serializer).expect("a Vec takes every write");
    bytes
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    T::deserialize(&mut rmp_serde::Deserializer::from_read_ref(bytes).with_human_readable()).ok()
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct NodeReport {
    pub address: SocketAddr,
    pub slots: usize,
    /// Whether it is the node that reports.
    pub this: bool,
}
