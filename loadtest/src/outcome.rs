//! The figures of one run. This is also the JSON output.

use serde::Serialize;

use crate::bots::{LACKS_FILES, LACKS_PORTS};
use crate::meter::{Count, Reasons, Tally, Times};
use crate::report::units::ms;
use crate::run::{Record, Sample};
use crate::scenario::{Goal, Protocol, Scenario};
use crate::target::Target;
use crate::verdict::{Limit, Verdict, misses};

/// IPv4, and TCP with timestamps.
const PACKET_HEADER_BYTES: u64 = 52;
const SEGMENT_BYTES: u64 = 1_448;
const SATURATED_PERCENT: f64 = 95.0;
/// The generator is the limit when its own delay is this much of a time that the goal is about.
const TELLING_LAG_SHARE: f64 = 0.25;
const TELLING_OTHER_WORK_PERCENT: f64 = 15.0;

#[derive(Serialize)]
pub struct Outcome {
    pub met: bool,
    /// The user ended the run early, so it neither met nor missed the goal.
    pub interrupted: bool,
    pub misses: Vec<String>,
    pub notes: Vec<String>,
    pub scenario: Scenario,
    pub measured_s: f64,
    /// The mean over the measured window. Figures for each player are divided by this.
    pub players_seated: f64,
    pub latency_ms: Option<Spread>,
    pub tick_jitter_ms: Option<Spread>,
    pub find_ms: Option<Spread>,
    pub join_ms: Option<Spread>,
    /// At the goal's percentile.
    pub goal_latency_ms: Option<f64>,
    pub traffic: Traffic,
    pub refusals: Reasons,
    pub faults: Reasons,
    pub server: Option<Server>,
    pub generator: Generator,
    /// The share of their CPUs that went to neither.
    pub other_work_percent: Option<f64>,
    pub timeline: Vec<Sample>,
    #[serde(skip)]
    pub tally: Tally,
}

#[derive(Serialize)]
pub struct Spread {
    pub count: u64,
    pub p50: f64,
    pub p90: f64,
    pub p99: f64,
    pub p99_9: f64,
    pub max: f64,
}

/// Down is from the server to the players.
#[derive(Serialize)]
pub struct Traffic {
    pub sent: u64,
    pub answered: u64,
    pub unanswered: u64,
    pub sent_per_s: f64,
    pub answered_per_s: f64,
    pub frames_per_s: f64,
    pub inputs_per_s: f64,
    pub paces: u64,
    pub down_bytes_per_player_s: Option<f64>,
    pub up_bytes_per_player_s: Option<f64>,
    /// With an estimate of TCP/IP's headers.
    pub down_mbit_s: f64,
    pub up_mbit_s: f64,
    pub checked: u64,
    pub compared: u64,
    pub players_replaced: u64,
    pub players_sent_away: u64,
    pub slow_readers_dropped: u64,
}

#[derive(Serialize)]
pub struct Server {
    pub process: String,
    pub cores: usize,
    /// Of one core.
    pub cpu_percent: f64,
    pub cpu_us_per_frame: Option<f64>,
    pub memory_empty_mb: f64,
    pub memory_start_mb: f64,
    pub memory_end_mb: f64,
    pub memory_peak_mb: f64,
    pub memory_per_player_kb: Option<f64>,
}

#[derive(Serialize)]
pub struct Generator {
    pub threads: usize,
    /// Of one core.
    pub cpu_percent: f64,
    /// At the goal's percentile.
    pub lag_ms: f64,
    pub was_the_limit: bool,
}

impl Outcome {
    pub fn new(scenario: &Scenario, target: &Target, record: Record) -> Self {
        let (tally, faults) = (&record.tally, &record.attendance.faults);
        let misses = misses(scenario, &record);
        let traffic = Traffic::new(&record);
        let generator = Generator::new(&scenario.goal, &record);
        let mut outcome = Self {
            met: misses.is_empty() && !record.was_interrupted(),
            interrupted: record.was_interrupted(),
            notes: Vec::new(),
            other_work_percent: other_work_percent(target, &record),
            misses,
            scenario: scenario.clone(),
            measured_s: record.measured_s,
            players_seated: record.players_seated,
            latency_ms: Spread::of(&tally.latency),
            tick_jitter_ms: Spread::of(&tally.tick_jitter),
            find_ms: Spread::of(&record.attendance.finds),
            join_ms: Spread::of(&record.attendance.joins),
            goal_latency_ms: tally.latency.percentile_ms(scenario.goal.percentile.0),
            refusals: tally.refusals.clone(),
            faults: faults.clone(),
            server: Server::new(target, &record, traffic.frames_per_s),
            traffic,
            generator,
            timeline: record.timeline,
            tally: record.tally,
        };
        outcome.notes = notes(&outcome, target);
        outcome
    }

    /// The share of the CPUs that other work took, if it is enough to matter.
    pub fn disturbance_percent(&self) -> Option<f64> {
        self.other_work_percent.filter(|&percent| percent >= TELLING_OTHER_WORK_PERCENT)
    }
}

fn other_work_percent(target: &Target, Record { readings: [_, first, last], .. }: &Record) -> Option<f64> {
    let share = (last.other_work_s? - first.other_work_s?) / last.seconds_since(first) / target.cpus().len() as f64;
    Some(share.clamp(0.0, 1.0) * 100.0)
}

pub fn latency_name(scenario: &Scenario) -> &'static str {
    match scenario.protocol {
        Protocol::Rooms => "Command to ack",
        Protocol::Relay => "Relay delivery",
    }
}

