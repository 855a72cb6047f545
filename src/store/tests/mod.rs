mod backup;
mod crash;
mod files;
mod groups;
mod journal;
mod power;
pub(crate) mod requests;

use std::sync::mpsc;
use std::time::Duration;

pub(super) use self::power::simulated_sync;
use super::*;

/// Long enough for a loaded machine. No passing test waits it out.
const PATIENCE: Duration = Duration::from_secs(120);

fn key(name: &str) -> Key {
    Key { slot: 7, space: Space::Room, name: name.into() }
}

fn put(key: Key, value: impl Into<Vec<u8>>) -> Change {
    Change::Put { key, value: value.into(), wake_ms: None }
}

fn noise(seed: u64, size_bytes: usize) -> Vec<u8> {
    let mut bytes = vec![0; size_bytes];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

fn commit(store: &Store, changes: impl IntoIterator<Item = Change>) {
    assert_eq!(store.call(Request::Commit(changes.into_iter().collect())).unwrap(), Reply::Committed);
}

fn load(store: &Store, key: Key) -> Result<Option<Vec<u8>>, LoadError> {
    let Reply::Loaded(loaded) = store.call(Request::Load(key)).unwrap() else { panic!("not a load's reply") };
    loaded
}

fn keys(store: &Store, space: Space) -> Vec<Key> {
    let request = Request::List { space, after: None, limit: usize::MAX };
    let Reply::Listed(keys) = store.call(request).unwrap() else { panic!("not a list's reply") };
    keys
}

fn generation(dir: &Path) -> u64 {
    last_commit::LastCommit::read(dir).unwrap().unwrap().generation
}

fn sled_folder(dir: &Path) -> PathBuf {
    generations::path(dir, generation(dir))
}

/// Changes a stopped store's entries behind its back.
fn tamper(dir: &Path, change: impl FnOnce(&sled::Db) -> sled::Result<Option<sled::IVec>>) {
    change(&sled::open(sled_folder(dir)).unwrap()).unwrap();
    engine::await_release(&sled_folder(dir)).unwrap();
}

#[track_caller]
fn expect_refusal(dir: &Path, cause: &str) {
    // A refusal must not turn into a fresh store when the service manager tries again.
    for _ in 0..2 {
        let message = Store::open(dir).err().expect("it opened").to_string();
        assert!(message.contains(cause) && message.contains("tickshard restore"), "{message}");
    }
}

/// A client that sleeps until it is woken, as a shard does.
struct Sleeper<T> {
    client: Client<T>,
    wakes: mpsc::Receiver<()>,
}

impl<T> Sleeper<T> {
    fn new(store: &Store) -> Self {
        let (wake, wakes) = mpsc::channel();
        Self { client: store.client(move || wake.send(()).unwrap_or(())), wakes }
    }

    fn next(&mut self) -> (T, Reply) {
        loop {
            match self.client.receive() {
                Some(reply) => return reply,
                None => self.wakes.recv_timeout(PATIENCE).expect("the store never woke its client"),
            }
        }
    }
}
