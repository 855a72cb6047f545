//! Refusing settings that are out of range, or that could never take effect.

use super::origin::{Origin, host_and_port};
use super::{Config, Limits};
use crate::relay::wire::Encoding;
use crate::relay::{connect_token, names};

const YEAR_MS: u64 = 365 * 24 * 3_600_000;

impl Config {
    /// Checks what the types cannot. The error names the key.
    pub fn validate(&self) -> Result<(), String> {
        self.validate_access()?;
        self.validate_numbers()?;
        self.validate_inner_limits()?;
        self.validate_ice()
    }

    fn validate_access(&self) -> Result<(), String> {
        ensure(
            self.open || !self.apps.is_empty(),
            "apps",
            "is empty, so nobody can connect: list an app or set `open`",
        )?;
        for origin in self.allowed_origins.iter().flatten().filter(|origin| *origin != "*") {
            Origin::parse(origin).map_err(|why| {
                let advice = "Write it like \"https://game.example\", or use \"*\"";
                format!("relay.allowed_origins has {origin:?}, which no browser sends: {why}. {advice}")
            })?;
        }
        let required =
            self.require_connect_token || self.apps.values().any(|app| app.require_connect_token == Some(true));
        match &self.connect_token_key {
            Some(key) => {
                let valid = connect_token::parse_key(key).is_some();
                ensure(valid, "connect_token_key", "is not a 32-byte Ed25519 public key in base64")?;
            }
            None => ensure(!required, "connect_token_key", "is missing, but connect tokens are required")?,
        }
        for id in self.apps.keys() {
            ensure(names::is_app_id(id), &format!("apps.{id:?}"), "is not 1 to 256 bytes without control characters")?;
        }
        for (name, game) in &self.games {
            ensure(names::check_game(name, self).is_ok(), &format!("games.{name:?}"), "is not a valid game name")?;
            let key = format!("games.{name:?}.options");
            ensure(game.options.is_empty() || game.starts.is_some(), &key, "has no effect without `starts`")?;
            game.match_options(serde_json::Value::Null).map_err(|why| format!("relay.{key}: {why}"))?;
        }
        ensure(!self.binary_formats.contains(&Encoding::Json), "binary_formats", "has \"json\", which is always on")
    }

    fn validate_numbers(&self) -> Result<(), String> {
        let Self { limits, budgets, timing, .. } = self;
        let ranges = [
            ("room_code_length", self.room_code_length as u64, 4, 32),
            ("limits.connections", limits.connections.into(), 1, u32::MAX.into()),
            ("limits.connections_per_address", limits.connections_per_address.into(), 1, u32::MAX.into()),
            ("limits.rooms", limits.rooms.into(), 1, u32::MAX.into()),
            ("limits.rooms_per_game", limits.rooms_per_game.into(), 1, u32::MAX.into()),
            ("limits.players_per_room", limits.players_per_room.into(), 1, 255),
            ("default_max_players", self.default_max_players.into(), 1, limits.players_per_room.into()),
            ("names.max_length", self.names.max_length as u64, 1, 1024),
            ("names.min_length", self.names.min_length as u64, 1, self.names.max_length as u64),
            ("limits.game_name_bytes", limits.game_name_bytes as u64, 1, 1024),
            ("limits.message_bytes", limits.message_bytes as u64, 256, 64 << 20),
            ("limits.outbound_message_bytes", limits.outbound_message_bytes as u64, 1024, 64 << 20),
            ("limits.data_queue_messages", limits.data_queue_messages as u64, 1, 1 << 16),
            ("limits.control_queue_messages", limits.control_queue_messages as u64, 1, 1 << 16),
            ("limits.queue_bytes", limits.queue_bytes as u64, 1024, 1 << 30),
            ("limits.replay_events", limits.replay_events as u64, 0, 1 << 16),
            ("budgets.window_ms", budgets.window_ms, 1, YEAR_MS),
            ("timing.authenticate_ms", timing.authenticate_ms, 1, YEAR_MS),
            ("timing.probe_interval_ms", timing.probe_interval_ms, 0, YEAR_MS),
            ("timing.probe_timeout_ms", timing.probe_timeout_ms, 1, YEAR_MS),
            ("timing.activity_ms", timing.activity_ms, 0, YEAR_MS),
            ("timing.idle_ms", timing.idle_ms, 0, YEAR_MS),
            ("timing.full_queue_ms", timing.full_queue_ms, 1, YEAR_MS),
            ("timing.queue_age_ms", timing.queue_age_ms, 1, YEAR_MS),
            ("timing.reconnect_window_ms", timing.reconnect_window_ms, 0, YEAR_MS),
            ("timing.empty_room_ms", timing.empty_room_ms, 0, YEAR_MS),
            ("timing.inactive_room_ms", timing.inactive_room_ms, 1, YEAR_MS),
            ("timing.drain_ms", timing.drain_ms, 0, YEAR_MS),
            ("timing.stats_interval_ms", timing.stats_interval_ms, 0, YEAR_MS),
            ("p2p.turn_credential_ms", self.p2p.turn_credential_ms, 1000, YEAR_MS),
        ];
        ranges.into_iter().try_for_each(|(key, value, min, max)| {
            ensure((min..=max).contains(&value), key, &format!("is {value}, but must be from {min} to {max}"))
        })
    }

