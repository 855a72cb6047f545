//! The records in sled: reading and writing them, and checking on opening that none is lost.

use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::dir::if_present;
use super::engine::{self, Engine};
use super::error::{At, LoadError, StoreError};
use super::index::{Index, Indexed};
use super::journal::{self, Entries, Journal};
use super::last_commit::{self, LastCommit, UNFINISHED};
use super::layout::{Head, PieceTotals, Record, SUMMARY_KEY, Summary, head_key, key_of_head, piece_keys, unseal};
use super::{Key, generations, reserve};

/// One generation of sled. After any error this must be dropped, and opened anew.
pub(crate) struct Records {
    dir: PathBuf,
    generation: u64,
    engine: Engine,
    summary: Summary,
}

impl Records {
    /// Whether a store was ever finished in `dir`, whatever its condition now.
    pub(crate) fn exist_in(dir: &Path) -> Result<bool, StoreError> {
        match LastCommit::read(dir)? {
            Some(last) => Ok(last.commit != UNFINISHED),
            None => Ok(!generations::list(dir).at(dir)?.is_empty()),
        }
    }

    /// Starts an empty store, which counts as absent until [`finish`](Self::finish).
    pub(crate) fn begin(dir: &Path, placement_key: [u8; 16]) -> Result<Self, StoreError> {
        LastCommit::default().write(dir)?;
        generations::remove_others(dir, None).at(dir)?;
        Self::empty(dir, 1, Summary { placement_key, commit: UNFINISHED, totals: PieceTotals::default() })
    }

    /// Makes what was begun a store, with an empty journal.
    pub(crate) fn finish(&mut self) -> Result<Entries, StoreError> {
        self.write([])?;
        let entries = Journal::create(&self.dir).at(&self.dir)?;
        self.confirm(entries).map(|()| entries)
    }

    /// Removes a store that was begun, dropped and never finished.
    pub(crate) fn discard(dir: &Path) -> io::Result<()> {
        generations::remove_others(dir, None)?;
        let mut files = journal::FILES.iter().chain([&last_commit::FILE]);
        files.try_for_each(|name| if_present(fs::remove_file(dir.join(name))).map(drop))
    }

    /// Starts an empty generation that can take the place of this one.
    pub(crate) fn begin_next(&self) -> Result<Self, StoreError> {
        generations::remove_others(&self.dir, Some(self.generation)).at(&self.dir)?;
        Self::empty(&self.dir, self.generation + 1, Summary { totals: PieceTotals::default(), ..self.summary })
    }

    fn empty(dir: &Path, generation: u64, summary: Summary) -> Result<Self, StoreError> {
        Ok(Self { dir: dir.into(), generation, engine: Engine::open(dir, generation)?, summary })
    }

    /// Opens a copy of the store's generation, and makes it the store's if it is whole and reaches `least_commit`.
    /// Otherwise the store's files stay as they were.
    pub(crate) fn open(dir: &Path, least_commit: u64) -> Result<(Self, Index, Entries), StoreError> {
        let missing = |name: &str| StoreError::damaged(dir, format!("the file {name} is missing"));
        let last = LastCommit::read(dir)?.ok_or_else(|| missing(last_commit::FILE))?;
        let folder = generations::path(dir, last.generation);
        let log = engine::log_path(&folder);
        let log_bytes = if_present(log.metadata())
            .at(&log)?
            .ok_or_else(|| missing(&log.strip_prefix(dir).unwrap_or(&log).to_string_lossy()))?
            .len();
        engine::await_release(&folder).at(&log)?;
        generations::remove_others(dir, Some(last.generation)).at(dir)?;

        reserve::resize(dir, 0);
        let opened = Self::open_copy(dir, LastCommit { commit: last.commit.max(least_commit), ..last });
        // What cannot be removed now is removed before the next copy is made.
        if let Ok(Some(LastCommit { generation, .. })) = LastCommit::read(dir) {
            _ = generations::remove_others(dir, Some(generation));
        }
        let needed_bytes = reserve::needed_for(log_bytes);
        reserve::resize(dir, needed_bytes);
        opened.map_err(|error| match error {
            error if error.is_disk_full() => {
                StoreError::NoSpace { dir: dir.into(), needed_mb: (needed_bytes >> 20) + 1 }
            }
            StoreError::Damaged { .. } => generations::check_readable(&folder).at(&log).err().unwrap_or(error),
            error => error,
        })
    }

