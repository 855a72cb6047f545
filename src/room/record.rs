//! A room as it is saved. Field names are part of the format: what one release wrote, every later one must read.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::entrance::Entrance;
use super::handover::Handovers;
use super::once::{Answers, Owner, Request, Sender};
use super::replay::Recording;
use super::seat::{Forgotten, Seats};
use super::timers::Timers;
use super::{Data, Dice, Profile};

const FORMAT: u32 = 1;
/// How many profiles a room keeps of players who have left.
const MAX_SPARE_PROFILES: usize = 64;

/// Everything that is saved beside the game's own state.
#[derive(Serialize, Deserialize)]
pub(super) struct RoomMeta {
    /// It has had a seat or a reservation. Until then it is stored only for the sake of its handovers.
    pub exists: bool,
    /// Commits that changed the state.
    pub seq: u64,
    pub tick: u64,
    pub dice: Dice,
    pub seats: Seats,
    pub forgotten: Forgotten,
    /// When each away player's seat goes.
    pub away: Timers,
    pub timers: Timers,
    pub invited: Option<Vec<String>>,
    pub handovers: Handovers,
    /// When the room was told to delete itself.
    pub deleted_ms: Option<u64>,
    // Release 0.1 did not save the fields from here on, and it ignores them.
    /// The time of this save.
    #[serde(default)]
    pub saved_ms: u64,
    /// The simulation was running at this save, and may have run on after it.
    #[serde(default)]
    pub was_running: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollback: Option<Rollback>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub empty_since_ms: Option<u64>,
    /// Those of `timers` that do not count time while the server is down.
    #[serde(default, skip_serializing_if = "Timers::is_empty")]
    pub uptime_timers: Timers,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recording: Option<Box<Recording>>,
    #[serde(default, skip_serializing_if = "Entrance::is_plain")]
    pub entrance: Entrance,
    /// Of those who have or had a seat, the one read longest ago first.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub profiles: IndexMap<String, Profile>,
    /// Awards and listings that have no receipt yet. They outlive the deletion of the room.
    #[serde(default, skip_serializing_if = "Sender::is_empty")]
    pub requests: Sender<Request>,
    #[serde(default, skip_serializing_if = "Answers::is_empty")]
    pub answers: Answers<1_024, { 256 << 10 }>,
}

/// The last time that the simulation went back to a save. A client that had seen a later tick has seen it taken back.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Rollback {
    /// When, in Unix milliseconds.
    pub at: u64,
    /// The tick that it went back to.
    pub tick: u64,
}

impl RoomMeta {
    pub(crate) fn new(seed: u128) -> Self {
        Self {
            exists: false,
            seq: 0,
            tick: 0,
            dice: Dice::new(seed),
            seats: Seats::default(),
            forgotten: Forgotten::default(),
            away: Timers::default(),
            timers: Timers::default(),
            invited: None,
            handovers: Handovers::default(),
            deleted_ms: None,
            saved_ms: 0,
            was_running: false,
            rollback: None,
            empty_since_ms: None,
            uptime_timers: Timers::default(),
            recording: None,
            entrance: Entrance::default(),
            profiles: IndexMap::new(),
            requests: Sender::default(),
            answers: Answers::default(),
        }
    }

    /// Whether anyone has had a seat. One that is only reserved exists, but has not begun.
    pub(crate) fn has_begun(&self) -> bool {
        self.exists && (self.seq > 0 || !self.seats.is_empty() || !self.timers.is_empty())
    }

    pub(crate) fn keep_profile(&mut self, player: &str, profile: &Profile) {
        // A profile that was read just now may lack the awards that are still on their way.
        let awaits_award =
            || self.requests.iter().any(|request| matches!(&request.to, Owner::Profile(to) if to == player));
        if self.profiles.contains_key(player) && awaits_award() {
            return;
        }
        self.profiles.shift_remove(player);
        self.profiles.insert(player.into(), profile.clone());
        if self.profiles.len() > self.seats.len() + self.entrance.held.len() + MAX_SPARE_PROFILES {
            self.profiles.extract_if(.., |id, _| !self.seats.contains_key(id) && !self.entrance.holds(id)).next();
        }
    }

    pub(crate) fn set_timer(&mut self, name: String, due_ms: u64, counts_uptime: bool) {
        match counts_uptime {
            true => self.uptime_timers.set(name.clone(), due_ms),
            false => self.uptime_timers.clear(&name),
        }
        self.timers.set(name, due_ms);
    }

    pub(crate) fn clear_timer(&mut self, name: &str) {
        self.timers.clear(name);
        self.uptime_timers.clear(name);
    }

    /// Moves the uptime timers, and the time up to which they have counted.
    pub(crate) fn shift_uptime_timers(&mut self, by_ms: i64) {
        if by_ms != 0 {
            self.saved_ms = self.saved_ms.saturating_add_signed(by_ms);
            self.uptime_timers.shift(by_ms);
            self.uptime_timers.iter().for_each(|(name, due_ms)| self.timers.set(name.into(), due_ms));
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Record<State, Rest> {
    format: u32,
    /// The game's own [`VERSION`](super::Game::VERSION).
    pub version: u32,
    pub state: State,
    #[serde(rename = "ledger")]
    pub meta: Rest,
}

/// Why a saved room cannot be brought back. Its save must be left as it is.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The record has this format, which is from a later release.
    #[error("it was saved in room format {0}, by a newer tickshard")]
    Format(u32),
    /// The record is malformed, for this reason.
    #[error("its record cannot be decoded: {0}")]
    Record(String),
    /// The game cannot read its state.
    #[error("its state, saved as version {version}, cannot be read: {cause}")]
    State {
        /// The game's version when it saved.
        version: u32,
        /// What deserialising or `migrate` said.
        cause: String,
    },
}

/// Why a game's state cannot be saved.
#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    #[error("the state has {bytes} bytes, over the game's max_state_bytes of {limit}")]
    TooLarge { bytes: usize, limit: usize },
    #[error("the state does not serialise: {0}")]
    Serialize(String),
}

/// `size_bytes` is a guess at the size of the result.
pub(super) fn encode(version: u32, state: &Data, meta: &RoomMeta, size_bytes: usize) -> Vec<u8> {
    Data::with_size_hint(&Record { format: FORMAT, version, state, meta }, size_bytes)
        .expect("it always serialises")
        .into_bytes()
}

pub(super) fn decode(bytes: Vec<u8>) -> Result<Record<Data, RoomMeta>, LoadError> {
    #[derive(Deserialize)]
    struct Header {
        format: u32,
    }

    let data = Data::from_bytes(bytes);
    let undecodable = |error: super::DataError| LoadError::Record(error.to_string());
    match data.read::<Header>().map_err(undecodable)?.format {
        FORMAT => data.read().map_err(undecodable),
        other => Err(LoadError::Format(other)),
    }
}
