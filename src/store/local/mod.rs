//! A single server's records: the recent ones in the journal, and all others in sled.
//!
//! A commit writes only to the journal. Two kinds of upkeep run in small steps between commits: a [`checkpoint`]
//! moves records from the journal to sled, and a [`compaction`] gives back the space of deleted ones. Any call may be
//! repeated after it has failed.

mod checkpoint;
mod compaction;

use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use self::compaction::Compaction;
use super::error::{At, LoadError, StoreError};
use super::index::{Index, Indexed};
use super::journal::Journal;
use super::layout::Record;
use super::records::Records;
use super::{Changes, Key, Loaded, Scan, Written, reserve, secret};

/// The free space is measured again after this long, or after this much was written.
const MEASURE_INTERVAL: Duration = Duration::from_secs(1);
const MEASURE_BYTES: u64 = 256 << 10;
/// A step of upkeep ends once it has handled this much, which bounds how long a commit waits for it.
const STEP_BYTES: usize = 256 << 10;
/// What a record adds to a step besides its value.
const STEP_BYTES_PER_RECORD: usize = 512;

pub(crate) struct Local {
    dir: PathBuf,
    journal: Journal,
    /// `None` after an error, because sled keeps failing until it is opened again.
    records: Option<Records>,
    /// The last commit that sled has synced. The journal may have forgotten what it holds.
    sled_commit: u64,
    /// The size of sled's log.
    sled_bytes: u64,
    pub placement_key: [u8; 16],
    pub index: Index,
    pub written: Written,
    free: FreeSpace,
    full_below_bytes: u64,
    /// The last commit that did more than delete found no space.
    lacks_space: bool,
    /// How much the next steps of a checkpoint must move, to keep ahead of the commits.
    owed_bytes: usize,
    compaction: Compaction,
}

struct FreeSpace {
    bytes: u64,
    measured: Instant,
    /// [`Written::bytes`] when it was measured.
    written_bytes: u64,
}

impl Local {
    /// The caller holds the directory's lock.
    pub(crate) fn open_or_create(dir: &Path) -> Result<Self, StoreError> {
        let (records, mut index, entries) = if Records::exist_in(dir)? {
            Records::open(dir, 0)?
        } else {
            let mut records = Records::begin(dir, secret::random().at(dir)?)?;
            let entries = records.finish()?;
            reserve::resize(dir, reserve::needed_for(records.log_bytes()?));
            (records, Index::default(), entries)
        };
        let (placement_key, sled_bytes) = (records.placement_key(), records.log_bytes()?);
        let compaction = Compaction::new(index.size_bytes, sled_bytes);
        let journal = Journal::open(dir, placement_key, entries)?;
        for (key, record) in journal.records().into_iter().flatten() {
            index.replace(key, records.indexed(key)?, record.as_ref().map(Indexed::from));
        }
        Ok(Self {
            dir: dir.into(),
            journal,
            sled_commit: records.commit(),
            records: Some(records),
            sled_bytes,
            placement_key,
            index,
            written: Written::default(),
            free: FreeSpace { bytes: reserve::free_bytes(dir), measured: Instant::now(), written_bytes: 0 },
            full_below_bytes: reserve::full_below_bytes(dir),
            lacks_space: false,
            owed_bytes: 0,
            compaction,
        })
    }

    /// Makes all the changes durable or none, and takes them. If it fails, it leaves them.
    pub(crate) fn commit(&mut self, changes: &mut Changes) -> Result<(), StoreError> {
        let only_deletes = changes.values().all(Option::is_none);
        self.bound_journal(only_deletes)?;
        let mut replaced = Vec::with_capacity(changes.len());
        for key in changes.keys() {
            replaced.push(match self.journal.get(key) {
                Some(record) => record.as_ref().map(Indexed::from),
                None => self.with_records(|records, _| records.indexed(key))?,
            });
        }
        let size_before = self.journal_bytes();
        let mut appended = self.journal.append(changes, &mut self.written);
        let is_full = appended.as_ref().is_err_and(StoreError::is_disk_full);
        if !only_deletes {
            self.lacks_space = is_full;
        } else if is_full {
            reserve::free_up(&self.dir, reserve::SMALL_WRITE_BYTES);
            appended = self.journal.append(changes, &mut self.written);
        }
        appended?;
        for ((key, record), old) in changes.iter().zip(replaced) {
            self.index.replace(key, old, record.as_ref().map(Indexed::from));
        }
        self.journal.remember(std::mem::take(changes));
        self.note_size();
        self.owed_bytes += 4 * self.journal_bytes().saturating_sub(size_before);
        Ok(())
    }

