//! How long a large room holds its core: for a tick, which copies the state, and for a tick that also saves it.

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use tickshard::internals::ConnId;
use tickshard::internals::room::{Connect, GameKind, Input, Parked, Room, Start};
use tickshard::internals::sync::Encoding;
use tickshard::prelude::*;

/// The state of the `large` game in `examples/neighbours.rs`, which saves to about `BYTES`.
#[derive(Clone, Serialize, Deserialize)]
struct Large<const BYTES: usize>(Vec<u32>);

impl<const BYTES: usize> Default for Large<BYTES> {
    fn default() -> Self {
        Self(vec![u32::MAX; BYTES / 5])
    }
}

impl<const BYTES: usize> Game for Large<BYTES> {
    type Command = ();
    const SETTINGS: Settings = Settings::ticking(20).save_interval_ms(50);

    fn command(room: Ask<Self>, _: &Player, (): ()) -> Verdict {
        room.accept(|_, _| {})
    }

    fn view(_: See<Self>, _: &Player) -> impl Serialize {}
}

/// The size of the save, if the room wants one.
fn save(room: &mut Room) -> Option<usize> {
    let save = room.poll_save().expect("the state is within the limit")?;
    room.confirm_save();
    Some(save.record?.len())
}

fn measure<const BYTES: usize>(criterion: &mut Criterion) {
    let (kind, id) = (GameKind::of::<Large<BYTES>>("large"), "a".parse().unwrap());
    let start = Start { kind, id, record: None, parked: Parked::default(), seed: 0, boot_ms: 0, now_ms: 0 };
    let mut room = Room::start(start).unwrap();
    let (player, encoding) = ("ann".into(), Encoding::B2);
    let connect = Connect {
        player,
        name: None,
        version: 5,
        encoding,
        client: None,
        spectate: false,
        identity: Default::default(),
    };
    room.handle(Input::Connect(ConnId { index: 0, generation: 0 }, connect), 0);
    save(&mut room);

    let mut group = criterion.benchmark_group("a large room");
    group.throughput(Throughput::Bytes(BYTES as u64));
    for (case, saves) in [("tick", false), ("tick and save", true)] {
        group.bench_function(BenchmarkId::new(case, BYTES), |bencher| {
            bencher.iter(|| {
                room.handle(Input::Timeout, room.next_tick_ms().expect("it ticks"));
                room.release(|_| {});
                assert!(!saves || save(&mut room) > Some(BYTES));
            });
        });
    }
}

criterion_group!(benches, measure::<500_000>, measure::<5_000_000>);
criterion_main!(benches);
