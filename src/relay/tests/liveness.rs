use serde_json::json;

use super::sim::{Sim, claim, has};

#[test]
fn answering_probes_is_enough_and_ignoring_one_is_fatal() {
    let mut sim = Sim::new(|_| {});
    let [polite, mute] = [sim.open(), sim.open()];
    sim.client(mute).answers_probes = false;
    sim.wait(14_999);
    assert_eq!(sim.client(mute).close_code, None);
    sim.wait(1);
    assert_eq!(sim.client(mute).close_code, Some(4003));
    sim.wait(1_000_000);
    assert!(sim.client(polite).is_open());
}

#[test]
fn junk_is_a_frame_but_not_activity() {
    for (activity_ms, code, farewell) in [(30_000, 4003, "ACTIVITY_TIMEOUT"), (0, 4004, "CONNECTION_IDLE_TIMEOUT")] {
        let mut sim =
            Sim::new(|config| (config.timing.probe_interval_ms, config.timing.activity_ms) = (0, activity_ms));
        let who = sim.open();
        sim.wait(29_000);
        sim.send_text(who, "junk");
        sim.wait(if activity_ms > 0 { 999 } else { 299_999 });
        assert_eq!(sim.heard(who), ["INVALID_INPUT"]);
        sim.wait(1);
        assert_eq!((sim.client(who).close_code, sim.heard(who)), (Some(code), vec![farewell.into()]));
    }
}

#[test]
fn an_inactive_room_is_removed_with_its_tokens() {
    let mut sim = Sim::new(|_| {});
    let [(player, seat)] = sim.party(json!({}));
    let watcher = sim.connect(json!({}));
    let request = json!({ "game_name": "game", "room_code": "party1", "spectator_name": "w" });
    sim.ask(watcher, "JoinAsSpectator", request, "SpectatorJoined");
    sim.wait(1000);
    sim.play(player, 1);
    sim.wait(3_599_999);
    sim.clear_inboxes();
    sim.wait(1);
    assert_eq!((sim.client(player).close_code, sim.heard(player)), (Some(4005), vec!["ROOM_NOT_FOUND".into()]));
    has(&sim.expect(watcher, "SpectatorLeft"), json!({ "reason": "room_closed" }));
    sim.send(watcher, "Reconnect", claim(&seat));
    assert_eq!(sim.heard(watcher), ["RECONNECTION_FAILED"]);
    assert!(sim.disk.is_empty());
}

#[test]
fn a_drain_keeps_games_going_until_its_deadline() {
    let mut sim = Sim::new(|_| {});
    let [(a, _), (gone, seat)] = sim.party(json!({}));
    sim.cut(gone);
    let late = sim.connect(json!({}));
    sim.clear_inboxes();
    sim.shut_down();
    has(&sim.expect(a, "GoingAway"), json!({ "deadline_ms": sim.now_ms + 500 }));
    sim.send(late, "JoinRoom", json!({ "game_name": "game", "player_name": "late" }));
    sim.send(late, "JoinRoom", json!({ "game_name": "game", "player_name": "late", "room_code": "OTHER1" }));
    sim.send(late, "Reconnect", claim(&seat));
    sim.join(late, "late");
    sim.play(a, 1);
    assert_eq!(
        sim.heard(late),
        ["GoingAway", "SERVER_DRAINING", "SERVER_DRAINING", "SERVER_DRAINING", "RoomJoined", "GameData"]
    );
    sim.wait(499);
    sim.clear_inboxes();
    sim.stall_disk(true);
    sim.wait(1);
    assert_eq!([a, late].map(|who| (sim.client(who).close_code, sim.heard(who).len())), [(Some(4000), 0); 2]);
    assert!(!sim.is_drained());
    sim.stall_disk(false);
    assert!(sim.is_drained());
}

#[test]
fn with_nobody_connected_there_is_no_drain() {
    let mut sim = Sim::new(|_| {});
    let [(only, _)] = sim.party(json!({}));
    sim.cut(only);
    sim.shut_down();
    assert!(sim.is_drained());
}
