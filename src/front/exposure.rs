//! Who may use the features that are not for every server.

use super::address;
use crate::net::Request;
use crate::room::GameKind;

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

impl Exposure {
    /// A game that is no demo is for everyone. One that the server lacks may be a demo that is off.
    pub(super) fn includes_game(&self, game: Option<GameKind>, request: &Request) -> bool {
        self.games.includes(request) || game.is_some_and(|kind| !kind.is_demo)
    }
}