fn notes(outcome: &Outcome, target: &Target) -> Vec<String> {
    let (generator, mut notes) = (&outcome.generator, Vec::new());
    if generator.was_the_limit {
        let so = match (outcome.verdict(), outcome.limit()) {
            (Verdict::Missed, Limit::Generator | Limit::OtherWork) => "this miss may not be the server's",
            _ => "the server is quicker than it looks here",
        };
        notes.push(format!(
            "The generator was the limit (CPU {:.0}%, {} behind), so {so}. Give it more CPUs, or a machine of its own.",
            generator.cpu_percent,
            ms(generator.lag_ms)
        ));
    }
    if let Some(percent) = outcome.disturbance_percent() {
        notes.push(format!("Other work took {percent:.0}% of the CPUs, so these times are worse than they need be."));
    }
    if let Err(why) = target.process {
        notes.push(format!("The server's CPU and memory are unknown: {why}."));
    }
    if target.generator_cpus.iter().any(|cpu| target.server_cpus.contains(cpu)) {
        notes.push("The server and the generator share CPUs. Give the server fewer, with --cores or taskset.".into());
    }
    if target.launched.as_ref().is_some_and(|server| server.saves_to_memory()) {
        notes.push("The data directory is in memory, so saving is free. Set TMPDIR to a folder on a disk.".into());
    }
    if cfg!(debug_assertions) {
        notes.push("This generator is a debug build, many times slower than one made with --release.".into());
    }
    notes
}

impl Spread {
    fn of(times: &Times) -> Option<Self> {
        let [p50, p90, p99, p99_9, max] = [50.0, 90.0, 99.0, 99.9, 100.0].map(|at| times.percentile_ms(at));
        Some(Self { count: times.count(), p50: p50?, p90: p90?, p99: p99?, p99_9: p99_9?, max: max? })
    }
}

impl Traffic {
    fn new(record: &Record) -> Self {
        let (tally, measured_s) = (&record.tally, record.measured_s);
        let per_s = |total: u64| if measured_s > 0.0 { total as f64 / measured_s } else { 0.0 };
        let mbit_s = |bytes, messages| {
            let packets = tally.get(messages) + tally.get(bytes) / SEGMENT_BYTES;
            per_s(tally.get(bytes) + packets * PACKET_HEADER_BYTES) * 8.0 / 1e6
        };
        Self {
            sent: tally.get(Count::Sent),
            answered: tally.get(Count::Answered),
            unanswered: tally.get(Count::Unanswered),
            sent_per_s: per_s(tally.get(Count::Sent)),
            answered_per_s: per_s(tally.get(Count::Answered)),
            frames_per_s: per_s(tally.get(Count::Frames)),
            inputs_per_s: per_s(tally.get(Count::Inputs)),
            paces: tally.get(Count::Paces),
            down_bytes_per_player_s: record.per_player(per_s(tally.get(Count::BytesIn))),
            up_bytes_per_player_s: record.per_player(per_s(tally.get(Count::BytesOut))),
            down_mbit_s: mbit_s(Count::BytesIn, Count::MessagesIn),
            up_mbit_s: mbit_s(Count::BytesOut, Count::MessagesOut),
            checked: tally.get(Count::Checked),
            compared: tally.get(Count::Compared),
            players_replaced: tally.get(Count::Replaced),
            players_sent_away: tally.get(Count::SentAway),
            slow_readers_dropped: tally.get(Count::SlowReadersDropped),
        }
    }
}

impl Server {
    fn new(target: &Target, record: &Record, frames_per_s: f64) -> Option<Self> {
        let [_, first, last] = &record.readings;
        let cpu_percent = last.cpu_percent_since(first, |reading| reading.server)?;
        let [empty, start, end] = record.readings.map(|reading| Some(reading.server?.resident_bytes as f64 / 1e6));
        Some(Self {
            process: target.process.as_ref().ok()?.describe(),
            cores: target.server_cpus.len().max(1),
            cpu_percent,
            cpu_us_per_frame: (frames_per_s > 0.0).then(|| cpu_percent * 1e4 / frames_per_s),
            memory_empty_mb: empty?,
            memory_start_mb: start?,
            memory_end_mb: end?,
            memory_peak_mb: record.timeline.iter().filter_map(|sample| sample.server_memory_mb).fold(end?, f64::max),
            memory_per_player_kb: record.per_player((end? - empty?).max(0.0) * 1e3),
        })
    }
}

impl Generator {
    fn new(goal: &Goal, Record { tally, readings: [_, first, last], threads, attendance, .. }: &Record) -> Self {
        let cpu_percent = last.cpu_percent_since(first, |reading| reading.generator).unwrap_or(0.0);
        let lag_ms = tally.lag.percentile_ms(goal.percentile.0).unwrap_or(0.0);
        let lag_tells = |times: &Times, limit_ms: f64| {
            let found_ms = times.percentile_ms(goal.percentile.0);
            found_ms.is_some_and(|found_ms| lag_ms >= found_ms.max(limit_ms) * TELLING_LAG_SHARE)
        };
        let is_our_lack = |(what, _): &(&str, u64)| what.ends_with(LACKS_FILES) || what.ends_with(LACKS_PORTS);
        let was_the_limit = cpu_percent >= SATURATED_PERCENT * *threads as f64
            || lag_tells(&tally.latency, goal.latency_ms.0)
            || goal.tick_jitter_ms.is_some_and(|limit_ms| lag_tells(&tally.tick_jitter, limit_ms.0))
            || goal.find_ms.is_some_and(|limit_ms| lag_tells(&attendance.finds, limit_ms.0))
            || attendance.faults.commonest_first().iter().any(is_our_lack);
        Self { threads: *threads, cpu_percent, lag_ms, was_the_limit }
    }
}
