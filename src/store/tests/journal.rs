//! What the journal writes, how it is bounded, and what a start makes of its files.

use std::fs;
use std::time::Instant;

use proptest::prelude::*;
use tempfile::TempDir;

use super::*;
use crate::store::journal::{FILES, delta};
use crate::store::layout::Record;
use crate::store::local::Local;
use crate::store::records::Records;

/// Checks that the difference gives `new` back, and returns its size.
fn delta_bytes(old: &[u8], new: &[u8]) -> usize {
    let mut encoded = Vec::new();
    delta::encode(old, new, &mut encoded);
    let mut input = &encoded[..];
    assert!(delta::apply(old, &mut input).as_deref() == Some(new) && input.is_empty());
    encoded.len()
}

proptest! {
    #[test]
    fn any_edits_come_back(seed: u64, size_bytes in 0..3000_usize, variety in 1..=255_u8, edits in 0..12) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let old: Vec<u8> = (0..size_bytes).map(|_| rng.u8(..variety)).collect();
        let mut new = old.clone();
        for _ in 0..edits {
            let (start, from) = (rng.usize(..=new.len()), rng.usize(..=old.len()));
            let end = new.len().min(start + rng.usize(..100));
            let inserted = if rng.bool() { noise(rng.u64(..), 100) } else { old[from..].into() };
            new.splice(start..end, inserted.into_iter().take(rng.usize(..100)));
        }
        prop_assert!(delta_bytes(&old, &new) <= new.len() + 16);
    }

    #[test]
    fn no_input_panics_a_delta(old: Vec<u8>, input: Vec<u8>) {
        prop_assert!(delta::apply(&old, &mut &input[..]).is_none_or(|new| new.len() <= input.len() * (old.len() + 1)));
    }
}

#[test]
fn a_delta_is_about_as_large_as_the_change() {
    #[derive(Clone, serde::Serialize)]
    struct Unit {
        identifier: u32,
        horizontal_position: u32,
    }
    let encode = |units: &[Unit]| rmp_serde::to_vec_named(units).unwrap();
    let units: Vec<_> =
        (0..20_000).map(|identifier| Unit { identifier, horizontal_position: identifier % 97 }).collect();
    let size_after = |edit: fn(&mut Vec<Unit>)| {
        let mut edited = units.clone();
        edit(&mut edited);
        delta_bytes(&encode(&units), &encode(&edited))
    };
    let sizes = [
        size_after(|_| {}),
        size_after(|units| units.iter_mut().step_by(2000).for_each(|unit| unit.horizontal_position += 1)),
        // These numbers get longer, which shifts all that follows them.
        size_after(|units| units.iter_mut().step_by(2000).for_each(|unit| unit.horizontal_position += 100_000)),
        size_after(|units| _ = units.remove(0)),
        size_after(|units| units.rotate_left(7000)),
    ];
    assert!(sizes.iter().all(|&size_bytes| size_bytes < 600), "{sizes:?}");
}

fn save(local: &mut Local, name: &str, value: impl Into<Vec<u8>>) {
    local.commit(&mut [(key(name), Some(Record { value: value.into(), wake_ms: None }))].into()).unwrap();
}

#[test]
fn a_small_change_to_a_large_record_is_one_small_write() {
    let dir = tempfile::tempdir().unwrap();
    let (mut local, mut value) = (Local::open_or_create(dir.path()).unwrap(), noise(0, 1 << 20));
    save(&mut local, "a", value.clone());
    let before = local.written;
    for step in 0..20 {
        value.insert(step * 50_000, 1);
        save(&mut local, "a", value.clone());
        local.maintain().unwrap();
    }
    assert_eq!(local.written.syncs - before.syncs, 20);
    assert!(local.written.bytes - before.bytes <= 20 * 64, "{:?}", local.written);
    drop(local);
    assert!(load(&Store::open(dir.path()).unwrap(), key("a")) == Ok(Some(value)));
}

