//! Group commit: the store's thread gathers the requests that have queued up, and makes their changes durable with one
//! write. It is the same for a local disk and for a cluster's database, which differ only behind [`Backend`].

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::client::{ReplySender, send_replies};
use super::layout::Record;
use super::request::value_bytes;
use super::snapshot::SnapshotStep;
use super::{Change, Key, Loaded, Reply, Request, Scan, Space, Status};

/// A group ends at this many requests, or once it has written or loaded this many bytes.
const MAX_GROUP_REQUESTS: usize = 4096;
const MAX_GROUP_BYTES: usize = 4 << 20;
/// A sync costs as much CPU as dozens of small saves. So after a burst of this many, syncs keep to this interval on
/// average, and a busy server's groups grow instead.
const SYNC_BURST: u32 = 100;
const SYNC_INTERVAL: Duration = Duration::from_millis(2);

/// What each key is to hold. `None` deletes its record.
pub(crate) type Changes = BTreeMap<Key, Option<Record>>;

/// What a store has written since it started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Written {
    /// The bytes that it gave its journal and sled, or its database.
    pub bytes: u64,
    /// How often it waited for them to be durable.
    pub syncs: u64,
}

impl Written {
    /// Counts one write of this size, and its sync.
    pub(crate) fn count_sync(&mut self, size_bytes: usize) {
        self.bytes += size_bytes as u64;
        self.syncs += 1;
    }
}

/// Where a store keeps its records. Each method blocks, and deals with passing errors by trying again.
pub(crate) trait Backend {
    /// How many loads to gather for one call of [`load`](Self::load).
    const LOADS_AT_ONCE: usize;

    /// Whether the next [`commit`](Self::commit) may include a request whose first key is in `slot`.
    fn accepts(&mut self, _slot: u16) -> bool {
        true
    }

    /// Makes all the changes durable, or none.
    fn commit(&mut self, changes: Changes) -> Result<(), BackendError>;

    /// Gives one answer for each key, in order.
    fn load(&mut self, keys: &[Key]) -> Result<Vec<Loaded>, BackendError>;

    /// Answers [`Request::Due`].
    fn due(&mut self, space: Space, slots: &[u16], wake_ms: Range<u64>) -> Result<Vec<(Key, u64)>, BackendError>;

    /// Answers [`Request::List`].
    fn list(&mut self, space: Space, after: Option<&Key>, limit: usize) -> Result<Vec<Key>, BackendError>;

    /// Answers [`Request::Scan`].
    fn scan(&mut self, scan: &Scan) -> Result<Vec<(Vec<u8>, Loaded)>, BackendError>;

    /// What it has written so far.
    fn written(&self) -> Written;

    /// Does a short step of upkeep after a group. Returns how soon to call it again if no request comes.
    fn maintain(&mut self) -> Result<Option<Duration>, BackendError> {
        Ok(None)
    }

    /// Does one step of a backup. Only a local store is asked for these.
    fn step_snapshot(&mut self, _step: SnapshotStep) {}
}

/// Why a [`Backend`] stopped trying.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BackendError {
    /// This node may no longer use the records. Every request of the group is answered with [`Reply::Refused`].
    Refused,
    /// The store was closed while the backend was failing. No further request is answered.
    Closed,
}

/// What the store's thread is asked to do.
pub(super) enum Job {
    Request(Request, Arc<ReplySender>),
    Snapshot(SnapshotStep),
    Close,
}

/// Does jobs until the store is closed.
pub(super) fn serve(backend: &mut impl Backend, jobs: &Receiver<Job>, status: &Status) {
    if serve_until_closed(backend, jobs, status).is_err() {
        tracing::error!("closing while the disk is failing; unconfirmed saves are lost");
    }
}

fn serve_until_closed(backend: &mut impl Backend, jobs: &Receiver<Job>, status: &Status) -> Result<(), BackendError> {
    // `paced_until` is when the syncs so far would have ended, had each taken the whole interval.
    let (mut next_upkeep, mut paced_until) = (Some(Duration::ZERO), Instant::now());
    loop {
        let first = match next_upkeep.map_or_else(|| Ok(jobs.recv()?), |pause| jobs.recv_timeout(pause)) {
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
            first => first.ok(),
        };
        let (began, syncs_before) = (Instant::now(), backend.written().syncs);
        *status.busy_since() = Some(began);
        let is_closed = serve_group(backend, first.into_iter().chain(jobs.try_iter()))?;
        let has_synced = backend.written().syncs > syncs_before;
        if is_closed {
            return Ok(());
        }
        next_upkeep = backend.maintain()?;
        status.written_bytes.store(backend.written().bytes, Relaxed);
        status.syncs.store(backend.written().syncs, Relaxed);
        *status.busy_since() = None;
        if has_synced {
            paced_until = paced_until.max(began) + SYNC_INTERVAL;
            let ahead = paced_until.saturating_duration_since(Instant::now());
            std::thread::sleep(ahead.saturating_sub(SYNC_INTERVAL * SYNC_BURST));
        }
    }
}

