//! A match's replay, as it is recorded and stored. Field names are part of the format.
//!
//! Each part of the [feed](super::feed) is a record of its own, which is saved together with the room. So after a crash the
//! recording has just what the room has. The summary is saved with the match's result, and only then can it be fetched.

use std::collections::BTreeSet;
use std::fmt;
use std::io::Write;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Audience;
use super::names::RoomId;

/// Past either of these, the rest of a match is not recorded.
const MAX_BYTES: usize = 64 << 20;
const MAX_PARTS: usize = 4_096;
/// Those who take a seat after so many others may not fetch the replay as its players.
const MAX_PLAYERS: usize = 1_024;
/// A longer pause, such as a restart, is shortened to this.
const MAX_PAUSE_MS: u64 = 2_000;

/// A match that goes on for longer than this is recorded afresh.
const MAX_AGE_MS: u64 = 30 * 24 * 3_600_000;

/// Names a replay, and says which slot has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct ReplayId {
    pub slot: u16,
    pub random: Uuid,
}

/// A write to the store that goes with a room's save.
pub struct ReplayChange {
    pub name: String,
    /// JSON, and when it is to be deleted. `None` deletes it now.
    pub record: Option<(Vec<u8>, u64)>,
    /// How much of the record is new.
    pub added_bytes: usize,
}

/// What is known of a finished replay.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Summary {
    pub id: ReplayId,
    pub game: String,
    pub room: RoomId,
    pub game_version: u32,
    pub tick_rate: u32,
    pub patch_rate: u32,
    pub ended_at: u64,
    pub duration_ms: u64,
    /// When each part begins.
    pub parts: Vec<u64>,
    /// Some of the match is missing, since the recording had reached a limit.
    pub truncated: bool,
    pub audience: Audience,
    pub players: BTreeSet<String>,
}

/// The recording of a match that is not finished.
#[derive(Serialize, Deserialize)]
pub(super) struct Recording {
    pub id: ReplayId,
    began_ms: u64,
    /// Parts are deleted with their summary, or else at this time.
    expires_ms: u64,
    /// When each part begins, and the last frame, in the replay's own time.
    pub parts: Vec<u64>,
    pub duration_ms: u64,
    /// When the last frame came, in Unix time.
    last_frame_ms: u64,
    size_bytes: usize,
    pub truncated: bool,
    pub players: BTreeSet<String>,
    /// The last part, as a JSON array that lacks its `]`. It is empty after a load, until a new part begins.
    #[serde(skip)]
    part: Vec<u8>,
    /// How much of it no save has.
    #[serde(skip)]
    unsaved_bytes: usize,
}

impl Recording {
    pub(crate) fn new(id: ReplayId, now_ms: u64, lifetime_ms: u64) -> Self {
        let (parts, players, part) = Default::default();
        let expires_ms = now_ms.saturating_add(MAX_AGE_MS).saturating_add(lifetime_ms);
        let (duration_ms, size_bytes, truncated, unsaved_bytes) = (0, 0, false, 0);
        Self {
            id,
            began_ms: now_ms,
            expires_ms,
            parts,
            duration_ms,
            last_frame_ms: now_ms,
            size_bytes,
            truncated,
            players,
            part,
            unsaved_bytes,
        }
    }

    pub(crate) fn is_too_old(&self, now_ms: u64) -> bool {
        now_ms >= self.began_ms + MAX_AGE_MS
    }

    pub(crate) fn add_player(&mut self, player: &str) {
        if self.players.len() < MAX_PLAYERS {
            self.players.insert(player.into());
        }
    }

    /// Returns the last part, unless that is saved already.
    pub(crate) fn begin_part(&mut self, now_ms: u64) -> Option<ReplayChange> {
        let ended = self.take_change();
        self.part.clear();
        let is_full = self.size_bytes >= MAX_BYTES || self.parts.len() >= MAX_PARTS;
        self.truncated |= is_full;
        if !is_full {
            self.part.push(b'[');
            self.pass_time(now_ms);
            self.parts.push(self.duration_ms);
        }
        ended
    }

    pub(crate) fn add(&mut self, frame: &[u8], now_ms: u64) {
        if self.part.is_empty() {
            return;
        }
        self.pass_time(now_ms);
        let comma = if self.part.len() > 1 { "," } else { "" };
        _ = write!(self.part, "{comma}[{},", self.duration_ms);
        self.part.extend_from_slice(frame);
        self.part.push(b']');
        self.size_bytes += frame.len();
        self.unsaved_bytes += frame.len();
    }

    pub(crate) fn pass_time(&mut self, now_ms: u64) {
        if self.part.is_empty() && self.truncated {
            return;
        }
        self.duration_ms += now_ms.saturating_sub(self.last_frame_ms).min(MAX_PAUSE_MS);
        self.last_frame_ms = now_ms;
    }

    /// The last part, if it has grown since it was last taken.
    pub(crate) fn take_change(&mut self) -> Option<ReplayChange> {
        let added_bytes = std::mem::take(&mut self.unsaved_bytes);
        (added_bytes > 0).then(|| ReplayChange {
            added_bytes,
            name: self.id.part_name(self.parts.len() - 1),
            record: Some(([&self.part[..], b"]"].concat(), self.expires_ms)),
        })
    }

    /// For a match that will never finish.
    pub(crate) fn deletions(&self) -> impl Iterator<Item = ReplayChange> {
        (0..self.parts.len()).map(|part| ReplayChange { name: self.id.part_name(part), record: None, added_bytes: 0 })
    }
}

impl ReplayId {
    /// The name of a part's record. That of the summary is the id itself.
    pub(crate) fn part_name(self, part: usize) -> String {
        format!("{self}/{part}")
    }
}

impl fmt::Display for ReplayId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:03x}{}", self.slot, self.random.simple())
    }
}

impl FromStr for ReplayId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = |(slot, random)| {
            Some(Self { slot: u16::from_str_radix(slot, 16).ok()?, random: Uuid::try_parse(random).ok()? })
        };
        text.split_at_checked(3).and_then(read).ok_or("this is no replay's id")
    }
}

impl From<ReplayId> for String {
    fn from(id: ReplayId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for ReplayId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}
