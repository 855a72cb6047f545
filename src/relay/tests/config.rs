use std::num::NonZeroU8;

use super::sim::open_config;
use crate::relay::Config;
use crate::relay::config::{Secret, StaticIceServer};

fn allowing(origin: &str) -> Config {
    Config { allowed_origins: Some(vec![origin.into()]), ..open_config() }
}

#[test]
fn an_allowed_origin_matches_what_a_browser_sends_for_it() {
    let cases = [
        ("https://game.example:443", "https://game.example"),
        ("http://game.example:80/", "http://game.example"),
        (" HTTPS://Game.Example/ ", "https://game.example"),
        ("https://game.example:08443", "https://game.example:8443"),
        ("http://[2001:DB8:0:0:0:0:0:1]:80", "http://[2001:db8::1]"),
        ("capacitor://localhost", "capacitor://localhost"),
        ("null", "null"),
    ];
    for (written, sent) in cases {
        let config = allowing(written);
        assert!(config.validate().is_ok() && config.allows_origin(sent), "{written}");
        for other in ["https://game.example:80", "http://game.example:443", "https://game.example.org", "junk"] {
            assert!(!config.allows_origin(other), "{written} admits {other}");
        }
    }
}

#[test]
fn an_origin_that_no_browser_sends_is_refused_with_the_reason() {
    let cases = [
        ("game.example", "no scheme"),
        ("://game.example", "no scheme"),
        ("wss://game.example", "the page's address"),
        ("file:///game.html", "null"),
        ("https://game.example?x", "no path, query"),
        ("https://me@game.example", "user name"),
        ("https://game.example:", "port"),
        ("https://game.example:65536", "port"),
        ("https://*.game.example", "wildcards"),
        ("https://.game.example", "malformed"),
        ("https://bücher.example", "xn--"),
        ("http://127.1", "IPv4"),
        ("http://[::g]", "IPv6"),
    ];
    for (written, reason) in cases {
        let error = allowing(written).validate().unwrap_err();
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn lowering_a_limit_needs_no_change_to_the_defaults_within_it() {
    let mut config = open_config();
    (config.limits.message_bytes, config.limits.rooms, config.limits.connections) = (256, 1, 1);
    config.p2p.turn_urls = vec!["turns:turn.example:5349?transport=tcp".into(), "turn:[2001:db8::1]".into()];
    config.p2p.turn_secret = Some(Secret("secret".into()));
    assert_eq!(config.validate(), Ok(()));
}

#[test]
fn by_default_only_pages_from_loopback_may_connect() {
    let config = open_config();
    for origin in ["http://localhost:5173", "https://127.0.0.1", "http://[::1]:80", "http://[::1]"] {
        assert!(config.allows_origin(origin), "{origin}");
    }
    for origin in ["https://game.example", "http://localhost.game.example", "http://localhost:1@game.example", "null"] {
        assert!(!config.allows_origin(origin), "{origin}");
    }
}

#[test]
fn a_bad_config_names_its_key() {
    type Spoil = fn(&mut Config);
    let cases: [(&str, Spoil); _] = [
        ("relay.apps", |config| config.open = false),
        ("relay.connect_token_key", |config| config.require_connect_token = true),
        ("relay.connect_token_key", |config| config.connect_token_key = Some("short".into())),
        ("relay.allowed_origins", |config| config.allowed_origins = Some(vec!["https://game.example/play".into()])),
        ("relay.default_max_players", |config| config.limits.players_per_room = 4),
        ("relay.timing.idle_ms", |config| config.timing.idle_ms = u64::MAX),
        ("relay.p2p.turn_secret", |config| config.p2p.turn_urls = vec!["turn:turn.example".into()]),
        ("relay.p2p.stun_urls", |config| config.p2p.stun_urls = vec!["stun.example".into()]),
        ("relay.p2p.stun_urls", |config| config.p2p.stun_urls = vec!["stun://stun.example".into()]),
        ("relay.p2p.stun_urls", |config| config.p2p.stun_urls = vec!["stun:stun.example?transport=udp".into()]),
        ("relay.p2p.turn_urls", |config| config.p2p.turn_urls = vec!["turn:user@turn.example".into()]),
        ("relay.p2p.turn_secret", |config| config.p2p.turn_secret = Some(Secret("unused".into()))),
        ("relay.p2p.ice_servers", |config| {
            let urls = vec!["turn:turn.example".into()];
            config.p2p.ice_servers = vec![StaticIceServer { urls, username: None, credential: None }];
        }),
        ("relay.limits.rooms is 0", |config| config.limits.rooms = 0),
        ("relay.limits.signal_bytes is 70000, but can be at most 65536", |config| config.limits.signal_bytes = 70_000),
        ("relay.limits.connection_info_bytes", |config| config.limits.connection_info_bytes = 70_000),
        ("relay.limits.rooms_per_game", |config| config.limits.rooms_per_game = 200_000),
        ("relay.limits.connections_per_address", |config| config.limits.connections_per_address = 200_000),
        ("relay.apps.\"a\".rooms", |config| config.apps.entry("a".into()).or_default().rooms = Some(200_000)),
        ("relay.apps.\"a\".players_per_room", |config| {
            config.apps.entry("a".into()).or_default().players_per_room = NonZeroU8::new(101);
        }),
    ];
    for (key, spoil) in cases {
        let mut config = open_config();
        spoil(&mut config);
        assert!(config.validate().unwrap_err().starts_with(key), "{key}");
    }
    assert!(!format!("{:?}", Secret("hunter2".into())).contains("hunter2"));
}
