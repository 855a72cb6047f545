//! Everyone chases one star. Whoever touches it scores, and it jumps somewhere else.

use std::collections::BTreeMap;

use tickshard::prelude::*;

/// The field is a square. `page/main.js` repeats the speed, to predict your own dot.
const SIZE: f64 = 100.0;
const SPEED: f64 = 45.0;
const REACH: f64 = 6.0;

// One room's state. It is saved, so give a field that you add later `#[serde(default)]`.
#[derive(Clone, Default, Serialize, Deserialize, TS)]
pub struct Chase {
    dots: BTreeMap<String, Dot>,
    star: Point,
}

#[derive(Clone, Serialize, Deserialize, TS)]
struct Dot {
    at: Point,
    target: Point,
    hue: usize,
    score: u32,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, TS)]
pub struct Point {
    x: f64,
    y: f64,
}

/// What a player can ask for.
#[derive(Deserialize, TS)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Command {
    Steer { to: Point },
}

impl Game for Chase {
    type Command = Command;
    const SETTINGS: Settings = Settings::ticking(20).max_players(32).seat_timeout_ms(15_000).empty_lifetime_ms(60_000);

    fn join(room: Ask<Self>, who: &Player) -> Verdict {
        room.accept(|game, cx| {
            if game.dots.is_empty() {
                game.star = Point::random(cx);
            }
            let at = Point::random(cx);
            game.dots.insert(who.id.clone(), Dot { at, target: at, hue: cx.dice().below(360), score: 0 });
        })
    }

    fn command(room: Ask<Self>, who: &Player, command: Command) -> Verdict {
        match command {
            Command::Steer { to } if !to.is_on_field() => room.refuse("off_the_field"),
            Command::Steer { to } => room.accept(|game, _| game.dot(who).target = to),
        }
    }

    fn tick(&mut self, cx: &mut Cx, dt: f64) {
        for dot in self.dots.values_mut() {
            dot.at.step_towards(dot.target, SPEED * dt);
            if dot.at.distance(self.star) < REACH {
                dot.score += 1;
                self.star = Point::random(cx);
            }
        }
    }

    fn leave(&mut self, _: &mut Cx, who: &Player) {
        self.dots.remove(&who.id);
    }

    /// After a restart, a dot whose player does not come back must not walk on.
    fn restore(&mut self, _: &mut Cx) {
        for dot in self.dots.values_mut() {
            dot.target = dot.at;
        }
    }

    /// Everyone sees everything. To keep a secret, return a struct that leaves it out.
    fn view(see: See<Self>, _: &Player) -> impl Serialize {
        see.share(see.game)
    }
}

impl Chase {
    fn dot(&mut self, who: &Player) -> &mut Dot {
        self.dots.get_mut(&who.id).expect("joining gave them a dot")
    }
}

impl Point {
    fn random(cx: &mut Cx) -> Self {
        let mut anywhere = || (REACH + cx.dice().fraction() * (SIZE - 2.0 * REACH)).round();
        Self { x: anywhere(), y: anywhere() }
    }

    fn is_on_field(self) -> bool {
        (0.0..=SIZE).contains(&self.x) && (0.0..=SIZE).contains(&self.y)
    }

    fn distance(self, to: Self) -> f64 {
        (to.x - self.x).hypot(to.y - self.y)
    }

    fn step_towards(&mut self, to: Self, length: f64) {
        let share = (length / self.distance(to)).min(1.0);
        self.x += (to.x - self.x) * share;
        self.y += (to.y - self.y) * share;
    }
}

#[cfg(test)]
mod tests {
    use tickshard::testing::{TestRoom, json};

    use super::*;

    #[test]
    fn catching_the_star_scores_for_good() {
        let mut room = TestRoom::<Chase>::new();
        room.join("ann").unwrap();
        room.send("ann", json!({ "type": "steer", "to": room.state().star })).unwrap();
        room.advance_ms(5_000);
        room.restart();
        room.join("bob").unwrap();
        assert_eq!(room.view("bob")["dots"]["ann"]["score"], 1);
    }

    #[test]
    fn dots_stop_at_a_restart() {
        let mut room = TestRoom::<Chase>::new();
        room.join("ann").unwrap();
        room.send("ann", json!({ "type": "steer", "to": { "x": 0, "y": 0 } })).unwrap();
        room.restart();
        let before = room.view("ann")["dots"]["ann"]["at"].clone();
        room.advance_ms(1_000);
        assert_eq!(room.view("ann")["dots"]["ann"]["at"], before);
    }

    #[test]
    fn nobody_leaves_the_field() {
        let mut room = TestRoom::<Chase>::new();
        room.join("ann").unwrap();
        let outside = json!({ "type": "steer", "to": { "x": -1, "y": 50 } });
        assert_eq!(room.send("ann", outside), Err("off_the_field".into()));
    }
}
