//! A report must say what happened, and reach every place that it was asked for.

use std::fs;

use rustix::process::Signal;

use crate::support::{EASY, MOSTLY_REFUSED, tester};

#[test]
fn figures_for_each_player_count_only_the_seated() {
    let run = tester(&format!("run relay --players 27 --room-size 3 --html report.html {EASY}"));
    let run = run.with_room_limit(3).own_server().exits_with(1);
    assert_eq!(run.number("/players_seated"), 9.0);
    assert!(run.file("report.html").contains("27 players in 9 relay rooms, measured for 2 s, with 9 seated"));

    let growth_kb = (run.number("/server/memory_end_mb") - run.number("/server/memory_empty_mb")) * 1e3;
    assert!((run.number("/server/memory_per_player_kb") - growth_kb / 9.0).abs() < 0.01, "{}", run.out);
    let bytes_per_message = run.number("/traffic/up_bytes_per_player_s") * 9.0 / run.number("/traffic/sent_per_s");
    assert!((120.0..160.0).contains(&bytes_per_message), "{bytes_per_message}");
}

#[test]
fn refused_commands_miss_the_goal_unless_it_allows_them() {
    let run = |options: &str| {
        let run = tester(&format!("run mine.toml --html report.html {EASY} {options}"));
        run.file("mine.toml", MOSTLY_REFUSED).own_server()
    };
    let [strict, lenient] = ["", "--refused 1"].map(run);
    strict.exits_with(1).assert_says("and the goal allows 50%");
    assert!(lenient.exits_with(0).file("report.html").contains("of the commands, which were not timed"));
}

#[test]
fn an_interrupted_run_is_no_miss_and_cleans_up() {
    for (phase, signal, status) in [("measuring", Signal::INT, 130), ("warming up", Signal::TERM, 143)] {
        let warm_up_s = if phase == "measuring" { 0 } else { 600 };
        let options = format!("--players 4 --warm-up {warm_up_s} --duration 600 --timeout 60 --latency 50000");
        let run = tester(&format!("run {options}")).own_server().until_it_says(phase);
        run.signal(signal);
        let run = run.exits_with(status);
        assert!(run.out.ends_with("Interrupted with 4 players\n"), "{}", run.out);
        assert_eq!(fs::read_dir(run.dir.path()).unwrap().count(), 0);
    }
}

#[test]
fn no_output_replaces_another_or_the_scenario() {
    for (outputs, why) in [
        ("--html out --json out", "both name out"),
        ("--html ./out --json out", "both name out"),
        ("--html - --json -", "both name -"),
        ("--json ./mine.toml", "./mine.toml is the scenario"),
    ] {
        let run = tester(&format!("run mine.toml --server missing {outputs}")).file("mine.toml", MOSTLY_REFUSED);
        let run = run.start().exits_with(2);
        run.assert_says(why);
        assert_eq!((fs::read_dir(run.dir.path()).unwrap().count(), &*run.file("mine.toml")), (1, MOSTLY_REFUSED));
    }
}

#[test]
fn an_output_that_fails_does_not_lose_the_others() {
    let run = tester(&format!("run --players 2 --rate 5 --html /dev/full {EASY}")).own_server().exits_with(2);
    run.assert_says("cannot write /dev/full");
    assert_eq!(run.json["met"], true);
}
