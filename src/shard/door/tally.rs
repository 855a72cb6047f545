//! What one address, or the whole server, is using. Any core may count, with no lock.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

const NS_PER_MS: u64 = 1_000_000;

#[derive(Default)]
pub struct Tally {
    held: [AtomicU32; 3],
    pub requests: Rate,
    pub guests: Rate,
    pub new_rooms: Rate,
    pub stored: Rate,
}

#[derive(Clone, Copy)]
pub enum Held {
    /// A socket that is not a WebSocket, whether its request is to come or has been answered.
    Handshake,
    Connection,
    Room,
}

impl Tally {
    pub fn count(&self, held: Held) -> u32 {
        self.held[held as usize].load(Relaxed)
    }
}

/// One of what a tally counts, until it is dropped.
pub struct Place {
    tally: Arc<Tally>,
    held: Held,
}

impl Place {
    pub fn take(tally: &Arc<Tally>, held: Held) -> Self {
        tally.held[held as usize].fetch_add(1, Relaxed);
        Self { tally: tally.clone(), held }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.tally.held[self.held as usize].fetch_sub(1, Relaxed);
    }
}

/// So many in a window of time. All of them may come at once.
#[derive(Clone, Copy)]
pub struct Allowance {
    amount: u64,
    window_ns: u64,
}

impl Allowance {
    pub fn per_minute(amount: NonZeroU32) -> Self {
        Self { amount: amount.get().into(), window_ns: 60_000 * NS_PER_MS }
    }

    pub fn per_hour(amount: NonZeroU32) -> Self {
        Self { amount: amount.get().into(), window_ns: 3_600_000 * NS_PER_MS }
    }

    pub fn megabytes_per_day(megabytes: NonZeroU32) -> Self {
        Self { amount: u64::from(megabytes.get()) << 20, window_ns: 86_400_000 * NS_PER_MS }
    }

    fn worth_ns(self, amount: u64) -> u64 {
        (u128::from(amount) * u128::from(self.window_ns) / u128::from(self.amount)).try_into().unwrap_or(u64::MAX)
    }
}

/// A leaky bucket, kept as the time at which it will be empty.
#[derive(Default)]
pub struct Rate(AtomicU64);

impl Rate {
    pub fn has_room(&self, allowance: Allowance, now_ms: u64) -> bool {
        self.level_ns(now_ms) <= allowance.window_ns - allowance.worth_ns(1)
    }

    /// Whether its debt is a whole allowance more.
    pub fn is_overdrawn(&self, allowance: Allowance, now_ms: u64) -> bool {
        self.level_ns(now_ms) > 2 * allowance.window_ns
    }

    fn level_ns(&self, now_ms: u64) -> u64 {
        self.0.load(Relaxed).saturating_sub(now_ms * NS_PER_MS)
    }

    /// It may run into debt, of two allowances at most.
    pub fn charge(&self, amount: u64, allowance: Allowance, now_ms: u64) {
        let later = |empty_ns: u64| empty_ns.max(now_ms * NS_PER_MS).saturating_add(allowance.worth_ns(amount));
        let latest_ns = now_ms * NS_PER_MS + 3 * allowance.window_ns;
        self.0.update(Relaxed, Relaxed, |empty_ns| later(empty_ns).min(latest_ns));
    }

    /// Charges one, if there is room for it.
    pub fn spend(&self, allowance: Allowance, now_ms: u64) -> bool {
        let has_room = self.has_room(allowance, now_ms);
        if has_room {
            self.charge(1, allowance, now_ms);
        }
        has_room
    }
}
