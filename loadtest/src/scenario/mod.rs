//! What the bots do, and what counts as good enough.

pub mod bounds;
mod template;
#[cfg(test)]
mod tests;

use std::fs;

use anyhow::{Context, Result, ensure};
use bounds::{Churn, GameName, Millis, Number, Percentile, Players, Rate, RoomSize, Seconds, Share, Span, Whole};
use fastrand::Rng;
use serde::{Deserialize, Serialize};
pub use template::Template;

const BUILT_IN: [(&str, &str); 7] = [
    ("ticking", include_str!("../../scenarios/ticking.toml")),
    ("events", include_str!("../../scenarios/events.toml")),
    ("relay", include_str!("../../scenarios/relay.toml")),
    ("quick-join", include_str!("../../scenarios/quick-join.toml")),
    ("queue", include_str!("../../scenarios/queue.toml")),
    ("setup", include_str!("../../scenarios/setup.toml")),
    ("inputs", include_str!("../../scenarios/inputs.toml")),
];

pub const MAX_RELAY_ROOM_SIZE: usize = 100;
const JOINS_PER_SECOND: f64 = 1_000.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    pub game: GameName,
    #[serde(default)]
    pub protocol: Protocol,
    #[serde(default = "whole::<100, _, _>")]
    pub players: Players,
    pub room_size: RoomSize,
    /// Commands a second, of each player.
    #[serde(default = "number::<1, _, _>")]
    pub rate: Rate,
    pub ramp_up_s: Option<Seconds>,
    #[serde(default = "number::<2, _, _>")]
    pub warm_up_s: Seconds,
    #[serde(default = "number::<15, _, _>")]
    pub duration_s: Span,
    #[serde(default = "number::<10, _, _>")]
    pub timeout_s: Span,
    #[serde(default = "number::<0, _, _>")]
    pub churn_per_minute: Churn,
    #[serde(default = "number::<0, _, _>")]
    pub slow_readers: Share,
    #[serde(default = "one_percent")]
    pub checkers: Share,
    #[serde(default)]
    pub shared_view: bool,
    #[serde(default)]
    pub patches: Patches,
    #[serde(default)]
    pub find: Find,
    pub input: Option<Input>,
    #[serde(default)]
    pub goal: Goal,
    #[serde(default, skip_serializing)]
    pub on_join: Vec<Template>,
    #[serde(default, skip_serializing)]
    command: Vec<Command>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    #[default]
    Rooms,
    Relay,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Patches {
    Json,
    B1,
    #[default]
    B2,
}

/// How a bot comes by its room.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Find {
    pub by: Way,
    /// By default, the queue has the game's name.
    pub queue: Option<GameName>,
    #[serde(skip_serializing)]
    pub options: Option<Template>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Way {
    /// Connecting to a room's address makes it.
    #[default]
    Url,
    QuickJoin,
    Queue,
    /// The tester has the room made on the admin address, as a studio's backend would.
    Setup,
}

/// The controls that each bot holds, and sends at every tick.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    /// How often `data` is drawn anew.
    #[serde(default = "number::<4, _, _>")]
    pub changes_per_s: Rate,
    #[serde(skip_serializing)]
    pub data: Template,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Goal {
    pub percentile: Percentile,
    pub latency_ms: Millis,
    pub tick_jitter_ms: Option<Millis>,
    pub find_ms: Option<Millis>,
    /// The largest share of commands that the game's rules may refuse.
    pub refused: Share,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Command {
    #[serde(default = "number::<1, _, _>")]
    weight: Number<0, 1_000_000>,
    data: Template,
}

impl Default for Goal {
    fn default() -> Self {
        Self {
            percentile: Number(99.0),
            latency_ms: Number(100.0),
            tick_jitter_ms: None,
            find_ms: None,
            refused: Number(0.5),
        }
    }
}

fn number<const VALUE: u32, const MIN: u32, const MAX: u32>() -> Number<MIN, MAX> {
    Number(VALUE.into())
}

fn whole<const VALUE: usize, const MIN: u32, const MAX: u32>() -> Whole<MIN, MAX> {
    Whole(VALUE)
}

fn one_percent() -> Share {
    Number(0.01)
}

pub fn built_in(name: &str) -> Option<&'static str> {
    BUILT_IN.iter().find(|(known, _)| *known == name).map(|(_, text)| *text)
}

pub fn built_in_names() -> [&'static str; BUILT_IN.len()] {
    BUILT_IN.map(|(name, _)| name)
}

impl Scenario {
    /// `name` is that of a built-in scenario, or else a path.
    pub fn load(name: &str) -> Result<Self> {
        let text = built_in(name).map_or_else(|| fs::read_to_string(name), |text| Ok(text.into()));
        let text = text.with_context(|| {
            format!("{name} is neither a built-in scenario ({}) nor a readable file", built_in_names().join(", "))
        })?;
        toml::from_str(&text).context(name.to_owned())
    }

    /// What no single value shows.
    pub fn check(&self) -> Result<()> {
        ensure!(
            self.rate.0 == 0.0 || self.total_weight() > 0.0,
            "there is nothing to send: add a [[command]] with a weight above 0, or set rate = 0 for idle players"
        );
        ensure!(
            self.goal.latency_ms.0 < self.timeout_s.0 * 1e3,
            "goal.latency_ms must be below timeout_s, which is {} s",
            self.timeout_s.0
        );
        if self.protocol == Protocol::Relay {
            ensure!(
                (2..=MAX_RELAY_ROOM_SIZE).contains(&self.room_size.0),
                "room_size is {}, but a relay room takes 2 to {MAX_RELAY_ROOM_SIZE} players",
                self.room_size.0
            );
            ensure!(self.goal.tick_jitter_ms.is_none(), "goal.tick_jitter_ms is set, but relay rooms do not tick");
            ensure!(self.find.by == Way::Url && self.input.is_none(), "relay rooms have neither [find] nor [input]");
        }
        let Find { by, queue, options } = &self.find;
        ensure!(*by == Way::Queue || queue.is_none(), r#"find.queue needs find.by = "queue""#);
        ensure!(
            *by != Way::Url || (options.is_none() && self.goal.find_ms.is_none()),
            r#"find.options and goal.find_ms need find.by = "quick-join", "queue" or "setup""#
        );
        ensure!(
            !self.shared_view || matches!(by, Way::Url | Way::Setup),
            "shared_view needs pairs of checkers in one room, but here the server chooses who meets"
        );
        for (key, template) in
            [("find.options", options.as_ref()), ("input.data", self.input.as_ref().map(|input| &input.data))]
        {
            ensure!(template.is_none_or(Template::is_table), "{key} must be a table");
        }
        Ok(())
    }

    pub fn rooms(&self) -> usize {
        self.players.0.div_ceil(self.room_size.0)
    }

    pub fn ramp_up_us(&self) -> u64 {
        self.ramp_up_s.unwrap_or(Number((self.players.0 as f64 / JOINS_PER_SECOND).max(1.0))).seconds_as_us()
    }

    /// A command drawn by weight, as JSON text.
    pub fn draw_command(&self, rng: &mut Rng) -> Option<String> {
        let (point, mut sum) = (rng.f64() * self.total_weight(), 0.0);
        let drawn = self.command.iter().find(|command| {
            sum += command.weight.0;
            point < sum
        });
        drawn.map(|command| command.data.render(rng))
    }

    fn total_weight(&self) -> f64 {
        self.command.iter().map(|command| command.weight.0).sum()
    }
}
