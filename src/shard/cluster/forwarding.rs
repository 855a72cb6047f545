//! Connections whose room is on another node.
//!
//! The node that has the client's socket pipes it to the owner, which treats the link as the client. If the client then
//! needs a slot that the owner lacks, it is handed back and forwarded afresh, so it never goes through more than one link.

use serde::{Deserialize, Serialize};
use slab::Slab;

use crate::cluster::{NodeId, Reached, decode, encode, envelope};
use crate::net::{Event, Flow, Guise, Pipe, Transport};
use crate::room::Connect;
use crate::room::names::{Address, RoomId};
use crate::shard::Shard;
use crate::shard::core::{Core, Session};
use crate::shard::door::Client;
use crate::shard::node::Node;
use crate::shard::rooms::Joining;
use crate::{ConnId, relay, room};

/// A client that has waited this long and hung up has given up. Its join could replace its next connection.
const PATIENCE_MS: u64 = 500;

/// A connection on its way into a room.
pub enum Traveller {
    Player(Box<Joining>),
    Relay(Box<relay::Traveller>),
}

/// A [`Traveller`] between nodes.
#[derive(Serialize, Deserialize)]
enum Papers<R> {
    Player { game: String, id: RoomId, connect: Connect },
    Relay(R),
}

#[derive(Default)]
pub struct Forwards(Slab<Forward>);

struct Forward {
    client: ConnId,
    /// As it left. A relay connection's place under this node's caps stays in it.
    traveller: Traveller,
    since_ms: u64,
    /// Unset while the owner is being looked for.
    pipe: Option<(NodeId, Pipe)>,
}

impl Forwards {
    pub fn count(&self) -> usize {
        self.0.len()
    }
}

impl Traveller {
    fn slot(&self, node: &Node) -> u16 {
        match self {
            Self::Player(joining) => node.slot_of(&joining.address),
            Self::Relay(traveller) => traveller.slot(),
        }
    }

    fn papers(&self) -> Papers<&relay::Traveller> {
        match self {
            Self::Player(joining) => {
                let Joining { address, connect, .. } = &**joining;
                Papers::Player { game: address.game.into(), id: address.id.clone(), connect: connect.clone() }
            }
            Self::Relay(traveller) => Papers::Relay(traveller),
        }
    }

    /// `None` if this node lacks the game, or the relay.
    fn from_papers(papers: Papers<Box<relay::Traveller>>, node: &Node) -> Option<Self> {
        match papers {
            Papers::Player { game, id, connect } => node.game(&game).map(|kind| {
                Self::Player(Box::new(Joining { kind, address: Address { game: kind.name, id }, connect }))
            }),
            Papers::Relay(traveller) => node.relay.as_ref().map(|_| Self::Relay(traveller)),
        }
    }

    /// Closes with the code on which clients of its protocol come back.
    fn send_away(&self, core: &mut Core, conn: ConnId) {
        core.sessions.remove(conn);
        match self {
            Self::Player(_) => {
                core.net.close(conn, Some(room::Close::RESTARTING.code), &room::Close::RESTARTING.reason)
            }
            Self::Relay(_) => {
                let (code, reason) = relay::Close::Shutdown.frame();
                core.net.close(conn, Some(code), reason);
            }
        }
    }
}

/// Call this on the core of a slot that the node does not serve.
pub fn forward(core: &mut Core, conn: ConnId, traveller: Traveller) {
    if core.net.forwarder(conn).is_some() {
        core.sessions.insert(conn, Session::HandedBack);
        core.net.hand_back(conn, &encode(&traveller.papers()));
        return core.net.echo(conn);
    }
    let Some(cluster) = &core.node.cluster else { return };
    cluster.reach(conn, traveller.slot(&core.node));
    let key = core.forwards.0.insert(Forward { client: conn, traveller, since_ms: core.now_ms, pipe: None });
    core.sessions.insert(conn, Session::Forwarded(key));
}

