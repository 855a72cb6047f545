//! Views in, patch bytes out. `docs/patches.md` specifies the formats.
//!
//! A send is [`Views::begin_send`], then for each connection [`Views::capture`] and [`Views::update`]:
//!
//! 1. `capture` serialises a view into the `flat` form, with its `keys` interned.
//! 2. `diff` compares that with the connection's baseline, and lists the changes in an arena.
//! 3. `encode` writes them as `json`, `b1` or `b2`, and `frames` holds the result.
//!
//! Each step remembers what it did for a [`Shared`] part until the send is over. All buffers are reused.

mod b1;
mod b2;
mod by_part;
mod capture;
mod diff;
mod encode;
mod flat;
mod frames;
mod json;
mod key_table;
mod keys;
mod map_key;
mod number;
mod recorder;
mod replica;
mod shared;
mod spike;
#[cfg(test)]
mod tests;
mod viewer;
mod views;
mod wire;

pub(crate) use frames::FrameId;
pub use frames::{Frame, Frames};
pub use json::write_json;
pub use replica::Replica;
pub use shared::Shared;
pub use viewer::{Encoding, Head, Viewer};
pub(crate) use views::View;
pub use views::Views;

/// How many arrays and objects may lie inside one another in a view or a message.
pub(crate) const MAX_DEPTH: usize = 128;

/// Why a value cannot be sent.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ViewError {
    #[error("a map key must be a string, an integer, a boolean or an enum variant without data")]
    BadKey,
    #[error("arrays and objects are nested more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("the views of one send take more than {} MiB", flat::MAX_BYTES >> 20)]
    TooLarge,
    #[error("{0}")]
    Serialize(Box<str>),
}

impl serde::ser::Error for ViewError {
    fn custom<T: std::fmt::Display>(message: T) -> Self {
        Self::Serialize(message.to_string().into())
    }
}
