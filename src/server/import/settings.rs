//! Which of our settings each of Signal Fish Server's becomes. An absent key gets that server's default.

use std::collections::BTreeMap;
use std::num::{NonZeroU8, NonZeroU32};
use std::path::PathBuf;

use serde::de::IgnoredAny;
use toml::Table;

use super::source::{Source, read_text};
use crate::limits::Limits;
use crate::relay::Config;
use crate::relay::config::{App, Secret, StaticIceServer};
use crate::relay::wire::{Encoding, NameRules, Topology};

const DEFAULT_ORIGINS: &str = "http://localhost:3000,http://localhost:5173";
const APP_FILE: &str = "security.app_auth_path";

/// Gives the protections that are on and that we lack.
pub(crate) fn transport(source: &mut Source, top: &mut Table) -> Result<Vec<String>, String> {
    let mut lacking = Vec::new();
    if source.take("security.transport.tls.enabled")? == Some(true) {
        let mut tls = Table::new();
        for (ours, theirs) in [("certificate_file", "certificate_path"), ("key_file", "private_key_path")] {
            let key = format!("security.transport.tls.{theirs}");
            tls.insert(ours.into(), source.take::<String>(&key)?.ok_or(format!("{key} is missing"))?.into());
        }
        top.insert("tls".into(), tls.into());
    }
    let client_auth = "security.transport.tls.client_auth";
    if source.take::<String>(client_auth)?.is_some_and(|mode| mode != "none") {
        lacking.push(client_auth.into());
    }
    for name in ["enabled", "required", "require_client_fingerprint"] {
        let key = format!("security.transport.token_binding.{name}");
        if source.take(&key)? == Some(true) {
            lacking.push(key);
        }
    }
    Ok(lacking)
}

pub(crate) fn log(source: &mut Source, top: &mut Table) -> Result<(), String> {
    let mut log = Table::new();
    for (name, known) in [("level", &["error", "warn", "info", "debug"][..]), ("format", &["text", "json"])] {
        let key = format!("logging.{name}");
        match source.take::<String>(&key)?.map(|value| value.trim().to_lowercase()) {
            Some(value) if known.contains(&&*value) => drop(log.insert(name.into(), value.into())),
            Some(_) => source.skip(&key, &format!("log.{name} is one of {}", known.join(", "))),
            None => {}
        }
    }
    top.extend((!log.is_empty()).then(|| ("log".into(), log.into())));
    Ok(())
}

/// The whole server's caps on connections must stay above the relay's, or they would silently replace them.
pub(crate) fn server_limits(Config { limits: relay, .. }: &Config, top: &mut Table) {
    let server = Limits::default();
    let caps = [
        ("connections", relay.connections, server.connections),
        ("connections_per_address", relay.connections_per_address, server.connections_per_address),
    ];
    let raised = caps.into_iter().filter(|(_, relay, server)| *relay >= server.get());
    let limits: Table = raised.map(|(key, relay, _)| (key.into(), relay.saturating_add(relay / 10).into())).collect();
    top.extend((!limits.is_empty()).then(|| ("limits".into(), limits.into())));
}

pub(crate) fn relay(source: &mut Source) -> Result<Config, String> {
    let mut config = Config { names: NameRules::of_signal_fish(), ..Config::default() };
    for part in [access, apps, protocol, limits, timing, games, peer_to_peer] {
        part(source, &mut config)?;
    }
    lower_inner_limits(&mut config);
    Ok(config)
}

/// We refuse a limit that is above the one around it. Lowering it to that one changes nothing for players.
fn lower_inner_limits(Config { limits, apps, .. }: &mut Config) {
    limits.signal_bytes = limits.signal_bytes.min(limits.message_bytes);
    limits.connection_info_bytes = limits.connection_info_bytes.min(limits.message_bytes);
    limits.rooms_per_game = limits.rooms_per_game.min(limits.rooms);
    limits.connections_per_address = limits.connections_per_address.min(limits.connections);
    for app in apps.values_mut() {
        app.rooms = app.rooms.filter(|&rooms| rooms <= limits.rooms);
        app.players_per_room = app.players_per_room.filter(|seats| seats.get() <= limits.players_per_room);
    }
}

fn access(source: &mut Source, config: &mut Config) -> Result<(), String> {
    let enforced = [source.take("security.enforce_app_id_allowlist")?, source.take("security.require_websocket_auth")?];
    config.open = enforced.contains(&Some(false)) && !enforced.contains(&Some(true));
    let origins: String = source.take("security.cors_origins")?.unwrap_or(DEFAULT_ORIGINS.into());
    config.allowed_origins =
        Some(origins.split(',').map(str::trim).filter(|origin| !origin.is_empty()).map(Into::into).collect());

    source.set("security.connect_token.required", &mut config.require_connect_token)?;
    let inline = source.take::<String>("security.connect_token.public_key")?.filter(|key| !key.is_empty());
    config.connect_token_key = match (inline, source.take::<PathBuf>("security.connect_token.public_key_path")?) {
        (Some(_), Some(_)) => return Err("security.connect_token has both public_key and public_key_path".into()),
        (None, Some(file)) => Some(
            read_text(&file).map_err(|why| format!("security.connect_token.public_key_path: {why}"))?.trim().into(),
        ),
        (inline, None) => inline,
    };
    Ok(())
}

