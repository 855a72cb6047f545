//! The records on disk: reading and committing them, and checking at start-up that none is lost.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use super::dir::if_present;
use super::engine::{self, Engine};
use super::error::{At, LoadError, StoreError};
use super::last_commit::{self, LastCommit, UNFINISHED};
use super::layout::{Head, PieceTotals, Record, SUMMARY_KEY, Summary, head_key, key_of_head, piece_keys, unseal};
use super::{Changes, Key, Space, secret};

/// After any error this must be dropped, and opened anew.
pub struct Records {
    engine: Engine,
    last_commit: LastCommit,
    summary: Summary,
    pub size_bytes: u64,
    /// Rebuilt from the records' heads on opening, so it cannot disagree with them.
    wakes: BTreeSet<(Space, u64, u16, Vec<u8>)>,
}

impl Records {
    pub fn open_or_create(dir: &Path) -> Result<Self, StoreError> {
        if !engine::await_release(dir) {
            return Err(StoreError::InUse { dir: dir.into() });
        }
        if Self::exist_in(dir)? {
            return Self::open(dir);
        }
        let mut records = Self::begin(dir, secret::random().at(dir)?)?;
        records.commit(&Changes::new())?;
        Ok(records)
    }

    /// Whether a store was ever finished in `dir`, whatever its condition now.
    pub fn exist_in(dir: &Path) -> Result<bool, StoreError> {
        Ok(LastCommit::read(dir)?.map_or_else(|| dir.join(engine::DIR).exists(), |number| number != UNFINISHED))
    }

    /// Starts an empty store, which counts as absent until its first [`commit`](Self::commit).
    pub fn begin(dir: &Path, placement_key: [u8; 16]) -> Result<Self, StoreError> {
        LastCommit::create(dir)?;
        if_present(fs::remove_dir_all(dir.join(engine::DIR))).at(dir)?;
        let summary = Summary { placement_key, commit: UNFINISHED, totals: PieceTotals::default() };
        Ok(Self {
            engine: Engine::open(dir)?,
            last_commit: LastCommit::open(dir)?,
            summary,
            size_bytes: 0,
            wakes: BTreeSet::new(),
        })
    }

    /// Removes a store that was begun, dropped and never committed to.
    pub fn discard(dir: &Path) -> io::Result<()> {
        engine::await_release(dir);
        if_present(fs::remove_dir_all(dir.join(engine::DIR)))?;
        fs::remove_file(dir.join(last_commit::FILE))
    }

    pub fn open(dir: &Path) -> Result<Self, StoreError> {
        let damaged = |cause: &str| StoreError::damaged(dir, cause);
        let confirmed =
            LastCommit::read(dir)?.ok_or_else(|| damaged(&format!("the file {} is missing", last_commit::FILE)))?;
        let log = engine::log_path(dir);
        if !log.try_exists().at(&log)? {
            return Err(damaged("the file sled/db is missing"));
        }
        let engine = Engine::open(dir)?;
        let summary = engine.get(SUMMARY_KEY)?.and_then(|sealed| Summary::decode(&sealed));
        let summary = summary.ok_or_else(|| damaged("sled has lost the summary of its records"))?;
        if summary.commit < confirmed {
            return Err(damaged(&format!("sled ends at commit {}, but {confirmed} was confirmed", summary.commit)));
        }
        let mut records =
            Self { engine, last_commit: LastCommit::open(dir)?, summary, size_bytes: 0, wakes: BTreeSet::new() };
        if !records.scan()? {
            return Err(damaged("sled has lost records, or their latest versions"));
        }
        // A commit that was never confirmed may have survived, and from now on it can be loaded.
        records.last_commit.write(summary.commit)?;
        Ok(records)
    }

    /// Reads every piece, to fill the wake index. False if they are not the ones that the last commit left.
    fn scan(&mut self) -> Result<bool, StoreError> {
        let (mut found, mut damaged_pieces) = (PieceTotals::default(), 0_u64);
        for entry in self.engine.after(SUMMARY_KEY) {
            let (sled_key, sealed) = entry?;
            found.add(&sealed);
            self.size_bytes += (sled_key.len() + sealed.len()) as u64;
            if let Some(Head { wake_ms: Some(wake_ms), .. }) = Head::decode(&sled_key, &sealed)
                && let Some(key) = key_of_head(&sled_key)
            {
                self.wakes.insert(wake_entry(&key, wake_ms));
            } else if unseal(&sled_key, &sealed).is_none() {
                damaged_pieces += 1;
            }
        }
        let expected = std::mem::replace(&mut self.summary.totals, found);
        if damaged_pieces == 0 {
            return Ok(found == expected);
        }
        // The damage may be in a checksum, and must not keep the other records from being served.
        tracing::error!(damaged_pieces, "some saved records are damaged, and will not load");
        Ok(found.pieces == expected.pieces)
    }

