//! Whether a run met the goal and, if it did not, why not and whose doing that was.

use serde::Serialize;

use crate::meter::{Count, Tally, Times};
use crate::outcome::{Outcome, latency_name};
use crate::report::units::{count, figure, ms};
use crate::run::{EarlyEnd, Record};
use crate::scenario::{Protocol, Scenario};

/// How a fault begins when the server answered a join with a refusal, which no slowness of the machine explains.
const REFUSED_JOINS: [&str; 3] =
    ["could not join: HTTP ", "could not join: closed with ", "could not join: RoomJoinFailed "];

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Met,
    Missed,
    /// The user ended the test before there was an answer.
    Interrupted,
}

/// What kept a run from the goal, or a search from going higher.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Server,
    Generator,
    OtherWork,
    /// The game did not let the bots play, so they put less load on the server than was asked for.
    Scenario,
    MaxPlayers,
    Interrupted,
}

impl Verdict {
    pub fn new(met: bool, interrupted: bool) -> Self {
        match (interrupted, met) {
            (true, _) => Self::Interrupted,
            (false, true) => Self::Met,
            (false, false) => Self::Missed,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Met => "met",
            Self::Missed => "missed",
            Self::Interrupted => "interrupted",
        }
    }
}

impl Outcome {
    pub fn verdict(&self) -> Verdict {
        Verdict::new(self.met, self.interrupted)
    }

    /// Whose doing a miss is.
    pub fn limit(&self) -> Limit {
        let is_refused_join = |(fault, _): &(&str, u64)| REFUSED_JOINS.iter().any(|start| fault.starts_with(start));
        if self.faults.commonest_first().iter().any(is_refused_join) {
            Limit::Server
        } else if unplayed(&self.scenario, &self.tally, self.players_seated).is_some() {
            Limit::Scenario
        } else if self.disturbance_percent().is_some() {
            Limit::OtherWork
        } else if self.generator.was_the_limit {
            Limit::Generator
        } else {
            Limit::Server
        }
    }
}

/// Each way in which the run fell short of the goal, in words.
pub fn misses(scenario: &Scenario, record: &Record) -> Vec<String> {
    let (goal, tally) = (&scenario.goal, &record.tally);
    let mut misses = Vec::from_iter(unplayed(scenario, tally, record.players_seated));
    let percentile = goal.percentile.0;
    let mut judge = |name: &str, times: &Times, limit_ms: f64, if_none: &str| match times.percentile_ms(percentile) {
        Some(found_ms) if found_ms <= limit_ms => {}
        Some(found_ms) => misses.push(format!("p{percentile} {name} is {}, above {limit_ms} ms", ms(found_ms))),
        None if record.was_interrupted() => {}
        None => misses.push(if_none.into()),
    };
    if scenario.rate.0 > 0.0 {
        let name = latency_name(scenario).to_lowercase();
        judge(&name, &tally.latency, goal.latency_ms.0, "nothing was acked or delivered, so nothing was timed");
    }
    if let Some(limit_ms) = goal.tick_jitter_ms {
        judge("tick jitter", &tally.tick_jitter, limit_ms.0, "no tick was seen");
    }
    if let Some(limit_ms) = goal.find_ms {
        judge("time to find a room", &record.attendance.finds, limit_ms.0, "no room was found");
    }
    if let unanswered @ 1.. = tally.get(Count::Unanswered) {
        let what = if scenario.protocol == Protocol::Relay { "deliveries" } else { "acks" };
        misses.push(format!("{} {what} never came", count(unanswered as f64)));
    }
    let faults = record.attendance.faults.commonest_first().into_iter();
    misses.extend(faults.map(|(what, times)| format!("{} × {what}", count(times as f64))));
    if let Some(EarlyEnd::Failed(why)) = &record.early_end {
        misses.push(format!("the run was cut short: {why}"));
    }
    misses
}

/// Why the load was far from the one asked for, if the game's rules made it so.
fn unplayed(scenario: &Scenario, tally: &Tally, players_seated: f64) -> Option<String> {
    let (refused, allowed) = (tally.refused_share(), scenario.goal.refused.0);
    if refused > allowed {
        let (commonest, _) = tally.refusals.commonest_first()[0];
        return Some(format!(
            "the game refused {}% of the commands (most often with {commonest}), and the goal allows {}%",
            figure(refused * 100.0),
            count(allowed * 100.0)
        ));
    }
    let is_deserted = tally.get(Count::SentAway) > 0 && players_seated < scenario.players.0 as f64 / 2.0;
    is_deserted.then(|| "the game sent players away so often that fewer than half were seated".into())
}
