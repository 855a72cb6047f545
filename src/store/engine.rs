//! Sled 0.34.7, with what it takes to make its writes durable and its failures recoverable.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::Bound;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use rustix::fs::{Advice, fadvise};
use sled::IVec;

use super::dir::{create_private_dir, entries, if_present, lock_within, make_private, sync};
use super::error::{At, StoreError};

pub const DIR: &str = "sled";
/// Sled counts a page by its size on disk; in memory it takes several times that.
const CACHE_BYTES: u64 = 16 << 20;
/// How long sled's threads get to finish with a database that was dropped.
const RELEASE_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Engine {
    dir: PathBuf,
    db: sled::Db,
    /// Our own handle to sled's log, so that no write error is reported to sled alone.
    log: File,
    /// Dropping it ends the thread of [`spawn_flusher`].
    _flusher: Sender<()>,
}

impl Engine {
    /// Opens or makes the database in the data directory `dir`. What it holds then is durable.
    pub fn open(dir: &Path) -> Result<Self, StoreError> {
        let path = dir.join(DIR);
        create_private_dir(&path).at(&path)?;
        remove_unfinished_snapshots(&path).at(&path)?;
        // Without the background flusher, sled writes only during a commit, and so reuses no part of its log before
        // what replaces that part is really synced.
        let config = sled::Config::new().path(&path).cache_capacity(CACHE_BYTES).flush_every_ms(None);
        let db = guarded(dir, || config.open())?;
        let log = File::open(log_path(dir)).at(&path)?;
        let _flusher = spawn_flusher(config, db.clone()).at(&path)?;
        let engine = Self { dir: dir.into(), db, log, _flusher };
        engine.sync()?;
        for path in entries(&path).at(&path)?.iter().chain([&path]) {
            make_private(path).and_then(|()| sync(path)).at(path)?;
        }
        Ok(engine)
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<IVec>, StoreError> {
        guarded(&self.dir, || self.db.get(key))
    }

    /// The entries whose keys follow `key`, in order.
    pub fn after(&self, key: &[u8]) -> impl Iterator<Item = Result<(IVec, IVec), StoreError>> {
        let mut entries = self.db.range::<&[u8], _>((Bound::Excluded(key), Bound::Unbounded));
        std::iter::from_fn(move || guarded(&self.dir, || entries.next().transpose()).transpose())
    }

    /// Applies the batch atomically and durably. After an error, the engine must be dropped.
    pub fn write(&self, batch: sled::Batch) -> Result<(), StoreError> {
        guarded(&self.dir, || self.db.apply_batch(batch))?;
        self.sync()
    }

    /// Sled's flush only calls `sync_file_range`, which neither empties the disk's cache nor saves a file's length.
    fn sync(&self) -> Result<(), StoreError> {
        guarded(&self.dir, || self.db.flush())?;
        let blobs = self.dir.join(DIR).join("blobs");
        sync_blobs(&blobs).at(&blobs)?;
        self.log.sync_data().at(&log_path(&self.dir))
    }
}

pub fn log_path(dir: &Path) -> PathBuf {
    dir.join(DIR).join("db")
}

/// Waits until sled's threads have let go of a dropped engine's files. False if they never do.
pub fn await_release(dir: &Path) -> bool {
    !matches!(File::open(log_path(dir)).and_then(|log| lock_within(log, RELEASE_TIMEOUT)), Ok(None))
}

/// Linux keeps pages that it failed to write in its cache, marked clean. Sled must recover from what the disk holds.
pub fn forget_cached_log(dir: &Path) -> Result<(), StoreError> {
    let path = log_path(dir);
    let log = File::open(&path).at(&path)?;
    let synced = log.sync_data();
    fadvise(&log, 0, None, Advice::DontNeed).map_err(io::Error::from).and(synced).at(&path)
}

/// Runs a sled call, and tells a failing disk from damaged files, on which sled may also panic.
fn guarded<T>(dir: &Path, call: impl FnOnce() -> sled::Result<T>) -> Result<T, StoreError> {
    let is_damage = |kind| matches!(kind, ErrorKind::UnexpectedEof | ErrorKind::InvalidData | ErrorKind::NotFound);
    match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(sled::Error::Io(error))) if !is_damage(error.kind()) => Err(error).at(&dir.join(DIR)),
        Ok(Err(error)) => Err(StoreError::damaged(dir, format!("sled cannot read its files ({error})"))),
        Err(_) => Err(StoreError::damaged(dir, "sled panicked on its files")),
    }
}

/// Sled writes a snapshot as it opens. If it is killed then, it takes the half-written file for a corrupt one.
fn remove_unfinished_snapshots(path: &Path) -> io::Result<()> {
    let is_unfinished = |file: &PathBuf| file.extension().is_some_and(|extension| extension == "generating");
    entries(path)?.into_iter().filter(is_unfinished).try_for_each(fs::remove_file)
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
