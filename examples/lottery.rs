//! A game that no replay could reproduce, for the tests that kill servers. It takes the probe's commands that those
//! tests use, and each `add` also draws a ticket for its sender.
//!
//! It stands for three builds of one game, and runs the one that its program's name ends with. Build 2 has other rules
//! than build 1, and build 3 also has another version of the state.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::process::ExitCode;
use std::time::SystemTime;

use tickshard::prelude::*;

/// How many of a player's last tickets are kept.
const KEPT_TICKETS: usize = 16;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Lottery<const BUILD: u64> {
    count: i64,
    ticks: u64,
    running: bool,
    /// Each tick mixes in the system's clock and randomness.
    drum: u64,
    players: HashMap<String, Holder>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Holder {
    secret: Option<String>,
    /// By the number of the draw.
    tickets: BTreeMap<u32, String>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Input {
    Add { n: i64 },
    Secret { text: String },
    Run { running: bool },
}

#[derive(Serialize)]
struct View<'a> {
    count: i64,
    ticks: u64,
    secret: Option<&'a String>,
    tickets: Option<&'a BTreeMap<u32, String>>,
}

impl<const BUILD: u64> Game for Lottery<BUILD> {
    type Command = Input;
    const VERSION: u32 = if BUILD < 3 { 1 } else { 2 };
    const SETTINGS: Settings = Settings::ticking(20).seat_timeout_ms(2_000).max_commands_per_second(200);

    fn command(room: Ask<Self>, who: &Player, input: Input) -> Verdict {
        room.accept(|game, cx| match input {
            Input::Add { n } => {
                game.count += n;
                game.draw(who);
            }
            Input::Secret { text } => game.players.entry(who.id.clone()).or_default().secret = Some(text),
            Input::Run { running } => {
                game.running = running;
                cx.save_now();
            }
        })
    }

    fn tick(&mut self, _: &mut Cx, _: f64) {
        self.ticks += 1;
        self.drum = RandomState::new().hash_one((self.drum, SystemTime::now()));
    }

    fn should_tick(&self) -> bool {
        self.running
    }

    fn ticks_while_empty(&self) -> bool {
        true
    }

    fn view(see: See<Self>, who: &Player) -> impl Serialize {
        let Self { count, ticks, ref players, .. } = *see.game;
        let own = players.get(&who.id);
        View { count, ticks, secret: own.and_then(|own| own.secret.as_ref()), tickets: own.map(|own| &own.tickets) }
    }

    fn migrate(_: u32, saved: &Data) -> Result<Self, DataError> {
        saved.read()
    }
}

impl<const BUILD: u64> Lottery<BUILD> {
    /// The ticket depends on the build, the drum, the order of a `HashMap` and this process's randomness.
    fn draw(&mut self, who: &Player) {
        let number = RandomState::new().hash_one((self.drum, Vec::from_iter(self.players.keys())));
        let tickets = &mut self.players.entry(who.id.clone()).or_default().tickets;
        let draw = tickets.last_key_value().map_or(0, |(last, _)| last + 1);
        tickets.insert(draw, format!("{BUILD}-{number:x}"));
        if tickets.len() > KEPT_TICKETS {
            tickets.pop_first();
        }
    }
}

fn main() -> ExitCode {
    let server = tickshard::Server::new();
    match std::env::args().next().and_then(|mut program| program.pop()) {
        Some('2') => server.game::<Lottery<2>>("probe"),
        Some('3') => server.game::<Lottery<3>>("probe"),
        _ => server.game::<Lottery<1>>("probe"),
    }
    .run()
}
