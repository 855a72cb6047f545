//! The records inside the server's messages.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{ConnectionInfo, Encoding, Event, Topology, Transport, Version};

/// For information only.
#[derive(Serialize, JsonSchema)]
pub(crate) struct RateLimits {
    pub per_minute: u32,
    pub per_hour: u32,
    pub per_day: u32,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ProtocolInfo {
    pub capabilities: Vec<&'static str>,
    pub game_data_formats: Vec<Encoding>,
    pub player_name_rules: NameRules,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub platform: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sdk_version: Option<String>,
    /// (v3) Its absence means v2.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub protocol_version: Option<u16>,
    /// (v3)
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_protocol_version: Option<u16>,
    /// (v3)
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_protocol_version: Option<u16>,
    /// (v3)
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transports: Option<[&'static str; 1]>,
    /// (v3)
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_outbound_message_size: Option<usize>,
}

/// What a player's or spectator's name may be.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NameRules {
    /// (tickshard) If true, lengths are in characters (the code points of NFC), letters may carry combining marks and
    /// joiners, and no-break and ideographic spaces are spaces. If false, lengths are in bytes.
    pub everyday: bool,
    pub min_length: usize,
    pub max_length: usize,
    pub allow_unicode_alphanumeric: bool,
    pub allow_spaces: bool,
    pub allow_leading_trailing_whitespace: bool,
    pub allowed_symbols: Vec<char>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum LobbyState {
    Waiting,
    Lobby,
    Finalized,
}

#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct PlayerInfo {
    pub id: Uuid,
    pub name: String,
    pub is_authority: bool,
    pub is_ready: bool,
    /// (v2) RFC 3339.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connected_at: Option<String>,
    /// (v2)
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connection_info: Option<ConnectionInfo>,
    /// (v3) Counts this player id's seatings.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub epoch: Option<u32>,
    /// (v3) The next data or gap from this player is `seq + 1`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seq: Option<u64>,
}

impl PlayerInfo {
    pub(crate) fn trim_for(&mut self, version: Version) {
        match version {
            Version::V2 => (self.epoch, self.seq) = (None, None),
            Version::V3 => (self.connected_at, self.connection_info) = (None, None),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct AwayPlayer {
    pub id: Uuid,
    pub name: String,
    /// How much of the reconnection window is left. No message marks its end.
    pub reconnect_within_ms: u64,
}

#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct SpectatorInfo {
    pub id: Uuid,
    pub name: String,
    /// (v2) RFC 3339.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connected_at: Option<String>,
}

impl SpectatorInfo {
    pub(crate) fn trim_for(&mut self, version: Version) {
        self.connected_at.take_if(|_| version == Version::V3);
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SpectatorReason {
    Joined,
    VoluntaryLeave,
    Disconnected,
    RoomClosed,
}

#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct Audience {
    pub reason: SpectatorReason,
    /// Always empty on v3.
    pub current_spectators: Vec<SpectatorInfo>,
    /// (v3)
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spectator_count: Option<usize>,
}

impl Audience {
    pub(crate) fn trim_for(&mut self, version: Version) {
        match version {
            Version::V2 => self.spectator_count = None,
            Version::V3 => self.current_spectators.clear(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Snapshot {
    pub room_id: Uuid,
    pub room_code: String,
    pub player_id: Uuid,
    pub game_name: String,
    pub max_players: u8,
    pub supports_authority: bool,
    pub current_players: Vec<PlayerInfo>,
    pub is_authority: bool,
    pub lobby_state: LobbyState,
    pub ready_players: Vec<Uuid>,
    pub relay_type: String,
    pub current_spectators: Vec<SpectatorInfo>,
    /// (tickshard) Players who lost their connection and could take a seat back now, the latest to leave first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub away_players: Vec<AwayPlayer>,
    /// (v3) Good for one `Reconnect`, also after the server restarts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reconnection_token: Option<String>,
    /// (v3) For gathering candidates before the game starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ice_servers: Option<Vec<IceServer>>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Reconnected {
    #[serde(flatten)]
    pub snapshot: Snapshot,
    /// Oldest first. The snapshot already includes their effect.
    pub missed_events: Vec<Event>,
    /// (v3)
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<Replay>,
    /// (v3) The new baselines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sender_watermarks: Option<Vec<Watermark>>,
    /// For a player who started a game that is bound to an authoritative one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#match: Option<MatchTicket>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Replay {
    Complete,
    Truncated,
    Unavailable,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Watermark {
    pub player_id: Uuid,
    pub epoch: u32,
    pub seq: u64,
}

#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct PeerConnection {
    pub player_id: Uuid,
    pub player_name: String,
    pub is_authority: bool,
    pub relay_type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connection_info: Option<ConnectionInfo>,
}

/// One player's way into the authoritative room that their lobby started.
#[derive(Serialize, JsonSchema)]
pub(crate) struct MatchTicket {
    /// `/rooms/<game>/<id>`, on this server.
    pub path: String,
    /// A join token for that room alone.
    pub token: String,
    /// Who the player is there: the id in their `join_token`, or else `lobby-` and their id in the lobby.
    pub player_id: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct SessionPlan {
    pub generation: Uuid,
    pub topology: Topology,
    pub transport: Transport,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<Uuid>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub direct_endpoint: Option<Endpoint>,
    pub peers: Vec<PlannedPeer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ice_servers: Option<Vec<IceServer>>,
    /// Always `relay`.
    pub fallback: Transport,
}

#[derive(Clone, PartialEq, Serialize, JsonSchema)]
pub(crate) struct Endpoint {
    pub host: String,
    pub port: u16,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct PlannedPeer {
    pub player_id: Uuid,
    pub player_name: String,
    /// In a star: this peer is the host.
    pub is_authority: bool,
    /// The recipient makes the offer.
    pub initiate: bool,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct IceServer {
    pub urls: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub username: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credential: Option<String>,
}

/// Cumulative for the connection.
#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct PerClass {
    pub reliable: ReliableCounts,
    pub latest: LatestCounts,
    pub volatile: VolatileCounts,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct ReliableCounts {
    pub delivered: u64,
    pub abandoned: u64,
    pub unsupported_format: u64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct LatestCounts {
    pub delivered: u64,
    pub superseded: u64,
    pub dropped_full: u64,
    pub abandoned: u64,
    pub unsupported_format: u64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct VolatileCounts {
    pub delivered: u64,
    pub dropped: u64,
    pub abandoned: u64,
    pub unsupported_format: u64,
}

/// Sequence numbers that will never arrive, both bounds included.
#[derive(Clone, Copy, Serialize, JsonSchema)]
pub(crate) struct Gap {
    pub from_player: Uuid,
    pub epoch: u32,
    pub from_seq: u64,
    pub to_seq: u64,
    pub reason: GapReason,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum GapReason {
    LatestSuperseded,
    LatestDroppedFull,
    VolatileDropped,
    UnsupportedFormat,
}
