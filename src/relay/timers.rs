//! A core's deadlines. A timer may fire early: whoever it wakes checks what is due, and arms it again.

use std::collections::BTreeSet;

use uuid::Uuid;

use crate::ConnId;

/// The time of a timer that is not armed.
pub(crate) const NEVER: u64 = u64::MAX;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Timer {
    Peer(ConnId),
    Lobby(Uuid),
    Drain,
}

#[derive(Default)]
pub(crate) struct Timers(BTreeSet<(u64, Timer)>);

impl Timers {
    /// Has `timer` fire by `at_ms`. Its owner keeps `armed_ms`, and sets it to `NEVER` when it fires.
    pub(crate) fn arm(&mut self, timer: Timer, armed_ms: &mut u64, at_ms: u64) {
        if at_ms < *armed_ms {
            self.disarm(timer, *armed_ms);
            self.0.insert((at_ms, timer));
            *armed_ms = at_ms;
        }
    }

    pub(crate) fn disarm(&mut self, timer: Timer, armed_ms: u64) {
        self.0.remove(&(armed_ms, timer));
    }

    pub(crate) fn next_ms(&self) -> Option<u64> {
        self.0.first().map(|&(at_ms, _)| at_ms)
    }

    pub(crate) fn pop_due(&mut self, now_ms: u64) -> Option<Timer> {
        self.next_ms().filter(|&at_ms| at_ms <= now_ms)?;
        self.0.pop_first().map(|(_, timer)| timer)
    }
}
