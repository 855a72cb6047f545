//! The backup format, which depends on nothing but `docs/storage.md`.

use std::io::{self, BufReader, BufWriter, Read, Write};

use sha2::{Digest, Sha256};

use super::Key;
use super::error::StoreError;
use super::layout::{Record, head_key, key_of_head, seal, split_u64, split_wake, unseal, wake_bytes};

const MAGIC: &[u8; 16] = b"tickshard backup";
const FORMAT: u32 = 1;

const START: u8 = b'S';
const RECORD: u8 = b'R';
const DAMAGED: u8 = b'D';
const END: u8 = b'E';

/// What a backup holds besides records.
pub struct BackupKeys {
    /// The key of the hash that places rooms.
    pub placement_key: [u8; 16],
    /// The secret that signs tokens, if the data directory had one.
    pub token_secret: Option<String>,
}

/// Encodes one record for a backup. `None` is a damaged record, which must not come back as an absent one.
pub fn record_frame(key: &Key, record: Option<&Record>) -> Vec<u8> {
    let key = head_key(key);
    let Some(record) = record else { return frame(DAMAGED, &[&key]) };
    frame(RECORD, &[&(key.len() as u64).to_be_bytes(), &key, &wake_bytes(record.wake_ms), &record.value])
}

fn frame(kind: u8, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [seal(&[], &[&[kind], &(body.len() as u64).to_be_bytes()]), body].concat()
}

/// Writes a backup. It takes the frames of records through [`Write`].
pub struct ArchiveWriter<W: Write> {
    out: BufWriter<W>,
    digest: Sha256,
}

impl<W: Write> ArchiveWriter<W> {
    /// Writes the beginning of a backup.
    pub fn start(out: W, keys: &BackupKeys) -> io::Result<Self> {
        let secret = keys.token_secret.as_deref().unwrap_or("");
        let mut writer = Self { out: BufWriter::new(out), digest: Sha256::new() };
        writer.write_all(MAGIC)?;
        writer.write_all(&frame(START, &[&FORMAT.to_be_bytes(), &keys.placement_key, secret.as_bytes()]))?;
        Ok(writer)
    }

    /// Writes the end, and the digest of the whole.
    pub fn finish(mut self) -> io::Result<()> {
        self.write_all(&frame(END, &[]))?;
        self.out.write_all(&self.digest.finalize())?;
        self.out.flush()
    }
}

impl<W: Write> Write for ArchiveWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.digest.update(bytes);
        self.out.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Reads a backup. Nothing that this returns can be trusted until it has returned the end.
pub struct ArchiveReader<R> {
    input: BufReader<R>,
    digest: Sha256,
}

const CUT_SHORT: StoreError = StoreError::BadBackup("it is cut short");
const CORRUPT: StoreError = StoreError::BadBackup("it is damaged");

impl<R: Read> ArchiveReader<R> {
    /// Reads the beginning of a backup.
    pub fn start(input: R) -> Result<(Self, BackupKeys), StoreError> {
        let mut reader = Self { input: BufReader::new(input), digest: Sha256::new() };
        if reader.up_to(MAGIC.len() as u64)? != MAGIC {
            return Err(StoreError::BadBackup("it does not begin like a tickshard backup (is it compressed?)"));
        }
        let (START, body) = reader.frame()? else { return Err(CORRUPT) };
        let (&format, rest) = body.split_first_chunk().ok_or(CORRUPT)?;
        if u32::from_be_bytes(format) != FORMAT {
            return Err(StoreError::LaterFormat { found: u32::from_be_bytes(format) });
        }
        let (&placement_key, secret) = rest.split_first_chunk().ok_or(CORRUPT)?;
        let secret = str::from_utf8(secret).map_err(|_| CORRUPT)?;
        Ok((reader, BackupKeys { placement_key, token_secret: (!secret.is_empty()).then(|| secret.into()) }))
    }

    /// The next record, as [`record_frame`] took it, or `None` at the end of an intact backup.
    pub fn next_record(&mut self) -> Result<Option<(Key, Option<Record>)>, StoreError> {
        match self.frame()? {
            (RECORD, body) => decode_record(&body).map(|(key, record)| Some((key, Some(record)))).ok_or(CORRUPT),
            (DAMAGED, key) => Ok(Some((key_of_head(&key).ok_or(CORRUPT)?, None))),
            (END, _) => {
                let digest = self.digest.clone().finalize();
                let is_intact = self.exactly(32)? == digest[..] && self.up_to(1)?.is_empty();
                if is_intact { Ok(None) } else { Err(CORRUPT) }
            }
            _ => Err(CORRUPT),
        }
    }

    /// A frame's head has its own checksum, so that a damaged length cannot pull the whole input into memory.
    fn frame(&mut self) -> Result<(u8, Vec<u8>), StoreError> {
        let head = self.exactly(13)?;
        let (&kind, size_bytes) = unseal(&[], &head).and_then(<[u8]>::split_first).ok_or(CORRUPT)?;
        Ok((kind, self.exactly(split_u64(size_bytes).ok_or(CORRUPT)?.0)?))
    }

    fn exactly(&mut self, size_bytes: u64) -> Result<Vec<u8>, StoreError> {
        Some(self.up_to(size_bytes)?).filter(|bytes| bytes.len() as u64 == size_bytes).ok_or(CUT_SHORT)
    }

    fn up_to(&mut self, size_bytes: u64) -> Result<Vec<u8>, StoreError> {
        let mut bytes = Vec::new();
        (&mut self.input).take(size_bytes).read_to_end(&mut bytes).map_err(StoreError::BackupIo)?;
        self.digest.update(&bytes);
        Ok(bytes)
    }
}

fn decode_record(body: &[u8]) -> Option<(Key, Record)> {
    let (key_bytes, rest) = split_u64(body)?;
    let (key, rest) = rest.split_at_checked(key_bytes.try_into().ok()?)?;
    let (wake_ms, value) = split_wake(rest)?;
    Some((key_of_head(key)?, Record { value: value.into(), wake_ms }))
}
