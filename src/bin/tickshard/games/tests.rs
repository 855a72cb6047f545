use std::marker::PhantomData;

use tickshard::prelude::*;
use tickshard::testing::{TestRoom, json};

use super::{Arena, Cards, InputArena, NearArena, Ranked, Swarm, TicTacToe};

fn seated<G: Game>(seed: u64) -> TestRoom<G> {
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
fn a_dot_follows_its_pointer_only_while_that_is_held() {
    let mut room = seated::<InputArena>(0);
    room.hold("ann", json!({ "held": true, "x": 210, "y": 190 }));
    room.hold("bob", json!({ "held": false, "x": 210, "y": 190 }));
    room.advance_ms(1_000);
    assert_eq!(room.view("bob")["dots"]["ann"], json!({ "x": 210, "y": 190, "tx": 210, "ty": 190 }));
    assert_eq!(room.view("bob")["dots"]["bob"], json!({ "x": 200, "y": 200, "tx": 200, "ty": 200 }));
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

/// Checks that the turn ends exactly when the view says, and gives the time that it had left.
fn wait_for_forfeit(room: &mut TestRoom<TicTacToe>) -> u64 {
    let left_ms = room.view("ann")["deadline"].as_u64().unwrap() - room.now_ms();
    room.advance_ms(left_ms - 1);
    assert_eq!(room.view("ann")["winner"], json!(null));
    room.advance_ms(1);
    assert_eq!(room.view("ann")["winner"], "O");
    left_ms
}

#[test]
fn the_turn_timer_waits_out_an_outage() {
    let mut room = seated::<TicTacToe>(0);
    room.advance_ms(12_000);
    room.crash_for_ms(33_000);
    let left_ms = wait_for_forfeit(&mut room);
    assert!((18_000..=23_000).contains(&left_ms), "{left_ms}");
}

#[test]
fn a_turn_that_version_0_1_timed_is_not_lost_to_an_outage() {
    #[derive(Clone, Default, Serialize, Deserialize)]
    struct OldTimer(TicTacToe);

    impl Game for OldTimer {
        type Command = ();

        fn command(room: Ask<Self>, _: &Player, (): ()) -> Verdict {
            room.accept(|game, cx| {
                let state = json!({
                    "board": vec![(); 9], "marks": { "ann": "X", "bob": "O" }, "names": {},
                    "turn": "X", "deadline": cx.set_timer("turn", 30_000), "winner": null,
                });
                game.0 = serde_json::from_value(state).unwrap();
            })
        }

        fn view(_: See<Self>, _: &Player) -> impl Serialize {}
    }

    let mut room = seated::<OldTimer>(0);
    room.send("ann", ()).unwrap();
    let mut room = room.upgrade::<TicTacToe>();
    room.crash_for_ms(33_000);
    assert_eq!(wait_for_forfeit(&mut room), 30_000);
}

#[test]
fn a_room_that_everyone_has_walked_away_from_is_deleted() {
    /// Counts joins under the settings of `G`, since an empty arena looks the same as a new one.
    #[derive(Clone, Default, Serialize, Deserialize)]
    #[serde(bound = "")]
    struct Joins<G>(u32, PhantomData<G>);

    impl<G: Game> Game for Joins<G> {
        type Command = ();
        const SETTINGS: Settings = G::SETTINGS;

        fn join(room: Ask<Self>, _: &Player) -> Verdict {
            room.accept(|joins, _| joins.0 += 1)
        }

        fn command(room: Ask<Self>, _: &Player, (): ()) -> Verdict {
            room.refuse("no_commands")
        }

        fn view(_: See<Self>, _: &Player) -> impl Serialize {}
    }

    fn is_deleted<G: Game>() -> bool {
        let mut room = TestRoom::<Joins<G>>::new();
        room.join("ann").unwrap();
        room.disconnect("ann");
        room.advance_ms(180_000);
        room.join("bob").unwrap();
        room.state().0 == 1
    }

    assert!(is_deleted::<Arena>() && is_deleted::<NearArena>() && is_deleted::<InputArena>() && is_deleted::<Swarm>());
    assert!(is_deleted::<TicTacToe>() && is_deleted::<Cards>());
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
fn tic_tac_toe_remembers_a_winner_who_leaves_until_the_next_game() {
    let mut room = seated::<TicTacToe>(0);
    room.send("bob", json!({ "type": "name", "name": "Bob" })).unwrap();
    room.advance_ms(30_000);
    room.leave("bob").unwrap();
    room.crash();
    assert_eq!(room.view("ann")["departed_winner"], json!({ "id": "bob", "name": "Bob" }));
    room.join("cy").unwrap();
    assert_eq!(room.view("ann")["departed_winner"], json!(null));
}

fn card_players(room: &TestRoom<Cards>, viewer: &str) -> Vec<String> {
    let players = room.view(viewer)["players"].as_array().unwrap();
    players.iter().map(|player| player["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_new_card_player_gets_a_name_that_nobody_has() {
    let mut room = seated::<Cards>(0);
    room.join("cy").unwrap();
    room.leave("ann").unwrap();
    room.join("di").unwrap();
    room.send("bob", json!({ "type": "name", "name": "Player 4" })).unwrap();
    room.join("ed").unwrap();
    assert_eq!(card_players(&room, "bob"), ["Player 4", "Player 3", "Player 1", "Player 2"]);
}

#[test]
fn a_card_winner_who_leaves_keeps_their_name_until_the_next_deal() {
    let mut room = seated::<Cards>(0);
    room.send("ann", json!({ "type": "deal" })).unwrap();
    room.leave("bob").unwrap();
    room.join("cy").unwrap();
    room.leave("ann").unwrap();
    room.join("di").unwrap();
    room.crash();
    assert_eq!(room.view("cy")["departed_winner"], "Player 1");
    assert_eq!(card_players(&room, "cy"), ["Player 2", "Player 3"]);
    room.send("cy", json!({ "type": "deal" })).unwrap();
    assert_eq!(room.view("cy")["departed_winner"], json!(null));
}

#[test]
fn states_saved_by_version_0_1_load_whole() {
    fn assert_loads<G: Game>(mut saved: serde_json::Value) {
        assert_eq!(G::VERSION, 1);
        let game: G = Data::new(&saved).unwrap().read().unwrap();
        saved["departed_winner"] = json!(null);
        assert_eq!(serde_json::to_value(game).unwrap(), saved);
    }
    let card = json!({ "suit": "hearts", "rank": 12 });
    assert_loads::<Cards>(json!({
        "seats": [{ "id": "ann", "name": "Player 3", "hand": [card] }, { "id": "bob", "name": "Player 3", "hand": [] }],
        "deck": [card], "pile": [card], "turn": null, "winner": "bob",
    }));
    assert_loads::<TicTacToe>(json!({
        "board": ["X", "X", "X", "O", "O", null, null, null, null],
        "marks": { "ann": "X", "bob": "O" }, "names": { "ann": "Ann" }, "turn": null, "deadline": null, "winner": "X",
    }));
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
