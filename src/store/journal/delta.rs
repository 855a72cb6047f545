//! The difference between two versions of a value. It is part of the stored format: see `docs/storage.md`.
//!
//! Most saves change a few bytes in place, so the encoder compares the versions side by side, at the speed of memory.
//! It indexes the old version only once that stops finding long matches, as it does after an insertion.

use rmp::decode::read_int;
use rmp::encode::write_sint;

/// A shorter match would cost about as much to describe as to repeat.
const SHORT_MATCH: usize = 8;
/// The index has the blocks of this length that begin at each multiple of the stride in the old version.
const BLOCK_BYTES: usize = 32;
const INDEX_STRIDE: usize = 16;
/// In a list of similar items, comparing one item with another finds many matches too, but seldom one this long.
const LONG_MATCH: usize = 256;
/// The index is asked after this many bytes without a long match, or after one stride without any match.
const LOOK_UP_INTERVAL: usize = 1024;
/// A value that is no larger than this, and has kept its length, is only compared side by side. That is the usual save
/// of a simulation, where the index would be most of the work and find nothing.
const SMALL_BYTES: usize = 4096;

/// Appends to `out` what [`apply`] needs to make `new` from `old`.
pub(crate) fn encode(old: &[u8], new: &[u8], out: &mut Vec<u8>) {
    let mut search = Search { old, new, index: Vec::new(), next_look_up: LOOK_UP_INTERVAL };
    let (mut new_at, mut old_at) = (0, 0);
    put_length(out, new.len());
    while new_at < new.len() {
        let found = search.next_match(new_at, old_at);
        let literal = &new[new_at..found.as_ref().map_or(new.len(), |found| found.new_at)];
        put_length(out, literal.len());
        out.extend_from_slice(literal);
        let Some(found) = found else { break };
        put_length(out, found.length);
        put_integer(out, found.old_at as i64 - (old_at + literal.len()) as i64);
        (new_at, old_at) = (found.new_at + found.length, found.old_at + found.length);
    }
}

/// Reads one difference from the front of `input`, and makes the new version. `None` if it does not fit `old`.
pub(crate) fn apply(old: &[u8], input: &mut &[u8]) -> Option<Vec<u8>> {
    let size_bytes: usize = read_int(input).ok()?;
    let (mut new, mut old_at) = (Vec::new(), 0);
    new.try_reserve_exact(size_bytes).ok()?;
    while new.len() < size_bytes {
        let literal = take_bytes(input)?;
        new.extend_from_slice(literal);
        if new.len() < size_bytes {
            let (length, shift): (usize, isize) = (read_int(input).ok()?, read_int(input).ok()?);
            let start = (old_at + literal.len()).checked_add_signed(shift)?;
            new.extend_from_slice(old.get(start..)?.get(..length)?);
            old_at = start + length;
        }
    }
    (new.len() == size_bytes).then_some(new)
}

pub(crate) fn put_length(out: &mut Vec<u8>, length: usize) {
    put_integer(out, length as i64);
}

fn put_integer(out: &mut Vec<u8>, number: i64) {
    // Nearly every number is a small one, which MessagePack writes as itself.
    if (0..0x80).contains(&number) {
        out.push(number as u8);
    } else {
        write_sint(out, number).expect("a vector takes any write");
    }
}

/// Reads a length from the front of `input`, and then that many bytes.
pub(crate) fn take_bytes<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length: usize = read_int(input).ok()?;
    input.split_off(..length)
}

/// Bytes that both versions have.
struct Match {
    new_at: usize,
    old_at: usize,
    length: usize,
}

struct Search<'a> {
    old: &'a [u8],
    new: &'a [u8],
    /// Offsets in `old`, by the hash of the block there. Empty until it is first needed.
    index: Vec<u32>,
    /// The offset in `new` at which the index is asked, even if short matches are being found.
    next_look_up: usize,
}

