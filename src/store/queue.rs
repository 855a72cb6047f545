//! The jobs that wait for the store's thread.

use std::collections::VecDeque;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use super::client::ReplyTo;
use super::snapshot::SnapshotStep;
use super::{Change, Request};

/// What the store's thread is asked to do.
pub(super) enum Job {
    Request(Request, ReplyTo),
    Snapshot(SnapshotStep),
    Close,
}

impl Job {
    /// Whether it goes ahead of saves that the disk has no space for.
    pub(super) fn overtakes(&self) -> bool {
        match self {
            Self::Request(request, reply_to) => reply_to.lets_overtake(request),
            Self::Snapshot(_) => true,
            Self::Close => false,
        }
    }
}

pub(super) struct Queue {
    /// Jobs that are posted together wake the thread once, and share a sync.
    posted: Receiver<Vec<Job>>,
    /// The jobs that others have overtaken. They are older than those in `received`.
    overtaken: VecDeque<Job>,
    received: VecDeque<Job>,
}

impl Queue {
    pub(super) fn new(posted: Receiver<Vec<Job>>) -> Self {
        Self { posted, overtaken: VecDeque::new(), received: VecDeque::new() }
    }

    /// Returns once there is a job, or the time is up.
    pub(super) fn wait(&mut self, timeout: Option<Duration>) {
        if self.overtaken.is_empty() {
            self.wait_for_new(timeout);
        }
    }

    /// The same, but jobs that have been overtaken do not count.
    pub(super) fn wait_for_new(&mut self, timeout: Option<Duration>) {
        if self.received.is_empty() {
            self.received.extend(match timeout {
                Some(timeout) => self.posted.recv_timeout(timeout).unwrap_or_default(),
                None => self.posted.recv().unwrap_or_else(|_| vec![Job::Close]),
            });
        }
    }

    /// The oldest job.
    pub(super) fn pop(&mut self) -> Option<Job> {
        self.overtaken.pop_front().or_else(|| self.pop_new())
    }

    /// The oldest job that [overtakes](Job::overtakes).
    pub(super) fn pop_overtaking(&mut self) -> Option<Job> {
        loop {
            match self.pop_new()? {
                job if job.overtakes() => return Some(job),
                job => self.overtaken.push_back(job),
            }
        }
    }

    fn pop_new(&mut self) -> Option<Job> {
        if self.received.is_empty() {
            self.received.extend(self.posted.try_iter().flatten());
        }
        self.received.pop_front()
    }

    pub(super) fn overtaken_commits(&mut self) -> impl Iterator<Item = &mut Vec<Change>> {
        self.overtaken.iter_mut().filter_map(|job| match job {
            Job::Request(Request::Commit(changes), _) => Some(changes),
            _ => None,
        })
    }
}
