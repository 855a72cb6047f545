//! The messages of the relay protocol. The AsyncAPI document is generated from these types, comments included.

mod client;
mod common;
mod error;
mod parts;
mod server;

pub use client::*;
pub use common::*;
pub use error::*;
pub use parts::*;
pub use server::*;
