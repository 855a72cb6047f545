//! Which core a room lives on: its key hashes to a slot, and slots map to cores.

use std::hash::Hasher;

use siphasher::sip::SipHasher13;

/// How many slots there are. Saved keys begin with the slot, so this never changes.
pub(crate) const SLOTS: u16 = 4096;

/// The keyed hash of one deployment. Without the key, nobody can aim rooms at one core.
#[derive(Clone)]
pub struct Placement {
    hasher: SipHasher13,
}

impl Placement {
    /// `key` is made once per deployment and stored with its data.
    pub fn new(key: [u8; 16]) -> Self {
        Self { hasher: SipHasher13::new_with_key(&key) }
    }

    /// The slot of the name made of these parts.
    pub fn slot(&self, parts: &[&[u8]]) -> u16 {
        let mut hasher = self.hasher;
        for part in parts {
            hasher.write(&(part.len() as u64).to_le_bytes());
            hasher.write(part);
        }
        (hasher.finish() % u64::from(SLOTS)) as u16
    }
}

/// The core that owns `slot`.
pub(crate) fn core_of(slot: u16, cores: usize) -> usize {
    usize::from(slot) % cores
}
