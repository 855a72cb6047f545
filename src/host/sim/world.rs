//! One run: first faults, then calm in which every player must find their purse, and then a long silence.

use std::hash::{DefaultHasher, Hash, Hasher};

use fastrand::Rng;

use super::disk::Disk;
use super::games::Do;
use super::line::{Line, Received};
use super::machine::{CLOCK_ERROR_MS, Machine};
use super::network::Network;
use super::party::Party;
use super::plan::Plan;
use super::player::Player;
use super::seeker::Seeker;
use super::steering::Steering;
use super::{Counts, audit, contest};
use crate::ConnId;
use crate::host::Event;

const START_MS: u64 = 1_800_000_000_000;
const STEP_MS: u64 = 20;
/// How long after the last fault a player may still be kept from their room.
const CALM_MS: u64 = 600_000;
/// Longer than any seat, lobby or message lasts.
const SILENCE_MS: u64 = 1_200_000;

pub(crate) struct World {
    plan: Plan,
    random: Rng,
    now_ms: u64,
    has_faults: bool,
    /// `None` for a machine that is down.
    machines: Vec<Option<Machine>>,
    steering: Steering,
    network: Network,
    disk: Disk,
    counts: Counts,
    /// A hash of all that clients have received.
    digest: DefaultHasher,
}

/// The world as a client meets it.
pub(crate) struct Outside<'a> {
    pub now_ms: u64,
    pub random: &'a mut Rng,
    pub counts: &'a mut Counts,
    pub disk: &'a Disk,
    machines: &'a mut [Option<Machine>],
    digest: &'a mut DefaultHasher,
}

impl Outside<'_> {
    /// Opens a WebSocket to any core of any machine, unless that machine is down.
    pub(crate) fn connect(&mut self, event: impl FnOnce(ConnId) -> Event) -> Option<Line> {
        let machine = self.machines[self.random.usize(..self.machines.len())].as_mut()?;
        let (index, line) = (self.random.usize(..machine.cores.len()), Line::default());
        let core = &mut machine.cores[index];
        core.events.push(event(core.host.io_mut().attach(line.clone())));
        Some(line)
    }

    pub(crate) fn receive(&mut self, line: &Line) -> Option<Received> {
        let received = line.borrow_mut().receive(self.now_ms)?;
        if let Received::Frame { payload, .. } = &received {
            (self.now_ms, payload).hash(self.digest);
        }
        Some(received)
    }
}

impl World {
    pub(crate) fn new(seed: u64) -> Self {
        CLOCK_ERROR_MS.set(0);
        let mut random = Rng::with_seed(seed);
        let plan = Plan::new(seed, &mut random);
        println!("seed {seed}: {plan:?}");
        let machines = (0..plan.machines).map(|_| Some(Machine::start(&plan, &mut random, START_MS))).collect();
        let (steering, (network, disk, counts, digest)) = (Steering::new(), Default::default());
        Self { plan, random, now_ms: START_MS, has_faults: false, machines, steering, network, disk, counts, digest }
    }

    pub(crate) fn run(mut self) -> Counts {
        let mut players: Vec<_> = (0..self.plan.players).map(Player::new).collect();
        let mut parties: Vec<_> = (0..self.plan.parties).map(Party::new).collect();
        let mut seekers: Vec<_> = (0..self.plan.seekers).map(Seeker::new).collect();
        self.form_parties(&seekers);
        self.has_faults = true;
        while self.now_ms < START_MS + self.plan.faults_ms {
            self.cause_faults(&mut players, &parties, &seekers);
            self.play(&mut players, &mut parties);
            seekers.iter_mut().for_each(|seeker| seeker.step(&mut self.outside()));
            self.step(STEP_MS);
        }

        self.has_faults = false;
        parties.iter_mut().for_each(Party::go_away);
        seekers.iter_mut().for_each(|seeker| seeker.go_away(u64::MAX));
        self.machines.iter_mut().flatten().for_each(|machine| machine.sync_ms = 5);
        self.visit_once(&mut players);
        // After a restart the queues load only when they are next used, and forget their old matches then.
        seekers.iter().take(1).for_each(|seeker| _ = seeker.party(None, &mut self.outside()));

        (0..SILENCE_MS / 1_000).for_each(|_| self.step(1_000));
        assert!(self.network.is_idle(), "messages are still being sent");
        self.machines.iter().flatten().for_each(audit::check_memory_is_free);
        let (points, moved) = contest::check_saves(&self.disk);
        self.counts.add("awarded points", points);
        self.counts.add("moved profiles", moved);
        let (alarms, results) = audit::check_saves(&self.disk, &players);
        self.counts.add("saved alarms", alarms as u64);
        self.counts.add("saved results", results as u64);
        self.counts.add("digest", self.digest.finish() >> 32);
        self.counts
    }

    /// This comes before the faults, so that each seeker knows for sure who their partner is.
    fn form_parties(&mut self, seekers: &[Seeker]) {
        for pair in seekers.chunks(2).filter(|pair| pair[0].has_partner()) {
            let mut code = None;
            for seeker in pair {
                let line = seeker.party(code.as_deref(), &mut self.outside()).unwrap();
                while !line.borrow().ended {
                    self.step(STEP_MS);
                }
                let Some(Received::Close(200 | 201, party)) = self.outside().receive(&line) else { panic!("no party") };
                code = party.parse::<serde_json::Value>().unwrap()["code"].as_str().map(String::from);
            }
        }
    }

