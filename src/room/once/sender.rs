use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use uuid::Uuid;

use super::repeats::Repeats;
use super::{Action, Message, Step};

/// What a [`Sender`] keeps of one request.
pub trait Pending {
    fn id(&self) -> Uuid;
    fn action(&self) -> Action;
}

/// The requests that have no receipt yet. It is saved as a list of them.
pub(crate) struct Sender<T> {
    pending: IndexMap<Uuid, T, ahash::RandomState>,
    repeats: Repeats,
}

impl<T: Pending> Sender<T> {
    /// Takes a request that the caller sends now.
    pub(crate) fn add(&mut self, request: T, now_ms: u64) {
        self.hurry(now_ms);
        self.pending.insert(request.id(), request);
    }

    /// Repeats quickly again, because someone is waiting.
    pub(crate) fn hurry(&mut self, now_ms: u64) {
        self.repeats.hurry(self.is_empty(), now_ms);
    }

    /// Takes a challenge, a receipt or a refusal. Returns the request if it has ended now, and the answer to send once that is saved.
    pub(crate) fn handle(&mut self, message: &Message) -> (Option<T>, Option<Message>) {
        let Step::Challenge(nonce) = message.step else {
            return (self.pending.swap_remove(&message.id), Some(message.answer(Step::Forget)));
        };
        let request = |pending: &T| message.answer(Step::Request { action: pending.action(), nonce: Some(nonce) });
        (None, self.pending.get(&message.id).map(request))
    }

    /// Stops asking for those that `is_wanted` says no to.
    pub(crate) fn retain(&mut self, mut is_wanted: impl FnMut(&T) -> bool) {
        self.pending.retain(|_, request| is_wanted(request));
    }

    /// Stops asking for those that `is_over` says yes to, and returns them. Their receivers may still do them, once.
    pub(crate) fn extract(&mut self, mut is_over: impl FnMut(&T) -> bool) -> Vec<T> {
        self.pending.extract_if(.., |_, request| is_over(request)).map(|(_, request)| request).collect()
    }

    pub(crate) fn len(&self) -> usize {
        self.pending.len()
    }

    /// When [`Self::take_repeats`] next has any.
    pub(crate) fn due_ms(&self) -> Option<u64> {
        (!self.is_empty()).then_some(self.repeats.due_ms)
    }

    /// The requests to send again now, if it is time for that.
    pub(crate) fn take_repeats(&mut self, now_ms: u64) -> Option<impl Iterator<Item = &T>> {
        (!self.is_empty() && self.repeats.take(now_ms)).then(|| self.iter())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.pending.values()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }
}

impl<T> Default for Sender<T> {
    fn default() -> Self {
        Self { pending: IndexMap::default(), repeats: Repeats::default() }
    }
}

impl<T: Serialize> Serialize for Sender<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.pending.values())
    }
}

impl<'de, T: Pending + Deserialize<'de>> Deserialize<'de> for Sender<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let pending = Vec::<T>::deserialize(deserializer)?.into_iter().map(|request| (request.id(), request));
        Ok(Self { pending: pending.collect(), repeats: Repeats::default() })
    }
}
