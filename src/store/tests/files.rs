//! Stop, damage, open, expect.

use std::fs;
use std::os::unix::fs::{FileExt, PermissionsExt};

use tempfile::TempDir;

use super::*;
use crate::store::dir::entries;
use crate::store::journal::Entries;
use crate::store::last_commit::{FILE as LAST_COMMIT, LastCommit};
use crate::store::layout::{PIECE_BYTES, head_key, piece_keys, seal};

const LARGE_BYTES: usize = 3 * PIECE_BYTES;

fn stopped_store() -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    commit(
        &Store::open(dir.path()).unwrap(),
        [put(key("a"), "1"), put(key("b"), "2"), put(key("large"), noise(0, LARGE_BYTES))],
    );
    dir
}

#[test]
fn a_second_store_is_refused_until_the_first_closes() {
    let dir = stopped_store();
    let first = Store::open(dir.path()).unwrap();
    assert!(Store::open(dir.path()).err().unwrap().to_string().contains("another tickshard is using"));
    commit(&first, [put(key("a"), "3")]);
    first.close();
    assert_eq!(load(&Store::open(dir.path()).unwrap(), key("a")), Ok(Some("3".into())));
}

#[test]
fn a_lock_ends_even_if_a_child_inherited_its_file() {
    let parent = tempfile::tempdir().unwrap();
    let file = fs::File::open(parent.path()).unwrap();
    let _inherited = file.try_clone().unwrap();
    drop(dir::lock_within(file, Duration::ZERO).unwrap().unwrap());
    fs::File::open(parent.path()).unwrap().try_lock().unwrap();
}

#[test]
fn every_file_is_private() {
    fn check(path: &Path) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
        entries(path).unwrap_or_default().iter().for_each(|path| check(path));
    }
    let parent = tempfile::tempdir().unwrap();
    fs::create_dir(parent.path().join("empty")).unwrap();
    for dir in ["empty", "not/there"].map(|name| parent.path().join(name)) {
        for _ in 0..2 {
            commit(&Store::open(&dir).unwrap(), [put(key("a"), "1")]);
        }
        token_secret(&dir).unwrap();
        check(&dir);
    }
}

#[test]
fn missing_files_are_refused() {
    let dir = stopped_store();
    fs::remove_dir_all(sled_folder(dir.path())).unwrap();
    expect_refusal(dir.path(), "sled-1/db is missing");

    let dir = stopped_store();
    fs::remove_file(dir.path().join(LAST_COMMIT)).unwrap();
    expect_refusal(dir.path(), "last-commit is missing");
}

#[test]
fn emptied_and_zeroed_files_are_refused() {
    for (name, cause) in [("sled-1/db", "sled"), (LAST_COMMIT, "last-commit is unreadable")] {
        for size_bytes in [0, 16] {
            let dir = stopped_store();
            fs::write(dir.path().join(name), vec![0; size_bytes]).unwrap();
            expect_refusal(dir.path(), cause);
        }
    }
}

#[test]
fn an_older_log_is_refused() {
    let dir = stopped_store();
    let log = || engine::log_path(&sled_folder(dir.path()));
    let older = fs::read(log()).unwrap();
    commit(&Store::open(dir.path()).unwrap(), [put(key("a"), "3")]);
    fs::write(log(), &older).unwrap();
    expect_refusal(dir.path(), "ends at commit 2, but 3 was confirmed");
    assert!(fs::read(log()).unwrap() == older, "a refusal changed the files");
}

#[test]
fn a_lost_or_outdated_piece_is_refused() {
    for lost in [head_key(&key("a")), piece_keys(&key("large")).nth(2).unwrap()] {
        let dir = stopped_store();
        tamper(dir.path(), |db| db.remove(lost));
        expect_refusal(dir.path(), "lost records");
    }
    let dir = stopped_store();
    let older = layout::Record { value: "0".into(), wake_ms: None }.pieces(&key("a")).next().unwrap();
    tamper(dir.path(), |db| db.insert(head_key(&key("a")), older));
    expect_refusal(dir.path(), "lost records");
}

#[test]
fn a_damaged_record_affects_no_other() {
    for (piece, byte) in [(0, 0), (0, 10), (0, 100), (2, 1), (2, 100)] {
        let dir = stopped_store();
        let sled_key = piece_keys(&key("large")).nth(piece).unwrap();
        tamper(dir.path(), |db| {
            let mut value = db.get(&sled_key)?.unwrap();
            value[byte] ^= 1;
            db.insert(sled_key, value)
        });
        let store = Store::open(dir.path()).unwrap();
        assert_eq!([load(&store, key("large")), load(&store, key("a"))], [Err(LoadError), Ok(Some("1".into()))]);
        commit(&store, [Change::Delete { key: key("large") }]);
        store.close();
        assert_eq!(keys(&Store::open(dir.path()).unwrap(), Space::Room), [key("a"), key("b")]);
    }
}

#[test]
fn a_record_under_another_key_is_damaged() {
    let dir = stopped_store();
    tamper(dir.path(), |db| db.insert(head_key(&key("a")), db.get(head_key(&key("b")))?.unwrap()));
    assert_eq!(load(&Store::open(dir.path()).unwrap(), key("a")), Err(LoadError));
}

