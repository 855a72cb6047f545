//! Sled's folders. One is the store's, and `last-commit` names it. Any other is an unfinished copy, or was replaced.
//!
//! Sled's recovery takes a failed read for the end of its log, and overwrites what follows. So it only ever recovers
//! a copy, which becomes the next generation once it is known to be whole.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::dir::{create_private_dir, entries, if_present, sync};
use super::engine;

/// The folder of one generation in the data directory `dir`.
pub(crate) fn path(dir: &Path, generation: u64) -> PathBuf {
    if generation == 0 { dir.join("sled") } else { dir.join(format!("sled-{generation}")) }
}

/// The generations that have a folder.
pub(crate) fn list(dir: &Path) -> io::Result<Vec<u64>> {
    let generation_of = |folder: &PathBuf| {
        let number = folder.file_name()?.to_str()?.strip_prefix("sled-").and_then(|number| number.parse().ok());
        Some(number.unwrap_or(0)).filter(|&generation| path(dir, generation) == *folder)
    };
    Ok(if_present(entries(dir))?.unwrap_or_default().iter().filter_map(generation_of).collect())
}

/// Removes the folder of every generation but `kept`. No sled may be open in them.
pub(crate) fn remove_others(dir: &Path, kept: Option<u64>) -> io::Result<()> {
    // The `last-commit` that names the kept one may not be on disk yet.
    sync(dir)?;
    list(dir)?.into_iter().filter(|&generation| Some(generation) != kept).try_for_each(|other| remove(dir, other))
}

pub(crate) fn remove(dir: &Path, generation: u64) -> io::Result<()> {
    let folder = path(dir, generation);
    engine::await_release(&folder)?;
    if_present(fs::remove_dir_all(folder)).map(drop)
}

/// Copies a folder of sled's. A file system that can share blocks between files does so.
pub(crate) fn copy(from: &Path, to: &Path) -> io::Result<()> {
    create_private_dir(to)?;
    for source in entries(from)? {
        let target = to.join(source.file_name().unwrap_or_default());
        if source.is_dir() {
            copy(&source, &target)?;
        // Sled would take a snapshot of its own that it never finished for a corrupt one.
        } else if source.extension().is_none_or(|extension| extension != "generating") {
            fs::copy(&source, &target)?;
        }
    }
    Ok(())
}

/// Reads a folder's log to its end, to hear of the errors that sled keeps to itself.
pub(crate) fn check_readable(folder: &Path) -> io::Result<()> {
    let (log, mut buffer) = (File::open(engine::log_path(folder))?, vec![0; 1 << 20]);
    let mut offsets = (0..log.metadata()?.len()).step_by(buffer.len());
    offsets.try_for_each(|offset| log.read_at(&mut buffer, offset).map(drop))
}
