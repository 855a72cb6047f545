use serde_json::json;

use super::sim::{Sim, Who, has};
use crate::relay::wire::Encoding;

fn lossy(sim: &mut Sim, who: Who, key: Option<u32>, data: &str) {
    match key {
        Some(key) => sim.send(who, "GameData", json!({ "data": data, "class": "latest", "key": key })),
        None => sim.send(who, "GameData", json!({ "data": data, "class": "volatile" })),
    }
}

#[test]
fn a_full_queue_holds_back_one_sender_until_there_is_space() {
    let mut sim = Sim::new(|config| config.limits.data_queue_messages = 4);
    let [(sender, _), (slow, _), (other, _)] = sim.party(json!({}));
    sim.set_window(slow, 0);
    (0..8).for_each(|n| sim.play(sender, n));
    assert_eq!(sim.unread(sender), 3);
    sim.say(other, "Ping");
    assert_eq!(sim.heard(other), [&["GameData"; 5][..], &["Pong"]].concat());
    sim.set_window(slow, 2);
    assert_eq!(sim.unread(sender), 1);
    sim.set_window(slow, usize::MAX);
    (0..8).for_each(|n| has(&sim.expect(slow, "GameData"), json!({ "data": n, "seq": n + 1 })));
}

#[test]
fn queues_are_bounded_in_bytes() {
    let mut sim = Sim::new(|config| config.limits.queue_bytes = 4000);
    let [(sender, seat), (slow, _)] = sim.party(json!({}));
    let big = "x".repeat(1000);
    sim.set_window(slow, 0);
    (0..10).for_each(|_| lossy(&mut sim, sender, None, &big));
    sim.set_window(slow, usize::MAX);
    assert_eq!(sim.heard(slow), ["DeliveryReport", "GameData", "GameData", "GameData"]);
    assert!(sim.client(slow).ledger.covers(&seat["player_id"], &json!(1), 10));
    sim.set_window(slow, 0);
    (0..10).for_each(|_| sim.play(sender, &*big));
    assert_eq!(sim.unread(sender), 6);
}

#[test]
fn slow_readers_together_cannot_fill_a_core() {
    let mut sim = Sim::new(|config| config.limits.core_queue_bytes = 500_000);
    let [(sender, _), (healthy, _), (first, _), (second, _)] = sim.party(json!({}));
    let big = "x".repeat(50_000);
    [first, second].into_iter().for_each(|slow| sim.set_window(slow, 0));
    (0..20).for_each(|_| sim.play(sender, &*big));
    assert_eq!(sim.unread(sender), 15);
    // Closing one makes space, so the other has its own five seconds later.
    sim.wait(10_000);
    assert_eq!([healthy, first, second].map(|who| sim.client(who).close_code), [None, Some(4002), Some(4002)]);
    sim.set_window(healthy, 0);
    (0..5).for_each(|_| sim.play(sender, &*big));
    assert_eq!(sim.unread(sender), 0, "the usual limit is back");
}

#[test]
fn a_held_sender_outlives_its_own_timeouts() {
    let mut sim = Sim::new(|config| {
        config.limits.data_queue_messages = 1;
        (config.timing.full_queue_ms, config.timing.queue_age_ms) = (100_000, 100_000);
    });
    let [(sender, _), (slow, _)] = sim.party(json!({}));
    sim.client(sender).answers_probes = false;
    sim.set_window(slow, 0);
    (0..3).for_each(|n| sim.play(sender, n));
    sim.wait(99_999);
    assert_eq!(sim.client(slow).close_code, None);
    sim.wait(1);
    assert_eq!((sim.client(slow).close_code, sim.heard(slow)), (Some(4002), vec!["SLOW_CONSUMER".into()]));
    assert_eq!((sim.client(sender).close_code, sim.unread(sender)), (None, 0));
}

