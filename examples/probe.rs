//! A game whose commands reach each of a room's guarantees from outside. The black-box tests play it.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tickshard::Features;
use tickshard::prelude::*;

#[derive(Clone, Serialize, Deserialize)]
struct Probe {
    count: i64,
    ticks: u64,
    doc: Value,
    log: Vec<String>,
    secrets: BTreeMap<String, String>,
    running: bool,
    while_empty: bool,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum Input {
    Add { n: i64 },
    Set { doc: Value },
    Secret { text: String },
    Say { text: String },
    Later { name: String, ms: u64 },
    Run { running: bool, while_empty: bool },
    Save,
    Panic,
    Spin { ms: u64 },
    Move { room: RoomId },
    Delete,
}

/// What the studio's backend may ask.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Call {
    Add { n: i64 },
}

#[derive(Serialize)]
struct View<'a> {
    count: i64,
    ticks: u64,
    doc: Shared<'a, Value>,
    log: Shared<'a, Vec<String>>,
    secret: Option<&'a String>,
}

impl Default for Probe {
    fn default() -> Self {
        Self {
            count: 0,
            ticks: 0,
            doc: json!({}),
            log: Vec::new(),
            secrets: BTreeMap::new(),
            running: false,
            while_empty: false,
        }
    }
}

impl Game for Probe {
    type Command = Input;
    const SETTINGS: Settings = Settings::ticking(20)
        .max_players(4)
        .max_spectators(4)
        .seat_timeout_ms(2_000)
        .save_interval_ms(1_000)
        .max_commands_per_second(200);

    fn features(features: Features<Self>) -> Features<Self> {
        features.call(|room, Call::Add { n }| match n {
            ..0 => room.refuse("negative"),
            _ => room.accept(|game, cx| {
                game.count = game.count.saturating_add(n);
                cx.reply(&game.count);
            }),
        })
    }

    fn join(room: Ask<Self>, who: &Player) -> Verdict {
        if who.id.starts_with("banned") {
            return room.refuse("banned");
        }
        room.accept(|game, _| game.note("join", &who.id))
    }

    fn arrive(room: Ask<Self>, who: &Player, carry: &Data) -> Verdict {
        let Ok(secret) = carry.read::<Option<String>>() else { return room.refuse("bad_carry") };
        room.accept(|game, _| {
            game.secrets.extend(secret.map(|secret| (who.id.clone(), secret)));
            game.note("arrive", &who.id);
        })
    }

    fn command(room: Ask<Self>, who: &Player, input: Input) -> Verdict {
        if matches!(input, Input::Add { n: ..0 }) {
            return room.refuse("negative");
        }
        room.accept(|game, cx| match input {
            Input::Add { n } => game.count = game.count.saturating_add(n),
            Input::Set { doc } => game.doc = doc,
            Input::Secret { text } => _ = game.secrets.insert(who.id.clone(), text),
            Input::Say { text } => cx.broadcast(&text),
            Input::Later { name, ms } => _ = cx.set_timer(name, ms),
            Input::Run { running, while_empty } => {
                (game.running, game.while_empty) = (running, while_empty);
                cx.save_now();
            }
            Input::Save => {
                game.count += 1;
                cx.save_now();
            }
            Input::Panic => {
                game.count += 1_000_000;
                cx.broadcast("boom");
                panic!("asked to");
            }
            Input::Spin { ms } => spin(Duration::from_millis(ms)),
            Input::Move { room } => cx.move_player(&who.id, room, &game.secrets.remove(&who.id)),
            Input::Delete => cx.delete_room(),
        })
    }

    fn disconnect(&mut self, _: &mut Cx, who: &Player) {
        self.note("disconnect", &who.id);
    }

    fn reconnect(&mut self, _: &mut Cx, who: &Player) {
        self.note("reconnect", &who.id);
    }

    fn leave(&mut self, _: &mut Cx, who: &Player) {
        self.note("leave", &who.id);
    }

    fn timer(&mut self, _: &mut Cx, name: &str) {
        if name == "hang" {
            spin(Duration::MAX);
        }
        self.note("timer", name);
    }

    fn tick(&mut self, _: &mut Cx, _: f64) {
        self.ticks += 1;
    }

    fn should_tick(&self) -> bool {
        self.running
    }

    fn ticks_while_empty(&self) -> bool {
        self.while_empty
    }

    fn view(see: See<Self>, who: &Player) -> impl Serialize {
        View { secret: see.game.secrets.get(&who.id), ..public(see) }
    }

    fn spectator_view(see: See<Self>) -> Option<impl Serialize> {
        Some(public(see))
    }
}

impl Probe {
    fn note(&mut self, hook: &str, subject: &str) {
        self.log.push(format!("{hook}:{subject}"));
    }
}

/// Keeps the whole core from doing anything else, as no real hook should.
fn spin(time: Duration) {
    let start = Instant::now();
    while start.elapsed() < time {}
}

fn public(see: See<Probe>) -> View {
    let Probe { count, ticks, ref doc, ref log, .. } = *see.game;
    View { count, ticks, doc: see.share(doc), log: see.share(log), secret: None }
}

fn main() -> ExitCode {
    tickshard::Server::new().game::<Probe>("probe").run()
}
