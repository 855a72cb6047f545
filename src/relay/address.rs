//! A lobby is found by its code or by its id, and both lead to the same slot.

use uuid::Uuid;

use super::secrets::Random;
use crate::placement::{Placement, SLOTS};

/// No 0, 1, I or O: codes are read aloud and typed.
const CODE_ALPHABET: &[u8] = b"23456789ABCDEFGHJKLMNPQRSTUVWXYZ";
/// One code in `SLOTS` leads to a given slot, so this many misses mean that the slot has no free code.
const MAX_CODE_TRIES: usize = 32 * SLOTS as usize;

pub(crate) fn slot_of_code(placement: &Placement, game: &str, code: &str) -> u16 {
    placement.slot(&[b"lobby", game.as_bytes(), code.as_bytes()])
}

/// The slot is a keyed hash of the id's first 14 bytes, XOR its last two. So an id for any slot can be made without a
/// search, and a client cannot tell the slot from the id.
pub(crate) fn slot_of_id(placement: &Placement, id: Uuid) -> u16 {
    let [head @ .., high, low] = id.into_bytes();
    (placement.slot(&[b"lobby id", &head]) ^ u16::from_be_bytes([high, low])) % SLOTS
}

pub(crate) fn mint_id(placement: &Placement, slot: u16, random: &mut Random) -> Uuid {
    let id = random.uuid();
    Uuid::from_u128(id.as_u128() ^ u128::from(slot_of_id(placement, id) ^ slot))
}

/// A random code for which `fits` is true, or `None` if none turns up.
pub(crate) fn mint_code(length: usize, random: &mut Random, mut fits: impl FnMut(&str) -> bool) -> Option<String> {
    // Only one result of each seed is ever seen, so the fast generator gives nothing away.
    let mut draws = fastrand::Rng::with_seed(u64::from_le_bytes(random.bytes()));
    let mut code = String::with_capacity(length);
    for _ in 0..MAX_CODE_TRIES {
        code.clear();
        code.extend((0..length).map(|_| char::from(CODE_ALPHABET[draws.usize(..CODE_ALPHABET.len())])));
        if fits(&code) {
            return Some(code);
        }
    }
    None
}

pub(crate) fn random_slot(random: &mut Random) -> u16 {
    u16::from_le_bytes(random.bytes()) % SLOTS
}
