use serde_json::{Value, json};

use super::{Imported, Source, convert};
use crate::relay::Config;
use crate::relay::config::App;
use crate::relay::wire::Encoding;

const KEY: &str = "UrpH4u9Jlcj7Cq2/EPXm7n03NCxa6/9LH+BOcy3EqWM=";

fn attempt(json: Value) -> Result<Imported, String> {
    convert(&mut Source::parse(&json.to_string())?)
}

/// The relay's config as the server would read it back, and the notes.
fn import(json: Value) -> (Config, String) {
    let Imported { toml, notes } = attempt(json).unwrap();
    (toml.parse::<toml::Table>().unwrap()["relay"].clone().try_into().unwrap(), notes.join("\n"))
}

fn open(mut json: Value) -> Value {
    json["security"]["enforce_app_id_allowlist"] = false.into();
    json
}

#[test]
fn absent_security_keys_keep_their_strict_defaults() {
    let (config, notes) = import(json!({ "security": { "authorized_apps": [{ "app_id": "a.b \"c\"" }] } }));
    assert!(!config.open && config.allows_origin("http://localhost:3000") && !config.allows_origin("http://localhost"));
    assert_eq!(Vec::from_iter(config.apps), [("a.b \"c\"".into(), App::default())]);
    assert_eq!((config.limits.connections_per_address, config.limits.rooms_per_game), (64, 1000));
    assert!(config.p2p.stun_urls.is_empty() && notes.contains("turn.stun_urls"));
    assert!(attempt(json!({})).err().unwrap().contains("security.allowed_apps"));
}

#[test]
fn values_are_converted() {
    let (config, _) = import(open(json!({
        "server": { "ping_timeout": 7, "enable_reconnection": false, "default_max_spectators": 3, "room_code_prefix": null },
        "protocol": {
            "enable_message_pack_game_data": false,
            "enable_protobuf_game_data": true,
            "player_name_validation": { "allowed_symbols": ["."], "additional_allowed_characters": "#!" },
        },
        "security": { "cors_origins": "https://a.example, https://b.example" },
        "session": { "ice_servers": [{ "urls": ["turn:t.example"], "username": "u", "credential": "c" }] },
        "relay_types": { "game_relay_mappings": { "My Game": "unity" } },
    })));
    assert_eq!((config.timing.activity_ms, config.timing.reconnect_window_ms), (7000, 0));
    assert_eq!(config.limits.spectators_per_room, Some(3));
    assert_eq!(config.binary_formats, [Encoding::Protobuf]);
    assert_eq!(config.names.allowed_symbols, ['.', '#', '!']);
    assert!(config.allows_origin("https://b.example"));
    assert_eq!(config.p2p.ice_servers[0].credential.as_ref().unwrap().0, "c");
    assert_eq!(config.games["My Game"].relay_type.as_deref(), Some("unity"));
}

#[test]
fn tls_logs_and_high_caps_reach_the_servers_own_tables() {
    let tls = json!({ "enabled": true, "certificate_path": "c.pem", "private_key_path": "k.pem" });
    let security = json!({ "max_connections_per_ip": 5000, "transport": { "tls": tls } });
    let toml =
        attempt(open(json!({ "port": 443, "logging": { "level": "Warn" }, "security": security }))).unwrap().toml;
    let config: crate::server::config::Config = toml::from_str(&toml).unwrap();
    assert_eq!((config.listen.port(), config.limits.connections_per_address.get()), (443, 5500));
    assert_eq!(config.tls.unwrap().key_file.to_str(), Some("k.pem"));
    assert!(toml.contains("level = \"warn\""));
}

#[test]
fn files_of_apps_and_keys_are_read() {
    let folder = tempfile::tempdir().unwrap();
    let [apps, key] = ["apps.json", "key"].map(|name| folder.path().join(name));
    let json =
        json!({ "security": { "app_auth_path": apps, "connect_token": { "public_key_path": key, "required": true } } });
    assert!(attempt(json.clone()).err().unwrap().contains("public_key_path"));
    std::fs::write(&key, format!("{KEY}\r\n")).unwrap();
    std::fs::write(&apps, "\u{feff}{\"apps\":[{\"app_id\":\"a\",\"require_connect_token\":false}]}").unwrap();
    let (config, _) = import(json);
    assert_eq!((config.connect_token_key.as_deref(), config.require_connect_token), (Some(KEY), true));
    assert_eq!(config.apps["a"].require_connect_token, Some(false));
}

