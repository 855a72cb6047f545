//! Who connects to whom once the game has started.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Lobby, Player};
use crate::ConnId;
use crate::relay::context::Context;
use crate::relay::frame::json;
use crate::relay::session::Capabilities;
use crate::relay::wire::{
    ConnectionInfo, Endpoint, ErrorCode, Notice, PlannedPeer, RelayError, SessionPlan, Topology, Transport, Version,
};
use crate::relay::{Config, ice};

/// Custom connection info is sent on deep inside other messages, which recipients must still be able to parse.
const MAX_CUSTOM_DEPTH: usize = 100;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct PlanKind {
    topology: Topology,
    transport: Transport,
}

const RELAY: PlanKind = PlanKind { topology: Topology::Relay, transport: Transport::Relay };
/// The peer-to-peer plans, best first.
const PEER_TO_PEER: [PlanKind; 3] = [
    PlanKind { topology: Topology::Mesh, transport: Transport::Webrtc },
    PlanKind { topology: Topology::Host, transport: Transport::Webrtc },
    PlanKind { topology: Topology::Host, transport: Transport::Direct },
];

impl PlanKind {
    pub(crate) fn suits(self, capabilities: Capabilities) -> bool {
        capabilities.has_topology(self.topology) && capabilities.has_transport(self.transport)
    }

    fn can_host(self, player: &Player) -> bool {
        self.suits(player.capabilities) && (self.transport != Transport::Direct || player.endpoint().is_some())
    }
}

impl Lobby {
    pub(super) fn choose_plan_kind(&self, config: &Config) -> PlanKind {
        let fits = |plan_kind: &PlanKind| {
            plan_kind.topology <= config.topology_of(&self.meta.game)
                && if plan_kind.transport == Transport::Direct { config.p2p.direct } else { config.p2p.webrtc }
                && self.players.iter().all(|player| plan_kind.suits(player.capabilities))
                && self.players.iter().any(|player| plan_kind.can_host(player))
        };
        PEER_TO_PEER.into_iter().find(fits).unwrap_or(RELAY)
    }

    /// If the game has started, gives every v3 player a new plan, after electing a host if one is needed.
    pub(super) fn publish_plan(&mut self, cx: &mut Context) {
        let Some(plan_kind) = &mut self.meta.plan_kind else { return };
        if plan_kind.topology == Topology::Host && self.host.is_none() {
            let eligible = self.players.iter().filter(|player| plan_kind.can_host(player)).map(|player| &player.seat);
            self.host = eligible.min_by_key(|seat| (!seat.authority, seat.rank)).map(|seat| seat.id);
            if self.host.is_none() {
                *plan_kind = RELAY;
                self.saves.now();
            }
        }
        let (plan_kind, generation) = (*plan_kind, cx.random.uuid());
        let host = self.host.and_then(|host| self.player(host));
        for player in self.players.iter().filter(|player| player.capabilities.version == Version::V3) {
            let has_ice = plan_kind.transport == Transport::Webrtc && plan_kind.suits(player.capabilities);
            let plan = SessionPlan {
                generation,
                topology: plan_kind.topology,
                transport: plan_kind.transport,
                host: self.host,
                direct_endpoint: host.filter(|_| plan_kind.transport == Transport::Direct).and_then(Player::endpoint),
                peers: self.players.iter().filter_map(|other| self.pair(plan_kind, player, other)).collect(),
                ice_servers: has_ice.then(|| ice::servers(&cx.config.p2p, player.seat.id, cx.wall_ms())).flatten(),
                fallback: Transport::Relay,
            };
            cx.send(player.conn, &Notice::SessionPlan(plan));
        }
    }

    /// `other` as it appears in `player`'s plan, if the two connect.
    fn pair(&self, plan_kind: PlanKind, player: &Player, other: &Player) -> Option<PlannedPeer> {
        if player.conn == other.conn || !plan_kind.suits(player.capabilities) || !plan_kind.suits(other.capabilities) {
            return None;
        }
        let (id, other) = (player.seat.id, &other.seat);
        let (is_authority, initiate) = match plan_kind.topology {
            Topology::Mesh => (other.authority, id < other.id),
            Topology::Host if self.host == Some(other.id) => (true, true),
            Topology::Host if self.host == Some(id) => (false, false),
            Topology::Host | Topology::Relay => return None,
        };
        Some(PlannedPeer { player_id: other.id, player_name: other.name.clone(), is_authority, initiate })
    }

    pub(crate) fn provide_info(
        &mut self,
        cx: &mut Context,
        conn: ConnId,
        info: ConnectionInfo,
    ) -> Result<(), RelayError> {
        let fits = json(&info).len() <= cx.config.limits.connection_info_bytes;
        ErrorCode::MessageTooLarge.unless(fits, "the connection info is too large")?;
        let too_deep = matches!(&info, ConnectionInfo::Custom { data } if depth(data) > MAX_CUSTOM_DEPTH);
        ErrorCode::InvalidInput.unless(!too_deep, "the connection info is too deep")?;
        let index = self.index_of(conn);
        let player = &mut self.players[index];
        let before = player.endpoint();
        player.connection_info = Some(info);
        let (after, is_direct) =
            (player.endpoint(), self.meta.plan_kind.is_some_and(|plan_kind| plan_kind.transport == Transport::Direct));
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
