//! The arena with a view for each player, which holds only the dots near their own.

use tickshard::Area;
use tickshard::prelude::*;

use super::arena::{Arena, Input};

const SIGHT: f64 = 300.0;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct NearArena(Arena);

#[derive(Serialize)]
struct View<Dots> {
    dots: Dots,
}

impl Game for NearArena {
    type Command = Input;
    const SETTINGS: Settings = Arena::SETTINGS;

    fn join(room: Ask<Self>, who: &Player) -> Verdict {
        room.accept(|game, _| game.0.add(who))
    }

    fn command(room: Ask<Self>, who: &Player, input: Input) -> Verdict {
        room.accept(|game, _| game.0.steer(who, input))
    }

    fn leave(&mut self, cx: &mut Cx, who: &Player) {
        self.0.leave(cx, who);
    }

    fn tick(&mut self, cx: &mut Cx, dt: f64) {
        self.0.tick(cx, dt);
    }

    fn view(see: See<Self>, who: &Player) -> impl Serialize {
        let dots = &see.game.0.dots;
        let own = dots[&who.id];
        let near = see.near(dots, |dot| (dot.x, dot.y), Area::circle(own.x, own.y, SIGHT));
        View { dots: as_map(near.map(move |(id, dot)| (id, see.share(dot)))) }
    }
}
