//! The game data that one v3 recipient will never get, until a report has said so and later data has passed it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use uuid::Uuid;

use super::frame::{DataStream, Stamp};
use super::wire::{Gap, GapReason};

/// A client remembers at most this many reported ranges that later data has not yet passed.
const MAX_OPEN_RANGES: usize = 1024;

/// A stream, and the first sequence number of a range in it.
type Start = (DataStream, u64);

#[derive(Default)]
pub(crate) struct Gaps {
    unreported: BTreeMap<Start, Gap>,
    /// Ranges that have been reported, and that the client must still remember.
    unpassed: BTreeSet<Start>,
}

impl Gaps {
    /// Notes one omission, merged with its neighbours of the same reason.
    pub(crate) fn record(&mut self, &Stamp { stream, seq, .. }: &Stamp, reason: GapReason) {
        let mut gap = Gap { from_player: stream.sender, epoch: stream.epoch, from_seq: seq, to_seq: seq, reason };
        if let Some((_, before)) = self.unreported.range((stream, 0)..(stream, seq)).next_back()
            && (before.to_seq + 1, before.reason) == (seq, reason)
        {
            gap.from_seq = before.from_seq;
        }
        if let Some(after) = self.unreported.get(&(stream, seq + 1)).filter(|after| after.reason == reason) {
            gap.to_seq = after.to_seq;
            self.unreported.remove(&(stream, seq + 1));
        }
        self.unreported.insert((stream, gap.from_seq), gap);
    }

    /// Whether there are more ranges than a client remembers.
    pub(crate) fn overflowed(&self) -> bool {
        self.unreported.len() + self.unpassed.len() > MAX_OPEN_RANGES
    }

    pub(crate) fn has_unreported(&self) -> bool {
        !self.unreported.is_empty()
    }

    /// Whether this data would skip something that the recipient has not been told of.
    pub(crate) fn precede(&self, stamp: &Stamp) -> bool {
        self.has_unreported() && self.unreported.range(up_to(stamp.stream, stamp.seq)).next().is_some()
    }

    /// The ranges to report now: one sender's, or everyone's.
    pub(crate) fn take(&mut self, sender: Option<Uuid>) -> Vec<Gap> {
        let taken = self.unreported.extract_if(.., |_, gap| sender.is_none_or(|sender| gap.from_player == sender));
        let (starts, gaps): (Vec<_>, _) = taken.unzip();
        self.unpassed.extend(starts);
        gaps
    }

    /// Forgets the reported ranges up to `seq` of this stream, since the recipient has got that far.
    pub(crate) fn pass(&mut self, stream: DataStream, seq: u64) {
        if !self.unpassed.is_empty() {
            self.unpassed.extract_if(up_to(stream, seq), |_| true).for_each(drop);
        }
    }
}

/// The sender's earlier epochs, and this one as far as `seq`.
fn up_to(stream: DataStream, seq: u64) -> RangeInclusive<Start> {
    (DataStream { epoch: 0, ..stream }, 0)..=(stream, seq)
}
