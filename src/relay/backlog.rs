//! The total size of a core's outboxes. Many slow readers, each within its own limits, must not fill the memory. So
//! while the total is over `limits.core_queue_bytes`, every queue has a smaller limit. Fast readers never reach it.

use super::config::{Limits, Timing};
use super::outbox::Outbox;
use super::session::Meter;

const TIGHT_QUEUE_BYTES: usize = 64 << 10;

pub(crate) struct Backlog {
    /// The total. A shared frame counts once for each recipient.
    size_bytes: usize,
    usual: Limits,
    tight: Limits,
    /// What has lately been flushed to sockets, where it may still wait but is no longer in the total.
    flushed_bytes: Meter,
}

impl Backlog {
    pub(crate) fn new(limits: &Limits) -> Self {
        let tight = Limits { queue_bytes: limits.queue_bytes.min(TIGHT_QUEUE_BYTES), ..limits.clone() };
        Self { size_bytes: 0, usual: limits.clone(), tight, flushed_bytes: Meter::default() }
    }

    /// Every push and pull goes through here, and gets the limits in force.
    pub(crate) fn change<T>(&mut self, outbox: &mut Outbox, change: impl FnOnce(&mut Outbox, &Limits) -> T) -> T {
        let limits = if self.size_bytes > self.usual.core_queue_bytes { &self.tight } else { &self.usual };
        let others_bytes = self.size_bytes - outbox.size_bytes();
        let result = change(outbox, limits);
        self.size_bytes = others_bytes + outbox.size_bytes();
        result
    }

    /// Whether this outbox may be flushed to its socket. A socket that takes nothing is closed after `queue_age_ms`, so
    /// allowing one `core_queue_bytes` in each such period keeps flushes from filling the memory.
    pub(crate) fn allow_flush(&mut self, outbox: &Outbox, timing: &Timing, now_ms: u64) -> bool {
        let (size_bytes, most_bytes) = (outbox.size_bytes() as u64, self.usual.core_queue_bytes as u64);
        self.flushed_bytes.spend(size_bytes, most_bytes, timing.queue_age_ms, now_ms)
    }

    /// Stops counting the outbox of a connection that has ended or moved.
    pub(crate) fn forget(&mut self, outbox: &Outbox) {
        self.size_bytes -= outbox.size_bytes();
    }
}