    pub fn placement_key(&self) -> [u8; 16] {
        self.summary.placement_key
    }

    pub fn load(&self, key: &Key) -> Result<Result<Option<Record>, LoadError>, StoreError> {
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

    pub fn due(&self, space: Space, slots: &[u16], from_ms: u64, until_ms: u64) -> Vec<(Key, u64)> {
        let slots: BTreeSet<_> = slots.iter().collect();
        self.wakes
            .range((space, from_ms, 0, Vec::new())..(space, until_ms.max(from_ms), 0, Vec::new()))
            .filter(|(_, _, slot, _)| slots.contains(slot))
            .map(|(_, wake_ms, slot, name)| (Key { slot: *slot, space, name: name.clone() }, *wake_ms))
            .collect()
    }

    pub fn list(&self, space: Space, after: Option<&Key>, limit: usize) -> Result<Vec<Key>, StoreError> {
        let start = after.map_or_else(|| vec![space as u8], |key| head_key(&Key { space, ..key.clone() }));
        let in_space = |key: &Result<Key, _>| key.as_ref().ok().is_none_or(|key| key.space == space);
        self.keys_after(&start).take_while(in_space).take(limit).collect()
    }

    /// The records whose heads follow this sled key, in every space.
    pub fn keys_after(&self, sled_key: &[u8]) -> impl Iterator<Item = Result<Key, StoreError>> {
        self.engine.after(sled_key).map_while(|entry| entry.map(|(sled_key, _)| key_of_head(&sled_key)).transpose())
    }

    /// Makes all the changes durable, or none. Repeating a commit that failed is harmless.
    pub fn commit(&mut self, changes: &Changes) -> Result<(), StoreError> {
        self.stage(changes)?;
        self.last_commit.write(self.summary.commit)
    }

    /// Writes changes without finishing a store that was just begun.
    pub fn stage(&mut self, changes: &Changes) -> Result<(), StoreError> {
        let mut batch = sled::Batch::default();
        for (key, record) in changes {
            self.replace(&mut batch, key, record.iter().flat_map(|record| record.pieces(key)))?;
            self.wakes.extend(record.as_ref().and_then(|record| record.wake_ms).map(|ms| wake_entry(key, ms)));
        }
        self.write(batch)
    }

    /// Writes a record that fails to load.
    pub fn stage_damaged(&mut self, key: &Key) -> Result<(), StoreError> {
        let mut batch = sled::Batch::default();
        self.replace(&mut batch, key, std::iter::once(Vec::new()))?;
        self.write(batch)
    }

    fn write(&mut self, mut batch: sled::Batch) -> Result<(), StoreError> {
        self.summary.commit += 1;
        batch.insert(SUMMARY_KEY, self.summary.encode());
        self.engine.write(batch)
    }

    /// Adds to `batch` what turns the key's present pieces into these.
    fn replace(
        &mut self,
        batch: &mut sled::Batch,
        key: &Key,
        mut pieces: impl Iterator<Item = Vec<u8>>,
    ) -> Result<(), StoreError> {
        for (index, sled_key) in piece_keys(key).enumerate() {
            let old = self.engine.get(&sled_key)?;
            if let Some(old) = &old {
                self.summary.totals.remove(old);
                self.size_bytes = self.size_bytes.saturating_sub((sled_key.len() + old.len()) as u64);
                if index == 0
                    && let Some(Head { wake_ms: Some(wake_ms), .. }) = Head::decode(&sled_key, old)
                {
                    self.wakes.remove(&wake_entry(key, wake_ms));
                }
            }
            match pieces.next() {
                Some(new) => {
                    self.summary.totals.add(&new);
                    self.size_bytes += (sled_key.len() + new.len()) as u64;
                    if old.as_deref() != Some(&new) {
                        batch.insert(sled_key, new);
                    }
                }
                None if old.is_some() => batch.remove(sled_key),
                None => break,
            }
        }
        Ok(())
    }
}

fn wake_entry(key: &Key, wake_ms: u64) -> (Space, u64, u16, Vec<u8>) {
    (key.space, wake_ms, key.slot, key.name.clone())
}
