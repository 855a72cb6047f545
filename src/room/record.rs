//! A room as it is saved. Field names are part of the format: what one release wrote, every later one must read.

use serde::{Deserialize, Serialize};

use super::handover::Handovers;
use super::seat::{Forgotten, Seats};
use super::timers::Timers;
use super::{Data, Dice};

const FORMAT: u32 = 1;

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
}

impl RoomMeta {
    pub fn new(seed: u128) -> Self {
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
    #[error("it was saved in room format {0}, by a newer tickshard")]
    Format(u32),
    #[error("its record cannot be decoded: {0}")]
    Record(String),
    #[error("its state, saved as version {version}, cannot be read: {cause}")]
    State { version: u32, cause: String },
}

/// Why a game's state cannot be saved.
#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    #[error("the state has {bytes} bytes, over the game's max_state_bytes of {limit}")]
    TooLarge { bytes: usize, limit: usize },
    #[error("the state does not serialise: {0}")]
    Serialize(String),
}

pub(super) fn encode(version: u32, state: &Data, meta: &RoomMeta) -> Vec<u8> {
    Data::new(&Record { format: FORMAT, version, state, meta }).expect("it always serialises").into_bytes()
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
