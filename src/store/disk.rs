//! The backend of a single server: the records in its data directory. It waits for a failing disk to work again.

use std::ops::{Bound, Range};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use super::dir::DataDir;
use super::local::Local;
use super::snapshot::{Snapshot, SnapshotStep};
use super::{Backend, BackendError, Changes, Key, Loaded, Scan, Space, Status, StoreError, Written};
use crate::log::Throttle;

const FIRST_RETRY: Duration = Duration::from_millis(50);
const LONGEST_RETRY: Duration = Duration::from_secs(2);
const FAILURE_LOG_INTERVAL: Duration = Duration::from_secs(30);
/// One read that fails while sled opens looks like damage, so a start believes in damage only after this many tries.
const OPEN_TRIES: usize = 3;

pub(super) struct Disk {
    local: Local,
    status: Arc<Status>,
    /// A backup's snapshot, or the error that spoiled it. Such an error ends the backup, and nothing else.
    snapshot: Option<Result<Snapshot, StoreError>>,
    failure_log: Throttle,
    /// This is last, so that the directory stays locked until the files are closed.
    _lock: DataDir,
}

impl Backend for Disk {
    /// Reading records together saves sled nothing, and one at a time a group ends as soon as it is large.
    const LOADS_AT_ONCE: usize = 1;

    fn commit(&mut self, changes: &mut Changes) -> Result<(), BackendError> {
        let only_deletes = changes.values().all(Option::is_none);
        // This comes first, since putting old versions aside would take space too, and its failure end a backup.
        if !only_deletes {
            self.local.check_space().map_err(|error| self.report_no_space(&error))?;
        }
        if let Some(Ok(snapshot)) = &mut self.snapshot
            && let Err(error) = snapshot.preserve(&mut self.local, changes)
        {
            self.snapshot = Some(Err(error));
        }
        let lack = self.retry(|local| match local.commit(changes) {
            Err(error) if error.is_disk_full() && !only_deletes => Ok(Some(error)),
            outcome => outcome.map(|()| None),
        })?;
        lack.map_or(Ok(()), |error| Err(self.report_no_space(&error)))
    }

    fn load(&mut self, keys: &[Key]) -> Result<Vec<Loaded>, BackendError> {
        let load = |key| Ok(self.retry(|local| local.load(key))?.map(|record| Some(record?.value)));
        keys.iter().map(load).collect()
    }

    fn due(&mut self, space: Space, slots: &[u16], wake_ms: Range<u64>) -> Result<Vec<(Key, u64)>, BackendError> {
        Ok(self.local.index.due(space, slots, wake_ms))
    }

    fn list(&mut self, space: Space, after: Option<&Key>, limit: usize) -> Result<Vec<Key>, BackendError> {
        let first = Bound::Included(Key { space, slot: 0, name: Vec::new() });
        let from = after.map_or(first, |key| Bound::Excluded(Key { space, ..key.clone() }));
        self.retry(|local| local.keys(from.as_ref(), |key| key.space == space, limit))
    }

    fn scan(&mut self, scan: &Scan) -> Result<Vec<(Vec<u8>, Loaded)>, BackendError> {
        self.retry(|local| local.scan(scan))
    }

    fn written(&self) -> Written {
        self.local.written
    }

    fn maintain(&mut self) -> Result<Option<Duration>, BackendError> {
        self.retry(Local::maintain)
    }

    fn step_snapshot(&mut self, step: SnapshotStep) {
        match (step, self.snapshot.take()) {
            (SnapshotStep::Begin(file), _) => self.snapshot = Some(Ok(Snapshot::new(file))),
            (SnapshotStep::Page(reply), Some(Ok(mut snapshot))) => {
                let _ = reply.send(snapshot.page(&mut self.local));
                self.snapshot = Some(Ok(snapshot));
            }
            (SnapshotStep::Page(reply), Some(Err(error))) => reply.send(Err(error)).unwrap_or(()),
            (SnapshotStep::Page(_) | SnapshotStep::End, _) => {}
        }
    }
}

impl Disk {
    pub(super) fn open(dir: &Path, status: Arc<Status>) -> Result<Self, StoreError> {
        let _lock = DataDir::lock(dir)?;
        let mut opened = Local::open_or_create(dir);
        for _ in 1..OPEN_TRIES {
            if let Err(StoreError::Damaged { .. } | StoreError::Io { .. }) = opened {
                thread::sleep(FIRST_RETRY);
                opened = Local::open_or_create(dir);
            }
        }
        let disk =
            Self { local: opened?, status, snapshot: None, failure_log: Throttle::new(FAILURE_LOG_INTERVAL), _lock };
        disk.publish_sizes();
        Ok(disk)
    }

    pub(super) fn placement_key(&self) -> [u8; 16] {
        self.local.placement_key
    }

    /// Repeats `work` until it succeeds or the store is closed. Damage is waited out too: a disk that fails for a
    /// while can look like it, and nothing is confirmed or overwritten meanwhile.
    fn retry<T>(&mut self, mut work: impl FnMut(&mut Local) -> Result<T, StoreError>) -> Result<T, BackendError> {
        let mut pause = FIRST_RETRY;
        loop {
            let outcome = work(&mut self.local);
            let was_failing = self.status.failing.swap(outcome.is_err(), Relaxed);
            match outcome {
                Ok(value) => {
                    if was_failing {
                        tracing::info!("the disk works again");
                    }
                    self.publish_sizes();
                    return Ok(value);
                }
                Err(error) if self.failure_log.allows() => {
                    tracing::error!(%error, "cannot save; nothing more is confirmed until the disk works again");
                }
                Err(_) => {}
            }
            if self.status.closing.load(Relaxed) {
                return Err(BackendError::Closed);
            }
            thread::park_timeout(pause);
            pause = LONGEST_RETRY.min(pause * 2);
        }
    }

    fn report_no_space(&mut self, error: &StoreError) -> BackendError {
        if self.failure_log.allows() {
            tracing::error!(%error, "cannot save; free some space, or delete rooms or match results");
        }
        if self.status.closing.load(Relaxed) { BackendError::Closed } else { BackendError::NoSpace }
    }

    fn publish_sizes(&self) {
        self.status.size_bytes.store(self.local.index.size_bytes, Relaxed);
        self.status.history_bytes.store(self.local.index.history_bytes, Relaxed);
        self.status.is_full.store(self.local.is_full(), Relaxed);
    }
}

impl Drop for Disk {
    /// Leaves all records in sled, where damage to the last of them cannot be taken for a crash.
    fn drop(&mut self) {
        if !self.status.failing.load(Relaxed)
            && let Err(error) = self.local.empty_journal()
        {
            tracing::warn!(%error, "cannot move the journal to sled; the next start reads it instead");
        }
    }
}
