//! The parts of the engine that the benchmarks, the fuzz targets and the load tester use. They may change in any release.

pub use crate::conn::ConnId;

/// The room machine.
pub mod room {
    pub use crate::room::names::is_word;
    pub use crate::room::once::Step as MessageStep;
    pub use crate::room::request::parse as parse_request;
    pub use crate::room::{Connect, GameKind, Identity, Input, LoadError, Output, Parked, Room, Start};
}

/// Views and patches.
pub mod sync {
    pub use crate::sync::{Encoding, Frame, Frames, Head, Replica, Viewer, Views, write_json};
}

/// Sockets, HTTP and WebSocket.
#[cfg(feature = "server")]
pub mod net {
    pub use crate::net::{
        CoreOptions, Counters, Decoded, Decoder, Event, Incoming, Inflater, IoSetting, Net, NetError, NoIoUring,
        Request, Upgrade, Violation, Waker, bind, run_core,
    };
}

/// The relay.
#[cfg(feature = "server")]
pub mod relay {
    pub use crate::placement::Placement;
    pub use crate::relay::asyncapi::document as asyncapi;
    pub use crate::relay::{Action, Config, Frame, Hub, Inbound, Setup, Version};
}

/// The formats of the store and of backups.
#[cfg(feature = "server")]
pub mod store {
    pub use crate::store::{Key, archive, layout};
}
