//! What is known about one connection.

use super::key_table::KnownKeys;
use super::views::View;

/// How a connection takes its patches. `V1` is protocol version 1, which has no array patches.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Encoding {
    /// JSON, with arrays sent whole.
    JsonV1,
    /// JSON.
    Json,
    /// Tickflare's binary format, with arrays sent whole.
    B1V1,
    /// Tickflare's binary format.
    B1,
    /// Our own binary format, which is shorter.
    B2,
}

impl Encoding {
    /// From the URL's `v` and `patches`. A format we do not know gives JSON, which every client reads.
    pub fn negotiate(version: u8, patches: Option<&str>) -> Encoding {
        match (patches, version) {
            (Some("b2"), _) => Self::B2,
            (Some("b1"), 2..) => Self::B1,
            (Some("b1"), _) => Self::B1V1,
            (_, 2..) => Self::Json,
            _ => Self::JsonV1,
        }
    }

    pub(super) fn patches_arrays(self) -> bool {
        !matches!(self, Self::JsonV1 | Self::B1V1)
    }
}

/// The fields of a `patch` or `state` frame besides the view. `from` goes only in patches.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Head {
    /// How many changes the room's state has had.
    pub seq: u64,
    /// The last tick that has run.
    pub tick: u64,
    /// Outside a simulation, the `seq` of the view that the patch applies to.
    pub from: Option<u64>,
    /// The last of this player's commands that the view shows.
    pub c: Option<u64>,
}

/// One connection. It belongs to one [`Views`](super::Views): call [`forget`](Self::forget) before using another.
#[derive(Debug, Clone)]
pub struct Viewer {
    pub(super) encoding: Encoding,
    pub(super) baseline: Option<View>,
    pub(super) known: KnownKeys,
}

impl Viewer {
    /// A viewer that holds no view yet.
    pub fn new(encoding: Encoding) -> Viewer {
        Viewer { encoding, baseline: None, known: KnownKeys::None }
    }

    /// Assumes nothing about what the client holds, so frames given earlier may be dropped. The next update is a
    /// whole `state`.
    pub fn forget(&mut self) {
        *self = Self::new(self.encoding);
    }

    /// The client is being given `view` whole.
    pub(super) fn reset_to(&mut self, view: View) {
        self.baseline = Some(view);
        // JSON carries no key numbers.
        if self.known == KnownKeys::Baseline {
            self.known = KnownKeys::None;
        }
    }
}
