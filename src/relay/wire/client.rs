//! What clients send.

use schemars::{JsonSchema, Schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use uuid::Uuid;

use super::{Class, ConnectionInfo, Encoding, RelayTransport, Topology, Transport};

/// A text message from a client.
#[derive(Deserialize, JsonSchema)]
#[serde(tag = "type", content = "data")]
pub(crate) enum Request {
    /// Names the app and negotiates. If it is sent at all, it is first.
    Authenticate(Authenticate),
    /// `Pong` answers it once everything sent before has been applied.
    Ping,
    /// Takes a seat, and creates the room if there is none.
    JoinRoom(JoinRoom),
    /// Gives up the seat and its reconnection token.
    LeaveRoom,
    /// Toggles readiness.
    PlayerReady,
    /// Finalizes the room. Everyone must be ready, and nobody else may hold authority.
    #[schemars(transform = data_is_optional)]
    StartGame(Option<StartGame>),
    /// Goes to every other player and every spectator.
    #[expect(dead_code, reason = "game data is parsed on a path of its own, and is here for the AsyncAPI document")]
    GameData(GameData<Value>),
    /// Claims or releases authority.
    #[expect(clippy::enum_variant_names, reason = "it is the name on the wire")]
    AuthorityRequest { become_authority: bool },
    /// Says how this player can be reached outside the relay.
    ProvideConnectionInfo { connection_info: ConnectionInfo },
    /// Takes back a seat that was lost with its connection.
    Reconnect(Reconnect),
    /// Watches a room.
    JoinAsSpectator(JoinAsSpectator),
    /// Stops watching.
    LeaveSpectator,
    /// (v3) WebRTC signalling for one other player.
    Signal {
        to: Uuid,
        generation: Uuid,
        #[serde(deserialize_with = "super::opaque")]
        signal: Value,
    },
    /// (v3) Tells the other players whether a transport works.
    TransportStatus { transport: Transport, connected: bool },
    /// (v3, with `room_operation_ids`) Answered by exactly one `RoomOperationResult`.
    RoomOperation {
        /// Lowercase, with hyphens.
        #[serde(deserialize_with = "canonical_uuid")]
        operation_id: Uuid,
        operation: Operation,
    },
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Authenticate {
    pub app_id: String,
    /// The client's highest. The path's version by default.
    pub protocol_version: Option<u16>,
    /// (v3) `relay` is always added.
    pub supported_transports: Option<Vec<Transport>>,
    /// (v3) `relay` is always added.
    pub supported_topologies: Option<Vec<Topology>>,
    pub game_data_format: Option<Encoding>,
    /// (v3) Only `room_operation_ids` is known.
    pub requested_capabilities: Option<Vec<String>>,
    pub connect_token: Option<String>,
    pub sdk_version: Option<String>,
    pub platform: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct JoinRoom {
    pub game_name: String,
    pub player_name: String,
    /// Without one, a room is created under a random code.
    pub room_code: Option<String>,
    /// For a new room.
    pub max_players: Option<u8>,
    /// For a new room. True by default.
    pub supports_authority: Option<bool>,
    pub password: Option<String>,
    /// Never create the room.
    pub join_only: Option<bool>,
    pub relay_transport: Option<RelayTransport>,
    /// If this is a valid join token without a scope, the player has its id, name and claims in the lobby's match.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub join_token: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct StartGame {
    /// For the authoritative room that the lobby starts: an object of 2 KiB at most.
    pub options: Value,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Reconnect {
    pub player_id: Uuid,
    pub room_id: Uuid,
    /// The latest `reconnection_token`.
    pub auth_token: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct JoinAsSpectator {
    pub game_name: String,
    pub room_code: String,
    pub spectator_name: String,
    pub password: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "SentGameData")]
pub(crate) struct GameData<Payload> {
    /// Any JSON.
    pub data: Payload,
    /// (v3) Reliable by default.
    #[serde(default, deserialize_with = "not_null", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Class")]
    pub class: Option<Class>,
    /// (v3) With `latest`, and only then.
    #[serde(default, deserialize_with = "not_null", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "u32")]
    pub key: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "type", content = "data")]
pub(crate) enum Operation {
    JoinRoom(JoinRoom),
    LeaveRoom,
    Reconnect(Reconnect),
    JoinAsSpectator(JoinAsSpectator),
    LeaveSpectator,
    /// Removes a player, connected or not, and voids their token.
    KickPlayer {
        player_id: Uuid,
    },
    /// A kick that also bars the player id.
    BanPlayer {
        player_id: Uuid,
    },
    UnbanPlayer {
        player_id: Uuid,
    },
    TransferAuthority {
        player_id: Uuid,
    },
    /// The old code is free at once.
    RegenerateRoomCode,
    /// `null` opens the room.
    SetRoomAccess {
        password: Option<String>,
    },
}

fn data_is_optional(schema: &mut Schema) {
    schema.insert("required".into(), ["type"].into());
}

fn not_null<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// The id is echoed, so only the spelling that we would write is accepted.
fn canonical_uuid<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Uuid, D::Error> {
    let text = String::deserialize(deserializer)?;
    let id = Uuid::try_parse(&text).ok().filter(|id| id.to_string() == text);
    id.ok_or_else(|| D::Error::custom("not a lowercase hyphenated UUID"))
}
