//! Having another owner do something exactly once, though messages are lost, late or repeated and either side crashes.
//!
//! | From | Step | Meaning |
//! |---|---|---|
//! | [`Sender`] | `Request` | Do this. It is saved first, and repeated until the `Receipt` comes |
//! | [`Receiver`] | `Challenge` | If you still want that, send it again with this nonce |
//! | [`Receiver`] | `Receipt` | It is done and saved. This is repeated until the `Forget` comes |
//! | [`Sender`] | `Forget` | I have saved that it is done, and will never ask again |
//!
//! The receiver remembers each id until it may forget it, so a repeat counts once. A copy of the request may still be on
//! its way after that. So the receiver takes a new id only with its current nonce, and makes a new nonce whenever it
//! forgets an id or is loaded. No step depends on a clock.
//!
//! A listing or a score has a version, so a repeat of one does no harm. Its receiver sends the receipt with no challenge, and
//! remembers no id.

mod action;
mod question;
mod receiver;
mod repeats;
mod sender;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

pub(crate) use self::action::*;
pub(crate) use self::question::*;
pub(crate) use self::receiver::{Handling, Receiver};
pub(super) use self::repeats::{QUICK_REPEAT_MS, QUICK_REPEATS};
pub(crate) use self::sender::{Pending, Sender};
use super::names::{Address, RoomId};

/// Whoever a message is from or for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Owner {
    Room {
        game: String,
        id: RoomId,
    },
    /// The lobbies of a slot.
    Lobbies(u16),
    /// The rooms of this game that players can find.
    Directory(String),
    /// All queues and parties. They have one owner, so that a player has one ticket among them all.
    Queues,
    /// The profile of the player with this id.
    Profile(String),
    /// The leaderboard of this stat.
    Leaderboard(String),
    Bans,
    /// The replays of a slot.
    Replays(u16),
    /// Those who wait for answers on the core that serves this slot.
    Askers(u16),
}

/// One step in doing one thing. Nodes send these to each other, so the names of its fields must not change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    pub from: Owner,
    pub to: Owner,
    /// The same in all the steps of one request.
    pub id: Uuid,
    pub step: Step,
}

/// What a message says.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    /// A node of release 0.1 knows no nonces. Its requests have none, and are taken at once.
    Request {
        /// What is to be done.
        action: Action,
        /// The nonce of the challenge that this answers.
        nonce: Option<u64>,
    },
    /// The request is taken only if it comes again with this nonce.
    Challenge(u64),
    /// The request is done and saved.
    Receipt,
    /// The request will never be sent again.
    Forget,
    /// The request will not be done. Nothing is remembered of it.
    Refused(Refused),
    /// It is no step of a request, and has no answer.
    Notice(Notice),
    /// It is no step of a request, and has one answer.
    Question(Box<Question>),
    /// Answers the question with the same id.
    Answer(Answer),
}

impl Owner {
    pub fn room(game: &str, id: &RoomId) -> Self {
        Self::Room { game: game.into(), id: id.clone() }
    }
}

impl From<&Address> for Owner {
    fn from(address: &Address) -> Self {
        Self::room(address.game, &address.id)
    }
}

impl Message {
    /// A request as it is first sent, or repeated. Its nonce is none that a receiver has.
    pub fn request(from: Owner, to: Owner, pending: &impl Pending) -> Self {
        Self { from, to, id: pending.id(), step: Step::Request { action: pending.action(), nonce: Some(0) } }
    }

    pub fn notice(from: Owner, to: Owner, notice: Notice) -> Self {
        Self { from, to, id: Uuid::nil(), step: Step::Notice(notice) }
    }

    pub fn answer(&self, step: Step) -> Self {
        Self { from: self.to.clone(), to: self.from.clone(), id: self.id, step }
    }

    /// Whether it is for a [`Sender`], rather than a receiver.
    pub fn is_for_sender(&self) -> bool {
        matches!(self.step, Step::Challenge(_) | Step::Receipt | Step::Refused(_))
    }
}
