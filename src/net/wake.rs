//! How a core sleeps: in its ring when quiet, in short naps when busy.
//!
//! The ring defers its work (`DEFER_TASKRUN`), so packets do not disturb a nap, and a busy core takes many for each
//! wake-up. Only a thread that sleeps in such a ring hears of its work promptly: through the ring's descriptor or a
//! registered eventfd, as glommio would have to, the news can come more than 10 ms late.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use rustix::event::{EventfdFlags, eventfd};

use super::ring::{Ring, Wait};

/// Ends a core's [`Net::wait`](super::Net::wait) from any thread. If the core is not waiting, it ends the next wait.
#[derive(Clone, Debug)]
pub struct Doorbell(Arc<OwnedFd>);

impl Doorbell {
    pub fn new() -> io::Result<Self> {
        Ok(Self(Arc::new(eventfd(0, EventfdFlags::CLOEXEC)?)))
    }

    pub fn ring(&self) {
        // Adding to an open eventfd cannot fail short of 2^64 unheard rings.
        let _ = rustix::io::write(&*self.0, &1u64.to_ne_bytes());
    }

    pub(super) fn listen(&self, ring: &mut Ring) {
        ring.start(Wait::Doorbell, &self.0);
    }
}

/// How long a busy core lets input gather. A wake-up costs several times what a message does.
pub const NAP: Duration = Duration::from_millis(1);

/// Tells busy from quiet with a leaky bucket of receives.
#[derive(Default)]
pub struct Pace {
    level: u64,
    leaked_ms: u64,
    napped: bool,
}

impl Pace {
    const LEAK_PER_MS: u64 = 2;
    const BUSY: u64 = 32;

    pub fn record(&mut self, receives: u64, now_ms: u64) {
        let leak = now_ms.saturating_sub(self.leaked_ms).saturating_mul(Self::LEAK_PER_MS);
        self.leaked_ms = now_ms;
        self.level = (self.level.saturating_sub(leak) + receives).min(2 * Self::BUSY);
        // One client that waits for each answer looks busy, but napping gathers nothing and only holds it up.
        if std::mem::take(&mut self.napped) && receives < 2 {
            self.level /= 2;
        }
    }

    pub fn record_full_nap(&mut self) {
        self.napped = true;
    }

    pub fn is_busy(&self) -> bool {
        self.level >= Self::BUSY
    }
}
