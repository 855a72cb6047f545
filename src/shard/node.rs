use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant, SystemTime};

use ahash::AHashSet;

use super::door::{Door, Exposure};
use super::mail::Mailbox;
use super::pages::Pages;
use super::relay;
use super::workers::Workers;
use crate::cluster::Cluster;
use crate::placement::{self, Placement};
use crate::results::Courier;
use crate::room::Kind;
use crate::room::names::Address;
use crate::room::note::Note;
use crate::store::Store;
use crate::token::Tokens;

/// What all cores know: fixed at start-up, but for a few atomics.
pub struct Node {
    pub games: Vec<Kind>,
    pub pages: Pages,
    /// Rooms that are not loaded, because they once hung a core.
    pub set_aside: AHashSet<Address>,
    pub exposure: Exposure,
    pub door: Door,
    pub tls: Option<Arc<rustls::ServerConfig>>,
    /// Unset if the relay is off.
    pub relay: Option<relay::Shared>,
    pub tokens: Tokens,
    pub placement: Placement,
    pub mailboxes: Vec<Mailbox>,
    /// What each core is running.
    pub notes: Vec<Arc<Note>>,
    pub store: Store,
    /// Unset on a single server.
    pub cluster: Option<Arc<dyn Cluster>>,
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
        self.slot_named(room.game, &room.id)
    }

    pub fn slot_named(&self, game: &str, id: &str) -> u16 {
        self.placement.slot(&[game.as_bytes(), id.as_bytes()])
    }

    pub fn core_of(&self, slot: u16) -> usize {
        placement::core_of(slot, self.mailboxes.len())
    }

    /// Why newcomers should go elsewhere, if they should.
    pub fn unready(&self) -> Option<&'static str> {
        self.is_draining().then_some("the server is shutting down").or_else(|| self.unable())
    }

    /// Why an upgrade is refused. One that comes during a shutdown is not: it is closed with a code to retry on.
    pub fn unable(&self) -> Option<&'static str> {
        let why =
            if self.cluster.is_some() { "this node has no lease from the database" } else { "the store cannot write" };
        (!self.store.is_healthy()).then_some(why)
    }

    pub fn is_draining(&self) -> bool {
        self.draining.load(Ordering::Relaxed)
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

    pub fn now_us(&self) -> u64 {
        self.boot_ms * 1_000 + self.started.elapsed().as_micros() as u64
    }

    pub fn until(&self, due_ms: u64) -> Duration {
        Duration::from_millis(due_ms.saturating_sub(self.boot_ms)).saturating_sub(self.started.elapsed())
    }
}

/// The time as other machines have it, for tokens.
pub fn wall_time() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
