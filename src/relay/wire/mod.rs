//! The messages of the relay protocol. The AsyncAPI document is generated from these types, comments included.

mod client;
mod common;
mod error;
mod opaque;
mod parts;
mod server;

pub use client::*;
pub use common::*;
pub use error::*;
pub(crate) use opaque::{Opaque, opaque};
pub use parts::*;
pub use server::*;
