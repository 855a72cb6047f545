use serde_json::{Value, json};

use super::sim::{Sim, claim, has};

#[test]
fn pipelined_requests_follow_the_room_from_core_to_core() {
    let mut sim = Sim::new(|_| {});
    let codes: Vec<_> = (0..8).map(|n| format!("ROOM0{n}")).collect();
    let hosts: Vec<_> = codes.iter().map(|code| sim.party::<1>(json!({ "room_code": code }))[0].0).collect();
    let rover = sim.connect(json!({}));
    sim.stall_disk(true);
    for code in &codes {
        sim.send(rover, "JoinRoom", json!({ "game_name": "game", "room_code": code, "player_name": "rover" }));
        sim.play(rover, &**code);
        sim.say(rover, "LeaveRoom");
    }
    sim.stall_disk(false);
    assert_eq!(sim.heard(rover), ["RoomJoined", "RoomLeft"].repeat(8));
    assert!(sim.client(rover).moves >= 3);
    for (index, host) in hosts.into_iter().enumerate() {
        sim.expect(host, "PlayerJoined");
        has(&sim.expect(host, "GameData"), json!({ "data": codes[index], "epoch": index + 1, "seq": 1 }));
    }
}

#[test]
fn a_join_waits_for_the_disk_and_game_data_does_not() {
    let mut sim = Sim::new(|_| {});
    let [(a, _), (b, _)] = sim.party(json!({ "max_players": 3 }));
    let [first, second] = [sim.connect(json!({})), sim.connect(json!({}))];
    sim.stall_disk(true);
    sim.join(first, "first");
    sim.join(second, "second");
    sim.operate(a, "UnbanPlayer", json!({ "player_id": uuid::Uuid::nil() }));
    (0..2000).for_each(|n| sim.play(a, n));
    sim.say(a, "Ping");
    assert_eq!([first, second, a, b].map(|who| sim.heard(who).len()), [0, 0, 0, 2000]);
    sim.stall_disk(false);
    assert_eq!([first, second].map(|who| sim.heard(who)), [["RoomJoined"], ["ROOM_FULL"]]);
    assert_eq!(sim.heard(a), ["PlayerJoined", "RoomOperationResult", "Pong"]);
}

#[test]
fn simultaneous_creators_share_one_room() {
    let mut sim = Sim::new(|_| {});
    let [a, b] = [sim.open(), sim.open()];
    sim.stall_disk(true);
    sim.join(a, "a");
    sim.join(b, "b");
    sim.stall_disk(false);
    let created = sim.expect(a, "RoomJoined");
    has(&created, json!({ "lobby_state": "waiting", "is_authority": true }));
    has(
        &sim.expect(b, "RoomJoined"),
        json!({ "room_id": created["room_id"], "lobby_state": "lobby", "is_authority": false }),
    );
}

#[test]
fn a_claim_in_flight_excludes_rivals_and_yields_to_a_kick() {
    let mut sim = Sim::new(|_| {});
    let [(boss, _), (gone, seat)] = sim.party(json!({}));
    sim.cut(gone);
    let [first, second, third] = [(); 3].map(|()| sim.connect(json!({})));
    sim.stall_disk(true);
    sim.send(first, "Reconnect", claim(&seat));
    sim.send(second, "Reconnect", claim(&seat));
    assert_eq!(sim.heard(second), ["RECONNECTION_FAILED"]);
    sim.cut(first);
    sim.send(third, "Reconnect", claim(&seat));
    sim.operate(boss, "KickPlayer", json!({ "player_id": seat["player_id"] }));
    sim.stall_disk(false);
    assert_eq!(sim.heard(third), ["KICKED"]);
}

#[test]
fn room_caps_hold_across_cores_and_free_up() {
    let mut sim = Sim::new(|config| (config.limits.rooms, config.limits.rooms_per_game) = (3, 2));
    let create = |sim: &mut Sim, game: &str| {
        let who = sim.open();
        sim.send(who, "JoinRoom", json!({ "game_name": game, "player_name": "p" }));
        sim.say(who, "LeaveRoom");
        sim.heard(who)[0] == "RoomJoined"
    };
    assert_eq!(["a", "a", "a", "b", "c"].map(|game| create(&mut sim, game)), [true, true, false, true, false]);
    sim.wait(300_000);
    assert!(sim.disk.is_empty() && create(&mut sim, "a"));
}