    fn play(&mut self, players: &mut [Player], parties: &mut [Party]) {
        let (command_ms, outside) = (self.plan.command_ms, &mut self.outside());
        for player in players {
            if outside.random.bool() {
                player.poll(outside);
            }
            if outside.random.u64(..command_ms) < STEP_MS {
                player.act(outside);
            }
        }
        parties.iter_mut().for_each(|party| party.step(outside));
    }

    /// Each player connects afresh, and leaves as soon as they have every answer, so that memory has space for the next.
    fn visit_once(&mut self, players: &mut [Player]) {
        let mut waiting: Vec<_> = players.iter_mut().collect();
        waiting.iter_mut().for_each(|player| player.go_away(0));
        let end_ms = self.now_ms + CALM_MS;
        while !waiting.is_empty() {
            let describe = |player: &&mut Player| format!("{} at {}: {}", player.name, player.room, player.last_close);
            assert!(self.now_ms < end_ms, "locked out: {:?}", waiting.iter().map(describe).collect::<Vec<_>>());
            self.step(STEP_MS);
            let outside = &mut self.outside();
            waiting.iter_mut().for_each(|player| player.poll(outside));
            waiting.extract_if(.., |player| player.is_at_rest()).for_each(|player| player.go_away(u64::MAX));
        }
    }

    fn outside(&mut self) -> Outside<'_> {
        let Self { now_ms, random, counts, disk, machines, digest, .. } = self;
        Outside { now_ms: *now_ms, random, counts, disk, machines, digest }
    }

    /// Lets time pass, and the servers run.
    fn step(&mut self, ms: u64) {
        self.now_ms += ms;
        let Self { plan, random, now_ms, has_faults, machines, steering, network, disk, counts, .. } = self;
        if plan.machines > 1 {
            steering.assign(machines, disk, random, *now_ms);
        }
        for place in machines.iter_mut() {
            if let Some(machine) = place.take_if(|machine| machine.has_stopped()) {
                machine.kill(disk, random);
            }
            if place.is_none() && random.u64(..1_000) < ms {
                *place = Some(Machine::start(plan, random, *now_ms));
            }
            place.iter_mut().for_each(|machine| network.deliver(machine, *now_ms));
        }
        network.expire(*now_ms);
        for machine in machines.iter_mut().flatten() {
            machine.run(disk, random, *has_faults, *now_ms, counts);
            network.collect(machine, if *has_faults { plan.message_faults } else { 0.0 }, random, *now_ms, counts);
            let (rooms, limit) = (machine.rooms_in_memory(), plan.rooms_in_memory as usize);
            assert!(rooms <= limit, "{rooms} rooms are in memory, and the limit is {limit}");
            counts.add("times at the limit of rooms", (rooms == limit).into());
        }
    }

    fn cause_faults(&mut self, players: &mut [Player], parties: &[Party], seekers: &[Seeker]) {
        let Self { plan, random, now_ms, machines, .. } = self;
        if plan.stampede {
            if players.iter().filter(|player| player.is_at_rest()).count() * 100 >= players.len() * 98 {
                plan.stampede = false;
                self.counts.add("stampedes", 1);
                machines.iter_mut().flatten().for_each(|machine| machine.sync_ms = 600);
                players.iter_mut().for_each(|player| player.send(Do::Move("hub".parse().unwrap()), *now_ms));
            }
            return;
        }
        if random.u64(..plan.fault_ms) < 5 * STEP_MS {
            let members = parties.iter().flat_map(|party| &party.members);
            let lines = players.iter().map(|player| &player.line).chain(members.map(|member| &member.line));
            let lines = lines.chain(seekers.iter().map(|seeker| &seeker.line));
            if let Some(line) = random.choice(lines.flatten().collect::<Vec<_>>()) {
                match random.bool() {
                    true => line.borrow_mut().cut(random),
                    false => line.borrow_mut().stalled_until_ms = *now_ms + random.u64(..3_000),
                }
            }
        }
        if random.u64(..plan.fault_ms) < STEP_MS {
            let index = random.usize(..machines.len());
            self.harm_machine(index).into_iter().for_each(|fault| self.counts.add(fault, 1));
        }
    }

    /// Returns the name of the fault, if it has caused one.
    fn harm_machine(&mut self, index: usize) -> Option<&'static str> {
        let Self { plan, random, now_ms, machines, steering, disk, .. } = self;
        let (machine, in_cluster) = (machines[index].as_mut()?, plan.machines > 1);
        Some(match random.u8(..10) {
            0 | 1 => {
                machines[index].take()?.kill(disk, random);
                steering.release(index, *now_ms + random.u64(..6_000));
                "crashes"
            }
            2 => {
                machine.disk_hung_until_ms = *now_ms + random.u64(..8_000);
                "hung disks"
            }
            3 | 4 => {
                machine.sync_ms = [1, 1, 5, 50, 600][random.usize(..5)];
                "changes of a disk's speed"
            }
            8 => {
                CLOCK_ERROR_MS.set(random.i64(-3_000..3_000));
                "corrected clocks"
            }
            9 => {
                machine.reload_rules(plan);
                if plan.has_typescript { "reloads of TypeScript" } else { "swaps of Rust rules" }
            }
            5 if in_cluster => {
                machine.write_some(disk, random);
                machine.cores.iter_mut().for_each(|core| core.events.push(Event::LoseSlots));
                machine.fenced = true;
                steering.release(index, *now_ms + 500 + random.u64(..6_000));
                "lost leases"
            }
            _ if in_cluster => steering.move_some(machines, random).then_some("moved slots")?,
            _ if machine.shutting_down => return None,
            _ => {
                machine.shutting_down = true;
                machine.cores.iter_mut().for_each(|core| core.events.push(Event::Shutdown));
                "deploys"
            }
        })
    }
}
