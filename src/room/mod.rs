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
pub mod watchdog;
mod wire;

pub use api::*;
pub use handover::Move;
pub use machine::{Connect, Input, Inspection, Parked, Room, Save, Shown, Start, Tally, Viewpoint};
pub use output::{Fault, Output};
pub use record::{LoadError, SaveError};
pub use rules::GameKind;
pub use wire::Close;

#[cfg(panic = "abort")]
compile_error!("tickshard undoes a hook that panics, so it cannot be built with panic = \"abort\"");
