//! Connections whose room is on another node.
//!
//! The node that has the client's socket pipes it to the owner, which treats the link as the client. If the client then
//! needs a slot that the owner lacks, it is handed back and forwarded afresh, so it never goes through more than one link.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Shard;
use super::io::Transit;
use crate::cluster::{NodeId, Reached, decode, encode, envelope};
use crate::host::JoinRequest;
use crate::limits::Client;
use crate::net::{self, Pipe, PipeState, SocketParams, Transport};
use crate::placement::SLOTS;
use crate::relay::ReturnAddress;
use crate::room::Close;
use crate::{ConnId, front};

/// A client that has waited this long and hung up has given up. Its join could replace its next connection.
const PATIENCE_MS: u64 = 500;

/// A message to the node that forwards a client. It goes beside the link, and may be lost.
#[derive(Serialize, Deserialize)]
pub(super) enum ToForwarder {
    /// The client is being handed back. In the link, that news is behind any frames that the client is not reading.
    HandingBack(ReturnAddress),
}

/// One client that is forwarded.
pub(super) struct Forward {
    client: ConnId,
    /// The request as it left. That of a relay connection keeps it counted on this node.
    request: JoinRequest,
    since_ms: u64,
    /// Unset while the owner is being looked for.
    pipe: Option<(NodeId, Pipe)>,
}

impl Shard {
    /// Call this on the core of a slot that the node does not serve.
    pub(super) fn forward(&mut self, conn: ConnId, mut request: JoinRequest) {
        let own_slot = (0..SLOTS).find(|&slot| self.host.serves(slot));
        let io = self.host.io_mut();
        let Some(cluster) = io.node.cluster.as_ref().filter(|_| !self.shutting_down) else {
            return request.turn_away(io, conn, &Close::RESTARTING);
        };
        if io.net.forwarder(conn).is_some() {
            if let Some(&mut Some(address)) = return_address(&mut request) {
                cluster.send_message(address.slot, encode(&ToForwarder::HandingBack(address)));
            }
            io.in_transit.insert(conn, Transit::HandedBack);
            io.net.hand_back(conn, &encode(&request));
            return io.net.return_unread(conn);
        }
        if let Some(address) = return_address(&mut request) {
            *address = own_slot.map(|slot| ReturnAddress { slot, key: self.forwards.vacant_key(), id: Uuid::new_v4() });
        }
        cluster.reach(conn, request.slot(&io.node.setup));
        let key = self.forwards.insert(Forward { client: conn, request, since_ms: self.now_ms, pipe: None });
        io.in_transit.insert(conn, Transit::Forwarded(key));
    }

    /// The cluster has found the owner of a forwarded client's slot, or has given up.
    pub(super) fn on_reached(&mut self, conn: ConnId, reached: Reached) {
        let io = self.host.io_mut();
        let Some(&mut Transit::Forwarded(key)) = io.in_transit.get(conn) else { return };
        let forward = &mut self.forwards[key];
        let gave_up = self.now_ms > forward.since_ms + PATIENCE_MS && io.net.has_hung_up(conn);
        match (reached, io.net.socket_params(conn).filter(|_| !gave_up && !self.shutting_down)) {
            (Reached::There(node, link), Some(params)) => {
                // The link takes a file descriptor, so it counts as a connection.
                let Ok(permit) = io.node.setup.admission.connection(None, self.now_ms) else { return self.cut(key) };
                let introduction = envelope(&(params, front::client_of(&io.net, conn), &forward.request));
                let pipe = io.net.open_pipe(conn, link, &introduction);
                io.net.set_tag(pipe.link, permit);
                io.in_transit.insert(pipe.link, Transit::Forwarded(key));
                forward.pipe = Some((node, pipe));
                self.pump_forward(key);
            }
            (Reached::Here, Some(_)) => {
                let request = self.end_forward(key).request;
                self.on_handed_off(conn, request);
                // Messages may have come while it waited.
                self.on_socket_event(net::Event::Readable(conn));
            }
            _ => self.cut(key),
        }
    }

