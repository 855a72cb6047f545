//! A game that can panic in any of its hooks, so that tests can see how each panic is reported.
//!
//! `{"panicIn": HOOK}` makes that hook of the room panic from then on. The other commands make a hook run.

use std::process::ExitCode;

use serde::Serializer;
use tickshard::prelude::*;

/// With `NEXT_VERSION` in the server's environment, `VERSION` is 2, so that saved rooms are migrated.
#[derive(Default, Serialize, Deserialize)]
struct Panics<const VERSION: u32> {
    #[serde(serialize_with = "serialize")]
    hook: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Input {
    PanicIn(String),
    MoveTo(RoomId),
    SetTimer,
    Defer,
}

fn reach(chosen: &str, hook: &str) {
    assert!(chosen != hook, "<b>{hook}</b> was asked to panic");
}

fn serialize<S: Serializer>(chosen: &str, serializer: S) -> Result<S::Ok, S::Error> {
    reach(chosen, "serialize");
    serializer.serialize_str(chosen)
}

impl<const VERSION: u32> Clone for Panics<VERSION> {
    fn clone(&self) -> Self {
        reach(&self.hook, "clone");
        Self { hook: self.hook.clone() }
    }
}

impl<const VERSION: u32> Game for Panics<VERSION> {
    type Command = Input;
    const SETTINGS: Settings = Settings::ticking(20).max_spectators(1);
    const VERSION: u32 = VERSION;

    fn command(room: Ask<Self>, who: &Player, input: Input) -> Verdict {
        reach(&room.hook, "command");
        room.accept(|game, cx| match input {
            Input::PanicIn(hook) => game.hook = hook,
            Input::MoveTo(room) => cx.move_player(&who.id, room, &()),
            Input::SetTimer => _ = cx.set_timer("soon", 0),
            Input::Defer => {
                let chosen = game.hook.clone();
                cx.defer(move || reach(&chosen, "work"), |game: &mut Self, _, _| reach(&game.hook, "defer"));
            }
        })
    }

    fn view(see: See<Self>, _: &Player) -> impl Serialize {
        reach(&see.game.hook, "view");
        see.share(see.game)
    }

    fn spectator_view(see: See<Self>) -> Option<impl Serialize> {
        reach(&see.game.hook, "spectator_view");
        Some(see.share(see.game))
    }

    fn join(room: Ask<Self>, _: &Player) -> Verdict {
        room.accept(|game, _| reach(&game.hook, "join"))
    }

    fn arrive(room: Ask<Self>, _: &Player, _: &Data) -> Verdict {
        room.accept(|game, _| reach(&game.hook, "arrive"))
    }

    fn spectate(room: Ask<Self>, _: &Player) -> Verdict {
        room.accept(|game, _| reach(&game.hook, "spectate"))
    }

    fn leave(&mut self, _: &mut Cx, _: &Player) {
        reach(&self.hook, "leave");
    }

    fn disconnect(&mut self, _: &mut Cx, _: &Player) {
        reach(&self.hook, "disconnect");
    }

    fn reconnect(&mut self, _: &mut Cx, _: &Player) {
        reach(&self.hook, "reconnect");
    }

    fn empty(&mut self, _: &mut Cx) {
        reach(&self.hook, "empty");
    }

    fn timer(&mut self, _: &mut Cx, _: &str) {
        reach(&self.hook, "timer");
    }

    fn tick(&mut self, _: &mut Cx, _: f64) {
        reach(&self.hook, "tick");
    }

    fn should_tick(&self) -> bool {
        reach(&self.hook, "should_tick");
        ["tick", "ticks_while_empty"].contains(&&*self.hook)
    }

    fn ticks_while_empty(&self) -> bool {
        reach(&self.hook, "ticks_while_empty");
        false
    }

    fn migrate(_: u32, saved: &Data) -> Result<Self, DataError> {
        saved.read().inspect(|game: &Self| reach(&game.hook, "migrate"))
    }
}

fn main() -> ExitCode {
    let server = tickshard::Server::new();
    match std::env::var_os("NEXT_VERSION") {
        None => server.game::<Panics<1>>("panics").run(),
        Some(_) => server.game::<Panics<2>>("panics").run(),
    }
}
