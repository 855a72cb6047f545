//! What the whole server, or one address, game or app, is using. Any core may count, with no lock.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

const NS_PER_MS: u64 = 1_000_000;

#[derive(Default)]
pub(super) struct Tally {
    counts: [AtomicU32; 6],
    pub requests: Rate,
    pub guests: Rate,
    pub new_rooms: Rate,
    pub reservations: Rate,
    pub wrong_codes: Rate,
    pub stored: Rate,
    pub app_handshakes: Rate,
}

/// Something of which there may be only so many at a time.
#[derive(Clone, Copy)]
pub(super) enum Counted {
    /// A socket that is neither a WebSocket nor a download, whether its request is to come or has been answered.
    Handshake,
    Connection,
    Download,
    /// An authoritative room in memory.
    Room,
    RelayConnection,
    Lobby,
}

impl Tally {
    pub(crate) fn count(&self, counted: Counted) -> u32 {
        self.counts[counted as usize].load(Relaxed)
    }
}

/// Keeps a socket, a room or a lobby counted until it is dropped.
pub struct Permit {
    counted: Counted,
    tallies: [Option<Arc<Tally>>; 3],
}

impl Permit {
    pub(super) fn new(counted: Counted) -> Self {
        Self { counted, tallies: Default::default() }
    }

    /// Counts it in `tally` too, if there is one. Returns false if that has reached `limit`.
    pub(super) fn try_count(&mut self, tally: Option<&Arc<Tally>>, limit: u32) -> bool {
        let Some(tally) = tally else { return true };
        let count = &tally.counts[self.counted as usize];
        let counted = count.try_update(Relaxed, Relaxed, |count| (count < limit).then(|| count + 1)).is_ok();
        if counted {
            self.tallies[self.tallies()] = Some(tally.clone());
        }
        counted
    }

    pub(super) fn count(&mut self, tally: Option<&Arc<Tally>>) {
        self.try_count(tally, u32::MAX);
    }

    /// How many tallies count it.
    pub(super) fn tallies(&self) -> usize {
        self.tallies.iter().flatten().count()
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        for tally in self.tallies.iter().flatten() {
            tally.counts[self.counted as usize].fetch_sub(1, Relaxed);
        }
    }
}

/// So many in a window of time. All of them may come at once.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    amount: u64,
    window_ns: u64,
}

impl Allowance {
    pub(crate) fn per_minute(amount: NonZeroU32) -> Self {
        Self { amount: amount.get().into(), window_ns: 60_000 * NS_PER_MS }
    }

    pub(crate) fn per_hour(amount: NonZeroU32) -> Self {
        Self { amount: amount.get().into(), window_ns: 3_600_000 * NS_PER_MS }
    }

    pub(crate) fn megabytes_per_day(megabytes: NonZeroU32) -> Self {
        Self { amount: u64::from(megabytes.get()) << 20, window_ns: 86_400_000 * NS_PER_MS }
    }

    fn worth_ns(self, amount: u64) -> u64 {
        (u128::from(amount) * u128::from(self.window_ns) / u128::from(self.amount)).try_into().unwrap_or(u64::MAX)
    }
}

/// A leaky bucket, kept as the time at which it will be empty.
#[derive(Default)]
pub(super) struct Rate(AtomicU64);

impl Rate {
    pub(crate) fn has_capacity(&self, allowance: Allowance, now_ms: u64) -> bool {
        self.level_ns(now_ms) <= allowance.window_ns - allowance.worth_ns(1)
    }

    /// Whether more than two allowances are used.
    pub(crate) fn is_overdrawn(&self, allowance: Allowance, now_ms: u64) -> bool {
        self.level_ns(now_ms) > 2 * allowance.window_ns
    }

    fn level_ns(&self, now_ms: u64) -> u64 {
        self.0.load(Relaxed).saturating_sub(now_ms * NS_PER_MS)
    }

    /// It may pass the allowance, but counts no more than three. So an address that passes its daily quota is refused for
    /// two days at most.
    pub(crate) fn charge(&self, amount: u64, allowance: Allowance, now_ms: u64) {
        let later = |empty_ns: u64| empty_ns.max(now_ms * NS_PER_MS).saturating_add(allowance.worth_ns(amount));
        let latest_ns = now_ms * NS_PER_MS + 3 * allowance.window_ns;
        self.0.update(Relaxed, Relaxed, |empty_ns| later(empty_ns).min(latest_ns));
    }

    /// Charges one, if the allowance has space for it.
    pub(crate) fn spend(&self, allowance: Allowance, now_ms: u64) -> bool {
        let has_capacity = self.has_capacity(allowance, now_ms);
        if has_capacity {
            self.charge(1, allowance, now_ms);
        }
        has_capacity
    }
}