#[test]
fn a_reliable_message_may_wait_15_seconds() {
    let mut sim = Sim::new(|_| {});
    let [(sender, _), (slow, _)] = sim.party(json!({}));
    sim.wait(1234);
    sim.set_window(slow, 0);
    (0..3).for_each(|n| sim.play(sender, n));
    sim.wait(14_999);
    sim.set_window(slow, 1);
    assert_eq!(sim.client(slow).close_code, None);
    sim.wait(1);
    assert_eq!(sim.client(slow).close_code, Some(4002));
}

#[test]
fn reports_roll_over_at_256_ranges() {
    let mut sim = Sim::new(|_| {});
    let [(sender, _), (slow, _)] = sim.party(json!({}));
    sim.set_window(slow, 0);
    for n in 0..600 {
        lossy(&mut sim, sender, Some(1), "");
        sim.play(sender, n);
    }
    sim.set_window(slow, usize::MAX);
    assert_eq!(sim.heard(slow)[..4], ["DeliveryReport", "DeliveryReport", "DeliveryReport", "GameData"]);
    let ledger = &sim.client(slow).ledger;
    assert_eq!((ledger.lost, ledger.longest_report), (599, 256));
}

#[test]
fn more_ranges_than_a_client_holds_close_it() {
    let mut sim = Sim::new(|config| config.limits.data_queue_messages = 2);
    let [(sender, _), (slow, _)] = sim.party(json!({}));
    sim.set_window(slow, 0);
    for round in 1..=514 {
        assert_eq!(sim.client(slow).close_code, None, "in round {round}");
        lossy(&mut sim, sender, Some(1), "");
        lossy(&mut sim, sender, None, "");
    }
    assert_eq!(sim.client(slow).close_code, Some(4002));
}

#[test]
fn more_unfinished_epochs_than_a_client_holds_close_it() {
    let mut sim = Sim::new(|_| {});
    let [(sender, _), (slow, _)] = sim.party(json!({}));
    sim.set_window(slow, 0);
    for _ in 0..16 {
        assert_eq!(sim.client(slow).close_code, None);
        sim.play(sender, 1);
        sim.say(sender, "LeaveRoom");
        sim.join(sender, "again");
    }
    assert_eq!(sim.client(slow).close_code, Some(4002));
}

#[test]
fn leaving_is_a_barrier() {
    let mut sim = Sim::new(|_| {});
    let [(sender, _), (slow, _)] = sim.party(json!({}));
    sim.set_window(slow, 0);
    (0..2).for_each(|_| lossy(&mut sim, sender, Some(1), ""));
    sim.say(slow, "LeaveRoom");
    sim.join(slow, "back");
    sim.set_window(slow, usize::MAX);
    assert_eq!(sim.heard(slow), ["DeliveryReport", "GameData", "RoomLeft", "RoomJoined"]);
}

#[test]
fn a_stalled_client_is_in_its_next_room_at_once() {
    let (mut stayed, mut moved) = (0, 0);
    for n in 0..12 {
        let mut sim = Sim::new(|_| {});
        let code = format!("NEXT{n:02}");
        let [(next_host, _)] = sim.party(json!({ "room_code": code }));
        let [(sender, _)] = sim.party(json!({}));
        let slow = sim.connect(json!({ "protocol_version": 2 + n % 2 }));
        match n % 3 {
            0 => sim.send(
                slow,
                "JoinAsSpectator",
                json!({ "game_name": "game", "room_code": "PARTY1", "spectator_name": "s" }),
            ),
            _ => sim.join(slow, "s"),
        }
        sim.clear_inboxes();
        sim.set_window(slow, 0);
        sim.play(sender, "old");
        let moves = sim.client(slow).moves;
        let (leave, left) = if n % 3 == 0 { ("LeaveSpectator", "SpectatorLeft") } else { ("LeaveRoom", "RoomLeft") };
        sim.say(slow, leave);
        sim.say(slow, "Ping");
        sim.send(slow, "JoinRoom", json!({ "game_name": "game", "room_code": code, "player_name": "s" }));
        sim.play(slow, "hello");
        assert_eq!(sim.heard(next_host), ["PlayerJoined", "GameData"]);
        sim.play(next_host, "new");
        assert!(sim.heard(slow).is_empty());
        sim.set_window(slow, usize::MAX);
        assert_eq!(sim.heard(slow), ["GameData", left, "Pong", "RoomJoined", "GameData"]);
        *(if sim.client(slow).moves == moves { &mut stayed } else { &mut moved }) += 1;
    }
    assert!(stayed > 0 && moved > 0);
}

