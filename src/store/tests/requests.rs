use std::collections::BTreeMap;

use super::*;
use crate::store::client::{MAX_BYTES_IN_FLIGHT, MAX_REQUESTS_IN_FLIGHT};
use crate::store::layout::PIECE_BYTES;

/// What a store should hold: each key's value and wake time.
#[derive(Default)]
struct Model(BTreeMap<Key, (Vec<u8>, Option<u64>)>);

impl Model {
    fn answer(&mut self, request: Request) -> Reply {
        match request {
            Request::Load(key) => Reply::Loaded(Ok(self.0.get(&key).map(|(value, _)| value.clone()))),
            Request::Commit(changes) => {
                for change in changes {
                    match change {
                        Change::Put { key, value, wake_ms } => self.0.insert(key, (value, wake_ms)),
                        Change::Delete { key } => self.0.remove(&key),
                    };
                }
                Reply::Committed
            }
            Request::Due { space, slots, from_ms, until_ms } => {
                let waking = self.0.iter().filter_map(|(key, (_, wake_ms))| Some((key.clone(), (*wake_ms)?)));
                let mut due: Vec<_> = waking
                    .filter(|(key, ms)| {
                        key.space == space && slots.contains(&key.slot) && (from_ms..until_ms).contains(ms)
                    })
                    .collect();
                due.sort_by_key(|&(_, wake_ms)| wake_ms);
                Reply::Due(due)
            }
            Request::List { space, after, limit } => {
                let keys = self.0.keys().filter(|key| key.space == space && Some(*key) > after.as_ref());
                Reply::Listed(keys.take(limit).cloned().collect())
            }
            Request::Scan { space, slot, prefix, after, limit } => {
                let page = self.0.iter().filter(|(key, _)| {
                    (key.space, key.slot) == (space, slot)
                        && key.name.starts_with(&prefix)
                        && Some(&key.name) > after.as_ref()
                });
                Reply::Scanned(page.take(limit).map(|(key, it)| (key.name.clone(), Ok(Some(it.0.clone())))).collect())
            }
        }
    }
}

const SLOTS: [u16; 4] = [0, 1, 256, 4095];

fn any_key(rng: &mut fastrand::Rng) -> Key {
    // Names that are prefixes of each other, and that end like a piece's number.
    let names: [&[u8]; 6] = [b"", b"a", b"a\0", b"a\0\0\0\x01", b"ab", b"\xff\xff"];
    let space = rng.choice([Space::Room, Space::MatchResult, Space::Bans]).unwrap();
    Key { slot: rng.choice(SLOTS).unwrap(), space, name: rng.choice(names).unwrap().into() }
}

fn any_time(rng: &mut fastrand::Rng) -> u64 {
    rng.choice([0, 1, 2, 1000, 1 << 40, u64::MAX]).unwrap()
}

fn any_change(rng: &mut fastrand::Rng) -> Change {
    let key = any_key(rng);
    if rng.u8(..4) == 0 {
        return Change::Delete { key };
    }
    let size_bytes = rng.choice([0, 1, 50, PIECE_BYTES - 1, PIECE_BYTES, PIECE_BYTES + 1, 3 * PIECE_BYTES]).unwrap();
    Change::Put { key, value: noise(rng.u64(..3), size_bytes), wake_ms: rng.bool().then(|| any_time(rng)) }
}

fn any_request(rng: &mut fastrand::Rng) -> Request {
    let key = any_key(rng);
    match rng.u8(..10) {
        0 => {
            let slots = SLOTS.into_iter().filter(|_| rng.bool()).collect();
            Request::Due { space: key.space, slots, from_ms: any_time(rng), until_ms: any_time(rng) }
        }
        1 => Request::List { space: key.space, after: rng.bool().then_some(key), limit: rng.usize(..30) },
        2 | 3 => {
            let (prefix, after) = (key.name[..rng.usize(..=key.name.len())].into(), any_key(rng).name);
            let (after, limit) = (rng.bool().then_some(after), rng.usize(..6));
            Request::Scan { space: key.space, slot: key.slot, prefix, after, limit }
        }
        4..6 => Request::Load(key),
        _ => Request::Commit((0..rng.u8(..4)).map(|_| any_change(rng)).collect()),
    }
}

#[test]
fn answers_like_a_model_across_restarts() {
    for seed in 0..4 {
        let (dir, mut rng, mut model) =
            (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(seed), Model::default());
        for _ in 0..4 {
            let store = Store::open(dir.path()).unwrap();
            let mut sleeper = Sleeper::new(&store);
            for _ in 0..200 {
                let request = any_request(&mut rng);
                sleeper.client.send(model.answer(request.clone()), request);
            }
            while !sleeper.client.is_idle() {
                let (expected, reply) = sleeper.next();
                assert_eq!(reply, expected, "seed {seed}");
            }
        }
    }
}

