//! Those who wait on this core for the answer to a [`Question`], which any owner of the cluster may have to give.

use std::collections::{BTreeMap, BTreeSet};

use uuid::Uuid;

use super::core::{Core, Deadline, Timer};
use super::{Host, Io, JoinRequest, Setup};
use crate::ConnId;
use crate::players::Shown;
use crate::room::Close;
use crate::room::once::{Answer, Message, Owner, Question, Step, digest};

const MAX_ASKERS: usize = 1 << 16;
const REPEAT_MS: u64 = 1_000;
/// It outlasts a node's failover.
const TIMEOUT_MS: u64 = 10_000;

/// Who gets an answer. Each gets one, which is 503 if none has come in time.
pub(crate) enum Asker {
    Http(ConnId),
    /// Such as the admin thread.
    Other(Box<dyn FnOnce(Answer)>),
    /// A connection that waits for its player's profile.
    Join(ConnId, Box<JoinRequest>),
    /// The host itself, for the list of bans.
    Bans,
}

#[derive(Default)]
pub(super) struct Askers {
    waiting: BTreeMap<Uuid, Waiting>,
    /// When each question is repeated or given up.
    due: BTreeSet<(u64, Uuid)>,
    deadline: Deadline,
}

struct Waiting {
    to: Owner,
    /// Unset once it has been sent, if it must not be sent again.
    question: Option<Question>,
    /// Whether the owner's slot is known to be served. Messages are lost while a slot moves between nodes, so a question
    /// that can be sent only once waits for this.
    is_served: bool,
    asker: Asker,
    due_ms: u64,
    until_ms: u64,
}

impl Waiting {
    /// What to send now, and to whom.
    fn next_question(&mut self, setup: &Setup) -> Option<(Owner, Question)> {
        let question = self.question.take()?;
        if !question.may_repeat() && !self.is_served {
            self.question = Some(question);
            return Some((Owner::Askers(setup.slot_of(&self.to)), Question::IsServed));
        }
        self.question = question.may_repeat().then(|| question.clone());
        Some((self.to.clone(), question))
    }
}

impl Askers {
    /// Sends the question if it may be, and waits on.
    fn send(&mut self, core: &mut Core, id: Uuid, mut waiting: Waiting) {
        // The answer finds its way back by a slot of this core, whichever that is by now.
        if let Some(slot) = core.slots.first()
            && let Some((to, question)) = waiting.next_question(&core.setup)
        {
            core.post(Message { from: Owner::Askers(slot), to, id, step: Step::Question(question.into()) });
        }
        waiting.due_ms = if waiting.question.is_some() { core.now_ms + REPEAT_MS } else { waiting.until_ms };
        self.deadline.set(&mut core.wheel, waiting.due_ms, Timer::Askers);
        self.due.insert((waiting.due_ms, id));
        self.waiting.insert(id, waiting);
    }

    fn remove(&mut self, id: Uuid) -> Option<Waiting> {
        self.waiting.remove(&id).inspect(|waiting| _ = self.due.remove(&(waiting.due_ms, id)))
    }
}

impl<I: Io + 'static> Host<I> {
    pub(super) fn ask(&mut self, to: Owner, question: Question, asker: Asker) {
        if self.core.shutting_down || self.askers.waiting.len() >= MAX_ASKERS {
            return self.give(asker, Answer::unavailable());
        }
        // A player's newer connection takes the place of their older one, whose answer could otherwise come later.
        let id = if let Asker::Join(_, request) = &asker { digest(&request.seat()) } else { self.core.random.uuid() };
        if let Some(Waiting { asker: Asker::Join(older, _), .. }) = self.askers.remove(id) {
            self.core.io.set_paused(older, false);
            self.core.close(older, &Close::REPLACED);
        }
        let (is_served, until_ms) = (!self.core.setup.in_cluster, self.core.now_ms + TIMEOUT_MS);
        let waiting = Waiting { to, question: Some(question), is_served, asker, due_ms: 0, until_ms };
        self.askers.send(&mut self.core, id, waiting);
    }

    pub(super) fn on_answer(&mut self, id: Uuid, answer: Answer) {
        match self.askers.remove(id) {
            Some(waiting) if answer == Answer::CONTINUE => {
                self.askers.send(&mut self.core, id, Waiting { is_served: true, ..waiting });
            }
            Some(waiting) => self.give(waiting.asker, answer),
            None => {}
        }
    }

    /// Repeats the questions that are due for that, and gives up on those whose time is over.
    pub(super) fn follow_up_questions(&mut self) {
        self.askers.deadline.clear(&mut self.core.wheel);
        while let Some(&(due_ms, id)) = self.askers.due.first() {
            if due_ms > self.core.now_ms {
                return self.askers.deadline.set(&mut self.core.wheel, due_ms, Timer::Askers);
            }
            match self.askers.remove(id) {
                Some(waiting) if self.core.now_ms < waiting.until_ms => self.askers.send(&mut self.core, id, waiting),
                over => over.into_iter().for_each(|waiting| self.give(waiting.asker, Answer::unavailable())),
            }
        }
    }

    /// The host is shutting down.
    pub(super) fn give_up_questions(&mut self) {
        self.askers.due.clear();
        std::mem::take(&mut self.askers.waiting)
            .into_values()
            .for_each(|waiting| self.give(waiting.asker, Answer::unavailable()));
    }

    fn give(&mut self, asker: Asker, answer: Answer) {
        match asker {
            Asker::Http(conn) => self.core.io.respond(conn, answer),
            Asker::Other(take) => take(answer),
            Asker::Bans => self.on_bans(&answer),
            // It has closed meanwhile.
            Asker::Join(conn, _) if self.core.sessions.remove(conn).is_none() => {}
            Asker::Join(conn, mut request) => {
                self.core.io.set_paused(conn, false);
                let Ok(Shown { profile, .. }) = serde_json::from_str(&answer.json) else {
                    return request.turn_away(&mut self.core.io, conn, &Close::OVERLOADED);
                };
                request.set_profile(profile);
                self.admit(conn, *request);
            }
        }
    }
}
