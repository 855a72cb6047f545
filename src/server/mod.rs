//! A game's binary: the command line, the configuration, and the life of the process.

mod backup;
mod check_saves;
mod cli;
mod cluster;
mod config;
mod cpus;
#[cfg(feature = "typescript")]
mod dev;
mod exposure;
mod import;
mod new;
mod preflight;
mod relay;
mod rooms;
mod serve;
mod source;
mod supervisor;
#[cfg(feature = "typescript")]
mod test;
mod tls;
mod types;

use std::path::PathBuf;
use std::process::ExitCode;

use crate::front::pages::Pages;
use crate::room::names::is_word;
use crate::room::{Game, GameKind};

/// Any failure, with a message for the operator.
type Error = Box<dyn std::error::Error + Send + Sync>;

/// The games and pages that a binary serves.
#[derive(Default)]
#[must_use = "call `run`"]
pub struct Server {
    games: Vec<GameKind>,
    pages: Pages,
    is_demo: bool,
    version: Option<&'static str>,
    /// Where some of `games` have come from.
    rooms: Option<rooms::Folder>,
    #[cfg(feature = "typescript")]
    dev: Option<dev::Dev>,
}

impl Server {
    /// A server with no games yet. It serves the JavaScript client at `/client/index.js`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Serves rooms of `G` at `/rooms/<name>/<room id>`. Saves are kept under the name, so it must not change.
    ///
    /// Panics if the name is taken, or is not 1 to 64 ASCII letters, digits, `_` or `-`.
    #[track_caller]
    pub fn game<G: Game>(self, name: &'static str) -> Self {
        self.add(GameKind::of::<G>(name))
    }

    /// Like [`Server::game`], for a game in TypeScript that is built into the binary. Each of `files` is a path and its
    /// text, usually from `include_str!`. The first exports the room's class, and imports the others by relative paths.
    ///
    /// Panics also if the game does not load.
    #[cfg(feature = "typescript")]
    #[track_caller]
    pub fn typescript_game(self, name: &'static str, files: &[(&str, &str)]) -> Self {
        self.add(crate::script::from_sources(name, files).unwrap_or_else(|why| panic!("{why}")))
    }

    #[track_caller]
    fn add(mut self, game: GameKind) -> Self {
        let name = game.name;
        assert!(is_word(name), "a game's name is 1 to 64 ASCII letters, digits, _ or -, and {name:?} is not");
        assert!(self.games.iter().all(|kind| kind.name != name), "two games are named {name:?}");
        self.games.push(game);
        rooms::check_queues(&self.games).unwrap_or_else(|why| panic!("{why}"));
        self
    }

    /// Serves a file, usually from `include_bytes!`, at `path`. `index.html` is also served at `/`.
    pub fn file(mut self, path: &str, contents: &'static [u8]) -> Self {
        self.pages.add(path, contents);
        self
    }

    /// Serves every file of a folder from the `include_dir` crate, as [`Server::file`] does.
    pub fn folder(mut self, folder: &include_dir::Dir<'static>) -> Self {
        self.pages.add_folder("", folder);
        self
    }

    /// Serves a folder on disk from `/`, ahead of any built-in file of the same path. `--pages` replaces it.
    pub fn pages(mut self, folder: impl Into<PathBuf>) -> Self {
        self.pages.folder = Some(folder.into());
        self
    }

    /// Sends the headers that a page needs for `SharedArrayBuffer`, and so for WebAssembly threads. The config key of
    /// this name overrides it.
    pub fn cross_origin_isolation(mut self) -> Self {
        self.pages.is_isolated = true;
        self
    }

    /// Has `--version` print this after the program's name. It is usually `env!("CARGO_PKG_VERSION")`.
    pub fn version(mut self, version: &'static str) -> Self {
        self.version = Some(version);
        self
    }

    /// Makes all of this server's games and files demos: with a config file or on a public address, they are served only
    /// if the operator asks. Otherwise they always are.
    pub fn demos(mut self) -> Self {
        self.is_demo = true;
        self
    }

    /// Does what the command line says, which by default is to serve until SIGTERM or SIGINT.
    pub fn run(mut self) -> ExitCode {
        self.games.iter_mut().for_each(|kind| kind.is_demo = self.is_demo);
        cli::run(self).map_or_else(
            |error| {
                eprintln!("error: {error}");
                ExitCode::FAILURE
            },
            |()| ExitCode::SUCCESS,
        )
    }
}
