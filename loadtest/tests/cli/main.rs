//! The tester against real servers, with small loads. Nothing here depends on how fast the machine is.

mod capacity;
mod faulty;
mod finding;
mod inputs;
mod report;
mod support;
mod tls;

use std::time::Duration;
use std::{fs, thread};

use rustix::process::Signal;
use support::{EASY, Finished, SECRET_VARIABLE, Server, tester};

/// Long enough to be paused in, with a goal that the pause must break.
const PAUSABLE: &str = "--players 8 --rate 10 --ramp-up 0 --warm-up 0 --duration 6 --latency 500 --json -";
const PAUSE: Duration = Duration::from_secs(3);

#[test]
fn ticking_rooms() {
    let run = tester(&format!("run --players 25 --rate 5 --checkers 1 --html report.html {EASY}"));
    let run = run.own_server().exits_with(0);
    let sent = run.number("/traffic/sent");
    assert!((200.0..300.0).contains(&sent), "25 players at 5 a second sent {sent} in 2 s");
    assert_eq!([run.number("/traffic/answered"), run.number("/latency_ms/count")], [sent; 2]);
    assert_eq!([run.number("/join_ms/count"), run.number("/server/cores")], [25.0, 1.0]);
    for figure in ["/tick_jitter_ms/count", "/traffic/compared", "/traffic/down_mbit_s", "/server/memory_end_mb"] {
        assert!(run.number(figure) > 0.0, "{figure}");
    }
    let left: Vec<_> = fs::read_dir(run.dir.path()).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(left, ["report.html"], "the data directory is removed");
}

#[test]
fn event_rooms_with_churn() {
    // A room takes two, so each newcomer needs the seat that the last player gave up.
    let run = tester(&format!("run events --players 10 --rate 10 --checkers 1 --churn 120 {EASY}"));
    let run = run.own_server().exits_with(0);
    assert!(run.number("/join_ms/count") > 10.0 && run.json["tick_jitter_ms"].is_null());
    assert_eq!(run.number("/traffic/answered"), run.number("/traffic/sent"));
}

#[test]
fn relay_rooms() {
    let run = tester(&format!("run relay --players 16 --checkers 1 {EASY}")).own_server().exits_with(0);
    assert_eq!(run.number("/traffic/answered"), 7.0 * run.number("/traffic/sent"));
    assert!(run.number("/traffic/compared") > 0.0);
}

#[test]
fn churn_and_slow_readers_lose_nothing() {
    let server = Server::start(None);
    let runs = ["relay", "ticking"].map(|name| {
        let load = "--players 16 --rate 10 --churn 30 --slow-readers 0.25 --checkers 1";
        tester(&format!("run {name} {load} {EASY}")).against(server.address)
    });
    let [_, ticking] = runs.map(|run| run.exits_with(0));
    assert!(ticking.number("/traffic/answered") < ticking.number("/traffic/sent"), "slow readers are not timed");
}

fn stall_server_under(scenario: &str) -> Finished {
    let server = Server::start(None);
    let run = tester(&format!("run {scenario} {PAUSABLE} --timeout 60")).against(server.address).until_measuring();
    server.signal(Signal::STOP);
    thread::sleep(PAUSE);
    server.signal(Signal::CONT);
    let run = run.exits_with(1);
    // Bots that waited for each answer would have sent half as much, with one slow command each.
    assert!(run.number("/latency_ms/p90") > 1_000.0, "{}", run.out);
    assert!(run.number("/traffic/sent") > 430.0 && run.number("/traffic/unanswered") == 0.0, "{}", run.out);
    run
}

#[test]
fn a_stalled_room_cannot_hide() {
    assert!(stall_server_under("ticking").number("/tick_jitter_ms/p90") > 1_000.0);
}

#[test]
fn a_stalled_relay_cannot_hide() {
    stall_server_under("relay").assert_says("p99 relay delivery is");
}

