//! The messages of the relay protocol. The AsyncAPI document is generated from these types, comments included.

mod client;
mod common;
mod error;
mod opaque;
mod parts;
mod server;

pub(crate) use client::*;
pub use common::*;
pub(crate) use error::*;
pub(crate) use opaque::{Opaque, opaque};
pub(crate) use parts::*;
pub(crate) use server::*;
