//! Keeps records, which are opaque bytes, safe from a crash. `docs/storage.md` describes the files.
//!
//! One thread owns the disk, and is reached only by messages. It commits whatever has queued up as one group, and
//! replies once that is synced. A commit never fails: while the disk does, replies wait and the store is unhealthy.
//! The queue is bounded by its callers, who hold back while [`Client::has_capacity`] is false.

pub mod archive;
mod backup;
mod client;
mod dir;
mod disk;
mod engine;
mod error;
mod group;
mod last_commit;
pub mod layout;
mod records;
mod remote;
mod request;
mod secret;
mod snapshot;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

pub use archive::ArchiveReader;
pub use backup::{Contents, restore, verify};
pub use client::{Client, MAX_BYTES_IN_FLIGHT, MAX_REQUESTS_IN_FLIGHT};
pub use error::{LoadError, StoreError};
pub use group::{Backend, BackendError, Changes};
pub use request::{Change, Key, Loaded, Reply, Request, Space};
pub use secret::{read as read_token_secret, token_secret};

use client::ReplySender;
use dir::DataDir;
use disk::Disk;
use error::At;
use group::Job;
use records::Records;

use crate::log;

/// A handle to the store. Dropping the last one closes it.
#[derive(Clone)]
pub struct Store(Arc<StoreThread>);

struct StoreThread {
    /// The data directory. A remote store has none.
    dir: Option<PathBuf>,
    backing_up: AtomicBool,
    placement_key: [u8; 16],
    inbox: Sender<Job>,
    status: Arc<Status>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

#[derive(Default)]
struct Status {
    failing: AtomicBool,
    closing: AtomicBool,
    size_bytes: AtomicU64,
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
    pub fn open(dir: &Path) -> Result<Store, StoreError> {
        let locked = DataDir::lock(dir)?;
        let records = Records::open_or_create(dir)?;
        let placement_key = records.placement_key();
        let status = Arc::new(Status { size_bytes: records.size_bytes.into(), ..Status::default() });
        Self::start(Some(dir.into()), placement_key, status.clone(), Disk::new(locked, records, status)).at(dir)
    }

    fn start(
        dir: Option<PathBuf>,
        placement_key: [u8; 16],
        status: Arc<Status>,
        mut backend: impl Backend + Send + 'static,
    ) -> std::io::Result<Store> {
        let ((inbox, jobs), shared) = (mpsc::channel(), status.clone());
        let serve = move || log::exit_on_panic("the store's thread", || group::serve(&mut backend, &jobs, &shared));
        let thread = Mutex::new(Some(thread::Builder::new().name("store".into()).spawn(serve)?));
        Ok(Store(Arc::new(StoreThread { dir, backing_up: false.into(), placement_key, inbox, status, thread })))
    }

    /// Whether `dir` holds a store, in whatever condition.
    pub fn exists_in(dir: &Path) -> Result<bool, StoreError> {
        Records::exist_in(dir)
    }

    /// Whether some process has the store in `dir` open.
    pub fn is_in_use(dir: &Path) -> Result<bool, StoreError> {
        let locked = std::fs::File::open(dir).and_then(|dir| dir::lock_within(dir, Duration::ZERO));
        Ok(locked.at(dir)?.is_none())
    }

    /// The key of the hash that places rooms. It is made once, and backed up with the records.
    pub fn placement_key(&self) -> [u8; 16] {
        self.0.placement_key
    }

    /// False while the disk is full or failing.
    pub fn is_healthy(&self) -> bool {
        !self.0.status.failing.load(Ordering::Relaxed)
    }

    /// How long the store's thread has been at its present group of requests. Zero while it has none.
    pub fn busy_for(&self) -> Duration {
        self.0.status.busy_since().map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// The size of all records. The files are larger, and do not shrink at once when records go.
    pub fn size_bytes(&self) -> u64 {
        self.0.status.size_bytes.load(Ordering::Relaxed)
    }

    /// `wake` is called from the store's thread, once per batch of replies. It must not block.
    pub fn client<T>(&self, wake: impl Fn() + Send + Sync + 'static) -> Client<T> {
        Client::new(self.clone(), wake)
    }

    /// Sends one request and blocks for its reply, so it is not for shards. Gives up when the store is closed or
    /// unhealthy; a commit may then still be applied later.
    pub fn call(&self, request: Request) -> Result<Reply, StoreError> {
        let (sender, reply) = ReplySender::new(|| {});
        match self.ask(Job::Request(request, sender), &reply)? {
            Reply::Refused => Err(StoreError::Unavailable),
            reply => Ok(reply),
        }
    }

    /// Answers what was sent so far (unless the disk is failing), ends the thread and frees the directory.
    /// Later requests get no reply.
    pub fn close(&self) {
        self.0.close();
    }

    fn post(&self, job: Job) {
        // This fails only once the store is closed.
        let _ = self.0.inbox.send(job);
    }

    fn ask<T>(&self, job: Job, answer: &Receiver<T>) -> Result<T, StoreError> {
        if self.is_healthy() {
            self.post(job);
        }
        while self.is_healthy() {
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
            let _ = self.inbox.send(Job::Close);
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