fn apps(source: &mut Source, config: &mut Config) -> Result<(), String> {
    if let Some(file) = source.take::<PathBuf>(APP_FILE)? {
        source.graft(APP_FILE, Source::read(&file).map_err(|why| format!("{APP_FILE}: {why}"))?);
        source.notes.push(format!("{APP_FILE}: its apps are copied into the result, and the file is not read again"));
    }
    let lists = ["security.allowed_apps", "security.authorized_apps", &format!("{APP_FILE}.apps")];
    for entry in lists.map(|list| source.items(list)).concat() {
        if config.open {
            source.take::<IgnoredAny>(&entry)?;
            source.skip(&entry, "Signal Fish Server ignores it too, since the allowlist is off");
            continue;
        }
        let key = |name| format!("{entry}.{name}");
        let id: String = source.take(&key("app_id"))?.ok_or(format!("{entry} has no app_id"))?;
        if source.take::<IgnoredAny>(&key("app_secret"))?.is_some() {
            source.skip(&key("app_secret"), "Signal Fish Server ignores it too, since an app id is public");
        }
        let app = App {
            name: source.take(&key("app_name"))?,
            rooms: source.take(&key("max_rooms"))?,
            players_per_room: source.take(&key("max_players_per_room"))?,
            handshakes_per_minute: source.take(&key("rate_limit_per_minute"))?,
            sender_bytes: source.take(&key("max_relay_bytes"))?,
            require_connect_token: source.take(&key("require_connect_token"))?,
        };
        if config.apps.insert(id, app).is_some() {
            return Err(format!("{entry} repeats an app_id"));
        }
    }
    match config.open || !config.apps.is_empty() {
        true => Ok(()),
        false => Err("security.allowed_apps is empty and the allowlist is on, so nobody could connect".into()),
    }
}

fn protocol(source: &mut Source, config: &mut Config) -> Result<(), String> {
    source.set("protocol.room_code_length", &mut config.room_code_length)?;
    source.set_as::<NonZeroU8, _>("server.default_max_players", &mut config.default_max_players)?;
    config.binary_formats.clear();
    let formats = [("message_pack", Encoding::MessagePack), ("rkyv", Encoding::Rkyv), ("protobuf", Encoding::Protobuf)];
    for (name, format) in formats {
        if source.take(&format!("protocol.enable_{name}_game_data"))?.unwrap_or(format == Encoding::MessagePack) {
            config.binary_formats.push(format);
        }
    }
    for (key, ours) in [("protocol.min_protocol_version", 2), ("protocol.max_protocol_version", 3)] {
        if source.take::<u16>(key)?.is_some_and(|theirs| theirs != ours) {
            source.skip(key, "versions 2 and 3 are always on");
        }
    }
    let (names, rule) = (&mut config.names, |name| format!("protocol.player_name_validation.{name}"));
    source.set("protocol.max_player_name_length", &mut names.max_length)?;
    source.set(&rule("allow_unicode_alphanumeric"), &mut names.allow_unicode_alphanumeric)?;
    source.set(&rule("allow_spaces"), &mut names.allow_spaces)?;
    source.set(&rule("allow_leading_trailing_whitespace"), &mut names.allow_leading_trailing_whitespace)?;
    source.set(&rule("allowed_symbols"), &mut names.allowed_symbols)?;
    let more: String = source.take(&rule("additional_allowed_characters"))?.unwrap_or_default();
    names.allowed_symbols.extend(more.chars());
    Ok(())
}

