use std::hash::Hash;

use ahash::{AHashSet, RandomState};

use super::{Area, Found, NearIndex};

/// What one viewer was last shown, so that a thing at the edge of their area does not flicker. It holds a hash of the
/// key of each thing in two views, and no more.
#[derive(Default)]
pub(crate) struct Memory {
    hasher: RandomState,
    last_view: AHashSet<u64>,
    this_view: AHashSet<u64>,
}

impl Memory {
    /// Comes before each of the viewer's views.
    pub(crate) fn begin_view(&mut self) {
        std::mem::swap(&mut self.last_view, &mut self.this_view);
        self.this_view.clear();
    }

    /// Finds what is in `area`, and what the last view had that is still within `margin` of it. Points' numbers may
    /// change between views, so `key` tells things apart, also from those of the view's other searches.
    pub(crate) fn find<K: Hash>(
        &mut self,
        index: &NearIndex,
        area: Area,
        margin: f64,
        mut key: impl FnMut(usize) -> K,
    ) -> Found {
        index.find_if(area.widened(margin), |number, (x, y)| {
            let hash = self.hasher.hash_one(key(number));
            let is_shown = area.contains(x, y) || self.last_view.contains(&hash);
            if is_shown {
                self.this_view.insert(hash);
            }
            is_shown
        })
    }
}
