//! The thread that delivers results. Each request runs on a short-lived thread, so a slow one holds up no other.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime};

use super::deletion;
use super::outbox::{Delivery, StoredResult};
use super::webhook::{Endpoint, Webhook};
use crate::log::Throttle;
use crate::store::{Change, Request, Store, StoreError};

/// This many first attempts run at once, and as many retries beside them, so old failures never delay a new result.
pub(crate) const MAX_PARALLEL_REQUESTS: usize = 8;
const LONGEST_BACKOFF: Duration = Duration::from_secs(15 * 60);
/// The wait while the store's disk is failing, or no thread can be started.
const FAILURE_PAUSE: Duration = Duration::from_secs(1);
/// In a cluster, nothing wakes this thread for the results of other nodes, so it looks for them this often.
const SHARED_STORE_PAUSE: Duration = Duration::from_secs(1);
const FAILURE_LOG_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
pub(crate) struct Timing {
    pub timeout: Duration,
    pub first_backoff: Duration,
}

impl Timing {
    pub(crate) const DEFAULT: Self = Self { timeout: Duration::from_secs(15), first_backoff: Duration::from_secs(1) };

    /// Doubles with each attempt. `jitter`, from 0 to 1, takes off up to a quarter.
    pub(crate) fn backoff(self, attempts: u32, jitter: f64) -> Duration {
        let doubled = self.first_backoff.saturating_mul(2_u32.saturating_pow(attempts.saturating_sub(1)));
        doubled.min(LONGEST_BACKOFF).mul_f64(1.0 - jitter / 4.0)
    }
}

/// A handle to the delivery thread. Dropping the last one stops it.
#[derive(Clone)]
pub(crate) struct ResultSender(Option<Arc<SenderThread>>);

struct SenderThread {
    events: Sender<Event>,
    /// Keeps a second [`Event::Wake`] out of the queue.
    is_woken: Arc<AtomicBool>,
    failing: Arc<AtomicBool>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

enum Event {
    Wake,
    Attempted { delivery: Delivery, outcome: Vec<Change>, failure: Option<String> },
    Stop,
}

impl ResultSender {
    /// Starts with what earlier runs did not deliver. Without a webhook there is no thread, and results wait.
    pub(crate) fn start(store: &Store, webhook: Option<Webhook>) -> ResultSender {
        webhook.map_or(Self(None), |webhook| Self::with_timing(store, &webhook, Timing::DEFAULT))
    }

    pub(super) fn with_timing(store: &Store, webhook: &Webhook, timing: Timing) -> ResultSender {
        let running = SenderThread::start(store, webhook, timing);
        Self(running.inspect_err(|error| tracing::error!(%error, "match results will wait undelivered")).ok())
    }

    /// Call this once a commit with results is confirmed. It never blocks.
    pub(crate) fn wake(&self) {
        if let Some(running) = &self.0
            && !running.is_woken.swap(true, Ordering::SeqCst)
        {
            let _ = running.events.send(Event::Wake);
        }
    }

    /// Whether the latest attempt to deliver a result failed.
    pub(crate) fn is_failing(&self) -> bool {
        self.0.as_ref().is_some_and(|running| running.failing.load(Ordering::Relaxed))
    }

    /// Does not wait for requests under way: those results are sent again after the next start.
    pub(crate) fn stop(&self) {
        if let Some(running) = &self.0 {
            running.stop();
        }
    }
}

impl SenderThread {
    fn start(store: &Store, webhook: &Webhook, timing: Timing) -> Result<Arc<Self>, Box<dyn std::error::Error>> {
        let (events, inbox) = mpsc::channel();
        let (is_woken, failing) = <(Arc<AtomicBool>, Arc<AtomicBool>)>::default();
        let dispatcher = Dispatcher {
            store: store.clone(),
            endpoint: Endpoint::new(webhook, timing.timeout)?,
            timing,
            events: events.clone(),
            is_woken: is_woken.clone(),
            failing: failing.clone(),
            under_way: HashSet::new(),
            damaged: HashSet::new(),
            unsaved: Vec::new(),
            failure_log: Throttle::new(FAILURE_LOG_INTERVAL),
        };
        let thread = thread::Builder::new().name("results".into()).spawn(move || dispatcher.run(&inbox))?;
        Ok(Arc::new(Self { events, is_woken, failing, thread: Mutex::new(Some(thread)) }))
    }

