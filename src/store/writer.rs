//! The store's thread: group commit, and waiting out a failing disk.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::Receiver;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::client::{Mailbox, deliver};
use super::dir::DataDir;
use super::error::{At, StoreError};
use super::layout::Record;
use super::records::{Changes, Records};
use super::snapshot::{Snapshot, Step};
use super::{Change, Reply, Request, Space, Status, engine};

/// A group ends at this many requests, or once it has written or loaded this many bytes.
pub const MAX_GROUP_REQUESTS: usize = 4096;
pub const MAX_GROUP_BYTES: usize = 4 << 20;

const FIRST_RETRY: Duration = Duration::from_millis(50);
const LONGEST_RETRY: Duration = Duration::from_secs(2);
const COMPLAINT_INTERVAL: Duration = Duration::from_secs(30);

pub enum Message {
    Request(Request, Arc<Mailbox>),
    Snapshot(Step),
    Close,
}

/// The store was closed while its disk was failing.
struct GaveUp;

pub struct Writer {
    /// `None` only while [`insist`](Self::insist) deals with an error: sled's errors stick until it is opened again.
    records: Option<Records>,
    dir: DataDir,
    status: Arc<Status>,
    group: Group,
    /// A backup's snapshot, or the error that spoiled it. Such an error ends the backup, and nothing else.
    snapshot: Option<Result<Snapshot, StoreError>>,
    last_complaint: Option<Instant>,
}

/// Changes that are not yet durable, and the replies that wait for them.
#[derive(Default)]
struct Group {
    changes: Changes,
    replies: Vec<(Arc<Mailbox>, Reply)>,
    size_bytes: usize,
}

impl Writer {
    pub fn spawn(
        dir: DataDir,
        records: Records,
        inbox: Receiver<Message>,
        status: Arc<Status>,
    ) -> Result<JoinHandle<()>, StoreError> {
        let path = dir.path.clone();
        let mut writer =
            Self { records: Some(records), dir, status, group: Group::default(), snapshot: None, last_complaint: None };
        let body = move || {
            match catch_unwind(AssertUnwindSafe(|| writer.run(&inbox))) {
                Ok(Ok(())) => {}
                Ok(Err(GaveUp)) => tracing::error!("closing while the disk is failing; unconfirmed saves are lost"),
                Err(_) => exit("the store's thread panicked"),
            }
            writer.records = None;
            engine::await_release(&writer.dir.path);
        };
        thread::Builder::new().name("store".into()).spawn(body).at(&path)
    }

    fn run(&mut self, inbox: &Receiver<Message>) -> Result<(), GaveUp> {
        while let Ok(first) = inbox.recv() {
            for message in std::iter::once(first).chain(inbox.try_iter()) {
                match message {
                    Message::Request(request, mailbox) => {
                        let reply = self.answer(request)?;
                        self.group.replies.push((mailbox, reply));
                    }
                    Message::Snapshot(step) => {
                        self.step_snapshot(step);
                        // Else a fast backup could keep the group open.
                        break;
                    }
                    Message::Close => return self.commit_group(),
                }
                if self.group.replies.len() >= MAX_GROUP_REQUESTS || self.group.size_bytes >= MAX_GROUP_BYTES {
                    break;
                }
            }
            self.commit_group()?;
        }
        Ok(())
    }

    /// The reply that will be true once the group is committed.
    fn answer(&mut self, request: Request) -> Result<Reply, GaveUp> {
        self.group.size_bytes += request.size_bytes();
        Ok(match request {
            Request::Commit(changes) => {
                self.group.changes.extend(changes.into_iter().map(|change| match change {
                    Change::Put { key, value, wake_ms } => (key, Some(Record { value, wake_ms })),
                    Change::Delete { key } => (key, None),
                }));
                Reply::Committed
            }
            Request::Load(key) => {
                let loaded = match self.group.changes.get(&key) {
                    Some(changed) => Ok(changed.clone()),
                    None => self.insist(|records| records.load(&key))?,
                };
                let value = loaded.map(|record| record.map(|record| record.value));
                self.group.size_bytes += value.iter().flatten().map(Vec::len).sum::<usize>();
                Reply::Loaded(value)
            }
            Request::Due { space, slots, from_ms, until_ms } => {
                self.settle(space)?;
                Reply::Due(self.insist(|records| Ok(records.due(space, &slots, from_ms, until_ms)))?)
            }
            Request::List { space, after, limit } => {
                self.settle(space)?;
                Reply::Listed(self.insist(|records| records.list(space, after.as_ref(), limit))?)
            }
        })
    }

