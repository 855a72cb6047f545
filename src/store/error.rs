use std::io;
use std::path::{Path, PathBuf};

/// One record is damaged. No other is affected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the saved record does not match its checksum")]
pub struct LoadError;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("another tickshard is using the data directory {dir:?}; stop it, or give this one a directory of its own")]
    InUse { dir: PathBuf },
    #[error(
        "the data in {dir:?} is damaged: {cause}. Move the directory aside, and bring back a backup with \
         `tickshard restore`"
    )]
    Damaged { dir: PathBuf, cause: String },
    #[error("the data has format {found}, from a later release of tickshard; run that release or a newer one")]
    LaterFormat { found: u32 },
    #[error("the token secret file {path:?} is empty; put the secret back, or delete the file to have a new one made")]
    EmptySecret { path: PathBuf },
    #[error("the store is closed, or its disk or database is full or failing")]
    Unavailable,
    #[error("{dir:?} already holds a store or another token secret; restore into an empty directory")]
    NotEmpty { dir: PathBuf },
    #[error("a cluster's data is in PostgreSQL; back that up, with pg_dump for example")]
    Remote,
    #[error("another backup is running")]
    BackupRunning,
    #[error("cannot restore this backup: {0}")]
    BadBackup(&'static str),
    #[error("cannot read or write the backup: {0}")]
    BackupIo(io::Error),
    #[error("cannot use {path:?}: {cause}")]
    Io { path: PathBuf, cause: io::Error },
}

impl StoreError {
    pub(super) fn damaged(dir: &Path, cause: impl Into<String>) -> Self {
        Self::Damaged { dir: dir.into(), cause: cause.into() }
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
