//! Whether a connection still works in both directions.

use serde::{Deserialize, Serialize};

use super::config::Timing;
use super::wire::Close;

#[derive(Serialize, Deserialize)]
pub(crate) struct Liveness {
    last_frame_ms: u64,
    last_valid_ms: u64,
    last_tick_ms: u64,
    /// Something other than a Pong frame came since the last tick.
    spoke: bool,
    /// When the unanswered probe left. That is also its nonce.
    probed_ms: Option<u64>,
}

pub(crate) enum LivenessCheck {
    Alive,
    Probe([u8; 8]),
    Dead(Close),
}

impl Liveness {
    pub(crate) fn new(now_ms: u64) -> Self {
        Self { last_frame_ms: now_ms, last_valid_ms: now_ms, last_tick_ms: now_ms, spoke: false, probed_ms: None }
    }

    /// Notes a frame other than a Pong.
    pub(crate) fn heard(&mut self, valid: bool, now_ms: u64) {
        self.last_frame_ms = now_ms;
        if valid {
            self.last_valid_ms = now_ms;
        }
        self.spoke = true;
        self.probed_ms = None;
    }

    pub(crate) fn heard_pong(&mut self, payload: &[u8], now_ms: u64) {
        (self.last_frame_ms, self.last_valid_ms) = (now_ms, now_ms);
        self.probed_ms.take_if(|probed_ms| payload == probed_ms.to_be_bytes());
    }

    /// Notes that the socket took a message. That settles the probe, which may only be waiting behind other frames.
    pub(crate) fn wrote(&mut self) {
        self.probed_ms = None;
    }

    fn limits(&self, timing: &Timing) -> impl Iterator<Item = (u64, Close)> {
        let after = |since_ms: u64, limit_ms: u64, close| (limit_ms > 0).then_some((since_ms + limit_ms, close));
        let probe = self.probed_ms.and_then(|ms| after(ms, timing.probe_timeout_ms, Close::ProbeUnanswered));
        let idle = after(self.last_frame_ms, timing.idle_ms, Close::IdleTimeout);
        let activity = after(self.last_valid_ms, timing.activity_ms, Close::ActivityTimeout);
        [probe, idle, activity].into_iter().flatten()
    }

    fn tick_ms(&self, timing: &Timing) -> Option<u64> {
        (timing.probe_interval_ms > 0).then_some(self.last_tick_ms + timing.probe_interval_ms)
    }

    pub(crate) fn deadline_ms(&self, timing: &Timing) -> Option<u64> {
        self.limits(timing).map(|(at_ms, _)| at_ms).chain(self.tick_ms(timing)).min()
    }

    pub(crate) fn check(&mut self, timing: &Timing, now_ms: u64) -> LivenessCheck {
        if let Some((_, close)) = self.limits(timing).find(|&(at_ms, _)| at_ms <= now_ms) {
            return LivenessCheck::Dead(close);
        }
        if self.tick_ms(timing).is_none_or(|at_ms| now_ms < at_ms) {
            return LivenessCheck::Alive;
        }
        self.last_tick_ms = now_ms;
        if std::mem::take(&mut self.spoke) || self.probed_ms.is_some() {
            return LivenessCheck::Alive;
        }
        self.probed_ms = Some(now_ms);
        LivenessCheck::Probe(now_ms.to_be_bytes())
    }
}
