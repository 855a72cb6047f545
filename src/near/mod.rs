//! Finds the things that are near a place.

/// What a room keeps between the views that ask for near things.
#[derive(Default)]
pub(crate) struct Nearby {}

impl Nearby {
    /// The state may have changed since the last view.
    pub(crate) fn state_changed(&mut self) {}

    pub(crate) fn forget_viewer(&mut self, _player: &str) {}
}
