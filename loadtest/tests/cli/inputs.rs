//! Bots that send the input stream.

use crate::support::{EASY, tester};

#[test]
fn inputs_move_the_players() {
    let run = tester(&format!("run inputs --players 4 --checkers 1 --tick-jitter 50000 {EASY}"));
    let run = run.own_server().exits_with(0);
    let inputs = run.number("/traffic/inputs_per_s");
    assert!(inputs > 0.0 && inputs < 2.0 * 4.0 * 20.0, "4 players at 20 ticks a second sent {inputs}");
    assert!(run.number("/traffic/compared") > 0.0, "an arena sends patches only while someone moves");
}

#[test]
fn a_game_without_inputs_says_so() {
    let run = tester(&format!("run inputs --game arena --players 2 {EASY}"));
    run.own_server().exits_with(2).assert_says("the game takes no inputs");
}