impl Shard {
    pub(super) fn on_reached(&mut self, conn: ConnId, reached: Reached) {
        let core = &mut self.core;
        let Some(&mut Session::Forwarded(key)) = core.sessions.get(conn) else { return };
        let client = core.client(conn);
        let forward = &mut core.forwards.0[key];
        let gave_up = core.now_ms > forward.since_ms + PATIENCE_MS && core.net.has_hung_up(conn);
        match (reached, core.net.guise(conn).filter(|_| !gave_up && !self.shutting_down)) {
            (Reached::There(node, link), Some(guise)) => {
                // The link takes a file descriptor, so it counts as a connection.
                let Ok(pass) = core.node.door.connect(None, core.now_ms) else {
                    return end(core, key).traveller.send_away(core, conn);
                };
                let pipe = core.net.open_pipe(conn, link, &envelope(&(guise, client, forward.traveller.papers())));
                core.net.set_tag(pipe.link, pass);
                core.sessions.insert(pipe.link, Session::Forwarded(key));
                forward.pipe = Some((node, pipe));
                self.pump_forward(key);
            }
            (Reached::Here, Some(_)) => {
                let traveller = end(core, key).traveller;
                self.admit(conn, traveller);
                // Messages may have come while it waited.
                self.on_event(Event::Readable(conn));
            }
            _ => end(core, key).traveller.send_away(core, conn),
        }
    }

    pub(super) fn on_arrival(&mut self, from: NodeId, mut link: Transport, introduction: &[u8]) {
        let Some((guise, client, papers)): Option<(Guise, Client, _)> = decode(introduction) else { return };
        let Some(traveller) = Traveller::from_papers(papers, &self.core.node) else { return };
        link.assume(&guise, from);
        let conn = self.core.net.attach(link);
        match self.core.node.door.connect(client, self.core.now_ms) {
            Ok(pass) => self.core.net.set_tag(conn, pass),
            Err(_) => return traveller.send_away(&mut self.core, conn),
        }
        self.admit(conn, traveller);
    }

    fn admit(&mut self, conn: ConnId, traveller: Traveller) {
        match traveller {
            Traveller::Player(joining) => self.rooms.join(&mut self.core, conn, *joining),
            Traveller::Relay(traveller) => self.relay.admit(&mut self.core, conn, traveller),
        }
    }

    /// Follows every event of a forwarded client, or of its link.
    pub(in crate::shard) fn pump_forward(&mut self, key: usize) {
        let core = &mut self.core;
        let Forward { client, pipe, .. } = &mut core.forwards.0[key];
        let client = *client;
        let flow = match pipe {
            Some((_, pipe)) => core.net.pump(pipe),
            None if core.sessions.get(client).is_none() => Flow::Ended,
            None => Flow::Open,
        };
        match flow {
            Flow::Open => {}
            Flow::Ended => drop(end(core, key)),
            Flow::Broken => end(core, key).traveller.send_away(core, client),
            Flow::Returned(note) => {
                let returned = decode(&note).and_then(|papers| Traveller::from_papers(papers, &core.node));
                match (returned, end(core, key).traveller) {
                    (Some(Traveller::Relay(mut traveller)), Traveller::Relay(left)) => {
                        traveller.inherit(*left);
                        self.admit(client, Traveller::Relay(traveller));
                    }
                    (Some(traveller), _) => self.admit(client, traveller),
                    (None, left) => left.send_away(core, client),
                }
            }
        }
    }

    /// A machine that dies may never close its links, and its players' seats would stay taken.
    pub(super) fn on_node_gone(&mut self, node: NodeId) {
        self.cut_forwards(Some(node));
        let Core { sessions, net, .. } = &mut self.core;
        for (conn, _) in sessions.iter() {
            if net.forwarder(conn) == Some(node) {
                net.abort(conn);
            }
        }
    }

    /// Closes the clients that are forwarded to `node`, or without one, all of them.
    pub(in crate::shard) fn cut_forwards(&mut self, node: Option<NodeId>) {
        let core = &mut self.core;
        let is_cut = |forward: &Forward| node.is_none() || node == forward.pipe.as_ref().map(|&(node, _)| node);
        for key in core.forwards.0.iter().filter(|(_, forward)| is_cut(forward)).map(|(key, _)| key).collect::<Vec<_>>()
        {
            let Forward { client, traveller, pipe, .. } = end(core, key);
            pipe.into_iter().for_each(|(_, pipe)| core.net.close(pipe.link, None, ""));
            traveller.send_away(core, client);
        }
    }
}

fn end(core: &mut Core, key: usize) -> Forward {
    let forward = core.forwards.0.remove(key);
    core.sessions.remove(forward.client);
    forward.pipe.iter().for_each(|(_, pipe)| drop(core.sessions.remove(pipe.link)));
    forward
}
