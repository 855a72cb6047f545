//! A game's binary: the command line, the configuration, and the life of the process.

mod backup;
mod check_saves;
mod cli;
mod cluster;
mod config;
mod cpus;
mod exposure;
mod import;
mod new;
mod preflight;
mod relay;
mod serve;
mod source;
mod supervisor;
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
    pub fn game<G: Game>(mut self, name: &'static str) -> Self {
        assert!(is_word(name), "a game's name is 1 to 64 ASCII letters, digits, _ or -, and {name:?} is not");
        assert!(self.games.iter().all(|kind| kind.name != name), "two games are named {name:?}");
        self.games.push(GameKind::of::<G>(name));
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

    /// Makes all of this server's games and files demos: with a config file or on a public address, they are served only
    /// if the operator asks. Otherwise they always are.
    pub fn demos(mut self) -> Self {
        self.is_demo = true;
        self
    }

    /// Does what the command line says, which by default is to serve until SIGTERM or SIGINT.
    pub fn run(self) -> ExitCode {
        cli::run(self).map_or_else(
            |error| {
                eprintln!("error: {error}");
                ExitCode::FAILURE
            },
            |()| ExitCode::SUCCESS,
        )
    }
}
