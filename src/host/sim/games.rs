//! The games that are played. They keep a record of all that happens, for the audit.

use std::collections::BTreeMap;
use std::panic::resume_unwind;

use crate::prelude::*;

pub(crate) const ON_PURPOSE: &str = "a panic on purpose";

/// Each player has one purse, which they get in their home and carry from room to room.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Bank {
    pub purses: BTreeMap<String, Purse>,
    /// The players who have had their purse from this room.
    issued: Vec<String>,
    /// The names of the timers that have fired.
    pub alarms: Vec<String>,
    /// Set if a purse has arrived where its player already had one.
    pub doubled: Option<String>,
    running: bool,
    ticks: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Purse {
    /// The number of each command that has put one in.
    pub coins: Vec<u64>,
    pub trips: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Do {
    Coin(u64),
    /// A coin that also sets a timer. Only a home takes these, since it is never deleted.
    Alarm(u64, u64),
    /// A coin that also records a match result.
    Finish(u64),
    Move(RoomId),
    Run(bool),
    Defer,
    Panic,
}

pub(crate) fn home_of(player: &str) -> RoomId {
    let number: usize = player[1..].parse().unwrap();
    format!("home-{}", number / 4).parse().unwrap()
}

/// Unlike `panic!`, this prints nothing.
fn panic_quietly() -> ! {
    resume_unwind(Box::new(ON_PURPOSE))
}

impl Game for Bank {
    type Command = Do;
    const SETTINGS: Settings = Settings::ticking(5);

    fn join(room: Ask<Self>, who: &Player) -> Verdict {
        if *room.cx().room_id() != home_of(&who.id) || room.issued.contains(&who.id) {
            return room.refuse("no_purse");
        }
        room.accept(|bank, _| {
            bank.issued.push(who.id.clone());
            bank.purses.insert(who.id.clone(), Purse::default());
        })
    }

    fn arrive(room: Ask<Self>, who: &Player, carry: &Data) -> Verdict {
        room.accept(|bank, _| {
            if bank.purses.insert(who.id.clone(), carry.read().unwrap()).is_some() {
                bank.doubled = Some(who.id.clone());
            }
        })
    }

    fn command(room: Ask<Self>, who: &Player, command: Do) -> Verdict {
        if matches!(command, Do::Alarm(..)) && !room.cx().room_id().starts_with("home") {
            return room.refuse("not_a_home");
        }
        room.accept(|bank, cx| {
            let purse = bank.purses.get_mut(&who.id).unwrap();
            match command {
                Do::Coin(number) => purse.coins.push(number),
                Do::Alarm(number, after_ms) => {
                    purse.coins.push(number);
                    cx.set_timer(format!("{} {number}", who.id), after_ms);
                }
                Do::Finish(number) => {
                    purse.coins.push(number);
                    cx.finish_match(&format!("{} {number}", who.id));
                }
                Do::Move(to) => {
                    purse.trips += 1;
                    cx.move_player(&who.id, to, &bank.purses.remove(&who.id));
                }
                Do::Run(running) => bank.running = running,
                Do::Defer => cx.defer(|| 1, |bank: &mut Self, _, ticks| bank.ticks += ticks.unwrap_or(0)),
                Do::Panic => {
                    purse.coins.push(0);
                    panic_quietly();
                }
            }
        })
    }

    fn timer(&mut self, _: &mut Cx, name: &str) {
        self.alarms.push(name.into());
    }

    fn tick(&mut self, _: &mut Cx, _: f64) {
        self.ticks += 1;
    }

    fn should_tick(&self) -> bool {
        self.running
    }

    fn empty(&mut self, cx: &mut Cx) {
        if cx.room_id().starts_with("inn") {
            cx.delete_room();
        }
    }

    fn view(see: See<Self>, who: &Player) -> impl Serialize {
        BTreeMap::from([("purse", see.game.purses.get(&who.id))])
    }
}

/// What a lobby starts. Its players never say goodbye, so their seats time out, and then the room is deleted.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Duel {
    leaving_panics: bool,
}

impl Game for Duel {
    type Command = ();
    const SETTINGS: Settings = Settings::events().seat_timeout_ms(2_000);

    fn join(room: Ask<Self>, _: &Player) -> Verdict {
        if room.cx().invited().is_none() {
            return room.refuse("over");
        }
        room.accept(|duel, cx| duel.leaving_panics = cx.dice().below(2) == 0)
    }

    fn command(room: Ask<Self>, _: &Player, (): ()) -> Verdict {
        room.accept(|_, _| {})
    }

    fn leave(&mut self, _: &mut Cx, _: &Player) {
        if self.leaving_panics {
            panic_quietly();
        }
    }

    fn empty(&mut self, cx: &mut Cx) {
        cx.delete_room();
    }

    fn view(_: See<Self>, _: &Player) -> impl Serialize {
        BTreeMap::from([("duel", true)])
    }
}
