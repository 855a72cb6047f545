//! Games that do next to nothing, so that `benches/finding.mjs` measures only the finding of them.

use std::collections::BTreeMap;

use tickshard::prelude::*;
use tickshard::{Award, Features, Queue};

/// A table for two, found by quick join or in the list.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Table {}

impl Game for Table {
    type Command = ();
    const SETTINGS: Settings = Settings::events().max_players(2);

    fn features(features: Features<Self>) -> Features<Self> {
        features.findable()
    }

    fn command(room: Ask<Self>, _: &Player, (): ()) -> Verdict {
        room.refuse("nothing_to_do")
    }

    fn view(see: See<Self>, _: &Player) -> impl Serialize {
        see.share(see.game)
    }
}

/// A rated queue whose gap widens so slowly that tickets stay. A command gives players their ratings.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Ladder {}

impl Game for Ladder {
    type Command = BTreeMap<String, f64>;
    const SETTINGS: Settings = Settings::events().max_players(2).max_commands_per_second(1_000);

    fn features(features: Features<Self>) -> Features<Self> {
        features.queue(Queue::new("ladder", 2).rated("rating", 1.0, 0.01)).rooms_by_url()
    }

    fn command(room: Ask<Self>, _: &Player, ratings: Self::Command) -> Verdict {
        room.accept(|_, cx| ratings.iter().for_each(|(id, &rating)| cx.award(id, Award::new().add("rating", rating))))
    }

    fn view(see: See<Self>, _: &Player) -> impl Serialize {
        see.share(see.game)
    }
}

/// It ticks beside the others, and shows whether they hold it up.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Neighbour {
    ticks: u64,
}

impl Game for Neighbour {
    type Command = ();
    const SETTINGS: Settings = Settings::ticking(20);

    fn tick(&mut self, _: &mut Cx, _: f64) {
        self.ticks += 1;
    }

    fn command(room: Ask<Self>, _: &Player, (): ()) -> Verdict {
        room.refuse("nothing_to_do")
    }

    fn view(see: See<Self>, _: &Player) -> impl Serialize {
        see.share(see.game)
    }
}

fn main() -> std::process::ExitCode {
    tickshard::Server::new().game::<Table>("table").game::<Ladder>("ladder").game::<Neighbour>("neighbour").run()
}
