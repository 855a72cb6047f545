use std::collections::BTreeMap;

use crate::prelude::*;

/// A game with a command for everything. It ticks 20 times a second while `running`, and sends `SENDS` times.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lab<const SENDS: u32 = 20> {
    pub notes: Vec<String>,
    pub secrets: BTreeMap<String, String>,
    pub ticks: u64,
    #[serde(default)]
    pub arrivals: u64,
    pub running: bool,
    pub unattended: bool,
    pub broken_tick: bool,
    pub broken_view: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Do {
    Note(String),
    Roll,
    Refuse,
    Panic,
    Secret(String),
    Say(String),
    Run(bool),
    Unattended,
    BreakTick(bool),
    BreakView(Option<String>),
    Timers { count: usize, after_ms: u64 },
    Fill(usize),
    Defer { panics: bool },
    Kick(String),
    Move(RoomId),
    Finish,
    Delete,
}

#[derive(Serialize)]
struct View<'a> {
    notes: Shared<'a, Vec<String>>,
    secret: Option<&'a String>,
    ticks: u64,
}

impl<const SENDS: u32> Game for Lab<SENDS> {
    type Command = Do;
    const SETTINGS: Settings = Settings::ticking(20)
        .patch_rate(SENDS)
        .save_interval_ms(1_000)
        .seat_timeout_ms(600_000)
        .max_state_bytes(1 << 20)
        .max_spectators(2);

    fn command(room: Ask<Self>, who: &Player, command: Do) -> Verdict {
        if let Do::Refuse = command {
            return room.refuse("no");
        }
        room.accept(|game, cx| match command {
            Do::Note(note) => game.notes.push(note),
            Do::Roll => game.notes.push(format!("{} at {} in {}", cx.dice().bits(), cx.now_ms(), cx.tick())),
            Do::Refuse => unreachable!(),
            Do::Panic => {
                game.notes.push(format!("half made {}", cx.dice().bits()));
                cx.broadcast("half made");
                cx.set_timer("half made", 1);
                cx.remove_player(&who.id, "half made");
                panic!("asked to");
            }
            Do::Secret(secret) => _ = game.secrets.insert(who.id.clone(), secret),
            Do::Say(text) => cx.broadcast(&text),
            Do::Run(running) => game.running = running,
            Do::Unattended => (game.running, game.unattended) = (true, true),
            Do::BreakTick(broken) => game.broken_tick = broken,
            Do::BreakView(player) => game.broken_view = player,
            Do::Timers { count, after_ms } => (0..count).for_each(|n| _ = cx.set_timer(format!("t{n}"), after_ms)),
            Do::Fill(bytes) => game.notes.push("x".repeat(bytes)),
            Do::Defer { panics } => cx.defer(
                move || if panics { panic!("in the work") } else { 42 },
                |game: &mut Self, _, answer| game.notes.push(answer.map_or("failed".into(), |n: u32| n.to_string())),
            ),
            Do::Kick(player) => {
                cx.send(&player, "goodbye");
                cx.remove_player(&player, "kicked");
            }
            Do::Move(to) => cx.move_player(&who.id, to, &game.secrets.remove(&who.id)),
            Do::Finish => cx.finish_match(&game.notes),
            Do::Delete => cx.delete_room(),
        })
    }

    fn arrive(room: Ask<Self>, who: &Player, carry: &Data) -> Verdict {
        let secret: Option<String> = carry.read().unwrap();
        room.accept(|game, _| {
            game.arrivals += 1;
            game.secrets.extend(secret.map(|secret| (who.id.clone(), secret)));
        })
    }

    fn timer(&mut self, _: &mut Cx, name: &str) {
        self.notes.push(name.into());
    }

    fn tick(&mut self, _: &mut Cx, dt: f64) {
        assert_eq!(dt, 0.05);
        self.ticks += 1;
        assert!(!self.broken_tick, "a broken tick");
    }

    fn should_tick(&self) -> bool {
        self.running
    }

    fn ticks_while_empty(&self) -> bool {
        self.unattended
    }

    fn view(see: See<Self>, who: &Player) -> impl Serialize {
        assert_ne!(see.game.broken_view.as_ref(), Some(&who.id), "a broken view");
        View { notes: see.share(&see.game.notes), secret: see.game.secrets.get(&who.id), ticks: see.game.ticks }
    }

    fn spectator_view(see: See<Self>) -> Option<impl Serialize> {
        Some(View { notes: see.share(&see.game.notes), secret: None, ticks: see.game.ticks })
    }
}

pub(crate) fn note(text: &str) -> Do {
    Do::Note(text.into())
}
