/// Notices are repeated every second at first.
pub(crate) const QUICK_REPEAT_MS: u64 = 1_000;
pub(crate) const QUICK_REPEATS: u32 = 30;
/// After that the other side is likely to be away for long. The pause lets a room sleep, and so give up its place in
/// memory, which may be just what the other side is waiting for.
const SLOW_MS: u64 = 60_000;

/// When to repeat the messages that have no answer. It is not saved: after a load, they are due at once.
#[derive(Default)]
pub(crate) struct Repeats {
    pub due_ms: u64,
    count: u32,
}

impl Repeats {
    /// Goes back to repeating quickly. `is_first` says that nothing else is waiting for an answer.
    pub(crate) fn hurry(&mut self, is_first: bool, now_ms: u64) {
        let due_ms = if is_first { now_ms + QUICK_REPEAT_MS } else { self.due_ms.min(now_ms + QUICK_REPEAT_MS) };
        *self = Self { due_ms, count: 0 };
    }

    /// Returns whether it is time to repeat, and if so sets the next time.
    pub(crate) fn take(&mut self, now_ms: u64) -> bool {
        let is_due = self.due_ms <= now_ms;
        if is_due {
            self.count = self.count.saturating_add(1);
            self.due_ms = now_ms + if self.count < QUICK_REPEATS { QUICK_REPEAT_MS } else { SLOW_MS };
        }
        is_due
    }
}