#[test]
fn a_flipped_byte_never_loses_a_record_silently() {
    let named = |index: u64| key(&index.to_string());
    let mut refusals = 0;
    for seed in 0..12 {
        let dir = tempfile::tempdir().unwrap();
        // With an even seed, the flip lands behind sled's snapshot, in a part of the log that it does not replay.
        for round in 0..2 {
            let store = Store::open(dir.path()).unwrap();
            commit(&store, (0..100).map(|index| put(named(index), noise(index + round, 3000))));
        }
        if seed % 2 == 0 {
            Store::open(dir.path()).unwrap();
        }
        let log = fs::File::options().read(true).write(true).open(engine::log_path(&sled_folder(dir.path()))).unwrap();
        let (offset, mut byte) = (fastrand::Rng::with_seed(seed).u64(..log.metadata().unwrap().len()), [0]);
        log.read_exact_at(&mut byte, offset).unwrap();
        log.write_all_at(&[!byte[0]], offset).unwrap();

        match Store::open(dir.path()) {
            Ok(store) => assert!((0..100).all(|index| load(&store, named(index)) == Ok(Some(noise(index + 1, 3000))))),
            Err(StoreError::Damaged { .. }) => refusals += 1,
            Err(other) => panic!("seed {seed}: {other}"),
        }
    }
    assert!(refusals > 0);
}

#[test]
fn what_a_killed_start_leaves_is_cleared() {
    let dir = tempfile::tempdir().unwrap();
    LastCommit::default().write(dir.path()).unwrap();
    fs::create_dir(dir.path().join("sled-1")).unwrap();
    fs::write(dir.path().join("sled-1/conf"), "segment_size: 52").unwrap();
    commit(&Store::open(dir.path()).unwrap(), [put(key("a"), "1")]);

    fs::write(dir.path().join("sled-1/snap.00000000FFFFFFFF.generating"), "half").unwrap();
    fs::create_dir(dir.path().join("sled-2")).unwrap();
    fs::write(dir.path().join("sled-2/snap.00000000FFFFFFFF"), "half").unwrap();
    assert_eq!(load(&Store::open(dir.path()).unwrap(), key("a")), Ok(Some("1".into())));
}

#[test]
fn a_later_format_is_refused() {
    let dir = stopped_store();
    fs::write(dir.path().join(LAST_COMMIT), seal(LAST_COMMIT.as_bytes(), &[&[0, 0, 0, 3], b"anything"])).unwrap();
    assert!(matches!(Store::open(dir.path()), Err(StoreError::LaterFormat { found: 3 })));
}

/// Users' data is in this format: these bytes never change. They were worked out from `docs/storage.md` with zlib.
#[test]
fn sleds_entries_are_as_documented() {
    let dir = tempfile::tempdir().unwrap();
    let mut records = Records::begin(dir.path(), *b"0123456789abcdef").unwrap();
    let record = layout::Record { value: vec![b'x'; PIECE_BYTES + 1], wake_ms: Some(5) };
    records.write([(&key("a"), &Some(record))]).unwrap();
    records.confirm(Entries { first: 3, next: 4 }).unwrap();
    drop(records);

    let db = sled::open(dir.path().join("sled-1")).unwrap();
    let found: Vec<_> = db.iter().flatten().map(|(key, value)| (key.to_vec(), value.to_vec())).collect();
    let expected: [(&[u8], Vec<u8>); 3] = [
        (
            b"\0",
            [&b"8\xaf\x16\x9d0123456789abcdef"[..], b"\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0\x02\0\0\0\x01\x14\x01V\xd1"]
                .concat(),
        ),
        (b"\x01\0\x07a", [&b"\x3d\x14\x2c5\0\0\0\0\0\0\x0f\xa1\x01\0\0\0\0\0\0\0\x05"[..], &[b'x'; 4000]].concat()),
        (b"\x81\0\x07a\0\0\0\x01", b"\xd6\xed\x2a\x9cx".into()),
    ];
    assert_eq!(found, expected.map(|(key, value)| (key.to_vec(), value)));
    let last_commit = b"wZ\xe7\xbf\0\0\0\x02\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0\x03\0\0\0\0\0\0\0\x04";
    assert_eq!(fs::read(dir.path().join(LAST_COMMIT)).unwrap(), last_commit);
}

#[test]
fn format_1_is_raised_on_opening() {
    let dir = stopped_store();
    let path = |name| dir.path().join(name);
    fs::rename(path("sled-1"), path("sled")).unwrap();
    for name in ["journal-a", "journal-b", "reserve"] {
        fs::remove_file(path(name)).unwrap();
    }
    fs::write(path(LAST_COMMIT), b"\xedkc\x87\0\0\0\x01\0\0\0\0\0\0\0\x01").unwrap();
    assert_eq!(load(&Store::open(dir.path()).unwrap(), key("a")), Ok(Some("1".into())));
    assert_eq!(fs::read(path(LAST_COMMIT)).unwrap()[4..8], [0, 0, 0, 2]);
}

#[test]
fn racing_callers_get_one_token_secret() {
    let parent = tempfile::tempdir().unwrap();
    let dir = parent.path().join("data");
    let secrets = std::thread::scope(|scope| {
        [(); 8].map(|()| scope.spawn(|| token_secret(&dir).unwrap())).map(|thread| thread.join().unwrap())
    });
    let _running = Store::open(&dir).unwrap();
    assert_eq!(secrets, [(); 8].map(|()| token_secret(&dir).unwrap()));
    assert_eq!(entries(&dir).unwrap().len(), 6);
    assert_ne!(secrets[0], token_secret(parent.path()).unwrap());
}

#[test]
fn an_edited_token_secret_reads_as_typed() {
    let dir = tempfile::tempdir().unwrap();
    for text in ["s3cret", "s3cret\n", "\u{feff}s3cret \r\n\r\n"] {
        fs::write(dir.path().join(secret::FILE), text).unwrap();
        assert_eq!(token_secret(dir.path()).unwrap(), "s3cret");
    }
    fs::write(dir.path().join(secret::FILE), "\n").unwrap();
    assert!(matches!(token_secret(dir.path()), Err(StoreError::EmptySecret { .. })));
}
