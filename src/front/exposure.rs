//! Who may use the features that are not for every server.

use super::address;
use crate::net::Request;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Audience {
    Nobody,
    /// The server listens on loopback, and no proxy has handled the request.
    ThisMachine,
    Everyone,
}

impl Audience {
    pub(super) fn includes(self, request: &Request) -> bool {
        self == Self::Everyone || (self == Self::ThisMachine && !address::is_forwarded(request))
    }
}

/// The audience of each such feature.
pub(crate) struct Exposure {
    /// The binary's own games and pages.
    pub games: Audience,
    pub guests: Audience,
    pub relay: Audience,
}
