use std::io::{self, Write};

use super::*;
use crate::store::dir::entries;
use crate::store::layout::head_key;

fn backup_of(store: &Store) -> Vec<u8> {
    let mut bytes = Vec::new();
    store.backup(&mut bytes).unwrap();
    bytes
}

fn restored(bytes: &[u8]) -> (tempfile::TempDir, Store) {
    let dir = tempfile::tempdir().unwrap();
    restore(dir.path(), bytes).unwrap();
    let store = Store::open(dir.path()).unwrap();
    (dir, store)
}

type Loaded = Result<Option<Vec<u8>>, LoadError>;

fn contents(store: &Store) -> Vec<(Key, Loaded)> {
    let keys = [Space::Room, Space::Lobby, Space::MatchResult].into_iter().flat_map(|space| keys(store, space));
    keys.map(|key| (key.clone(), load(store, key))).collect()
}

/// A slow reader of a backup: something happens before each write.
struct Meanwhile<F>(Vec<u8>, F);

impl<F: FnMut() -> io::Result<()>> Write for Meanwhile<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (self.1)()?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Users' backups are in this format: these bytes never change. They were worked out from `docs/storage.md`.
const FORMAT_1: &[u8] = b"tickshard backup\
    P\xb4\x90gS\0\0\0\0\0\0\0\x1a\0\0\0\x010123456789abcdefs3cret\
    \xa9\xc1\xe5\x08R\0\0\0\0\0\0\0\x18\0\0\0\0\0\0\0\x04\x01\0\x07a\x01\0\0\0\0\0\0\0\x05one\
    b\x1a\x82\xbcD\0\0\0\0\0\0\0\x04\x01\0\x07b\
    r\x0cR\xe6E\0\0\0\0\0\0\0\0\
    \x2b\xa7P\xe4U\xb2\xd2\xda\x23\xb6\x0b\x0a\xeaqxD\
    i\x3aE\x24h\x2f\xdf\x88\x2e\xc3\xcc\xeb\xf5R\x17\x9e";

#[test]
fn format_1_restores_and_is_what_a_backup_writes() {
    let (dir, store) = restored(FORMAT_1);
    assert_eq!(&store.placement_key(), b"0123456789abcdef");
    assert_eq!(token_secret(dir.path()).unwrap(), "s3cret");
    assert_eq!(contents(&store), [(key("a"), Ok(Some("one".into()))), (key("b"), Err(LoadError))]);
    let due = Request::Due { space: Space::Room, slots: vec![7], from_ms: 0, until_ms: 9 };
    assert_eq!(store.call(due).unwrap(), Reply::Due(vec![(key("a"), 5)]));
    assert_eq!(backup_of(&store), FORMAT_1);
}

#[test]
fn a_backup_is_one_moment_while_commits_go_on() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).unwrap();
    let any_key = |rng: &mut fastrand::Rng| Key {
        slot: rng.u16(..400),
        space: rng.choice([Space::Room, Space::Lobby, Space::MatchResult]).unwrap(),
        name: "r".into(),
    };
    let mut rng = fastrand::Rng::with_seed(1);
    let mut churn = |count: u32| {
        let changes = (0..count).map(|_| match (any_key(&mut rng), rng.u8(..4)) {
            (key, 0) => Change::Delete { key },
            (key, _) => put(key, vec![rng.u8(..); rng.usize(..15_000)]),
        });
        commit(&store, changes);
    };
    churn(2000);
    let before = contents(&store);

    let mut out = Meanwhile(Vec::new(), || {
        churn(10);
        assert!(matches!(store.backup(io::sink()), Err(StoreError::BackupRunning)));
        Ok(())
    });
    store.backup(&mut out).unwrap();
    let after = contents(&store);
    assert!(after != before);
    assert!(contents(&restored(&out.0).1) == before);
    assert!(contents(&restored(&backup_of(&store)).1) == after);
}

#[test]
fn a_failed_backup_leaves_the_store_as_it_was() {
    let (dir, store) = restored(FORMAT_1);
    let broken = Meanwhile(Vec::new(), || Err(io::ErrorKind::BrokenPipe.into()));
    assert!(matches!(store.backup(broken), Err(StoreError::BackupIo(_))));
    assert_eq!(backup_of(&store), FORMAT_1);
    assert_eq!(entries(dir.path()).unwrap().len(), 6);
}

#[test]
fn a_damaged_record_is_not_restored_as_absent() {
    let dir = tempfile::tempdir().unwrap();
    commit(&Store::open(dir.path()).unwrap(), [put(key("a"), "1")]);
    tamper(dir.path(), |db| db.insert(head_key(&key("a")), "garbage"));
    let bytes = backup_of(&Store::open(dir.path()).unwrap());
    assert_eq!(contents(&restored(&bytes).1), [(key("a"), Err(LoadError))]);
}

#[test]
fn a_truncated_or_damaged_backup_leaves_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let flipped = |at: usize| [&FORMAT_1[..at], &[!FORMAT_1[at]], &FORMAT_1[at + 1..]].concat();
    let spoiled = (0..FORMAT_1.len()).step_by(3).flat_map(|at| [FORMAT_1[..at].to_vec(), flipped(at)]);
    for bytes in spoiled.chain([FORMAT_1.repeat(2)]) {
        let error = restore(dir.path(), &bytes[..]).unwrap_err();
        assert!(matches!(error, StoreError::BadBackup(_) | StoreError::LaterFormat { .. }), "{error}");
        assert_eq!(entries(dir.path()).unwrap(), [] as [PathBuf; 0]);
    }
    restore(dir.path(), FORMAT_1).unwrap();
}

#[test]
fn restore_refuses_a_directory_that_holds_data() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).unwrap();
    commit(&store, [put(key("mine"), "1")]);
    assert!(matches!(restore(dir.path(), FORMAT_1), Err(StoreError::InUse { .. })));
    store.close();
    assert!(matches!(restore(dir.path(), FORMAT_1), Err(StoreError::NotEmpty { .. })));
    assert_eq!(keys(&Store::open(dir.path()).unwrap(), Space::Room), [key("mine")]);

    let dir = tempfile::tempdir().unwrap();
    let secret = token_secret(dir.path()).unwrap();
    assert!(matches!(restore(dir.path(), FORMAT_1), Err(StoreError::NotEmpty { .. })));
    assert_eq!(token_secret(dir.path()).unwrap(), secret);
}
