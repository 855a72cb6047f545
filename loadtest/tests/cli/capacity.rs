//! What a search finds, and what it names as the limit.

use rustix::process::Signal;

use crate::support::{EASY, MOSTLY_REFUSED, tester};

#[test]
fn the_server_is_the_limit() {
    let search = tester(&format!("capacity relay --room-size 6 --players 12 --html report.html {EASY}"));
    let search = search.with_room_limit(3).own_server().exits_with(0);
    let tried = [0, 1, 2].map(|run| search.number(&format!("/runs/{run}/scenario/players")));
    assert_eq!((tried, search.number("/players")), ([12.0, 24.0, 18.0], 18.0));
    assert_eq!(search.json["limit"], "server");

    let page = search.file("report.html");
    assert!(page.contains("<h1>The server holds 18 players</h1>"));
    for miss in search.json["runs"][1]["misses"].as_array().unwrap() {
        assert!(page.contains(&format!(">{}</td>", miss.as_str().unwrap())), "the table does not show {miss}");
    }
    search.assert_says("× could not join: RoomJoinFailed");
}

#[test]
fn no_room_fits() {
    // The game seats two.
    let search = tester(&format!("capacity events --room-size 3 --players 6 {EASY}")).own_server().exits_with(1);
    assert_eq!([search.number("/players"), search.number("/runs/1/scenario/players")], [0.0, 3.0]);
    search.assert_says("4001 room_full");
}

#[test]
fn no_limit_is_found() {
    let search = |need| {
        let options = format!("--players 4 --max-players 7 --rate 5 --need {need} --html report.html {EASY}");
        tester(&format!("capacity events {options}")).own_server()
    };
    let [enough, too_few] = [6, 7].map(search);
    let search = enough.exits_with(0);
    assert_eq!([search.number("/players"), search.number("/players_per_core")], [6.0; 2]);
    assert!(search.json["limit"] == "max_players" && search.number("/down_mbit_s") > 0.0);
    assert!(search.file("report.html").contains("holds at least 6 players"));
    too_few.exits_with(1);
}

#[test]
fn refused_commands_prove_no_capacity() {
    let search = tester(&format!("capacity mine.toml --max-players 8 --html report.html {EASY}"));
    let search = search.file("mine.toml", MOSTLY_REFUSED).own_server().exits_with(1);
    assert!(search.json["limit"] == "scenario" && search.json["runs"][1].is_null());
    assert!(search.file("report.html").contains("<h1>No run met the goal</h1>"));
    search.assert_says("the game refused");
}

#[test]
fn an_interrupted_run_is_no_limit() {
    let search = tester(&format!("capacity events --players 2 --rate 5 --html report.html {EASY}"));
    let search = search.own_server().until_it_says("2 players  met").until_measuring();
    search.signal(Signal::INT);
    let search = search.exits_with(130);
    assert!(search.json["limit"] == "interrupted" && search.number("/players") >= 2.0);
    let page = search.file("report.html");
    assert!(page.contains("holds at least") && !page.contains(r#"class="missed""#));
}
