//! A checkpoint keeps the journal small: it moves the records of its previous file to sled, and releases that file.
//!
//! It need not be atomic. Until the file is released, a start reads all of it again, and it overrides sled.

use std::io;

use super::{Local, STEP_BYTES, sled_growth, step_bytes};
use crate::store::error::{At, StoreError};
use crate::store::layout::Record;
use crate::store::{Key, reserve};

/// The journal switches files somewhere between these sizes.
const LEAST_SWITCH_BYTES: u64 = 2 << 20;
const MOST_SWITCH_BYTES: u64 = 48 << 20;
/// Commits wait for the checkpoint while the current file, or the memory of its records, has reached this size.
const MAX_JOURNAL_BYTES: usize = 64 << 20;
/// A step grows to this size while the checkpoint is behind the commits.
const MAX_STEP_BYTES: usize = 1 << 20;

impl Local {
    /// The larger of the current file's entries and the memory of its records.
    pub(super) fn journal_bytes(&self) -> usize {
        self.journal.used_bytes().max(self.journal.memory_bytes())
    }

    /// Each file begins with whole records, so it should be much larger than those. But moving it to sled takes
    /// several times its size, which the disk must have.
    pub(super) fn switch_bytes(&self) -> usize {
        (self.index.size_bytes * 16).min(self.free.bytes / 16).clamp(LEAST_SWITCH_BYTES, MOST_SWITCH_BYTES) as usize
    }

    /// Returns whether there was a step to do, and space for it.
    pub(super) fn step_checkpoint(&mut self) -> Result<bool, StoreError> {
        let owed_bytes = std::mem::take(&mut self.owed_bytes);
        if self.journal_bytes() >= self.switch_bytes() {
            self.journal.switch();
        }
        let Some(waiting) = self.journal.previous_records() else { return Ok(false) };
        let (mut count, mut size_bytes) = (0, 0);
        for record in waiting.values() {
            let is_large = size_bytes + step_bytes(record) > owed_bytes.clamp(STEP_BYTES, MAX_STEP_BYTES);
            if count > 0 && is_large {
                break;
            }
            (count, size_bytes) = (count + 1, size_bytes + step_bytes(record));
        }
        if count == 0 {
            reserve::free_up(&self.dir, reserve::SMALL_WRITE_BYTES);
            self.with_records(|records, journal| records.confirm(journal.current_entries()))?;
            self.journal.release_previous();
            self.journal.shrink(self.switch_bytes())?;
            return Ok(true);
        }
        // The reserve grows by as much as sled does. Filling the disk instead would leave no way to open sled again.
        if self.measure_free_space() < 2 * sled_growth(size_bytes) {
            return Ok(false);
        }
        self.owed_bytes = owed_bytes.saturating_sub(size_bytes);
        self.move_to_sled(count).map(|()| true)
    }

    /// Moves the first `count` records of the previous file.
    fn move_to_sled(&mut self, count: usize) -> Result<(), StoreError> {
        let mut records = self.take_records()?;
        let waiting = self.journal.previous_records().into_iter().flatten();
        let changes: Vec<(&Key, &Option<Record>)> = waiting.take(count).collect();
        self.written.count_sync(records.write(changes.iter().copied())?);
        self.sled_bytes = records.log_bytes()?;
        self.compaction.write(&changes, &mut self.written);
        let moved: Vec<Key> = changes.into_iter().map(|(key, _)| key.clone()).collect();
        self.put_records(records);
        moved.iter().for_each(|key| self.journal.forget_previous(key));
        self.resize_reserve();
        Ok(())
    }

    /// Does as much of a checkpoint as it takes for the journal to have space. Deletions make that space on a full
    /// disk, so they may pass the bound by the size of their keys.
    pub(super) fn bound_journal(&mut self, only_deletes: bool) -> Result<(), StoreError> {
        while self.journal_bytes() >= MAX_JOURNAL_BYTES {
            if !self.step_checkpoint()? {
                return if only_deletes { Ok(()) } else { Err(io::ErrorKind::StorageFull.into()).at(&self.dir) };
            }
        }
        Ok(())
    }

    /// Moves the whole journal to sled, as far as the disk has space.
    pub(crate) fn empty_journal(&mut self) -> Result<(), StoreError> {
        for _ in 0..2 {
            self.journal.switch();
            while self.step_checkpoint()? {}
        }
        self.journal.shrink(0)
    }
}
