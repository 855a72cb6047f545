//! The `[relay]` table of the config file.

mod origin;
mod validate;

use std::collections::BTreeMap;
use std::fmt;
use std::num::{NonZeroU8, NonZeroU32};

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use self::origin::Origin;
use super::wire::{Encoding, NameRules, Topology};
use crate::room::json;

/// How the relay behaves. `docs/relay-config.md` describes every key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Admits any app id, and clients that never authenticate.
    pub open: bool,
    /// The web pages that may connect, or `*`. Unset: those served from loopback.
    pub allowed_origins: Option<Vec<String>>,
    /// The Ed25519 public key that verifies connect tokens, in base64.
    pub connect_token_key: Option<String>,
    /// Whether a client must show a connect token, unless its app says otherwise.
    pub require_connect_token: bool,
    /// The formats of binary game data.
    pub binary_formats: Vec<Encoding>,
    /// The most direct topology that a plan may have.
    pub topology: Topology,
    /// A label that clients are told.
    pub relay_type: String,
    /// The characters in a code that the server makes.
    pub room_code_length: usize,
    /// The seats of a room whose creator names no number.
    #[serde(deserialize_with = "from_one::<NonZeroU8, _, _>")]
    pub default_max_players: u8,
    /// What the names of players and spectators may be.
    pub names: NameRules,
    /// The most that there may be of each thing.
    pub limits: Limits,
    /// What a connection or a room may use in a window of time.
    pub budgets: Budgets,
    /// Timeouts and intervals.
    pub timing: Timing,
    /// What players are told for connecting to each other.
    pub p2p: PeerToPeer,
    /// The apps that may connect, by app id.
    pub apps: BTreeMap<String, App>,
    /// Settings for single games, by game name. A game needs no entry to be played.
    pub games: BTreeMap<String, Game>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            open: false,
            allowed_origins: None,
            connect_token_key: None,
            require_connect_token: false,
            binary_formats: vec![Encoding::MessagePack],
            topology: Topology::Mesh,
            relay_type: "matchbox".into(),
            room_code_length: 6,
            default_max_players: 8,
            names: NameRules::default(),
            limits: Limits::default(),
            budgets: Budgets::default(),
            timing: Timing::default(),
            p2p: PeerToPeer::default(),
            apps: BTreeMap::new(),
            games: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    #[serde(deserialize_with = "from_one::<NonZeroU32, _, _>")]
    pub connections: u32,
    #[serde(deserialize_with = "from_one::<NonZeroU32, _, _>")]
    pub connections_per_address: u32,
    #[serde(deserialize_with = "from_one::<NonZeroU32, _, _>")]
    pub rooms: u32,
    #[serde(deserialize_with = "from_one::<NonZeroU32, _, _>")]
    pub rooms_per_game: u32,
    #[serde(deserialize_with = "from_one::<NonZeroU8, _, _>")]
    pub players_per_room: u8,
    /// Unset: twice the room's seats.
    pub spectators_per_room: Option<usize>,
    pub game_name_bytes: usize,
    pub message_bytes: usize,
    pub outbound_message_bytes: usize,
    pub signal_bytes: usize,
    pub connection_info_bytes: usize,
    pub data_queue_messages: usize,
    pub control_queue_messages: usize,
    /// The size of each of a connection's two queues.
    pub queue_bytes: usize,
    /// While all of a core's queues hold more than this, each of them is full much sooner.
    pub core_queue_bytes: usize,
    pub replay_events: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            connections: 100_000,
            connections_per_address: 900,
            rooms: 100_000,
            rooms_per_game: 100_000,
            players_per_room: 100,
            spectators_per_room: None,
            game_name_bytes: 64,
            message_bytes: 64 << 10,
            outbound_message_bytes: 8 << 20,
            signal_bytes: 16 << 10,
            connection_info_bytes: 8 << 10,
            data_queue_messages: 1024,
            control_queue_messages: 128,
            queue_bytes: 8 << 20,
            core_queue_bytes: 256 << 20,
            replay_events: 100,
        }
    }
}

/// What one connection, or one room, may spend in each window.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budgets {
    pub window_ms: u64,
    pub creations: u64,
    pub joins: u64,
    pub signals: u64,
    pub refused_signals: u64,
    /// Counts every refusal and every `Pong`.
    pub replies: u64,
    pub sender_bytes: u64,
    pub room_bytes: u64,
}

