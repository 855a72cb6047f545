//! The `test` command.

use std::path::{Path, PathBuf};

use super::dev::files_under;
use super::{Error, Server};
use crate::log::{self, Log};
use crate::script::{on_large_stack, run_tests};

const TESTS: &str = "tests";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The files to run [default: every *.test.ts and *.test.js in ./tests and in the rooms' folder]
    files: Vec<PathBuf>,
    /// The folder with a TypeScript room for each game
    #[arg(long, value_name = "DIR", default_value = "rooms")]
    rooms: PathBuf,
}

pub(crate) fn run(Options { mut files, rooms }: Options, mut server: Server) -> Result<(), Error> {
    let _log = Log::start(log::Config::default())?;
    // The kit fails a test by panicking, and its place in this program would tell the author nothing.
    std::panic::set_hook(Box::new(|_| {}));
    server.add_rooms(Some(&rooms))?;
    if files.is_empty() {
        for folder in [Path::new(TESTS), &rooms].into_iter().filter(|folder| folder.is_dir()) {
            files_under(folder, &mut files).map_err(|error| format!("cannot read {}: {error}", folder.display()))?;
        }
        files.retain(|file| [".test.ts", ".test.js"].iter().any(|ending| file.to_string_lossy().ends_with(ending)));
        files.sort();
    }

    let (mut passed, mut failed) = (0, 0);
    for file in &files {
        println!("{}", file.display());
        let mut report = |name: &str, outcome: Result<(), String>| {
            *(if outcome.is_ok() { &mut passed } else { &mut failed }) += 1;
            println!(
                "{}",
                outcome
                    .map_or_else(|why| format!("  FAILED  {name}\n          {why}"), |()| format!("  ok      {name}"))
            );
        };
        if let Err(why) = on_large_stack(|| run_tests(file, &server.games, &mut report)) {
            report("(loading the file)", Err(why));
        }
    }
    match (passed, failed) {
        (0, 0) => Err(format!("there are no tests: call test() in a file such as {TESTS}/game.test.ts").into()),
        (_, 0) => {
            println!("{passed} passed");
            Ok(())
        }
        _ => Err(format!("{failed} failed, {passed} passed").into()),
    }
}
