//! What the main thread does while the shards run: it hears signals, watches the shards and the disk, and keeps
//! systemd informed.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, Sender, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use sd_notify::NotifyState;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

use super::Error;
use super::tls::Certificate;
use crate::limits::LimitReached;
use crate::room::watchdog::Activity;
use crate::shard::mail::Mail;
use crate::shard::node::Node;
use crate::{set_aside, store};

const LONGEST_ROUND: Duration = Duration::from_secs(1);
const STARTING_ROUND: Duration = Duration::from_millis(1);

pub(crate) enum Event {
    Signal(i32),
    Ended(usize, Result<(), String>),
}

/// From here on, a signal waits for the supervisor instead of ending the process.
pub(crate) fn catch_signals(events: Sender<Event>) -> io::Result<()> {
    // Past a limit on file size, a write then fails as on a full disk.
    signal_hook::flag::register(SIGXFSZ, Arc::default())?;
    let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP])?;
    let forward = move || signals.forever().for_each(|signal| _ = events.send(Event::Signal(signal)));
    thread::Builder::new().name("signals".into()).spawn(forward).map(drop)
}

pub(crate) struct Supervisor {
    node: Arc<Node>,
    data_dir: PathBuf,
    certificate: Option<Arc<Certificate>>,
    /// Asks for the `rooms` folder to be loaded again.
    rooms: Option<SyncSender<()>>,
    /// `None` for a shard that has ended, or is given up on.
    shards: Vec<Option<Watched>>,
    /// Time is counted in rounds, so that a pause of the whole process is not held against a shard.
    round: Duration,
    stuck_after: Duration,
    in_terminal: bool,
    /// The limit for which new rooms were refused at the last check of the disk.
    disk_limit: Option<LimitReached>,
    failure: Option<String>,
    /// Hands the rooms to the cluster, and says whether all was saved.
    leaving: Option<JoinHandle<bool>>,
}

struct Watched {
    activity: Arc<Activity>,
    steps: u64,
    idle_rounds: u32,
}

impl Supervisor {
    pub(crate) fn new(
        node: Arc<Node>,
        data_dir: PathBuf,
        certificate: Option<Arc<Certificate>>,
        rooms: Option<SyncSender<()>>,
    ) -> Self {
        // A stuck hook must be named before systemd kills the process.
        let by_systemd = sd_notify::watchdog_enabled().map_or(Duration::MAX, |timeout| timeout / 2);
        let stuck_after =
            by_systemd.min(Duration::from_millis(node.setup.admission.limits.stuck_after_ms.get().into()));
        let watch = |activity: &Arc<Activity>| Some(Watched { activity: activity.clone(), steps: 0, idle_rounds: 0 });
        let (shards, round) = (node.activities.iter().map(watch).collect(), LONGEST_ROUND.min(stuck_after / 4));
        let in_terminal = io::stderr().is_terminal();
        node.setup.admission.watch_store(node.store.full_flag());
        let mut supervisor = Self {
            node,
            data_dir,
            certificate,
            rooms,
            shards,
            round,
            stuck_after,
            in_terminal,
            disk_limit: None,
            failure: None,
            leaving: None,
        };
        supervisor.check_disk();
        supervisor
    }

    /// Returns when no shard runs. A server that lacks one must not stay up, so the first failure stops the others.
    pub(crate) fn run(mut self, events: &Receiver<Event>) -> Result<(), Error> {
        let (mut next_round, mut starting) = (Instant::now() + self.round, true);
        while self.shards.iter().any(Option::is_some) {
            if starting && self.node.running_cores.load(Relaxed) == self.shards.len() {
                starting = false;
                notify(NotifyState::Ready);
            }
            let wait = if starting { STARTING_ROUND } else { next_round.saturating_duration_since(Instant::now()) };
            match events.recv_timeout(wait) {
                Ok(Event::Signal(SIGHUP)) => self.hang_up(),
                Ok(Event::Signal(_)) => self.stop(),
                Ok(Event::Ended(index, ending)) => self.give_up(index, ending.err()),
                Err(_) => {}
            }
            if next_round <= Instant::now() {
                self.check_shards(next_round.elapsed() > self.round / 2);
                self.check_disk();
                next_round = Instant::now() + self.round;
            }
        }
        if self.leaving.is_some_and(|leaving| !leaving.join().unwrap_or(false)) {
            return Err("this node lost its lease before its last saves were confirmed".into());
        }
        self.failure.map_or(Ok(()), |why| Err(why.into()))
    }

