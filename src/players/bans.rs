//! The list of banned players. Every host keeps a copy, so that a join asks nobody, and waits here to hear of changes.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::room::once::{Answer, Owner, Question, Step};
use crate::room::{Data, DataError};
use crate::service::{Event, Report, Service, Turn};

const MAX_BANS: usize = 50_000;
/// A host that has missed more changes than this is sent the whole list.
const MAX_CHANGES: usize = 4_096;

/// The list, or what has changed in it.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct BanList {
    pub version: u64,
    /// When each player's ban ends.
    pub bans: BTreeMap<String, u64>,
    /// It has only the changes since the version that the asker knew. A ban that was lifted ends at 0.
    pub is_partial: bool,
}

impl BanList {
    pub(crate) fn has(&self, player: &str, now_ms: u64) -> bool {
        self.bans.get(player).is_some_and(|&until_ms| now_ms < until_ms)
    }

    pub(crate) fn update(&mut self, news: Self) {
        if !news.is_partial {
            return *self = news;
        }
        self.version = news.version;
        for (player, until_ms) in news.bans {
            if until_ms == 0 {
                self.bans.remove(&player)
            } else {
                self.bans.insert(player, until_ms)
            };
        }
    }
}

/// Each ban is a record, named by its player, that holds when it ends.
#[derive(Default)]
pub(crate) struct Bans {
    list: BanList,
    ends: BTreeSet<(u64, String)>,
    /// Whom the last changes were about. Each has raised the version by one.
    changes: VecDeque<String>,
    /// Each host that has the present list, and the id of its question.
    waiting: BTreeMap<Owner, uuid::Uuid>,
}

impl Bans {
    /// Without a time, it lifts the ban.
    fn set(&mut self, player: &str, until_ms: Option<u64>, turn: &mut Turn) {
        self.list.bans.remove(player).inspect(|&old_ms| _ = self.ends.remove(&(old_ms, player.into())));
        match until_ms {
            Some(until_ms) => {
                self.insert(player, until_ms);
                turn.write(player, &until_ms);
            }
            None => turn.delete(player),
        }
        self.list.version += 1;
        self.changes.push_back(player.into());
        self.changes.drain(..self.changes.len().saturating_sub(MAX_CHANGES));
    }

    fn insert(&mut self, player: &str, until_ms: u64) {
        self.list.bans.insert(player.into(), until_ms);
        self.ends.insert((until_ms, player.into()));
    }

    fn ban(&mut self, player: &str, until_ms: Option<u64>, turn: &mut Turn) -> Answer {
        let known = self.list.version;
        // Each change takes away a ban that is over, so that those never fill the list.
        if let Some((_, over)) = self.ends.first().filter(|&&(end_ms, _)| end_ms <= turn.now_ms).cloned() {
            self.set(&over, None, turn);
        }
        if until_ms.is_some() && self.list.bans.len() >= MAX_BANS && !self.list.bans.contains_key(player) {
            return Answer::error(409, "too_many_bans", &format!("a server may have {MAX_BANS} bans"));
        }
        self.set(player, until_ms, turn);
        let news = self.news_since(Some(known));
        std::mem::take(&mut self.waiting).into_iter().for_each(|(host, id)| turn.answer_to(host, id, news.clone()));
        Answer::new(200, &json!({ "id": player, "bannedUntil": until_ms }))
    }

    fn news_since(&self, known: Option<u64>) -> Answer {
        let missed = known.and_then(|known| usize::try_from(self.list.version.checked_sub(known)?).ok());
        let Some(first) = missed.and_then(|missed| self.changes.len().checked_sub(missed)) else {
            return Answer::new(200, &self.list);
        };
        let change = |player: &String| (player.clone(), self.list.bans.get(player).copied().unwrap_or(0));
        let bans = self.changes.range(first..).map(change).collect();
        Answer::new(200, &BanList { version: self.list.version, bans, is_partial: true })
    }
}

impl Service for Bans {
    fn restore(&mut self, player: &str, record: &Data) -> Result<(), DataError> {
        record.read().map(|until_ms| self.insert(player, until_ms))
    }

    fn handle(&mut self, event: Event, turn: &mut Turn) {
        // Versions begin at a random number, so that none from before a restart passes for one of these.
        if self.list.version == 0 {
            self.list.version = turn.dice.bits() >> 12;
        }
        let Event::Message(message) = event else { return };
        let Step::Question(question) = &message.step else { return };
        let answer = match &**question {
            Question::Bans { known } if *known == Some(self.list.version) => {
                self.waiting.insert(message.from, message.id);
                return;
            }
            Question::Bans { known } => self.news_since(*known),
            Question::Ban { player, until_ms } => self.ban(player, *until_ms, turn),
            _ => return,
        };
        turn.answer(&message, answer);
    }

    fn deadline_ms(&self) -> Option<u64> {
        None
    }

    fn report(&self, report: &mut Report) {
        report.bans = self.list.bans.len();
    }
}
