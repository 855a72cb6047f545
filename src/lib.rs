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
//! | Say what each player sees | [`See`] |
//! | Test a game with virtual time | [`testing`] |
//! | Check a page against the game's types | [`typescript`] |
//! | Sign join tokens in your own backend | [`token`] |
//!
//! Without the default `server` feature, the crate has only the room API and the test kit, and builds anywhere.

#[cfg(feature = "server")]
mod admin;
mod conn;
#[cfg(feature = "server")]
mod front;
#[cfg(feature = "server")]
mod host;
#[cfg(feature = "server")]
mod limits;
#[cfg(feature = "server")]
mod log;
#[cfg(feature = "server")]
mod server;
#[cfg(feature = "server")]
mod set_aside;
#[cfg(feature = "server")]
mod shard;
pub mod testing;
pub mod token;
pub mod typescript;

// The engine's parts are public for benchmarks, fuzzing and the load tester. They may change in any release.
#[cfg(feature = "server")]
#[doc(hidden)]
pub mod cluster;
#[cfg(feature = "server")]
#[doc(hidden)]
pub mod net;
#[doc(hidden)]
pub mod placement;
#[cfg(feature = "server")]
#[doc(hidden)]
pub mod relay;
#[cfg(feature = "server")]
#[doc(hidden)]
pub mod results;
#[doc(hidden)]
pub mod room;
#[cfg(feature = "server")]
#[doc(hidden)]
pub mod store;
#[doc(hidden)]
pub mod sync;

#[doc(hidden)]
pub use conn::ConnId;
#[doc(inline)]
pub use room::names::{BadRoomId, RoomId};
#[doc(inline)]
pub use room::{Ask, Cx, Data, DataError, Dice, Game, Player, See, Settings, TaskError, TooLarge, Verdict, as_map};
#[cfg(feature = "server")]
pub use server::Server;
#[doc(inline)]
pub use sync::Shared;

/// All that a game's rules need.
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
}
