use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Why [`Data`] could not be read. Any error converts to it with `?`, and so does a string with `.into()`.
pub type DataError = Box<dyn std::error::Error + Send + Sync>;

/// Far deeper than the encoder gets on a shard's stack, so that what was saved is never too deep to load.
const MAX_DEPTH: usize = u16::MAX as usize;

/// A saved value whose type the reader names: an old state, or what a player carries between rooms.
///
/// It is MessagePack with field names, so it can be read as any type with the same shape.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Data(#[serde(with = "serde_bytes")] Vec<u8>);

impl Data {
    /// Saves a value.
    pub fn new<T: Serialize + ?Sized>(value: &T) -> Result<Self, DataError> {
        Self::with_size_hint(value, 0)
    }

    /// Begins with space for a little more than `size_bytes`, which spares growing the buffer again and again.
    pub(crate) fn with_size_hint<T: Serialize + ?Sized>(value: &T, size_bytes: usize) -> Result<Self, DataError> {
        let mut bytes = Vec::with_capacity(size_bytes + size_bytes / 8);
        // Human-readable, because serde's buffer for tagged enums and flattened fields always claims to be.
        value.serialize(&mut rmp_serde::Serializer::new(&mut bytes).with_struct_map().with_human_readable())?;
        Ok(Self(bytes))
    }

    /// Reads the value as a `T`.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T, DataError> {
        let mut deserializer = rmp_serde::Deserializer::from_read_ref(&self.0).with_human_readable();
        deserializer.set_max_depth(MAX_DEPTH);
        Ok(T::deserialize(&mut deserializer)?)
    }

    pub(crate) fn from_bytes(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }

    pub(crate) fn into_bytes(self) -> Vec<u8> {
        self.0
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub(crate) fn size_bytes(&self) -> usize {
        self.0.len()
    }
}
