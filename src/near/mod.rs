//! Finds the things that are near a place. It knows no rooms.
//!
//! [`NearIndex`] holds plain points, and [`Memory`] adds a margin for one viewer. [`Nearby`] keeps both for the views
//! of a Rust game.

mod area;
mod collection;
mod index;
mod memory;
mod nearby;
mod pool;
#[cfg(test)]
mod tests;

pub use area::Area;
pub use collection::Collection;
pub use index::{Found, NearIndex};
pub(crate) use memory::Memory;
pub(crate) use nearby::Nearby;
