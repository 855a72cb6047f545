//! A compaction gives disk space back, which a running sled never does. It copies the records to a new generation of
//! sled, which then takes the old one's place.
//!
//! It passes over the records that the journal has, as checkpoints write those to both generations.

use std::io;
use std::ops::Bound;
use std::time::{Duration, Instant};

use super::{Local, STEP_BYTES, sled_growth, step_bytes};
use crate::store::error::{At, StoreError};
use crate::store::layout::Record;
use crate::store::records::Records;
use crate::store::{Changes, Key, Written, reserve};

/// A compaction is not worth its syncs for less than this.
const LEAST_FREED_BYTES: u64 = 1 << 20;
/// The pause between compactions, in which a series of deletions adds up. It doubles after each that fails.
const PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// A log that is this many times the size of its records has space to give back.
const SPARSE_LOG_RATIO: u64 = 4;

pub(super) struct Compaction {
    /// The largest size of all records since the last compaction that succeeded began.
    peak_bytes: u64,
    not_before: Instant,
    pause: Duration,
    running: Option<NextGeneration>,
}

struct NextGeneration {
    records: Records,
    /// The keys that it has yet to get.
    from: Bound<Key>,
    log_bytes: u64,
    /// The size of all records when it was begun.
    size_bytes: u64,
}

impl Compaction {
    /// Takes the size of the records in sled, and of its log.
    pub(crate) fn new(size_bytes: u64, log_bytes: u64) -> Self {
        Self {
            peak_bytes: size_bytes.max(log_bytes / SPARSE_LOG_RATIO),
            not_before: Instant::now(),
            pause: PAUSE,
            running: None,
        }
    }

    /// The disk space that a running compaction takes.
    pub(crate) fn log_bytes(&self) -> u64 {
        self.running.as_ref().map_or(0, |next| next.log_bytes)
    }

    /// Passes on what a checkpoint has written to the old generation.
    pub(crate) fn write(&mut self, changes: &[(&Key, &Option<Record>)], written: &mut Written) {
        if let Some(Err(error)) = self.running.as_mut().map(|next| next.write(changes.iter().copied(), written)) {
            self.give_up(&error);
        }
    }

    /// Ends a running compaction, and leaves its files for the next opening of sled to remove.
    pub(crate) fn close_files(&mut self) {
        self.running = None;
    }

    /// The old generation is whole, so an error in the new one costs only the space.
    fn give_up(&mut self, error: &StoreError) {
        tracing::warn!(%error, "cannot give back the disk space of deleted records");
        self.running.take().into_iter().for_each(|next| next.records.abandon());
        self.not_before = Instant::now() + self.pause;
        self.pause = LONGEST_PAUSE.min(self.pause * 2);
    }
}

impl NextGeneration {
    fn write<'a>(
        &mut self,
        changes: impl IntoIterator<Item = (&'a Key, &'a Option<Record>)>,
        written: &mut Written,
    ) -> Result<(), StoreError> {
        written.count_sync(self.records.write(changes)?);
        self.log_bytes = self.records.log_bytes()?;
        Ok(())
    }
}

/// The records of one step.
#[derive(Default)]
struct Page {
    records: Changes,
    damaged: Vec<Key>,
    size_bytes: usize,
    /// `None` once all keys have been read.
    last: Option<Key>,
}

impl Local {
    /// A compaction copies all that is left, so it waits until a good part is gone, or the disk is short of space.
    pub(super) fn is_compaction_due(&self) -> bool {
        let Compaction { peak_bytes, .. } = self.compaction;
        let enough_bytes = (peak_bytes / 4).min(self.free.bytes / 8).max(LEAST_FREED_BYTES);
        peak_bytes.saturating_sub(self.index.size_bytes) >= enough_bytes
    }

    /// Returns whether there was a step to do.
    pub(super) fn step_compaction(&mut self) -> Result<bool, StoreError> {
        let from = match &self.compaction.running {
            Some(next) => next.from.clone(),
            None if self.is_compaction_due() && self.compaction.not_before <= Instant::now() => Bound::Unbounded,
            None => return Ok(false),
        };
        if self.records.is_none() {
            return self.with_records(|_, _| Ok(true));
        }
        let page = self.read_page(from.as_ref())?;
        reserve::free_up(&self.dir, sled_growth(page.size_bytes));
        self.measure_free_space();
        if let Err(error) = self.write_page(&page) {
            self.compaction.give_up(&error);
        } else if page.last.is_some() {
            return Ok(true);
        } else if let Some(NextGeneration { mut records, log_bytes, size_bytes, .. }) = self.compaction.running.take() {
            records.take_over(self.take_records()?)?;
            self.sled_bytes = log_bytes;
            self.put_records(records);
            let (peak_bytes, not_before) = (size_bytes.max(self.index.size_bytes), Instant::now() + PAUSE);
            self.compaction = Compaction { peak_bytes, not_before, pause: PAUSE, running: None };
            // The journal may hold the space of deleted records too.
            self.journal.switch();
        }
        self.resize_reserve();
        Ok(true)
    }

    /// Takes note of the size of all records.
    pub(super) fn note_size(&mut self) {
        self.compaction.peak_bytes = self.compaction.peak_bytes.max(self.index.size_bytes);
    }

    fn read_page(&mut self, from: Bound<&Key>) -> Result<Page, StoreError> {
        self.with_records(|records, journal| {
            let mut page = Page::default();
            for key in records.keys(from) {
                let key = key?;
                let loaded = if journal.get(&key).is_some() { Ok(None) } else { records.load(&key)? };
                page.size_bytes += step_bytes(loaded.as_ref().unwrap_or(&None));
                match loaded {
                    Ok(None) => {}
                    Ok(record) => _ = page.records.insert(key.clone(), record),
                    Err(_) => page.damaged.push(key.clone()),
                }
                if page.size_bytes >= STEP_BYTES {
                    return Ok(Page { last: Some(key), ..page });
                }
            }
            Ok(page)
        })
    }

    fn write_page(&mut self, page: &Page) -> Result<(), StoreError> {
        if let (None, Some(old)) = (&self.compaction.running, &self.records) {
            let (records, size_bytes) = (old.begin_next()?, self.index.size_bytes);
            self.compaction.running =
                Some(NextGeneration { records, from: Bound::Unbounded, log_bytes: 0, size_bytes });
        }
        let Some(next) = &mut self.compaction.running else { return Ok(()) };
        if self.free.bytes < sled_growth(page.size_bytes) / 2 {
            return Err(io::ErrorKind::StorageFull.into()).at(&self.dir);
        }
        next.from = page.last.clone().map_or(Bound::Unbounded, Bound::Excluded);
        page.damaged.iter().try_for_each(|key| next.records.write_damaged(key))?;
        if page.records.is_empty() { Ok(()) } else { next.write(&page.records, &mut self.written) }
    }
}
