//! The journal makes a group of changes durable with one write and one sync, of about the bytes that changed.
//!
//! It has two files. Entries go to the current one until it is large, and then the files [switch](Journal::switch).
//! The records of the previous file are copied to sled, after which it is [released](Journal::release_previous) for
//! the next switch. A record's first version in a file is whole, so reading a file needs neither sled nor the other.

pub(crate) mod delta;
mod file;
mod versions;

use std::io;
use std::path::Path;

use self::file::{HEADER_BYTES, JournalFile};
use self::versions::Versions;
use super::error::StoreError;
use super::layout::Record;
use super::{Changes, Key, Written};

pub(crate) const FILES: [&str; 2] = ["journal-a", "journal-b"];
/// The buffer of entries keeps this much memory after a larger one.
const BUFFER_BYTES: usize = 256 << 10;

/// The entries that a store needs beside sled.
#[derive(Clone, Copy)]
pub(crate) struct Entries {
    /// The number of the first entry.
    pub first: u64,
    /// The number after the last entry.
    pub next: u64,
}

pub(crate) struct Journal {
    current: Part,
    previous: Part,
    /// The number of the current file's first entry, and of its next.
    entries: Entries,
    /// Whether a start would still need the previous file.
    needs_previous: bool,
    /// Whether the last append failed. Its entry may be in the current file, so its number must not go to the other.
    has_failed_append: bool,
    buffer: Vec<u8>,
}

/// A file, and those of its records that neither sled nor a later file has.
struct Part {
    file: JournalFile,
    versions: Versions,
}

impl Journal {
    /// Makes the files of an empty journal. The caller syncs the directory.
    pub(crate) fn create(dir: &Path) -> io::Result<Entries> {
        FILES.iter().try_for_each(|name| JournalFile::create(&dir.join(name)))?;
        Ok(Entries { first: 1, next: 1 })
    }

    /// Reads the `known` entries and all that follow them. Only the last of those may be torn.
    pub(crate) fn open(dir: &Path, secret: [u8; 16], known: Entries) -> Result<Self, StoreError> {
        let open = |name: &str| {
            let unreadable = || StoreError::damaged(dir, format!("the file {name} is missing or unreadable"));
            let (file, bytes) = JournalFile::open(dir.join(name), secret)?.ok_or_else(unreadable)?;
            Ok::<_, StoreError>((Part { file, versions: Versions::default() }, bytes))
        };
        let damaged = |number| StoreError::damaged(dir, format!("the journal has lost its entry {number}"));
        let mut parts = [open(FILES[0])?, open(FILES[1])?];
        let (mut entries, mut current, mut last_entry_bytes) = (Entries { next: known.first, ..known }, 0, 0);
        // Either file may have the earlier entries.
        for index in [0, 1, 0] {
            let ((part, bytes), first) = (&mut parts[index], entries.next);
            let mut start = part.file.used_bytes();
            while let Some(body) = part.file.read(bytes, entries.next) {
                part.versions.apply(body).ok_or_else(|| damaged(entries.next))?;
                last_entry_bytes = part.file.used_bytes() - start;
                (start, current, entries) = (part.file.used_bytes(), index, Entries { first, next: entries.next + 1 });
            }
        }
        if entries.next < known.next || !parts.iter().all(|(part, bytes)| part.file.ends_before(bytes, entries.next)) {
            return Err(damaged(entries.next));
        }
        parts.swap(0, current);
        let [(current, bytes), (mut previous, previous_bytes)] = parts;
        current.file.write_end_again(&bytes, last_entry_bytes)?;
        previous.file.write_end_again(&previous_bytes, 0)?;
        current.versions.records().keys().for_each(|key| previous.versions.remove(key));
        Ok(Self {
            current,
            previous,
            entries,
            needs_previous: entries.first > known.first,
            has_failed_append: false,
            buffer: Vec::new(),
        })
    }

    /// The records that are newer here than in sled. No key is in both maps.
    pub(crate) fn records(&self) -> [&Changes; 2] {
        [self.current.versions.records(), self.previous.versions.records()]
    }

    /// The key's last change, unless sled has that.
    pub(crate) fn get(&self, key: &Key) -> Option<&Option<Record>> {
        self.records().into_iter().find_map(|records| records.get(key))
    }

    /// Makes the changes durable. It may be repeated if it fails. Otherwise, [`remember`](Self::remember) them next.
    pub(crate) fn append(&mut self, changes: &Changes, written: &mut Written) -> Result<(), StoreError> {
        self.buffer.clear();
        self.buffer.shrink_to(BUFFER_BYTES);
        self.buffer.resize(HEADER_BYTES, 0);
        self.current.versions.encode(changes, &mut self.buffer);
        self.current.file.make_space(self.buffer.len(), written)?;
        let appended = self.current.file.append(self.entries.next, &mut self.buffer, written);
        self.has_failed_append = appended.is_err();
        appended?;
        self.entries.next += 1;
        Ok(())
    }

    /// Keeps the changes that were just appended, to read them and to compare the next ones with.
    pub(crate) fn remember(&mut self, changes: Changes) {
        for (key, record) in changes {
            // The current file has this record whole, so sled can do without the previous file's version.
            self.previous.versions.remove(&key);
            self.current.versions.insert(key, record);
        }
    }

    /// The bytes of the current file's entries.
    pub(crate) fn used_bytes(&self) -> usize {
        self.current.file.used_bytes()
    }

    /// The memory that the current file's records take.
    pub(crate) fn memory_bytes(&self) -> usize {
        self.current.versions.memory_bytes()
    }

    /// Makes the current file the previous one, unless that is still needed or an append has to be repeated.
    pub(crate) fn switch(&mut self) {
        if !self.needs_previous && !self.has_failed_append && self.used_bytes() > 0 {
            std::mem::swap(&mut self.current, &mut self.previous);
            (self.entries.first, self.needs_previous) = (self.entries.next, true);
        }
    }

    /// What sled must get before the previous file can be released. `None` once it is released.
    pub(crate) fn previous_records(&self) -> Option<&Changes> {
        self.needs_previous.then(|| self.previous.versions.records())
    }

    /// Forgets a record of the previous file, which sled now has.
    pub(crate) fn forget_previous(&mut self, key: &Key) {
        self.previous.versions.remove(key);
    }

    /// The entries of the current file.
    pub(crate) fn current_entries(&self) -> Entries {
        self.entries
    }

    /// Lets the previous file be overwritten. Call it once it is on disk that only the current entries are needed.
    pub(crate) fn release_previous(&mut self) {
        self.previous.file.rewind();
        self.needs_previous = false;
    }

    /// Gives back each file's unused space past `size_bytes`.
    pub(crate) fn shrink(&mut self, size_bytes: usize) -> Result<(), StoreError> {
        self.current.file.shrink(size_bytes)?;
        self.previous.file.shrink(size_bytes)
    }
}
