use ahash::AHashMap;

/// Each player's token bucket. It outlives the seat, so that leaving and joining does not refill it.
pub(super) struct Budgets {
    per_second: u64,
    /// When each bucket is full again, in thousandths of a token since the epoch. Full buckets may be missing.
    full_at: AHashMap<String, u64>,
    sweep_above: usize,
}

const TOKEN: u64 = 1_000;

impl Budgets {
    pub(crate) fn new(per_second: u32) -> Self {
        Self { per_second: per_second.min(1_000_000).into(), full_at: AHashMap::new(), sweep_above: 0 }
    }

    /// Takes one token, if there is one.
    pub(crate) fn spend(&mut self, player: &str, now_ms: u64) -> bool {
        let now = now_ms * self.per_second;
        let Some(full_at) = self.full_at.get_mut(player) else {
            self.sweep(now);
            self.full_at.insert(player.to_owned(), now + TOKEN);
            return true;
        };
        let after = now.max(*full_at) + TOKEN;
        let allowed = after - now <= self.per_second * TOKEN;
        if allowed {
            *full_at = after;
        }
        allowed
    }

    /// Takes a fifth of the bucket, for a command that had to be undone.
    pub(crate) fn fine(&mut self, player: &str) {
        if let Some(full_at) = self.full_at.get_mut(player) {
            *full_at += self.per_second * TOKEN / 5;
        }
    }

    fn sweep(&mut self, now: u64) {
        if self.full_at.len() > self.sweep_above {
            self.sweep_above = 2 * self.full_at.len();
            self.full_at.retain(|_, full_at| *full_at > now);
            self.sweep_above = self.sweep_above.min(2 * self.full_at.len() + 1_024);
        }
    }
}
