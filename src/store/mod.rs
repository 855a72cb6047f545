//! Keeps records, which are opaque bytes, safe from a crash. `docs/storage.md` describes the files.
//!
//! One thread owns the disk, and is reached only by messages. It commits whatever has queued up as one group, and
//! replies once that is synced. A commit never fails: while the disk does, replies wait and the store is unhealthy.
//! Deletions still work when the disk is full.
//! The queue is bounded by its callers, who hold back while [`Client::has_capacity`] is false.
//!
//! To follow a commit, read `client`, `group`, `disk`, `local` and `journal` in that order. Sled is behind `records`.

pub mod archive;
mod backend;
mod backup;
mod client;
mod dir;
mod disk;
mod engine;
mod error;
mod generations;
mod group;
mod index;
mod journal;
mod last_commit;
pub mod layout;
mod local;
mod queue;
mod records;
mod remote;
mod request;
mod reserve;
mod secret;
mod snapshot;
#[cfg(test)]
pub(crate) mod tests;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

pub(crate) use archive::ArchiveReader;
pub(crate) use backend::{Backend, BackendError, Changes, Written};
pub(crate) use backup::{Contents, restore, verify};
pub(crate) use client::Client;
pub(crate) use error::{LoadError, StoreError};
pub(crate) use journal::delta;
pub use request::Key;
pub(crate) use request::{Change, Loaded, Reply, Request, Scan, Space};
pub(crate) use reserve::free_bytes;
pub(crate) use secret::read as read_token_secret;
pub(crate) use secret::token_secret;

use client::ReplyTo;
use disk::Disk;
use error::At;
use queue::{Job, Queue};
use records::Records;

use crate::log;

/// A disk that has not answered for this long counts as failing.
const HUNG_AFTER: Duration = Duration::from_secs(5);

/// A handle to the store. Dropping the last one closes it.
#[derive(Clone)]
pub(crate) struct Store(Arc<StoreThread>);