#[test]
fn a_scan_reads_everything_in_bounded_pages() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).unwrap();
    check_scans(&store);
}

/// A cluster's store passes this too.
pub(crate) fn check_scans(store: &Store) {
    let record =
        |name: &[u8], size_bytes| put(Key { space: Space::Replay, slot: 7, name: name.into() }, vec![1; size_bytes]);
    commit(store, (0..1500_u16).map(|index| record(&[&b"s\xff"[..], &index.to_be_bytes()].concat(), 1)));
    commit(store, (0..5).map(|index| record(&[b't', index], Scan::PAGE_BYTES * 2 / 5)));
    commit(store, [record(b"s", 0), record(b"\xff\xff", Scan::PAGE_BYTES + 1), put(key("s"), "")]);
    let page_sizes = |prefix: &[u8]| {
        let (mut sizes, mut after) = (Vec::new(), None);
        loop {
            let request =
                Request::Scan { space: Space::Replay, slot: 7, prefix: prefix.into(), after, limit: usize::MAX };
            let Reply::Scanned(mut page) = store.call(request).unwrap() else { panic!("not a scan's reply") };
            assert!(page.is_sorted_by_key(|(name, _)| name.clone()));
            sizes.push(page.len());
            let Some((last, _)) = page.pop() else { return sizes };
            after = Some(last);
        }
    };
    assert_eq!(page_sizes(b"s\xff"), [1024, 476, 0]);
    assert_eq!(page_sizes(b"t"), [3, 2, 0]);
    assert_eq!(page_sizes(b"\xff"), [1, 0]);
    assert_eq!(page_sizes(b""), [1024, 480, 3, 0]);
    assert_eq!(page_sizes(b"r"), [0]);
}

#[test]
fn every_space_outlasts_a_restart_and_a_backup() {
    let (dir, restored, mut backup) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap(), Vec::new());
    let keys = Space::ALL.map(|space| Key { space, ..key("a") });
    commit(&Store::open(dir.path()).unwrap(), keys.clone().map(|key| put(key, noise(0, 9975))));
    Store::open(dir.path()).unwrap().backup(&mut backup).unwrap();
    restore(restored.path(), &backup[..]).unwrap();
    let store = Store::open(restored.path()).unwrap();
    assert!(keys.into_iter().all(|key| load(&store, key) == Ok(Some(noise(0, 9975)))));
    assert_eq!((store.rooms_bytes(), store.size_bytes()), (70_000, 90_000), "results and replays are not counted");
}

#[test]
fn closing_answers_what_was_sent() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).unwrap();
    let mut client = store.client(|| {});
    client.send("save", Request::Commit(vec![put(key("a"), "1")]));
    store.close();
    assert_eq!(client.receive(), Some(("save", Reply::Committed)));
    assert!(matches!(store.call(Request::Load(key("a"))), Err(StoreError::Unavailable)));

    let reopened = Store::open(dir.path()).unwrap();
    assert_eq!(load(&reopened, key("a")), Ok(Some("1".into())));
    assert_eq!(reopened.placement_key(), store.placement_key());
}

#[test]
fn a_client_has_no_capacity_past_its_limits() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).unwrap();
    let mut sleeper = Sleeper::new(&store);
    for _ in 0..MAX_REQUESTS_IN_FLIGHT {
        assert!(sleeper.client.has_capacity());
        sleeper.client.send((), Request::Load(key("a")));
    }
    assert!(!sleeper.client.has_capacity());
    sleeper.next();
    assert!(sleeper.client.has_capacity());

    let mut sleeper = Sleeper::new(&store);
    let changes = vec![put(key("a"), vec![0; MAX_BYTES_IN_FLIGHT]), Change::Delete { key: key("a") }];
    sleeper.client.send((), Request::Commit(changes));
    assert!(!sleeper.client.has_capacity());
    sleeper.next();
    assert!(sleeper.client.has_capacity() && sleeper.client.is_idle());
}

#[test]
fn large_records_make_no_blob_files() {
    let dir = tempfile::tempdir().unwrap();
    let long_key = |seed: u64| Key { name: noise(seed, 300), ..key("") };
    for seed in 0..3 {
        commit(&Store::open(dir.path()).unwrap(), [put(long_key(seed % 2), noise(seed, 3 << 20))]);
        assert_eq!(std::fs::read_dir(sled_folder(dir.path()).join("blobs")).unwrap().count(), 0);
    }
    let store = Store::open(dir.path()).unwrap();
    assert!(load(&store, long_key(0)) == Ok(Some(noise(2, 3 << 20))));
}