/// Does as many of the jobs as make one group. Returns whether the last of them closes the store.
fn serve_group(backend: &mut impl Backend, jobs: impl Iterator<Item = Job>) -> Result<bool, BackendError> {
    let (mut group, mut outcome, mut is_closed) = (Group::new(backend), Ok(()), false);
    for job in jobs {
        let is_request = matches!(job, Job::Request(..));
        match job {
            Job::Request(request, sender) => outcome = group.add(request, sender),
            Job::Snapshot(step) => group.backend.step_snapshot(step),
            Job::Close => is_closed = true,
        }
        // A backup's step ends the group too, or a fast backup could keep it open for long.
        if !is_request || outcome.is_err() || group.is_full() {
            break;
        }
    }
    match outcome.and_then(|()| group.commit()) {
        Err(BackendError::Refused) => group.refuse(),
        outcome => outcome?,
    }
    Ok(is_closed)
}

/// Changes that are not yet durable, and the replies that wait for them.
struct Group<'a, B> {
    backend: &'a mut B,
    changes: Changes,
    /// In the order of their requests. A reply is `Refused` until its request has an answer.
    replies: Vec<(Arc<ReplySender>, Reply)>,
    /// Loads that are still to be read, each with its index in `replies`.
    unread: Vec<(usize, Key)>,
    size_bytes: usize,
}

impl<'a, B: Backend> Group<'a, B> {
    fn new(backend: &'a mut B) -> Self {
        Self { backend, changes: Changes::new(), replies: Vec::new(), unread: Vec::new(), size_bytes: 0 }
    }

    fn is_full(&self) -> bool {
        self.replies.len() >= MAX_GROUP_REQUESTS || self.size_bytes >= MAX_GROUP_BYTES
    }

    fn add(&mut self, request: Request, sender: Arc<ReplySender>) -> Result<(), BackendError> {
        let reply = self.answer(request).inspect_err(|_| self.replies.push((sender.clone(), Reply::Refused)))?;
        self.replies.push((sender, reply));
        if self.unread.len() >= B::LOADS_AT_ONCE { self.read() } else { Ok(()) }
    }

    /// The reply that will be true once the group is committed.
    fn answer(&mut self, request: Request) -> Result<Reply, BackendError> {
        self.size_bytes += request.size_bytes();
        Ok(match request {
            Request::Commit(changes) => {
                if changes.first().is_some_and(|first| !self.backend.accepts(first.key().slot)) {
                    return Ok(Reply::Refused);
                }
                self.changes.extend(changes.into_iter().map(|change| match change {
                    Change::Put { key, value, wake_ms } => (key, Some(Record { value, wake_ms })),
                    Change::Delete { key } => (key, None),
                }));
                Reply::Committed
            }
            Request::Load(key) => match self.changes.get(&key) {
                Some(changed) => self.loaded(Ok(changed.as_ref().map(|record| record.value.clone()))),
                None => {
                    self.unread.push((self.replies.len(), key));
                    Reply::Refused
                }
            },
            Request::Due { space, slots, from_ms, until_ms } => {
                self.commit_if_changing(space)?;
                Reply::Due(self.backend.due(space, &slots, from_ms..until_ms)?)
            }
            Request::List { space, after, limit } => {
                self.commit_if_changing(space)?;
                Reply::Listed(self.backend.list(space, after.as_ref(), limit)?)
            }
            Request::Scan { space, slot, prefix, after, limit } => {
                self.commit_if_changing(space)?;
                let page = self.backend.scan(&Scan::new(space, slot, prefix, after, limit))?;
                self.size_bytes += page.iter().map(|(name, loaded)| name.len() + value_bytes(loaded)).sum::<usize>();
                Reply::Scanned(page)
            }
        })
    }

    fn loaded(&mut self, loaded: Loaded) -> Reply {
        self.size_bytes += value_bytes(&loaded);
        Reply::Loaded(loaded)
    }

    fn read(&mut self) -> Result<(), BackendError> {
        let (indices, keys): (Vec<_>, Vec<_>) = self.unread.drain(..).unzip();
        if !keys.is_empty() {
            for (index, loaded) in indices.into_iter().zip(self.backend.load(&keys)?) {
                self.replies[index].1 = self.loaded(loaded);
            }
        }
        Ok(())
    }

    /// The backend can list only what it has been given.
    fn commit_if_changing(&mut self, space: Space) -> Result<(), BackendError> {
        if self.changes.keys().any(|key| key.space == space) { self.commit() } else { Ok(()) }
    }

    /// Leaves the group empty. Loads are read first, so that none sees a change that was asked for after it.
    fn commit(&mut self) -> Result<(), BackendError> {
        self.read()?;
        if !self.changes.is_empty() {
            self.backend.commit(std::mem::take(&mut self.changes))?;
        }
        self.size_bytes = 0;
        send_replies(self.replies.drain(..));
        Ok(())
    }

    fn refuse(self) {
        send_replies(self.replies.into_iter().map(|(sender, _)| (sender, Reply::Refused)));
    }
}
