//! The thread that delivers results. Each request runs on a short-lived thread, so a slow one holds up no other.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime};

use super::outbox::{Errand, Stored};
use super::webhook::{Endpoint, Webhook};
use crate::log::Throttle;
use crate::store::{Change, Request, Store, StoreError};

/// This many first attempts run at once, and as many retries beside them, so old failures never delay a new result.
pub const LANES: usize = 8;
const LONGEST_BACKOFF: Duration = Duration::from_secs(15 * 60);
/// The wait while the store's disk is failing, or no thread can be started.
const TROUBLE_PAUSE: Duration = Duration::from_secs(1);
/// In a cluster, no nudge tells of the results of other nodes.
const SHARED_STORE_PAUSE: Duration = Duration::from_secs(1);
const FAILURE_LOG_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
pub struct Timing {
    pub timeout: Duration,
    pub first_backoff: Duration,
}

impl Timing {
    pub const DEFAULT: Self = Self { timeout: Duration::from_secs(15), first_backoff: Duration::from_secs(1) };

    /// Doubles with each attempt. `jitter`, from 0 to 1, takes off up to a quarter.
    pub fn backoff(self, attempts: u32, jitter: f64) -> Duration {
        let doubled = self.first_backoff.saturating_mul(2_u32.saturating_pow(attempts.saturating_sub(1)));
        doubled.min(LONGEST_BACKOFF).mul_f64(1.0 - jitter / 4.0)
    }
}

/// A handle to the delivery thread. Dropping the last one stops it.
#[derive(Clone)]
pub struct Courier(Option<Arc<Running>>);

struct Running {
    events: Sender<Event>,
    /// Keeps all but one nudge out of the queue.
    nudged: Arc<AtomicBool>,
    failing: Arc<AtomicBool>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

enum Event {
    Nudge,
    Attempted { errand: Errand, outcome: Vec<Change>, failure: Option<String> },
    Stop,
}

impl Courier {
    /// Starts with whatever is owed from earlier runs. Without a webhook there is no thread, and results wait.
    pub fn start(store: &Store, webhook: Option<Webhook>) -> Courier {
        webhook.map_or(Self(None), |webhook| Self::with_timing(store, &webhook, Timing::DEFAULT))
    }

    pub(super) fn with_timing(store: &Store, webhook: &Webhook, timing: Timing) -> Courier {
        let running = Running::start(store, webhook, timing);
        Self(running.inspect_err(|error| tracing::error!(%error, "match results will wait undelivered")).ok())
    }

    /// Call this once a commit with results is confirmed. It never blocks.
    pub fn nudge(&self) {
        if let Some(running) = &self.0
            && !running.nudged.swap(true, Ordering::SeqCst)
        {
            let _ = running.events.send(Event::Nudge);
        }
    }

    /// Whether the latest attempt to deliver a result failed.
    pub fn is_failing(&self) -> bool {
        self.0.as_ref().is_some_and(|running| running.failing.load(Ordering::Relaxed))
    }

    /// Does not wait for requests under way: those results are sent again after the next start.
    pub fn stop(&self) {
        if let Some(running) = &self.0 {
            running.stop();
        }
    }
}

impl Running {
    fn start(store: &Store, webhook: &Webhook, timing: Timing) -> Result<Arc<Self>, Box<dyn std::error::Error>> {
        let (events, inbox) = mpsc::channel();
        let (nudged, failing) = <(Arc<AtomicBool>, Arc<AtomicBool>)>::default();
        let dispatcher = Dispatcher {
            store: store.clone(),
            endpoint: Endpoint::new(webhook, timing.timeout)?,
            timing,
            events: events.clone(),
            nudged: nudged.clone(),
            failing: failing.clone(),
            under_way: HashSet::new(),
            damaged: HashSet::new(),
            unsaved: Vec::new(),
            failure_log: Throttle::new(FAILURE_LOG_INTERVAL),
        };
        let thread = thread::Builder::new().name("courier".into()).spawn(move || dispatcher.run(&inbox))?;
        Ok(Arc::new(Self { events, nudged, failing, thread: Mutex::new(Some(thread)) }))
    }

