//! When a reused buffer should give its memory back.

const ALWAYS_KEPT_BYTES: usize = 32 << 10;

/// Watches `ROUNDS` uses at a time, so that a load that merely goes up and down never reallocates.
#[derive(Default)]
pub(super) struct Spike<const ROUNDS: u32> {
    peak_bytes: usize,
    rounds: u32,
}

impl<const ROUNDS: u32> Spike<ROUNDS> {
    /// Notes one use. True if the buffer has been far too large for a while.
    pub(crate) fn is_over(&mut self, used_bytes: usize, capacity_bytes: usize) -> bool {
        self.peak_bytes = self.peak_bytes.max(used_bytes);
        self.rounds += 1;
        self.rounds == ROUNDS && capacity_bytes > ALWAYS_KEPT_BYTES + 4 * std::mem::take(self).peak_bytes
    }
}