    fn stop(&self) {
        let mut thread = self.thread.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(thread) = thread.take() {
            let _ = self.events.send(Event::Stop);
            let _ = thread.join();
        }
    }
}

impl Drop for SenderThread {
    fn drop(&mut self) {
        self.stop();
    }
}

struct Dispatcher {
    store: Store,
    endpoint: Endpoint,
    timing: Timing,
    events: Sender<Event>,
    is_woken: Arc<AtomicBool>,
    failing: Arc<AtomicBool>,
    under_way: HashSet<Delivery>,
    /// These stay in the store untouched, and are passed over.
    damaged: HashSet<Delivery>,
    /// Attempts that have ended, each with the changes that record it.
    unsaved: Vec<(Delivery, Vec<Change>)>,
    failure_log: Throttle,
}

impl Dispatcher {
    fn run(mut self, inbox: &Receiver<Event>) {
        loop {
            let pause = self.work().unwrap_or(FAILURE_PAUSE);
            for event in inbox.recv_timeout(pause).into_iter().chain(inbox.try_iter()) {
                match event {
                    Event::Wake => self.is_woken.store(false, Ordering::SeqCst),
                    Event::Attempted { delivery, outcome, failure } => {
                        self.under_way.remove(&delivery);
                        self.unsaved.push((delivery, outcome));
                        self.failing.store(failure.is_some(), Ordering::Relaxed);
                        failure.inspect(|failure| self.log_failure(delivery, failure));
                    }
                    // If this fails, the results are merely sent again.
                    Event::Stop => return self.save().unwrap_or(()),
                }
            }
        }
    }

    fn work(&mut self) -> Result<Duration, StoreError> {
        if !self.store.delivers_results() {
            // The node that delivers results now will send these again.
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
            let (_lock, mut changes) = (deletion::lock(), Vec::new());
            for (delivery, outcome) in &self.unsaved {
                if StoredResult::exists(&self.store, delivery.cursor)? {
                    changes.extend_from_slice(outcome);
                }
            }
            self.store.call(Request::Commit(changes))?;
            self.unsaved.clear();
        }
        Ok(())
    }

    /// Starts as many of the due requests as may run. Returns how long to wait, if nothing else happens.
    fn dispatch(&mut self) -> Result<Duration, StoreError> {
        let mut pause = Duration::MAX;
        let limit = MAX_PARALLEL_REQUESTS + self.damaged.len();
        for delivery in [Delivery::first_attempts(&self.store, limit)?, Delivery::retries(&self.store, limit)?].concat()
        {
            let is_same_kind = |other: &&Delivery| other.retry_at_ms.is_some() == delivery.retry_at_ms.is_some();
            let is_full = self.under_way.iter().filter(is_same_kind).count() == MAX_PARALLEL_REQUESTS;
            if is_full || self.under_way.contains(&delivery) || self.damaged.contains(&delivery) {
                continue;
            }
            let wait = Duration::from_millis(delivery.retry_at_ms.unwrap_or(0)).saturating_sub(since_epoch());
            pause = pause.min(if wait.is_zero() { self.start_request(delivery)? } else { wait });
        }
        Ok(pause)
    }

    /// Returns how soon to look at the outbox again.
    fn start_request(&mut self, delivery: Delivery) -> Result<Duration, StoreError> {
        let Ok(stored) = StoredResult::load(&self.store, delivery.cursor)? else {
            if !StoredResult::exists(&self.store, delivery.cursor)? {
                self.store.call(Request::Commit(vec![Change::Delete { key: delivery.key() }]))?;
                // It may have been the result that the webhook kept refusing.
                self.failing.store(false, Ordering::Relaxed);
                return Ok(Duration::ZERO);
            }
            tracing::error!(id = %delivery.cursor.id, "a match result is damaged, and cannot be delivered");
            self.damaged.insert(delivery);
            return Ok(Duration::ZERO);
        };
        let (endpoint, timing, events) = (self.endpoint.clone(), self.timing, self.events.clone());
        let request = move || events.send(attempt(&endpoint, timing, delivery, stored)).unwrap_or(());
        if let Err(error) = thread::Builder::new().name("webhook".into()).spawn(request) {
            self.log_failure(delivery, &error.to_string());
            return Ok(FAILURE_PAUSE);
        }
        self.under_way.insert(delivery);
        Ok(Duration::MAX)
    }

    fn log_failure(&mut self, delivery: Delivery, cause: &str) {
        if self.failure_log.allows() {
            let id = delivery.cursor.id;
            tracing::warn!(%id, cause, "the webhook did not take a match result; it will be retried");
        }
    }
}

fn attempt(endpoint: &Endpoint, timing: Timing, delivery: Delivery, mut stored: StoredResult) -> Event {
    let failure = endpoint.post(delivery.cursor.id, since_epoch().as_secs(), &stored.json).err();
    stored.delivered = failure.is_none();
    stored.attempts = stored.attempts.saturating_add(1);
    if !stored.delivered && delivery.retry_at_ms.is_some() {
        // This request still counts as running, so a large backlog reaches a webhook that is down only slowly.
        thread::sleep(timing.first_backoff / 4);
    }
    let jitter = fastrand::Rng::with_seed(delivery.cursor.id.as_u64_pair().1 ^ u64::from(stored.attempts)).f64();
    let retry_at = since_epoch() + timing.backoff(stored.attempts, jitter);
    let outcome = delivery.outcome(&stored, (!stored.delivered).then_some(retry_at.as_millis() as u64));
    Event::Attempted { delivery, outcome, failure }
}

fn since_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
