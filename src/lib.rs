//! A self-hosted multiplayer room server.

mod conn;
pub mod placement;

pub use conn::ConnId;
