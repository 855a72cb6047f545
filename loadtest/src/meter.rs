//! What bots count and time. Each generator thread has one meter, which the main thread reads.

use std::collections::BTreeMap;

use hdrhistogram::Histogram;
use serde::Serialize;

const MAX_REASONS: usize = 20;
const MAX_REASON_CHARS: usize = 200;

/// Durations in microseconds.
#[derive(Clone)]
pub struct Times(Histogram<u64>);

impl Default for Times {
    fn default() -> Self {
        Self(Histogram::new(3).expect("3 is a valid precision"))
    }
}

impl Times {
    pub fn record(&mut self, us: u64) {
        self.0.record(us).expect("the histogram grows");
    }

    pub fn count(&self) -> u64 {
        self.0.len()
    }

    pub fn percentile_ms(&self, percentile: f64) -> Option<f64> {
        (!self.0.is_empty()).then(|| self.0.value_at_percentile(percentile) as f64 / 1e3)
    }

    fn add(&mut self, other: &Self) {
        self.0.add(&other.0).expect("the histogram grows");
    }
}

/// How often each thing was said. The words may be the server's, so they are bounded and made safe to print.
#[derive(Clone, Default, Serialize)]
pub struct Reasons(BTreeMap<String, u64>);

impl Reasons {
    pub fn note(&mut self, reason: &str, times: u64) {
        let mut reason: String =
            reason.chars().take(MAX_REASON_CHARS).map(|char| if char.is_control() { ' ' } else { char }).collect();
        if self.0.len() >= MAX_REASONS && !self.0.contains_key(&reason) {
            reason = "other reasons".into();
        }
        *self.0.entry(reason).or_default() += times;
    }

    pub fn total(&self) -> u64 {
        self.0.values().sum()
    }

    pub fn commonest_first(&self) -> Vec<(&str, u64)> {
        let mut all: Vec<_> = self.0.iter().map(|(reason, &times)| (reason.as_str(), times)).collect();
        all.sort_by_key(|&(_, times)| std::cmp::Reverse(times));
        all
    }

    pub fn add(&mut self, other: &Self) {
        other.0.iter().for_each(|(reason, &times)| self.note(reason, times));
    }
}

#[derive(Clone, Copy)]
pub enum Count {
    /// Commands or relay messages sent.
    Sent,
    /// Acks or relay deliveries that came.
    Answered,
    /// Those that never did.
    Unanswered,
    /// Patches, whole views and relayed messages.
    Frames,
    /// WebSocket messages of any kind.
    MessagesIn,
    MessagesOut,
    BytesIn,
    BytesOut,
    /// Frames of the input stream, and the `pace` frames that corrected its timing.
    Inputs,
    Paces,
    Checked,
    Compared,
    Replaced,
    SentAway,
    SlowReadersDropped,
}

#[derive(Clone, Default)]
pub struct Tally {
    pub latency: Times,
    pub tick_jitter: Times,
    /// How late the generator's own timers ran.
    pub lag: Times,
    /// Commands that the game refused by its rules.
    pub refusals: Reasons,
    counts: [u64; Count::SlowReadersDropped as usize + 1],
}

impl Tally {
    pub fn count(&mut self, what: Count, more: u64) {
        self.counts[what as usize] += more;
    }

    pub fn get(&self, what: Count) -> u64 {
        self.counts[what as usize]
    }

    /// Of the commands whose answer was waited for, the share that the game's rules refused.
    pub fn refused_share(&self) -> f64 {
        let refused = self.refusals.total();
        refused as f64 / (refused + self.latency.count()).max(1) as f64
    }

    pub fn add(&mut self, other: &Self) {
        self.latency.add(&other.latency);
        self.tick_jitter.add(&other.tick_jitter);
        self.lag.add(&other.lag);
        self.refusals.add(&other.refusals);
        self.counts.iter_mut().zip(other.counts).for_each(|(sum, more)| *sum += more);
    }
}

/// What is kept from the first join on, whatever the phase.
#[derive(Clone, Default)]
pub struct Attendance {
    pub seated: usize,
    /// Seats whose first join has succeeded or failed.
    pub settled: usize,
    pub finds: Times,
    pub joins: Times,
    pub faults: Reasons,
}

impl Attendance {
    pub fn add(&mut self, other: &Self) {
        self.seated += other.seated;
        self.settled += other.settled;
        self.finds.add(&other.finds);
        self.joins.add(&other.joins);
        self.faults.add(&other.faults);
    }
}

#[derive(Default)]
pub struct Meter {
    /// Since the main thread last took it.
    pub recent: Tally,
    /// All that belongs to the measured window.
    pub measured: Tally,
    pub attendance: Attendance,
}
