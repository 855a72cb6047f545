//! What the hosts of one server have in common.

use std::sync::Arc;

use ahash::AHashSet;
use arc_swap::ArcSwap;

use crate::limits::Admission;
use crate::placement::{self, Placement};
use crate::relay;
use crate::room::GameKind;
use crate::room::names::Address;
use crate::token::Tokens;

/// It is fixed at start-up. Only the counts inside `admission` change, and the games when their rules are reloaded.
pub(crate) struct Setup {
    /// A game keeps its place in the list when its rules are replaced.
    pub games: ArcSwap<Vec<GameKind>>,
    /// Rooms that are not loaded, because they once hung a core.
    pub set_aside: AHashSet<Address>,
    /// Unset if the relay is off.
    pub relay: Option<Arc<relay::Config>>,
    pub admission: Arc<Admission>,
    pub tokens: Tokens,
    pub placement: Placement,
    pub cores: usize,
    /// In a cluster, a host begins with no slots, and is given them.
    pub in_cluster: bool,
    /// When the server started.
    pub boot_ms: u64,
    /// Turns the hosts' time, which never steps, into that of the machines that sign and check tokens.
    pub wall_ms: fn(u64) -> u64,
}

impl Setup {
    pub(crate) fn game(&self, name: &str) -> Option<GameKind> {
        self.games.load().iter().find(|kind| kind.name == name).cloned()
    }

    /// The address of a room that is named by plain text, unless this server lacks its game or the id is malformed.
    pub(crate) fn address(&self, game: &str, id: &str) -> Option<Address> {
        Some(Address { game: self.game(game)?.name, id: id.parse().ok()? })
    }

    pub(crate) fn room_slot(&self, game: &str, id: &str) -> u16 {
        self.placement.slot(&[game.as_bytes(), id.as_bytes()])
    }

    pub(crate) fn core_of(&self, slot: u16) -> usize {
        placement::core_of(slot, self.cores)
    }
}