    fn open_copy(dir: &Path, last: LastCommit) -> Result<(Self, Index, Entries), StoreError> {
        let (damaged, generation) = (|cause: &str| StoreError::damaged(dir, cause), last.generation + 1);
        let source = generations::path(dir, last.generation);
        generations::copy(&source, &generations::path(dir, generation)).at(&source)?;
        let engine = Engine::open(dir, generation)?;
        let summary = engine.get(SUMMARY_KEY)?.and_then(|sealed| Summary::decode(&sealed));
        let summary = summary.ok_or_else(|| damaged("sled has lost the summary of its records"))?;
        if summary.commit < last.commit {
            return Err(damaged(&format!("sled ends at commit {}, but {} was confirmed", summary.commit, last.commit)));
        }
        let mut records = Self { dir: dir.into(), generation, engine, summary };
        let index = records.scan()?.ok_or_else(|| damaged("sled has lost records, or their latest versions"))?;
        let entries = last.journal.map_or_else(|| Journal::create(dir).at(dir), Ok)?;
        records.confirm(entries)?;
        Ok((records, index, entries))
    }

    /// Reads every piece. `None` if they are not the ones that the last commit left.
    fn scan(&mut self) -> Result<Option<Index>, StoreError> {
        let (mut index, mut found, mut damaged_pieces) = (Index::default(), PieceTotals::default(), 0_u64);
        for entry in self.engine.entries(Bound::Excluded(SUMMARY_KEY.into())) {
            let (sled_key, sealed) = entry?;
            found.add(&sealed);
            if let Some(key) = key_of_head(&sled_key)
                && let Some(head) = Head::decode(&sled_key, &sealed)
            {
                index.replace(&key, None, Some(head.into()));
            } else if unseal(&sled_key, &sealed).is_none() {
                damaged_pieces += 1;
            }
        }
        let expected = std::mem::replace(&mut self.summary.totals, found);
        if damaged_pieces == 0 {
            return Ok((found == expected).then_some(index));
        }
        // The damage may be in a checksum, and must not keep the other records from being served.
        tracing::error!(damaged_pieces, "some saved records are damaged, and will not load");
        Ok((found.pieces == expected.pieces).then_some(index))
    }

    /// Puts on disk that the store is this generation as it is now, and these entries of the journal.
    pub(crate) fn confirm(&self, journal: Entries) -> Result<(), StoreError> {
        LastCommit { commit: self.summary.commit, generation: self.generation, journal: Some(journal) }.write(&self.dir)
    }

    /// Makes this generation the store's, in place of `old`, whose files it removes.
    pub(crate) fn take_over(&mut self, old: Self) -> Result<(), StoreError> {
        self.summary.commit = self.summary.commit.max(old.summary.commit);
        drop(old);
        self.write([])?;
        let entries = LastCommit::read(&self.dir)?.and_then(|last| last.journal);
        self.confirm(entries.ok_or(io::ErrorKind::NotFound.into()).at(&self.dir.join(last_commit::FILE))?)?;
        generations::remove_others(&self.dir, Some(self.generation)).at(&self.dir)
    }

    /// Removes the files of a generation that never became the store's.
    pub(crate) fn abandon(self) {
        let (dir, generation) = (self.dir.clone(), self.generation);
        drop(self);
        // What cannot be removed now is removed before the next copy is made.
        _ = generations::remove(&dir, generation);
    }

    pub(crate) fn placement_key(&self) -> [u8; 16] {
        self.summary.placement_key
    }

