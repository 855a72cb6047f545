//! What owners ask each other to do, and what they tell each other. Field names are part of the format.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use super::{Message, Owner, Pending};
use crate::room::names::RoomId;
use crate::room::{Award, Data, Profile};

/// What a request asks for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Action {
    /// Of a room: expect this player, who is handed over with this carry. If they are its first, it is made with `options`.
    Arrive {
        player: String,
        carry: Data,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        options: Option<Value>,
    },
    /// Of a room: come into being, closed to all but these players.
    Reserve(Vec<String>),
    /// Of a room: keep seats for these players. With an origin, come into being first.
    Hold { seats: Vec<HeldSeat>, origin: Option<Box<Origin>>, finder: Finder },
    /// Of a directory: list the sender like this.
    List(Listing),
    /// Of a profile: apply this, unless the profile has been erased since it had this generation.
    Award { award: Award, generation: Option<u32> },
    /// Of a profile: take over this one, which was a guest's.
    Merge(Profile),
    /// Of a leaderboard: rank the sender like this.
    Rank(Score),
}

/// Why a room will not do what was asked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Refused {
    Missing,
    /// Someone else has made a room with this id.
    Exists,
    Full,
    Closed,
    /// The player has a seat there already, and so is looking for another room.
    Seated,
    /// The creation hook has refused, for this reason.
    ByGame(String),
}

/// A message that is sent once, and not answered.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Notice {
    /// From a room to a room.
    Signal { data: Data, only_if_watched: bool },
    /// From a room to the queues. It is repeated for as long as it holds.
    Backfill(Box<Backfill>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HeldSeat {
    pub player: String,
    /// What hooks read with `Cx::seat_data`.
    pub data: Value,
    /// Lets the room rate a player who never comes.
    pub profile: Option<Profile>,
}

/// How the players of a hold have come by the room.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Finder {
    QuickJoin,
    /// They have made it, or know its code.
    Choice,
    Backfill,
}

/// Who has made a room, and how.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Origin {
    /// Tells a repeat of the same request from another's request for the same room id.
    pub id: Uuid,
    pub options: Value,
    pub maker: Maker,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Maker {
    /// Its first player has, by its address.
    Player,
    Directory {
        code: String,
    },
    Queue(Match),
    Lobby,
    Backend {
        invites: bool,
    },
}

/// What a queue knows of a match that it has made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Match {
    pub queue: String,
    pub seats: usize,
    pub rating: i64,
    pub region: String,
}

/// A room, as its directory shows it. Of two listings, the one with the higher version holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub version: u64,
    /// Its seats that are taken or held.
    pub players: usize,
    pub max_players: usize,
    pub open: bool,
    pub info: Value,
    pub deleted: bool,
}

/// The places for which a queue's room wants new players.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Backfill {
    pub room: RoomId,
    pub made: Match,
    pub options: Value,
    /// The team of each place.
    pub teams: Vec<usize>,
    /// Those who have been matched into the room before.
    pub invited: Vec<String>,
}

/// A player's place on a leaderboard. Of two scores, the one with the higher version holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub version: u64,
    /// `None` takes the player off the board.
    pub value: Option<f64>,
    pub name: Option<String>,
}

/// A request as its sender keeps it, until it has a receipt.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Request {
    pub id: Uuid,
    pub to: Owner,
    pub action: Action,
}

impl Request {
    pub(crate) fn message(&self, from: Owner) -> Message {
        Message::request(from, self.to.clone(), self)
    }
}

impl Pending for Request {
    fn id(&self) -> Uuid {
        self.id
    }

    fn action(&self) -> Action {
        self.action.clone()
    }
}
