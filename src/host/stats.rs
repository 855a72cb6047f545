//! What a core counts. Counting takes no lock, and a tick allocates nothing; the admin thread asks for a copy.

use std::collections::VecDeque;

use hdrhistogram::Histogram;
use serde::Serialize;

use crate::room::Tally;
use crate::room::names::Address;

const MAX_TIMING_US: u64 = 60_000_000;
const MAX_RECENT_FAULTS: usize = 50;

#[derive(Clone, Default)]
pub(crate) struct Stats {
    /// In the order of [`Setup::games`](super::Setup::games).
    pub games: Vec<GameStats>,
    pub relay_in: Traffic,
    pub relay_out: Traffic,
    /// Connections turned away because another core's mailbox was full, or a room's inbox.
    pub full_mailboxes: u64,
    pub full_inboxes: u64,
    /// Messages to other owners that this core had to drop. Their senders repeat them.
    pub dropped_messages: u64,
    /// The newest is last.
    pub faults: VecDeque<RecentFault>,
    /// The faults that lost a timer, kept apart so that no other fault pushes them out. The newest is last.
    pub lost_timers: VecDeque<RecentFault>,
}

#[derive(Clone, Default)]
pub(crate) struct GameStats {
    pub tick_time: Timings,
    pub tick_lateness: Timings,
    pub save_time: Timings,
    pub saved_bytes: u64,
    /// Messages' payloads, before compression.
    pub bytes_out: u64,
    pub commands: Tally,
    pub faults: u64,
    pub lost_timers: u64,
}

#[derive(Clone, Serialize)]
pub(crate) struct RecentFault {
    #[serde(rename = "at")]
    pub last_ms: u64,
    pub room: String,
    pub hook: &'static str,
    pub message: String,
    pub count: u64,
}

impl Stats {
    pub(crate) fn new(games: usize) -> Self {
        Self { games: vec![GameStats::default(); games], ..Self::default() }
    }

    /// A fault that repeats keeps one entry, so that it does not push the others out.
    pub(crate) fn record_fault(&mut self, game: usize, room: &Address, hook: &'static str, message: &str, now_ms: u64) {
        self.games[game].faults += 1;
        let fault = RecentFault { last_ms: now_ms, room: room.to_string(), hook, message: message.into(), count: 1 };
        // A timer is not set again when its hook fails.
        if hook == "timer" && message.ends_with(" is lost") {
            self.games[game].lost_timers += 1;
            keep_recent(&mut self.lost_timers, fault.clone());
        }
        keep_recent(&mut self.faults, fault);
    }
}

fn keep_recent(faults: &mut VecDeque<RecentFault>, mut new: RecentFault) {
    let same = faults.iter().position(|old| old.room == new.room && old.hook == new.hook && old.message == new.message);
    new.count += same.and_then(|index| faults.remove(index)).map_or(0, |old| old.count);
    if faults.len() == MAX_RECENT_FAULTS {
        faults.pop_front();
    }
    faults.push_back(new);
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Traffic {
    pub messages: u64,
    pub bytes: u64,
}

impl Traffic {
    pub(crate) fn count(&mut self, size_bytes: usize) {
        self.messages += 1;
        self.bytes += size_bytes as u64;
    }
}

/// Durations from a microsecond to a minute, each to within 1%.
#[derive(Clone)]
pub(crate) struct Timings {
    pub histogram_us: Histogram<u64>,
    pub total_us: u64,
}

impl Default for Timings {
    fn default() -> Self {
        let histogram_us = Histogram::new_with_max(MAX_TIMING_US, 2).expect("the bounds are valid");
        Self { histogram_us, total_us: 0 }
    }
}

impl Timings {
    pub(crate) fn record(&mut self, duration_us: u64) {
        self.histogram_us.saturating_record(duration_us);
        self.total_us += duration_us;
    }
}
