//! Hides a game's type and language, so that there is one room machine for all games.

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;
use simd_json::Deserializer;

use super::{Cx, Data, DataError, Declared, Effect, Outlook, Player, Resume, Settings, TaskResult};
use crate::sync::{View, ViewError, Views};

/// A hook to run. A `usize` is the index of a seat.
pub(crate) enum Hook<'a, 'de> {
    Command {
        seat: usize,
        data: &'a mut Deserializer<'de>,
        text: &'a [u8],
        /// The tick that the client was drawing.
        seen: Option<f64>,
    },
    Tick,
    Join(usize),
    Arrive(usize, &'a Data),
    Spectate(&'a Player),
    Leave(usize),
    Disconnect(usize),
    Reconnect(usize),
    Empty,
    /// The `timer` hook for each of these, unless an earlier one changes it, or changes the seats.
    Timers(&'a [String]),
    Restore,
    /// With the room's options.
    Create(&'a Value),
    /// With the body of the backend's call.
    Call(&'a Value),
    /// With the player's id.
    NoShow(&'a str),
    /// With who it is from.
    Signal(&'a str, &'a Data),
    Resume(Resume, TaskResult),
}

impl Hook<'_, '_> {
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Command { .. } => "command",
            Self::Tick => "tick",
            Self::Join(_) => "join",
            Self::Arrive(..) => "arrive",
            Self::Spectate(_) => "spectate",
            Self::Leave(_) => "leave",
            Self::Disconnect(_) => "disconnect",
            Self::Reconnect(_) => "reconnect",
            Self::Empty => "empty",
            Self::Timers(_) => "timer",
            Self::Restore => "restore",
            Self::Create(_) => "create",
            Self::Call(_) => "call",
            Self::NoShow(_) => "no_show",
            Self::Signal(..) => "signal",
            Self::Resume(..) => "defer",
        }
    }

    /// Whether it comes with a change of seats, which is saved at once even while the simulation runs.
    pub(crate) fn changes_seats(&self) -> bool {
        use Hook::{Arrive, Disconnect, Empty, Join, Leave, NoShow, Reconnect};
        matches!(self, Join(_) | Arrive(..) | Leave(_) | Disconnect(_) | Reconnect(_) | NoShow(_) | Empty)
    }
}

/// A game's state, and a copy of it to go back to. A method that fails panics, and the room catches that.
pub(crate) trait Rules {
    fn run(&mut self, hook: Hook, cx: Cx);
    fn mark(&mut self);
    /// Goes back to the last mark.
    fn rewind(&mut self);
    fn view(&self, who: &Player, room: Outlook, views: &mut Views) -> Result<View, ViewError>;
    fn spectator_view(&self, room: Outlook, views: &mut Views) -> Option<Result<View, ViewError>>;
    /// The player's seat has gone, so whatever was kept for their views may go too.
    fn forget_viewer(&mut self, player: &str);
    /// What the room keeps of this tick for [`Cx::seen_by`]. It is JSON, in which only numbers with a `.` or an
    /// exponent are blended. Only a game that has declared a history is asked.
    fn history(&self) -> Result<Vec<u8>, DataError>;
    fn should_tick(&self, room: Outlook) -> bool;
    fn ticks_while_empty(&self, room: Outlook) -> bool;
    /// `size_bytes` is a guess at the size of the result.
    fn save(&self, size_bytes: usize) -> Result<Data, DataError>;
    fn state(&self) -> &dyn Any;
}

/// Makes the rules of each of a game's rooms, on whichever core has the room.
pub(crate) trait Code: Send + Sync {
    fn create(&self) -> Box<dyn Rules>;
    /// Reads a state that was saved under `version`, which need not be the game's present one.
    fn load(&self, version: u32, saved: &Data) -> Result<Box<dyn Rules>, DataError>;
}

/// A game as the server keeps it.
#[derive(Clone)]
pub struct GameKind {
    /// The first part of its rooms' addresses.
    pub name: &'static str,
    /// Its [`Game::SETTINGS`](super::Game::SETTINGS).
    pub settings: Settings,
    pub(crate) version: u32,
    /// It is served only to the audience of the demos.
    pub(crate) is_demo: bool,
    pub(crate) declared: Arc<Declared>,
    pub(crate) code: Arc<dyn Code>,
}

impl GameKind {
    pub(crate) fn has_code_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.code, &other.code)
    }
}

/// Each timer is cleared by an effect, so that it stays set if the transaction is undone.
pub(crate) fn run_timers(names: &[String], cx: &mut Cx, mut hook: impl FnMut(&mut Cx, &str)) {
    let mut changed = BTreeSet::new();
    for name in names {
        if changed.contains(name) {
            continue;
        }
        cx.clear_timer(name);
        let earlier = cx.effects.list.len();
        hook(cx, name);
        let effects = &cx.effects.list[earlier..];
        if effects.iter().any(|effect| matches!(effect, Effect::Remove { .. } | Effect::Move(_))) {
            return;
        }
        changed.extend(effects.iter().filter_map(Effect::timer).map(|(name, _)| name.to_owned()));
    }
}