fn disk_bytes(path: &Path) -> u64 {
    // A file can go while it is counted.
    let inside = dir::entries(path).unwrap_or_default();
    path.metadata().map_or(0, |file| file.len()) + inside.iter().map(|path| disk_bytes(path)).sum::<u64>()
}

#[test]
fn the_journal_is_cut_as_records_reach_sled() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).unwrap();
    commit(&store, [put(key("early"), "1")]);
    for seed in 0..200 {
        commit(&store, [put(key("a"), noise(seed, 100_000))]);
        assert!(FILES.iter().all(|name| disk_bytes(&dir.path().join(name)) < 4 << 20));
    }
    assert_eq!(load(&store, key("early")), Ok(Some("1".into())));
}

#[test]
fn deleting_gives_space_back_while_the_store_runs() {
    let dir = tempfile::tempdir().unwrap();
    let named = |index: u64| key(&index.to_string());
    commit(&Store::open(dir.path()).unwrap(), (0..100).map(|index| put(named(index), noise(index, 100_000))));
    let (store, start) = (Store::open(dir.path()).unwrap(), Instant::now());
    assert!(disk_bytes(dir.path()) > 24 << 20);
    (5..100).for_each(|index| commit(&store, [Change::Delete { key: named(index) }]));
    while disk_bytes(dir.path()) > 12 << 20 {
        assert!(start.elapsed() < PATIENCE, "{} bytes stay", disk_bytes(dir.path()));
        thread::sleep(Duration::from_millis(20));
    }
    assert_eq!(store.size_bytes() / 100_000, 5);
    store.close();
    let store = Store::open(dir.path()).unwrap();
    assert_eq!(keys(&store, Space::Room).len(), 5);
    assert!((0..5).all(|index| load(&store, named(index)) == Ok(Some(noise(index, 100_000)))));
}

#[test]
fn a_checkpoint_during_a_compaction_is_not_lost() {
    let dir = tempfile::tempdir().unwrap();
    let named = |index: u64| key(&format!("{index:02}"));
    commit(&Store::open(dir.path()).unwrap(), (0..24).map(|index| put(named(index), noise(index, 100_000))));
    let mut local = Local::open_or_create(dir.path()).unwrap();
    local.commit(&mut (10..24).map(|index| (named(index), None)).collect()).unwrap();
    local.maintain().unwrap();
    assert_eq!(generations::list(dir.path()).unwrap().len(), 2, "no compaction is running");
    // The compaction has copied the first two of these, and has yet to reach the others.
    for (changed, deleted) in [("00", 1), ("08", 9)] {
        save(&mut local, changed, "new");
        local.commit(&mut [(named(deleted), None)].into()).unwrap();
    }
    local.empty_journal().unwrap();
    while local.maintain().unwrap() == Some(Duration::ZERO) {}
    assert_eq!(generation(dir.path()), 3);
    drop(local);

    let store = Store::open(dir.path()).unwrap();
    assert_eq!(keys(&store, Space::Room), [0, 2, 3, 4, 5, 6, 7, 8].map(named));
    assert!([0, 8].into_iter().all(|index| load(&store, named(index)) == Ok(Some("new".into()))));
}

#[test]
fn results_are_not_counted_among_rooms() {
    let dir = tempfile::tempdir().unwrap();
    let result = Key { space: Space::MatchResult, ..key("r") };
    commit(&Store::open(dir.path()).unwrap(), [put(key("a"), [0; 975]), put(result.clone(), [0; 4975])]);
    let store = Store::open(dir.path()).unwrap();
    assert_eq!((store.rooms_bytes(), store.size_bytes()), (1000, 6000));
    commit(&store, [put(result, [0; 1975])]);
    assert_eq!((store.rooms_bytes(), store.size_bytes()), (1000, 3000));
}

const ENTRY_BYTES: usize = 40;
const FIRST_ENTRY: usize = 24;

