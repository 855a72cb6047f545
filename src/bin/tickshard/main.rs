//! The stock server: demo games and their pages, written on the public API alone.

mod games;

use std::process::ExitCode;

use games::{Arena, Cards, InputArena, NearArena, Ranked, Swarm, TicTacToe};
use include_dir::{Dir, include_dir};

static PAGES: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/bin/tickshard/pages");

fn main() -> ExitCode {
    let server = tickshard::Server::new();
    #[cfg(feature = "typescript")]
    let server = server.typescript_game(
        "duel",
        &[
            ("rooms/duel.ts", include_str!("rooms/duel.ts")),
            ("rooms/duel/bot.ts", include_str!("rooms/duel/bot.ts")),
            ("pages/duel/world.ts", include_str!("pages/duel/world.ts")),
        ],
    );
    server
        .demos()
        .game::<Arena>("arena")
        .game::<NearArena>("arena-near")
        .game::<InputArena>("arena-inputs")
        .game::<Swarm>("swarm")
        .game::<TicTacToe>("tic-tac-toe")
        .game::<Cards>("cards")
        .game::<Ranked>("ranked")
        .folder(&PAGES)
        .run()
}
