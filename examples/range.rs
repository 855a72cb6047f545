//! A shooting range: players strafe with inputs, shots are judged by what the shooter saw, and each round has a replay.

use std::collections::BTreeMap;

use tickshard::prelude::*;
use tickshard::{Audience, Features};

const SPEED: f64 = 200.0;
const WALL: f64 = 400.0;
const RADIUS: f64 = 15.0;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Range {
    /// Where each player stands, between the walls at `-WALL` and `WALL`.
    places: BTreeMap<String, f64>,
    hits: BTreeMap<String, u32>,
    /// The replay of the last round.
    replay: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Keys {
    /// From -1, which is left, to 1.
    x: f64,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
enum Command {
    Shoot { x: f64 },
    EndRound,
}

impl Game for Range {
    type Command = Command;

    const SETTINGS: Settings = Settings::ticking(20)
        .seat_timeout_ms(30_000)
        .empty_lifetime_ms(60_000)
        .max_spectators(16)
        .replays(Audience::Players, 3_600_000);

    fn features(features: Features<Self>) -> Features<Self> {
        features.inputs::<Keys>().history(400, |range| range.places.clone())
    }

    fn join(room: Ask<Self>, who: &Player) -> Verdict {
        room.accept(|range, _| _ = range.places.insert(who.id.clone(), 0.0))
    }

    fn leave(&mut self, _: &mut Cx, who: &Player) {
        self.places.remove(&who.id);
    }

    fn tick(&mut self, cx: &mut Cx, dt: f64) {
        for (id, x) in &mut self.places {
            *x = (*x + cx.input::<Keys>(id).x.clamp(-1.0, 1.0) * SPEED * dt).clamp(-WALL, WALL);
        }
    }

    fn command(room: Ask<Self>, who: &Player, command: Command) -> Verdict {
        match command {
            Command::Shoot { x: aim } => {
                let seen: BTreeMap<String, f64> = room.cx().seen_by(&who.id).unwrap_or_default();
                if !seen.iter().any(|(id, x)| *id != who.id && (x - aim).abs() <= RADIUS) {
                    return room.refuse("miss");
                }
                room.accept(|range, _| *range.hits.entry(who.id.clone()).or_default() += 1)
            }
            Command::EndRound => room.accept(|range, cx| {
                range.replay = cx.replay_id();
                cx.finish_match(&range.hits);
            }),
        }
    }

    fn view(see: See<Self>, _: &Player) -> impl Serialize {
        see.share(see.game)
    }

    fn spectator_view(see: See<Self>) -> Option<impl Serialize> {
        Some(see.share(see.game))
    }
}

/// A counter that spectators see a second late.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Broadcast {
    ticks: u64,
}

impl Game for Broadcast {
    type Command = ();

    const SETTINGS: Settings =
        Settings::ticking(20).empty_lifetime_ms(60_000).max_spectators(16).spectator_delay_ms(1_000);

    fn tick(&mut self, _: &mut Cx, _: f64) {
        self.ticks += 1;
    }

    fn command(room: Ask<Self>, _: &Player, (): ()) -> Verdict {
        room.refuse("nothing_to_do")
    }

    fn view(see: See<Self>, _: &Player) -> impl Serialize {
        see.share(see.game)
    }

    fn spectator_view(see: See<Self>) -> Option<impl Serialize> {
        Some(see.share(see.game))
    }
}

fn main() -> std::process::ExitCode {
    tickshard::Server::new().game::<Range>("range").game::<Broadcast>("broadcast").run()
}
