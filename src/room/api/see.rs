use std::marker::PhantomData;

use serde::Serialize;
use serde::ser::SerializeMap;

use crate::near::Nearby;
use crate::sync::Shared;

/// The state, as a view hook gets it.
pub struct See<'a, G> {
    /// The whole state, secrets included. A view may borrow from it.
    pub game: &'a G,
    // Invariant, so that `'a` cannot shrink to fit a temporary.
    send: PhantomData<fn(&'a ()) -> &'a ()>,
}

impl<'a, G> See<'a, G> {
    pub(in crate::room) fn new(game: &'a G, _nearby: &'a Nearby, _viewer: Option<&'a str>) -> Self {
        Self { game, send: PhantomData }
    }

    /// Marks a part of the state that many views hold. It is serialised, compared and encoded once for all of them.
    ///
    /// Parts are told apart by address, and two temporaries can have the same one, which would show a player
    /// another's secret. So only borrows of the state compile:
    ///
    /// ```compile_fail,E0597
    /// # use tickshard::prelude::*;
    /// fn view(see: See<Vec<String>>) {
    ///     let hand = see.game[0].clone();
    ///     see.share(&hand);
    /// }
    /// ```
    pub fn share<T: Serialize>(self, part: &'a T) -> Shared<'a, T> {
        Shared::new(part)
    }
}

impl<G> Clone for See<'_, G> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<G> Copy for See<'_, G> {}

/// Puts key and value pairs in a view as an object, without collecting them first.
pub fn as_map<K: Serialize, V: Serialize>(entries: impl Iterator<Item = (K, V)> + Clone) -> impl Serialize {
    struct Entries<I>(I);

    impl<K: Serialize, V: Serialize, I: Iterator<Item = (K, V)> + Clone> Serialize for Entries<I> {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let (fewest, most) = self.0.size_hint();
            let mut map = serializer.serialize_map(most.filter(|&most| most == fewest))?;
            // Not `collect_map`, which keeps the iterator in memory: a view may pass over thousands for each it takes.
            for (key, value) in self.0.clone() {
                map.serialize_entry(&key, &value)?;
            }
            map.end()
        }
    }

    Entries(entries)
}
