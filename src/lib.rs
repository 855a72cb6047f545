//! A self-hosted multiplayer room server: one thread per core, and matches that outlive a crash.
//!
//! A game is a plain struct that implements [`Game`]. The [`Server`] runs a room of it for each room id, sends each
//! player patches of their own view, and saves it.
//!
//! ```no_run
//! use tickshard::prelude::*;
//!
//! #[derive(Clone, Default, Serialize, Deserialize)]
//! struct Wall {
//!     notes: Vec<String>,
//! }
//!
//! impl Game for Wall {
//!     type Command = String;
//!
//!     fn command(room: Ask<Self>, who: &Player, note: String) -> Verdict {
//!         if room.notes.len() >= 100 {
//!             return room.refuse("wall_full");
//!         }
//!         room.accept(|wall, _| wall.notes.push(format!("{}: {note}", who.id)))
//!     }
//!
//!     fn view(see: See<Self>, _: &Player) -> impl Serialize {
//!         see.share(see.game)
//!     }
//! }
//!
//! # #[cfg(not(feature = "server"))] fn main() {}
//! # #[cfg(feature = "server")]
//! fn main() -> std::process::ExitCode {
//!     tickshard::Server::new().game::<Wall>("wall").run()
//! }
//! ```
//!
//! | To | See |
//! |---|---|
//! | Write rules | [`Game`], [`Ask`], [`Settings`] |
//! | Use time, randomness, timers, messages and handovers | [`Cx`] |
//! | Add queues, profiles, inputs or a creation hook | [`Features`] |
//! | Say what each player sees | [`See`] |
//! | Test a game with virtual time | [`testing`] |
//! | Check a page against the game's types | [`typescript`] |
//! | Sign join tokens in your own backend | [`token`] |
//!
//! Without the default `server` feature, the crate has only the room API and the test kit, and builds anywhere.

#![warn(missing_docs, unreachable_pub)]
// A build that lacks some features still compiles parts that only those use. The build with all of them is checked.
#![cfg_attr(not(all(feature = "cluster", feature = "internals")), allow(dead_code, unreachable_pub, unused_imports))]

#[cfg(feature = "server")]
mod admin;
#[cfg(feature = "server")]
mod cluster;
mod conn;
#[cfg(feature = "server")]
mod front;
#[cfg(feature = "server")]
mod host;
#[cfg(feature = "internals")]
pub mod internals;
#[cfg(feature = "server")]
mod limits;
#[cfg(feature = "server")]
mod log;
mod matchmaking;
mod near;
#[cfg(feature = "server")]
mod net;
#[cfg(feature = "server")]
mod placement;
mod players;
#[cfg(feature = "server")]
mod relay;
#[cfg(feature = "server")]
mod results;
mod room;
#[cfg(feature = "typescript")]
mod script;
#[cfg(feature = "server")]
mod server;
mod service;
#[cfg(feature = "server")]
mod set_aside;
#[cfg(feature = "server")]
mod shard;
#[cfg(feature = "server")]
mod store;
#[cfg(feature = "typescript")]
mod strip;
mod sync;
pub mod testing;
pub mod token;
pub mod typescript;

use conn::ConnId;
pub use near::{Area, Collection, Found, NearIndex};
pub use room::names::{BadRoomId, RoomId};
pub use room::{
    Ask, Audience, Award, Cx, Data, DataError, Dice, Features, Game, Player, Profile, Queue, See, Settings, Target,
    TaskError, Ticket, TooLarge, Verdict, as_map,
};
#[cfg(feature = "server")]
pub use server::Server;
pub use sync::Shared;

/// What every game's rules need. It does not grow, since a new name here could clash with one of a game's own.
pub mod prelude {
    pub use serde::{Deserialize, Serialize};
    pub use ts_rs::TS;

    pub use crate::{
        Ask, Cx, Data, DataError, Game, Player, RoomId, See, Settings, Shared, TaskError, Verdict, as_map,
    };
}

/// Runs the manual's examples.
#[cfg(all(doctest, feature = "server"))]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/rooms.md")]
    struct Rooms;
    #[doc = include_str!("../docs/state-sync.md")]
    struct StateSync;
    #[doc = include_str!("../docs/finding.md")]
    struct Finding;
    #[doc = include_str!("../docs/players.md")]
    struct Players;
    #[doc = include_str!("../docs/action-games.md")]
    struct ActionGames;
    #[doc = include_str!("../docs/pages.md")]
    struct Pages;
}
