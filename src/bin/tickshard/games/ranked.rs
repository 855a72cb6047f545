//! A ranked race that nobody can escape by disconnecting: it plays on unattended, reports its result, and deletes
//! itself.
//!
//! Each miner digs a gold a tick, and more miners cost gold. The first to the goal wins, or the richest after an hour.

use std::collections::BTreeMap;

use serde_json::json;
use tickshard::prelude::*;
use tickshard::{Award, Features, Queue};

const GOAL: u64 = 10_000;
const MINER_PRICE: u64 = 50;
const MAX_LENGTH_MS: u64 = 3_600_000;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Ranked {
    mines: BTreeMap<String, Mine>,
    running: bool,
    winner: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Mine {
    gold: u64,
    miners: u64,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Input {
    Hire,
}

impl Game for Ranked {
    type Command = Input;
    const SETTINGS: Settings = Settings::ticking(10).patch_rate(5).max_players(2);

    /// A room that two players make by its address is a friendly match, and changes no rating.
    fn features(features: Features<Self>) -> Features<Self> {
        features.queue(Queue::new("ranked", 2).rated("rating", 100.0, 50.0)).leaderboard("wins").rooms_by_url()
    }

    fn join(room: Ask<Self>, who: &Player) -> Verdict {
        room.accept(|game, cx| {
            game.mines.insert(who.id.clone(), Mine { gold: 0, miners: 1 });
            game.running = game.mines.len() == 2;
            // This also ends a wait for an opponent who never comes.
            cx.set_timer("end", MAX_LENGTH_MS);
        })
    }

    fn command(room: Ask<Self>, who: &Player, Input::Hire: Input) -> Verdict {
        let Mine { gold, miners } = room.mines[&who.id];
        match gold.checked_sub(MINER_PRICE * miners) {
            Some(gold) => {
                room.accept(|game, _| _ = game.mines.insert(who.id.clone(), Mine { gold, miners: miners + 1 }))
            }
            None => room.refuse("no_gold"),
        }
    }

    fn tick(&mut self, cx: &mut Cx, _: f64) {
        self.mines.values_mut().for_each(|mine| mine.gold += mine.miners);
        if self.mines.values().any(|mine| mine.gold >= GOAL) {
            self.finish(cx);
        }
    }

    fn timer(&mut self, cx: &mut Cx, _: &str) {
        self.finish(cx);
    }

    /// Leaving is giving up.
    fn leave(&mut self, cx: &mut Cx, who: &Player) {
        self.mines.remove(&who.id);
        self.finish(cx);
    }

    fn no_show(&mut self, cx: &mut Cx, _: &str) {
        self.finish(cx);
    }

    fn should_tick(&self) -> bool {
        self.running
    }

    fn ticks_while_empty(&self) -> bool {
        true
    }

    fn view(see: See<Self>, _: &Player) -> impl Serialize {
        see.share(see.game)
    }
}

impl Ranked {
    fn finish(&mut self, cx: &mut Cx) {
        if std::mem::take(&mut self.running) {
            let most = self.mines.values().map(|mine| mine.gold).max();
            let mut richest = self.mines.iter().filter(|(_, mine)| Some(mine.gold) == most);
            // A tie has no winner.
            self.winner = richest.next().filter(|_| richest.next().is_none()).map(|(id, _)| id.clone());
            cx.finish_match(&json!({ "winner": self.winner, "mines": self.mines }));
            self.rate(cx);
        }
        cx.delete_room();
    }

    fn rate(&self, cx: &mut Cx) {
        let (Some(_), Some(players)) = (cx.queue(), cx.invited()) else { return };
        let place = |id: &String| usize::from(self.winner.as_ref().is_some_and(|winner| winner != id));
        cx.rate("rating", players.iter().map(|id| (place(id), [id])));
        self.winner.iter().for_each(|winner| cx.award(winner, Award::new().add("wins", 1)));
    }
}
