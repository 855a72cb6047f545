//! Work that hooks have deferred.

use ahash::AHashMap;

use super::Room;
use crate::room::rules::Hook;
use crate::room::{Resume, TaskResult};

/// The hook that waits for each piece of work that is running.
#[derive(Default)]
pub(super) struct Tasks {
    waiting: AHashMap<u64, Resume>,
    last_number: u64,
}

impl Tasks {
    /// Returns the work's number.
    pub(crate) fn add(&mut self, resume: Resume) -> u64 {
        self.last_number += 1;
        self.waiting.insert(self.last_number, resume);
        self.last_number
    }

    pub(crate) fn len(&self) -> usize {
        self.waiting.len()
    }

    /// The results of the work that is running will be ignored.
    pub(crate) fn clear(&mut self) {
        self.waiting.clear();
    }
}

impl Room {
    pub(super) fn resume(&mut self, task: u64, result: TaskResult) {
        if let Some(resume) = self.tasks.waiting.remove(&task) {
            _ = self.transact(Hook::Resume(resume, result));
        }
    }
}
