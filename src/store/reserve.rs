//! A file that only holds disk space, so that the store can copy sled's files however full the disk is.
//!
//! The store works without it for as long as the disk has space, so failing to keep it is no error.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rustix::fs::{FallocateFlags, fallocate, statvfs};

pub(crate) const FILE: &str = "reserve";
/// What opening sled writes besides the copy, with enough left over for a few starts on a disk that stays full.
const EXTRA_BYTES: u64 = 4 << 20;
/// The reserve never grows into this last free space, which deleting rooms needs.
const LEFT_FREE_BYTES: u64 = 1 << 20;
/// Enough for an entry of the journal that only deletes, or for `last-commit`.
pub(crate) const SMALL_WRITE_BYTES: u64 = 256 << 10;

/// What it takes to copy and open a sled whose log has this size.
pub(crate) fn needed_for(log_bytes: u64) -> u64 {
    log_bytes + log_bytes / 64 + EXTRA_BYTES
}

/// Shrinks the reserve to this size, or grows it as far towards it as the disk allows.
pub(crate) fn resize(dir: &Path, size_bytes: u64) {
    let resize = || -> io::Result<()> {
        let file = File::options().write(true).create(true).truncate(false).mode(0o600).open(dir.join(FILE))?;
        let held_bytes = file.metadata()?.len();
        if size_bytes < held_bytes {
            return file.set_len(size_bytes);
        }
        match (size_bytes - held_bytes).min(free_bytes(dir).saturating_sub(LEFT_FREE_BYTES)) {
            0 => Ok(()),
            more_bytes => Ok(fallocate(&file, FallocateFlags::empty(), held_bytes, more_bytes)?),
        }
    };
    if let Err(error) = resize() {
        tracing::debug!(%error, "cannot reserve disk space");
    }
}

/// Shrinks the reserve by what the disk lacks of having this much free. It is for work that gives space back.
pub(crate) fn free_up(dir: &Path, wanted_bytes: u64) {
    let lacking_bytes = wanted_bytes.saturating_sub(free_bytes(dir));
    if lacking_bytes > 0
        && let Ok(held) = dir.join(FILE).metadata()
    {
        resize(dir, held.len().saturating_sub(lacking_bytes));
    }
}

/// With less free space than this, the disk of `dir` counts as full. The rest is for the saves that are on their way,
/// and for moving them to sled.
pub(crate) fn full_below_bytes(dir: &Path) -> u64 {
    statvfs(dir).map_or(0, |disk| disk.f_blocks * disk.f_frsize / 4).min(32 << 20)
}

/// The free space on the disk of `dir`. A disk that does not say counts as endless.
pub(crate) fn free_bytes(dir: &Path) -> u64 {
    statvfs(dir).ok().filter(|disk| disk.f_blocks > 0).map_or(u64::MAX, |disk| disk.f_bavail * disk.f_frsize)
}
