//! Rooms that hung the server, and are not loaded again until the operator says so.
//!
//! Each is a file named `<game>.<room id>`, outside the store, so that its save stays as it is.

use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{fs, io};

use ahash::AHashSet;

use crate::room::GameKind;
use crate::room::names::Address;

const FOLDER: &str = "set-aside";

/// The file whose presence sets this room aside.
pub(crate) fn file(data_dir: &Path, game: &str, room: &str) -> PathBuf {
    data_dir.join(FOLDER).join(format!("{game}.{room}"))
}

/// Sets a room aside from the next start on, and gives its file.
pub(crate) fn add(data_dir: &Path, game: &str, room: &str, hook: &str) -> io::Result<PathBuf> {
    let file = file(data_dir, game, room);
    fs::DirBuilder::new().recursive(true).mode(0o700).create(data_dir.join(FOLDER))?;
    fs::write(&file, format!("Stuck in `{hook}`. To let the room back, delete this file and restart the server.\n"))?;
    Ok(file)
}

/// The hook that a room was stuck in, and when it was set aside, in Unix milliseconds.
pub(crate) fn cause(data_dir: &Path, room: &Address) -> Option<(String, u64)> {
    let file = file(data_dir, room.game, &room.id);
    let written = fs::metadata(&file).ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
    Some((fs::read_to_string(file).ok()?.split('`').nth(1)?.into(), written.as_millis() as u64))
}

/// The rooms of these games that are set aside. It logs how to let each one back.
pub(crate) fn read(data_dir: &Path, games: &[GameKind]) -> Result<AHashSet<Address>, String> {
    let folder = data_dir.join(FOLDER);
    let files = match fs::read_dir(&folder).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        files => files.map_err(|error| format!("cannot read {}: {error}", folder.display()))?,
    };
    let address = |file: fs::DirEntry| {
        let name = file.file_name();
        let (game, id) = name.to_str()?.split_once('.')?;
        let room = Address { game: games.iter().find(|kind| kind.name == game)?.name, id: id.parse().ok()? };
        let file = file.path();
        tracing::warn!(%room, file = %file.display(), "the room is set aside; to let it back, delete the file and restart");
        Some(room)
    };
    Ok(files.into_iter().filter_map(address).collect())
}
