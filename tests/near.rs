//! Near things in a whole room. A counting allocator counts for the whole process, so this file has one test.

use std::alloc::System;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use tickshard::prelude::*;
use tickshard::testing::TestRoom;
use tickshard::{Area, NearIndex};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

fn counted<T>(search: impl FnOnce() -> T) -> T {
    let region = Region::new(ALLOCATOR);
    let found = search();
    ALLOCATIONS.fetch_add(region.change().allocations + region.change().reallocations, Relaxed);
    found
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Pond {
    fish: BTreeMap<String, f64>,
    at_shore: usize,
}

impl Game for Pond {
    type Command = (String, f64);
    const SETTINGS: Settings = Settings::ticking(20);

    fn command(room: Ask<Self>, _: &Player, (name, x): (String, f64)) -> Verdict {
        room.accept(|pond, _| {
            pond.fish.insert(name, x);
            assert!(x >= 0.0, "a fish on land");
        })
    }

    fn tick(&mut self, _: &mut Cx, _: f64) {
        let places = self.fish.values().map(|&x| (x, 0.0));
        self.at_shore = counted(|| NearIndex::new(places).find(Area::circle(0.0, 0.0, 1.0)).count());
    }

    fn view(see: See<Self>, _: &Player) -> impl Serialize {
        let area = Area::circle(0.0, 0.0, 10.0);
        as_map(counted(|| see.near_with_margin(&see.game.fish, |&x| (x, 0.0), area, 2.0).clone()))
    }
}

#[test]
fn searches_follow_the_room_and_allocate_nothing() {
    let mut room = TestRoom::<Pond>::new();
    room.allow_panics();
    let put = |room: &mut TestRoom<Pond>, name: &str, x: f64| {
        _ = room.send("ann", (name, x));
        room.advance_ms(100);
    };
    room.join("ann").unwrap();
    room.join("bob").unwrap();
    for (name, x) in [("cod", 1.0), ("eel", 10.0), ("eel", 11.0), ("pike", 11.0), ("cod", -50.0)] {
        put(&mut room, name, x);
    }
    assert_eq!((room.state().at_shore, room.panics().len()), (1, 1));
    assert_eq!(room.view("bob").as_object().unwrap().keys().collect::<Vec<_>>(), ["cod", "eel"]);
    room.leave("bob").unwrap();
    room.join("bob").unwrap();
    assert_eq!((room.view("bob").get("eel"), room.view("ann")["eel"].as_f64()), (None, Some(11.0)));

    for is_warm in [false, true] {
        ALLOCATIONS.store(0, Relaxed);
        (0..40).for_each(|step| put(&mut room, "eel", f64::from(step % 15)));
        assert!(!is_warm || ALLOCATIONS.load(Relaxed) == 0);
    }
}
