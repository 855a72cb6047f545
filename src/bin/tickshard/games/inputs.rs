//! The arena with an input at every tick in place of commands.

use tickshard::Features;
use tickshard::prelude::*;

use super::arena::{Arena, Input};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct InputArena(Arena);

/// A dot's target follows its player's pointer while that is held down.
#[derive(Default, Serialize, Deserialize)]
struct Pointer {
    held: bool,
    x: f64,
    y: f64,
}

impl Game for InputArena {
    type Command = ();
    const SETTINGS: Settings = Arena::SETTINGS;

    fn features(features: Features<Self>) -> Features<Self> {
        features.inputs::<Pointer>()
    }

    fn join(room: Ask<Self>, who: &Player) -> Verdict {
        room.accept(|game, _| game.0.add(who))
    }

    fn command(room: Ask<Self>, _: &Player, (): ()) -> Verdict {
        room.refuse("use_inputs")
    }

    fn leave(&mut self, cx: &mut Cx, who: &Player) {
        self.0.leave(cx, who);
    }

    fn tick(&mut self, cx: &mut Cx, dt: f64) {
        for who in cx.players() {
            if let Pointer { held: true, x, y } = cx.input(&who.id) {
                self.0.steer(who, Input::Move { x, y });
            }
        }
        self.0.tick(cx, dt);
    }

    fn view(see: See<Self>, _: &Player) -> impl Serialize {
        see.share(see.game)
    }
}
