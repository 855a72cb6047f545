//! A counting allocator shows that the engine allocates nothing in a steady tick: commands in, hooks, undo copy,
//! views, patches in every encoding, acks and messages out. The game here allocates nothing of its own.
//!
//! The allocator counts for the whole process, so this file has one test.

use std::alloc::System;

use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use tickshard::internals::ConnId;
use tickshard::internals::room::{Connect, GameKind, Input, Parked, Room, Start};
use tickshard::internals::sync::Encoding;
use tickshard::prelude::*;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const PLAYERS: [&str; 8] = ["0", "1", "2", "3", "4", "5", "6", "7"];
const ENCODINGS: [Encoding; 4] = [Encoding::JsonV1, Encoding::Json, Encoding::B1, Encoding::B2];

#[derive(Clone, Default, Serialize, Deserialize)]
struct Orbits {
    moons: [Moon; 32],
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Moon {
    angle: f64,
    speed: u32,
}

#[derive(Serialize)]
struct View<Moons> {
    moons: Moons,
}

impl Game for Orbits {
    type Command = (usize, u32);
    const SETTINGS: Settings = Settings::ticking(20).save_interval_ms(u64::MAX);

    fn command(room: Ask<Self>, who: &Player, (moon, speed): (usize, u32)) -> Verdict {
        room.accept(|game, cx| {
            game.moons[moon].speed = speed;
            cx.send(&who.id, "pushed");
        })
    }

    fn tick(&mut self, cx: &mut Cx, _: f64) {
        self.moons.iter_mut().for_each(|moon| moon.angle = (moon.angle + f64::from(moon.speed) + 0.5) % 360.0);
        cx.broadcast("tock");
    }

    /// Moons come into each player's view, and leave it.
    fn view(see: See<Self>, who: &Player) -> impl Serialize {
        let horizon = 40.0 * who.id.parse::<f64>().unwrap();
        let risen = see.game.moons.iter().enumerate().filter(move |(_, moon)| moon.angle >= horizon);
        View { moons: as_map(risen.map(move |(id, moon)| (id, see.share(moon)))) }
    }
}

#[test]
fn a_steady_tick_allocates_nothing_but_its_save() {
    let (kind, id) = (GameKind::of::<Orbits>("orbits"), "a".parse().unwrap());
    let start = Start { kind, id, record: None, parked: Parked::default(), seed: 0, boot_ms: 0, now_ms: 0 };
    let mut room = Room::start(start).unwrap();
    let conn = |index: usize| ConnId { index: index as u32, generation: 0 };
    for (index, player) in PLAYERS.into_iter().enumerate() {
        let (encoding, client) = (ENCODINGS[index % ENCODINGS.len()], Some("app".into()));
        let connect = Connect {
            player: player.into(),
            name: None,
            version: 5,
            encoding,
            client,
            spectate: false,
            identity: Default::default(),
        };
        room.handle(Input::Connect(conn(index), connect), 0);
    }
    room.poll_save().unwrap();
    room.confirm_save();

    let commands: Vec<String> =
        (1..=2_000).map(|id| format!(r#"{{"t":"cmd","id":{id},"data":[{},{}]}}"#, id % 32, id % 13)).collect();
    let mut play = |ticks: std::ops::Range<usize>| {
        let (mut frames, mut in_saves) = (0, 0);
        for tick in ticks {
            let now_ms = 50 * (tick as u64 + 1);
            room.handle(Input::Text(conn(tick % PLAYERS.len()), commands[tick].as_bytes().into()), now_ms);
            room.handle(Input::Timeout, now_ms);
            room.release(|outbox| frames += outbox.items.len());
            let region = Region::new(ALLOCATOR);
            room.poll_save().unwrap().expect("the command is journalled");
            in_saves += region.change().allocations + region.change().reallocations;
            room.confirm_save();
            room.release(|outbox| frames += outbox.items.len());
        }
        (frames, in_saves)
    };
    play(0..1_000);
    let region = Region::new(ALLOCATOR);
    let (frames, in_saves) = play(1_000..2_000);
    let counted = region.change();
    assert_eq!(counted.allocations + counted.reallocations, in_saves);
    assert!(
        in_saves <= 3 * 1_000,
        "a save needs buffers for the state, the handovers and the record, and no more: {in_saves} in all"
    );
    assert!(frames > 17_000, "only {frames} frames");
}