fn limits(source: &mut Source, Config { limits, budgets, .. }: &mut Config) -> Result<(), String> {
    // Ours are higher, and an import loosens nothing.
    (limits.connections, limits.connections_per_address) = (10_000, 64);
    (limits.rooms, limits.rooms_per_game) = (10_000, 1000);
    source.set_as::<NonZeroU32, _>("security.max_connections", &mut limits.connections)?;
    source.set_as::<NonZeroU32, _>("security.max_connections_per_ip", &mut limits.connections_per_address)?;
    source.set("security.max_message_size", &mut limits.message_bytes)?;
    source.set("security.max_outbound_message_size", &mut limits.outbound_message_bytes)?;
    source.set("security.max_signal_bytes", &mut limits.signal_bytes)?;
    source.set("security.max_connection_info_bytes", &mut limits.connection_info_bytes)?;
    source.set_as::<NonZeroU32, _>("server.max_rooms", &mut limits.rooms)?;
    source.set_as::<NonZeroU32, _>("server.max_rooms_per_game", &mut limits.rooms_per_game)?;
    source.set("server.event_buffer_size", &mut limits.replay_events)?;
    source.set_as::<NonZeroU8, _>("protocol.max_players_limit", &mut limits.players_per_room)?;
    source.set("protocol.max_game_name_length", &mut limits.game_name_bytes)?;
    source.set("websocket.send_queue_capacity", &mut limits.data_queue_messages)?;
    source.set("websocket.control_queue_capacity", &mut limits.control_queue_messages)?;
    // There, 0 means no limit, which leaves only the cap on connections.
    let spectators = source.take("server.default_max_spectators")?;
    limits.spectators_per_room = spectators.map(|most| if most == 0 { limits.connections as usize } else { most });

    source.set_seconds("rate_limit.time_window", &mut budgets.window_ms)?;
    source.set("rate_limit.max_room_creations", &mut budgets.creations)?;
    source.set("rate_limit.max_join_attempts", &mut budgets.joins)?;
    source.set("rate_limit.max_signals", &mut budgets.signals)?;
    source.set("rate_limit.max_signal_errors", &mut budgets.refused_signals)?;
    source.set("rate_limit.max_inbound_error_replies", &mut budgets.replies)?;
    source.set("rate_limit.max_relay_bytes", &mut budgets.sender_bytes)?;
    source.set("rate_limit.max_room_relay_bytes", &mut budgets.room_bytes)
}

fn timing(source: &mut Source, Config { timing, .. }: &mut Config) -> Result<(), String> {
    source.set_seconds("server.ping_timeout", &mut timing.activity_ms)?;
    source.set_seconds("server.drain_grace_secs", &mut timing.drain_ms)?;
    source.set_seconds("server.empty_room_timeout", &mut timing.empty_room_ms)?;
    source.set_seconds("server.inactive_room_timeout", &mut timing.inactive_room_ms)?;
    source.set_seconds("server.reconnection_window", &mut timing.reconnect_window_ms)?;
    if source.take("server.enable_reconnection")? == Some(false) {
        timing.reconnect_window_ms = 0;
    }
    source.set_seconds("websocket.auth_timeout_secs", &mut timing.authenticate_ms)?;
    source.set_seconds("websocket.idle_timeout_secs", &mut timing.idle_ms)?;
    source.set_seconds("websocket.server_ping_interval_secs", &mut timing.probe_interval_ms)?;
    source.set_seconds("websocket.pong_timeout_secs", &mut timing.probe_timeout_ms)?;
    source.set_seconds("websocket.delivery_stats_interval_secs", &mut timing.stats_interval_ms)?;
    source.set("websocket.slow_consumer_timeout_ms", &mut timing.full_queue_ms)?;
    source.set("websocket.max_sojourn_ms", &mut timing.queue_age_ms)
}

fn games(source: &mut Source, config: &mut Config) -> Result<(), String> {
    source.set("session.default_topology", &mut config.topology)?;
    source.set("relay_types.default_relay_type", &mut config.relay_type)?;
    let topologies: BTreeMap<String, Topology> = source.take("session.game_topology_mappings")?.unwrap_or_default();
    for (game, topology) in topologies {
        config.games.entry(game).or_default().topology = Some(topology);
    }
    let labels: BTreeMap<String, String> = source.take("relay_types.game_relay_mappings")?.unwrap_or_default();
    for (game, label) in labels {
        config.games.entry(game).or_default().relay_type = Some(label);
    }
    Ok(())
}

fn peer_to_peer(source: &mut Source, Config { p2p, .. }: &mut Config) -> Result<(), String> {
    source.set("session.enable_webrtc", &mut p2p.webrtc)?;
    source.set("session.enable_direct", &mut p2p.direct)?;
    source.set("session.enable_ice_pregather", &mut p2p.ice_at_join)?;
    for entry in source.items("session.ice_servers") {
        p2p.ice_servers.push(StaticIceServer {
            urls: source.take(&format!("{entry}.urls"))?.unwrap_or_default(),
            username: source.take(&format!("{entry}.username"))?,
            credential: source.take(&format!("{entry}.credential"))?,
        });
    }
    match source.take("turn.stun_urls")? {
        Some(urls) => p2p.stun_urls = urls,
        None if p2p.webrtc => source.skip(
            "the default of turn.stun_urls",
            "it is Google's STUN server; for WebRTC across the internet, set relay.p2p.stun_urls",
        ),
        None => {}
    }
    source.set_seconds("turn.credential_ttl_secs", &mut p2p.turn_credential_ms)?;
    if source.take("turn.enabled")? == Some(true) {
        source.set("turn.urls", &mut p2p.turn_urls)?;
    }
    if !p2p.turn_urls.is_empty() {
        p2p.turn_secret = source.take::<Secret>("turn.static_auth_secret")?.filter(|secret| !secret.0.is_empty());
    }
    Ok(())
}