    /// Another node forwards a client over this link.
    pub(super) fn on_link(&mut self, from: NodeId, mut link: Transport, introduction: &[u8]) {
        let Some((params, client, request)): Option<(SocketParams, Client, JoinRequest)> = decode(introduction) else {
            return;
        };
        link.act_as_client(&params, from);
        let io = self.host.io_mut();
        let conn = io.net.attach(link);
        if io.node.front.admit(&mut io.net, conn, client, self.now_ms).is_err() {
            return request.turn_away(io, conn, &Close::RESTARTING);
        }
        if let JoinRequest::Relay(_) = request {
            self.use_relay_close_policy(conn);
        }
        self.on_handed_off(conn, request);
    }

    /// Reads a link up to the hand-back, so that the client's next room need not wait for the client to read.
    pub(super) fn on_handing_back(&mut self, address: ReturnAddress) {
        let io = self.host.io_mut();
        let Some(Forward { client, request, pipe: Some((_, pipe)), .. }) = self.forwards.get_mut(address.key) else {
            return;
        };
        let most_bytes =
            io.node.setup.relay.as_deref().map_or(0, |config| front::relay_close_policy(config).max_unsent_bytes);
        if return_address(request).is_some_and(|own| *own == Some(address))
            && io.net.backlog_bytes(*client) < most_bytes
        {
            pipe.read_ahead();
            self.pump_forward(address.key);
        }
    }

    /// Follows every event of a forwarded client, or of its link.
    pub(super) fn pump_forward(&mut self, key: usize) {
        let (io, forward) = (self.host.io_mut(), &mut self.forwards[key]);
        let flow = match &mut forward.pipe {
            Some((_, pipe)) => io.net.advance_pipe(pipe),
            None if io.in_transit.get(forward.client).is_none() => PipeState::Ended,
            None => PipeState::Open,
        };
        match flow {
            PipeState::Open => {}
            PipeState::Ended => drop(self.end_forward(key)),
            PipeState::Broken => self.cut(key),
            PipeState::Returned(note) => {
                let Some(mut request) = decode(&note) else { return self.cut(key) };
                let Forward { client, request: sent, .. } = self.end_forward(key);
                if let (JoinRequest::Relay(returned), JoinRequest::Relay(sent)) = (&mut request, sent) {
                    returned.take_permit_of(*sent);
                }
                self.on_handed_off(client, request);
            }
        }
    }

    /// A machine that dies may never close its links, and its players' seats would stay taken.
    pub(super) fn on_node_gone(&mut self, node: NodeId) {
        self.cut_forwards(Some(node));
        for conn in self.host.conns().chain(self.host.io().in_transit.conns()).collect::<Vec<_>>() {
            let net = &mut self.host.io_mut().net;
            if net.forwarder(conn) == Some(node) {
                net.abort(conn);
            }
        }
    }

    /// Closes the clients that are forwarded to `node`, or without one, all of them.
    pub(super) fn cut_forwards(&mut self, node: Option<NodeId>) {
        let is_cut = |forward: &Forward| node.is_none() || node == forward.pipe.as_ref().map(|&(node, _)| node);
        let keys: Vec<_> = self.forwards.iter().filter(|(_, forward)| is_cut(forward)).map(|(key, _)| key).collect();
        keys.into_iter().for_each(|key| self.cut(key));
    }

    /// Closes a forwarded client with a code to retry on, and its link.
    fn cut(&mut self, key: usize) {
        let Forward { client, request, pipe, .. } = self.end_forward(key);
        let io = self.host.io_mut();
        pipe.into_iter().for_each(|(_, pipe)| io.net.close(pipe.link, None, ""));
        request.turn_away(io, client, &Close::RESTARTING);
    }

    fn end_forward(&mut self, key: usize) -> Forward {
        let (forward, in_transit) = (self.forwards.remove(key), &mut self.host.io_mut().in_transit);
        in_transit.remove(forward.client);
        forward.pipe.iter().for_each(|(_, pipe)| drop(in_transit.remove(pipe.link)));
        forward
    }
}

/// Only a relay connection has one. A player who changes rooms opens a new connection.
fn return_address(request: &mut JoinRequest) -> Option<&mut Option<ReturnAddress>> {
    match request {
        JoinRequest::Relay(peer_in_transit) => Some(peer_in_transit.return_address()),
        JoinRequest::Player { .. } | JoinRequest::Visit(_) => None,
    }
}
