use serde_json::{Value, json};

use super::sim::{Sim, claim, has};
use crate::relay::lobby::Unreadable;

const WINDOW_MS: u64 = 300_000;

/// The snapshot, or the refusal.
fn reconnect(sim: &mut Sim, seat: &Value) -> Value {
    let who = sim.connect(json!({}));
    sim.send(who, "Reconnect", claim(seat));
    sim.client(who).inbox[0]["data"].clone()
}

#[test]
fn a_crash_keeps_tokens_size_and_password_whatever_the_core_count() {
    let mut sim = Sim::new(|_| {});
    let [(_, first), (_, second)] = sim.party(json!({ "max_players": 3, "password": "sesame" }));
    for (_, record) in sim.disk.values() {
        let stored = String::from_utf8_lossy(record);
        assert!(!stored.contains("sesame") && !stored.contains(first["reconnection_token"].as_str().unwrap()));
    }
    sim.restart(5, 2000);
    let back = reconnect(&mut sim, &first);
    has(&back, json!({ "room_code": "PARTY1", "max_players": 3, "is_authority": true, "replay": "truncated" }));
    assert_eq!(back["current_players"][0]["epoch"], 2);
    assert_eq!(reconnect(&mut sim, &second)["player_id"], second["player_id"]);
    let stranger = sim.connect(json!({}));
    sim.join(stranger, "stranger");
    assert_eq!(sim.heard(stranger), ["PASSWORD_REQUIRED"]);
    let [(_, third)] = sim.party(json!({ "password": "sesame", "player_name": "third" }));
    has(&third, json!({ "room_id": first["room_id"], "max_players": 3 }));
}

#[test]
fn a_crash_during_a_reconnect_leaves_both_tokens_good_and_the_epoch_spent() {
    for keeps_old_token in [true, false] {
        let mut sim = Sim::new(|_| {});
        let [(who, old)] = sim.party(json!({}));
        sim.cut(who);
        let new = reconnect(&mut sim, &old);
        sim.restart(3, 0);
        let back = reconnect(&mut sim, if keeps_old_token { &old } else { &new });
        assert_eq!(back["current_players"][0]["epoch"], 3);
        sim.wait(1000);
        sim.restart(3, 0);
        for spent in [&old, &new] {
            assert_eq!(reconnect(&mut sim, spent)["error_code"], "RECONNECTION_TOKEN_INVALID");
        }
    }
}

#[test]
fn a_token_is_good_until_its_successor_has_arrived() {
    for ending in ["cut", "crash", "shutdown"] {
        let mut sim = Sim::new(|_| {});
        let [(who, old)] = sim.party(json!({}));
        sim.cut(who);
        for _ in 0..3 {
            let deaf = sim.connect(json!({}));
            sim.client(deaf).answers_probes = false;
            sim.ask(deaf, "Reconnect", claim(&old), "Reconnected");
            // What a client sends proves nothing about what it has received.
            sim.say(deaf, "Ping");
            sim.wait(2000);
            match ending {
                "cut" => sim.cut(deaf),
                "crash" => sim.restart(2, 0),
                _ => {
                    sim.shut_down();
                    sim.wait(500);
                    sim.restart(2, 0);
                }
            }
        }
        let back = sim.connect(json!({}));
        let new = sim.ask(back, "Reconnect", claim(&old), "Reconnected");
        sim.cut(back);
        assert_eq!(reconnect(&mut sim, &old)["error_code"], "RECONNECTION_TOKEN_INVALID", "{ending}");
        assert_eq!(reconnect(&mut sim, &new)["player_id"], old["player_id"], "{ending}");
    }
}

#[test]
fn the_ping_that_voids_a_token_never_overtakes_its_successor() {
    let mut sim = Sim::new(|_| {});
    let [(who, old)] = sim.party(json!({}));
    sim.cut(who);
    let slow = sim.connect(json!({}));
    // The first claim only takes the connection to the lobby's core.
    let wrong = json!({ "player_id": old["player_id"], "room_id": old["room_id"], "auth_token": "wrong" });
    sim.ask(slow, "Reconnect", wrong, "ReconnectionFailed");
    sim.set_window(slow, 0);
    sim.send(slow, "Reconnect", claim(&old));
    sim.wait(20_000);
    assert!(sim.client(slow).close_code.is_some());
    let back = reconnect(&mut sim, &old);
    assert_eq!(back["current_players"][0]["epoch"], 3);
}

#[test]
fn restarts_do_not_stretch_a_window() {
    let mut sim = Sim::new(|_| {});
    let [(early, first), (_, second), (_, third)] = sim.party(json!({}));
    sim.cut(early);
    sim.wait(WINDOW_MS / 2);
    sim.restart(3, 0);
    sim.wait(WINDOW_MS / 2);
    sim.restart(3, 0);
    assert_eq!(reconnect(&mut sim, &first)["error_code"], "RECONNECTION_EXPIRED");
    sim.wait(WINDOW_MS / 2 - 1);
    assert_eq!(reconnect(&mut sim, &second)["player_id"], second["player_id"]);
    sim.wait(1);
    assert_eq!(reconnect(&mut sim, &third)["error_code"], "RECONNECTION_EXPIRED");
}

