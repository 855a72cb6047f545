//! What the server sends, in three families: [`Notice`], [`Event`] and [`Membership`].

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use uuid::Uuid;

use super::parts::*;
use super::{Class, ErrorCode, RelayError, Transport, Version};

/// A message that is neither replayed nor a change of the recipient's own membership.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", content = "data")]
pub(crate) enum Notice {
    /// The answer to `Ping`.
    Pong,
    /// A refusal, or the cause of a close that follows.
    Error { message: Cow<'static, str>, error_code: ErrorCode },
    /// `Authenticate` was refused.
    AuthenticationError { error: Cow<'static, str>, error_code: ErrorCode },
    /// `Authenticate` succeeded. `ProtocolInfo` follows.
    Authenticated { app_name: String, rate_limits: RateLimits },
    /// What was negotiated.
    ProtocolInfo(ProtocolInfo),
    /// The answer to `AuthorityRequest`.
    AuthorityResponse {
        granted: bool,
        reason: Option<Cow<'static, str>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        error_code: Option<ErrorCode>,
    },
    /// The room is finalized.
    GameStarting {
        peer_connections: Vec<PeerConnection>,
        /// For each player of a game that is bound to an authoritative one.
        #[serde(skip_serializing_if = "Option::is_none")]
        r#match: Option<MatchTicket>,
    },
    /// Another player's game data. `epoch`, `seq`, `class` and `key` are v3.
    #[allow(dead_code, reason = "game data is written on a path of its own, and is here for the AsyncAPI document")]
    GameData {
        from_player: Uuid,
        data: Value,
        #[serde(skip_serializing_if = "Option::is_none")]
        seq: Option<u64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        epoch: Option<u32>,
        #[serde(skip_serializing_if = "Option::is_none")]
        class: Option<Class>,
        #[serde(skip_serializing_if = "Option::is_none")]
        key: Option<u32>,
    },
    /// (v3) Whom to connect to. The latest plan wins.
    SessionPlan(SessionPlan),
    /// (v3) Another player's WebRTC signalling.
    Signal { from: Uuid, generation: Uuid, signal: Value },
    /// (v3) Another player's `TransportStatus`.
    PeerTransportStatus { peer_id: Uuid, transport: Transport, connected: bool },
    /// (v3) Game data that will never arrive. It comes before any data that skips it.
    DeliveryReport { per_class: PerClass, gaps: Vec<Gap> },
    /// (v3) The answer to `RoomOperation`.
    RoomOperationResult { operation_id: Uuid, result: OperationResult },
    /// (v3) The server closes this connection at `deadline_ms`, in Unix time.
    GoingAway { deadline_ms: u64, retry_after_secs: u64 },
    /// (v3, if configured) Totals for this connection.
    RelayStats { interval_ms: u64, sent_to_you: u64, dropped_for_you: u64, backpressure_events: u64 },
}

impl From<RelayError> for Notice {
    fn from(RelayError { reason, error_code }: RelayError) -> Self {
        Self::Error { message: reason, error_code }
    }
}

/// News for a whole room, which a player who reconnects finds in `missed_events`.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(tag = "type", content = "data")]
pub(crate) enum Event {
    /// Someone took a seat.
    PlayerJoined { player: PlayerInfo },
    /// Someone left or lost their connection. `epoch` and `final_seq` are v3.
    PlayerLeft {
        player_id: Uuid,
        #[serde(skip_serializing_if = "Option::is_none")]
        epoch: Option<u32>,
        #[serde(skip_serializing_if = "Option::is_none")]
        final_seq: Option<u64>,
        /// (tickshard) Set if the player lost their connection, and has this long to take the seat back.
        #[serde(skip_serializing_if = "Option::is_none")]
        reconnect_within_ms: Option<u64>,
    },
    /// Someone took their seat back. `epoch` is v3.
    PlayerReconnected {
        player_id: Uuid,
        player: PlayerInfo,
        #[serde(skip_serializing_if = "Option::is_none")]
        epoch: Option<u32>,
    },
    /// Someone toggled their readiness.
    LobbyStateChanged { lobby_state: LobbyState, ready_players: Vec<Uuid>, all_ready: bool },
    /// Authority was claimed, passed on or vacated.
    AuthorityChanged { authority_player: Option<Uuid>, you_are_authority: bool },
    /// Someone began to watch.
    NewSpectatorJoined {
        spectator: SpectatorInfo,
        #[serde(flatten)]
        audience: Audience,
    },
    /// Someone stopped watching.
    SpectatorDisconnected {
        spectator_id: Uuid,
        #[serde(flatten)]
        audience: Audience,
    },
}

impl Event {
    /// An event is made with the fields of both versions. This keeps what one recipient gets.
    pub(crate) fn seen_by(mut self, version: Version, recipient: Uuid) -> Self {
        match &mut self {
            Self::PlayerJoined { player } => player.trim_for(version),
            Self::PlayerLeft { epoch, final_seq, .. } if version == Version::V2 => (*epoch, *final_seq) = (None, None),
            Self::PlayerReconnected { player, epoch, .. } => {
                player.trim_for(version);
                *epoch = player.epoch;
            }
            Self::AuthorityChanged { authority_player, you_are_authority } => {
                *you_are_authority = *authority_player == Some(recipient);
            }
            Self::NewSpectatorJoined { spectator, audience } => {
                spectator.trim_for(version);
                audience.trim_for(version);
            }
            Self::SpectatorDisconnected { audience, .. } => audience.trim_for(version),
            Self::PlayerLeft { .. } | Self::LobbyStateChanged { .. } => {}
        }
        self
    }
}

/// The answer to a request to enter or leave a room.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", content = "data")]
pub(crate) enum Membership {
    /// The seat is taken, and saved.
    RoomJoined(Box<Snapshot>),
    /// `JoinRoom` was refused.
    RoomJoinFailed(RelayError),
    /// Nothing of the old room follows this.
    RoomLeft,
    /// The seat is taken back, and saved.
    Reconnected(Box<Reconnected>),
    /// `Reconnect` was refused. The token is not spent.
    ReconnectionFailed(RelayError),
    /// The recipient now watches the room.
    SpectatorJoined {
        room_id: Uuid,
        room_code: String,
        spectator_id: Uuid,
        game_name: String,
        current_players: Vec<PlayerInfo>,
        current_spectators: Vec<SpectatorInfo>,
        lobby_state: LobbyState,
        reason: SpectatorReason,
    },
    /// `JoinAsSpectator` was refused.
    SpectatorJoinFailed(RelayError),
    /// The recipient no longer watches the room.
    SpectatorLeft { room_id: Uuid, room_code: String, reason: SpectatorReason, current_spectators: Vec<SpectatorInfo> },
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", content = "data")]
pub(crate) enum Moderation {
    OperationFailed(RelayError),
    PlayerKicked { player_id: Uuid },
    PlayerBanned { player_id: Uuid },
    PlayerUnbanned { player_id: Uuid },
    AuthorityTransferred { player_id: Uuid },
    RoomCodeRegenerated { room_code: String },
    RoomAccessUpdated { requires_password: bool },
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum OperationResult {
    Membership(Membership),
    Moderation(Moderation),
}