#[test]
fn every_other_key_is_listed_without_its_value() {
    let (_, notes) = import(open(json!({
        "logging": { "level": "hunter2" },
        "server": { "max_roms": 5 },
        "protocol": { "min_protocol_version": 3 },
        "security": { "metrics_auth_token": "hunter2", "allowed_apps": [{ "app_id": "hunter2" }] },
        "turn": { "static_auth_secret": "hunter2", "stun_urls": [] },
    })));
    let keys = [
        "logging.level",
        "server.max_roms",
        "protocol.min_protocol_version",
        "SECURITY, not carried over: security.metrics_auth_token",
        "security.allowed_apps.0",
        "turn.static_auth_secret",
    ];
    assert!(keys.iter().all(|key| notes.contains(key)) && notes.lines().count() == keys.len(), "{notes}");
    assert!(!notes.contains("hunter2"));
}

#[test]
fn a_protection_that_we_lack_stops_the_import() {
    let cases = [
        ("tls.client_auth", json!({ "transport": { "tls": { "client_auth": "require" } } })),
        ("token_binding.required", json!({ "transport": { "token_binding": { "required": true } } })),
        ("tls.enabld", json!({ "transport": { "tls": { "enabld": true } } })),
        ("connect_token.requierd", json!({ "connect_token": { "requierd": true } })),
        ("security.transport", json!({ "transport": "tls" })),
    ];
    for (key, security) in cases {
        assert!(attempt(open(json!({ "security": security }))).err().unwrap().contains(key), "{key}");
    }
}

#[test]
fn a_wrong_value_names_its_key_and_is_not_quoted() {
    let error = attempt(json!({ "security": { "enforce_app_id_allowlist": "hunter2" } })).err().unwrap();
    assert_eq!(error, "security.enforce_app_id_allowlist has the wrong kind of value: expected a boolean");
}

#[test]
fn a_leftover_app_secret_is_dropped_with_a_note() {
    for list in ["allowed_apps", "authorized_apps"] {
        let Imported { toml, notes } =
            attempt(json!({ "security": { list: [{ "app_id": "mine", "app_secret": "hunter2" }] } })).unwrap();
        let notes = notes.join("\n");
        assert!(toml.contains("[relay.apps.mine]") && notes.contains(&format!("{list}.0.app_secret")), "{notes}");
        assert!(!toml.contains("hunter2") && !notes.contains("hunter2"));
    }
}

#[test]
fn the_rules_for_names_stay_those_of_the_old_server() {
    let names = import(open(json!({}))).0.names;
    assert_eq!((names.everyday, names.max_length, names.allowed_symbols), (false, 32, vec!['-', '_']));
}

#[test]
fn a_number_that_is_too_large_is_told_its_range() {
    let cases = [
        (json!({ "port": 70_000 }), "port must be a whole number from 0 to 65535"),
        (json!({ "protocol": { "max_players_limit": 300 } }), "max_players_limit must be a whole number from 1 to 255"),
        (json!({ "server": { "max_rooms": 1u64 << 32 } }), "max_rooms must be a whole number from 1 to 4294967295"),
        (json!({ "security": { "max_message_size": 1 << 30 } }), "must be from 256 to 67108864"),
    ];
    for (json, ending) in cases {
        let error = attempt(open(json)).err().unwrap();
        assert!(error.ends_with(ending), "{error}");
    }
}

#[test]
fn what_never_took_effect_is_put_right_or_refused() {
    let app = json!({ "app_id": "a", "max_rooms": 6, "max_players_per_room": 200 });
    let (config, notes) = import(json!({
        "server": { "max_rooms": 5 },
        "security": { "allowed_apps": [app], "cors_origins": "https://a.example:443/", "max_signal_bytes": 1 << 20 },
        "turn": { "enabled": true, "static_auth_secret": "hunter2" },
    }));
    assert!(config.allows_origin("https://a.example"));
    assert_eq!((config.limits.rooms_per_game, config.limits.signal_bytes), (5, 65_536));
    assert_eq!(config.apps["a"], App::default());
    assert!(config.p2p.turn_secret.is_none() && notes.contains("turn.static_auth_secret"));
    let error = attempt(open(json!({ "security": { "cors_origins": "wss://a.example" } }))).err().unwrap();
    assert!(error.contains("no browser sends"), "{error}");
}