impl Search<'_> {
    /// The first match from `new_from` on. The match before it ended there, and at `old_from`.
    fn next_match(&mut self, new_from: usize, old_from: usize) -> Option<Match> {
        let (mut new_at, mut look_up_at) = (new_from, new_from + INDEX_STRIDE);
        let may_have_moved = self.new.len() != self.old.len() || self.new.len() > SMALL_BYTES;
        while new_at < self.new.len() && !self.old.is_empty() {
            let passed = new_at - new_from;
            let is_in_place = self.agree::<SHORT_MATCH>(new_at, old_from + passed);
            let mut best = is_in_place.then(|| self.extend(new_from, new_at, old_from + passed));
            if may_have_moved && new_at >= look_up_at.min(self.next_look_up) {
                for new_at in new_at..new_at + INDEX_STRIDE {
                    let moved = self.look_up(new_at).map(|old_at| self.extend(new_from, new_at, old_at));
                    best = moved.into_iter().chain(best).max_by_key(|found| found.length);
                }
                look_up_at = new_at + passed.max(INDEX_STRIDE);
                self.next_look_up = new_at + LOOK_UP_INTERVAL;
            }
            if let Some(found) = best {
                if found.length >= LONG_MATCH {
                    self.next_look_up = found.new_at + found.length + LOOK_UP_INTERVAL;
                }
                return Some(found);
            }
            // Steps grow, so that wholly new bytes cost little.
            new_at += (1 + passed / 32).min(64);
        }
        None
    }

    /// The whole match around these offsets, as far back as `new_from`.
    fn extend(&self, new_from: usize, new_at: usize, old_at: usize) -> Match {
        let earlier = self.new[new_from..new_at].iter().rev().zip(self.old[..old_at].iter().rev());
        let before = earlier.take_while(|(new, old)| new == old).count();
        let after = common_prefix(&self.new[new_at..], &self.old[old_at..]);
        Match { new_at: new_at - before, old_at: old_at - before, length: before + after }
    }

    fn agree<const LENGTH: usize>(&self, new_at: usize, old_at: usize) -> bool {
        block::<LENGTH>(self.new, new_at).is_some_and(|new| Some(new) == block(self.old, old_at))
    }

    /// Where the old version has the block that is at `new_at` in the new one.
    fn look_up(&mut self, new_at: usize) -> Option<usize> {
        let wanted = block(self.new, new_at)?;
        if self.index.is_empty() {
            self.index = vec![0; (2 * self.old.len() / INDEX_STRIDE).next_power_of_two()];
            // Of equal blocks the first stays, as the longest match begins there.
            for old_at in (0..self.old.len()).step_by(INDEX_STRIDE).rev() {
                let Some(block) = block(self.old, old_at) else { continue };
                let bucket = self.bucket(block);
                self.index[bucket] = old_at as u32;
            }
        }
        Some(self.index[self.bucket(wanted)] as usize).filter(|&old_at| self.agree::<BLOCK_BYTES>(new_at, old_at))
    }

    fn bucket(&self, block: &[u8; BLOCK_BYTES]) -> usize {
        let mix = |hash: u64, word: &[u8; 8]| {
            (hash.rotate_left(29) ^ u64::from_le_bytes(*word)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        (block.as_chunks().0.iter().fold(0, mix) >> 32) as usize & (self.index.len() - 1)
    }
}

fn block<const LENGTH: usize>(bytes: &[u8], at: usize) -> Option<&[u8; LENGTH]> {
    bytes.get(at..)?.first_chunk()
}

fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let mut length = 0;
    for (a, b) in a.as_chunks().0.iter().zip(b.as_chunks().0) {
        match u128::from_le_bytes(*a) ^ u128::from_le_bytes(*b) {
            0 => length += size_of::<u128>(),
            difference => return length + difference.trailing_zeros() as usize / 8,
        }
    }
    length + a[length..].iter().zip(&b[length..]).take_while(|(a, b)| a == b).count()
}
