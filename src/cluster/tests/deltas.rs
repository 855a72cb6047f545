//! Rooms as chains of deltas, and the step to the schema that has them.

use super::{Postgres, key};
use crate::cluster::NodeId;
use crate::cluster::database::{Batch, Database};
use crate::cluster::member::registry::NodeInfo;
use crate::store::layout::Record;
use crate::store::{LoadError, Scan, Space};

const ANN: NodeId = 2;
const BOB: NodeId = 4;
/// A node of release 0.1.0.
const OLD: NodeId = -3;

fn register(database: &mut Database, id: NodeId) -> Result<(), String> {
    let info = NodeInfo { address: ([127, 0, 0, 1], 1).into(), certificate: vec![id as u8], fingerprints: Vec::new() };
    database.register(id, &info).map_err(|error| error.to_string())
}

/// Ann's connection. She has slot 7, under fence 1.
fn with_deltas(postgres: &Postgres) -> Database {
    let mut database = postgres.migrated();
    register(&mut database, ANN).unwrap();
    database.transfer(ANN, &[(7, 0, ANN)]).unwrap();
    database.try_to_begin_deltas().unwrap();
    assert!(database.saves_deltas());
    database
}

fn batch(fence: i64, value: &[u8], wake_ms: Option<u64>) -> Batch {
    Batch { fences: [(7, fence)].into(), changes: [(key(7), Some(Record { value: value.into(), wake_ms }))].into() }
}

fn noise(size_bytes: usize) -> Vec<u8> {
    let mut bytes = vec![0; size_bytes];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}

fn number(database: &mut Database, expression: &str) -> i64 {
    database.query(&format!("SELECT ({expression})::bigint"), &[]).unwrap()[0].get(0)
}

#[test]
fn a_room_reads_as_it_was_last_saved_and_its_chain_stays_short() {
    let postgres = Postgres::start();
    let (mut database, mut reader) = (with_deltas(&postgres), postgres.connect());
    let (mut rng, mut value, mut wake_ms) = (fastrand::Rng::with_seed(2), noise(300), None);
    for _ in 0..200 {
        let at = rng.usize(..value.len());
        value.splice(at..=at, noise(rng.usize(1..4)));
        if rng.u8(..4) == 0 {
            wake_ms = rng.bool().then(|| rng.u64(..3));
        }
        let mut batch = batch(1, &value, wake_ms);
        let exists = rng.u8(..40) > 0;
        batch.changes.values_mut().filter(|_| !exists).for_each(|record| *record = None);
        assert!(database.save(ANN, &batch).unwrap());

        assert_eq!(reader.load(&[key(7)]).unwrap(), [Ok(exists.then(|| value.clone()))]);
        let due = wake_ms.filter(|&wake_ms| exists && wake_ms < 2).map(|wake_ms| (key(7), wake_ms));
        assert_eq!(reader.due(Space::Room, &[7], 0..2).unwrap(), Vec::from_iter(due));
        let scanned = exists.then(|| (key(7).name, Ok(Some(value.clone()))));
        assert_eq!(reader.scan(&Scan::new(Space::Room, 7, Vec::new(), None, 9)).unwrap(), Vec::from_iter(scanned));
        assert!(number(&mut reader, "SELECT count(*) FROM tickshard.room_deltas") <= if exists { 20 } else { 0 });
    }
}

/// It counts the pages that a save touches, which is what grows when it has to pass over old versions.
#[test]
fn saves_do_no_more_work_while_a_snapshot_is_held() {
    let postgres = Postgres::start();
    let (mut database, mut dump, mut value) = (with_deltas(&postgres), postgres.connect(), noise(1000));
    dump.query("SET idle_in_transaction_session_timeout = 0", &[]).unwrap();
    dump.query("BEGIN ISOLATION LEVEL REPEATABLE READ", &[]).unwrap();
    dump.query("SELECT FROM tickshard.records, tickshard.room_deltas", &[]).unwrap();
    let pages = "SELECT sum(pg_stat_get_xact_blocks_fetched(oid)) FROM pg_class
        WHERE relnamespace = 'tickshard'::regnamespace";
    let pages_per_save: Vec<_> = (0..1500)
        .map(|round| {
            value[round % 1000] ^= 1;
            database.query("BEGIN", &[]).unwrap();
            let before = number(&mut database, pages);
            assert!(database.save(ANN, &batch(1, &value, Some(round as u64))).unwrap());
            let touched = number(&mut database, pages) - before;
            database.query("COMMIT", &[]).unwrap();
            touched
        })
        .collect();
    let [early, late] = [300..600, 1200..1500].map(|rounds| pages_per_save[rounds].iter().sum::<i64>());
    assert!(early > 0 && late <= early * 5 / 4, "{early} pages, and then {late}");
}

