//! One connection's delivery queues. The connection pulls from them only while its socket keeps up, so whatever is
//! still here can be overtaken, superseded or dropped.
//!
//! A message that must not be lost is always taken, even by a full queue. That queue is then *over* its limit, and
//! whoever caused the message is not read until it is back within it: at most one message a sender is in excess.

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::config::{Limits, Timing};
use super::frame::{DataStream, Frame, FrameKind, Stamp};
use super::gaps::Gaps;
use super::queue::Queue;
use super::wire::{Class, GapReason, Notice, PerClass, Version};

const MAX_RANGES_PER_REPORT: usize = 256;
/// Upper bounds on a report's text, which must keep to the outbound limit like any message.
const REPORT_BYTES: usize = 640;
const RANGE_BYTES: usize = 192;
/// Omissions that no data reveals are reported this often, so that they merge in between.
const REPORT_INTERVAL_MS: u64 = 1000;
/// A client follows 16 unfinished epochs of one sender, the live one among them.
const MAX_ENDED_EPOCHS: usize = 15;

/// Counts for the life of the connection, across rooms and cores.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Totals {
    /// The counters of `DeliveryReport`. A loss is counted when it is reported.
    pub per_class: PerClass,
    pub delivered: u64,
    pub lost: u64,
    pub backpressure_events: u64,
}

/// What became of a push.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pushed {
    Taken,
    /// The frame is queued, over the limit. Hold its sender back until [`Outbox::is_over`] is false.
    Over,
    /// The recipient has missed more than it can be told. Close it.
    TooFarBehind,
}

pub(crate) struct Outbox {
    pub version: Version,
    pub totals: Totals,
    /// The queue that is written first. On v2 it is the only one, so nothing overtakes and nothing is lost.
    control: Queue,
    data: Queue,
    gaps: Gaps,
    next_report_ms: u64,
    over_since_ms: Option<u64>,
    /// The last pull, or the push that ended an empty spell.
    progress_ms: u64,
}

impl Outbox {
    pub(crate) fn new(version: Version, totals: Totals) -> Self {
        let (control, data, gaps) = Default::default();
        Self { version, totals, control, data, gaps, next_report_ms: 0, over_since_ms: None, progress_ms: 0 }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.control.is_empty() && self.data.is_empty()
    }

    pub(crate) fn size_bytes(&self) -> usize {
        self.control.size_bytes() + self.data.size_bytes()
    }

    pub(crate) fn is_over(&self) -> bool {
        self.over_since_ms.is_some()
    }

    /// Whether the recipient's own departure is still queued. While it is, nothing of another room may be pushed.
    pub(crate) fn has_barrier(&self) -> bool {
        self.data.back().is_some_and(|frame| matches!(frame.kind, FrameKind::Barrier))
    }

    pub(crate) fn push(&mut self, frame: Rc<Frame>, limits: &Limits) -> Pushed {
        let now_ms = frame.made_ms;
        if self.is_empty() {
            self.progress_ms = now_ms;
        }
        let over = if self.version == Version::V2 || matches!(frame.kind, FrameKind::Control) {
            self.control.push(frame);
            self.control_is_over(limits)
        } else if let Some(&stamp) = frame.lossy() {
            self.push_lossy(frame, &stamp, limits);
            return self.outcome();
        } else {
            self.data.push(frame);
            self.data.exceeds(limits.data_queue_messages, limits.queue_bytes)
        };
        if !over {
            return Pushed::Taken;
        }
        self.over_since_ms.get_or_insert(now_ms);
        self.totals.backpressure_events += 1;
        Pushed::Over
    }

    fn control_is_over(&self, limits: &Limits) -> bool {
        let v2 = self.version == Version::V2;
        let messages = if v2 { limits.data_queue_messages } else { limits.control_queue_messages };
        self.control.exceeds(messages, limits.queue_bytes)
    }

    fn push_lossy(&mut self, frame: Rc<Frame>, stamp: &Stamp, limits: &Limits) {
        let latest = stamp.class == Some(Class::Latest);
        let replaced = latest.then(|| self.data.take_latest(stamp)).flatten();
        replaced.iter().for_each(|old| self.omit(old, GapReason::LatestSuperseded));
        let messages = if replaced.is_some() { usize::MAX } else { limits.data_queue_messages - 1 };
        let bytes = limits.queue_bytes.saturating_sub(frame.bytes.len());
        while self.data.exceeds(messages, bytes) {
            let Some(oldest) = self.data.take_volatile() else {
                return self
                    .omit(stamp, if latest { GapReason::LatestDroppedFull } else { GapReason::VolatileDropped });
            };
            self.omit(&oldest, GapReason::VolatileDropped);
        }
        self.data.push(frame);
    }

    fn omit(&mut self, stamp: &Stamp, reason: GapReason) {
        self.totals.lost += 1;
        self.gaps.record(stamp, reason);
    }

    fn outcome(&self) -> Pushed {
        if self.gaps.overflowed() { Pushed::TooFarBehind } else { Pushed::Taken }
    }

