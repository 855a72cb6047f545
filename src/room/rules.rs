//! Hides a game's type, so that there is one room machine for all games.

use std::any::Any;
use std::collections::BTreeSet;

use serde::Deserialize;
use simd_json::{Deserializer, ErrorType};

use super::guard::guard;
use super::{Ask, Cx, Data, DataError, Effect, Game, Player, Resume, See, Settings, TaskResult, watchdog};
use crate::sync::{View, ViewError, Views};

const MAX_DETAIL_BYTES: usize = 100;

/// A hook to run. A `usize` is the index of a seat.
pub(super) enum Hook<'a, 'de> {
    Command {
        seat: usize,
        data: &'a mut Deserializer<'de>,
        text: &'a [u8],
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
            Self::Resume(..) => "defer",
        }
    }

    /// Whether it comes with a change of seats, which is saved at once even while the simulation runs.
    pub(crate) fn changes_seats(&self) -> bool {
        use Hook::{Arrive, Disconnect, Empty, Join, Leave, Reconnect};
        matches!(self, Join(_) | Arrive(..) | Leave(_) | Disconnect(_) | Reconnect(_) | Empty)
    }
}

/// A game's state, and a copy of it to go back to.
pub(super) trait Rules {
    fn run(&mut self, hook: Hook, cx: Cx);
    fn mark(&mut self);
    /// Goes back to the last mark.
    fn rewind(&mut self);
    fn view(&self, who: &Player, views: &mut Views) -> Result<View, ViewError>;
    fn spectator_view(&self, views: &mut Views) -> Option<Result<View, ViewError>>;
    fn should_tick(&self) -> bool;
    fn ticks_while_empty(&self) -> bool;
    /// `size_bytes` is a guess at the size of the result.
    fn save(&self, size_bytes: usize) -> Result<Data, DataError>;
    fn state(&self) -> &dyn Any;
}

type Loaded = Result<Box<dyn Rules>, DataError>;

/// A game as the server keeps it: its name, and how to make and load its state.
#[derive(Clone, Copy)]
pub struct GameKind {
    /// The first part of its rooms' addresses.
    pub name: &'static str,
    /// Its [`Game::SETTINGS`].
    pub settings: Settings,
    pub(super) version: u32,
    pub(super) create: fn() -> Box<dyn Rules>,
    pub(super) load: fn(u32, &Data) -> Loaded,
}

impl GameKind {
    /// The game `G`, under this name.
    pub fn of<G: Game>(name: &'static str) -> Self {
        Self {
            name,
            settings: G::SETTINGS,
            version: G::VERSION,
            create: || {
                let _running = watchdog::hook("default");
                Typed::boxed(G::default())
            },
            load: |version, saved| {
                let _running = watchdog::hook(if version == G::VERSION { "deserialize" } else { "migrate" });
                guard(|| {
                    if version == G::VERSION { saved.read() } else { G::migrate(version, saved) }.map(Typed::boxed)
                })?
            },
        }
    }
}

struct Typed<G> {
    game: G,
    /// It is unset only while it is dropped.
    marked: Option<G>,
}

impl<G: Game> Typed<G> {
    fn boxed(game: G) -> Box<dyn Rules> {
        Box::new(Self { marked: Some(game.clone()), game })
    }
}

/// If the game's `Drop` panics, it does so for both copies. A second panic while the first unwinds would end the process.
impl<G> Drop for Typed<G> {
    fn drop(&mut self) {
        _ = guard(|| drop(self.marked.take()));
    }
}

impl<G: Game> Rules for Typed<G> {
    fn run(&mut self, hook: Hook, mut cx: Cx) {
        let _running = watchdog::hook(hook.name());
        let game = &mut self.game;
        let seats = &cx.meta.seats;
        let who = |seat: usize| &seats[seat].player;
        match hook {
            Hook::Command { seat, data, .. } => match G::Command::deserialize(data) {
                Ok(command) => _ = G::command(Ask::new(game, cx), who(seat), command),
                Err(error) => cx.refuse(invalid_command(&error).into()),
            },
            Hook::Join(seat) => _ = G::join(Ask::new(game, cx), who(seat)),
            Hook::Arrive(seat, carry) => _ = G::arrive(Ask::new(game, cx), who(seat), carry),
            Hook::Spectate(who) => _ = G::spectate(Ask::new(game, cx), who),
            Hook::Tick => game.tick(&mut cx, 1.0 / f64::from(G::SETTINGS.tick_rate)),
            Hook::Leave(seat) => game.leave(&mut cx, who(seat)),
            Hook::Disconnect(seat) => game.disconnect(&mut cx, who(seat)),
            Hook::Reconnect(seat) => game.reconnect(&mut cx, who(seat)),
            Hook::Empty => game.empty(&mut cx),
            Hook::Timers(names) => run_timers(names, cx, |cx, name| game.timer(cx, name)),
            Hook::Restore => game.restore(&mut cx),
            Hook::Resume(resume, result) => resume(game, &mut cx, result),
        }
    }

    fn mark(&mut self) {
        let _running = watchdog::hook("clone");
        self.marked.iter_mut().for_each(|marked| marked.clone_from(&self.game));
    }

    fn rewind(&mut self) {
        let _running = watchdog::hook("clone");
        self.marked.iter().for_each(|marked| self.game = marked.clone());
    }

    fn view(&self, who: &Player, views: &mut Views) -> Result<View, ViewError> {
        let _running = watchdog::hook("view");
        views.capture(&G::view(See::new(&self.game), who))
    }

    fn spectator_view(&self, views: &mut Views) -> Option<Result<View, ViewError>> {
        let _running = watchdog::hook("spectator_view");
        G::spectator_view(See::new(&self.game)).map(|view| views.capture(&view))
    }

    fn should_tick(&self) -> bool {
        let _running = watchdog::hook("should_tick");
        self.game.should_tick()
    }

    fn ticks_while_empty(&self) -> bool {
        let _running = watchdog::hook("ticks_while_empty");
        self.game.ticks_while_empty()
    }

    fn save(&self, size_bytes: usize) -> Result<Data, DataError> {
        let _running = watchdog::hook("serialize");
        Data::with_size_hint(&self.game, size_bytes)
    }

    fn state(&self) -> &dyn Any {
        &self.game
    }
}

/// Each timer is cleared by an effect, so that it stays set if the transaction is undone.
fn run_timers(names: &[String], mut cx: Cx, mut hook: impl FnMut(&mut Cx, &str)) {
    let mut changed = BTreeSet::new();
    for name in names {
        if changed.contains(name) {
            continue;
        }
        cx.clear_timer(name);
        let earlier = cx.effects.list.len();
        hook(&mut cx, name);
        let effects = &cx.effects.list[earlier..];
        if effects.iter().any(|effect| matches!(effect, Effect::Remove { .. } | Effect::Move(_))) {
            return;
        }
        changed.extend(effects.iter().filter_map(Effect::timer).map(|(name, _)| name.to_owned()));
    }
}

fn invalid_command(error: &simd_json::Error) -> String {
    let detail = match error.error() {
        ErrorType::Serde(message) => message.clone(),
        other => format!("{other:?}"),
    };
    format!("invalid_command: {}", &detail[..detail.floor_char_boundary(MAX_DETAIL_BYTES)])
}
