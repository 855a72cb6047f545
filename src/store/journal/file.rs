//! One file of the journal: numbered entries, each with a checksum, in space that was written beforehand.
//!
//! Overwriting changes nothing that the file system keeps about a file, so a sync has only the entry to write. Each
//! entry is synced before the next is begun, so a crash can tear only the last.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::store::dir::{create_private_file, if_present, sync_data};
use crate::store::error::{At, StoreError};
use crate::store::layout::{seal, split_u64, unseal};
use crate::store::{Written, free_bytes};

const MAGIC: &[u8; 24] = b"tickshard journal\0\0\0\0\0\0\0";
pub(crate) const HEADER_BYTES: usize = 24;
/// Entries begin at multiples of this.
const ALIGNMENT: usize = 8;
const PAGE_BYTES: usize = 4096;
const LEAST_GROWTH_BYTES: usize = 64 << 10;
const MOST_GROWTH_BYTES: usize = 1 << 20;

pub(crate) struct JournalFile {
    path: PathBuf,
    file: File,
    /// The checksums of headers depend on this secret, so that nothing that a player saves can pass for an entry.
    secret: [u8; 16],
    /// Where the next entry goes.
    end: usize,
    /// How much of the file is known to be on disk. It reaches at least a header's length past `end`.
    size_bytes: usize,
}

/// What precedes an entry's body.
struct Header {
    number: u64,
    body_bytes: u64,
    body_checksum: u32,
}

impl JournalFile {
    /// Makes an empty file, in place of any other.
    pub(crate) fn create(path: &Path) -> io::Result<()> {
        let mut file = create_private_file(path)?;
        file.write_all(MAGIC)?;
        file.write_all(&[0; PAGE_BYTES - MAGIC.len()])?;
        sync_data(&file)
    }

    /// Also gives all of the file's bytes. `None` if it is missing, or is no file of a journal.
    pub(crate) fn open(path: PathBuf, secret: [u8; 16]) -> Result<Option<(Self, Vec<u8>)>, StoreError> {
        let opened = if_present(File::options().read(true).write(true).open(&path)).at(&path)?;
        let (Some(mut file), mut bytes) = (opened, Vec::new()) else { return Ok(None) };
        file.read_to_end(&mut bytes).at(&path)?;
        let file = Self { path, file, secret, end: MAGIC.len(), size_bytes: bytes.len() };
        Ok(bytes.starts_with(MAGIC).then_some((file, bytes)))
    }

    /// The bytes that entries take.
    pub(crate) fn used_bytes(&self) -> usize {
        self.end - MAGIC.len()
    }

