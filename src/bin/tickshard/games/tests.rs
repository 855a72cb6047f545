use tickshard::testing::{TestRoom, json};

use super::{Arena, Cards, Ranked, TicTacToe};

fn seated<G: tickshard::Game>(seed: u64) -> TestRoom<G> {
    let mut room = TestRoom::with_seed(seed);
    room.join("ann").unwrap();
    room.join("bob").unwrap();
    room
}

#[test]
fn a_dot_survives_any_target() {
    let mut room = seated::<Arena>(0);
    room.send("ann", json!({ "type": "move", "x": f64::MAX, "y": f64::MIN })).unwrap();
    room.send("ann", json!({ "type": "move", "x": 210, "y": 190 })).unwrap();
    room.advance_ms(1_000);
    assert_eq!(room.view("bob")["dots"]["ann"], json!({ "x": 210, "y": 190, "tx": 210, "ty": 190 }));
}

#[test]
fn three_in_a_row_across_crashes() {
    let mut room = seated::<TicTacToe>(0);
    let play = |cell| json!({ "type": "play", "cell": cell });
    assert_eq!(room.send("bob", play(0)), Err("not_your_turn".into()));
    assert_eq!(room.send("ann", play(9)), Err("no_such_cell".into()));
    for (player, cell) in [("ann", 0), ("bob", 3), ("ann", 1), ("bob", 4)] {
        room.send(player, play(cell)).unwrap();
        room.crash();
    }
    assert_eq!(room.send("ann", play(4)), Err("cell_taken".into()));
    room.send("ann", play(2)).unwrap();
    room.crash();
    assert_eq!((&room.view("bob")["winner"], &room.view("bob")["turn"]), (&json!("X"), &json!(null)));
}

#[test]
fn the_turn_timer_outlives_a_crash() {
    let mut room = seated::<TicTacToe>(0);
    room.advance_ms(29_999);
    room.crash();
    assert_eq!(room.view("ann")["winner"], json!(null));
    room.advance_ms(1);
    assert_eq!(room.view("ann")["winner"], "O");
}

#[test]
fn a_round_of_cards_ends_and_hands_stay_hidden() {
    for seed in 0..5 {
        let mut room = seated::<Cards>(seed);
        room.send("ann", json!({ "type": "deal" })).unwrap();
        assert_eq!(room.join("cy"), Err("in_progress".into()));
        while let Some(player) = room.view("ann")["turn"].as_str().map(str::to_owned) {
            room.advance_ms(1_000);
            let view = room.view(&player);
            let (hand, top) = (view["hand"].as_array().unwrap(), &view["top"]);
            let other = room.view(if player == "ann" { "bob" } else { "ann" }).to_string();
            assert!(hand.iter().all(|card| !other.contains(&card.to_string())));
            let card = hand.iter().find(|card| card["suit"] == top["suit"] || card["rank"] == top["rank"]);
            let command = card.map_or(json!({ "type": "draw" }), |card| json!({ "type": "play", "card": card }));
            room.send(&player, command).unwrap();
        }
        assert_eq!(room.view(room.view("ann")["winner"].as_str().unwrap())["hand"], json!([]));
    }
}

#[test]
fn a_ranked_match_plays_on_unattended_and_deletes_itself() {
    let mut room = seated::<Ranked>(0);
    assert_eq!(room.send("bob", json!({ "type": "hire" })), Err("no_gold".into()));
    room.advance_ms(5_000);
    room.send("bob", json!({ "type": "hire" })).unwrap();
    room.disconnect("ann");
    room.disconnect("bob");
    room.advance_ms(60_000);
    room.crash();
    room.advance_ms(3_600_000);
    assert_eq!(room.results().iter().map(|result| &result["winner"]).collect::<Vec<_>>(), ["bob"]);
    room.join("cy").unwrap();
    assert_eq!(room.view("cy")["mines"], json!({ "cy": { "gold": 0, "miners": 1 } }));
}