impl Default for Budgets {
    fn default() -> Self {
        Self {
            window_ms: 60_000,
            creations: 5,
            joins: 20,
            signals: 600,
            refused_signals: 60,
            replies: 3000,
            sender_bytes: 256 << 20,
            room_bytes: 1 << 30,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Timing {
    pub authenticate_ms: u64,
    /// 0 turns probes off.
    pub probe_interval_ms: u64,
    pub probe_timeout_ms: u64,
    /// The longest time without a valid message. 0 is no limit.
    pub activity_ms: u64,
    /// The longest time without any frame. 0 is no limit.
    pub idle_ms: u64,
    pub full_queue_ms: u64,
    pub queue_age_ms: u64,
    /// 0 turns reconnection off.
    pub reconnect_window_ms: u64,
    pub empty_room_ms: u64,
    pub inactive_room_ms: u64,
    pub drain_ms: u64,
    /// 0 sends no `RelayStats`.
    pub stats_interval_ms: u64,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            authenticate_ms: 10_000,
            probe_interval_ms: 10_000,
            probe_timeout_ms: 5000,
            activity_ms: 30_000,
            idle_ms: 300_000,
            full_queue_ms: 5000,
            queue_age_ms: 15_000,
            reconnect_window_ms: 300_000,
            empty_room_ms: 300_000,
            inactive_room_ms: 3_600_000,
            drain_ms: 500,
            stats_interval_ms: 0,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PeerToPeer {
    pub webrtc: bool,
    pub direct: bool,
    /// Tells players the ICE servers when they join, not only when the game starts.
    pub ice_at_join: bool,
    pub ice_servers: Vec<StaticIceServer>,
    pub stun_urls: Vec<String>,
    pub turn_urls: Vec<String>,
    /// Shared with the TURN server (coturn's `static-auth-secret`).
    pub turn_secret: Option<Secret>,
    pub turn_credential_ms: u64,
}

impl Default for PeerToPeer {
    fn default() -> Self {
        Self {
            webrtc: true,
            direct: true,
            ice_at_join: true,
            ice_servers: Vec::new(),
            stun_urls: Vec::new(),
            turn_urls: Vec::new(),
            turn_secret: None,
            turn_credential_ms: 3_600_000,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StaticIceServer {
    pub urls: Vec<String>,
    pub username: Option<String>,
    pub credential: Option<Secret>,
}

/// Text that `Debug` does not show.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("<secret>")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct App {
    pub name: Option<String>,
    pub rooms: Option<u32>,
    pub players_per_room: Option<NonZeroU8>,
    /// How often the app's clients may authenticate. One address gets half of this.
    pub handshakes_per_minute: Option<u32>,
    /// Replaces `budgets.sender_bytes`.
    pub sender_bytes: Option<u64>,
    /// Replaces the server-wide setting.
    pub require_connect_token: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Game {
    pub topology: Option<Topology>,
    pub relay_type: Option<String>,
    /// The authoritative game of which `StartGame` creates a room.
    pub starts: Option<String>,
    /// Options of that room which no starter can change.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub options: Map<String, Value>,
}

impl Game {
    /// The options of a match whose starter has chosen these.
    pub(crate) fn match_options(&self, chosen: Value) -> Result<Value, String> {
        let mut options = json::options(chosen)?;
        self.options.iter().for_each(|(name, fixed)| options[name] = fixed.clone());
        json::options(options)
    }
}

impl Config {
    /// Whether a web page with this `Origin` may connect.
    pub fn allows_origin(&self, origin: &str) -> bool {
        let origin = Origin::parse(origin).ok();
        let Some(allowed) = &self.allowed_origins else { return origin.is_some_and(|origin| origin.is_loopback()) };
        allowed.iter().any(|entry| entry == "*" || (origin.is_some() && Origin::parse(entry).ok() == origin))
    }

    /// Whether WebRTC is on with nothing that helps players through a NAT.
    pub fn lacks_ice_servers(&self) -> bool {
        let p2p = &self.p2p;
        p2p.webrtc && p2p.ice_servers.is_empty() && p2p.stun_urls.is_empty() && p2p.turn_urls.is_empty()
    }

    pub(super) fn must_authenticate(&self) -> bool {
        !self.open || self.require_connect_token
    }

    pub(super) fn app(&self, id: Option<&str>) -> Option<&App> {
        self.apps.get(id?)
    }

    pub(super) fn sender_bytes_of(&self, app: Option<&str>) -> u64 {
        self.app(app).and_then(|app| app.sender_bytes).unwrap_or(self.budgets.sender_bytes)
    }

    pub(super) fn topology_of(&self, game: &str) -> Topology {
        self.games.get(game).and_then(|game| game.topology).unwrap_or(self.topology)
    }

    pub(super) fn relay_type_of(&self, game: &str) -> &str {
        self.games.get(game).and_then(|game| game.relay_type.as_deref()).unwrap_or(&self.relay_type)
    }
}

/// Reads a number through its `NonZero` type, so that the error for one that is too large gives 1 as the least.
fn from_one<'de, N: Deserialize<'de> + Into<T>, T, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    N::deserialize(deserializer).map(Into::into)
}