#[test]
fn a_stalled_client_that_leaves_holds_back_nobody() {
    let mut sim = Sim::new(|config| config.limits.data_queue_messages = 1);
    let [(sender, _), (slow, _)] = sim.party(json!({}));
    sim.set_window(slow, 0);
    (0..3).for_each(|n| sim.play(sender, n));
    assert_eq!(sim.unread(sender), 1);
    sim.say(slow, "LeaveRoom");
    assert_eq!(sim.unread(sender), 0);
}

#[test]
fn past_the_cores_budget_a_stalled_client_must_read_before_its_next_room() {
    let mut sim = Sim::new(|config| config.limits.core_queue_bytes = 100_000);
    let [(sender, _), (slow, _)] = sim.party(json!({}));
    sim.set_window(slow, 0);
    for heard in [&["PlayerLeft", "PlayerJoined"][..], &["PlayerLeft"]] {
        sim.play(sender, "x".repeat(60_000));
        sim.say(slow, "LeaveRoom");
        sim.join(slow, "again");
        assert_eq!(sim.heard(sender), heard);
    }
    sim.set_window(slow, usize::MAX);
    assert_eq!(sim.heard(sender), ["PlayerJoined"]);
}

#[test]
fn unreadable_data_is_reported_in_merged_ranges() {
    let mut sim = Sim::new(|config| config.binary_formats = vec![Encoding::Protobuf]);
    let [(json, _)] = sim.party(json!({}));
    let sender = sim.connect(json!({ "game_data_format": "protobuf" }));
    let old = sim.connect(json!({ "game_data_format": "protobuf", "protocol_version": 2 }));
    sim.join(sender, "sender");
    sim.join(old, "old");
    sim.clear_inboxes();
    for _ in 0..2000 {
        sim.send_binary(sender, &[8, 1]);
        sim.wait(5);
    }
    sim.wait(1000);
    assert_eq!(sim.expect(old, "Binary"), json!([8, 1]));
    assert_eq!(sim.client(json).ledger.lost, 2000);
    let heard = sim.heard(json);
    assert_eq!(heard.iter().filter(|name| *name == "UNSUPPORTED_GAME_DATA_FORMAT").count(), 10);
    assert!(heard.len() <= 31, "{heard:?}");
}

#[test]
fn byte_budgets_refuse_without_spending_a_seq() {
    let mut sim = Sim::new(|config| (config.budgets.sender_bytes, config.budgets.room_bytes) = (10, 15));
    let [(a, _), (b, _)] = sim.party(json!({}));
    sim.play(a, "12345678");
    sim.play(a, 1);
    sim.play(b, "1234");
    assert_eq!(sim.heard(a), ["RATE_LIMIT_EXCEEDED"]);
    assert_eq!(sim.heard(b), ["GameData", "RATE_LIMIT_EXCEEDED"]);
    sim.wait(60_000);
    sim.play(a, 1);
    has(&sim.expect(b, "GameData"), json!({ "seq": 2 }));
}

#[test]
fn stats_count_deliveries_losses_and_backpressure() {
    let mut sim = Sim::new(|config| (config.timing.stats_interval_ms, config.limits.data_queue_messages) = (1000, 2));
    let [(sender, _), (slow, _)] = sim.party(json!({}));
    sim.set_window(slow, 0);
    (0..3).for_each(|_| lossy(&mut sim, sender, None, ""));
    sim.play(sender, 1);
    sim.set_window(slow, usize::MAX);
    sim.clear_inboxes();
    sim.wait(1000);
    let stats = json!({ "interval_ms": 1000, "sent_to_you": 3, "dropped_for_you": 1, "backpressure_events": 1 });
    assert_eq!(sim.expect(slow, "RelayStats"), stats);
}
