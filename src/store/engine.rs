//! Sled 0.34.7, with what it takes to make its writes durable and its failures recoverable.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Bound;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use sled::IVec;

use super::dir::{create_private_dir, entries, if_present, lock_within, make_private, sync, sync_data};
use super::error::{At, StoreError};
use super::generations;

/// Sled counts a page by its size on disk; in memory it takes several times that.
const CACHE_BYTES: u64 = 16 << 20;
/// How long sled's threads get to finish with a database that was dropped.
const RELEASE_TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) struct Engine {
    /// The data directory, and the folder in it that has this database.
    dir: PathBuf,
    folder: PathBuf,
    db: sled::Db,
    /// Our own handle to sled's log, so that no write error is reported to sled alone.
    log: File,
    /// Dropping it ends the thread of [`spawn_flusher`].
    _flusher: Sender<()>,
    /// This is last, so that it is dropped after the database.
    _release: Release,
}

/// Waits, when it is dropped, until sled's threads have closed the files of this folder.
struct Release(PathBuf);

impl Drop for Release {
    fn drop(&mut self) {
        // Whoever next uses the folder waits again, and reports the error.
        _ = await_release(&self.0);
    }
}

impl Engine {
    /// Opens or makes the database of one generation. What it holds then is durable.
    pub(crate) fn open(dir: &Path, generation: u64) -> Result<Self, StoreError> {
        let path = generations::path(dir, generation);
        create_private_dir(&path).at(&path)?;
        // Without the background flusher, sled writes only during a commit, and so reuses no part of its log before
        // what replaces that part is really synced.
        let config = sled::Config::new().path(&path).cache_capacity(CACHE_BYTES).flush_every_ms(None);
        let db = guarded(dir, || config.open())?;
        let log = File::open(log_path(&path)).at(&path)?;
        let _flusher = spawn_flusher(config, db.clone()).at(&path)?;
        let engine = Self { dir: dir.into(), folder: path.clone(), db, log, _flusher, _release: Release(path.clone()) };
        engine.sync()?;
        for path in entries(&path).at(&path)?.iter().chain([&path]) {
            make_private(path).and_then(|()| sync(path)).at(path)?;
        }
        Ok(engine)
    }

    pub(crate) fn get(&self, key: &[u8]) -> Result<Option<IVec>, StoreError> {
        guarded(&self.dir, || self.db.get(key))
    }

    /// The entries in the order of their keys.
    pub(crate) fn entries(&self, from: Bound<Vec<u8>>) -> impl Iterator<Item = Result<(IVec, IVec), StoreError>> {
        let mut entries = self.db.range((from, Bound::Unbounded));
        std::iter::from_fn(move || guarded(&self.dir, || entries.next().transpose()).transpose())
    }

    pub(crate) fn log_bytes(&self) -> Result<u64, StoreError> {
        Ok(self.log.metadata().at(&log_path(&self.folder))?.len())
    }

    /// Applies the batch atomically and durably. After an error, the engine must be dropped.
    pub(crate) fn write(&self, batch: sled::Batch) -> Result<(), StoreError> {
        guarded(&self.dir, || self.db.apply_batch(batch))?;
        self.sync()
    }

    /// Sled's flush only calls `sync_file_range`, which neither empties the disk's cache nor saves a file's length.
    fn sync(&self) -> Result<(), StoreError> {
        guarded(&self.dir, || self.db.flush())?;
        let blobs = self.folder.join("blobs");
        sync_blobs(&blobs).at(&blobs)?;
        sync_data(&self.log).at(&log_path(&self.folder))
    }
}

pub(crate) fn log_path(folder: &Path) -> PathBuf {
    folder.join("db")
}

/// Waits until sled's threads have let go of a dropped engine's files.
pub(crate) fn await_release(folder: &Path) -> io::Result<()> {
    let Some(log) = if_present(File::open(log_path(folder)))? else { return Ok(()) };
    lock_within(log, RELEASE_TIMEOUT)?.map(drop).ok_or_else(|| io::Error::other("sled does not let go of its files"))
}

/// Runs a sled call, and tells a failing disk from damaged files, on which sled may also panic.
fn guarded<T>(dir: &Path, call: impl FnOnce() -> sled::Result<T>) -> Result<T, StoreError> {
    let is_damage = |kind| matches!(kind, ErrorKind::UnexpectedEof | ErrorKind::InvalidData | ErrorKind::NotFound);
    match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(sled::Error::Io(error))) if !is_damage(error.kind()) => Err(error).at(dir),
        Ok(Err(error)) => Err(StoreError::damaged(dir, format!("sled cannot read its files ({error})"))),
        Err(_) => Err(StoreError::damaged(dir, "sled panicked on its files")),
    }
}

/// Records are cut into pieces too small for blobs, so only names of many hundred bytes can leave any here.
fn sync_blobs(path: &Path) -> io::Result<()> {
    let blobs = entries(path)?;
    for blob in &blobs {
        if_present(sync(blob))?;
    }
    if blobs.is_empty() { Ok(()) } else { sync(path) }
}

/// If writing a batch's header fails, sled notes the error but does not wake the flush that waits for it. A second
/// flush does. The thread ends when the sender is dropped.
fn spawn_flusher(config: sled::Config, db: sled::Db) -> io::Result<Sender<()>> {
    let (alive, dropped) = mpsc::channel();
    std::thread::Builder::new().name("store-flusher".into()).spawn(move || {
        while dropped.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
            if config.global_error().is_err() {
                let _ = db.flush();
            }
        }
    })?;
    Ok(alive)
}
