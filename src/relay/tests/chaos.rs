//! Any request at any moment, with stalled readers, a stalled disk and crashes. Nothing may panic, break the report
//! rules, stay stuck or stay stored.

use fastrand::Rng;
use serde_json::{Value, json};

use super::sim::{Sim, Who, claim};

const CLIENTS: usize = 6;

/// The clients, and the latest snapshot that each of their places has seen.
struct Crowd {
    clients: Vec<Who>,
    seats: Vec<Value>,
}

impl Crowd {
    fn refresh(&mut self, sim: &mut Sim, rng: &mut Rng) {
        for (who, seat) in self.clients.iter_mut().zip(&mut self.seats) {
            let mut snapshots =
                std::mem::take(&mut sim.client(*who).inbox).into_iter().map(|mut message| message["data"].take());
            *seat = snapshots.rfind(|data| data["reconnection_token"].is_string()).unwrap_or(seat.take());
            if !sim.client(*who).is_open() {
                *who = sim.connect(json!({ "protocol_version": if rng.u8(..5) == 0 { 2 } else { 3 } }));
            }
        }
    }

    fn act(&self, sim: &mut Sim, rng: &mut Rng) {
        let (who, other) = (self.clients[rng.usize(..CLIENTS)], &self.seats[rng.usize(..CLIENTS)]);
        let (game, code) = (["game", "bound"][rng.usize(..2)], ["ROOM01", "ROOM02"][rng.usize(..4) / 3]);
        let name = format!("p{}", rng.u8(..12));
        let target = json!({ "player_id": other["player_id"] });
        match rng.u8(..40) {
            0..=6 => sim.send(
                who,
                "JoinRoom",
                json!({ "game_name": game, "room_code": code, "player_name": name, "max_players": 3 }),
            ),
            7 => sim.send(
                who,
                "JoinAsSpectator",
                json!({ "game_name": game, "room_code": code, "spectator_name": name }),
            ),
            8..=11 => sim.send(who, "Reconnect", claim(other)),
            12..=15 => sim.say(who, "PlayerReady"),
            16..=18 => sim.say(who, "StartGame"),
            19 => sim.say(who, "LeaveRoom"),
            20 => sim.say(who, "LeaveSpectator"),
            21 => sim.send(who, "AuthorityRequest", json!({ "become_authority": rng.bool() })),
            22..=24 => sim.operate(who, ["KickPlayer", "BanPlayer", "TransferAuthority"][rng.usize(..3)], target),
            25 => sim.operate(who, "RegenerateRoomCode", Value::Null),
            26..=28 => sim.play(who, 1),
            29 | 30 => sim.send(who, "GameData", json!({ "data": 1, "class": "latest", "key": 1 })),
            31 | 32 => sim.cut(who),
            33 | 34 => sim.set_window(who, [0, 2, usize::MAX, usize::MAX][rng.usize(..4)]),
            35 | 36 => sim.stall_disk(rng.u8(..3) == 0),
            37 => sim.wait(rng.u64(..4000)),
            38 if rng.u8(..8) == 0 => sim.restart(rng.usize(1..4), 100),
            _ if !sim.reservations.is_empty() => drop(sim.answer_reservation(rng.u8(..4) > 0)),
            _ => {}
        }
    }
}

fn run(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let mut sim = Sim::new(|config| {
        config.games.entry("bound".into()).or_default().starts = Some("arena".into());
        config.topology = crate::relay::wire::Topology::Host;
        (config.limits.data_queue_messages, config.limits.control_queue_messages) = (2, 2);
        (config.timing.empty_room_ms, config.timing.reconnect_window_ms) = (2000, 5000);
        (config.timing.inactive_room_ms, config.budgets.joins) = (6000, 1000);
    });
    let clients = (0..CLIENTS).map(|_| sim.connect(json!({}))).collect();
    let mut crowd = Crowd { clients, seats: vec![Value::Null; CLIENTS] };
    for _ in 0..400 {
        crowd.act(&mut sim, &mut rng);
        crowd.refresh(&mut sim, &mut rng);
    }

    sim.stall_disk(false);
    crowd.clients.iter().for_each(|&who| sim.set_window(who, usize::MAX));
    while !sim.reservations.is_empty() {
        sim.answer_reservation(true);
    }
    for &who in &crowd.clients {
        sim.say(who, "Ping");
        assert!(sim.heard(who).contains(&"Pong".into()) || !sim.client(who).is_open(), "a client is stuck");
    }
    crowd.clients.iter().for_each(|&who| sim.cut(who));
    sim.wait(5000);
    sim.shut_down();
    assert!(sim.disk.is_empty() && sim.is_drained());
}

#[test]
fn no_order_of_events_breaks_a_hub() {
    for seed in 0..40 {
        assert!(std::panic::catch_unwind(|| run(seed)).is_ok(), "with seed {seed}");
    }
}
