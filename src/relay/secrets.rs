//! Unguessable values, and the hashes under which secrets are kept.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use uuid::Uuid;

/// SHA-256 of a secret seed and a counter: as unpredictable as the seed, and repeatable in tests.
pub(crate) struct Random {
    seed: [u8; 32],
    counter: u64,
}

impl Random {
    pub(crate) fn new(seed: [u8; 32]) -> Self {
        Self { seed, counter: 0 }
    }

    pub(crate) fn bytes<const N: usize>(&mut self) -> [u8; N] {
        self.counter += 1;
        let block = Sha256::new().chain_update(self.seed).chain_update(self.counter.to_le_bytes()).finalize();
        std::array::from_fn(|index| block[index])
    }

    pub(crate) fn uuid(&mut self) -> Uuid {
        uuid::Builder::from_random_bytes(self.bytes()).into_uuid()
    }

    pub(crate) fn token(&mut self) -> String {
        URL_SAFE_NO_PAD.encode(self.bytes::<24>())
    }
}

/// A salted hash of a token or password. It is a fast one: it runs on a core that is relaying other rooms.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Hashed {
    #[serde(with = "serde_bytes")]
    salt: [u8; 16],
    #[serde(with = "serde_bytes")]
    sha256: [u8; 32],
}

impl Hashed {
    pub(crate) fn new(secret: &str, random: &mut Random) -> Self {
        let salt = random.bytes();
        Self { salt, sha256: hash(salt, secret) }
    }

    pub(crate) fn matches(&self, secret: &str) -> bool {
        hash(self.salt, secret).ct_eq(&self.sha256).into()
    }
}

fn hash(salt: [u8; 16], secret: &str) -> [u8; 32] {
    Sha256::new().chain_update(salt).chain_update(secret).finalize().into()
}
