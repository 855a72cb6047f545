//! The players who have one stat, in its order. Their profiles send it each new value.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::{Value, json};

use crate::room::once::{Action, Answer, Owner, Question, Score, Step};
use crate::room::{Data, DataError};
use crate::service::{Event, Report, Service, Turn};

pub(crate) struct Leaderboard {
    stat: String,
    /// A player who was taken off the board keeps a version here, so that a late score cannot bring them back.
    scores: BTreeMap<Rc<str>, Score>,
    order: indexset::BTreeSet<(i64, Rc<str>)>,
}

/// Higher values have lower keys.
fn key(value: f64) -> i64 {
    // Adding zero turns -0 into 0.
    let bits = (value + 0.0).to_bits().cast_signed();
    !(bits ^ ((bits >> 63).cast_unsigned() >> 1).cast_signed())
}

impl Leaderboard {
    pub(crate) fn new(stat: &str) -> Self {
        Self { stat: stat.into(), scores: BTreeMap::new(), order: indexset::BTreeSet::new() }
    }

    fn set(&mut self, player: &str, score: Score) {
        let (player, old) =
            self.scores.remove_entry(player).map_or_else(|| (player.into(), None), |(player, old)| (player, old.value));
        old.inspect(|&value| _ = self.order.remove(&(key(value), player.clone())));
        score.value.inspect(|&value| _ = self.order.insert((key(value), player.clone())));
        self.scores.insert(player, score);
    }

    /// Players with the same value share a rank.
    fn rank(&self, value: f64) -> usize {
        self.order.rank(&(key(value), "".into())) + 1
    }

    fn ranks(&self, offset: usize, limit: usize, player: Option<&str>) -> Value {
        let entry = |index| {
            let (_, id) = self.order.get_index(index)?;
            let Score { value, name, .. } = &self.scores[id];
            Some(json!({ "rank": self.rank((*value)?), "id": &**id, "name": name, "value": value }))
        };
        let entries: Vec<_> = (offset..self.order.len()).take(limit).filter_map(entry).collect();
        let own = player.and_then(|player| self.scores.get(player)?.value);
        let you = own.map(|value| json!({ "rank": self.rank(value), "value": value }));
        json!({ "stat": self.stat, "total": self.order.len(), "entries": entries, "you": you })
    }
}

impl Service for Leaderboard {
    fn restore(&mut self, player: &str, record: &Data) -> Result<(), DataError> {
        record.read().map(|score| self.set(player, score))
    }

    fn handle(&mut self, event: Event, turn: &mut Turn) {
        let Event::Message(message) = event else { return };
        match (&message.step, &message.from) {
            (Step::Request { action: Action::Rank(score), .. }, Owner::Profile(player)) => {
                if self.scores.get(player.as_str()).is_none_or(|old| old.version < score.version) {
                    turn.write(player, score);
                    self.set(player, score.clone());
                }
                turn.post(message.answer(Step::Receipt));
            }
            (Step::Question(question), _) if let Question::Ranks { offset, limit, player } = &**question => {
                turn.answer(&message, Answer::new(200, &self.ranks(*offset, *limit, player.as_deref())));
            }
            _ => {}
        }
    }

    fn deadline_ms(&self) -> Option<u64> {
        None
    }

    fn report(&self, report: &mut Report) {
        report.leaderboards.insert(self.stat.clone(), self.order.len());
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, cases: 24, ..Default::default() })]

        #[test]
        fn ranks_are_those_of_a_sorted_list(changes in prop::collection::vec((0..3_000, prop::option::weighted(0.9, -40..40)), 0..4_000)) {
            let (mut board, mut plain) = (Leaderboard::new("wins"), BTreeMap::new());
            for (player, value) in changes {
                let (player, value) = (format!("p{player}"), value.map(|value| f64::from(value) / 4.0));
                board.set(&player, Score { version: 1, value, name: None });
                plain.insert(player, value);
            }
            let mut sorted: Vec<_> = plain.into_iter().filter_map(|(player, value)| Some((value?, player))).collect();
            sorted.sort_by(|one, two| two.0.total_cmp(&one.0).then(one.1.cmp(&two.1)));
            let entry = |(value, id): &(f64, String)| {
                json!({ "rank": sorted.partition_point(|(other, _)| other > value) + 1, "id": id, "name": null, "value": value })
            };
            prop_assert_eq!(&board.ranks(0, usize::MAX, None)["entries"], &sorted.iter().map(entry).collect::<Value>());
            prop_assert_eq!(&board.ranks(usize::MAX, 5, Some("nobody"))["entries"], &json!([]));
        }
    }
}
