//! The rules of a game that is written in Rust.

use std::any::Any;
use std::sync::Arc;

use serde::Deserialize;
use simd_json::ErrorType;

use super::guard::guard;
use super::rules::{Code, GameKind, Hook, Rules, run_timers};
use super::{Ask, Cx, Data, DataError, Features, Game, Outlook, Player, See, watchdog, with_detail};
use crate::near::Nearby;
use crate::sync::{View, ViewError, Views};

impl GameKind {
    /// The game `G`, under this name.
    pub fn of<G: Game>(name: &'static str) -> Self {
        let mut features = G::features(Features::new());
        let declared = Arc::new(std::mem::take(&mut features.declared));
        let code = Arc::new(TypedCode(features.into()));
        Self { name, settings: G::SETTINGS, version: G::VERSION, is_demo: false, declared, code }
    }
}

struct TypedCode<G>(Arc<Features<G>>);

impl<G: Game> TypedCode<G> {
    fn rules(&self, game: G) -> Box<dyn Rules> {
        Box::new(Typed { marked: Some(game.clone()), game, features: self.0.clone(), nearby: Nearby::default() })
    }
}

impl<G: Game> Code for TypedCode<G> {
    fn create(&self) -> Box<dyn Rules> {
        let _running = watchdog::hook("default");
        self.rules(G::default())
    }

    fn load(&self, version: u32, saved: &Data) -> Result<Box<dyn Rules>, DataError> {
        let _running = watchdog::hook(if version == G::VERSION { "deserialize" } else { "migrate" });
        let read = || if version == G::VERSION { saved.read() } else { G::migrate(version, saved) };
        guard(|| read().map(|game| self.rules(game)))?
    }
}

struct Typed<G> {
    game: G,
    /// It is unset only while it is dropped.
    marked: Option<G>,
    features: Arc<Features<G>>,
    nearby: Nearby,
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
        self.nearby.state_changed();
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
            Hook::Timers(names) => run_timers(names, &mut cx, |cx, name| game.timer(cx, name)),
            Hook::Restore => game.restore(&mut cx),
            Hook::Create(options) => {
                self.features.create.as_ref().map_or((), |hook| _ = hook(Ask::new(game, cx), options))
            }
            Hook::Call(body) => self.features.call.as_ref().map_or((), |hook| _ = hook(Ask::new(game, cx), body)),
            Hook::NoShow(player) => game.no_show(&mut cx, player),
            Hook::Signal(from, data) => game.signal(&mut cx, from, data),
            Hook::Resume(resume, result) => resume(game, &mut cx, result),
        }
    }

    fn mark(&mut self) {
        let _running = watchdog::hook("clone");
        self.marked.iter_mut().for_each(|marked| marked.clone_from(&self.game));
    }

    fn rewind(&mut self) {
        let _running = watchdog::hook("clone");
        self.nearby.state_changed();
        self.marked.iter().for_each(|marked| self.game = marked.clone());
    }

    fn view(&self, who: &Player, _: Outlook, views: &mut Views) -> Result<View, ViewError> {
        let _running = watchdog::hook("view");
        views.capture(&G::view(See::new(&self.game, &self.nearby, Some(&who.id)), who))
    }

    fn spectator_view(&self, _: Outlook, views: &mut Views) -> Option<Result<View, ViewError>> {
        let _running = watchdog::hook("spectator_view");
        G::spectator_view(See::new(&self.game, &self.nearby, None)).map(|view| views.capture(&view))
    }

    fn forget_viewer(&mut self, player: &str) {
        self.nearby.forget_viewer(player);
    }

    fn history(&self) -> Result<Vec<u8>, DataError> {
        let _running = watchdog::hook("history");
        self.features.history.as_ref().ok_or("the game keeps no history")?(&self.game)
    }

    fn should_tick(&self, _: Outlook) -> bool {
        let _running = watchdog::hook("should_tick");
        self.game.should_tick()
    }

    fn ticks_while_empty(&self, _: Outlook) -> bool {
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

fn invalid_command(error: &simd_json::Error) -> String {
    let detail = match error.error() {
        ErrorType::Serde(message) => message.clone(),
        other => format!("{other:?}"),
    };
    with_detail("invalid_command", &detail)
}