    /// A limit that is above the one around it is never reached. A default may be, since nobody asked for it.
    fn validate_inner_limits(&self) -> Result<(), String> {
        let (limits, usual) = (&self.limits, Limits::default());
        let chosen = |value: u64, default: u64| (value != default).then_some(value);
        let within = |key: &str, value: Option<u64>, (outer_key, outer): (&str, u64)| match value {
            Some(value) if value > outer => {
                Err(format!("relay.{key} is {value}, but can be at most {outer}, which is relay.limits.{outer_key}"))
            }
            _ => Ok(()),
        };
        let (message, rooms) = (("message_bytes", limits.message_bytes as u64), ("rooms", limits.rooms.into()));
        within("limits.signal_bytes", chosen(limits.signal_bytes as u64, usual.signal_bytes as u64), message)?;
        let info_bytes = chosen(limits.connection_info_bytes as u64, usual.connection_info_bytes as u64);
        within("limits.connection_info_bytes", info_bytes, message)?;
        within("limits.rooms_per_game", chosen(limits.rooms_per_game.into(), usual.rooms_per_game.into()), rooms)?;
        let per_address = chosen(limits.connections_per_address.into(), usual.connections_per_address.into());
        within("limits.connections_per_address", per_address, ("connections", limits.connections.into()))?;
        for (id, app) in &self.apps {
            within(&format!("apps.{id:?}.rooms"), app.rooms.map(Into::into), rooms)?;
            let seats = app.players_per_room.map(|seats| seats.get().into());
            within(
                &format!("apps.{id:?}.players_per_room"),
                seats,
                ("players_per_room", limits.players_per_room.into()),
            )?;
        }
        Ok(())
    }

    /// A browser that is given one bad ICE server makes no peer connection at all.
    fn validate_ice(&self) -> Result<(), String> {
        let p2p = &self.p2p;
        let all_are = |kind, urls: &[String]| urls.iter().all(|url| IceKind::of(url) == Some(kind));
        ensure(all_are(IceKind::Stun, &p2p.stun_urls), "p2p.stun_urls", "must be like \"stun:host.example:3478\"")?;
        ensure(all_are(IceKind::Turn, &p2p.turn_urls), "p2p.turn_urls", "must be like \"turn:host.example:3478\"")?;
        for server in &p2p.ice_servers {
            let valid = !server.urls.is_empty() && server.urls.iter().all(|url| IceKind::of(url).is_some());
            ensure(valid, "p2p.ice_servers", "has an entry whose `urls` are not like \"stun:host.example:3478\"")?;
            let usable =
                all_are(IceKind::Stun, &server.urls) || (server.username.is_some() && server.credential.is_some());
            ensure(usable, "p2p.ice_servers", "has a TURN server without its `username` and `credential`")?;
        }
        let has_secret = p2p.turn_secret.as_ref().is_some_and(|secret| !secret.0.is_empty());
        ensure(has_secret || p2p.turn_urls.is_empty(), "p2p.turn_secret", "is needed with `turn_urls`")?;
        ensure(!has_secret || !p2p.turn_urls.is_empty(), "p2p.turn_secret", "does nothing without `turn_urls`")
    }
}

#[derive(Clone, Copy, PartialEq)]
enum IceKind {
    Stun,
    Turn,
}

impl IceKind {
    /// `None` unless the URL has the form of RFC 7064 or RFC 7065.
    fn of(url: &str) -> Option<Self> {
        let url = url.to_ascii_lowercase();
        let (kind, address) = match url.split_once(':')? {
            ("stun" | "stuns", address) => (Self::Stun, address),
            ("turn" | "turns", rest) => {
                let address = rest.strip_suffix("?transport=udp").or_else(|| rest.strip_suffix("?transport=tcp"));
                (Self::Turn, address.unwrap_or(rest))
            }
            _ => return None,
        };
        host_and_port(address).ok().map(|_| kind)
    }
}

fn ensure(condition: bool, key: &str, cause: &str) -> Result<(), String> {
    if condition { Ok(()) } else { Err(format!("relay.{key} {cause}")) }
}
