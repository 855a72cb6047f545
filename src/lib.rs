//! A self-hosted multiplayer room server.

mod conn;
#[cfg(feature = "server")]
#[doc(hidden)]
pub mod net;
#[doc(hidden)]
pub mod placement;
#[doc(hidden)]
pub mod relay;
#[cfg(feature = "server")]
#[doc(hidden)]
pub mod results;
#[cfg(feature = "server")]
#[doc(hidden)]
pub mod store;
#[doc(hidden)]
pub mod sync;

#[doc(hidden)]
pub use conn::ConnId;
