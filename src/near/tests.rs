use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use indexmap::IndexMap;

use super::*;

type Place = (f64, f64);

fn position(place: &Place) -> Place {
    *place
}

#[test]
fn a_search_finds_what_a_scan_finds() {
    const ODD: [f64; 8] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f64::MAX, f64::MIN, 1e300, -0.0, 5e-324];
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let count = if seed % 50 == 0 { 5_000 } else { random.usize(..200) };
        // Tenths in a small world put many points on one spot, and on an area's very edge.
        let side = [1, 10, 1_000][random.usize(..3)];
        let mut number = || match random.usize(..100) {
            odd if odd < ODD.len() => ODD[odd],
            _ => f64::from(random.i32(-side / 4..=side)) / 10.0,
        };
        let places: Vec<Place> = (0..count).map(|_| (number(), number())).collect();
        let index = NearIndex::new(places.iter().copied());
        for _ in 0..10 {
            let (x, y) = (number(), number());
            for area in [Area::circle(x, y, number()), Area::rect(x, y, number(), number())] {
                let holds = |(x, y): Place| x.is_finite() && y.is_finite() && area.contains(x, y);
                let scanned: Vec<_> = (0..count).filter(|&number| holds(places[number])).collect();
                assert_eq!(index.find(area).collect::<Vec<_>>(), scanned, "seed {seed}, {area:?}");
            }
        }
    }
}

#[test]
fn areas_have_their_shapes_and_edges() {
    let index = NearIndex::new([(3.0, 4.0), (5.0, 5.0), (-5.0, 1.0), (0.0, 5.1)]);
    let find = |area| index.find(area).collect::<Vec<_>>();
    assert_eq!(find(Area::circle(0.0, 0.0, 5.0)), [0]);
    assert_eq!(find(Area::rect(0.0, 0.0, 5.0, 5.0)), [0, 1, 2]);
    assert_eq!(find(Area::rect(0.0, 0.0, 5.0, 1.0)), [2]);
    assert_eq!([-5.0, f64::NAN].map(|radius| find(Area::circle(3.0, 4.0, radius)).len()), [0, 0]);
}

#[test]
fn each_collection_gives_its_own_keys() {
    let entries = [("c", (0.0, 0.0)), ("b", (9.0, 9.0)), ("a", (1.0, 0.0))];
    let (nearby, area) = (Nearby::default(), Area::circle(0.0, 0.0, 1.0));
    let (indexed, sorted, hashed) = (IndexMap::from(entries), BTreeMap::from(entries), HashMap::from(entries));
    assert!(nearby.find(&indexed, position, area, None).map(|(key, _)| *key).eq(["c", "a"]));
    assert!(nearby.find(&sorted, position, area, None).map(|(key, _)| *key).eq(["a", "c"]));
    assert!(nearby.find(&hashed, position, area, None).eq(hashed.iter().filter(|(key, _)| **key != "b")));
    // These two begin at one address.
    let list = entries.map(|(_, place)| place);
    assert!(nearby.find(&list[..1], position, area, None).map(|(key, _)| key).eq([0]));
    assert!(nearby.find(&list[..], position, area, None).map(|(key, _)| key).eq([0, 2]));
}

#[test]
fn an_index_is_built_once_for_each_state_and_dropped_when_unused() {
    static READS: AtomicUsize = AtomicUsize::new(0);
    let counted = |place: &Place| {
        READS.fetch_add(1, Relaxed);
        *place
    };
    let mut nearby = Nearby::default();
    let zones = vec![vec![(0.0, 0.0); 3]; 10];
    for zone in &zones {
        nearby.state_changed();
        for _ in 0..5 {
            nearby.begin_view();
            assert_eq!(nearby.find(zone, counted, Area::circle(0.0, 0.0, 1.0), None).count(), 3);
        }
    }
    assert_eq!((READS.load(Relaxed), nearby.counts()), (30, (2, 0)));
}

#[test]
fn a_margin_keeps_only_what_the_viewer_saw_last() {
    let mut nearby = Nearby::default();
    let mut things = BTreeMap::new();
    let mut sees = |nearby: &mut Nearby, viewer, places: &[(u8, f64)]| {
        things = places.iter().map(|&(key, x)| (key, (x, 0.0))).collect();
        nearby.state_changed();
        nearby.begin_view();
        let found = nearby.find(&things, position, Area::circle(0.0, 0.0, 10.0), Some((2.0, viewer)));
        found.map(|(key, _)| *key).collect::<Vec<_>>()
    };
    for (x, is_seen) in
        [(11.0, false), (10.0, true), (11.0, true), (12.0, true), (12.1, false), (11.0, false), (9.0, true)]
    {
        assert_eq!(sees(&mut nearby, "ann", &[(5, x)]) == [5], is_seen, "at {x}");
    }
    assert!(sees(&mut nearby, "bob", &[(5, 11.0)]).is_empty());
    // The newcomer takes the number that 5 had.
    assert_eq!(sees(&mut nearby, "ann", &[(1, 11.0), (5, 11.0)]), [5]);
    nearby.forget_viewer("ann");
    assert_eq!(nearby.counts(), (1, 1));
    assert!(sees(&mut nearby, "ann", &[(5, 11.0)]).is_empty());
}
