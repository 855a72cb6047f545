//! The command line.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, Parser};

use crate::scenario::bounds::{Churn, GameName, Millis, Percentile, Players, Rate, RoomSize, Seconds, Share, Span};
use crate::scenario::{self, Scenario};
use crate::{capacity, target};

/// Finds out how many players a machine holds for your game.
///
/// Exits with 0 if the goal is met, 1 if it is missed, 2 if the test could not be run, and 130 after Ctrl-C.
#[derive(Parser)]
#[command(version)]
pub enum Cli {
    /// Plays a scenario once, and says whether the goal was met
    Run(Test),
    /// Searches for the most players that meet the goal
    Capacity {
        #[command(flatten)]
        test: Test,
        #[command(flatten)]
        search: capacity::Options,
    },
    /// Prints a built-in scenario, to start your own from
    Show {
        #[arg(value_parser = scenario::built_in_names())]
        name: String,
    },
    /// Checks a scenario, and prints its settings and some commands that bots would send
    Check(Choice),
}

#[derive(Args)]
pub struct Test {
    #[command(flatten)]
    pub choice: Choice,
    #[command(flatten)]
    pub target: target::Options,
    /// Write the results as JSON; - is standard output
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub json: Option<PathBuf>,
    /// Write a report with charts; - is standard output
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub html: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Scenario (each option overrides the file)")]
pub struct Choice {
    /// ticking, events, relay, quick-join, queue, setup, inputs, or the path of a TOML file
    #[arg(default_value = "ticking", help_heading = "Arguments")]
    scenario: String,
    /// The game's name on the server
    #[arg(long, value_name = "NAME", value_parser = |name: &str| GameName::try_from(name.to_owned()))]
    game: Option<GameName>,
    /// How many play; a search starts here
    #[arg(long, value_name = "N")]
    players: Option<Players>,
    /// Players in each room
    #[arg(long, value_name = "N")]
    room_size: Option<RoomSize>,
    /// Commands a second from each player; 0 makes them idle
    #[arg(long, value_name = "N")]
    rate: Option<Rate>,
    /// The time over which players join
    #[arg(long, value_name = "SECONDS")]
    ramp_up: Option<Seconds>,
    /// The time from the last join until measuring begins
    #[arg(long, value_name = "SECONDS")]
    warm_up: Option<Seconds>,
    /// The time that is measured
    #[arg(long, value_name = "SECONDS")]
    duration: Option<Span>,
    /// How long to wait for a room, a join, an ack or a delivery
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<Span>,
    /// The share of players replaced each minute: at 1, the mean stay is a minute
    #[arg(long, value_name = "SHARE")]
    churn: Option<Churn>,
    /// The share of players who read one message a second
    #[arg(long, value_name = "SHARE")]
    slow_readers: Option<Share>,
    /// The share of players who decode and check everything
    #[arg(long, value_name = "SHARE")]
    checkers: Option<Share>,
    /// The goal for command-to-ack or relay delivery time
    #[arg(long, value_name = "MS")]
    latency: Option<Millis>,
    /// The goal for how late ticks arrive
    #[arg(long, value_name = "MS")]
    tick_jitter: Option<Millis>,
    /// The goal for the time to find a room
    #[arg(long, value_name = "MS")]
    find_time: Option<Millis>,
    /// The percentile at which these goals hold
    #[arg(long, value_name = "P")]
    percentile: Option<Percentile>,
    /// The largest share of commands that the game's rules may refuse
    #[arg(long, value_name = "SHARE")]
    refused: Option<Share>,
}

impl Choice {
    /// The scenario's file, unless it is a built-in one.
    pub fn file(&self) -> Option<&Path> {
        scenario::built_in(&self.scenario).is_none().then(|| Path::new(&self.scenario))
    }

    pub fn load(self) -> Result<Scenario> {
        fn set<T>(field: &mut T, option: Option<T>) {
            if let Some(value) = option {
                *field = value;
            }
        }
        let mut scenario = Scenario::load(&self.scenario)?;
        // A view that one game shares, another may not.
        scenario.shared_view &= self.game.as_ref().is_none_or(|game| game.0 == scenario.game.0);
        set(&mut scenario.game, self.game);
        set(&mut scenario.players, self.players);
        set(&mut scenario.room_size, self.room_size);
        set(&mut scenario.rate, self.rate);
        set(&mut scenario.ramp_up_s, self.ramp_up.map(Some));
        set(&mut scenario.warm_up_s, self.warm_up);
        set(&mut scenario.duration_s, self.duration);
        set(&mut scenario.timeout_s, self.timeout);
        set(&mut scenario.churn_per_minute, self.churn);
        set(&mut scenario.slow_readers, self.slow_readers);
        set(&mut scenario.checkers, self.checkers);
        set(&mut scenario.goal.latency_ms, self.latency);
        set(&mut scenario.goal.tick_jitter_ms, self.tick_jitter.map(Some));
        set(&mut scenario.goal.find_ms, self.find_time.map(Some));
        set(&mut scenario.goal.percentile, self.percentile);
        set(&mut scenario.goal.refused, self.refused);
        scenario.check().context(self.scenario)?;
        Ok(scenario)
    }
}
