use std::num::NonZeroU8;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use ed25519_dalek::{Signer, SigningKey};
use serde_json::json;

use super::sim::{START_MS, Sim, has};
use crate::relay::config::App;
use crate::relay::{Config, Version};

fn allowlist(app: App) -> impl FnOnce(&mut Config) {
    |config| {
        config.open = false;
        config.connect_token_key = Some(STANDARD.encode(SigningKey::from_bytes(&[1; 32]).verifying_key()));
        config.apps.insert("app".into(), app);
    }
}

fn token(lifetime_s: u64, nonce: &str) -> String {
    let claims = json!({ "app_id": "app", "exp": START_MS / 1000 + lifetime_s, "nonce": nonce });
    let signed = format!("sfct_v1.{}", URL_SAFE_NO_PAD.encode(claims.to_string()));
    let signature = SigningKey::from_bytes(&[1; 32]).sign(signed.as_bytes());
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature.to_bytes()))
}

#[test]
fn a_token_is_checked_at_its_edges_and_may_be_retried() {
    let mut sim = Sim::new(allowlist(App { require_connect_token: Some(true), ..App::default() }));
    let who = sim.open();
    sim.send(who, "Authenticate", json!({ "app_id": "app" }));
    assert_eq!(sim.heard(who), ["CONNECT_TOKEN_REQUIRED"]);
    for bad in [token(0, "n"), token(361, "n"), token(60, ""), token(60, &"n".repeat(129)), token(60, "n") + "="] {
        sim.send(who, "Authenticate", json!({ "app_id": "app", "connect_token": bad }));
        assert_eq!(sim.heard(who), ["CONNECT_TOKEN_INVALID"]);
    }
    sim.send(who, "Authenticate", json!({ "app_id": "app", "connect_token": token(360, "n") }));
    assert_eq!(sim.heard(who), ["Authenticated", "ProtocolInfo"]);
}

#[test]
fn one_address_gets_half_of_an_apps_handshakes() {
    let mut sim = Sim::new(allowlist(App { handshakes_per_minute: Some(4), ..App::default() }));
    let admitted = |sim: &mut Sim, host: u8| {
        let who = sim.open_from(Version::V3, Some([192, 0, 2, host].into()));
        sim.send(who, "Authenticate", json!({ "app_id": "app" }));
        sim.client(who).is_open()
    };
    assert_eq!([1, 1, 1, 2, 2, 3].map(|host| admitted(&mut sim, host)), [true, true, false, true, true, false]);
    sim.wait(60_000);
    assert!(admitted(&mut sim, 1));
}

#[test]
fn connection_caps_hold_across_cores_and_count_an_ipv6_network_as_one() {
    let mut sim = Sim::new(|config| (config.limits.connections, config.limits.connections_per_address) = (3, 2));
    let addresses = ["2001:db8::1", "2001:db8::2", "2001:db8::3", "192.0.2.1", "192.0.2.2"];
    let clients = addresses.map(|address| sim.open_from(Version::V2, address.parse().ok()));
    assert_eq!(clients.map(|who| sim.client(who).is_open()), [true, true, false, true, false]);
    assert_eq!(sim.heard(clients[2]), ["TOO_MANY_CONNECTIONS"]);
    sim.join(clients[0], "moves");
    sim.cut(clients[0]);
    let again = sim.open_from(Version::V2, addresses[2].parse().ok());
    assert!(sim.client(again).is_open());
}

#[test]
fn an_app_has_its_own_name_and_caps() {
    let app = App { name: Some("Mine".into()), rooms: Some(1), players_per_room: NonZeroU8::new(4), ..App::default() };
    let mut sim = Sim::new(allowlist(app));
    let [a, b] = [sim.open(), sim.connect(json!({}))];
    has(&sim.ask(a, "Authenticate", json!({ "app_id": "app" }), "Authenticated"), json!({ "app_name": "Mine" }));
    sim.send(b, "JoinRoom", json!({ "game_name": "g", "player_name": "b", "max_players": 5 }));
    assert_eq!(sim.heard(b), ["INVALID_MAX_PLAYERS"]);
    has(&sim.party::<1>(json!({}))[0].1, json!({ "max_players": 4 }));
    sim.send(b, "JoinRoom", json!({ "game_name": "g", "player_name": "b" }));
    assert_eq!(sim.heard(b), ["MAX_ROOMS_PER_GAME_EXCEEDED"]);
}
