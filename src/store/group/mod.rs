//! Group commit: the store's thread gathers the requests that have queued up, and makes their changes durable with one
//! write. It is the same for a local disk and for a cluster's database, which differ only behind [`Backend`].

mod no_space;

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::client::{ReplyTo, send_replies};
use super::layout::Record;
use super::queue::{Job, Queue};
use super::request::value_bytes;
use super::{Backend, BackendError, Change, Changes, Key, Loaded, Reply, Request, Scan, Space, Status};

/// A group ends at this many requests, or once it has written or loaded this many bytes.
const MAX_GROUP_REQUESTS: usize = 4096;
const MAX_GROUP_BYTES: usize = 4 << 20;
/// A sync costs as much CPU as dozens of small saves. So after a burst of this many, syncs keep to this interval on
/// average, and a busy server's groups grow instead.
const SYNC_BURST: u32 = 100;
const SYNC_INTERVAL: Duration = Duration::from_millis(2);

/// Does jobs until the store is closed.
pub(super) fn serve(backend: &mut impl Backend, queue: &mut Queue, status: &Status) {
    if serve_until_closed(backend, queue, status).is_err() {
        tracing::error!("closing while the disk is failing; unconfirmed saves are lost");
    }
}

fn serve_until_closed(backend: &mut impl Backend, queue: &mut Queue, status: &Status) -> Result<(), BackendError> {
    // `paced_until` is when the syncs so far would have ended, had each taken the whole interval.
    let (mut next_upkeep, mut paced_until) = (Some(Duration::ZERO), Instant::now());
    loop {
        queue.wait(next_upkeep);
        let (began, syncs_before) = (Instant::now(), backend.written().syncs);
        *status.busy_since() = Some(began);
        let is_closed = serve_group(Group::new(backend, queue, status))?;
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
fn serve_group(mut group: Group<impl Backend>) -> Result<bool, BackendError> {
    let (mut outcome, mut is_closed) = (Ok(()), false);
    while let Some(job) = group.queue.pop() {
        let is_request = matches!(job, Job::Request(..));
        match job {
            Job::Request(request, reply_to) => outcome = group.add(request, reply_to),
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
    queue: &'a mut Queue,
    status: &'a Status,
    changes: Changes,
    /// In the order of their requests. A reply is `Refused` until its request has an answer.
    replies: Vec<(ReplyTo, Reply)>,
    /// Loads that are still to be read, each with its index in `replies`.
    unread: Vec<(usize, Key)>,
    /// The requests that would overtake the others if the disk had no space, likewise.
    overtaking: Vec<(usize, Request)>,
    size_bytes: usize,
}

impl<'a, B: Backend> Group<'a, B> {
    fn new(backend: &'a mut B, queue: &'a mut Queue, status: &'a Status) -> Self {
        let (changes, replies, unread, overtaking) = Default::default();
        Self { backend, queue, status, changes, replies, unread, overtaking, size_bytes: 0 }
    }

    fn is_full(&self) -> bool {
        self.replies.len() >= MAX_GROUP_REQUESTS || self.size_bytes >= MAX_GROUP_BYTES
    }

    fn add(&mut self, request: Request, reply_to: ReplyTo) -> Result<(), BackendError> {
        let overtaking = reply_to.lets_overtake(&request).then(|| request.clone());
        let reply = self.answer(request).inspect_err(|_| self.replies.push((reply_to.clone(), Reply::Refused)))?;
        self.overtaking.extend(overtaking.map(|request| (self.replies.len(), request)));
        self.replies.push((reply_to, reply));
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
            match self.backend.commit(&mut self.changes) {
                Err(BackendError::NoSpace) => self.commit_once_it_fits()?,
                outcome => outcome?,
            }
        }
        self.overtaking.clear();
        self.size_bytes = 0;
        send_replies(self.replies.drain(..));
        Ok(())
    }

    fn refuse(self) {
        send_replies(self.replies.into_iter().map(|(reply_to, _)| (reply_to, Reply::Refused)));
    }
}
