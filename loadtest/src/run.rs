//! One run: ramp up, warm up, measure, leave. The main thread keeps the time and watches the server.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use crate::bots::{Crowd, Plan};
use crate::interrupt::is_interrupted;
use crate::meter::{Attendance, Count, Tally};
use crate::outcome::Outcome;
use crate::report::progress::Progress;
use crate::scenario::Scenario;
use crate::target::process::{Process, Usage, busy_s};
use crate::target::{Rig, Target};

const POLL_US: u64 = 100_000;
const SAMPLE_US: u64 = 1_000_000;
/// When this many have failed to join and none has succeeded, the rest would fail too.
const HOPELESS_JOINS: usize = 20;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    RampUp,
    WarmUp,
    Measure,
    Leave,
}

/// One second of a run.
#[derive(Serialize)]
pub struct Sample {
    pub at_s: f64,
    pub phase: Phase,
    pub players: usize,
    pub frames_per_s: f64,
    pub latency_p50_ms: Option<f64>,
    pub latency_p99_ms: Option<f64>,
    pub tick_jitter_p99_ms: Option<f64>,
    pub server_cpu_percent: Option<f64>,
    pub server_memory_mb: Option<f64>,
    pub generator_cpu_percent: Option<f64>,
}

#[derive(Clone, Copy)]
pub struct Reading {
    at_us: u64,
    pub server: Option<Usage>,
    pub generator: Option<Usage>,
    /// CPU time that went to neither.
    pub other_work_s: Option<f64>,
}

impl Reading {
    pub fn seconds_since(&self, earlier: &Self) -> f64 {
        (self.at_us - earlier.at_us).max(1) as f64 / 1e6
    }

    /// Of one core.
    pub fn cpu_percent_since(&self, earlier: &Self, whose: fn(&Self) -> Option<Usage>) -> Option<f64> {
        Some((whose(self)?.cpu_s - whose(earlier)?.cpu_s) / self.seconds_since(earlier) * 100.0)
    }
}

/// All that a run saw.
pub struct Record {
    pub tally: Tally,
    pub attendance: Attendance,
    pub threads: usize,
    /// Before the first join, and at each end of the measured window.
    pub readings: [Reading; 3],
    pub measured_s: f64,
    /// The mean over the measured window.
    pub players_seated: f64,
    pub timeline: Vec<Sample>,
    pub early_end: Option<EarlyEnd>,
}

pub enum EarlyEnd {
    Interrupted,
    Failed(String),
}

impl Record {
    /// Nothing, if nobody was seated.
    pub fn per_player(&self, total: f64) -> Option<f64> {
        (self.players_seated > 0.0).then(|| total / self.players_seated)
    }

    pub fn was_interrupted(&self) -> bool {
        matches!(self.early_end, Some(EarlyEnd::Interrupted))
    }
}

pub fn run(rig: &Rig, scenario: &Scenario) -> Result<Outcome> {
    let players = scenario.players.0;
    ensure!(players <= rig.max_players, "cannot seat {players} players: {}", rig.file_limit_advice());
    let target = rig.open(scenario)?;
    let plan = Arc::new(Plan::new(scenario.clone(), &target, rig.tag));
    let record = Watch::start(&target, plan)?.follow()?;
    if record.attendance.joins.count() == 0 {
        let commonest = record.attendance.faults.commonest_first().first().map(|&(reason, _)| reason);
        match (commonest, &record.early_end) {
            (Some(why), _) => bail!("nobody got in: {why}"),
            (None, Some(EarlyEnd::Failed(why))) => bail!("nobody got in: {why}"),
            (None, _) => bail!("interrupted"),
        }
    }
    Ok(Outcome::new(scenario, &target, record))
}

struct Watch<'a> {
    target: &'a Target,
    plan: Arc<Plan>,
    crowd: Crowd,
    generator: Process,
    progress: Progress,
    last_sampled: Reading,
    timeline: Vec<Sample>,
    /// How many were seated, at each poll of the measured window.
    seated_counts: Vec<usize>,
    early_end: Option<EarlyEnd>,
}

impl<'a> Watch<'a> {
    fn start(target: &'a Target, plan: Arc<Plan>) -> Result<Self> {
        let generator = Process::myself()?;
        let last_sampled = read(&plan, target, &generator);
        let crowd = Crowd::start(&plan, target.generator_cpus.len())?;
        let progress = Progress::new(&plan.scenario);
        Ok(Self {
            target,
            plan,
            crowd,
            generator,
            progress,
            last_sampled,
            timeline: Vec::new(),
            seated_counts: Vec::new(),
            early_end: None,
        })
    }

