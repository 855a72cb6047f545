//! The small file that says which of the other files make up the store, and how far they must reach.
//!
//! Sled takes a damaged log for one that a crash cut short, and silently opens at an earlier moment. This file is
//! written after sled's are synced, so after a mere crash sled is never behind it.

use std::fs;
use std::path::Path;

use super::dir::{if_present, replace_file};
use super::error::{At, StoreError};
use super::journal::Entries;
use super::layout::{FORMAT, seal, unseal};

pub(crate) const FILE: &str = "last-commit";
/// The commit's number while a store is first made or restored. Whatever sled holds then is thrown away.
pub(crate) const UNFINISHED: u64 = 0;

#[derive(Clone, Copy, Default)]
pub(crate) struct LastCommit {
    /// The number of a commit that sled has synced.
    pub commit: u64,
    /// Names sled's folder. It rises whenever a copy takes the place of sled's files.
    pub generation: u64,
    /// `None` in format 1, which has no journal, and in an unfinished store.
    pub journal: Option<Entries>,
}

impl LastCommit {
    /// `None` without the file.
    pub(crate) fn read(dir: &Path) -> Result<Option<Self>, StoreError> {
        let path = dir.join(FILE);
        let Some(bytes) = if_present(fs::read(&path)).at(&path)? else { return Ok(None) };
        let unreadable = || StoreError::damaged(dir, format!("the file {FILE} is unreadable"));
        let (format, rest) =
            unseal(FILE.as_bytes(), &bytes).and_then(<[u8]>::split_first_chunk).ok_or_else(unreadable)?;
        let numbers: Vec<u64> = rest.as_chunks().0.iter().copied().map(u64::from_be_bytes).collect();
        match (u32::from_be_bytes(*format), &numbers[..]) {
            (1, &[commit]) => Ok(Some(Self { commit, ..Self::default() })),
            (FORMAT, &[commit, generation, first, next]) => {
                Ok(Some(Self { commit, generation, journal: (first > 0).then_some(Entries { first, next }) }))
            }
            (found, _) if found > FORMAT => Err(StoreError::LaterFormat { found }),
            _ => Err(unreadable()),
        }
    }

    /// After an error, the file may be the old one or the new.
    pub(crate) fn write(&self, dir: &Path) -> Result<(), StoreError> {
        let Entries { first, next } = self.journal.unwrap_or(Entries { first: 0, next: 0 });
        let numbers = [self.commit, self.generation, first, next].map(u64::to_be_bytes);
        let bytes = seal(FILE.as_bytes(), &[&FORMAT.to_be_bytes(), numbers.as_flattened()]);
        replace_file(dir, FILE, &bytes).at(&dir.join(FILE))
    }
}