#[test]
fn a_small_change_to_a_large_room_is_a_small_write() {
    let postgres = Postgres::start();
    let (mut database, mut value) = (with_deltas(&postgres), noise(1 << 20));
    assert!(database.save(ANN, &batch(1, &value, None)).unwrap());
    let logged = "pg_current_wal_insert_lsn() - '0/0'";
    let before = number(&mut database, logged);
    for step in 0..20 {
        value.insert(step * 50_000, 1);
        assert!(database.save(ANN, &batch(1, &value, Some(step as u64))).unwrap());
    }
    let logged_bytes = number(&mut database, logged) - before;
    assert!(logged_bytes < 20 * 2000, "{logged_bytes}");
    assert!(postgres.connect().load(&[key(7)]).unwrap() == [Ok(Some(value))]);
}

#[test]
fn no_delta_rests_on_a_version_that_the_database_may_lack() {
    let postgres = Postgres::start();
    let (mut ann, mut value) = (with_deltas(&postgres), noise(1000));
    let mut save = |database: &mut Database, node, fence| {
        value.insert(500, 0);
        database.save(node, &batch(fence, &value, None)).unwrap().then(|| value.clone())
    };
    let stored = || postgres.connect().load(&[key(7)]).unwrap().remove(0);
    (0..3).for_each(|_| _ = save(&mut ann, ANN, 1));

    // Another node has had the slot in between.
    ann.transfer(ANN, &[(7, 1, BOB)]).unwrap();
    save(&mut postgres.connect(), BOB, 2).unwrap();
    ann.transfer(BOB, &[(7, 2, ANN)]).unwrap();
    assert_eq!(Ok(save(&mut ann, ANN, 3)), stored());

    // A batch is refused.
    let last = save(&mut ann, ANN, 3);
    assert_eq!((save(&mut ann, BOB, 3), stored()), (None, Ok(last)));
    assert_eq!(Ok(save(&mut ann, ANN, 3)), stored());

    // The database loses a save, as a standby that was behind does. Its connections end then.
    (0..2).for_each(|_| _ = save(&mut ann, ANN, 3));
    postgres.run("DELETE FROM tickshard.room_deltas WHERE number = (SELECT min(number) FROM tickshard.room_deltas)");
    assert_eq!(stored(), Err(LoadError));
    ann.query("SELECT pg_terminate_backend(pg_backend_pid())", &[]).unwrap_err();
    ann.try_to_begin_deltas().unwrap();
    assert_eq!(Ok(save(&mut ann, ANN, 3)), stored());
}

#[test]
fn deltas_begin_only_once_no_released_node_is_listed_and_then_none_joins() {
    let postgres = Postgres::start();
    let mut database = postgres.migrated();
    // This leaves the tables as release 0.1.0 makes them.
    postgres.run("DROP TABLE tickshard.room_deltas");
    postgres.run("INSERT INTO tickshard.records VALUES (1, 7, 'game/room', 'old', 5)");
    register(&mut database, OLD).unwrap();
    database.migrate().unwrap();
    let mut try_to_begin = || {
        database.try_to_begin_deltas().unwrap();
        (database.saves_deltas(), number(&mut database, "SELECT schema_version FROM tickshard.cluster"))
    };
    assert_eq!(try_to_begin(), (false, 1));

    postgres.run("DELETE FROM tickshard.nodes");
    let mut dump = postgres.connect();
    dump.query("SET idle_in_transaction_session_timeout = 0", &[]).unwrap();
    dump.query("BEGIN", &[]).unwrap();
    dump.query("SELECT FROM tickshard.nodes", &[]).unwrap();
    assert_eq!(try_to_begin(), (false, 1), "it must not wait for a dump");
    dump.query("COMMIT", &[]).unwrap();
    assert_eq!([try_to_begin(), try_to_begin()], [(true, 2); 2]);

    assert!(register(&mut database, OLD).unwrap_err().contains("is_later_than_release_0_1_0"));
    register(&mut postgres.migrated(), ANN).unwrap();
    assert_eq!(database.load(&[key(7)]).unwrap(), [Ok(Some("old".into()))]);
    assert_eq!(database.due(Space::Room, &[7], 0..9).unwrap(), [(key(7), 5)]);
}
