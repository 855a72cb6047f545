//! Tells an overloaded core from a busy one.

use std::sync::atomic::Ordering::Relaxed;

use super::Admission;

/// A core is overloaded once its slow turns have taken this much more time than the rest.
const OVERLOADED_MS: u64 = 2_000;
/// A core is never counted as further behind than this, so that it recovers within a second.
const MAX_BEHIND_MS: u64 = 3_000;
/// No one turn counts for more than this, so that a pause of the process is not taken for load.
const MAX_TURN_MS: u64 = 500;

/// Watches one core's turns. A slow turn holds up every tick and command there, while many short ones harm nobody.
#[derive(Default)]
pub(crate) struct SlowTurns {
    behind_ms: u64,
    last_turn_ms: u64,
}

impl SlowTurns {
    /// Counts a turn that has just ended, and tells `admission` when the core becomes overloaded or recovers.
    pub(crate) fn record(&mut self, admission: &Admission, core: usize, began_ms: u64, now_ms: u64) {
        let slow_ms =
            Some(now_ms - began_ms).filter(|&ms| ms > admission.limits.slow_turn_ms.get().into()).unwrap_or(0);
        let calm_ms = now_ms - std::mem::replace(&mut self.last_turn_ms, now_ms) - slow_ms;
        let was_overloaded = self.behind_ms > OVERLOADED_MS;
        self.behind_ms = (self.behind_ms.saturating_sub(calm_ms) + slow_ms.min(MAX_TURN_MS)).min(MAX_BEHIND_MS);
        if was_overloaded != (self.behind_ms > OVERLOADED_MS) {
            admission.overloaded[core].store(!was_overloaded, Relaxed);
        }
    }
}