    fn step_snapshot(&mut self, step: Step) {
        match (step, self.snapshot.take(), &self.records) {
            (Step::Begin(file), ..) => self.snapshot = Some(Ok(Snapshot::new(file))),
            (Step::Page(reply), Some(Ok(mut snapshot)), Some(records)) => {
                let _ = reply.send(snapshot.page(records));
                self.snapshot = Some(Ok(snapshot));
            }
            (Step::Page(reply), Some(Err(error)), _) => reply.send(Err(error)).unwrap_or(()),
            (Step::Page(_) | Step::End, ..) => {}
        }
    }

    /// Ends the group early if it changes `space`.
    fn settle(&mut self, space: Space) -> Result<(), GaveUp> {
        if self.group.changes.keys().any(|key| key.space == space) { self.commit_group() } else { Ok(()) }
    }

    fn commit_group(&mut self) -> Result<(), GaveUp> {
        let Group { changes, replies, .. } = std::mem::take(&mut self.group);
        if !changes.is_empty() {
            if let (Some(Ok(snapshot)), Some(records)) = (&mut self.snapshot, &self.records)
                && let Err(error) = snapshot.preserve(records, &changes)
            {
                self.snapshot = Some(Err(error));
            }
            let size_bytes = self.insist(|records| records.commit(&changes).map(|()| records.size_bytes))?;
            self.status.size_bytes.store(size_bytes, Ordering::Relaxed);
        }
        deliver(replies);
        Ok(())
    }

    /// Repeats `work` until it succeeds, opening the records anew after each failure.
    fn insist<T>(&mut self, mut work: impl FnMut(&mut Records) -> Result<T, StoreError>) -> Result<T, GaveUp> {
        let mut pause = FIRST_RETRY;
        loop {
            let outcome = self.records.take().map_or_else(|| self.reopen(), Ok).and_then(|mut records| {
                let value = work(&mut records)?;
                self.records = Some(records);
                Ok(value)
            });
            match outcome {
                Ok(value) => {
                    if self.status.failing.swap(false, Ordering::Relaxed) {
                        tracing::info!("the disk works again");
                    }
                    return Ok(value);
                }
                Err(error) => self.complain(&error),
            }
            if self.status.closing.load(Ordering::Relaxed) {
                // The next process must not trust the cache either. This may fail like all else.
                let _ = self.let_go();
                return Err(GaveUp);
            }
            thread::park_timeout(pause);
            pause = LONGEST_RETRY.min(pause * 2);
        }
    }

    /// Leaves nothing behind of records that were dropped after an error.
    fn let_go(&self) -> Result<(), StoreError> {
        if !engine::await_release(&self.dir.path) {
            exit("sled did not let go of its files after an error");
        }
        engine::forget_cached_log(&self.dir.path)
    }

    fn reopen(&self) -> Result<Records, StoreError> {
        self.let_go()?;
        Records::open(&self.dir.path).inspect_err(|error| {
            if !matches!(error, StoreError::Io { .. }) {
                exit(&error.to_string());
            }
        })
    }

    fn complain(&mut self, error: &StoreError) {
        self.status.failing.store(true, Ordering::Relaxed);
        if self.last_complaint.is_none_or(|last| last.elapsed() >= COMPLAINT_INTERVAL) {
            self.last_complaint = Some(Instant::now());
            tracing::error!(%error, "cannot save; nothing more is confirmed until the disk works again");
        }
    }
}

/// Going on could confirm a save that is not safe. The reason bypasses the log, whose queue may be full.
pub fn exit(reason: &str) -> ! {
    use std::io::Write;
    crate::server::log::flush();
    let _ = writeln!(std::io::stderr(), "tickshard: {reason}");
    std::process::exit(1)
}
