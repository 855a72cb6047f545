//! Backing up a running store, and restoring one.

use std::fs;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::sync::atomic::Ordering;
use std::sync::mpsc;

use super::archive::{ArchiveReader, ArchiveWriter, BackupKeys};
use super::dir::{DataDir, create_private_file};
use super::error::{At, StoreError};
use super::queue::Job;
use super::records::Records;
use super::snapshot::SnapshotStep;
use super::{Changes, Space, Store, secret};

/// How much a restore hands to sled at a time.
const BATCH_RECORDS: usize = 4096;
const BATCH_BYTES: usize = 4 << 20;

impl Store {
    /// Streams the store as it is at one moment, with its placement key and token secret. This blocks its caller, but
    /// commits go on however slow `out` is. One backup runs at a time.
    pub(crate) fn backup(&self, out: impl Write) -> Result<(), StoreError> {
        let _guard = BackupGuard::take(self)?;
        let dir = self.0.dir.as_ref().ok_or(StoreError::Remote)?;
        let keys = BackupKeys { placement_key: self.placement_key(), token_secret: secret::read(dir)? };
        let path = dir.join("backup.tmp");
        let mut old_versions = create_private_file(&path).at(&path)?;
        fs::remove_file(&path).at(&path)?;
        self.post(Job::Snapshot(SnapshotStep::Begin(old_versions.try_clone().at(&path)?)));

        let mut archive = ArchiveWriter::start(out, &keys).map_err(StoreError::BackupIo)?;
        while let Some(frames) = self.next_page()? {
            archive.write_all(&frames).map_err(StoreError::BackupIo)?;
        }
        old_versions.rewind().at(&path)?;
        io::copy(&mut old_versions, &mut archive).and_then(|_| archive.finish()).map_err(StoreError::BackupIo)
    }

    fn next_page(&self) -> Result<Option<Vec<u8>>, StoreError> {
        let (sender, page) = mpsc::channel();
        self.ask(Job::Snapshot(SnapshotStep::Page(sender)), &page)?
    }
}

/// Ends the snapshot however the backup ends.
struct BackupGuard<'a>(&'a Store);

impl<'a> BackupGuard<'a> {
    fn take(store: &'a Store) -> Result<Self, StoreError> {
        if store.0.backing_up.swap(true, Ordering::SeqCst) { Err(StoreError::BackupRunning) } else { Ok(Self(store)) }
    }
}

impl Drop for BackupGuard<'_> {
    fn drop(&mut self) {
        self.0.post(Job::Snapshot(SnapshotStep::End));
        self.0.0.backing_up.store(false, Ordering::SeqCst);
    }
}

/// How many records a backup has.
#[derive(Default)]
pub(crate) struct Contents {
    /// Authoritative rooms.
    pub rooms: u64,
    /// Relay rooms.
    pub lobbies: u64,
    /// Records of any kind that were already damaged in the store.
    pub damaged: u64,
}

/// Reads a backup to its end, and fails unless it is whole.
pub(crate) fn verify(input: impl Read) -> Result<Contents, StoreError> {
    let (mut archive, _) = ArchiveReader::start(input)?;
    let mut contents = Contents::default();
    while let Some((key, record)) = archive.next_record()? {
        contents.rooms += u64::from(key.space == Space::Room);
        contents.lobbies += u64::from(key.space == Space::Lobby);
        contents.damaged += u64::from(record.is_none());
    }
    Ok(contents)
}

/// Makes a store in `dir` from a backup. Refuses a directory that holds a store or another token secret. If it fails,
/// it leaves the directory as empty as it found it.
pub(crate) fn restore(dir: &Path, input: impl Read) -> Result<(), StoreError> {
    let (mut archive, keys) = ArchiveReader::start(input)?;
    let _lock = DataDir::lock(dir)?;
    let old_secret = secret::read(dir)?;
    let has_other_secret = old_secret.is_some() && keys.token_secret.is_some() && old_secret != keys.token_secret;
    if Records::exist_in(dir)? || has_other_secret {
        return Err(StoreError::NotEmpty { dir: dir.into() });
    }
    let restored = fill(dir, &mut archive, &keys);
    if restored.is_err() {
        // The first error is the one to report, and an unfinished store counts as none.
        let _ = Records::discard(dir);
        if old_secret.is_none() {
            let _ = fs::remove_file(dir.join(secret::FILE));
        }
    }
    restored
}

fn fill(dir: &Path, archive: &mut ArchiveReader<impl Read>, keys: &BackupKeys) -> Result<(), StoreError> {
    let mut records = Records::begin(dir, keys.placement_key)?;
    let (mut batch, mut batch_bytes) = (Changes::new(), 0);
    while let Some((key, record)) = archive.next_record()? {
        let Some(record) = record else {
            records.write_damaged(&key)?;
            continue;
        };
        batch_bytes += record.value.len();
        batch.insert(key, Some(record));
        if batch.len() >= BATCH_RECORDS || batch_bytes >= BATCH_BYTES {
            records.write(&std::mem::take(&mut batch))?;
            batch_bytes = 0;
        }
    }
    if let Some(token_secret) = &keys.token_secret {
        secret::write(dir, token_secret)?;
    }
    records.write(&batch)?;
    records.finish().map(drop)
}