#[test]
fn a_long_game_survives_a_crash_but_not_a_long_outage() {
    let mut sim = Sim::new(|_| {});
    let [(_, seat)] = sim.party(json!({}));
    sim.wait(10 * WINDOW_MS + WINDOW_MS / 2);
    sim.restart(3, WINDOW_MS - 1);
    assert_eq!(reconnect(&mut sim, &seat)["player_id"], seat["player_id"]);
    sim.restart(3, 2 * WINDOW_MS);
    assert!(sim.disk.is_empty());
}

#[test]
fn confirmed_moderation_survives_a_crash() {
    let mut sim = Sim::new(|_| {});
    let [(boss, own), (_, kicked)] = sim.party(json!({}));
    sim.operate(boss, "RegenerateRoomCode", Value::Null);
    let code = sim.expect(boss, "RoomOperationResult")["result"]["data"]["room_code"].take();
    sim.operate(boss, "SetRoomAccess", json!({ "password": "new" }));
    sim.operate(boss, "BanPlayer", json!({ "player_id": kicked["player_id"] }));
    sim.restart(7, 0);
    assert_eq!(reconnect(&mut sim, &kicked)["error_code"], "KICKED");
    let [(_, seat)] = sim.party(json!({ "room_code": code, "password": "new" }));
    assert_eq!(seat["room_id"], own["room_id"]);
}

#[test]
fn a_kicked_player_who_missed_the_close_is_told_on_return() {
    for sanction in ["KickPlayer", "BanPlayer"] {
        let mut sim = Sim::new(|_| {});
        let [(boss, _), (_, kicked)] = sim.party(json!({}));
        let target = json!({ "player_id": kicked["player_id"] });
        sim.operate(boss, sanction, target.clone());
        assert_eq!(reconnect(&mut sim, &kicked)["error_code"], "KICKED");
        sim.clear_inboxes();
        sim.operate(boss, sanction, target);
        assert_eq!(sim.expect(boss, "RoomOperationResult")["result"]["data"]["error_code"], "KICK_TARGET_NOT_FOUND");
        sim.restart(3, 0);
        assert_eq!(reconnect(&mut sim, &kicked)["error_code"], "KICKED");
    }
}

#[test]
fn after_a_restart_authority_returns_to_its_last_holder_alone() {
    for ending in ["crash", "shutdown", "crash during a claim"] {
        let mut sim = Sim::new(|_| {});
        let [(a, former), (b, holder)] = sim.party(json!({}));
        sim.cut(a);
        sim.send(b, "AuthorityRequest", json!({ "become_authority": true }));
        sim.wait(1000);
        if ending == "shutdown" {
            sim.shut_down();
            sim.wait(500);
        } else if ending == "crash during a claim" {
            let back = sim.connect(json!({}));
            sim.stall_disk(true);
            sim.send(back, "Reconnect", claim(&former));
            sim.sync_one();
        }
        sim.restart(3, 0);
        assert_eq!(reconnect(&mut sim, &former)["is_authority"], false, "{ending}");
        assert_eq!(reconnect(&mut sim, &holder)["is_authority"], true, "{ending}");
    }
}

#[test]
fn a_started_game_keeps_its_plan_through_a_shutdown() {
    let mut sim = Sim::new(|config| config.topology = crate::relay::wire::Topology::Host);
    let [(a, first), (b, _)] = sim.party(json!({}));
    [a, b].into_iter().for_each(|who| sim.say(who, "PlayerReady"));
    sim.say(a, "StartGame");
    sim.shut_down();
    sim.wait(500);
    assert!(sim.is_drained());
    sim.restart(3, 1000);
    let back = sim.connect(json!({}));
    let snapshot = sim.ask(back, "Reconnect", claim(&first), "Reconnected");
    has(&snapshot, json!({ "lobby_state": "finalized", "ready_players": [first["player_id"]] }));
    has(&sim.expect(back, "SessionPlan"), json!({ "transport": "webrtc", "host": first["player_id"] }));
}

#[test]
fn a_record_that_cannot_be_read_is_left_alone() {
    let mut sim = Sim::new(|_| {});
    let newer = rmp_serde::to_vec_named(&json!({ "format": 2 })).unwrap();
    assert!(matches!(sim.hub(0).handle_stored(0, &newer, 0), Err(Unreadable::Newer(2))));
    assert!(matches!(sim.hub(0).handle_stored(0, b"junk", 0), Err(Unreadable::Damaged(_))));
    assert!(sim.hub(0).poll_action().is_none());
}

/// Never regenerate this file: it stands for what is on operators' disks.
#[test]
fn a_record_of_format_1_still_opens() {
    let mut sim = Sim::new(|_| {});
    let seat: Value = serde_json::from_str(include_str!("format-1.json")).unwrap();
    let slot = seat["slot"].as_u64().unwrap() as u16;
    let id = seat["room_id"].as_str().unwrap().parse().unwrap();
    sim.disk.insert(id, (slot, include_bytes!("format-1.msgpack").to_vec()));
    sim.restart(3, 0);
    has(&reconnect(&mut sim, &seat), json!({ "room_code": "PARTY1", "lobby_state": "finalized", "max_players": 5 }));
    let [(_, joiner)] = sim.party(json!({ "password": "sesame", "player_name": "joiner" }));
    assert_eq!(joiner["room_id"], seat["room_id"]);
}
