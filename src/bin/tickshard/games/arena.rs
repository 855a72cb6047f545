//! Each player has a dot, which walks to where they point. Everyone sees everything.

use std::collections::BTreeMap;

use tickshard::prelude::*;

const SPEED: f64 = 120.0;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Arena {
    pub dots: BTreeMap<String, Dot>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Dot {
    pub x: f64,
    pub y: f64,
    pub tx: f64,
    pub ty: f64,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Input {
    Move { x: f64, y: f64 },
}

impl Game for Arena {
    type Command = Input;
    const SETTINGS: Settings =
        Settings::ticking(20).seat_timeout_ms(30_000).empty_lifetime_ms(super::EMPTY_LIFETIME_MS);

    fn join(room: Ask<Self>, who: &Player) -> Verdict {
        room.accept(|game, _| game.add(who))
    }

    fn command(room: Ask<Self>, who: &Player, input: Input) -> Verdict {
        room.accept(|game, _| game.steer(who, input))
    }

    fn leave(&mut self, _: &mut Cx, who: &Player) {
        self.dots.remove(&who.id);
    }

    fn tick(&mut self, _: &mut Cx, dt: f64) {
        self.dots.values_mut().for_each(|dot| dot.walk(SPEED * dt));
    }

    fn view(see: See<Self>, _: &Player) -> impl Serialize {
        see.share(see.game)
    }
}

impl Arena {
    pub fn add(&mut self, who: &Player) {
        self.dots.insert(who.id.clone(), Dot { x: 200.0, y: 200.0, tx: 200.0, ty: 200.0 });
    }

    pub fn steer(&mut self, who: &Player, Input::Move { x, y }: Input) {
        if let Some(dot) = self.dots.get_mut(&who.id) {
            (dot.tx, dot.ty) = (x, y);
        }
    }
}

impl Dot {
    fn walk(&mut self, step: f64) {
        let (dx, dy) = (self.tx - self.x, self.ty - self.y);
        let share = (step / dx.hypot(dy)).min(1.0);
        // One decimal is finer than a pixel, and makes patches small.
        self.x = ((self.x + dx * share) * 10.0).round() / 10.0;
        self.y = ((self.y + dy * share) * 10.0).round() / 10.0;
    }
}
