//! One server process, and its way to the disk.

use std::cell::Cell;
use std::sync::Arc;

use fastrand::Rng;

use super::Counts;
use super::contest;
use super::disk::Disk;
use super::games::{Bank, Duel, ON_PURPOSE};
use super::io::SimIo;
use super::plan::Plan;
use crate::host::{Event, Host, Setup};
use crate::limits::{Admission, Limits};
use crate::placement::Placement;
use crate::relay;
use crate::room::GameKind;
use crate::store::{LoadError, Reply, Request};
use crate::token::Tokens;

thread_local! {
    /// How far the machines' system clocks are from the true time.
    pub static CLOCK_ERROR_MS: Cell<i64> = const { Cell::new(0) };
}

pub(crate) struct Machine {
    pub setup: Arc<Setup>,
    pub cores: Vec<Core>,
    /// How long its disk takes to answer, and until when it does not answer at all.
    pub sync_ms: u64,
    pub disk_hung_until_ms: u64,
    /// Its lease is over, so the database refuses what it has sent.
    pub fenced: bool,
    pub shutting_down: bool,
}

pub(crate) struct Core {
    pub host: Host<SimIo>,
    /// What the next turn handles, beside its sockets and the store's replies.
    pub events: Vec<Event>,
}

pub(crate) fn kinds() -> [GameKind; 3] {
    [GameKind::of::<Bank>("bank"), GameKind::of::<Duel>("duel"), contest::kind(false)]
}

fn relay_config() -> relay::Config {
    let mut config = relay::Config { open: true, ..Default::default() };
    config.games.entry("duel".into()).or_default().starts = Some("duel".into());
    (config.timing.probe_interval_ms, config.timing.drain_ms) = (0, 300);
    config
}

pub(crate) fn setup(cores: usize, rooms_in_memory: u32, boot_ms: u64) -> Setup {
    let limits = Limits { rooms_in_memory: rooms_in_memory.try_into().unwrap(), ..Limits::default() };
    Setup {
        games: Arc::new(Vec::from(kinds())).into(),
        set_aside: Default::default(),
        relay: Some(Arc::new(relay_config())),
        admission: Arc::new(Admission::new(limits, u64::MAX, cores)),
        tokens: Tokens::new("the secret of the simulation").unwrap(),
        placement: Placement::new([7; 16]),
        cores,
        in_cluster: false,
        boot_ms,
        wall_ms: |now_ms| now_ms.strict_add_signed(CLOCK_ERROR_MS.get()),
    }
}

fn replace_contest(setup: &Setup, plan: &Plan) {
    let [bank, duel, _] = kinds();
    setup.games.store(vec![bank, duel, contest::kind(plan.has_typescript)].into());
}

impl Machine {
    /// It may have another number of cores each time.
    pub(crate) fn start(plan: &Plan, random: &mut Rng, now_ms: u64) -> Self {
        let cores = random.usize(1..=3);
        let setup = Arc::new(Setup { in_cluster: plan.machines > 1, ..setup(cores, plan.rooms_in_memory, now_ms) });
        replace_contest(&setup, plan);
        let core = |index| Core {
            host: Host::new(setup.clone(), index, random.u128(..), SimIo::new(now_ms)),
            events: Vec::new(),
        };
        let cores = (0..cores).map(core).collect();
        Self { setup, cores, sync_ms: 5, disk_hung_until_ms: 0, fenced: false, shutting_down: false }
    }

    /// Gives each core a turn, if it has anything to do. While there are `faults`, a load may fail.
    pub(crate) fn run(&mut self, disk: &mut Disk, random: &mut Rng, faults: bool, now_ms: u64, counts: &mut Counts) {
        for Core { host, events } in &mut self.cores {
            let io = host.io_mut();
            io.set_time(now_ms);
            let mut events: Vec<_> = events.drain(..).chain(io.poll()).collect();
            let is_due = |made_ms| self.fenced || self.disk_hung_until_ms.max(made_ms + self.sync_ms) <= now_ms;
            while let Some((_, tag, request)) = io.requests.pop_front_if(|&mut (made_ms, ..)| is_due(made_ms)) {
                let reply = match request {
                    _ if self.fenced => Reply::Refused,
                    // A room that does not load is tried again when a player asks for it, which only those of the bank do.
                    Request::Load(key) if faults && key.name.starts_with(b"bank/") && random.u8(..50) == 0 => {
                        counts.add("failed loads", 1);
                        Reply::Loaded(Err(LoadError))
                    }
                    request => disk.answer(request),
                };
                events.push(Event::Stored(tag, reply));
            }
            if random.bool() {
                events.extend(io.tasks.drain(..).map(|(id, task)| Event::TaskDone(id, task.run())));
            }
            if !events.is_empty() || host.deadline_ms().is_some_and(|due_ms| due_ms <= now_ms) {
                counts.add("events", events.len().max(1) as u64);
                host.begin_turn();
                events.into_iter().for_each(|event| host.handle(event));
                host.end_turn();
            }
        }
        self.fenced = false;
    }

    pub(crate) fn reload_rules(&mut self, plan: &Plan) {
        replace_contest(&self.setup, plan);
        self.cores.iter_mut().for_each(|core| core.events.push(Event::GamesReplaced));
    }

    /// Some of what each core has sent to the store gets there, though the core will never hear of it.
    pub(crate) fn write_some(&mut self, disk: &mut Disk, random: &mut Rng) {
        for core in &mut self.cores {
            let requests = &core.host.io().requests;
            requests
                .iter()
                .take(random.usize(..=requests.len()))
                .for_each(|(.., request)| drop(disk.answer(request.clone())));
        }
    }

    /// Ends the process, whatever it was doing.
    pub(crate) fn kill(mut self, disk: &mut Disk, random: &mut Rng) {
        self.check_faults();
        self.write_some(disk, random);
        for core in &self.cores {
            core.host.io().conns.values().for_each(|conn| conn.line.borrow_mut().cut(random));
        }
    }

    /// Whether it has shut down in good order, and may end.
    pub(crate) fn has_stopped(&self) -> bool {
        let is_saved =
            |core: &Core| core.events.is_empty() && core.host.is_saved() && core.host.io().requests.is_empty();
        self.shutting_down && self.cores.iter().all(is_saved)
    }

    pub(crate) fn rooms_in_memory(&self) -> usize {
        let counts = self.cores.iter().flat_map(|core| core.host.rooms.count(self.setup.games.load().len()));
        counts.map(|game| game.ticking + game.awake).sum()
    }

    /// Only the faults that the simulation has caused are allowed.
    pub(crate) fn check_faults(&self) {
        for fault in self.cores.iter().flat_map(|core| &core.host.core.stats.faults) {
            let is_expected = fault.message.starts_with(ON_PURPOSE) || fault.message == LoadError.to_string();
            assert!(is_expected, "{} failed in {}: {}", fault.room, fault.hook, fault.message);
        }
    }
}