    fn stop(&self) {
        let mut thread = self.thread.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(thread) = thread.take() {
            let _ = self.events.send(Event::Stop);
            let _ = thread.join();
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop();
    }
}

struct Dispatcher {
    store: Store,
    endpoint: Endpoint,
    timing: Timing,
    events: Sender<Event>,
    nudged: Arc<AtomicBool>,
    failing: Arc<AtomicBool>,
    under_way: HashSet<Errand>,
    /// These stay in the store untouched, and are passed over.
    damaged: HashSet<Errand>,
    unsaved: Vec<Change>,
    failure_log: Throttle,
}

impl Dispatcher {
    fn run(mut self, inbox: &Receiver<Event>) {
        loop {
            let pause = self.work().unwrap_or(TROUBLE_PAUSE);
            for event in inbox.recv_timeout(pause).into_iter().chain(inbox.try_iter()) {
                match event {
                    Event::Nudge => self.nudged.store(false, Ordering::SeqCst),
                    Event::Attempted { errand, outcome, failure } => {
                        self.under_way.remove(&errand);
                        self.unsaved.extend(outcome);
                        self.failing.store(failure.is_some(), Ordering::Relaxed);
                        failure.inspect(|failure| self.log_failure(errand, failure));
                    }
                    // If this fails, the results are merely sent again.
                    Event::Stop => return self.save().unwrap_or(()),
                }
            }
        }
    }

    fn work(&mut self) -> Result<Duration, StoreError> {
        if !self.store.delivers_results() {
            // The node that does sends them again.
            self.unsaved.clear();
            self.failing.store(false, Ordering::Relaxed);
            return Ok(SHARED_STORE_PAUSE);
        }
        self.save()?;
        let pause = self.dispatch()?;
        Ok(if self.store.is_remote() { pause.min(SHARED_STORE_PAUSE) } else { pause })
    }

    fn save(&mut self) -> Result<(), StoreError> {
        if !self.unsaved.is_empty() {
            self.store.call(Request::Commit(self.unsaved.clone()))?;
            self.unsaved.clear();
        }
        Ok(())
    }

    /// Fills the free lanes. Returns how long to wait, if nothing else happens.
    fn dispatch(&mut self) -> Result<Duration, StoreError> {
        let mut pause = Duration::MAX;
        let limit = LANES + self.damaged.len();
        for errand in [Errand::first_attempts(&self.store, limit)?, Errand::retries(&self.store, limit)?].concat() {
            let shares_lanes = |other: &&Errand| other.retry_at_ms.is_some() == errand.retry_at_ms.is_some();
            let is_full = self.under_way.iter().filter(shares_lanes).count() == LANES;
            if is_full || self.under_way.contains(&errand) || self.damaged.contains(&errand) {
                continue;
            }
            let wait = Duration::from_millis(errand.retry_at_ms.unwrap_or(0)).saturating_sub(since_epoch());
            pause = pause.min(if wait.is_zero() { self.launch(errand)? } else { wait });
        }
        Ok(pause)
    }

    /// Returns how soon to look at the outbox again.
    fn launch(&mut self, errand: Errand) -> Result<Duration, StoreError> {
        let Ok(stored) = Stored::load(&self.store, errand.cursor)? else {
            tracing::error!(id = %errand.cursor.id, "a match result is damaged, and cannot be delivered");
            self.damaged.insert(errand);
            return Ok(Duration::ZERO);
        };
        let (endpoint, timing, events) = (self.endpoint.clone(), self.timing, self.events.clone());
        let request = move || events.send(attempt(&endpoint, timing, errand, stored)).unwrap_or(());
        if let Err(error) = thread::Builder::new().name("webhook".into()).spawn(request) {
            self.log_failure(errand, &error.to_string());
            return Ok(TROUBLE_PAUSE);
        }
        self.under_way.insert(errand);
        Ok(Duration::MAX)
    }

    fn log_failure(&mut self, errand: Errand, cause: &str) {
        if self.failure_log.allows() {
            tracing::warn!(id = %errand.cursor.id, cause, "the webhook did not take a match result; it will be retried");
        }
    }
}

fn attempt(endpoint: &Endpoint, timing: Timing, errand: Errand, mut stored: Stored) -> Event {
    let failure = endpoint.post(errand.cursor.id, since_epoch().as_secs(), &stored.json).err();
    stored.delivered = failure.is_none();
    stored.attempts = stored.attempts.saturating_add(1);
    if !stored.delivered && errand.retry_at_ms.is_some() {
        // Resting the lane keeps a large backlog from hammering a webhook that is down.
        thread::sleep(timing.first_backoff / 4);
    }
    let jitter = fastrand::Rng::with_seed(errand.cursor.id.as_u64_pair().1 ^ u64::from(stored.attempts)).f64();
    let retry_at = since_epoch() + timing.backoff(stored.attempts, jitter);
    let outcome = errand.outcome(&stored, (!stored.delivered).then_some(retry_at.as_millis() as u64));
    Event::Attempted { errand, outcome, failure }
}

fn since_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
