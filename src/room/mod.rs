//! Authoritative rooms, free of I/O and of clocks.
//!
//! `api` is what an author sees. `machine` is the room that runs a game's hooks; the other files are its parts.

mod api;
mod budget;
mod clock;
mod entrance;
mod feed;
mod gate;
pub(crate) mod guard;
mod handover;
mod history;
pub(crate) mod inputs;
pub(crate) mod json;
mod link;
mod machine;
pub(crate) mod names;
mod notices;
pub(crate) mod once;
mod output;
mod presence;
mod record;
pub(crate) mod replay;
pub(crate) mod request;
pub(crate) mod rules;
mod rust_rules;
mod seat;
#[cfg(test)]
mod tests;
mod timers;
mod undo_log;
pub(crate) mod watchdog;
mod wire;

pub use api::*;
pub(crate) use entrance::HOLD_MS;
pub(crate) use handover::Move;
pub use machine::{Connect, Identity, Input, Parked, Room, Start};
pub(crate) use machine::{Inspection, Save, Shown, Tally, Viewpoint};
pub(crate) use output::Fault;
pub use output::Output;
pub use record::LoadError;
pub(crate) use record::SaveError;
pub use rules::GameKind;
pub(crate) use wire::Close;

#[cfg(panic = "abort")]
compile_error!("tickshard undoes a hook that panics, so it cannot be built with panic = \"abort\"");