    /// The number of the last commit.
    pub(crate) fn commit(&self) -> u64 {
        self.summary.commit
    }

    /// The size of sled's log, which is nearly all of its files.
    pub(crate) fn log_bytes(&self) -> Result<u64, StoreError> {
        self.engine.log_bytes()
    }

    pub(crate) fn load(&self, key: &Key) -> Result<Result<Option<Record>, LoadError>, StoreError> {
        let sled_key = head_key(key);
        let Some(sealed) = self.engine.get(&sled_key)? else { return Ok(Ok(None)) };
        let Some(head) = Head::decode(&sled_key, &sealed) else { return Ok(Err(LoadError)) };
        let mut value = head.bytes.to_vec();
        let mut later_keys = piece_keys(key).skip(1);
        while (value.len() as u64) < head.size_bytes
            && let Some(sled_key) = later_keys.next()
            && let Some(sealed) = self.engine.get(&sled_key)?
            && let Some(bytes) = unseal(&sled_key, &sealed)
        {
            value.extend_from_slice(bytes);
        }
        let is_whole = value.len() as u64 == head.size_bytes;
        Ok(if is_whole { Ok(Some(Record { value, wake_ms: head.wake_ms })) } else { Err(LoadError) })
    }

    /// What the record adds to the [`Index`].
    pub(crate) fn indexed(&self, key: &Key) -> Result<Option<Indexed>, StoreError> {
        let sled_key = head_key(key);
        Ok(self.engine.get(&sled_key)?.and_then(|sealed| Head::decode(&sled_key, &sealed).map(Indexed::from)))
    }

    /// The keys of the records in order, through all spaces.
    pub(crate) fn keys(&self, from: Bound<&Key>) -> impl Iterator<Item = Result<Key, StoreError>> {
        let from = if from == Bound::Unbounded { Bound::Excluded(SUMMARY_KEY.into()) } else { from.map(head_key) };
        self.engine.entries(from).map_while(|entry| entry.map(|(sled_key, _)| key_of_head(&sled_key)).transpose())
    }

    /// Writes all the changes or none, and syncs them. Returns how many bytes it gave sled.
    pub(crate) fn write<'a>(
        &mut self,
        changes: impl IntoIterator<Item = (&'a Key, &'a Option<Record>)>,
    ) -> Result<usize, StoreError> {
        let (mut batch, mut size_bytes) = (sled::Batch::default(), 0);
        for (key, record) in changes {
            size_bytes += self.replace(&mut batch, key, record.iter().flat_map(|record| record.pieces(key)))?;
        }
        self.write_batch(batch).map(|()| size_bytes)
    }

    /// Writes a record that fails to load.
    pub(crate) fn write_damaged(&mut self, key: &Key) -> Result<(), StoreError> {
        let mut batch = sled::Batch::default();
        self.replace(&mut batch, key, std::iter::once(Vec::new()))?;
        self.write_batch(batch)
    }

    fn write_batch(&mut self, mut batch: sled::Batch) -> Result<(), StoreError> {
        self.summary.commit += 1;
        batch.insert(SUMMARY_KEY, self.summary.encode());
        self.engine.write(batch)
    }

    /// Adds to `batch` what turns the key's present pieces into these, and returns the size of that.
    fn replace(
        &mut self,
        batch: &mut sled::Batch,
        key: &Key,
        mut pieces: impl Iterator<Item = Vec<u8>>,
    ) -> Result<usize, StoreError> {
        let mut size_bytes = 0;
        for sled_key in piece_keys(key) {
            let old = self.engine.get(&sled_key)?;
            old.iter().for_each(|old| self.summary.totals.remove(old));
            match pieces.next() {
                Some(new) => {
                    self.summary.totals.add(&new);
                    if old.as_deref() != Some(&new) {
                        size_bytes += sled_key.len() + new.len();
                        batch.insert(sled_key, new);
                    }
                }
                None if old.is_some() => batch.remove(sled_key),
                None => break,
            }
        }
        Ok(size_bytes)
    }
}