    fn hang_up(&mut self) {
        // A terminal that has closed is no longer one.
        if let Some(rooms) = self.rooms.as_ref().filter(|_| !self.in_terminal || io::stderr().is_terminal()) {
            // If the queue is full, a reload is yet to begin.
            _ = rooms.try_send(());
            return self.certificate.iter().for_each(|certificate| certificate.reload());
        }
        match &self.certificate {
            Some(certificate) => certificate.reload(),
            // The terminal has closed.
            None if self.in_terminal => self.stop(),
            None => tracing::info!("there are no rooms and no certificate to reload; other settings need a restart"),
        }
    }

    fn stop(&mut self) {
        if self.node.draining.swap(true, Relaxed) {
            return;
        }
        tracing::info!("saving every room, and stopping");
        notify(NotifyState::Stopping);
        let node = self.node.clone();
        let Some(cluster) = node.cluster.clone().filter(|_| self.failure.is_none()) else { return shut_down(&node) };
        self.leaving = Some(thread::spawn(move || {
            let saved = cluster.leave();
            shut_down(&node);
            saved
        }));
    }

    fn give_up(&mut self, index: usize, failure: Option<String>) {
        self.shards[index] = None;
        if let Some(why) = failure {
            self.failure.get_or_insert(format!("shard {index} ended: {why}"));
            // Leaving a cluster in good order takes every shard.
            if self.leaving.take().is_some() {
                shut_down(&self.node);
            }
            self.stop();
        }
    }

    /// Each round wakes every shard, so even one with nothing to do takes a turn before the next.
    ///
    /// A round is not held against a shard if it came late, as in a starved or suspended process, or under a debugger.
    fn check_shards(&mut self, is_late: bool) {
        let mut all_moved = true;
        for index in 0..self.shards.len() {
            let Some(shard) = &mut self.shards[index] else { continue };
            let steps = shard.activity.steps();
            if std::mem::replace(&mut shard.steps, steps) == steps {
                all_moved = false;
                shard.idle_rounds += u32::from(!is_late && !is_traced());
            } else {
                shard.idle_rounds = 0;
            }
            self.node.mailboxes[index].wake();
            if self.round * shard.idle_rounds >= self.stuck_after {
                self.blame(index);
                self.give_up(index, Some(format!("it made no progress for {:?}", self.stuck_after)));
            }
        }
        if self.failure.is_none() && all_moved {
            notify(NotifyState::Watchdog);
        }
    }

    fn blame(&self, shard: usize) {
        let activity = &self.node.activities[shard];
        let Some((game, id)) = activity.room() else {
            return tracing::error!(shard, "a shard is stuck, outside any room");
        };
        let (room, hook) = (format!("{game}/{id}"), activity.hook().unwrap_or_else(|| "none".into()));
        match set_aside::add(&self.data_dir, &game, &id, &hook) {
            Ok(file) => tracing::error!(%room, %hook, file = %file.display(), "a hook is stuck; its room is set aside"),
            Err(error) => tracing::error!(%room, %hook, %error, "a hook is stuck, and its room cannot be set aside"),
        }
    }

    fn check_disk(&mut self) {
        if self.node.store.is_remote() {
            return;
        }
        let (admission, stored_bytes) = (&self.node.setup.admission, self.node.store.rooms_bytes());
        let free_bytes = store::free_bytes(&self.data_dir);
        admission.update_disk(stored_bytes, free_bytes);
        let (reached, stored_mb, free_mb) = (admission.disk_limit(), stored_bytes >> 20, free_bytes >> 20);
        if std::mem::replace(&mut self.disk_limit, reached) != reached {
            match reached {
                Some(limit) => tracing::error!(stored_mb, free_mb, "new rooms are refused: see limits.{}", limit.key()),
                None => tracing::info!(stored_mb, free_mb, "there is space for new rooms again"),
            }
        }
    }
}

/// Whether a debugger or `strace` is attached.
pub(crate) fn is_traced() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().filter_map(|line| line.strip_prefix("TracerPid:")).any(|pid| pid.trim() != "0")
}

fn shut_down(node: &Node) {
    for mailbox in &node.mailboxes {
        // A full mailbox may be that of a stuck shard, which this thread must not wait for.
        if let Err(mail) = mailbox.try_post(Mail::Shutdown) {
            let mailbox = mailbox.clone();
            thread::spawn(move || mailbox.post(mail));
        }
    }
}

/// Does nothing unless systemd listens.
fn notify(state: NotifyState) {
    if let Err(error) = sd_notify::notify(&[state]) {
        tracing::warn!(%error, "cannot notify systemd");
    }
}
