//! The cost of one message from a player: parsing a command, and passing game data through a relay room's queues.
//! Each also runs at ten times its usual size.

use std::hint::black_box;
use std::sync::Arc;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use serde::Deserialize;
use serde_json::json;
use tickshard::internals::ConnId;
use tickshard::internals::relay::Placement;
use tickshard::internals::relay::{Action, Config, Hub, Inbound, Setup, Version};
use tickshard::internals::room::parse_request;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Command {
    Walk { path: Vec<(f64, f64)> },
}

fn parse_command(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("parse a command");
    for points in [3, 30] {
        let text = json!({ "t": "cmd", "id": 7, "data": { "type": "walk", "path": vec![(123.4, 567); points] } });
        let text = text.to_string().into_bytes();
        let parse =
            || parse_request(black_box(&text), |request| Command::deserialize(request.unwrap().command.unwrap()));
        assert!(matches!(parse(), Ok(Command::Walk { path }) if path.len() == points));
        group.throughput(Throughput::Bytes(text.len() as u64));
        group.bench_function(BenchmarkId::new("points", points), |bencher| bencher.iter(parse));
    }
}

fn conn(index: u32) -> ConnId {
    ConnId { index, generation: 0 }
}

/// Carries out the hub's actions, and counts the frames that it had to write.
fn drain(hub: &mut Hub) -> usize {
    let mut frames = 0;
    while let Some(action) = hub.poll_action() {
        match action {
            Action::Write(conn) => frames += std::iter::from_fn(|| hub.poll_frame(conn, 0)).count(),
            Action::Save { lobby, .. } => hub.handle_saved(lobby, 0),
            _ => {}
        }
    }
    frames
}

fn relay_room(players: u32) -> Hub {
    let mut config = Config::default();
    (config.budgets.sender_bytes, config.budgets.room_bytes) = (u64::MAX, u64::MAX);
    let mut hub = Hub::new(Setup {
        config: Arc::new(Config { open: true, ..config }),
        admission: Default::default(),
        placement: Placement::new([0; 16]),
        core: 0,
        cores: 1,
        seed: [0; 32],
        wall_ms: |now_ms| now_ms,
        mint_token: Box::new(|_, _, _| unreachable!("no game is bound")),
        read_token: Box::new(|_, _| None),
    });
    for player in 0..players {
        let data =
            json!({ "game_name": "g", "room_code": "ABCDEF", "player_name": format!("p{player}"), "max_players": 100 });
        hub.handle_open(conn(player), Version::V3, None, 0);
        hub.handle_message(conn(player), Inbound::Text(&json!({ "type": "JoinRoom", "data": data }).to_string()), 0);
        drain(&mut hub);
    }
    hub
}

/// Throughput counts messages sent. A *backlog* is that many messages queued before any is written.
fn relay_queue(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("relay queue");
    let shapes = [("usual", 8, 100, 1), ("players x10", 80, 100, 1), ("bytes x10", 8, 1_000, 1)];
    let backlogs = [("backlog 50", 8, 100, 50), ("backlog 500", 8, 100, 500)];
    for class in ["reliable", "latest"] {
        for (name, players, bytes, backlog) in shapes.into_iter().chain(backlogs) {
            let message = |key| {
                let mut data = json!({ "data": "x".repeat(bytes), "class": class });
                if class == "latest" {
                    data["key"] = json!(key);
                }
                json!({ "type": "GameData", "data": data }).to_string()
            };
            let (messages, mut hub): (Vec<_>, _) = ((0..backlog).map(message).collect(), relay_room(players));
            group.throughput(Throughput::Elements(backlog as u64));
            group.bench_function(BenchmarkId::new(class, name), |bencher| {
                bencher.iter(|| {
                    messages.iter().for_each(|text| hub.handle_message(conn(0), Inbound::Text(text), 0));
                    assert_eq!(drain(&mut hub), backlog * (players as usize - 1));
                });
            });
        }
    }
}

criterion_group!(benches, parse_command, relay_queue);
criterion_main!(benches);
