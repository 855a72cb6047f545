//! The data directory: private, and used by one process at a time.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::error::{At, StoreError};

/// A server that was just killed can hold its lock for a moment longer.
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);

/// Holds the directory's lock, which the kernel frees however the process ends.
pub(crate) struct DataDir {
    _lock: Lock,
}

impl DataDir {
    pub(crate) fn lock(path: &Path) -> Result<Self, StoreError> {
        create_private_dir(path).at(path)?;
        let file = File::open(path).at(path)?;
        let lock = lock_within(file, LOCK_TIMEOUT).at(path)?;
        Ok(Self { _lock: lock.ok_or_else(|| StoreError::InUse { dir: path.into() })? })
    }
}

pub(crate) struct Lock(File);

impl Drop for Lock {
    /// Closing is not enough: a child that another thread is spawning shares the file until it execs.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// `None` if someone else held the lock all that time.
pub(crate) fn lock_within(file: File, timeout: Duration) -> io::Result<Option<Lock>> {
    let deadline = Instant::now() + timeout;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(Lock(file))),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if Instant::now() > deadline => return Ok(None),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
        }
    }
}

/// A directory that already holds files keeps its mode, as it may serve others too. Ours in it are private anyway.
pub(crate) fn create_private_dir(path: &Path) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let missing = path.ancestors().take_while(|dir| !dir.exists()).count();
    DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
    path.ancestors().skip(1).take(missing).try_for_each(sync)?;
    if fs::read_dir(&path)?.next().is_some() {
        return Ok(());
    }
    match make_private(&path) {
        // A mounted volume may be writable without being ours.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(()),
        other => other,
    }
}

pub(crate) fn make_private(path: &Path) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(if path.is_dir() { 0o700 } else { 0o600 }))
}

pub(crate) fn create_private_file(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(true).mode(0o600).open(path)
}

/// Writes a private file in `dir`, all or nothing, unless it exists. Of two racing callers, one wins.
pub(crate) fn write_once(dir: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    let draft = dir.join(format!("{name}.{}.tmp", uuid::Uuid::new_v4().simple()));
    let linked = create_private_file(&draft).and_then(|mut file| {
        file.write_all(bytes)?;
        sync_data(&file)?;
        fs::hard_link(&draft, dir.join(name))
    });
    let removed = fs::remove_file(&draft);
    match linked {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => removed.and_then(|()| sync(dir)),
    }
}

/// Writes a private file in `dir`, all or nothing, in place of any other. The caller holds the directory's lock.
pub(crate) fn replace_file(dir: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    let draft = dir.join(format!("{name}.tmp"));
    let mut file = create_private_file(&draft)?;
    file.write_all(bytes)?;
    sync_data(&file)?;
    // The new file may name others that were just made, which must not be lost without it.
    sync(dir)?;
    fs::rename(&draft, dir.join(name))?;
    sync(dir)
}

/// Syncs a file or a directory.
pub(crate) fn sync(path: &Path) -> io::Result<()> {
    sync_with(&File::open(path)?, File::sync_all)
}

/// Syncs a file's bytes and length.
pub(crate) fn sync_data(file: &File) -> io::Result<()> {
    sync_with(file, File::sync_data)
}

/// Every sync of the store passes here, where tests make it fail or cut the power.
fn sync_with(file: &File, call: fn(&File) -> io::Result<()>) -> io::Result<()> {
    #[cfg(test)]
    if let Some(outcome) = super::tests::simulated_sync(file) {
        return outcome;
    }
    call(file)
}

pub(crate) fn entries(dir: &Path) -> io::Result<Vec<PathBuf>> {
    fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect()
}

/// Turns "not found" into `None`.
pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
