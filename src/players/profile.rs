//! The owner of one player's profile. It applies each award exactly once, and keeps the leaderboards up to date.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::room::once::{
    Action, Answer, Answers, Asker, Handling, Message, Owner, Question, Receiver, Request, Score, Sender, Step,
};
use crate::room::{Award, Data, DataError, Profile};
use crate::service::{Event, Need, Record, Report, Service, Turn};

/// Rooms check an award against their own copy of the profile, and several may add to it at once. So an award that has
/// been committed may take the profile to this many times its limits.
const SLACK: usize = 2;

/// A profile, as [`Question::Profile`] is answered.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Shown {
    pub id: String,
    #[serde(flatten)]
    pub profile: Profile,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_to: Option<String>,
}

/// Field names are part of the format.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Saved {
    profile: Profile,
    /// It has been erased, and nobody who has read it since has changed it.
    is_erased: bool,
    /// The player who has the profile now, and gets its awards.
    moved_to: Option<String>,
    receiver: Receiver,
    requests: Sender<Request>,
    /// What each leaderboard was last sent, and the last version that any was.
    scores: BTreeMap<String, Score>,
    version: u64,
    answers: Answers<64, { 64 << 10 }>,
}

pub(crate) struct ProfileOwner {
    player: String,
    saved: Saved,
    /// What the store has, or would have for a profile that it lacks. Unset before the first event.
    stored: Option<Data>,
}

impl ProfileOwner {
    pub(crate) fn new(player: &str) -> Self {
        Self { player: player.into(), saved: Saved::default(), stored: None }
    }

    fn on_message(&mut self, message: &Message, turn: &mut Turn) -> Option<Message> {
        if let Step::Question(question) = &message.step {
            let (Ok(answer) | Err(answer)) = self.answer(question, turn)?;
            return Some(message.answer(Step::Answer(answer)));
        }
        if message.is_for_sender() {
            let (_, answer) = self.saved.requests.handle(message);
            // A leaderboard remembers no requests, so it need not hear that it may forget one.
            return answer.filter(|_| !matches!(message.from, Owner::Leaderboard(_)));
        }
        match self.saved.receiver.handle(message, turn.now_ms) {
            Handling::Do(action) => self.act(action, turn).then(|| self.saved.receiver.confirm(message, turn.now_ms)),
            Handling::Answer(step) => Some(message.answer(step)),
            Handling::Ignore => None,
        }
    }

    /// Returns false if it cannot be done yet.
    fn act(&mut self, action: &Action, turn: &mut Turn) -> bool {
        let saved = &mut self.saved;
        match (action, saved.moved_to.clone()) {
            (Action::Award { generation, .. }, _)
                if generation.map_or(saved.is_erased, |seen| seen != saved.profile.generation) => {}
            // An award must not get to the new owner before the profile does.
            (Action::Award { .. }, Some(_))
                if saved.requests.iter().any(|request| matches!(request.action, Action::Merge(_))) =>
            {
                return false;
            }
            (Action::Award { award, .. }, Some(to)) => {
                self.send(Owner::Profile(to), Action::Award { award: award.clone(), generation: None }, turn)
            }
            (Action::Award { award, .. }, None) => self.apply(award),
            (Action::Merge(guest), _) => {
                let (own, guest) = (std::mem::take(&mut saved.profile), guest.clone());
                saved.profile = Profile { name: own.name.or(guest.name), generation: own.generation, ..guest };
                saved.profile.stats.extend(own.stats);
                saved.profile.data.extend(own.data);
                (saved.is_erased, saved.moved_to) = (false, None);
            }
            _ => return false,
        }
        true
    }

    fn apply(&mut self, award: &Award) {
        let (profile, before) = (&mut self.saved.profile.clone(), &mut self.saved.profile);
        award.0.iter().for_each(|edit| profile.apply(edit));
        if profile.check_size(SLACK).is_err() {
            tracing::warn!(player = self.player, "a profile is full, so part of an award was left out");
            profile.data = std::mem::take(&mut before.data);
            if profile.check_size(SLACK).is_err() {
                profile.stats.retain(|stat, _| before.stats.contains_key(stat));
            }
        }
        *before = std::mem::take(profile);
        self.saved.is_erased = false;
    }

