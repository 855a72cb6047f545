//! Moving a player between rooms, so that across a crash they end up in exactly one.
//!
//! 1. The old room frees the seat and saves the [`Move`].
//! 2. It has the new room save the arrival, [exactly once](super::once).
//! 3. It saves a redirect in place of the move, and only then tells the player.
//!
//! Arrivals and redirects outlive the deletion of their room.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use super::Data;
use super::names::RoomId;
use super::once::{Action, Pending, Receiver, Sender};

/// How long both rooms wait for a player who is away.
const WAIT_MS: u64 = 30 * 24 * 3_600_000;
/// How long a player who has been told of a move is told again.
const REDIRECT_MS: u64 = 30_000;
/// Players who may be expected at once, and what they may carry together. Further moves wait where they are.
const MAX_ARRIVALS: usize = 16_384;
const MAX_CARRIED_BYTES: usize = 8 << 20;
/// Beyond this many, the redirect that would end first is forgotten.
const MAX_REDIRECTS: usize = 16_384;

/// A player on their way to another room.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Move {
    pub id: Uuid,
    pub player: String,
    pub from: RoomId,
    pub to: RoomId,
    pub carry: Data,
    /// The game of `to`, unless it is the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub game: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub options: Option<Value>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Handovers {
    pub leaving: Sender<Move>,
    redirects: BTreeMap<String, Redirect>,
    /// Oldest first.
    arrivals: Vec<Arrival>,
    /// It also remembers reservations.
    #[serde(flatten)]
    pub receiver: Receiver,
}

#[derive(Serialize, Deserialize)]
struct Redirect {
    /// `room`, or `game/room`.
    to: String,
    until_ms: u64,
}

#[derive(Serialize, Deserialize)]
struct Arrival {
    player: String,
    carry: Data,
    until_ms: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    options: Option<Value>,
}

impl Pending for Move {
    fn id(&self) -> Uuid {
        self.id
    }

    fn action(&self) -> Action {
        Action::Arrive { player: self.player.clone(), carry: self.carry.clone(), options: self.options.clone() }
    }
}

impl Handovers {
    pub(crate) fn is_empty(&self) -> bool {
        self.leaving.is_empty() && self.redirects.is_empty() && self.arrivals.is_empty() && self.receiver.is_empty()
    }

    pub(crate) fn is_leaving(&self, player: &str) -> bool {
        self.leaving.iter().any(|departure| departure.player == player)
    }

    /// What a player brings, once for each handover to this room that they have not followed yet.
    pub(crate) fn carries(&self, player: &str) -> impl Iterator<Item = &Data> {
        self.arrivals.iter().filter(move |arrival| arrival.player == player).map(|arrival| &arrival.carry)
    }

    /// The options that came with the player's oldest arrival.
    pub(crate) fn options(&self, player: &str) -> Option<&Value> {
        self.arrivals.iter().find(|arrival| arrival.player == player)?.options.as_ref()
    }

    /// Notes an arrival. Returns false if there is no space for it.
    pub(crate) fn expect(&mut self, player: &str, carry: &Data, options: Option<Value>, now_ms: u64) -> bool {
        let carried_bytes: usize = self.arrivals.iter().map(|arrival| arrival.carry.size_bytes()).sum();
        if self.arrivals.len() >= MAX_ARRIVALS || carried_bytes + carry.size_bytes() > MAX_CARRIED_BYTES {
            return false;
        }
        self.arrivals.push(Arrival {
            player: player.into(),
            carry: carry.clone(),
            until_ms: now_ms + WAIT_MS,
            options,
        });
        true
    }

    /// Uses up the player's oldest arrival, if they have one.
    pub(crate) fn arrived(&mut self, player: &str) {
        self.arrivals.extract_if(.., |arrival| arrival.player == player).next();
    }

    pub(crate) fn add_redirect(&mut self, player: String, to: String, now_ms: u64) {
        if self.redirects.len() >= MAX_REDIRECTS {
            let first_ms = self.redirects.values().map(|redirect| redirect.until_ms).min();
            self.redirects.extract_if(.., |_, redirect| Some(redirect.until_ms) == first_ms).next();
        }
        self.redirects.insert(player, Redirect { to, until_ms: now_ms + WAIT_MS });
    }

    /// Where the player is to go, which counts as telling them.
    pub(crate) fn redirect(&mut self, player: &str, now_ms: u64) -> Option<&str> {
        let redirect = self.redirects.get_mut(player).filter(|redirect| now_ms < redirect.until_ms)?;
        redirect.until_ms = redirect.until_ms.min(now_ms + REDIRECT_MS);
        Some(&redirect.to)
    }

    pub(crate) fn forget_redirect(&mut self, player: &str) {
        self.redirects.remove(player);
    }

    /// A crash may have kept players from hearing, so time spent down does not count.
    pub(crate) fn restart(&mut self, boot_ms: u64, random: u64) {
        self.receiver.start(random);
        self.redirects
            .values_mut()
            .for_each(|redirect| redirect.until_ms = redirect.until_ms.max(boot_ms + REDIRECT_MS));
    }

    pub(crate) fn expects_anyone(&self) -> bool {
        !self.arrivals.is_empty()
    }

    /// Has the messages that have no answer repeated within a second.
    pub(crate) fn hurry(&mut self, now_ms: u64) {
        self.leaving.hurry(now_ms);
        self.receiver.hurry(now_ms);
    }

    /// When messages that have no answer are next repeated.
    pub(crate) fn repeat_ms(&self) -> Option<u64> {
        self.leaving.due_ms().into_iter().chain(self.receiver.due_ms()).min()
    }

    pub(crate) fn next_expiry_ms(&self) -> Option<u64> {
        let redirects = self.redirects.values().map(|redirect| redirect.until_ms);
        redirects.chain(self.arrivals.iter().map(|arrival| arrival.until_ms)).min()
    }

    pub(crate) fn expire(&mut self, now_ms: u64) {
        self.redirects.retain(|_, redirect| now_ms < redirect.until_ms);
        self.arrivals.retain(|arrival| now_ms < arrival.until_ms);
    }
}
