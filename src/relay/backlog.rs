//! What all the outboxes of a core hold together. Many slow readers, each within its own limits, must not fill the
//! memory: past a total, every queue's limit shrinks, which those who keep up never notice.

use super::config::Limits;
use super::outbox::Outbox;

const TIGHT_QUEUE_BYTES: usize = 64 << 10;

pub struct Backlog {
    /// A shared frame counts once for each recipient.
    size_bytes: usize,
    usual: Limits,
    tight: Limits,
}

impl Backlog {
    pub fn new(limits: &Limits) -> Self {
        let tight = Limits { queue_bytes: limits.queue_bytes.min(TIGHT_QUEUE_BYTES), ..limits.clone() };
        Self { size_bytes: 0, usual: limits.clone(), tight }
    }

    /// Every push and pull goes through here, and gets the limits in force.
    pub fn change<T>(&mut self, outbox: &mut Outbox, change: impl FnOnce(&mut Outbox, &Limits) -> T) -> T {
        let limits = if self.size_bytes > self.usual.core_queue_bytes { &self.tight } else { &self.usual };
        let others_bytes = self.size_bytes - outbox.size_bytes();
        let result = change(outbox, limits);
        self.size_bytes = others_bytes + outbox.size_bytes();
        result
    }

    /// Its connection is gone.
    pub fn forget(&mut self, outbox: &Outbox) {
        self.size_bytes -= outbox.size_bytes();
    }
}