    fn answer(&mut self, question: &Question, turn: &mut Turn) -> Option<Result<Answer, Answer>> {
        let changed = match question {
            Question::Profile => Ok(()),
            Question::EditProfile { award, key, by_player } => {
                self.edit(award, key.as_deref(), by_player.as_ref(), turn)
            }
            Question::MoveProfile { to } if self.saved.moved_to.as_ref() == Some(to) => Ok(()),
            Question::MoveProfile { to } => self.require_unmoved().map(|()| {
                let profile = self.take_profile(0);
                self.saved.moved_to = Some(to.clone());
                self.send(Owner::Profile(to.clone()), Action::Merge(profile), turn);
            }),
            Question::EraseProfile => {
                self.take_profile(1);
                (self.saved.is_erased, self.saved.moved_to, self.saved.answers) = (true, None, Answers::default());
                Ok(())
            }
            _ => return None,
        };
        let (id, profile, moved_to) = (self.player.clone(), self.saved.profile.clone(), self.saved.moved_to.clone());
        Some(changed.map(|()| Answer::new(200, &Shown { id, profile, moved_to })))
    }

    fn edit(
        &mut self,
        award: &Award,
        key: Option<&str>,
        by_player: Option<&Asker>,
        turn: &mut Turn,
    ) -> Result<(), Answer> {
        if let Some(earlier) = key.and_then(|key| self.saved.answers.find(key, award, turn.now_ms)) {
            return if earlier.status == 200 { Ok(()) } else { Err(earlier) };
        }
        self.require_unmoved()?;
        let profile = self.saved.profile.with(award).map_err(|why| Answer::error(400, "invalid_profile", &why))?;
        if let Some(who) = by_player.filter(|_| self.saved.profile == Profile::default()) {
            (turn.admit)(Need::NewRecord, who.address)?;
        }
        (self.saved.profile, self.saved.is_erased) = (profile, false);
        key.inspect(|key| self.saved.answers.add(key, award, Answer::new(200, &json!({})), turn.now_ms));
        Ok(())
    }

    fn require_unmoved(&self) -> Result<(), Answer> {
        let moved = |to| Err(Answer::error(409, "profile_moved", &format!("the profile has moved to {to}")));
        self.saved.moved_to.as_ref().map_or(Ok(()), moved)
    }

    /// Leaves an empty profile, whose generation is so many later.
    fn take_profile(&mut self, generations: u32) -> Profile {
        let generation = self.saved.profile.generation.wrapping_add(generations);
        std::mem::replace(&mut self.saved.profile, Profile { generation, ..Profile::default() })
    }

    fn send(&mut self, to: Owner, action: Action, turn: &mut Turn) {
        let request = Request { id: turn.dice.uuid(), to, action };
        turn.post(request.message(turn.me.clone()));
        self.saved.requests.add(request, turn.now_ms);
    }

    /// Tells each leaderboard whose stat, or the name beside it, is not as that was last told.
    fn update_scores(&mut self, turn: &mut Turn) {
        let declared = turn.games.iter().flat_map(|kind| &kind.declared.leaderboards);
        for stat in declared.chain(self.saved.scores.keys()).cloned().collect::<BTreeSet<_>>() {
            let value = self.saved.profile.stats.get(&stat).copied();
            let name = value.and(self.saved.profile.name.clone());
            if self.saved.scores.get(&stat).map_or(value.is_none(), |last| (last.value, &last.name) == (value, &name)) {
                continue;
            }
            self.saved.version += 1;
            let (score, to) = (Score { version: self.saved.version, value, name }, Owner::Leaderboard(stat.clone()));
            self.saved.requests.retain(|request| request.to != to);
            self.saved.scores.insert(stat, score.clone());
            self.send(to, Action::Rank(score), turn);
        }
    }

    fn encode(&self) -> Data {
        Data::new(&self.saved).expect("a profile always serialises")
    }
}

impl Service for ProfileOwner {
    fn restore(&mut self, _: &str, record: &Data) -> Result<(), DataError> {
        record.read().map(|saved| self.saved = saved)
    }

    fn handle(&mut self, event: Event, turn: &mut Turn) {
        if self.stored.is_none() {
            self.saved.receiver.start(turn.dice.bits());
            self.stored = Some(self.encode());
        }
        let me = turn.me.clone();
        let messages = match event {
            Event::Message(message) => Vec::from_iter(self.on_message(&message, turn)),
            _ => {
                let requests = self.saved.requests.take_repeats(turn.now_ms).into_iter().flatten();
                requests
                    .map(|request| request.message(me.clone()))
                    .chain(self.saved.receiver.run_due(&me, turn.now_ms))
                    .collect()
            }
        };
        messages.into_iter().for_each(|message| turn.post(message));
        self.update_scores(turn);
        let data = self.encode();
        if self.stored.as_ref() != Some(&data) {
            turn.out
                .writes
                .insert(String::new(), Some(Record { data: data.clone(), wakes: self.deadline_ms().is_some() }));
            self.stored = Some(data);
        }
    }

    fn deadline_ms(&self) -> Option<u64> {
        self.saved.requests.due_ms().into_iter().chain(self.saved.receiver.due_ms()).min()
    }

    fn report(&self, report: &mut Report) {
        report.profiles += 1;
    }
}
