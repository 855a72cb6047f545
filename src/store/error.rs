//! What can go wrong with a record, and with a store.

use std::io;
use std::path::{Path, PathBuf};

/// One record is damaged. No other is affected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the saved record does not match its checksum")]
pub(crate) struct LoadError;

/// Why a store cannot be opened, used, backed up or restored.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// Another process holds the lock of the directory.
    #[error("another tickshard is using the data directory {dir:?}; stop it, or give this one a directory of its own")]
    InUse { dir: PathBuf },
    /// The files have lost something that was confirmed.
    #[error(
        "the data in {dir:?} is damaged: {cause}. Move the directory aside, and bring back a backup with \
         `tickshard restore`"
    )]
    Damaged { dir: PathBuf, cause: String },
    /// The disk has no space for the copy of sled's files that opening them takes.
    #[error("the disk of {dir:?} is full; opening the store takes {needed_mb} MiB of free space")]
    NoSpace { dir: PathBuf, needed_mb: u64 },
    /// A later release wrote the store or the backup.
    #[error("the data has format {found}, from a later release of tickshard; run that release or a newer one")]
    LaterFormat { found: u32 },
    /// The file of the token secret has nothing in it.
    #[error("the token secret file {path:?} is empty; put the secret back, or delete the file to have a new one made")]
    EmptySecret { path: PathBuf },
    /// A request got no answer. A commit may still be applied.
    #[error("the store is closed, or its disk or database is full or failing")]
    Unavailable,
    /// A restore would overwrite something.
    #[error("{dir:?} already holds a store or another token secret; restore into an empty directory")]
    NotEmpty { dir: PathBuf },
    /// Only a local store can be backed up.
    #[error("a cluster's data is in PostgreSQL; back that up, with pg_dump for example")]
    Remote,
    /// Only one backup runs at a time.
    #[error("another backup is running")]
    BackupRunning,
    /// The backup is damaged, or is none.
    #[error("cannot restore this backup: {0}")]
    BadBackup(&'static str),
    /// The stream of the backup failed.
    #[error("cannot read or write the backup: {0}")]
    BackupIo(io::Error),
    /// A file of the store failed.
    #[error("cannot use {path:?}: {cause}")]
    Io { path: PathBuf, cause: io::Error },
}

impl StoreError {
    pub(super) fn damaged(dir: &Path, cause: impl Into<String>) -> Self {
        Self::Damaged { dir: dir.into(), cause: cause.into() }
    }

    pub(super) fn is_disk_full(&self) -> bool {
        use io::ErrorKind::{QuotaExceeded, StorageFull};
        matches!(self, Self::Io { cause, .. } if matches!(cause.kind(), StorageFull | QuotaExceeded))
    }
}

/// Names the file in an I/O error.
pub(super) trait At<T> {
    fn at(self, path: &Path) -> Result<T, StoreError>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T, StoreError> {
        self.map_err(|cause| StoreError::Io { path: path.into(), cause })
    }
}
