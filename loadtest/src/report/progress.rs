//! Progress on standard error: one line that changes in a terminal, and plain lines anywhere else.

use std::io::{IsTerminal, Write, stderr};

use super::units::{count, ms, plural};
use crate::outcome::Outcome;
use crate::run::{Phase, Sample};
use crate::scenario::Scenario;

const SAMPLES_PER_PLAIN_LINE: usize = 5;
const CLEAR_LINE: &str = "\r\x1b[2K";

pub struct Progress {
    in_terminal: bool,
    duration_s: f64,
    phase: Option<Phase>,
    samples_in_phase: usize,
}

impl Progress {
    pub fn new(scenario: &Scenario) -> Self {
        Self {
            in_terminal: stderr().is_terminal(),
            duration_s: scenario.duration_s.0,
            phase: None,
            samples_in_phase: 0,
        }
    }

    pub fn show(&mut self, sample: &Sample, faults: u64) {
        let goes_on = self.phase.replace(sample.phase) == Some(sample.phase);
        self.samples_in_phase = if goes_on { self.samples_in_phase + 1 } else { 1 };
        let phase = match sample.phase {
            Phase::RampUp => "joining".into(),
            Phase::WarmUp => "warming up".into(),
            Phase::Measure => format!("measuring {}/{:.0} s", self.samples_in_phase, self.duration_s),
            Phase::Leave => "leaving".into(),
        };
        let parts = [
            Some(phase),
            Some(plural(sample.players, "player")),
            (faults > 0).then(|| plural(faults as usize, "fault")),
            sample.latency_p99_ms.map(|p99| format!("p99 {}", ms(p99))),
            sample.server_cpu_percent.map(|percent| format!("server {percent:.0}%")),
            sample.server_memory_mb.map(|mb| format!("{} MB", count(mb))),
            sample.generator_cpu_percent.map(|percent| format!("bots {percent:.0}%")),
        ];
        let line = parts.into_iter().flatten().collect::<Vec<_>>().join("  ");
        if self.in_terminal {
            // With wrapping off, a narrow terminal cuts the line and does not scroll.
            say(&format!("{CLEAR_LINE}\x1b[?7l{line}\x1b[?7h"));
        } else if !goes_on || self.samples_in_phase.is_multiple_of(SAMPLES_PER_PLAIN_LINE) {
            say(&format!("{line}\n"));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.in_terminal {
            say(CLEAR_LINE);
        }
    }
}

/// One run of a search.
pub fn show_step(run: &Outcome) {
    let players = count(run.scenario.players.0 as f64);
    let latency = run.goal_latency_ms.map(|found| format!("p{} {}", run.scenario.goal.percentile.0, ms(found)));
    let detail = if run.misses.is_empty() { latency } else { Some(run.misses.join("; ")) };
    let detail = detail.map(|text| format!(": {text}")).unwrap_or_default();
    say(&format!("{players:>9} players  {}{detail}\n", super::step_verdict(run)));
}

/// A terminal that has gone away must not stop the report from being written.
fn say(text: &str) {
    _ = stderr().write_all(text.as_bytes());
}