#[test]
fn missed_events_keep_to_the_outbound_limit() {
    let mut sim = Sim::new(|config| config.limits.outbound_message_bytes = 2048);
    let [(a, _), (b, seat)] = sim.party(json!({}));
    sim.cut(b);
    (0..51).for_each(|_| sim.say(a, "PlayerReady"));
    let back = sim.connect(json!({}));
    let answer = sim.ask(back, "Reconnect", claim(&seat), "Reconnected");
    assert_eq!(answer["replay"], "truncated");
    assert_eq!(answer["missed_events"].as_array().unwrap().last().unwrap()["data"]["all_ready"], true);
}

#[test]
fn a_direct_host_that_moves_or_spoils_its_endpoint_causes_a_new_plan() {
    let mut sim = Sim::new(|config| config.p2p.webrtc = false);
    let [(a, _), (b, second)] = sim.party(json!({}));
    let provide = |sim: &mut Sim, who, host: &str| {
        sim.send(
            who,
            "ProvideConnectionInfo",
            json!({ "connection_info": { "type": "direct", "host": host, "port": 7 } }),
        );
    };
    for who in [a, b] {
        provide(&mut sim, who, "first.example");
        sim.say(who, "PlayerReady");
    }
    sim.say(a, "StartGame");
    sim.clear_inboxes();
    for host in ["first.example", "192.0.2.1", "not a host"] {
        provide(&mut sim, a, host);
    }
    assert_eq!(sim.expect(b, "SessionPlan")["direct_endpoint"]["host"], "192.0.2.1");
    has(&sim.expect(b, "SessionPlan"), json!({ "host": second["player_id"], "ice_servers": Value::Null }));
}

#[test]
fn a_player_who_returns_without_webrtc_is_left_out_of_the_plan() {
    let mut sim = Sim::new(|_| {});
    let [(a, _), (b, seat)] = sim.party(json!({}));
    [a, b].into_iter().for_each(|who| sim.say(who, "PlayerReady"));
    sim.say(a, "StartGame");
    sim.cut(b);
    let back = sim.connect(json!({ "supported_transports": [] }));
    sim.clear_inboxes();
    sim.ask(back, "Reconnect", claim(&seat), "Reconnected");
    sim.expect(a, "PlayerReconnected");
    for who in [a, back] {
        has(&sim.expect(who, "SessionPlan"), json!({ "topology": "mesh", "peers": [] }));
    }
}

#[test]
fn only_those_who_could_take_a_seat_back_are_expected() {
    let mut sim = Sim::new(|_| {});
    let [(host, _), (leaver, _), (_, kicked), (first, _), (second, _)] = sim.party(json!({ "max_players": 5 }));
    sim.say(leaver, "LeaveRoom");
    sim.operate(host, "KickPlayer", json!({ "player_id": kicked["player_id"] }));
    let old = sim.connect(json!({ "protocol_version": 2 }));
    sim.join(old, "v2");
    [first, second, old].into_iter().for_each(|who| sim.cut(who));
    let left = sim.client(host).inbox.iter().filter(|message| message["type"] == "PlayerLeft");
    let may_return: Vec<_> = left.map(|message| message["data"].get("reconnect_within_ms").is_some()).collect();
    assert_eq!(may_return, [false, false, true, true, false]);

    let away_after_join = |sim: &mut Sim, name: &str, stays: bool| {
        let [(who, seat)] = sim.party(json!({ "player_name": name }));
        if !stays {
            sim.say(who, "LeaveRoom");
        }
        seat["away_players"].as_array().into_iter().flatten().map(|away| away["name"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(away_after_join(&mut sim, "P4", false), ["p3"], "a name is taken");
    assert_eq!(away_after_join(&mut sim, "a", true), ["p4", "p3"]);
    assert_eq!(away_after_join(&mut sim, "b", true), ["p4", "p3"]);
    assert_eq!(away_after_join(&mut sim, "c", false), ["p4"], "one seat is free");
    sim.wait(300_000);
    assert!(away_after_join(&mut sim, "c", false).is_empty());
}
