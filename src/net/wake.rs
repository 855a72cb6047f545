//! How a core sleeps: in its driver when quiet, and in short naps when busy.
//!
//! Packets do not end a nap, so a busy core takes many of them for each wake-up. That holds for io_uring too, since the
//! ring defers its work (`DEFER_TASKRUN`). Only a thread that sleeps in such a ring learns of its work promptly.
//! Through the ring's descriptor or a registered eventfd, as glommio would wait, it can take over 10 ms.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::sync::Arc;
use std::time::Duration;

use rustix::event::{EventfdFlags, eventfd};

/// Ends a core's [`Net::wait`](super::Net::wait) from any thread. If the core is not waiting, it ends the next wait.
#[derive(Clone, Debug)]
pub struct Waker(Arc<OwnedFd>);

impl Waker {
    /// It takes one file descriptor, an eventfd.
    pub fn new() -> io::Result<Self> {
        Ok(Self(Arc::new(eventfd(0, EventfdFlags::CLOEXEC)?)))
    }

    /// It never blocks.
    pub fn wake(&self) {
        // Adding to an open eventfd cannot fail before its count reaches 2^64.
        let _ = rustix::io::write(&*self.0, &1u64.to_ne_bytes());
    }
}

impl AsRawFd for Waker {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}

/// How long a busy core lets input gather.
pub(crate) const NAP: Duration = Duration::from_millis(1);

/// Tells busy from quiet by how often input wakes the core, since wake-ups are all that a nap saves. Input that comes
/// in bursts anyway is answered at once.
#[derive(Default)]
pub(crate) struct Load {
    /// Recent wake-ups by input. It falls by `QUIET_WAKES_PER_MS`, and did so last at `leaked_ms`.
    level: u64,
    leaked_ms: u64,
    /// When they are used up, the core sleeps as if quiet, to see whether it still is busy.
    naps_left: u32,
    /// How often the input of this sleep has come from another socket than the last. One client that waits for each
    /// answer can wake a core very often, but a nap would gather nothing and only hold it up.
    senders: u32,
    last_sender: u32,
}

impl Load {
    const QUIET_WAKES_PER_MS: u64 = 3;
    const BUSY_LEVEL: u64 = 32;
    const NAPS: u32 = 256;

    pub(crate) fn is_busy(&self) -> bool {
        self.naps_left > 0
    }

    pub(crate) fn begin_sleep(&mut self) {
        self.senders = 0;
    }

    pub(crate) fn note_input(&mut self, socket: u32) {
        self.senders = self.senders.saturating_add((std::mem::replace(&mut self.last_sender, socket) != socket).into());
    }

    pub(crate) fn end_sleep(&mut self, now_ms: u64) {
        let leak = now_ms.saturating_sub(self.leaked_ms).saturating_mul(Self::QUIET_WAKES_PER_MS);
        self.leaked_ms = now_ms;
        self.level = self.level.saturating_sub(leak) + u64::from(self.senders > 0);
        if self.level == Self::BUSY_LEVEL {
            (self.level, self.naps_left) = (0, Self::NAPS);
        }
    }

    pub(crate) fn end_nap(&mut self, length: Duration) {
        self.naps_left = if length == NAP && self.senders < 2 { 0 } else { self.naps_left - 1 };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays a second of input that comes `bursts` times a millisecond, and gives the milliseconds spent in naps.
    fn napped_ms(load: &mut Load, bursts: u32, burst_size: u32, clients: u32) -> usize {
        let mut sockets = (0..clients).cycle();
        let start_ms = load.leaked_ms + 1;
        let napped = (start_ms..start_ms + 1_000).filter(|&now_ms| {
            let mut sleep = |load: &mut Load, messages| {
                load.begin_sleep();
                sockets.by_ref().take(messages as usize).for_each(|socket| load.note_input(socket));
            };
            for _ in 0..bursts.max(1) {
                if load.is_busy() {
                    sleep(load, bursts * burst_size);
                    load.end_nap(NAP);
                    return true;
                }
                sleep(load, burst_size);
                load.end_sleep(now_ms);
            }
            false
        });
        napped.count()
    }

    #[test]
    fn only_frequent_wake_ups_by_many_count_as_busy() {
        assert_eq!(napped_ms(&mut Load::default(), 3, 1, 100), 0);
        assert_eq!(napped_ms(&mut Load::default(), 1, 50, 100), 0);
        assert_eq!(napped_ms(&mut Load::default(), 50, 1, 1), 0);
        assert!(napped_ms(&mut Load::default(), 10, 1, 100) > 950);
    }

    #[test]
    fn napping_ends_when_it_no_longer_pays() {
        for (burst_size, at_most_ms) in [(1, 1), (50, Load::NAPS as usize)] {
            let mut load = Load::default();
            napped_ms(&mut load, 10, 1, 100);
            assert!((1..=at_most_ms).contains(&napped_ms(&mut load, 1, burst_size, 100)));
        }
    }
}
