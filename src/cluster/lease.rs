use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

const OVER: u64 = 0;

/// A node's right to serve, on its own monotonic clock.
///
/// It counts from before the database was asked, so it ends before the database would give the node's slots away.
/// Once any thread has found it over, it stays over.
pub(crate) struct Lease {
    began: Instant,
    until_ms: AtomicU64,
}

impl Lease {
    /// How long the database keeps a node that it does not hear from.
    pub(crate) const GRANTED: Duration = Duration::from_secs(6);
    /// The rest allows for clocks that run at different speeds.
    const TRUSTED: Duration = Duration::from_millis(5_500);

    pub(crate) fn new(asked: Instant) -> Self {
        Self { began: asked, until_ms: (Self::TRUSTED.as_millis() as u64).into() }
    }

    /// `None` once it is over.
    pub(crate) fn left(&self) -> Option<Duration> {
        let now_ms = self.ms_at(Instant::now());
        let until_ms = self.until_ms.try_update(SeqCst, SeqCst, |until_ms| (until_ms <= now_ms).then_some(OVER));
        until_ms.err().map(|until_ms| Duration::from_millis(until_ms - now_ms))
    }

    pub(crate) fn holds(&self) -> bool {
        self.left().is_some()
    }

    /// The database has granted a renewal that was `asked` for then. Returns false if the answer came too late.
    pub(crate) fn extend(&self, asked: Instant) -> bool {
        let (now_ms, new_ms) = (self.ms_at(Instant::now()), self.ms_at(asked + Self::TRUSTED));
        self.until_ms.try_update(SeqCst, SeqCst, |until_ms| (until_ms > now_ms).then_some(new_ms)).is_ok()
    }

    pub(crate) fn end(&self) {
        self.until_ms.store(OVER, SeqCst);
    }

    fn ms_at(&self, instant: Instant) -> u64 {
        instant.duration_since(self.began).as_millis() as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_from_the_request() {
        let lease = Lease::new(Instant::now() - Duration::from_secs(1));
        assert!(lease.left().unwrap() <= Lease::TRUSTED - Duration::from_secs(1));
        assert!(lease.extend(Instant::now() + Duration::from_secs(60)));
        assert!(lease.left().unwrap() > Lease::GRANTED);
    }

    #[test]
    fn a_late_renewal_revives_nothing() {
        let (lapsed, ended) = (Lease::new(Instant::now() - Lease::TRUSTED), Lease::new(Instant::now()));
        ended.end();
        for lease in [lapsed, ended] {
            assert!(!lease.extend(Instant::now()));
            assert!(!lease.holds());
        }
    }
}
