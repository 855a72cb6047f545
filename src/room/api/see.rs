use std::marker::PhantomData;

use serde::Serialize;
use serde::ser::SerializeMap;

use crate::near::{Area, Collection, Nearby};
use crate::sync::Shared;

/// The state, as a view hook gets it.
pub struct See<'a, G> {
    /// The whole state, secrets included. A view may borrow from it.
    pub game: &'a G,
    nearby: &'a Nearby,
    /// The player's id, which for the spectators is empty.
    viewer: &'a str,
    // Invariant, so that `'a` cannot shrink to fit a temporary.
    send: PhantomData<fn(&'a ()) -> &'a ()>,
}

impl<'a, G> See<'a, G> {
    pub(in crate::room) fn new(game: &'a G, nearby: &'a Nearby, viewer: Option<&'a str>) -> Self {
        nearby.begin_view();
        Self { game, nearby, viewer: viewer.unwrap_or_default(), send: PhantomData }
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

    /// The keys and items of `things` that are in `area`, in the collection's own order. An item's key in a list is its
    /// index. One whose position is NaN or infinite is never found.
    ///
    /// ```
    /// # use tickshard::{Area, prelude::*};
    /// fn view(see: See<Vec<[f64; 2]>>) -> impl Serialize {
    ///     let near = see.near(see.game, |&[x, y]| (x, y), Area::circle(0.0, 0.0, 300.0));
    ///     as_map(near.map(move |(id, unit)| (id, see.share(unit))))
    /// }
    /// ```
    ///
    /// The first view of a send builds an index, and the others search it. So `things` must be a borrow of the state,
    /// and a `position` that captures a variable does not compile.
    pub fn near<C: Collection + ?Sized, F: Fn(&C::Item) -> (f64, f64)>(
        self,
        things: &'a C,
        position: F,
        area: Area,
    ) -> impl Iterator<Item = (C::Key<'a>, &'a C::Item)> + Clone + use<'a, G, C, F> {
        self.nearby.find(things, position, area, None)
    }

    /// As [`See::near`], but what this viewer saw last time stays until it is more than `margin` outside the area. So a
    /// thing that moves along the edge does not flicker.
    pub fn near_with_margin<C: Collection + ?Sized, F: Fn(&C::Item) -> (f64, f64)>(
        self,
        things: &'a C,
        position: F,
        area: Area,
        margin: f64,
    ) -> impl Iterator<Item = (C::Key<'a>, &'a C::Item)> + Clone + use<'a, G, C, F> {
        self.nearby.find(things, position, area, Some((margin, self.viewer)))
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
