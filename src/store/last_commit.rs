//! The format version and the number of the last confirmed commit, kept outside sled.
//!
//! Sled takes a damaged log for one that a crash cut short, and silently opens at an earlier moment. This file is
//! written after sled's are synced, so after a mere crash sled is never behind it.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::dir::{if_present, write_once};
use super::error::{At, StoreError};
use super::layout::{FORMAT, seal, unseal};

pub const FILE: &str = "last-commit";
/// The number while a store is first made or restored. Whatever sled holds then is thrown away.
pub const UNFINISHED: u64 = 0;

pub struct LastCommit {
    path: PathBuf,
    file: File,
}

impl LastCommit {
    /// The number on disk, or `None` without the file.
    pub fn read(dir: &Path) -> Result<Option<u64>, StoreError> {
        let path = dir.join(FILE);
        let Some(bytes) = if_present(fs::read(&path)).at(&path)? else { return Ok(None) };
        let unreadable = || StoreError::damaged(dir, format!("the file {FILE} is unreadable"));
        let (format, number) =
            unseal(FILE.as_bytes(), &bytes).and_then(<[u8]>::split_first_chunk).ok_or_else(unreadable)?;
        match u32::from_be_bytes(*format) {
            FORMAT => Ok(Some(u64::from_be_bytes(number.try_into().map_err(|_| unreadable())?))),
            found => Err(StoreError::LaterFormat { found }),
        }
    }

    pub fn create(dir: &Path) -> Result<(), StoreError> {
        write_once(dir, FILE, &encode(UNFINISHED)).at(&dir.join(FILE))
    }

    pub fn open(dir: &Path) -> Result<Self, StoreError> {
        let path = dir.join(FILE);
        Ok(Self { file: File::options().write(true).open(&path).at(&path)?, path })
    }

    /// Overwrites the file in place. It fits in one sector, so no crash can tear it.
    pub fn write(&self, number: u64) -> Result<(), StoreError> {
        self.file.write_all_at(&encode(number), 0).and_then(|()| self.file.sync_data()).at(&self.path)
    }
}

fn encode(number: u64) -> Vec<u8> {
    seal(FILE.as_bytes(), &[&FORMAT.to_be_bytes(), &number.to_be_bytes()])
}
