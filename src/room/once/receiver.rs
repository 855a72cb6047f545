use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::repeats::Repeats;
use super::{Action, Message, Owner, Step};

/// With this many ids remembered, further requests wait where they are.
const MAX_REMEMBERED: usize = 65_536;
/// Ids are forgotten together, this long after the first of them may be. Each new nonce costs the requests that are on
/// their way a second challenge.
const FORGET_AFTER_MS: u64 = 2_000;

/// The requests that have been done, for as long as their senders may repeat them.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Receiver {
    received: BTreeSet<Uuid>,
    /// Who sent each of them. Release 0.1 did not save that, so its last 256 ids stay.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    senders: BTreeMap<Uuid, Owner>,
    /// Ids that may be forgotten, and when they will be.
    #[serde(skip)]
    finished: Option<(u64, BTreeSet<Uuid>)>,
    #[serde(skip)]
    nonce: u64,
    #[serde(skip)]
    repeats: Repeats,
}

/// What the owner of a [`Receiver`] is to do about a message.
pub(crate) enum Handling<'a> {
    /// Do this and call [`Receiver::confirm`]. If it cannot be done yet, do nothing: it will come again.
    Do(&'a Action),
    /// Answer with this, once all that came before is saved.
    Answer(Step),
    Ignore,
}

impl Receiver {
    /// Call this after each load, with a random number.
    pub(crate) fn start(&mut self, random: u64) {
        self.nonce = random | 1 << 63;
    }

    /// Takes a request or a `Forget`.
    pub(crate) fn handle<'a>(&mut self, message: &'a Message, now_ms: u64) -> Handling<'a> {
        match &message.step {
            Step::Request { .. } if self.received.contains(&message.id) => Handling::Answer(Step::Receipt),
            Step::Request { .. } if self.received.len() >= MAX_REMEMBERED => Handling::Ignore,
            Step::Request { action, nonce } if nonce.is_none_or(|nonce| nonce == self.nonce) => Handling::Do(action),
            Step::Request { .. } => Handling::Answer(Step::Challenge(self.nonce)),
            Step::Forget if self.received.contains(&message.id) => {
                self.finished.get_or_insert((now_ms + FORGET_AFTER_MS, BTreeSet::new())).1.insert(message.id);
                Handling::Ignore
            }
            _ => Handling::Ignore,
        }
    }

    /// Remembers that a request is done. Send the receipt once that is saved.
    pub(crate) fn confirm(&mut self, request: &Message, now_ms: u64) -> Message {
        self.hurry(now_ms);
        self.received.insert(request.id);
        self.senders.insert(request.id, request.from.clone());
        request.answer(Step::Receipt)
    }

    /// Repeats quickly again.
    pub(crate) fn hurry(&mut self, now_ms: u64) {
        self.repeats.hurry(self.is_empty(), now_ms);
        self.finished.iter_mut().for_each(|(due_ms, _)| *due_ms = (*due_ms).min(now_ms + FORGET_AFTER_MS));
    }

    /// When [`Self::run_due`] next has work to do.
    pub(crate) fn due_ms(&self) -> Option<u64> {
        let forget_ms = self.finished.as_ref().map(|&(due_ms, _)| due_ms);
        forget_ms.into_iter().chain((!self.is_empty()).then_some(self.repeats.due_ms)).min()
    }

    /// Forgets what it may, and returns the receipts to send again.
    pub(crate) fn run_due(&mut self, me: &Owner, now_ms: u64) -> Vec<Message> {
        if let Some((_, ids)) = self.finished.take_if(|&mut (due_ms, _)| due_ms <= now_ms) {
            self.received.retain(|id| !ids.contains(id));
            self.senders.retain(|id, _| !ids.contains(id));
            self.start(self.nonce.wrapping_add(1));
        }
        if !self.repeats.take(now_ms) {
            return Vec::new();
        }
        let is_open = |(id, _): &(&Uuid, &Owner)| self.finished.as_ref().is_none_or(|(_, ids)| !ids.contains(id));
        let receipt = |(&id, to): (_, &Owner)| Message { from: me.clone(), to: to.clone(), id, step: Step::Receipt };
        self.senders.iter().filter(is_open).map(receipt).collect()
    }

    /// Whether no sender may still repeat a request.
    pub(crate) fn is_empty(&self) -> bool {
        self.senders.is_empty()
    }
}
