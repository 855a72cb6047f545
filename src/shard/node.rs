use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant, SystemTime};

use super::mail::Mailbox;
use super::pages::Pages;
use super::relay;
use super::workers::Workers;
use crate::placement::{self, Placement};
use crate::results::Courier;
use crate::room::Kind;
use crate::room::names::Address;
use crate::store::Store;
use crate::token::Tokens;

/// What all cores know: fixed at start-up, but for a few atomics.
pub struct Node {
    pub games: Vec<Kind>,
    pub pages: Pages,
    pub guests: bool,
    /// Unset if the relay is off.
    pub relay: Option<relay::Shared>,
    pub tokens: Tokens,
    pub placement: Placement,
    pub mailboxes: Vec<Mailbox>,
    pub store: Store,
    pub courier: Courier,
    pub workers: Workers,
    pub clock: Clock,
    pub running_cores: AtomicUsize,
    pub draining: AtomicBool,
}

impl Node {
    pub fn game(&self, name: &str) -> Option<Kind> {
        self.games.iter().find(|kind| kind.name == name).copied()
    }

    pub fn slot_of(&self, room: &Address) -> u16 {
        self.placement.slot(&[room.game.as_bytes(), room.id.as_bytes()])
    }

    pub fn core_of(&self, slot: u16) -> usize {
        placement::core_of(slot, self.mailboxes.len())
    }

    /// Why newcomers cannot be served, if they cannot.
    pub fn unready(&self) -> Option<&'static str> {
        if self.draining.load(Ordering::Relaxed) {
            Some("the server is shutting down")
        } else if !self.store.is_healthy() {
            Some("the store cannot write")
        } else {
            None
        }
    }
}

/// Unix time that never steps: the wall clock at start-up, plus the time since.
#[derive(Clone, Copy)]
pub struct Clock {
    started: Instant,
    pub boot_ms: u64,
}

impl Clock {
    pub fn start() -> Self {
        Self { started: Instant::now(), boot_ms: wall_time().as_millis() as u64 }
    }

    pub fn now_ms(&self) -> u64 {
        self.boot_ms + self.started.elapsed().as_millis() as u64
    }

    pub fn until(&self, due_ms: u64) -> Duration {
        Duration::from_millis(due_ms.saturating_sub(self.boot_ms)).saturating_sub(self.started.elapsed())
    }
}

/// The time as other machines have it, for tokens.
pub fn wall_time() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
