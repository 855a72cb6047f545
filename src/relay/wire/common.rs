//! Values that travel in both directions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A negotiated protocol version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Version {
    /// Signal Fish protocol 2.
    V2,
    /// Signal Fish protocol 3.
    V3,
}

impl Version {
    /// `value`, for a field that exists on v3 alone.
    pub(crate) fn v3<T>(self, value: T) -> Option<T> {
        (self == Self::V3).then_some(value)
    }
}

/// The format of a connection's binary game data. A `json` connection sends none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Encoding {
    Json,
    MessagePack,
    Rkyv,
    Protobuf,
}

/// How players reach each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Transport {
    Relay,
    Direct,
    Webrtc,
}

/// Who connects to whom.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Topology {
    Relay,
    Host,
    Mesh,
}

/// What may happen to game data whose recipient reads slowly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Class {
    /// Never dropped. The sender is held back instead.
    Reliable,
    /// Replaced by the sender's next message with the same `key`.
    Latest,
    /// Dropped, oldest first, when the queue is full.
    Volatile,
}

/// A hint that the server passes on and never acts on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RelayTransport {
    Tcp,
    Udp,
    Websocket,
    #[default]
    Auto,
}

/// How a player can be reached outside the relay.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum ConnectionInfo {
    Direct {
        host: String,
        port: u16,
    },
    UnityRelay {
        allocation_id: String,
        connection_data: String,
        key: String,
    },
    Relay {
        host: String,
        port: u16,
        #[serde(default)]
        transport: RelayTransport,
        allocation_id: String,
        token: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        client_id: Option<u16>,
    },
    Webrtc {
        sdp: Option<String>,
        ice_candidates: Vec<String>,
    },
    Custom {
        #[serde(deserialize_with = "super::opaque")]
        data: Value,
    },
}