/// A store that was killed after saving "1", "2" and "3", with its journal then changed.
fn killed_store(change: impl FnOnce(&mut Vec<u8>)) -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    let mut local = Local::open_or_create(dir.path()).unwrap();
    ["1", "2", "3"].into_iter().for_each(|value| save(&mut local, "a", value));
    let path = dir.path().join(FILES[0]);
    let mut bytes = fs::read(&path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
    dir
}

#[test]
fn a_torn_last_entry_is_dropped() {
    for offset in [0, 11, 26] {
        let dir = killed_store(|bytes| bytes[FIRST_ENTRY + 2 * ENTRY_BYTES + offset] ^= 1);
        let mut local = Local::open_or_create(dir.path()).unwrap();
        save(&mut local, "b", "4");
        drop(local);
        let store = Store::open(dir.path()).unwrap();
        assert_eq!([load(&store, key("a")), load(&store, key("b"))], [Ok(Some("2".into())), Ok(Some("4".into()))]);
    }
}

#[test]
fn a_torn_first_entry_is_no_damage_once_its_file_has_shrunk() {
    let dir = tempfile::tempdir().unwrap();
    save(&mut Local::open_or_create(dir.path()).unwrap(), "a", noise(0, 3 << 20));
    let path = dir.path().join(FILES[0]);
    let mut bytes = fs::read(&path).unwrap();
    bytes[1 << 20] ^= 1;
    fs::write(path, bytes).unwrap();
    for _ in 0..2 {
        assert_eq!(load(&Store::open(dir.path()).unwrap(), key("a")), Ok(None));
    }
}

#[test]
fn damage_before_the_last_entry_is_refused() {
    for (entry, offset) in [(0, 0), (0, 26), (1, 11), (1, 26)] {
        let dir = killed_store(|bytes| bytes[FIRST_ENTRY + entry * ENTRY_BYTES + offset] ^= 1);
        expect_refusal(dir.path(), &format!("the journal has lost its entry {}", entry + 1));
    }
    for kept_bytes in [ENTRY_BYTES, ENTRY_BYTES + 30] {
        expect_refusal(killed_store(|bytes| bytes.truncate(FIRST_ENTRY + kept_bytes)).path(), "lost its entry 2");
    }
    expect_refusal(killed_store(|bytes| bytes.fill(0)).path(), "journal-a is missing or unreadable");
    let dir = killed_store(|_| {});
    fs::remove_file(dir.path().join(FILES[1])).unwrap();
    expect_refusal(dir.path(), "journal-b is missing");
}

/// Users' data is in this format: these bytes never change. They were worked out from `docs/storage.md` with zlib.
#[test]
fn the_journal_is_as_documented() {
    let dir = tempfile::tempdir().unwrap();
    Records::begin(dir.path(), *b"0123456789abcdef").unwrap().finish().unwrap();
    let mut local = Local::open_or_create(dir.path()).unwrap();
    save(&mut local, "a", "the old value");
    let moved = Record { value: "one old value".into(), wake_ms: Some(5) };
    local.commit(&mut [(key("a"), Some(moved)), (key("b"), None)].into()).unwrap();
    let expected = b"tickshard journal\0\0\0\0\0\0\0\
        \x15\x8f\xec\xe7\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0\x15\x5b\x38\xf3\xbf\
        \x04\x01\0\x07a\x01\x0d\x0dthe\x20old\x20value\0\0\0\
        \x38\xcc\x8a\xc4\0\0\0\0\0\0\0\x02\0\0\0\0\0\0\0\x1a\x21\xc9\x92R\
        \x04\x01\0\x07a\x02\0\0\0\0\0\0\0\x05\x0d\x02on\x0b\0\x04\x01\0\x07b\0\0\0\0\0\0\0";
    assert_eq!(&fs::read(dir.path().join(FILES[0])).unwrap()[..expected.len()], expected);
}
