use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher24;
use uuid::Uuid;

/// A room's random numbers, from [`Cx::dice`](super::Cx::dice).
///
/// They are saved and undone with the state. Each is a keyed hash of a counter, so the ones that players have seen
/// say nothing about the rest.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Dice {
    key: (u64, u64),
    rolls: u64,
}

impl Dice {
    pub(crate) fn new(seed: u128) -> Self {
        Self { key: ((seed >> 64) as u64, seed as u64), rolls: 0 }
    }

    /// 64 random bits.
    pub fn bits(&mut self) -> u64 {
        self.rolls += 1;
        SipHasher24::new_with_keys(self.key.0, self.key.1).hash(&self.rolls.to_le_bytes())
    }

    /// A number from 0 up to, but not including, 1.
    pub fn fraction(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// A whole number from 0 up to, but not including, `limit`. Panics if `limit` is 0.
    pub fn below(&mut self, limit: usize) -> usize {
        assert!(limit > 0, "no whole number is below 0");
        ((u128::from(self.bits()) * limit as u128) >> 64) as usize
    }

    /// Puts `items` in a random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }

    pub(crate) fn seed(&mut self) -> u128 {
        u128::from(self.bits()) << 64 | u128::from(self.bits())
    }

    pub(crate) fn uuid(&mut self) -> Uuid {
        uuid::Builder::from_random_bytes(self.seed().to_be_bytes()).into_uuid()
    }
}
