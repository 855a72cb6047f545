//! A group that the disk has no space for. It waits, and so do later requests, but for those that make space:
//! deletions, and the reads and backups by which an operator decides on them.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Group;
use crate::log::Throttle;
use crate::store::client::ReplyTo;
use crate::store::queue::Job;
use crate::store::{Backend, BackendError, Change, Key, Request};

const RETRY_PAUSE: Duration = Duration::from_millis(250);

impl<B: Backend> Group<'_, B> {
    pub(super) fn commit_once_it_fits(&mut self) -> Result<(), BackendError> {
        self.status.lacks_space.store(true, Relaxed);
        while let Some((index, request)) = self.overtaking.pop() {
            let (reply_to, _) = self.replies.remove(index);
            self.serve_alone(request, reply_to)?;
        }
        let mut retries = Throttle::new(RETRY_PAUSE);
        while !self.changes.is_empty() {
            // Upkeep comes first: it frees the space of what was deleted, and borrows from the reserve to do so.
            let has_upkeep = self.backend.maintain()? == Some(Duration::ZERO);
            let pause = if has_upkeep { Duration::ZERO } else { RETRY_PAUSE };
            self.queue.wait_for_new(Some(pause));
            if let Some(job) = self.queue.pop_overtaking() {
                self.overtake(job)?;
            }
            if !has_upkeep && !self.changes.is_empty() && retries.allows() {
                match self.backend.commit(&mut self.changes) {
                    Err(BackendError::NoSpace) => {}
                    outcome => outcome?,
                }
            }
        }
        self.status.lacks_space.store(false, Relaxed);
        tracing::info!("saves go on again");
        Ok(())
    }

    fn overtake(&mut self, job: Job) -> Result<(), BackendError> {
        match job {
            Job::Request(request, reply_to) => {
                if let Request::Commit(deletions) = &request {
                    self.drop_changes(deletions.iter().map(Change::key).collect());
                }
                return self.serve_alone(request, reply_to);
            }
            Job::Snapshot(step) => self.backend.step_snapshot(step),
            Job::Close => unreachable!("closing overtakes nothing"),
        }
        Ok(())
    }

    /// A save that was overtaken must not bring a deleted record back.
    fn drop_changes(&mut self, keys: BTreeSet<&Key>) {
        self.changes.retain(|key, _| !keys.contains(key));
        self.queue.overtaken_commits().for_each(|changes| changes.retain(|change| !keys.contains(change.key())));
    }

    fn serve_alone(&mut self, request: Request, reply_to: ReplyTo) -> Result<(), BackendError> {
        let mut alone = Group::new(self.backend, self.queue, self.status);
        alone.add(request, reply_to)?;
        alone.commit()
    }
}
