//! The search for the most players that meet the goal: double until a run misses it, then halve the gap.

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::interrupt::is_interrupted;
use crate::outcome::Outcome;
use crate::report::progress;
use crate::report::units::plural;
use crate::run::run;
use crate::scenario::Scenario;
use crate::scenario::bounds::{Players, Whole};
use crate::target::Rig;
use crate::verdict::{Limit, Verdict};

/// The search ends when what missed the goal is within this share of what met it.
const PRECISION: f64 = 0.05;

#[derive(clap::Args)]
#[command(next_help_heading = "Search")]
#[group(skip)]
pub struct Options {
    /// Exit with 1 unless the server holds this many players
    #[arg(long, value_name = "PLAYERS", default_value = "1")]
    need: Players,
    /// Try no more players than this
    #[arg(long, value_name = "PLAYERS", default_value = "1000000")]
    max_players: Players,
}

#[derive(Serialize)]
pub struct Capacity {
    pub met: bool,
    /// The user ended the search early.
    pub interrupted: bool,
    pub need: usize,
    pub players: usize,
    pub players_per_core: Option<f64>,
    pub down_mbit_s: Option<f64>,
    pub up_mbit_s: Option<f64>,
    /// Unless this is the server, it may hold more.
    pub limit: Limit,
    pub limit_detail: String,
    /// In the order of running.
    pub runs: Vec<Outcome>,
}

/// In rooms.
struct Search {
    most_met: usize,
    least_missed: Option<usize>,
    ceiling: usize,
}

impl Search {
    fn after(&mut self, rooms: usize, met: bool) -> Option<usize> {
        if met {
            self.most_met = rooms;
        } else {
            self.least_missed = Some(rooms);
        }
        let Some(missed) = self.least_missed else {
            return (rooms < self.ceiling).then(|| self.ceiling.min(rooms * 2));
        };
        let gap = missed - self.most_met;
        (gap > 1 && gap as f64 > self.most_met as f64 * PRECISION).then_some(self.most_met + gap / 2)
    }
}

impl Capacity {
    pub fn find(rig: &Rig, scenario: &Scenario, options: &Options) -> Result<Self> {
        ensure!(
            scenario.rate.0 > 0.0 || scenario.goal.tick_jitter_ms.or(scenario.goal.find_ms).is_some(),
            "idle players have no latency to keep: set a rate above 0, or a goal for tick jitter or for finding a room"
        );
        let (size, max_players) = (scenario.room_size.0, options.max_players.0);
        ensure!(max_players >= size, "--max-players is less than one room of {size}");
        let ceiling = (max_players.min(rig.max_players) / size).max(1);
        let mut search = Search { most_met: 0, least_missed: None, ceiling };
        let (mut runs, mut next, mut failure) = (Vec::new(), Some(scenario.rooms().min(ceiling)), None);
        while let Some(rooms) = next.filter(|_| !is_interrupted()) {
            let mut step = scenario.clone();
            step.players = Whole(rooms * size);
            match run(rig, &step) {
                Ok(outcome) => {
                    progress::show_step(&outcome);
                    next = match (outcome.verdict(), outcome.limit()) {
                        (Verdict::Interrupted, _) => next,
                        // Fewer bots would be no more welcome to the game.
                        (Verdict::Missed, Limit::Scenario) => None,
                        _ => search.after(rooms, outcome.met),
                    };
                    runs.push(outcome);
                }
                Err(error) if runs.is_empty() => return Err(error),
                Err(_) if is_interrupted() => {}
                // What was learned so far stands, even if the last run left the server unreachable.
                Err(error) => (next, failure) = (None, Some(format!("{error:#}"))),
            }
        }
        ensure!(!runs.is_empty(), "interrupted");
        let interrupted = next.is_some();
        let misses = runs.iter().filter(|run| run.verdict() == Verdict::Missed);
        let (limit, limit_detail) = match (failure, misses.min_by_key(|run| run.scenario.players.0)) {
            _ if interrupted => (Limit::Interrupted, "the search was interrupted".into()),
            (Some(why), _) => (Limit::Interrupted, format!("the search could not go on: {why}")),
            (_, Some(run)) => (run.limit(), describe_miss(run)),
            _ if max_players <= rig.max_players => (Limit::MaxPlayers, "the search ended at --max-players".into()),
            _ => (Limit::Generator, rig.file_limit_advice()),
        };
        let (best, players) = (best(&runs), search.most_met * size);
        Ok(Self {
            met: players >= options.need.0,
            interrupted,
            need: options.need.0,
            players,
            players_per_core: best.and_then(|run| run.server.as_ref()).map(|found| players as f64 / found.cores as f64),
            down_mbit_s: best.map(|run| run.traffic.down_mbit_s),
            up_mbit_s: best.map(|run| run.traffic.up_mbit_s),
            limit,
            limit_detail,
            runs,
        })
    }

    pub fn verdict(&self) -> Verdict {
        Verdict::new(self.met, self.interrupted)
    }

    /// The largest run that met the goal, or else the last one.
    pub fn telling_run(&self) -> &Outcome {
        best(&self.runs).unwrap_or(&self.runs[self.runs.len() - 1])
    }
}

fn describe_miss(run: &Outcome) -> String {
    let doubt = match run.limit() {
        Limit::OtherWork => ", while other work took CPU time",
        Limit::Generator => ", but the generator, not the server, was the limit",
        _ => "",
    };
    format!("at {}, {}{doubt}", plural(run.scenario.players.0, "player"), run.misses.join("; "))
}

fn best(runs: &[Outcome]) -> Option<&Outcome> {
    runs.iter().filter(|run| run.met).max_by_key(|run| run.scenario.players.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_any_capacity_in_few_runs() {
        for (start, holds) in [1, 7, 100, 2_000].into_iter().flat_map(|start| (0..2_100).map(move |n| (start, n))) {
            let mut search = Search { most_met: 0, least_missed: None, ceiling: 2_000 };
            let tried: Vec<_> = std::iter::successors(Some(start), |&n| search.after(n, n <= holds)).take(50).collect();
            let (found, truth) = (search.most_met, holds.min(2_000));
            assert!(found <= truth && truth as f64 <= found as f64 * 1.05, "{holds}: {tried:?}");
            assert!(tried.len() <= 17 && tried.iter().all(|n| (1..=2_000).contains(n)), "{holds}: {tried:?}");
        }
    }
}
