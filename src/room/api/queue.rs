use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Profile;
use crate::room::names::is_word;

const MAX_SIZE: usize = 256;

/// A queue in which players wait until there are enough for a match. Only those who ask for the same options are matched.
#[derive(Clone)]
#[must_use = "give it to `Features::queue`"]
pub struct Queue {
    pub(crate) name: String,
    pub(crate) size: usize,
    pub(crate) teams: usize,
    pub(crate) rating: Option<Gap>,
    /// The fewest players, and the wait after which they are enough.
    pub(crate) short_start: Option<(usize, u64)>,
    pub(crate) region_wait_ms: Option<u64>,
    pub(crate) rule: Option<Arc<Rule>>,
}

type Rule = dyn Fn(&Ticket, &Ticket) -> bool + Send + Sync;

#[derive(Clone)]
pub(crate) struct Gap {
    pub stat: String,
    pub at_first: f64,
    pub per_second: f64,
}

/// A player in a queue, as a game's own [rule](Queue::rule) sees them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ticket {
    /// Their id, from the join token.
    pub player: String,
    /// The region that their client has named, or nothing.
    pub region: String,
    /// The options that they have asked for.
    pub options: Value,
    /// What the backend has put in their join token, or null.
    pub claims: Value,
    /// It is empty unless the game has profiles.
    pub profile: Profile,
}

impl Queue {
    /// The queue at `/queues/<name>`, for matches of `size` players: 256 at most. No two queues of a server may have the
    /// same name.
    pub fn new(name: &str, size: usize) -> Self {
        Self { name: name.into(), size, teams: 1, rating: None, short_start: None, region_wait_ms: None, rule: None }
    }

    /// Splits each match into this many teams of the same size, with ratings as even as parties allow.
    pub fn teams(self, teams: usize) -> Self {
        Self { teams, ..self }
    }

    /// Matches players whose [ratings](super::Features::rating) lie within `gap` of that of one of them. The gap widens by
    /// `per_second` while that player waits.
    pub fn rated(self, stat: &str, gap: f64, per_second: f64) -> Self {
        Self { rating: Some(Gap { stat: stat.into(), at_first: gap, per_second }), ..self }
    }

    /// Starts a match with as few as `players`, once one of them has waited this long.
    pub fn start_short(self, players: usize, after_ms: u64) -> Self {
        Self { short_start: Some((players, after_ms)), ..self }
    }

    /// Matches only players of the same region, until one of them has waited this long.
    pub fn regions(self, wait_ms: u64) -> Self {
        Self { region_wait_ms: Some(wait_ms), ..self }
    }

    /// Matches two players only if `allows` says so, asked both ways round. It is not asked about members of one party,
    /// nor for backfill. If it panics, they are not matched.
    pub fn rule(self, allows: impl Fn(&Ticket, &Ticket) -> bool + Send + Sync + 'static) -> Self {
        Self { rule: Some(Arc::new(allows)), ..self }
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        let problem = if !is_word(&self.name) {
            "its name must be 1 to 64 ASCII letters, digits, _ or -"
        } else if !(1..=MAX_SIZE).contains(&self.size) {
            "its size must be from 1 to 256"
        } else if self.teams == 0 || !self.size.is_multiple_of(self.teams) {
            "its size must be a multiple of its number of teams"
        } else if self.short_start.is_some_and(|(players, _)| !(1..=self.size).contains(&players)) {
            "a short start must have from 1 player to the queue's size"
        } else if self.rating.as_ref().is_some_and(|gap| !(gap.at_first >= 0.0 && gap.per_second >= 0.0)) {
            "its rating gap, and how that widens, must be 0 or more"
        } else {
            return Ok(());
        };
        Err(format!("the queue {:?}: {problem}", self.name))
    }
}
