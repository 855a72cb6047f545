//! Marks a part that many views hold.

use serde::{Serialize, Serializer};

use super::capture::Capture;

/// The name of the newtype struct by which a shared part reaches [`Capture`].
pub(super) const MARKER: &str = "$tickshard::Shared";

/// A part of a view that is serialised, compared and encoded once per send, however many views hold it.
///
/// It is recognised by its address and type, for one send only. Shared parts nest, and may be the whole view. To any
/// other serializer it is the part itself.
pub struct Shared<'a, T>(&'a T);

impl<'a, T: Serialize> Shared<'a, T> {
    /// `part` must stay where it is, unchanged, until the send is over. A temporary would hand its address to the
    /// next one, and so show one player another's view.
    pub(crate) fn new(part: &'a T) -> Self {
        Shared(part)
    }
}

/// What lives for ever keeps its address, so anyone may share it.
impl<T: Serialize> From<&'static T> for Shared<'static, T> {
    fn from(part: &'static T) -> Self {
        Self::new(part)
    }
}

impl<T> Clone for Shared<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Shared<'_, T> {}

impl<T: Serialize> Serialize for Shared<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // No other serializer may see the marker: serde's buffering ones would replay it with a temporary's address.
        if typeid::of::<S>() == typeid::of::<Capture>() {
            serializer.serialize_newtype_struct(MARKER, self.0)
        } else {
            self.0.serialize(serializer)
        }
    }
}
