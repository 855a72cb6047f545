//! What the threads of one server have in common.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant, SystemTime};

use super::mail::{Mail, Mailbox};
use super::workers::Workers;
use crate::cluster::Cluster;
use crate::front::{Front, Health};
use crate::host::Setup;
use crate::results::ResultSender;
use crate::room::GameKind;
use crate::room::watchdog::Activity;
use crate::store::Store;

/// It is fixed at start-up, but for a few atomics.
pub(crate) struct Node {
    pub setup: Arc<Setup>,
    pub front: Front,
    pub tls: Option<Arc<rustls::ServerConfig>>,
    pub mailboxes: Vec<Mailbox>,
    /// What each core is running.
    pub activities: Vec<Arc<Activity>>,
    pub store: Store,
    /// Unset on a single server.
    pub cluster: Option<Arc<dyn Cluster>>,
    pub result_sender: ResultSender,
    pub workers: Workers,
    pub clock: Clock,
    pub running_cores: AtomicUsize,
    pub draining: AtomicBool,
}

impl Node {
    /// The mailbox of the core that has this slot.
    pub(crate) fn mailbox_of(&self, slot: u16) -> &Mailbox {
        &self.mailboxes[self.setup.core_of(slot)]
    }

    /// Gives games new rules, and adds those that are new. Each core then swaps the rules of its rooms between two ticks.
    pub(crate) fn replace_games(&self, new: Vec<GameKind>) {
        let mut games = Vec::clone(&self.setup.games.load());
        for kind in new {
            match games.iter_mut().find(|old| old.name == kind.name) {
                Some(old) => *old = kind,
                None => games.push(kind),
            }
        }
        self.setup.games.store(games.into());
        self.mailboxes.iter().for_each(|mailbox| mailbox.post(Mail::GamesReplaced));
    }

    /// An upgrade that comes during a shutdown is not refused, but closed with a code to retry on.
    pub(crate) fn health(&self) -> Health {
        let why =
            if self.cluster.is_some() { "this node has no lease from the database" } else { "the store cannot write" };
        let unable = (!self.store.is_healthy()).then_some(why);
        let stopping = self.draining.load(Ordering::Relaxed).then_some("the server is shutting down");
        let starting = self.running_cores.load(Ordering::Relaxed) < self.mailboxes.len();
        Health { unable, unready: stopping.or(unable).or(starting.then_some("the server is starting")) }
    }
}

/// Unix time that never steps: the wall clock at start-up, plus the time since.
#[derive(Clone, Copy)]
pub(crate) struct Clock {
    started: Instant,
    pub boot_ms: u64,
}

impl Clock {
    pub(crate) fn start() -> Self {
        Self { started: Instant::now(), boot_ms: wall_time().as_millis() as u64 }
    }

    pub(crate) fn now_ms(&self) -> u64 {
        self.boot_ms + self.started.elapsed().as_millis() as u64
    }

    pub(crate) fn now_us(&self) -> u64 {
        self.boot_ms * 1_000 + self.started.elapsed().as_micros() as u64
    }

    pub(crate) fn until(&self, due_ms: u64) -> Duration {
        Duration::from_millis(due_ms.saturating_sub(self.boot_ms)).saturating_sub(self.started.elapsed())
    }
}

/// The time as other machines have it, for tokens.
pub(crate) fn wall_time() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