    /// Fails from when a save has found no space until there is some. What deletions have borrowed from the reserve
    /// does not count, or saves would use up the whole reserve bit by bit.
    pub(crate) fn check_space(&mut self) -> Result<(), StoreError> {
        if self.lacks_space {
            self.resize_reserve();
            if self.free.bytes < 2 * reserve::SMALL_WRITE_BYTES {
                return Err(std::io::ErrorKind::StorageFull.into()).at(&self.dir);
            }
        }
        Ok(())
    }

    pub(crate) fn load(&mut self, key: &Key) -> Result<Result<Option<Record>, LoadError>, StoreError> {
        match self.journal.get(key) {
            Some(record) => Ok(Ok(record.clone())),
            None => self.with_records(|records, _| records.load(key)),
        }
    }

    /// Up to `limit` keys in order, as far as the first that is not wanted.
    pub(crate) fn keys(
        &mut self,
        from: Bound<&Key>,
        is_wanted: impl Fn(&Key) -> bool + Copy,
        limit: usize,
    ) -> Result<Vec<Key>, StoreError> {
        let mut keys: Vec<Key> = self.with_records(|records, journal| {
            let in_sled = records.keys(from).take_while(|key| key.as_ref().map_or(true, is_wanted));
            in_sled.filter(|key| !key.as_ref().is_ok_and(|key| journal.get(key).is_some())).take(limit).collect()
        })?;
        for records in self.journal.records() {
            let changed = records.range((from, Bound::Unbounded)).take_while(|(key, _)| is_wanted(key));
            keys.extend(changed.filter(|(_, record)| record.is_some()).map(|(key, _)| key.clone()).take(limit));
        }
        keys.sort();
        keys.truncate(limit);
        Ok(keys)
    }

    pub(crate) fn scan(&mut self, scan: &Scan) -> Result<Vec<(Vec<u8>, Loaded)>, StoreError> {
        let keys = self.keys(Bound::Included(&scan.from), |key| scan.covers(key), scan.limit)?;
        Scan::page(keys.into_iter().map(|key| {
            let loaded = self.load(&key)?.map(|record| Some(record?.value));
            Ok((key.name, loaded))
        }))
    }

    /// Does one step of upkeep, if any is due. Returns how soon to call it again, if no commit comes first.
    pub(crate) fn maintain(&mut self) -> Result<Option<Duration>, StoreError> {
        if self.free.measured.elapsed() >= MEASURE_INTERVAL
            || self.written.bytes - self.free.written_bytes >= MEASURE_BYTES
        {
            self.measure_free_space();
            self.journal.shrink(self.switch_bytes())?;
        }
        if self.step_checkpoint()? || self.step_compaction()? {
            return Ok(Some(Duration::ZERO));
        }
        let is_waiting = self.is_full() || self.journal.previous_records().is_some() || self.is_compaction_due();
        Ok(is_waiting.then_some(MEASURE_INTERVAL))
    }

    /// Whether records must stop growing, so that the store can still delete them.
    pub(crate) fn is_full(&self) -> bool {
        self.free.bytes < self.full_below_bytes
    }

    fn measure_free_space(&mut self) -> u64 {
        let bytes = reserve::free_bytes(&self.dir);
        self.free = FreeSpace { bytes, measured: Instant::now(), written_bytes: self.written.bytes };
        bytes
    }

    /// Sizes the reserve for a copy of sled, less the space that a compaction is using for its own.
    fn resize_reserve(&mut self) {
        let compaction_bytes = self.compaction.log_bytes();
        reserve::resize(&self.dir, reserve::needed_for(self.sled_bytes).saturating_sub(compaction_bytes));
        self.measure_free_space();
    }

    /// Takes sled, and opens it first if the last call on it failed.
    fn take_records(&mut self) -> Result<Records, StoreError> {
        if let Some(records) = self.records.take() {
            return Ok(records);
        }
        self.compaction.close_files();
        Ok(Records::open(&self.dir, self.sled_commit)?.0)
    }

    fn put_records(&mut self, records: Records) {
        self.sled_commit = records.commit();
        self.records = Some(records);
    }

    fn with_records<T>(
        &mut self,
        work: impl FnOnce(&mut Records, &Journal) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let mut records = self.take_records()?;
        let value = work(&mut records, &self.journal)?;
        self.put_records(records);
        Ok(value)
    }
}

fn step_bytes(record: &Option<Record>) -> usize {
    STEP_BYTES_PER_RECORD + record.as_ref().map_or(0, |record| record.value.len())
}

/// The most that sled's log grows by when it is given this much: it writes pages again as they fill and split.
fn sled_growth(size_bytes: usize) -> u64 {
    4 * size_bytes as u64 + (1 << 20)
}
