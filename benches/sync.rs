//! The cost of a send, from views to finished frames. Each workload also runs at ten times its size.
//!
//! `unchanged` only serialises and compares; the others also encode. Throughput counts players.

use std::collections::BTreeMap;
use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use serde::{Serialize, Serializer};
use tickshard::Shared;
use tickshard::internals::sync::{Encoding, Frames, Head, Viewer, Views};

/// A workload is this many ticks, computed beforehand and played to and fro.
const TICKS: usize = 8;

/// What each player sees, by tick and then by player.
type Script<V> = Vec<Vec<V>>;

#[derive(Serialize)]
struct Dot {
    x: f64,
    y: f64,
    tx: f64,
    ty: f64,
}

#[derive(Serialize)]
struct Unit {
    x: usize,
    y: usize,
    hp: u32,
}

#[derive(Serialize)]
struct Dots<D> {
    dots: D,
}

#[derive(Serialize)]
struct Units<U> {
    units: U,
    moves: u32,
}

/// A map that is as cheap to walk as a game's own list.
struct Near<K, T: 'static>(Vec<(K, Shared<'static, T>)>);

impl<K: Serialize, T: Serialize> Serialize for Near<K, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, entity)| (key, entity)))
    }
}

fn dots(count: usize, tick: usize) -> impl Iterator<Item = (String, Dot)> {
    (0..count).map(move |i| {
        let (sin, cos) = (i as f64).sin_cos();
        let walk = |direction: f64| (2000.0 + 60.0 * direction * tick as f64).round() / 10.0;
        let target = |direction: f64| (200.0 + 300.0 * direction).round();
        (format!("p{i}"), Dot { x: walk(cos), y: walk(sin), tx: target(cos), ty: target(sin) })
    })
}

/// Everyone sees all dots.
fn shared_view(players: usize) -> Script<impl Serialize> {
    let views = |tick| {
        let view = &*Box::leak(Box::new(Dots { dots: dots(players, tick).collect::<BTreeMap<_, _>>() }));
        vec![Shared::from(view); players]
    };
    (0..TICKS).map(views).collect()
}

/// Each player sees 16 dots, and every fourth tick one of them is exchanged.
fn near(players: usize) -> Script<impl Serialize> {
    let views = |tick| {
        let dots = &*dots(players, tick).collect::<Vec<_>>().leak();
        let view = |player: usize| {
            let seen = (0..16).map(|i| &dots[(player + (player + tick) / 4 + i) % players]);
            Dots { dots: Near(seen.map(|(id, dot)| (id, Shared::from(dot))).collect()) }
        };
        (0..players).map(view).collect()
    };
    (0..TICKS).map(views).collect()
}

/// As many units as players, of which each sees about 40.
fn swarm(players: usize) -> Script<impl Serialize> {
    let side = (1000 * players).isqrt();
    let views = |tick: usize| {
        let mut random = fastrand::Rng::with_seed(1);
        let mut place = |step: usize| (random.usize(..side) + step * tick) % side;
        let units = &*(0..players).map(|_| Unit { x: place(3), y: place(1), hp: 100 }).collect::<Vec<_>>().leak();
        let mut by_x: Vec<_> = units.iter().enumerate().collect();
        by_x.sort_by_key(|(_, unit)| unit.x);
        let view = |_| {
            let (x, y) = (place(0), place(0));
            let before = |x: usize| by_x.partition_point(|(_, unit)| unit.x < x);
            let column = by_x[before(x.saturating_sub(99))..before(x + 100)].iter();
            let mut seen: Vec<_> = column.filter(|(_, unit)| unit.y.abs_diff(y) < 100).copied().collect();
            seen.sort_by_key(|&(id, _)| id);
            Units { units: Near(seen.into_iter().map(|(id, unit)| (id, Shared::from(unit))).collect()), moves: 0 }
        };
        (0..players).map(view).collect()
    };
    (0..TICKS).map(views).collect()
}

struct Room {
    views: Views,
    frames: Frames,
    viewers: Vec<Viewer>,
    sends: usize,
}

impl Room {
    fn new(players: usize, encoding: Encoding) -> Room {
        let viewers = vec![Viewer::new(encoding); players];
        Room { views: Views::default(), frames: Frames::default(), viewers, sends: 0 }
    }

    /// Sends the next tick. Returns the bytes of all distinct frames.
    fn send(&mut self, script: &[Vec<impl Serialize>]) -> usize {
        self.sends += 1;
        let last = script.len() - 1;
        let tick = (self.sends % (2 * last).max(1)).abs_diff(last);
        let head = Head { seq: self.sends as u64, tick: self.sends as u64, from: None, c: None };
        self.frames.clear();
        self.views.begin_send();
        for (viewer, view) in self.viewers.iter_mut().zip(&script[tick]) {
            let view = self.views.capture(view).expect("the workloads' views are valid");
            black_box(self.views.update(viewer, view, head, &mut self.frames));
        }
        self.frames.size_bytes()
    }
}

fn measure<V: Serialize>(criterion: &mut Criterion, name: &str, usual_players: usize, script: fn(usize) -> Script<V>) {
    let mut group = criterion.benchmark_group(name);
    for players in [usual_players, 10 * usual_players] {
        let script = script(players);
        group.throughput(Throughput::Elements(players as u64));
        for (case, encoding, ticks) in [
            ("unchanged", Encoding::Json, 1),
            ("json", Encoding::Json, TICKS),
            ("b1", Encoding::B1, TICKS),
            ("b2", Encoding::B2, TICKS),
        ] {
            group.bench_function(BenchmarkId::new(case, players), |bencher| {
                let (mut room, script) = (Room::new(players, encoding), &script[..ticks]);
                room.send(script);
                assert_eq!(room.send(script) > 0, ticks > 1, "only a moving world makes patches");
                bencher.iter(|| room.send(script));
            });
        }
    }
}

fn sends(criterion: &mut Criterion) {
    measure(criterion, "rooms", 10, shared_view);
    measure(criterion, "crowd", 200, shared_view);
    measure(criterion, "near", 200, near);
    measure(criterion, "swarm", 1000, swarm);
}

criterion_group!(benches, sends);
criterion_main!(benches);
