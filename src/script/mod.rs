//! Rooms that are written in TypeScript: one more kind of [`Rules`](crate::room::rules::Rules), run by QuickJS.
//!
//! | Step | Files |
//! |---|---|
//! | A game's files are read, stripped of types and given checks, once | `bundle`, `instrument` |
//! | Each core loads them into a runtime of its own, which all of the game's rooms there share | `game`, `settings`, `engine`, `meter` |
//! | A room is only its state, and a hook runs on that | `rules`, `live` |
//! | The hook calls back into the room | `scope`, `members`, `tasks`, `fetch`, `near`, `console` |
//! | Values go in and out | `unpack`, `pack`, `packed`, `convert` |
//!
//! `js` holds the half that is JavaScript, and `client/room` the types that authors see.

mod bundle;
mod console;
mod convert;
mod engine;
mod fetch;
mod game;
mod instrument;
mod live;
mod members;
mod meter;
mod near;
mod pack;
mod packed;
mod raw;
mod rules;
mod scope;
mod settings;
mod tasks;
mod testing;
#[cfg(test)]
mod tests;
mod unfit;
mod unpack;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, thread};

use self::bundle::{Bundle, Files};
pub(crate) use self::testing::run_tests;
use crate::room::GameKind;
use crate::room::names::is_word;

/// The parser and the interpreter both recurse.
const STACK_BYTES: usize = 256 << 20;

/// The game whose room class is in the first of these files, each a path and its text.
pub(crate) fn from_sources(name: &'static str, files: &[(&str, &str)]) -> Result<GameKind, String> {
    let (entry, _) = files.first().ok_or("a game needs a file")?;
    on_large_stack(|| game::load(name, Bundle::collect(&Files::Embedded(files), entry.as_ref(), &mut Vec::new())?))
}

/// A game for each `.ts` or `.js` file of a folder, with a fingerprint of its code. Adds each file that it reads to `read`, also if it fails.
pub(crate) fn from_folder(folder: &Path, read: &mut Vec<PathBuf>) -> Result<Vec<(GameKind, u64)>, String> {
    let unreadable = |error| format!("cannot read the rooms in {}: {error}", folder.display());
    let folder = folder.canonicalize().map_err(unreadable)?;
    let mut entries = BTreeMap::new();
    for entry in fs::read_dir(&folder).map_err(unreadable)? {
        let file = entry.map_err(unreadable)?.file_name().to_string_lossy().into_owned();
        // Files such as `a.d.ts`, `a.test.ts` and an editor's `.#a.ts` are no games.
        let Some((name, "ts" | "js")) = file.split_once('.') else { continue };
        if !is_word(name) {
            return Err(format!("{file} cannot be a game, whose name is 1 to 64 ASCII letters, digits, _ or -"));
        }
        if entries.insert(lasting(name), folder.join(&file).canonicalize().map_err(unreadable)?).is_some() {
            return Err(format!("both {name}.ts and {name}.js would be the game {name}: remove one"));
        }
    }
    if entries.is_empty() {
        return Err(format!("{} has no .ts or .js file", folder.display()));
    }
    let files = Files::on_disk(folder.parent().unwrap_or(&folder).into());
    let load = |(name, entry): (_, PathBuf)| {
        let bundle = Bundle::collect(&files, &entry, read)?;
        let fingerprint = bundle.fingerprint();
        Ok((game::load(name, bundle)?, fingerprint))
    };
    on_large_stack(|| entries.into_iter().map(load).collect())
}

/// A game's name lives for ever, so each is kept only once, however often it is loaded.
fn lasting(name: &str) -> &'static str {
    static NAMES: Mutex<Vec<&'static str>> = Mutex::new(Vec::new());
    let mut names = NAMES.lock().expect("nothing here panics");
    names.iter().copied().find(|&known| known == name).unwrap_or_else(|| *names.push_mut(name.to_owned().leak()))
}

pub(crate) fn on_large_stack<T: Send>(work: impl FnOnce() -> Result<T, String> + Send) -> Result<T, String> {
    thread::scope(|scope| {
        let thread = thread::Builder::new().name("script".into()).stack_size(STACK_BYTES).spawn_scoped(scope, work);
        thread.map_err(|error| error.to_string())?.join().unwrap_or_else(|_| Err("the loader panicked".into()))
    })
}

/// Fails the hook that is running. It skips the panic handler, which would add a place in this program to the message.
fn fail(message: impl ToString) -> ! {
    std::panic::resume_unwind(Box::new(message.to_string()))
}
