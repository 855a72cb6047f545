//! Against a real PostgreSQL, which each test starts on loopback.

mod deltas;
mod fencing;
mod members;
mod setup;

use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::database::{Database, Target};
use crate::store::{Change, Key, Space};

/// Far more than anything takes, so that a loaded machine fails nothing.
const PATIENCE: Duration = Duration::from_secs(60);
const PASSWORD: &str = "hunter2";

struct Postgres {
    process: Child,
    port: u16,
    folder: TempDir,
}

fn program(folder: &Path, name: &str) -> Command {
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cluster/postgres"));
    command.arg(folder).arg(name).stdout(Stdio::null());
    command
}

impl Postgres {
    fn start() -> Self {
        Self::start_in(tempfile::tempdir().unwrap(), &[])
    }

    fn start_in(folder: TempDir, settings: &[&str]) -> Self {
        std::fs::write(folder.path().join("password"), PASSWORD).unwrap();
        let options = ["-D", "data", "-U", "game", "--pwfile=password", "-A", "scram-sha-256", "--no-sync"];
        assert!(program(folder.path(), "initdb").args(options).status().unwrap().success());
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut server = program(folder.path(), "postgres");
        server.args(["-D", "data", "-h", "127.0.0.1", "-k", "", "-p", &port.to_string(), "--fsync=off"]).args(settings);
        let postgres = Self { process: server.stderr(Stdio::null()).spawn().unwrap(), port, folder };
        until(|| postgres.connect().query("SELECT", &[]).ok());
        postgres
    }

    fn url(&self) -> String {
        format!("postgres://game:{PASSWORD}@127.0.0.1:{}/postgres", self.port)
    }

    fn connect(&self) -> Database {
        connect(&self.url())
    }

    fn migrated(&self) -> Database {
        let mut database = self.connect();
        database.migrate().unwrap();
        database
    }

    fn run(&self, statement: &str) -> usize {
        self.connect().query(statement, &[]).unwrap().len()
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        _ = kill_process(Pid::from_child(&self.process), Signal::QUIT);
        _ = self.process.wait();
    }
}

fn connect(url: &str) -> Database {
    Database::new(&Target::parse(url).unwrap(), "test", PATIENCE).unwrap()
}

#[track_caller]
fn until<T>(mut check: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(began.elapsed() < PATIENCE, "never true");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn key(slot: u16) -> Key {
    Key { slot, space: Space::Room, name: b"game/room".into() }
}

fn put(slot: u16, value: &str) -> Change {
    Change::Put { key: key(slot), value: value.into(), wake_ms: None }
}