    /// Omits data that the recipient cannot read. With `at_once`, its report precedes the next control message.
    pub(crate) fn skip_unreadable(&mut self, stamp: &Stamp, at_once: bool, limits: &Limits, now_ms: u64) -> Pushed {
        if self.version == Version::V2 {
            return Pushed::Taken;
        }
        self.omit(stamp, GapReason::UnsupportedFormat);
        let outcome = self.outcome();
        if at_once && outcome == Pushed::Taken {
            if self.is_empty() {
                self.progress_ms = now_ms;
            }
            self.report(Some(stamp.stream.sender), limits, now_ms);
        }
        outcome
    }

    /// Marks the end of a sender's data. Call it right after pushing the sender's `PlayerLeft`.
    pub(crate) fn end_stream(&mut self, stream: DataStream, now_ms: u64) -> Pushed {
        if self.version == Version::V2 {
            return Pushed::Taken;
        }
        self.data.push(Rc::new(Frame {
            bytes: Vec::new(),
            binary: false,
            kind: FrameKind::End(stream),
            made_ms: now_ms,
        }));
        let is_end = |frame: &&Rc<Frame>| matches!(frame.kind, FrameKind::End(ended) if ended.sender == stream.sender);
        if self.data.iter().filter(is_end).count() > MAX_ENDED_EPOCHS { Pushed::TooFarBehind } else { Pushed::Taken }
    }

    /// The next frame to write.
    pub(crate) fn pull(&mut self, limits: &Limits, now_ms: u64) -> Option<Rc<Frame>> {
        if self.report_due_ms().is_some_and(|due_ms| due_ms <= now_ms) {
            self.next_report_ms = now_ms + REPORT_INTERVAL_MS;
            self.report(None, limits, now_ms);
        }
        let frame = self.next_frame(limits, now_ms)?;
        self.progress_ms = now_ms;
        if let FrameKind::Data(stamp) = &frame.kind {
            self.totals.delivered += 1;
            let counts = &mut self.totals.per_class;
            match stamp.class {
                None | Some(Class::Reliable) => counts.reliable.delivered += 1,
                Some(Class::Latest) => counts.latest.delivered += 1,
                Some(Class::Volatile) => counts.volatile.delivered += 1,
            }
        }
        if self.is_over()
            && !self.control_is_over(limits)
            && !self.data.exceeds(limits.data_queue_messages, limits.queue_bytes)
        {
            self.over_since_ms = None;
        }
        Some(frame)
    }

    fn next_frame(&mut self, limits: &Limits, now_ms: u64) -> Option<Rc<Frame>> {
        while self.control.is_empty() {
            match self.data.front()?.kind {
                FrameKind::Data(stamp) if self.gaps.precede(&stamp) => {
                    self.report(Some(stamp.stream.sender), limits, now_ms)
                }
                FrameKind::Data(stamp) => {
                    self.gaps.pass(stamp.stream, stamp.seq);
                    return self.data.pop();
                }
                FrameKind::End(stream) => {
                    self.report(Some(stream.sender), limits, now_ms);
                    self.gaps.pass(stream, u64::MAX);
                    self.data.pop();
                }
                FrameKind::Barrier if self.gaps.has_unreported() => self.report(None, limits, now_ms),
                FrameKind::Barrier | FrameKind::Control => {
                    self.gaps = Gaps::default();
                    return self.data.pop();
                }
            }
        }
        self.control.pop()
    }

    fn report(&mut self, sender: Option<Uuid>, limits: &Limits, now_ms: u64) {
        let ranges = ((limits.outbound_message_bytes - REPORT_BYTES) / RANGE_BYTES).min(MAX_RANGES_PER_REPORT);
        for gaps in self.gaps.take(sender).chunks(ranges) {
            let counts = &mut self.totals.per_class;
            for gap in gaps {
                *match gap.reason {
                    GapReason::LatestSuperseded => &mut counts.latest.superseded,
                    GapReason::LatestDroppedFull => &mut counts.latest.dropped_full,
                    GapReason::VolatileDropped => &mut counts.volatile.dropped,
                    GapReason::UnsupportedFormat => &mut counts.reliable.unsupported_format,
                } += gap.to_seq - gap.from_seq + 1;
            }
            let report = Notice::DeliveryReport { per_class: *counts, gaps: gaps.to_vec() };
            self.control.push(Frame::control(&report, now_ms));
        }
    }

    /// When a pull yields a report even if nothing is queued.
    pub(crate) fn report_due_ms(&self) -> Option<u64> {
        self.gaps.has_unreported().then_some(self.next_report_ms)
    }

    /// When a queue that is over its limit has been so for too long.
    pub(crate) fn over_deadline_ms(&self, timing: &Timing) -> Option<u64> {
        self.over_since_ms.map(|since_ms| since_ms + timing.full_queue_ms)
    }

    /// When the recipient is too slow, unless it reads on.
    pub(crate) fn slow_deadline_ms(&self, timing: &Timing) -> Option<u64> {
        let oldest = [self.control.front(), self.data.iter().find(|frame| frame.lossy().is_none())];
        let stalled_ms = (!self.is_empty()).then_some(self.progress_ms);
        let waiting_ms = oldest.into_iter().flatten().map(|frame| frame.made_ms).chain(stalled_ms);
        waiting_ms.map(|since_ms| since_ms + timing.queue_age_ms).chain(self.over_deadline_ms(timing)).min()
    }
}
