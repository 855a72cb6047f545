//! What an HTTP request asks of an owner, and the answer. Whoever asks waits, and keeps nothing through a crash.

use std::collections::VecDeque;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use siphasher::sip128::SipHasher13;
use uuid::Uuid;

use super::HeldSeat;
use crate::room::Award;
use crate::room::names::RoomId;
use crate::room::replay::ReplayId;

/// How long an idempotency key is remembered.
const KEY_LIFETIME_MS: u64 = 24 * 3_600_000;

/// It is put to a room, a directory, the queues, a profile, a leaderboard, the bans or a slot's replays, in this order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Question {
    /// With seats, only those players may join.
    CreateRoom {
        options: Value,
        seats: Option<Vec<HeldSeat>>,
    },
    /// `key` is the idempotency key.
    Call {
        body: Value,
        key: Option<String>,
    },

    Find {
        who: Asker,
        by: Search,
    },
    List(Filter),
    /// An operator has deleted this room.
    Unlist(RoomId),

    Party {
        who: Asker,
        change: PartyChange,
    },

    Profile,
    /// A player's own change has the address that its storage counts against.
    EditProfile {
        award: Award,
        key: Option<String>,
        by_player: Option<Asker>,
    },
    MoveProfile {
        to: String,
    },
    EraseProfile,

    Ranks {
        offset: usize,
        limit: usize,
        player: Option<String>,
    },

    /// Answered at once, unless the list still has this version: then when it changes.
    Bans {
        known: Option<u64>,
    },
    /// Without a time, it lifts the ban.
    Ban {
        player: String,
        until_ms: Option<u64>,
    },

    /// The summary, or this part.
    Replay {
        id: ReplayId,
        part: Option<usize>,
        viewer: ReplayViewer,
    },

    /// For a host itself. It answers [`Answer::CONTINUE`] if it serves the slot.
    IsServed,
}

/// A player who has shown a valid token.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Asker {
    pub player: String,
    pub name: Option<String>,
    /// Unset if the address is exempt from limits.
    pub address: Option<IpAddr>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Search {
    QuickJoin { options: Value },
    Create { options: Value, private: bool },
    Code(String),
}

/// Which page of a game's rooms to list.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Filter {
    pub limit: usize,
    /// The number of the last room that the page before has looked at.
    pub after: Option<u64>,
    /// Only rooms that a newcomer could join.
    pub open: bool,
    /// Fields that the room's options or its info must have, and their values as the query has them.
    pub options: Vec<(String, String)>,
    pub info: Vec<(String, String)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum PartyChange {
    None,
    Create,
    Join(String),
    Leave,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ReplayViewer {
    Backend,
    Stranger,
    /// `scope` is that of their token.
    Player {
        id: String,
        scope: Option<String>,
    },
}

impl Question {
    /// Whether it does no harm to ask again while there is no answer.
    pub(crate) fn may_repeat(&self) -> bool {
        match self {
            Self::Call { key, .. } | Self::EditProfile { key, .. } => key.is_some(),
            Self::EraseProfile | Self::Ban { .. } => false,
            _ => true,
        }
    }
}

/// An HTTP status, and a body in JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    pub status: u16,
    pub json: String,
}

impl Answer {
    pub(crate) const CONTINUE: Self = Self { status: 100, json: String::new() };

    pub(crate) fn new(status: u16, body: &impl Serialize) -> Self {
        Self { status, json: serde_json::to_string(body).expect("an answer holds only JSON") }
    }

    pub(crate) fn error(status: u16, error: &str, message: &str) -> Self {
        Self::new(status, &json!({ "error": error, "message": message }))
    }

    pub(crate) fn unavailable() -> Self {
        Self::error(503, "unavailable", "the server is restarting or overloaded; try again")
    }

    /// The game's own hook has refused.
    pub(crate) fn refused(reason: &str) -> Self {
        Self::error(422, reason, "the game has refused")
    }
}

/// The same for equal values, whatever the order of their fields.
pub(crate) fn digest(value: &impl Serialize) -> Uuid {
    let mut value = serde_json::to_value(value).expect("it came as JSON");
    value.sort_all_objects();
    Uuid::from_u128(SipHasher13::new().hash(value.to_string().as_bytes()).as_u128())
}

/// The last answers to changes that had an idempotency key, so that a repeat gets the same answer and changes nothing.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Answers<const MAX_COUNT: usize, const MAX_BYTES: usize>(VecDeque<Answered>);

#[derive(Serialize, Deserialize)]
struct Answered {
    key: String,
    body: Uuid,
    answer: Answer,
    until_ms: u64,
}

impl<const MAX_COUNT: usize, const MAX_BYTES: usize> Answers<MAX_COUNT, MAX_BYTES> {
    pub(crate) fn find(&self, key: &str, body: &impl Serialize, now_ms: u64) -> Option<Answer> {
        let earlier = self.0.iter().find(|earlier| earlier.key == key && now_ms < earlier.until_ms)?;
        Some(match earlier.body == digest(body) {
            true => earlier.answer.clone(),
            false => Answer::error(409, "key_reused", "this Idempotency-Key has been used with another body"),
        })
    }

    pub(crate) fn add(&mut self, key: &str, body: &impl Serialize, answer: Answer, now_ms: u64) {
        self.0.push_back(Answered { key: key.into(), body: digest(body), answer, until_ms: now_ms + KEY_LIFETIME_MS });
        let size = |one: &Answered| one.key.len() + one.answer.json.len();
        let mut size_bytes: usize = self.0.iter().map(size).sum();
        while self.0.len() > MAX_COUNT
            || size_bytes > MAX_BYTES
            || self.0.front().is_some_and(|one| one.until_ms <= now_ms)
        {
            size_bytes -= self.0.pop_front().as_ref().map_or(0, size);
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
