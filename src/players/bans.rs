//! The list of banned players. Every host keeps a copy, so that a join asks nobody, and waits here to hear of changes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::room::once::{Answer, Message, Owner, Question, Step};
use crate::room::{Data, DataError};
use crate::service::{Event, Report, Service, Turn};

const MAX_BANS: usize = 50_000;

/// Field names are part of the format.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct BanList {
    /// A new random number after each change.
    pub version: u64,
    /// When each player's ban ends.
    pub bans: BTreeMap<String, u64>,
}

impl BanList {
    pub(crate) fn has(&self, player: &str, now_ms: u64) -> bool {
        self.bans.get(player).is_some_and(|&until_ms| now_ms < until_ms)
    }
}

#[derive(Default)]
pub(crate) struct Bans {
    list: BanList,
    /// The last question of each host that has the present list.
    waiting: BTreeMap<Owner, Message>,
}

impl Bans {
    fn change(&mut self, player: &str, until_ms: Option<u64>, turn: &mut Turn) -> Answer {
        self.list.bans.retain(|other, until_ms| other != player && turn.now_ms < *until_ms);
        if self.list.bans.len() >= MAX_BANS {
            return Answer::error(409, "too_many_bans", &format!("a server may have {MAX_BANS} bans"));
        }
        self.list.bans.extend(until_ms.map(|until_ms| (player.into(), until_ms)));
        self.list.version = turn.dice.bits() >> 11;
        turn.write("", &self.list);
        let list = Answer::new(200, &self.list);
        std::mem::take(&mut self.waiting).into_values().for_each(|question| turn.answer(&question, list.clone()));
        Answer::new(200, &json!({ "id": player, "bannedUntil": until_ms }))
    }
}

impl Service for Bans {
    fn restore(&mut self, _: &str, record: &Data) -> Result<(), DataError> {
        record.read().map(|list| self.list = list)
    }

    fn handle(&mut self, event: Event, turn: &mut Turn) {
        let Event::Message(message) = event else { return };
        let Step::Question(question) = &message.step else { return };
        let answer = match &**question {
            Question::Bans { known } if *known == Some(self.list.version) => {
                return drop(self.waiting.insert(message.from.clone(), *message));
            }
            Question::Bans { .. } => Answer::new(200, &self.list),
            Question::Ban { player, until_ms } => self.change(player, *until_ms, turn),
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
