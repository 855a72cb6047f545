//! Faults that need a process of their own. Each test runs itself again as that process.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::thread;
use std::time::Instant;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::*;

const CHILD_DIR: &str = "TICKSHARD_TEST_STORE_DIR";
const ACCOUNTS: u64 = 23;

fn child_dir() -> Option<PathBuf> {
    std::env::var_os(CHILD_DIR).map(Into::into)
}

fn this_test_as_child(dir: &Path) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([thread::current().name().unwrap(), "--exact", "--nocapture"]).env(CHILD_DIR, dir);
    command
}

/// Step `n` of an endless workload, whose state after any step is known.
fn step(n: u64) -> Vec<Change> {
    let size_bytes = if n.is_multiple_of(61) { 300_000 } else { n as usize * 37 % 6000 };
    let value = [n.to_be_bytes().into(), vec![n as u8; size_bytes]].concat();
    vec![put(key(&(n % ACCOUNTS).to_string()), value), put(key("step"), n.to_be_bytes())]
}

fn last_step(store: &Store) -> u64 {
    load(store, key("step")).unwrap().map_or(0, |bytes| u64::from_be_bytes(bytes.try_into().unwrap()))
}

/// Checks that the store holds exactly the state after some step, and returns that step.
fn check_steps(store: &Store) -> u64 {
    let last = last_step(store);
    for n in last.saturating_sub(ACCOUNTS) + 1..=last {
        let Change::Put { key, value, .. } = step(n).swap_remove(0) else { unreachable!() };
        assert!(load(store, key) == Ok(Some(value)), "step {n} of {last} is not there");
    }
    last
}

#[test]
fn kill_9_at_any_moment_loses_nothing_confirmed() {
    if let Some(dir) = child_dir() {
        println!("\nconfirmed 0");
        let store = Store::open(&dir).unwrap();
        let (mut sleeper, first) = (Sleeper::new(&store), check_steps(&store) + 1);
        // This ends by itself if the parent dies: printing then panics.
        for n in first.. {
            sleeper.client.send(n, Request::Commit(step(n)));
            if n > first + 16 {
                println!("confirmed {}", sleeper.next().0);
            }
        }
    }
    let mut rng = fastrand::Rng::with_seed(9);
    for _ in 0..6 {
        let (dir, mut confirmed) = (tempfile::tempdir().unwrap(), 0);
        // Without waiting for a commit, the kill lands in the first start, or in recovery from the last kill.
        for commits in [0, 0, rng.usize(1..400), 0, rng.usize(1..400), 0] {
            let mut child = this_test_as_child(dir.path()).stdout(Stdio::piped()).spawn().unwrap();
            let lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
            let mut steps = lines.filter_map(|line| line.strip_prefix("confirmed ")?.parse::<u64>().ok());
            confirmed = confirmed.max(steps.nth(commits).expect("the child failed"));
            let longest_us = 1000 << rng.u8(..7);
            thread::sleep(Duration::from_micros(rng.u64(..longest_us)));
            child.kill().unwrap();
            assert_eq!(child.wait().unwrap().code(), None, "the child failed");
            confirmed = steps.fold(confirmed, u64::max);
        }
        assert!(check_steps(&Store::open(dir.path()).unwrap()) >= confirmed);
    }
}

/// Writes past this offset fail, in every file of the process.
fn limit_file_size(size_bytes: Option<u64>) {
    // By default, such a write would also end the process.
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default()).unwrap();
    let maximum = getrlimit(Resource::Fsize).maximum;
    setrlimit(Resource::Fsize, Rlimit { current: size_bytes.or(maximum), maximum }).unwrap();
}

/// Commits steps until one is held back, and returns that one.
fn commit_until_unhealthy(store: &Store, sleeper: &mut Sleeper<u64>) -> u64 {
    let start = Instant::now();
    let mut steps = last_step(store) + 1..;
    loop {
        let n = steps.next().unwrap();
        sleeper.client.send(n, Request::Commit(step(n)));
        while sleeper.client.receive().is_none() {
            assert!(start.elapsed() < PATIENCE, "the store neither confirmed nor turned unhealthy");
            if !store.is_healthy() {
                return n;
            }
            thread::sleep(Duration::from_micros(200));
        }
    }
}

#[test]
fn a_full_disk_holds_commits_back_until_there_is_space() {
    let Some(dir) = child_dir() else {
        let dir = tempfile::tempdir().unwrap();
        let child = this_test_as_child(dir.path()).output().unwrap();
        let log = String::from_utf8_lossy(&child.stderr);
        assert!(child.status.success(), "{log}");
        assert!(log.contains("cannot save") && log.contains("File too large"), "{log}");
        assert!(check_steps(&Store::open(dir.path()).unwrap()) > 0);
        return;
    };
    log_to_stderr();
    let store = Store::open(&dir).unwrap();
    let mut sleeper = Sleeper::new(&store);
    for size_bytes in [0, 100_000, 600_000, 1_100_000] {
        limit_file_size(Some(size_bytes));
        let held = commit_until_unhealthy(&store, &mut sleeper);
        sleeper.client.send(held + 1, Request::Commit(step(held + 1)));
        if size_bytes == 0 {
            thread::sleep(Duration::from_millis(200));
            assert!(sleeper.client.receive().is_none() && !store.is_healthy());
            assert!(matches!(store.backup(std::io::sink()), Err(StoreError::Unavailable)));
        }
        limit_file_size(None);
        assert_eq!([sleeper.next(), sleeper.next()], [(held, Reply::Committed), (held + 1, Reply::Committed)]);
        assert!(store.is_healthy());
        assert_eq!(check_steps(&store), held + 1);
    }

    limit_file_size(Some(0));
    let held = commit_until_unhealthy(&store, &mut sleeper);
    store.close();
    assert!(sleeper.client.receive().is_none());
    limit_file_size(None);
    assert_eq!(check_steps(&Store::open(&dir).unwrap()), held - 1);
}

#[test]
fn damage_found_while_running_is_reported_and_confirms_nothing() {
    let Some(dir) = child_dir() else {
        let dir = tempfile::tempdir().unwrap();
        let child = this_test_as_child(dir.path()).output().unwrap();
        let log = String::from_utf8_lossy(&child.stderr);
        return assert!(child.status.success() && log.contains("tickshard restore"), "{log}");
    };
    log_to_stderr();
    // Sled's cache holds only a part of this, so reading all of it needs the file.
    let named = |index: u64| key(&index.to_string());
    commit(&Store::open(&dir).unwrap(), (0..24).map(|index| put(named(index), noise(index, 1 << 20))));
    let store = Store::open(&dir).unwrap();
    std::fs::write(engine::log_path(&sled_folder(&dir)), "").unwrap();
    assert!((0..24).any(|index| store.call(Request::Load(named(index))).is_err()));
    let mut sleeper = Sleeper::new(&store);
    sleeper.client.send(1, Request::Commit(step(1)));
    store.close();
    assert!(!store.is_healthy() && sleeper.client.receive().is_none());
}

fn log_to_stderr() {
    use tracing_subscriber::prelude::*;
    let ours = tracing_subscriber::filter::Targets::new().with_target("tickshard", tracing::Level::INFO);
    tracing_subscriber::fmt().with_writer(std::io::stderr).finish().with(ours).init();
}
