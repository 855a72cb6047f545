//! Lobbies that start an authoritative room.

use serde_json::{Value, json};

use super::sim::{Sim, Who, claim};

fn starting() -> (Sim, [(Who, Value); 2]) {
    let mut sim = Sim::new(|config| config.games.entry("game".into()).or_default().starts = Some("arena".into()));
    let party = sim.party(json!({}));
    party.iter().for_each(|&(who, _)| sim.say(who, "PlayerReady"));
    sim.clear_inboxes();
    sim.say(party[0].0, "StartGame");
    (sim, party)
}

#[test]
fn each_player_gets_their_own_ticket_once_the_room_is_reserved() {
    let (mut sim, party) = starting();
    let watcher = sim.connect(json!({}));
    sim.send(watcher, "JoinAsSpectator", json!({ "game_name": "game", "room_code": "PARTY1", "spectator_name": "w" }));
    sim.play(party[0].0, 1);
    assert_eq!(sim.heard(party[1].0), ["NewSpectatorJoined", "GameData"]);
    sim.clear_inboxes();
    let (room, players) = sim.answer_reservation(true);
    let mut tickets = Vec::new();
    for ((who, seat), player) in party.iter().zip(&players) {
        assert_eq!(*player, format!("lobby-{}", seat["player_id"].as_str().unwrap()));
        let token = format!("{player} in arena/{}", room.id);
        tickets.push(json!({ "path": format!("/rooms/arena/{}", room.id), "token": token, "player_id": player }));
        assert_eq!(sim.expect(*who, "GameStarting")["match"], *tickets.last().unwrap());
    }
    assert_eq!(sim.expect(watcher, "GameStarting").get("match"), None);

    let [(_, late)] = sim.party(json!({ "player_name": "late" }));
    sim.restart(3, 0);
    for (seat, ticket) in [(&party[1].1, &tickets[1]), (&late, &Value::Null)] {
        let back = sim.connect(json!({}));
        assert_eq!(sim.ask(back, "Reconnect", claim(seat), "Reconnected")["match"], *ticket);
    }
}

#[test]
fn a_player_who_joins_meanwhile_is_never_left_without_a_seat() {
    let (mut sim, [(a, _), _]) = starting();
    let [(late, _)] = sim.party(json!({ "player_name": "late" }));
    sim.say(late, "PlayerReady");
    sim.answer_reservation(true);
    assert_eq!(sim.heard(a), ["LobbyStateChanged"]);
    assert_eq!(sim.answer_reservation(true).1.len(), 3);
    assert_eq!(sim.heard(a), ["GameStarting", "SessionPlan"]);
}

#[test]
fn a_failed_or_outdated_reservation_leaves_the_lobby_as_it_was() {
    let (mut sim, [(a, _), (b, _)]) = starting();
    sim.say(a, "StartGame");
    sim.answer_reservation(false);
    sim.say(b, "PlayerReady");
    sim.answer_reservation(true);
    assert_eq!(sim.heard(a), ["INTERNAL_ERROR", "LobbyStateChanged", "GAME_START_NOT_READY"]);
}

#[test]
fn nobody_is_told_of_a_match_that_a_crash_could_make_the_lobby_forget() {
    let (mut sim, [(a, seat), _]) = starting();
    sim.stall_disk(true);
    sim.answer_reservation(true);
    assert!(sim.heard(a).is_empty());
    sim.sync_one();
    let ticket = sim.expect(a, "GameStarting")["match"].take();
    sim.restart(3, 0);
    let back = sim.connect(json!({}));
    assert_eq!(sim.ask(back, "Reconnect", claim(&seat), "Reconnected")["match"], ticket);
}

#[test]
fn a_start_ends_with_its_starter() {
    let (mut sim, [(a, _), (b, _)]) = starting();
    sim.stall_disk(true);
    sim.answer_reservation(true);
    sim.cut(a);
    sim.stall_disk(false);
    sim.say(b, "StartGame");
    assert_eq!(sim.answer_reservation(true).1.len(), 1);
    assert_eq!(sim.heard(b), ["PlayerLeft", "AuthorityChanged", "GameStarting", "SessionPlan"]);
}
