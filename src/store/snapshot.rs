//! One moment of a running store, read page by page between commits.
//!
//! Sled has no snapshots. So before a commit changes a record that the pages have not reached, its old version is
//! put aside in a file, and the pages skip it. A slow reader therefore holds up nothing, and costs only keys in memory.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Write};
use std::ops::{Bound, RangeBounds};
use std::sync::mpsc::Sender;

use super::archive::record_frame;
use super::error::StoreError;
use super::local::Local;
use super::{Changes, Key};

/// A page ends at this many keys or bytes, which bounds how long a commit waits for it.
const PAGE_KEYS: usize = 256;
const PAGE_BYTES: usize = 256 << 10;

pub(crate) enum SnapshotStep {
    /// Fixes the moment. The file takes the frames of records that are put aside.
    Begin(File),
    /// Asks for more frames. After `None`, all other records are in the file.
    Page(Sender<Result<Option<Vec<u8>>, StoreError>>),
    End,
}

pub(crate) struct Snapshot {
    /// Where the next page begins, or `None` once they are all read.
    next_page: Option<Bound<Key>>,
    old_versions: HashSet<Key>,
    file: File,
}

impl Snapshot {
    pub(crate) fn new(file: File) -> Self {
        Self { next_page: Some(Bound::Unbounded), old_versions: HashSet::new(), file }
    }

    /// Call this before committing `changes`. After an error the snapshot is of no use.
    pub(crate) fn preserve(&mut self, local: &mut Local, changes: &Changes) -> Result<(), StoreError> {
        let Some(from) = &self.next_page else { return Ok(()) };
        let mut out = io::BufWriter::new(&self.file);
        for key in changes.keys().filter(|key| (from.as_ref(), Bound::Unbounded).contains(*key)) {
            if self.old_versions.insert(key.clone()) {
                out.write_all(&frame(local, key)?).map_err(StoreError::BackupIo)?;
            }
        }
        out.flush().map_err(StoreError::BackupIo)
    }

    pub(crate) fn page(&mut self, local: &mut Local) -> Result<Option<Vec<u8>>, StoreError> {
        let Some(from) = self.next_page.take() else { return Ok(None) };
        let mut frames = Vec::new();
        for key in local.keys(from.as_ref(), |_| true, PAGE_KEYS)? {
            self.next_page = Some(Bound::Excluded(key.clone()));
            if !self.old_versions.remove(&key) {
                frames.extend(frame(local, &key)?);
            }
            if frames.len() >= PAGE_BYTES {
                break;
            }
        }
        Ok(Some(frames))
    }
}

/// Empty if there is no such record.
fn frame(local: &mut Local, key: &Key) -> Result<Vec<u8>, StoreError> {
    let record = local.load(key)?.transpose();
    Ok(record.map(|record| record_frame(key, record.as_ref().ok())).unwrap_or_default())
}
