//! One moment of a running store, read page by page between commits.
//!
//! Sled has no snapshots. So before a commit changes a record that the pages have not reached, its old version is
//! put aside in a file, and the pages skip it. A slow reader therefore holds up nothing, and costs only keys in memory.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Write};
use std::sync::mpsc::Sender;

use super::archive::record_frame;
use super::error::StoreError;
use super::layout::{SUMMARY_KEY, head_key};
use super::records::Records;
use super::{Changes, Key};

/// A page ends at this many keys or bytes, which bounds how long a commit waits for it.
const PAGE_KEYS: usize = 256;
const PAGE_BYTES: usize = 256 << 10;

pub enum SnapshotStep {
    /// Fixes the moment. The file takes the frames of records that are put aside.
    Begin(File),
    /// Asks for more frames. After `None`, all other records are in the file.
    Page(Sender<Result<Option<Vec<u8>>, StoreError>>),
    End,
}

pub struct Snapshot {
    /// The sled key that the pages have reached, or `None` once they are all read.
    reached: Option<Vec<u8>>,
    old_versions: HashSet<Key>,
    file: File,
}

impl Snapshot {
    pub fn new(file: File) -> Self {
        Self { reached: Some(SUMMARY_KEY.into()), old_versions: HashSet::new(), file }
    }

    /// Call this before committing `changes`. After an error the snapshot is of no use.
    pub fn preserve(&mut self, records: &Records, changes: &Changes) -> Result<(), StoreError> {
        let Some(reached) = &self.reached else { return Ok(()) };
        let mut out = io::BufWriter::new(&self.file);
        for key in changes.keys().filter(|key| head_key(key) > *reached) {
            if self.old_versions.insert(key.clone()) {
                out.write_all(&frame(records, key)?).map_err(StoreError::BackupIo)?;
            }
        }
        out.flush().map_err(StoreError::BackupIo)
    }

    pub fn page(&mut self, records: &Records) -> Result<Option<Vec<u8>>, StoreError> {
        let Some(reached) = self.reached.take() else { return Ok(None) };
        let mut frames = Vec::new();
        for key in records.keys_after(&reached).take(PAGE_KEYS) {
            let key = key?;
            self.reached = Some(head_key(&key));
            if !self.old_versions.remove(&key) {
                frames.extend(frame(records, &key)?);
            }
            if frames.len() >= PAGE_BYTES {
                break;
            }
        }
        Ok(Some(frames))
    }
}

/// Empty if there is no such record.
fn frame(records: &Records, key: &Key) -> Result<Vec<u8>, StoreError> {
    let record = records.load(key)?.transpose();
    Ok(record.map(|record| record_frame(key, record.as_ref().ok())).unwrap_or_default())
}
