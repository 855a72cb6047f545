use std::collections::VecDeque;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use siphasher::sip::SipHasher13;

use super::Player;
use super::link::Link;

/// By player id, in the order of joining.
pub(super) type Seats = IndexMap<String, Seat, ahash::RandomState>;

#[derive(Serialize, Deserialize)]
pub(super) struct Seat {
    pub player: Player,
    pub commands: Option<CommandRecord>,
    /// The backend's own claims, from the token that the player last showed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claims: Option<Value>,
    #[serde(skip)]
    pub link: Option<Link>,
}

/// A seat as others are told of it.
#[derive(Serialize)]
pub(super) struct Presence<'a> {
    id: &'a str,
    connected: bool,
}

impl<'a> From<&'a Player> for Presence<'a> {
    fn from(player: &'a Player) -> Self {
        Self { id: &player.id, connected: player.connected }
    }
}

const MAX_FORGOTTEN: usize = 256;
const MAX_REFUSALS: usize = 8;
const MAX_REASON_BYTES: usize = 120;

/// What became of one client's commands, so that those it sends again run only once.
#[derive(Serialize, Deserialize)]
pub(super) struct CommandRecord {
    pub client: String,
    /// The highest id handled.
    pub last: i64,
    /// The fate of ids up to this one is unknown.
    pub from: i64,
    pub refused: VecDeque<(i64, String)>,
}

impl CommandRecord {
    pub(crate) fn new(client: String) -> Self {
        Self { client, last: 0, from: 0, refused: VecDeque::new() }
    }

    /// Takes a new id as handled, or gives the answer that an old one had. An old id is acked only if it is known to
    /// have run.
    pub(crate) fn handle(&mut self, id: i64) -> Option<Result<(), &str>> {
        if id <= self.last {
            let refusal = self.refused.iter().find(|(refused, _)| *refused == id);
            return Some(match refusal {
                Some((_, reason)) => Err(reason),
                None if id <= 0 => Err("invalid_id"),
                None if id <= self.from => Err("outcome_unknown"),
                None => Ok(()),
            });
        }
        if id > self.last + 1 {
            self.from = id - 1;
        }
        self.last = id;
        None
    }

    pub(crate) fn refuse(&mut self, id: i64, reason: &str) {
        self.refused.push_back((id, reason[..reason.floor_char_boundary(MAX_REASON_BYTES)].to_owned()));
        if self.refused.len() > MAX_REFUSALS
            && let Some((forgotten, _)) = self.refused.pop_front()
        {
            self.from = self.from.max(forgotten);
        }
    }
}

/// Hashed names of the last clients whose records were dropped.
///
/// Such a client learns of the loss from a welcome with no `c`. If that welcome never arrives, a `c` of 0 in the next
/// would have it send commands again that ran under the old record.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Forgotten(VecDeque<u32>);

impl Forgotten {
    pub(crate) fn add(&mut self, record: Option<CommandRecord>) {
        if let Some(record) = record.filter(|record| record.last > 0) {
            if self.0.len() == MAX_FORGOTTEN {
                self.0.pop_front();
            }
            self.0.push_back(Self::hash(&record));
        }
    }

    /// Whether the record may be new to its client.
    pub(crate) fn doubts(&self, record: &CommandRecord) -> bool {
        record.last == 0 && self.0.contains(&Self::hash(record))
    }

    fn hash(record: &CommandRecord) -> u32 {
        SipHasher13::new().hash(record.client.as_bytes()) as u32
    }
}
