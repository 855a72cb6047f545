//! Random traffic, stalls and comings and goings. Every client's ledger checks the report rules as frames arrive.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::sim::{Sim, Who, claim};

const SENDERS: usize = 3;

#[derive(Clone, Debug)]
enum Step {
    /// A burst of one class: reliable, volatile, unreadable, or latest with one of a few keys.
    Play {
        sender: usize,
        class: u32,
        count: usize,
    },
    Read(usize),
    Wait(u64),
    Rejoin(usize),
    Reconnect(usize),
    StallDisk(bool),
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        12 => (0..SENDERS, 0..7u32, 1..6usize).prop_map(|(sender, class, count)| Step::Play { sender, class, count }),
        4 => (1..12usize).prop_map(Step::Read),
        1 => (1..1500u64).prop_map(Step::Wait),
        1 => (0..SENDERS).prop_map(Step::Rejoin),
        1 => (0..SENDERS).prop_map(Step::Reconnect),
        1 => any::<bool>().prop_map(Step::StallDisk),
    ]
}

fn play(sim: &mut Sim, who: Who, class: u32, size: usize) {
    let data = "x".repeat(size);
    match class {
        0 => sim.play(who, data),
        1 => sim.send(who, "GameData", json!({ "data": data, "class": "volatile" })),
        2 => sim.send_binary(who, &[0xc1]),
        key => sim.send(who, "GameData", json!({ "data": data, "class": "latest", "key": key })),
    }
}

fn packed(sim: &mut Sim) -> Who {
    sim.connect(json!({ "game_data_format": "message_pack" }))
}

/// The stamps of the game data that a client has received, if its class passes.
fn stamps(sim: &mut Sim, who: Who, keep: impl Fn(&Value) -> bool) -> Vec<[Value; 3]> {
    let data =
        sim.client(who).inbox.iter().filter(|message| message["type"] == "GameData").map(|message| &message["data"]);
    data.filter(|data| keep(&data["class"]))
        .map(|data| ["from_player", "epoch", "seq"].map(|key| data[key].clone()))
        .collect()
}

fn run(queue_messages: usize, steps: Vec<Step>) {
    let mut sim = Sim::new(|config| {
        config.limits.data_queue_messages = queue_messages;
        config.limits.queue_bytes = 4096;
        config.budgets.joins = 1000;
        (config.timing.full_queue_ms, config.timing.queue_age_ms) = (600_000, 600_000);
    });
    let [(slow, _), (healthy, _)] = sim.party(json!({}));
    let mut senders: Vec<_> = (0..SENDERS).map(|_| (packed(&mut sim), Value::Null)).collect();
    senders.iter().enumerate().for_each(|(index, &(who, _))| sim.join(who, &format!("s{index}")));
    sim.set_window(slow, 0);
    for step in steps {
        for (who, seat) in &mut senders {
            let mut snapshots = sim.client(*who).inbox.iter().rev().map(|message| &message["data"]);
            *seat = snapshots.find(|data| data["reconnection_token"].is_string()).unwrap_or(seat).clone();
        }
        match step {
            Step::Play { sender, class, count } => {
                (0..count).for_each(|n| play(&mut sim, senders[sender].0, class, n * 150))
            }
            Step::Read(frames) => sim.set_window(slow, frames),
            Step::Wait(duration_ms) => sim.wait(duration_ms),
            Step::Rejoin(sender) => {
                sim.say(senders[sender].0, "LeaveRoom");
                sim.join(senders[sender].0, &format!("s{sender}"));
            }
            Step::Reconnect(sender) => {
                let (who, seat) = &mut senders[sender];
                sim.cut(*who);
                *who = packed(&mut sim);
                sim.send(*who, "Reconnect", claim(seat));
            }
            Step::StallDisk(stalled) => sim.stall_disk(stalled),
        }
    }
    sim.stall_disk(false);
    sim.set_window(slow, usize::MAX);
    for (who, _) in senders {
        assert_eq!(sim.unread(who), 0, "a sender is still held back");
        sim.say(who, "LeaveRoom");
    }
    for who in [slow, healthy] {
        assert!(sim.client(who).is_open() && sim.client(who).ledger.is_settled());
    }
    assert_eq!(stamps(&mut sim, slow, Value::is_null), stamps(&mut sim, healthy, Value::is_null));
    let [slow, healthy] =
        [slow, healthy].map(|who| stamps(&mut sim, who, |_| true).len() as u64 + sim.client(who).ledger.lost);
    assert_eq!(slow, healthy, "everything is delivered or reported");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Default::default() })]

    #[test]
    fn reports_explain_every_omission(queue_messages in 1..24usize, steps in prop::collection::vec(step(), 1..120)) {
        run(queue_messages, steps);
    }
}
