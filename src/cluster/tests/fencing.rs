//! What the statements promise, whatever a node believes.

use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::{Postgres, key, until};
use crate::cluster::NodeId;
use crate::cluster::database::{Batch, Database, Target};
use crate::cluster::member::registry::{NodeInfo, SlotMap};
use crate::store::layout::Record;
use crate::store::{Key, Space};

const ANN: NodeId = 1;
const BOB: NodeId = 2;

/// Ann has slots 7 and 8, under fence 1.
fn two_nodes(postgres: &Postgres) -> Database {
    let mut database = postgres.migrated();
    for id in [ANN, BOB] {
        let info =
            NodeInfo { address: ([127, 0, 0, 1], 1).into(), certificate: vec![id as u8], fingerprints: Vec::new() };
        database.register(id, &info).unwrap();
    }
    postgres.run("UPDATE tickshard.nodes SET lease_until = 'infinity'");
    database.transfer(ANN, &[(7, 0, ANN), (8, 0, ANN)]).unwrap();
    database
}

fn batch(fence: i64, value: &str) -> Batch {
    let changes = [7, 8].map(|slot| (key(slot), Some(Record { value: value.into(), wake_ms: None })));
    Batch { fences: [(7, fence), (8, fence)].into(), changes: changes.into() }
}

#[track_caller]
fn assert_stored(database: &mut Database, value: &str) {
    assert_eq!(database.load(&[key(7), key(8)]).unwrap(), vec![Ok(Some(value.into())); 2]);
}

#[test]
fn one_lost_slot_refuses_the_whole_batch() {
    let postgres = Postgres::start();
    let mut database = two_nodes(&postgres);
    assert!(database.save(ANN, &batch(1, "first")).unwrap());
    assert!(!database.save(BOB, &batch(1, "not his")).unwrap());
    database.transfer(ANN, &[(8, 1, BOB)]).unwrap();
    assert!(!database.save(ANN, &batch(1, "handed over")).unwrap());
    database.transfer(BOB, &[(8, 2, ANN)]).unwrap();
    assert!(!database.save(ANN, &batch(1, "from before it came back")).unwrap());
    assert_stored(&mut database, "first");
}

#[test]
fn a_batch_that_was_given_up_on_never_undoes_a_later_one() {
    let postgres = Postgres::start();
    let mut observer = two_nodes(&postgres);
    let mut database = Database::new(&Target::parse(&postgres.url()).unwrap(), "test", Duration::from_secs(2)).unwrap();
    let session = until(|| database.query("SELECT pg_backend_pid()", &[]).ok())[0].get(0);
    let signal = |signal| kill_process(Pid::from_raw(session).unwrap(), signal).unwrap();
    signal(Signal::STOP);
    let while_stopped = ["old", "new"].map(|value| database.save(ANN, &batch(1, value)).is_ok());
    signal(Signal::CONT);
    assert_eq!(while_stopped, [false; 2], "a save went ahead of a session that could still commit");
    assert!(until(|| database.save(ANN, &batch(1, "new")).ok()));
    assert_eq!(postgres.run(&format!("SELECT FROM pg_locks WHERE pid = {session}")), 0);
    assert_stored(&mut observer, "new");
}

/// Such versions pile up while `pg_dump` runs, and slow every save.
#[test]
fn saves_and_loads_leave_no_old_versions_of_shared_rows() {
    let postgres = Postgres::start();
    let mut database = two_nodes(&postgres);
    let versions = |database: &mut Database| -> Vec<String> {
        let places = "SELECT ctid::text FROM tickshard.slots UNION ALL SELECT ctid::text FROM tickshard.cluster";
        database.query(places, &[]).unwrap().iter().map(|row| row.get(0)).collect()
    };
    let before = versions(&mut database);
    assert!(database.save(ANN, &batch(1, "first")).unwrap());
    database.load(&[Key { space: Space::MatchResult, ..key(0) }]).unwrap();
    assert!(versions(&mut database) == before);
}

#[test]
fn a_save_that_waited_for_a_takeover_is_refused() {
    let postgres = Postgres::start();
    postgres.run("ALTER DATABASE postgres SET default_transaction_isolation = serializable");
    let mut taker = two_nodes(&postgres);
    assert!(taker.save(ANN, &batch(1, "first")).unwrap());
    postgres.run("DELETE FROM tickshard.nodes WHERE id = 1");
    taker.query("BEGIN", &[]).unwrap();
    taker.transfer(BOB, &[(7, 1, BOB)]).unwrap();
    thread::scope(|scope| {
        let saving = scope.spawn(|| postgres.connect().save(ANN, &batch(1, "late")).unwrap());
        until(|| (postgres.run("SELECT FROM pg_locks WHERE NOT granted") > 0).then_some(()));
        taker.query("COMMIT", &[]).unwrap();
        assert!(!saving.join().unwrap());
    });
    assert_stored(&mut taker, "first");
}

#[test]
fn slots_are_taken_only_from_a_node_that_is_gone_for_good() {
    let postgres = Postgres::start();
    let mut database = two_nodes(&postgres);
    let mut map = SlotMap::default();
    let mut try_to_take = || {
        database.renew(BOB, true, &map).unwrap().unwrap();
        database.transfer(BOB, &[(7, 1, BOB)]).unwrap();
        map = database.renew(BOB, true, &map).unwrap().unwrap();
        (map.nodes.len(), map.owners[7], map.fences[7])
    };
    assert_eq!(try_to_take(), (2, ANN, 1));
    postgres.run("UPDATE tickshard.nodes SET lease_until = now() WHERE id = 1");
    assert_eq!(try_to_take(), (1, BOB, 2));
    assert_eq!(try_to_take(), (1, BOB, 2));
    assert!(database.renew(ANN, true, &map).unwrap().is_none());
}

#[test]
fn a_commit_that_the_standby_lacks_is_never_confirmed() {
    let postgres = Postgres::start();
    postgres.run("ALTER DATABASE postgres SET synchronous_commit = off");
    let mut database = two_nodes(&postgres);
    postgres.run("ALTER SYSTEM SET synchronous_standby_names = absent");
    postgres.run("SELECT pg_reload_conf()");
    thread::scope(|scope| {
        // Saves succeed until the server has taken in the setting.
        let saving = scope.spawn(|| (1..).find(|&n| database.save(ANN, &batch(1, &n.to_string())).is_err()).unwrap());
        let cancel = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
        until(|| (postgres.run(cancel) > 0).then_some(()));
        until(|| saving.is_finished().then_some(()));
        // It is visible all the same.
        assert_stored(&mut postgres.connect(), &saving.join().unwrap().to_string());
    });
}
