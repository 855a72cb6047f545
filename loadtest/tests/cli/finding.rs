//! Bots that find their rooms.

use crate::support::{EASY, Server, tester};

const NO_HURRY: &str = "--find-time 50000";

#[test]
fn by_quick_join_with_churn() {
    let run = tester(&format!("run quick-join --players 10 --rate 10 --churn 120 {NO_HURRY} {EASY}"));
    let run = run.own_server().exits_with(0);
    assert!(run.number("/find_ms/count") > 10.0 && run.number("/traffic/answered") > 0.0);
    assert_eq!(run.number("/find_ms/count"), run.number("/join_ms/count"));
}

#[test]
fn in_a_queue() {
    let run = tester(&format!("run queue --players 10 --churn 0 --html report.html {NO_HURRY} {EASY}"));
    let run = run.own_server().exits_with(0);
    assert_eq!([run.number("/find_ms/count"), run.number("/players_seated")], [10.0; 2]);
    assert!(run.number("/traffic/frames_per_s") > 0.0, "a match runs only once both have come");
    assert!(run.file("report.html").contains("Find a room"));
}

#[test]
fn a_player_who_is_left_over_misses_the_goal() {
    let run = tester("run queue --players 3 --churn 0 --ramp-up 0 --warm-up 0 --duration 1 --timeout 5");
    run.own_server().exits_with(1).assert_says("1 × could not join: no room was found within 5 s");
}

#[test]
fn by_a_setup_call() {
    let run = tester(&format!("run setup --players 20 --checkers 1 {NO_HURRY} {EASY}")).own_server().exits_with(0);
    assert_eq!([run.number("/find_ms/count"), run.number("/players_seated")], [20.0; 2]);
    assert!(run.number("/traffic/compared") > 0.0);
}

#[test]
fn the_time_to_find_a_room_is_a_goal() {
    let run = tester(&format!("run quick-join --players 2 --find-time 0 {EASY}"));
    run.own_server().exits_with(1).assert_says("p99 time to find a room is");
}

#[test]
fn what_cannot_be_found_says_why() {
    let server = Server::start(None);
    let options = "game = 'cards'\nroom_size = 2\nrate = 0\nfind = { by = 'quick-join', options.a = '$text(3000)' }";
    for (arguments, why) in [
        ("quick-join --game arena", "HTTP 404 not_enabled"),
        ("queue --game arena", "no such game or queue"),
        ("mine.toml", "HTTP 400 invalid_options"),
        ("setup", "need the server's --admin-url"),
    ] {
        let run = tester(&format!("run {arguments} --players 2 {EASY}")).file("mine.toml", options);
        run.against(server.address).exits_with(2).assert_says(why);
    }
}
