//! An operator's orders, at moments that a real server seldom offers.

use serde_json::{Value, json};
use uuid::Uuid;

use super::sim::{Sim, claim};
use crate::relay::Hub;

fn id(of: &Value, key: &str) -> Uuid {
    of[key].as_str().unwrap().parse().unwrap()
}

fn order<T>(sim: &mut Sim, lobby: Uuid, order: impl FnOnce(&mut Hub, u64) -> T) -> T {
    let (core, now_ms) = ((0..).find(|&core| sim.hub(core).describe(lobby).is_some()).unwrap(), sim.now_ms);
    let outcome = order(sim.hub(core), now_ms);
    sim.stall_disk(false);
    outcome
}

#[test]
fn deleting_strands_nobody_who_waits_for_the_disk() {
    let mut sim = Sim::new(|_| {});
    let [(host, seat), (dropped, dropped_seat)] = sim.party(json!({}));
    sim.cut(dropped);
    sim.stall_disk(true);
    let (joining, returning) = (sim.connect(json!({})), sim.connect(json!({})));
    sim.join(joining, "newcomer");
    sim.send(returning, "Reconnect", claim(&dropped_seat));

    let lobby = id(&seat, "room_id");
    order(&mut sim, lobby, |hub, now_ms| hub.handle_delete(lobby, now_ms));
    sim.wait(600_000);
    assert_eq!([host, joining, returning].map(|who| sim.client(who).close_code), [Some(4005); 3]);
    let [(_, next)] = sim.party(json!({}));
    assert_ne!(next["room_id"], seat["room_id"]);
}

#[test]
fn a_player_who_is_kicked_while_away_stays_out_after_a_crash() {
    let mut sim = Sim::new(|_| {});
    let [(_, seat), (away, away_seat)] = sim.party(json!({}));
    sim.cut(away);
    let (lobby, player) = (id(&seat, "room_id"), id(&away_seat, "player_id"));
    assert!(!order(&mut sim, lobby, |hub, now_ms| hub.handle_kick(lobby, Uuid::nil(), now_ms)));
    assert!(order(&mut sim, lobby, |hub, now_ms| hub.handle_kick(lobby, player, now_ms)));
    sim.restart(2, 0);
    let back = sim.connect(json!({}));
    sim.ask(back, "Reconnect", claim(&away_seat), "ReconnectionFailed");
}

#[test]
fn clients_are_told_that_it_was_an_operator() {
    let mut sim = Sim::new(|_| {});
    let [(host, seat), (guest, guest_seat), (rival, rival_seat)] = sim.party(json!({}));
    let watcher = sim.connect(json!({}));
    let request = json!({ "game_name": "game", "room_code": "PARTY1", "spectator_name": "w" });
    let watching = sim.ask(watcher, "JoinAsSpectator", request, "SpectatorJoined");
    let lobby = id(&seat, "room_id");
    sim.operate(host, "KickPlayer", json!({ "player_id": rival_seat["player_id"] }));
    for member in [id(&guest_seat, "player_id"), id(&watching, "spectator_id")] {
        order(&mut sim, lobby, |hub, now_ms| hub.handle_kick(lobby, member, now_ms));
    }
    let back = sim.connect(json!({}));
    let refusal = sim.ask(back, "Reconnect", claim(&guest_seat), "ReconnectionFailed");
    assert_eq!(refusal, json!({ "error_code": "KICKED", "reason": "you were removed from the room" }));
    order(&mut sim, lobby, |hub, now_ms| hub.handle_delete(lobby, now_ms));

    let endings = [
        (rival, 4007, "KICKED", "the room's authority removed you"),
        (guest, 4007, "KICKED", "an operator removed you from the room"),
        (watcher, 4007, "KICKED", "an operator removed you from the room"),
        (host, 4005, "ROOM_NOT_FOUND", "an operator deleted the room"),
    ];
    for (who, close_code, error_code, message) in endings {
        let client = sim.client(who);
        assert_eq!(client.inbox.back().unwrap()["data"], json!({ "error_code": error_code, "message": message }));
        assert_eq!(client.close_code, Some(close_code));
    }
}
