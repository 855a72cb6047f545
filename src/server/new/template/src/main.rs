mod game;

use std::process::ExitCode;

use game::{Chase, Command};

fn main() -> ExitCode {
    tickshard::Server::new()
        .version(env!("CARGO_PKG_VERSION"))
        .game::<Chase>("my-game")
        .file("index.html", include_bytes!("../page/index.html"))
        .file("main.js", include_bytes!("../page/main.js"))
        .file("style.css", include_bytes!("../page/style.css"))
        .types::<(Chase, Command)>("types")
        .run()
}
