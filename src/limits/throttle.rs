use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

const INTERVAL_MS: u64 = 10_000;

/// Lets one kind of line into the log once in 10 seconds, however many cores want to write it.
#[derive(Default)]
pub(crate) struct LogThrottle {
    logged_ms: AtomicU64,
}

impl LogThrottle {
    pub(crate) fn allows(&self, now_ms: u64) -> bool {
        self.logged_ms.try_update(Relaxed, Relaxed, |ms| (ms + INTERVAL_MS <= now_ms).then_some(now_ms)).is_ok()
    }
}
