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
    assert_eq!(sim.answer_reservation(true).1.len(), 2, "the starter is expected back");
    assert_eq!(sim.heard(b), ["PlayerLeft", "AuthorityChanged", "GameStarting", "SessionPlan"]);
}

#[test]
fn a_friend_who_is_still_reconnecting_is_listed_and_gets_the_match() {
    for (crashes_first, crashes_after) in [(true, false), (false, true), (false, false)] {
        let mut sim = Sim::new(|config| config.games.entry("game".into()).or_default().starts = Some("arena".into()));
        let [(mut host, host_seat), (friend, seat)] = sim.party(json!({}));
        if crashes_first {
            sim.restart(3, 0);
            sim.wait(1000);
            host = sim.connect(json!({}));
            let snapshot = sim.ask(host, "Reconnect", claim(&host_seat), "Reconnected");
            let away = json!({ "id": seat["player_id"], "name": "p1", "reconnect_within_ms": 299_000 });
            assert_eq!(snapshot["away_players"], json!([away]));
        } else {
            sim.cut(friend);
            assert_eq!(sim.expect(host, "PlayerLeft")["reconnect_within_ms"], 300_000);
        }
        sim.say(host, "PlayerReady");
        sim.say(host, "StartGame");
        sim.stall_disk(crashes_after);
        let (room, players) = sim.answer_reservation(true);
        if crashes_after {
            sim.sync_one();
            sim.restart(3, 0);
        }
        let back = sim.connect(json!({}));
        let ticket = sim.ask(back, "Reconnect", claim(&seat), "Reconnected")["match"].take();
        assert_eq!(ticket["path"], format!("/rooms/arena/{}", room.id));
        assert_eq!(ticket["player_id"], players[1]);
    }
}

#[test]
fn a_start_that_fails_makes_no_absent_player_ready() {
    let mut sim = Sim::new(|config| config.games.entry("game".into()).or_default().starts = Some("arena".into()));
    let [(host, _), (friend, seat), (other, _)] = sim.party(json!({}));
    sim.cut(friend);
    [host, other].into_iter().for_each(|who| sim.say(who, "PlayerReady"));
    sim.wait(1000);
    sim.say(host, "StartGame");
    sim.stall_disk(true);
    sim.answer_reservation(true);
    sim.say(other, "PlayerReady");
    sim.stall_disk(false);
    let back = sim.connect(json!({}));
    let snapshot = sim.ask(back, "Reconnect", claim(&seat), "Reconnected");
    assert_eq!((&snapshot["lobby_state"], snapshot["ready_players"].as_array().unwrap().len()), (&json!("lobby"), 1));
}

#[test]
fn an_account_with_two_seats_is_invited_once_and_keeps_its_id_through_a_restart() {
    let mut sim = Sim::new(|config| config.games.entry("game".into()).or_default().starts = Some("arena".into()));
    let party: [_; 2] = sim.party(json!({ "join_token": "token of ann" }));
    party.iter().for_each(|&(who, _)| sim.say(who, "PlayerReady"));
    sim.say(party[0].0, "StartGame");
    assert_eq!(sim.answer_reservation(true).1, ["ann"]);
    sim.restart(3, 0);
    let back = sim.connect(json!({}));
    assert_eq!(sim.ask(back, "Reconnect", claim(&party[1].1), "Reconnected")["match"]["player_id"], "ann");
}

#[test]
fn a_player_who_changes_their_token_meanwhile_is_invited_under_the_new_id() {
    let (mut sim, [_, (b, _)]) = starting();
    sim.say(b, "LeaveRoom");
    let join = json!({ "game_name": "game", "room_code": "PARTY1", "player_name": "b", "join_token": "token of bob" });
    sim.send(b, "JoinRoom", join);
    sim.say(b, "PlayerReady");
    sim.answer_reservation(true);
    assert_eq!(sim.answer_reservation(true).1[1], "bob");
}