    fn follow(mut self) -> Result<Record> {
        let (plan, empty) = (self.plan.clone(), self.last_sampled);
        let scenario = &plan.scenario;
        self.pass(Phase::RampUp, u64::MAX, |crowd| crowd.attendance().settled == scenario.players.0);
        let from_us = plan.now_us() + scenario.warm_up_s.seconds_as_us();
        let until_us = from_us + scenario.duration_s.seconds_as_us();
        plan.measure(from_us, until_us);
        self.pass(Phase::WarmUp, from_us, |_| false);
        let first = self.read();
        self.pass(Phase::Measure, until_us, |_| false);
        let last = self.read();
        let until_us = until_us.min(last.at_us);
        plan.measure(from_us, until_us);
        self.pass(Phase::Leave, u64::MAX, Crowd::has_left);
        Ok(Record {
            attendance: self.crowd.attendance(),
            threads: self.crowd.threads(),
            tally: self.crowd.finish()?,
            readings: [empty, first, last],
            measured_s: until_us.saturating_sub(from_us) as f64 / 1e6,
            players_seated: self.seated_counts.iter().sum::<usize>() as f64 / self.seated_counts.len().max(1) as f64,
            timeline: self.timeline,
            early_end: self.early_end,
        })
    }

    fn pass(&mut self, phase: Phase, until_us: u64, is_over: impl Fn(&Crowd) -> bool) {
        while self.plan.now_us() < until_us && !is_over(&self.crowd) {
            let attendance = self.crowd.attendance();
            if phase != Phase::Leave {
                self.early_end = self.early_end.take().or_else(|| self.reason_to_stop(&attendance));
                if self.early_end.is_some() {
                    return;
                }
            }
            if phase == Phase::Measure {
                self.seated_counts.push(attendance.seated);
            }
            let sample_due_us = self.last_sampled.at_us + SAMPLE_US;
            let wait_us = until_us.min(sample_due_us).saturating_sub(self.plan.now_us()).min(POLL_US);
            thread::sleep(Duration::from_micros(wait_us));
            if self.plan.now_us() >= sample_due_us {
                self.sample(phase);
            }
        }
    }

    fn reason_to_stop(&self, attendance: &Attendance) -> Option<EarlyEnd> {
        if is_interrupted() {
            Some(EarlyEnd::Interrupted)
        } else if let (Some(server), None) = (&self.target.launched, self.last_sampled.server) {
            Some(EarlyEnd::Failed(format!("the server ended. Its log:\n{}", server.last_words())))
        } else {
            let tried_enough = attendance.settled >= HOPELESS_JOINS.min(self.plan.scenario.players.0);
            let is_hopeless = tried_enough && attendance.joins.count() == 0;
            is_hopeless.then(|| EarlyEnd::Failed("the first players could not join".into()))
        }
    }

    fn sample(&mut self, phase: Phase) {
        let (now, tally, attendance) = (self.read(), self.crowd.take_recent(), self.crowd.attendance());
        let before = std::mem::replace(&mut self.last_sampled, now);
        let sample = Sample {
            at_s: now.at_us as f64 / 1e6,
            phase,
            players: attendance.seated,
            frames_per_s: tally.get(Count::Frames) as f64 / now.seconds_since(&before),
            latency_p50_ms: tally.latency.percentile_ms(50.0),
            latency_p99_ms: tally.latency.percentile_ms(99.0),
            tick_jitter_p99_ms: tally.tick_jitter.percentile_ms(99.0),
            server_cpu_percent: now.cpu_percent_since(&before, |reading| reading.server),
            server_memory_mb: now.server.map(|usage| usage.resident_bytes as f64 / 1e6),
            generator_cpu_percent: now.cpu_percent_since(&before, |reading| reading.generator),
        };
        self.progress.show(&sample, attendance.faults.total());
        if phase != Phase::Leave {
            self.timeline.push(sample);
        }
    }

    fn read(&self) -> Reading {
        read(&self.plan, self.target, &self.generator)
    }
}

fn read(plan: &Plan, target: &Target, generator: &Process) -> Reading {
    let server = target.process.as_ref().ok().and_then(Process::usage);
    let generator = generator.usage();
    let other_work_s = server.zip(generator).zip(busy_s(&target.cpus()));
    let other_work_s = other_work_s.map(|((server, generator), busy_s)| busy_s - server.cpu_s - generator.cpu_s);
    Reading { at_us: plan.now_us(), server, generator, other_work_s }
}
