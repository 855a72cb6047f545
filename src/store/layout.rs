//! How records map to sled's entries. Every later release must read this: see `docs/storage.md`.
//!
//! A record is a head and, if it is large, further pieces. Sled keeps about 16 entries in a page, rewrites pages
//! whole, and puts a page over 128 KB in a blob file that it never syncs. Small pieces keep it from making any, and
//! keep one large record from slowing its neighbours.

use super::{Key, Space};

/// The version of the data directory.
pub const FORMAT: u32 = 2;
/// How much of a record's value one piece holds.
pub const PIECE_BYTES: usize = 4000;
/// The sled key of the [`Summary`], which sorts before all others.
pub const SUMMARY_KEY: &[u8] = &[0];
/// Set in the first byte of the key of every piece but the head.
const LATER_PIECE: u8 = 0x80;

/// What is stored under one key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// The bytes that were saved.
    pub value: Vec<u8>,
    /// When its room must be loaded, even if nobody asks for it.
    pub wake_ms: Option<u64>,
}

impl Record {
    /// The sled values of this record, in the order of [`piece_keys`].
    pub fn pieces(&self, key: &Key) -> impl Iterator<Item = Vec<u8>> {
        let (first, rest) = self.value.split_at(self.value.len().min(PIECE_BYTES));
        let size_bytes = (self.value.len() as u64).to_be_bytes();
        let head = seal(&head_key(key), &[&size_bytes, &wake_bytes(self.wake_ms), first]);
        let later = rest.chunks(PIECE_BYTES).zip(piece_keys(key).skip(1)).map(|(bytes, key)| seal(&key, &[bytes]));
        std::iter::once(head).chain(later)
    }
}

/// A record's first piece.
pub struct Head<'a> {
    /// The length of the whole value.
    pub size_bytes: u64,
    /// As in [`Record`].
    pub wake_ms: Option<u64>,
    /// The value's first bytes.
    pub bytes: &'a [u8],
}

impl<'a> Head<'a> {
    /// `None` if the piece is damaged.
    pub fn decode(sled_key: &[u8], sealed: &'a [u8]) -> Option<Self> {
        let (size_bytes, rest) = split_u64(unseal(sled_key, sealed)?)?;
        let (wake_ms, bytes) = split_wake(rest)?;
        Some(Self { size_bytes, wake_ms, bytes })
    }
}

/// The sled key of a record's first piece.
pub fn head_key(key: &Key) -> Vec<u8> {
    [&[key.space as u8][..], &key.slot.to_be_bytes(), &key.name].concat()
}

/// The head's key, then those of pieces 1, 2 and so on.
pub fn piece_keys(key: &Key) -> impl Iterator<Item = Vec<u8>> {
    (0..=u32::MAX).map(|index| {
        let mut sled_key = head_key(key);
        if index > 0 {
            sled_key[0] |= LATER_PIECE;
            sled_key.extend(index.to_be_bytes());
        }
        sled_key
    })
}

/// The record whose head has this key, if it is a head's.
pub fn key_of_head(sled_key: &[u8]) -> Option<Key> {
    let (&[space, slot_high, slot_low], name) = sled_key.split_first_chunk()?;
    let space = Space::ALL.into_iter().find(|known| *known as u8 == space)?;
    Some(Key { slot: u16::from_be_bytes([slot_high, slot_low]), space, name: name.into() })
}

/// Rewritten by every commit, so that opening can tell whether sled still holds all that it was given.
#[derive(Clone, Copy)]
pub struct Summary {
    /// The key of the hash that places rooms.
    pub placement_key: [u8; 16],
    /// The number of the commit that wrote it.
    pub commit: u64,
    /// What all other entries add up to.
    pub totals: PieceTotals,
}

impl Summary {
    /// The sled value.
    pub fn encode(&self) -> Vec<u8> {
        let numbers = [self.commit, self.totals.pieces, self.totals.checksums].map(u64::to_be_bytes);
        seal(SUMMARY_KEY, &[&self.placement_key, numbers.as_flattened()])
    }

    /// `None` if the summary is damaged.
    pub fn decode(sealed: &[u8]) -> Option<Self> {
        let (&placement_key, rest) = unseal(SUMMARY_KEY, sealed)?.split_first_chunk()?;
        let (commit, rest) = split_u64(rest)?;
        let (pieces, rest) = split_u64(rest)?;
        let (checksums, _) = split_u64(rest)?;
        Some(Self { placement_key, commit, totals: PieceTotals { pieces, checksums } })
    }
}

/// How many pieces there are, and the sum of their checksums, which tells an old version of one from the latest.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct PieceTotals {
    /// The number of pieces.
    pub pieces: u64,
    /// The wrapping sum of their checksums.
    pub checksums: u64,
}

impl PieceTotals {
    /// Counts a piece that is written.
    pub fn add(&mut self, sealed: &[u8]) {
        self.pieces = self.pieces.wrapping_add(1);
        self.checksums = self.checksums.wrapping_add(stated_checksum(sealed));
    }

    /// Stops counting a piece that is replaced or deleted.
    pub fn remove(&mut self, sealed: &[u8]) {
        self.pieces = self.pieces.wrapping_sub(1);
        self.checksums = self.checksums.wrapping_sub(stated_checksum(sealed));
    }
}

fn stated_checksum(sealed: &[u8]) -> u64 {
    sealed.first_chunk().map_or(0, |&checksum| u32::from_be_bytes(checksum).into())
}

/// A checksum of the key and the parts, then the parts.
pub fn seal(key: &[u8], parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [&checksum(key, &body)[..], &body].concat()
}

/// What [`seal`] was given, or `None` if the checksum does not match.
pub fn unseal<'a>(key: &[u8], sealed: &'a [u8]) -> Option<&'a [u8]> {
    let (stated, body) = sealed.split_first_chunk()?;
    (*stated == checksum(key, body)).then_some(body)
}

fn checksum(key: &[u8], body: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(key);
    hasher.update(body);
    hasher.finalize().to_be_bytes()
}

/// Encodes a wake time in nine bytes.
pub fn wake_bytes(wake_ms: Option<u64>) -> Vec<u8> {
    [&[wake_ms.is_some().into()][..], &wake_ms.unwrap_or(0).to_be_bytes()].concat()
}

/// Decodes a wake time, and gives the bytes after it.
pub fn split_wake(bytes: &[u8]) -> Option<(Option<u64>, &[u8])> {
    let (&wakes, rest) = bytes.split_first()?;
    split_u64(rest).map(|(wake_ms, rest)| ((wakes != 0).then_some(wake_ms), rest))
}

/// Decodes a big-endian number, and gives the bytes after it.
pub fn split_u64(bytes: &[u8]) -> Option<(u64, &[u8])> {
    bytes.split_first_chunk().map(|(&number, rest)| (u64::from_be_bytes(number), rest))
}
