//! Authoritative rooms, free of I/O and of clocks.
//!
//! `api` is what an author sees. `machine` is the room that runs a game's hooks; the other files are its parts.

mod api;
mod budget;
mod clock;
mod gate;
pub mod guard;
mod handover;
mod link;
mod machine;
pub mod names;
pub mod note;
mod notices;
pub mod once;
mod output;
mod presence;
mod record;
pub mod request;
mod rules;
mod seat;
#[cfg(test)]
mod tests;
mod timers;
mod undo_log;
mod wire;

pub use api::*;
pub use handover::Move;
pub use machine::{Connect, Eyes, Finished, Input, Inspection, Parked, Room, Save, Sight, Start, Tally};
pub use output::{Fault, Outbox, Output};
pub use record::{LoadError, SaveError};
pub use rules::Kind;
pub use wire::Close;

#[cfg(panic = "abort")]
compile_error!("tickshard undoes a hook that panics, so it cannot be built with panic = \"abort\"");
