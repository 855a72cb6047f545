//! Light rooms, and two kinds of bad neighbour for them. `benches/latency.mjs` plays these games.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use tickshard::prelude::*;

/// Each tick spins for `TICK_MS`, and the saved state takes about `STATE_BYTES`.
#[derive(Clone, Serialize, Deserialize)]
struct Load<const TICK_MS: u64, const STATE_BYTES: usize> {
    ticks: u64,
    ballast: Vec<u32>,
}

impl<const TICK_MS: u64, const STATE_BYTES: usize> Default for Load<TICK_MS, STATE_BYTES> {
    fn default() -> Self {
        Self { ticks: 0, ballast: vec![u32::MAX; STATE_BYTES / 5] }
    }
}

impl<const TICK_MS: u64, const STATE_BYTES: usize> Game for Load<TICK_MS, STATE_BYTES> {
    type Command = ();
    const SETTINGS: Settings = Settings::ticking(20).save_interval_ms(1_000);

    fn command(room: Ask<Self>, _: &Player, (): ()) -> Verdict {
        room.accept(|_, _| {})
    }

    fn tick(&mut self, _: &mut Cx, _: f64) {
        self.ticks += 1;
        let started = Instant::now();
        while started.elapsed() < Duration::from_millis(TICK_MS) {}
    }

    fn view(see: See<Self>, _: &Player) -> impl Serialize {
        as_map([("ticks", see.game.ticks)].into_iter())
    }
}

fn main() -> ExitCode {
    tickshard::Server::new()
        .game::<Load<0, 0>>("light")
        .game::<Load<10, 0>>("slow")
        .game::<Load<0, 5_000_000>>("large")
        .run()
}
