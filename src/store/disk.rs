//! The backend of a single server: the records in its data directory. It waits for a failing disk to work again.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread;
use std::time::Duration;

use super::dir::DataDir;
use super::records::Records;
use super::snapshot::{Snapshot, SnapshotStep};
use super::{Backend, BackendError, Changes, Key, Loaded, Space, Status, StoreError, engine};
use crate::log::{self, Throttle};

const FIRST_RETRY: Duration = Duration::from_millis(50);
const LONGEST_RETRY: Duration = Duration::from_secs(2);
const FAILURE_LOG_INTERVAL: Duration = Duration::from_secs(30);

pub(super) struct Disk {
    /// `None` only while [`retry`](Self::retry) deals with an error: sled keeps failing until it is opened again.
    records: Option<Records>,
    dir: DataDir,
    status: Arc<Status>,
    /// A backup's snapshot, or the error that spoiled it. Such an error ends the backup, and nothing else.
    snapshot: Option<Result<Snapshot, StoreError>>,
    failure_log: Throttle,
}

impl Backend for Disk {
    /// Reading records together saves sled nothing, and one at a time a group ends as soon as it is large.
    const LOADS_AT_ONCE: usize = 1;

    fn commit(&mut self, changes: Changes) -> Result<(), BackendError> {
        if let (Some(Ok(snapshot)), Some(records)) = (&mut self.snapshot, &self.records)
            && let Err(error) = snapshot.preserve(records, &changes)
        {
            self.snapshot = Some(Err(error));
        }
        let size_bytes = self.retry(|records| records.commit(&changes).map(|()| records.size_bytes))?;
        self.status.size_bytes.store(size_bytes, Ordering::Relaxed);
        Ok(())
    }

    fn load(&mut self, keys: &[Key]) -> Result<Vec<Loaded>, BackendError> {
        let load = |key| Ok(self.retry(|records| records.load(key))?.map(|record| Some(record?.value)));
        keys.iter().map(load).collect()
    }

    fn due(&mut self, space: Space, slots: &[u16], wake_ms: Range<u64>) -> Result<Vec<(Key, u64)>, BackendError> {
        self.retry(|records| Ok(records.due(space, slots, wake_ms.start, wake_ms.end)))
    }

    fn list(&mut self, space: Space, after: Option<&Key>, limit: usize) -> Result<Vec<Key>, BackendError> {
        self.retry(|records| records.list(space, after, limit))
    }

    fn step_snapshot(&mut self, step: SnapshotStep) {
        match (step, self.snapshot.take(), &self.records) {
            (SnapshotStep::Begin(file), ..) => self.snapshot = Some(Ok(Snapshot::new(file))),
            (SnapshotStep::Page(reply), Some(Ok(mut snapshot)), Some(records)) => {
                let _ = reply.send(snapshot.page(records));
                self.snapshot = Some(Ok(snapshot));
            }
            (SnapshotStep::Page(reply), Some(Err(error)), _) => reply.send(Err(error)).unwrap_or(()),
            (SnapshotStep::Page(_) | SnapshotStep::End, ..) => {}
        }
    }
}

impl Disk {
    pub(super) fn new(dir: DataDir, records: Records, status: Arc<Status>) -> Self {
        Self { records: Some(records), dir, status, snapshot: None, failure_log: Throttle::new(FAILURE_LOG_INTERVAL) }
    }

    /// Repeats `work` until it succeeds or the store is closed, and opens the records anew after each failure.
    fn retry<T>(&mut self, mut work: impl FnMut(&mut Records) -> Result<T, StoreError>) -> Result<T, BackendError> {
        let mut pause = FIRST_RETRY;
        loop {
            let outcome = self.records.take().map_or_else(|| self.reopen(), Ok).and_then(|mut records| {
                let value = work(&mut records)?;
                self.records = Some(records);
                Ok(value)
            });
            let was_failing = self.status.failing.swap(outcome.is_err(), Ordering::Relaxed);
            match outcome {
                Ok(value) => {
                    if was_failing {
                        tracing::info!("the disk works again");
                    }
                    return Ok(value);
                }
                Err(error) if self.failure_log.allows() => {
                    tracing::error!(%error, "cannot save; nothing more is confirmed until the disk works again");
                }
                Err(_) => {}
            }
            if self.status.closing.load(Ordering::Relaxed) {
                // The next process must not read unwritten pages from the kernel's cache either.
                let _ = self.release_files();
                return Err(BackendError::Closed);
            }
            thread::park_timeout(pause);
            pause = LONGEST_RETRY.min(pause * 2);
        }
    }

    /// After an error, waits for sled to close its files, and drops what the kernel has cached of them.
    fn release_files(&self) -> Result<(), StoreError> {
        if !engine::await_release(&self.dir.path) {
            log::exit("sled did not let go of its files after an error");
        }
        engine::forget_cached_log(&self.dir.path)
    }

    /// Exits on damaged files, because going on could confirm a save that is not safe.
    fn reopen(&self) -> Result<Records, StoreError> {
        self.release_files()?;
        Records::open(&self.dir.path).inspect_err(|error| {
            if !matches!(error, StoreError::Io { .. }) {
                log::exit(error);
            }
        })
    }
}

impl Drop for Disk {
    /// The directory stays locked until sled's threads have closed its files.
    fn drop(&mut self) {
        self.records = None;
        engine::await_release(&self.dir.path);
    }
}
