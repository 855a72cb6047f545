//! The generator: one thread for each CPU, one task for each seat. All seats of a room share a thread.

mod bot;
mod find;
mod inputs;
mod relay;
mod room;
mod seat;
mod socket;
mod ticks;

use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use seat::{Seat, Table};
pub use socket::{LACKS_FILES, LACKS_PORTS};
use tokio::task::{JoinSet, LocalSet};

use crate::meter::{Attendance, Meter, Tally};
use crate::scenario::{Protocol, Scenario};
use crate::target::api::Api;
use crate::target::identity::Identity;
use crate::target::{Address, Target};

/// tokio's timers fire up to 2 ms late. Setting them this early keeps that out of the measurements.
const EARLY_US: u64 = 2_000;
const PULSE_US: u64 = 5_000;
/// No task sleeps longer, so that all notice the end of a run.
const MAX_SLEEP_US: u64 = 1_000_000;
/// How many HTTP requests one thread's bots may have under way. Each takes a thread of its own.
const MAX_REQUESTS: usize = 128;

/// What all threads of one run share. Times are microseconds since it began.
pub struct Plan {
    pub scenario: Scenario,
    address: Address,
    identity: Identity,
    finder: Api,
    /// Keeps this generator's rooms apart from those of any other.
    tag: u32,
    began: Instant,
    measure_from_us: AtomicU64,
    measure_until_us: AtomicU64,
}

impl Plan {
    pub fn new(scenario: Scenario, target: &Target, tag: u32) -> Self {
        let (address, identity, finder) = (target.address.clone(), target.identity.clone(), target.finder.clone());
        let (measure_from_us, measure_until_us) = (u64::MAX.into(), u64::MAX.into());
        Self { scenario, address, identity, finder, tag, began: Instant::now(), measure_from_us, measure_until_us }
    }

    pub fn now_us(&self) -> u64 {
        self.began.elapsed().as_micros() as u64
    }

    /// The bots leave soon after `until_us`.
    pub fn measure(&self, from_us: u64, until_us: u64) {
        self.measure_until_us.store(until_us, Relaxed);
        self.measure_from_us.store(from_us, Relaxed);
    }

    fn end_us(&self) -> u64 {
        self.measure_until_us.load(Relaxed)
    }

    fn instant(&self, at_us: u64) -> tokio::time::Instant {
        (self.began + Duration::from_micros(at_us)).into()
    }

    /// Returns early if the run ends first.
    async fn wait_until(&self, at_us: u64) {
        while self.now_us() < at_us.min(self.end_us()) {
            tokio::time::sleep_until(self.instant(at_us.min(self.now_us() + MAX_SLEEP_US))).await;
        }
    }
}

struct Worker {
    plan: Arc<Plan>,
    meter: Mutex<Meter>,
}

impl Worker {
    fn meter(&self) -> MutexGuard<'_, Meter> {
        self.meter.lock().expect("a generator thread panicked")
    }

    /// `at_us` decides whether it is measured: a command belongs to the moment it was due, however late its answer.
    fn record(&self, at_us: u64, write: impl Fn(&mut Tally)) {
        let mut meter = self.meter();
        write(&mut meter.recent);
        if (self.plan.measure_from_us.load(Relaxed)..self.plan.end_us()).contains(&at_us) {
            write(&mut meter.measured);
        }
    }

    async fn run(self: Arc<Self>, rooms: impl Iterator<Item = usize>) {
        let scenario = &self.plan.scenario;
        let mut seats = JoinSet::new();
        for room in rooms {
            let size = scenario.room_size.0.min(scenario.players.0 - room * scenario.room_size.0);
            let table = Rc::new(Table::new(room, size));
            for seat in (0..size).map(|place| Seat::new(self.clone(), table.clone(), place)) {
                match scenario.protocol {
                    Protocol::Rooms => seats.spawn_local(bot::play::<room::Room>(seat)),
                    Protocol::Relay => seats.spawn_local(bot::play::<relay::Relay>(seat)),
                };
            }
        }
        // A pulse waits in the same queue as the bots, so its delay is theirs.
        let mut due_us = self.plan.now_us();
        while due_us < self.plan.end_us() {
            due_us += PULSE_US;
            tokio::time::sleep_until(self.plan.instant(due_us - EARLY_US)).await;
            let lag_us = self.plan.now_us().saturating_sub(due_us);
            self.record(due_us, |tally| tally.lag.record(lag_us));
        }
        seats.join_all().await;
    }
}

pub struct Crowd {
    workers: Vec<Arc<Worker>>,
    threads: Vec<JoinHandle<()>>,
}

impl Crowd {
    pub fn start(plan: &Arc<Plan>, cpus: usize) -> Result<Self> {
        let rooms = plan.scenario.rooms();
        let count = cpus.min(rooms);
        let mut crowd = Self { workers: Vec::new(), threads: Vec::new() };
        for index in 0..count {
            let worker = Arc::new(Worker { plan: plan.clone(), meter: Mutex::default() });
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .max_blocking_threads(MAX_REQUESTS)
                .build()?;
            crowd.workers.push(worker.clone());
            let work = move || LocalSet::new().block_on(&runtime, worker.run((index..rooms).step_by(count)));
            crowd.threads.push(thread::Builder::new().name(format!("bots-{index}")).spawn(work)?);
        }
        Ok(crowd)
    }

    pub fn threads(&self) -> usize {
        self.threads.len()
    }

    pub fn has_left(&self) -> bool {
        self.threads.iter().all(JoinHandle::is_finished)
    }

    pub fn attendance(&self) -> Attendance {
        let mut sum = Attendance::default();
        self.workers.iter().for_each(|worker| sum.add(&worker.meter().attendance));
        sum
    }

    pub fn take_recent(&self) -> Tally {
        Self::take(&self.workers, |meter| &mut meter.recent)
    }

    /// Waits for the bots to leave, and gives what they measured.
    pub fn finish(self) -> Result<Tally> {
        for thread in self.threads {
            thread.join().map_err(|_| anyhow!("a generator thread panicked"))?;
        }
        Ok(Self::take(&self.workers, |meter| &mut meter.measured))
    }

    fn take(workers: &[Arc<Worker>], part: fn(&mut Meter) -> &mut Tally) -> Tally {
        let mut sum = Tally::default();
        for worker in workers {
            let taken = std::mem::take(part(&mut worker.meter()));
            sum.add(&taken);
        }
        sum
    }
}
