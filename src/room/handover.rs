//! Moving a player between rooms, so that across a crash they end up in exactly one.
//!
//! 1. The old room frees the seat and saves the [`Move`].
//! 2. It sends the move, again and again, until the new room has saved the arrival and says so.
//! 3. It saves a redirect in place of the move, and only then tells the player.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Data;
use super::names::RoomId;

/// How long a player who has been told of a move is told again.
const REDIRECT_MS: u64 = 30_000;
/// Moves that are remembered, so that one that is sent twice counts once.
const MAX_RECEIVED: usize = 256;
/// Players who may be expected at once. Further moves wait in the rooms that send them.
const MAX_ARRIVALS: usize = 1_024;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Move {
    pub id: Uuid,
    pub player: String,
    pub from: RoomId,
    pub to: RoomId,
    pub carry: Data,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Handovers {
    /// By player.
    pub leaving: BTreeMap<String, Move>,
    redirects: BTreeMap<String, Redirect>,
    /// What each expected player carries.
    pub arrivals: BTreeMap<String, Data>,
    received: VecDeque<Uuid>,
}

#[derive(Serialize, Deserialize)]
struct Redirect {
    to: RoomId,
    /// `None` until the player has been told.
    until_ms: Option<u64>,
}

impl Redirect {
    fn holds(&self, now_ms: u64) -> bool {
        self.until_ms.is_none_or(|until_ms| now_ms < until_ms)
    }
}

impl Handovers {
    /// Notes an arrival. Returns false if there is no space for it.
    pub fn receive(&mut self, arrival: Move) -> bool {
        if self.received.contains(&arrival.id) {
            return true;
        }
        if self.arrivals.len() >= MAX_ARRIVALS {
            return false;
        }
        if self.received.len() == MAX_RECEIVED {
            self.received.pop_front();
        }
        self.received.push_back(arrival.id);
        self.arrivals.insert(arrival.player, arrival.carry);
        true
    }

    /// The player has a seat here, so nothing is expected of them and they are sent nowhere.
    pub fn settle(&mut self, player: &str) {
        self.arrivals.remove(player);
        self.redirects.remove(player);
    }

    /// Turns a move that has been received into a redirect. Returns whose it was.
    pub fn complete(&mut self, id: Uuid, now_ms: u64) -> Option<String> {
        let (player, done) = self.leaving.extract_if(.., |_, leaving| leaving.id == id).next()?;
        self.redirects.retain(|_, redirect| redirect.holds(now_ms));
        self.redirects.insert(player.clone(), Redirect { to: done.to, until_ms: None });
        Some(player)
    }

    /// Where the player is to go, which counts as telling them.
    pub fn redirect(&mut self, player: &str, now_ms: u64) -> Option<&RoomId> {
        let redirect = self.redirects.get_mut(player).filter(|redirect| redirect.holds(now_ms))?;
        redirect.until_ms.get_or_insert(now_ms + REDIRECT_MS);
        Some(&redirect.to)
    }
}