#[test]
fn unanswered_commands_count_against_the_goal() {
    let server = Server::start(None);
    let run = tester(&format!("run {PAUSABLE} --timeout 4")).against(server.address).until_measuring();
    server.signal(Signal::STOP);
    let run = run.exits_with(1);
    let (answered, unanswered) = (run.number("/traffic/answered"), run.number("/traffic/unanswered"));
    assert_eq!([run.number("/traffic/sent"), run.number("/latency_ms/count")], [answered + unanswered; 2]);
    assert!(run.number("/latency_ms/p90") >= 4_000.0);
    run.assert_says("acks never came");
}

#[test]
fn a_stalled_generator_takes_the_blame() {
    let server = Server::start(None);
    let run = tester(&format!("run {PAUSABLE} --timeout 60")).against(server.address).until_measuring();
    run.signal(Signal::STOP);
    thread::sleep(PAUSE);
    run.signal(Signal::CONT);
    run.exits_with(1).assert_says("The generator was the limit");
}

#[test]
fn a_killed_server_misses_the_goal() {
    let server = Server::start(None);
    let run = tester(&format!("run {PAUSABLE}")).against(server.address).until_measuring();
    server.signal(Signal::KILL);
    run.exits_with(1).assert_says("lost a connection");
}

#[test]
fn identity_from_the_data_directory_and_process_from_the_port() {
    let server = Server::start(None);
    let mut run = tester(&format!("run --players 3 --rate 0 {EASY}"));
    run.command.arg("--data-dir").arg(server.dir.path());
    run.against(server.address).exits_with(0).assert_says(&format!("tickshard, pid {}", server.pid()));
}

#[test]
fn identity_from_the_environment() {
    let server = Server::start(Some("the server's own secret"));
    let with_secret = |secret| {
        let mut run = tester(&format!("run --players 3 {EASY}"));
        run.command.env(SECRET_VARIABLE, secret);
        run.against(server.address)
    };
    with_secret("the server's own secret").exits_with(0);
    let refused = with_secret("some other long secret").exits_with(2);
    refused.assert_says("another token secret");
    assert!(!refused.err.contains("some other") && !refused.err.contains("v1."));
}

#[test]
fn an_authors_scenario() {
    let scenario = r#"
        game = "tic-tac-toe"
        players = 4
        room_size = 2
        rate = 20
        on_join = [{ type = "name", name = "Ann" }]
        command = [
            { weight = 4, data = { type = "name", name = "$text(3)" } },
            { data = { type = "play", cell = "$int(9, 20)" } },
        ]
    "#;
    let run = |text: &str| tester(&format!("run mine.toml {EASY}")).file("mine.toml", text).own_server();
    assert!(run(scenario).exits_with(0).number("/refusals/no_such_cell") > 0.0);
    run(&scenario.replace("\"play\"", "\"pley\"")).exits_with(1).assert_says("refused: invalid_command");
    run(&scenario.replace("tic-tac-toe", "chess")).exits_with(2).assert_says("no such game");
    run(&scenario.replace("rate", "rat")).exits_with(2).assert_says("mine.toml: TOML parse error at line 5");
}

#[test]
fn what_cannot_run_says_why() {
    for (arguments, why) in [
        ("run nothing.toml", "neither a built-in scenario"),
        ("run --players 0 --server missing", "a whole number from 1"),
        ("run relay --room-size 101 --server missing", "takes 2 to 100"),
        ("run --server missing", "cannot start missing"),
        ("run --server false", "the server ended with exit status: 1"),
        ("run --server missing --html no/such/folder.html", "cannot write no/such/folder.html"),
        ("run --url wss://127.0.0.1:0 --ca-file missing.pem", "cannot use missing.pem"),
        ("capacity --rate 0 --server missing", "set a rate above 0"),
    ] {
        tester(arguments).start().exits_with(2).assert_says(why);
    }
}
