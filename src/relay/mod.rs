//! Relay rooms: lobbies, message relay and WebRTC signalling, on the wire as Signal Fish protocol v2 and v3.
//!
//! Nothing here does I/O or reads a clock. Each core has one [`Hub`], which owns that core's relay connections and
//! the lobbies of its slots; start reading there.

mod action;
mod address;
pub(crate) mod asyncapi;
mod backlog;
pub(crate) mod config;
mod connect_token;
mod context;
mod enter;
mod fanout;
mod frame;
mod gaps;
mod handshake;
mod hub;
mod ice;
mod input;
mod liveness;
mod lobby;
mod names;
mod outbox;
mod peer;
mod queue;
mod secrets;
mod session;
#[cfg(test)]
mod tests;
mod timers;
pub(crate) mod wire;

pub use action::Action;
pub(crate) use action::{Identity, Match, PeerInTransit};
pub(crate) use address::slot_of_id;
pub use config::Config;
pub use context::Setup;
pub(crate) use context::{MintToken, ReadToken};
pub use frame::Frame;
pub use hub::{Hub, Inbound};
pub(crate) use session::ReturnAddress;
pub(crate) use wire::Close;
pub use wire::Version;
