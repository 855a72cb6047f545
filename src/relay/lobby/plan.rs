//! Who connects to whom once the game has started.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Lobby, Player};
use crate::ConnId;
use crate::relay::context::Context;
use crate::relay::frame::json;
use crate::relay::session::Profile;
use crate::relay::wire::{
    ConnectionInfo, Endpoint, ErrorCode, Notice, PlannedPeer, Refusal, SessionPlan, Topology, Transport, Version,
};
use crate::relay::{Config, ice};

/// Custom connection info is sent on deep inside other messages, which recipients must still be able to parse.
const MAX_CUSTOM_DEPTH: usize = 100;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    topology: Topology,
    transport: Transport,
}

const RELAY: Shape = Shape { topology: Topology::Relay, transport: Transport::Relay };
/// Best first.
const PEER_TO_PEER: [Shape; 3] = [
    Shape { topology: Topology::Mesh, transport: Transport::Webrtc },
    Shape { topology: Topology::Host, transport: Transport::Webrtc },
    Shape { topology: Topology::Host, transport: Transport::Direct },
];

impl Shape {
    pub fn suits(self, profile: Profile) -> bool {
        profile.has_topology(self.topology) && profile.has_transport(self.transport)
    }

    fn can_host(self, player: &Player) -> bool {
        self.suits(player.profile) && (self.transport != Transport::Direct || player.endpoint().is_some())
    }
}

impl Lobby {
    pub(super) fn choose_shape(&self, config: &Config) -> Shape {
        let fits = |shape: &Shape| {
            shape.topology <= config.topology_of(&self.facts.game)
                && if shape.transport == Transport::Direct { config.p2p.direct } else { config.p2p.webrtc }
                && self.players.iter().all(|player| shape.suits(player.profile))
                && self.players.iter().any(|player| shape.can_host(player))
        };
        PEER_TO_PEER.into_iter().find(fits).unwrap_or(RELAY)
    }

    /// If the game has started, gives every v3 player a new plan, after electing a host if one is needed.
    pub(super) fn publish_plan(&mut self, cx: &mut Context) {
        let Some(shape) = &mut self.facts.shape else { return };
        if shape.topology == Topology::Host && self.host.is_none() {
            let eligible = self.players.iter().filter(|player| shape.can_host(player)).map(|player| &player.seat);
            self.host = eligible.min_by_key(|seat| (!seat.authority, seat.rank)).map(|seat| seat.id);
            if self.host.is_none() {
                *shape = RELAY;
                self.saves.now();
            }
        }
        let (shape, generation) = (*shape, cx.random.uuid());
        let host = self.host.and_then(|host| self.player(host));
        for player in self.players.iter().filter(|player| player.profile.version == Version::V3) {
            let has_ice = shape.transport == Transport::Webrtc && shape.suits(player.profile);
            let plan = SessionPlan {
                generation,
                topology: shape.topology,
                transport: shape.transport,
                host: self.host,
                direct_endpoint: host.filter(|_| shape.transport == Transport::Direct).and_then(Player::endpoint),
                peers: self.players.iter().filter_map(|other| self.pair(shape, player, other)).collect(),
                ice_servers: has_ice.then(|| ice::servers(&cx.config.p2p, player.seat.id, cx.wall_ms())).flatten(),
                fallback: Transport::Relay,
            };
            cx.send(player.conn, &Notice::SessionPlan(plan));
        }
    }

    /// `other` as it appears in `player`'s plan, if the two connect.
    fn pair(&self, shape: Shape, player: &Player, other: &Player) -> Option<PlannedPeer> {
        if player.conn == other.conn || !shape.suits(player.profile) || !shape.suits(other.profile) {
            return None;
        }
        let (id, other) = (player.seat.id, &other.seat);
        let (is_authority, initiate) = match shape.topology {
            Topology::Mesh => (other.authority, id < other.id),
            Topology::Host if self.host == Some(other.id) => (true, true),
            Topology::Host if self.host == Some(id) => (false, false),
            Topology::Host | Topology::Relay => return None,
        };
        Some(PlannedPeer { player_id: other.id, player_name: other.name.clone(), is_authority, initiate })
    }

    pub fn provide_info(&mut self, cx: &mut Context, conn: ConnId, info: ConnectionInfo) -> Result<(), Refusal> {
        let fits = json(&info).len() <= cx.config.limits.connection_info_bytes;
        ErrorCode::MessageTooLarge.unless(fits, "the connection info is too large")?;
        let too_deep = matches!(&info, ConnectionInfo::Custom { data } if depth(data) > MAX_CUSTOM_DEPTH);
        ErrorCode::InvalidInput.unless(!too_deep, "the connection info is too deep")?;
        let index = self.index_of(conn);
        let player = &mut self.players[index];
        let before = player.endpoint();
        player.connection_info = Some(info);
        let (after, is_direct) =
            (player.endpoint(), self.facts.shape.is_some_and(|shape| shape.transport == Transport::Direct));
        if is_direct && self.host == Some(player.seat.id) && after != before {
            self.host.take_if(|_| after.is_none());
            self.publish_plan(cx);
        }
        Ok(())
    }
}

impl Player {
    /// Where others could connect to this player.
    fn endpoint(&self) -> Option<Endpoint> {
        let Some(ConnectionInfo::Direct { host, port }) = &self.connection_info else { return None };
        let usable =
            host.parse::<IpAddr>().map_or_else(|_| is_dns_name(host), |ip| !ip.to_canonical().is_unspecified());
        (usable && *port != 0).then(|| Endpoint { host: host.clone(), port: *port })
    }
}

fn is_dns_name(name: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.trim_matches('-') == label
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    name.len() <= 253 && name.strip_suffix('.').unwrap_or(name).split('.').all(is_label)
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
