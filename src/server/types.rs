//! The files that let an editor check a game's page.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use include_dir::{Dir, include_dir};
use ts_rs::TS;

use super::Server;
use crate::front::pages::CLIENT;
use crate::typescript::declarations;

impl Server {
    /// Keeps TypeScript types up to date in `folder`, which is relative to `Cargo.toml`: `game.d.ts` with the
    /// [`declarations`] of `T`, and in `client/` the source of the client that this server serves.
    ///
    /// It writes at once, but only in a program that Cargo started, as `cargo run` does. A deployed one writes nothing.
    pub fn types<T: TS + 'static>(self, folder: &str) -> Self {
        if let Some(package) = env::var_os("CARGO_MANIFEST_DIR") {
            let folder = PathBuf::from(package).join(folder);
            let written = refresh(&folder.join("game.d.ts"), declarations::<T>().as_bytes());
            if let Err(error) = written.and_then(|()| write_client(&folder)) {
                eprintln!("warning: cannot update the TypeScript types in {}: {error}", folder.display());
            }
        }
        self
    }
}

/// The types of a TypeScript game: the client's, and those of `tickshard/room` and `tickshard/testing`.
pub(crate) fn write_all(folder: &Path) -> io::Result<()> {
    static ROOM: Dir = include_dir!("$CARGO_MANIFEST_DIR/client/room");
    ROOM.files().try_for_each(|file| refresh(&folder.join("room").join(file.path()), file.contents()))?;
    write_client(folder)
}

pub(crate) fn write_client(folder: &Path) -> io::Result<()> {
    CLIENT.files().try_for_each(|file| refresh(&folder.join("client").join(file.path()), file.contents()))
}

/// Leaves a file that is right alone, so that a watcher such as `cargo watch` does not start over.
pub(crate) fn refresh(path: &Path, contents: &[u8]) -> io::Result<()> {
    if fs::read(path).is_ok_and(|old| old == contents) {
        return Ok(());
    }
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, contents)
}