struct StoreThread {
    /// The data directory. A remote store has none.
    dir: Option<PathBuf>,
    backing_up: AtomicBool,
    placement_key: [u8; 16],
    inbox: Sender<Vec<Job>>,
    status: Arc<Status>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

#[derive(Default)]
struct Status {
    failing: AtomicBool,
    /// Saves are waiting for space on the disk.
    lacks_space: AtomicBool,
    closing: AtomicBool,
    size_bytes: AtomicU64,
    history_bytes: AtomicU64,
    is_full: Arc<AtomicBool>,
    written_bytes: AtomicU64,
    syncs: AtomicU64,
    /// When the group of requests that is being answered began.
    busy_since: Mutex<Option<Instant>>,
    /// Of a remote store: this node owns the slot of the match results.
    owns_results: AtomicBool,
}

impl Status {
    fn busy_since(&self) -> MutexGuard<'_, Option<Instant>> {
        self.busy_since.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Store {
    /// Opens the store in `dir`, or makes one. Refuses a directory that is in use, damaged or of a later format.
    pub(crate) fn open(dir: &Path) -> Result<Store, StoreError> {
        let status = Arc::<Status>::default();
        let disk = Disk::open(dir, status.clone())?;
        Self::start(Some(dir.into()), disk.placement_key(), status, disk).at(dir)
    }

    fn start(
        dir: Option<PathBuf>,
        placement_key: [u8; 16],
        status: Arc<Status>,
        mut backend: impl Backend + Send + 'static,
    ) -> std::io::Result<Store> {
        let ((inbox, jobs), shared) = (mpsc::channel(), status.clone());
        let serve = move || {
            log::exit_on_panic("the store's thread", || group::serve(&mut backend, &mut Queue::new(jobs), &shared))
        };
        let thread = Mutex::new(Some(thread::Builder::new().name("store".into()).spawn(serve)?));
        Ok(Store(Arc::new(StoreThread { dir, backing_up: false.into(), placement_key, inbox, status, thread })))
    }

    /// Whether `dir` holds a store, in whatever condition.
    pub(crate) fn exists_in(dir: &Path) -> Result<bool, StoreError> {
        Records::exist_in(dir)
    }

    /// Whether some process has the store in `dir` open.
    pub(crate) fn is_in_use(dir: &Path) -> Result<bool, StoreError> {
        let locked = std::fs::File::open(dir).and_then(|dir| dir::lock_within(dir, Duration::ZERO));
        Ok(locked.at(dir)?.is_none())
    }

    /// The key of the hash that places rooms. It is made once, and backed up with the records.
    pub(crate) fn placement_key(&self) -> [u8; 16] {
        self.0.placement_key
    }

    /// False while the disk is full, fails or hangs.
    pub(crate) fn is_healthy(&self) -> bool {
        let is_hung = !self.is_remote() && self.busy_for() >= HUNG_AFTER;
        !(self.is_failing() || self.lacks_space() || is_hung || self.0.status.is_full.load(Ordering::Relaxed))
    }

    fn is_failing(&self) -> bool {
        self.0.status.failing.load(Ordering::Relaxed)
    }

    fn lacks_space(&self) -> bool {
        self.0.status.lacks_space.load(Ordering::Relaxed)
    }

    /// How long the store's thread has been at its present group of requests. Zero while it has none.
    pub(crate) fn busy_for(&self) -> Duration {
        self.0.status.busy_since().map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// The size of all records. The files are larger.
    pub(crate) fn size_bytes(&self) -> u64 {
        self.0.status.size_bytes.load(Ordering::Relaxed)
    }

    /// The size of all records but match results and replays.
    pub(crate) fn rooms_bytes(&self) -> u64 {
        self.size_bytes().saturating_sub(self.0.status.history_bytes.load(Ordering::Relaxed))
    }

    /// A flag that is set while the disk is nearly full. Callers must then stop records from growing: a commit that
    /// does not fit waits, and holds up every save behind it.
    pub(crate) fn full_flag(&self) -> Arc<AtomicBool> {
        self.0.status.is_full.clone()
    }

    /// What the store has written since it started.
    pub(crate) fn written(&self) -> Written {
        let Status { written_bytes, syncs, .. } = &*self.0.status;
        Written { bytes: written_bytes.load(Ordering::Relaxed), syncs: syncs.load(Ordering::Relaxed) }
    }

    /// `wake` is called from the store's thread, once per batch of replies. It must not block.
    pub(crate) fn client<T>(&self, wake: impl Fn() + Send + Sync + 'static) -> Client<T> {
        Client::new(self.clone(), wake)
    }

    /// Sends one request and blocks for its reply, so it is not for shards. Gives up when the store is closed or
    /// failing; a commit may then still be applied later. While saves wait for space, only reads and deletions work.
    pub(crate) fn call(&self, request: Request) -> Result<Reply, StoreError> {
        let (reply_to, reply) = ReplyTo::caller();
        match self.ask(Job::Request(request, reply_to), &reply)?.1 {
            Reply::Refused => Err(StoreError::Unavailable),
            reply => Ok(reply),
        }
    }

    /// Answers what was sent so far (unless the disk is failing), ends the thread and frees the directory.
    /// Later requests get no reply.
    pub(crate) fn close(&self) {
        self.0.close();
    }

    fn post(&self, job: Job) {
        self.post_all(vec![job]);
    }

    fn post_all(&self, jobs: Vec<Job>) {
        // This fails only once the store is closed.
        let _ = self.0.inbox.send(jobs);
    }

    fn ask<T>(&self, job: Job, answer: &Receiver<T>) -> Result<T, StoreError> {
        let overtakes = job.overtakes();
        let may_be_answered = || !self.is_failing() && (overtakes || !self.lacks_space());
        if may_be_answered() {
            self.post(job);
        }
        while may_be_answered() {
            match answer.recv_timeout(Duration::from_millis(100)) {
                Ok(answer) => return Ok(answer),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        Err(StoreError::Unavailable)
    }
}

impl StoreThread {
    fn close(&self) {
        // The lock is held to the end, so that a second caller also returns only once the directory is free.
        let mut thread = self.thread.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(thread) = thread.take() {
            self.status.closing.store(true, Ordering::Relaxed);
            let _ = self.inbox.send(vec![Job::Close]);
            thread.thread().unpark();
            let _ = thread.join();
        }
    }
}

impl Drop for StoreThread {
    fn drop(&mut self) {
        self.close();
    }
}