    /// Moves past the next entry in the file's `bytes` and gives its body, if it is whole and has this number.
    pub(crate) fn read<'a>(&mut self, bytes: &'a [u8], number: u64) -> Option<&'a [u8]> {
        let header = self.header(bytes, self.end).filter(|header| header.number == number)?;
        let body = bytes[self.end + HEADER_BYTES..].get(..header.body_bytes.try_into().ok()?)?;
        (crc32fast::hash(body) == header.body_checksum).then(|| {
            self.end += (HEADER_BYTES + body.len()).next_multiple_of(ALIGNMENT);
            body
        })
    }

    /// Whether what follows the entries that were read can come from a crash while entry `number` was written. The
    /// file grows before an entry needs it to, so a crash never leaves one that reaches past its end.
    pub(crate) fn ends_before(&self, bytes: &[u8], number: u64) -> bool {
        let Some(space) = bytes.len().checked_sub(self.end + HEADER_BYTES) else { return false };
        let torn = self.header(bytes, self.end).filter(|header| header.number == number);
        // Looking at the number first spares a checksum at nearly every offset.
        let is_later = |at: usize| {
            let stated = bytes.get(at + 4..).and_then(split_u64).map_or(0, |(stated, _)| stated);
            stated > number && stated - number <= u32::MAX.into() && self.header(bytes, at).is_some()
        };
        torn.is_none_or(|torn| torn.body_bytes <= space as u64)
            && !(self.end..bytes.len()).step_by(ALIGNMENT).any(is_later)
    }

    fn header(&self, bytes: &[u8], at: usize) -> Option<Header> {
        let (number, rest) = split_u64(unseal(&self.secret, bytes.get(at..at + HEADER_BYTES)?)?)?;
        let (body_bytes, rest) = split_u64(rest)?;
        Some(Header { number, body_bytes, body_checksum: u32::from_be_bytes(rest.try_into().ok()?) })
    }

    /// Writes the file's `bytes` again from the last entry on, which took `last_entry_bytes`. The process before may
    /// have been killed ahead of its sync, or the sync failed: Linux then keeps pages in its cache that no disk has.
    ///
    /// This also erases the header of a torn entry, which would look like damage once the file has shrunk.
    pub(crate) fn write_end_again(&self, bytes: &[u8], last_entry_bytes: usize) -> Result<(), StoreError> {
        let start = self.end - last_entry_bytes;
        self.write(&[&bytes[start..self.end], &[0; HEADER_BYTES][..]].concat(), start)
    }

    /// Call it before appending an entry of this size. If it fails, no part of the entry is in the file.
    pub(crate) fn make_space(&mut self, entry_bytes: usize, written: &mut Written) -> Result<(), StoreError> {
        let needed_bytes = self.end + entry_bytes.next_multiple_of(ALIGNMENT) + HEADER_BYTES;
        if needed_bytes <= self.size_bytes {
            return Ok(());
        }
        // Half of the growth is of no use, and may be all the space that the disk had.
        self.grow(needed_bytes, written).inspect_err(|_| _ = self.file.set_len(self.size_bytes as u64)).at(&self.path)
    }

    /// Makes an entry durable. `entry` is [`HEADER_BYTES`] of anything, then the body. If it fails, it may be repeated,
    /// also with another body.
    pub(crate) fn append(&mut self, number: u64, entry: &mut Vec<u8>, written: &mut Written) -> Result<(), StoreError> {
        let (header, body) = entry.split_at_mut(HEADER_BYTES);
        let (body_bytes, checksum) = ((body.len() as u64).to_be_bytes(), crc32fast::hash(body).to_be_bytes());
        header.copy_from_slice(&seal(&self.secret, &[&number.to_be_bytes(), &body_bytes, &checksum]));
        entry.resize(entry.len().next_multiple_of(ALIGNMENT), 0);
        self.write(entry, self.end)?;
        written.count_sync(entry.len());
        self.end += entry.len();
        Ok(())
    }

    fn write(&self, bytes: &[u8], at: usize) -> Result<(), StoreError> {
        self.file.write_all_at(bytes, at as u64).and_then(|()| sync_data(&self.file)).at(&self.path)
    }

    /// Grows the file to `needed_bytes`, and further if the disk has plenty of space.
    fn grow(&mut self, needed_bytes: usize, written: &mut Written) -> io::Result<()> {
        let spare_bytes = usize::try_from(free_bytes(&self.path) / 16).unwrap_or(usize::MAX);
        let wanted_bytes = needed_bytes + self.size_bytes.clamp(LEAST_GROWTH_BYTES, MOST_GROWTH_BYTES).min(spare_bytes);
        let mut size_bytes = self.size_bytes;
        // One large write would be cached as one large page, all of which each small entry then makes dirty.
        while size_bytes < wanted_bytes {
            match self.file.write_all_at(&[0; PAGE_BYTES], size_bytes as u64) {
                Ok(()) => size_bytes += PAGE_BYTES,
                Err(error) if size_bytes < needed_bytes => return Err(error),
                Err(_) => break,
            }
        }
        sync_data(&self.file)?;
        written.count_sync(size_bytes - self.size_bytes);
        self.size_bytes = size_bytes;
        Ok(())
    }

    /// Lets new entries overwrite those that are there.
    pub(crate) fn rewind(&mut self) {
        self.end = MAGIC.len();
    }

    /// Gives back the space past `size_bytes` that no entry uses.
    pub(crate) fn shrink(&mut self, size_bytes: usize) -> Result<(), StoreError> {
        let size_bytes = size_bytes.max(self.end + HEADER_BYTES).next_multiple_of(PAGE_BYTES);
        if self.size_bytes > size_bytes + 2 * MOST_GROWTH_BYTES {
            self.size_bytes = size_bytes;
            self.file.set_len(size_bytes as u64).at(&self.path)?;
        }
        Ok(())
    }
}
