//! What a room keeps between the views that ask for near things.

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

use ahash::AHashMap;

use super::{Area, Collection, Found, Memory, NearIndex};

/// A collection's address and size, and the types of it and of the function that reads its positions.
type Source = (usize, usize, TypeId);

#[derive(Default)]
pub(crate) struct Nearby {
    /// Counts the changes of state.
    state: u64,
    /// Counts the views.
    view: Cell<u64>,
    /// Is made by the first search, so a game that has none pays nothing.
    kept: RefCell<Option<Box<Kept>>>,
}

#[derive(Default)]
struct Kept {
    /// Each is an [`Indexed`], with the state that it was last built for.
    indexes: AHashMap<Source, (Option<u64>, Rc<dyn Any>)>,
    /// The last state that was searched.
    searched: u64,
    /// Each has the last view that used it. All spectators are one viewer, with the empty name.
    viewers: AHashMap<String, (u64, Memory)>,
}

#[derive(Default)]
struct Indexed<Lookup> {
    index: NearIndex,
    lookup: Lookup,
}

impl Nearby {
    /// The state may have changed since the last view.
    pub(crate) fn state_changed(&mut self) {
        self.state += 1;
    }

    /// Comes before each view.
    pub(crate) fn begin_view(&self) {
        self.view.update(|view| view + 1);
    }

    pub(crate) fn forget_viewer(&mut self, player: &str) {
        if let Some(kept) = self.kept.get_mut() {
            kept.viewers.remove(player);
        }
    }

    /// `things` must stay where it is, unchanged, until the state changes. `margin` comes with the viewer's name.
    pub(crate) fn find<'a, C: Collection + ?Sized, F: Fn(&C::Item) -> (f64, f64)>(
        &self,
        things: &'a C,
        position: F,
        area: Area,
        margin: Option<(f64, &str)>,
    ) -> Near<'a, C> {
        const { assert!(size_of::<F>() == 0, "all views share an index, so the position closure may capture nothing") };
        let source = (std::ptr::from_ref(things).addr(), size_of_val(things), typeid::of::<(&C, F)>());
        let mut kept = self.kept.borrow_mut();
        let kept = kept.get_or_insert_default();
        let indexed = kept.index(source, self.state, |Indexed { index, lookup }| {
            index.rebuild(things.items(lookup).map(&position));
        });
        let found = match margin {
            None => indexed.index.find(area),
            Some((margin, viewer)) => {
                let key = |number| (source.0, source.2, things.nth(&indexed.lookup, number).0);
                kept.memory(viewer, self.view.get()).find(&indexed.index, area, margin, key)
            }
        };
        Near { things, indexed, found }
    }

    /// How many indexes and viewers are kept.
    #[cfg(test)]
    pub(super) fn counts(&self) -> (usize, usize) {
        self.kept.borrow().as_ref().map_or((0, 0), |kept| (kept.indexes.len(), kept.viewers.len()))
    }
}

impl Kept {
    fn index<L: Default + 'static>(
        &mut self,
        source: Source,
        state: u64,
        build: impl FnOnce(&mut Indexed<L>),
    ) -> Rc<Indexed<L>> {
        if self.searched != state {
            // An index that the last send did not use is of a collection that has moved or gone.
            let last = std::mem::replace(&mut self.searched, state);
            self.indexes.retain(|_, (built, _)| *built == Some(last));
        }
        let (built, indexed) = self.indexes.entry(source).or_insert_with(|| (None, Rc::<Indexed<L>>::default()));
        if *built != Some(state) {
            build(Rc::get_mut(indexed).and_then(<dyn Any>::downcast_mut).expect("no view outlives its state"));
            *built = Some(state);
        }
        indexed.clone().downcast().expect("the source names the type")
    }

    fn memory(&mut self, viewer: &str, view: u64) -> &mut Memory {
        if !self.viewers.contains_key(viewer) {
            self.viewers.insert(viewer.to_owned(), Default::default());
        }
        let (last_view, memory) = self.viewers.get_mut(viewer).expect("it was just added");
        if std::mem::replace(last_view, view) != view {
            memory.begin_view();
        }
        memory
    }
}

/// The keys and items that a search found.
pub(crate) struct Near<'a, C: Collection + ?Sized> {
    things: &'a C,
    indexed: Rc<Indexed<C::Lookup>>,
    found: Found,
}

impl<C: Collection + ?Sized> Clone for Near<'_, C> {
    fn clone(&self) -> Self {
        Self { things: self.things, indexed: self.indexed.clone(), found: self.found.clone() }
    }
}

impl<'a, C: Collection + ?Sized> Iterator for Near<'a, C> {
    type Item = (C::Key<'a>, &'a C::Item);

    fn next(&mut self) -> Option<Self::Item> {
        self.found.next().map(|number| self.things.nth(&self.indexed.lookup, number))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.found.size_hint()
    }
}
