use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

use indexmap::IndexMap;

/// What [`See::near`](crate::See::near) can search: a `Vec`, slice, array, `IndexMap`, `BTreeMap` or `HashMap`.
pub trait Collection {
    /// What names an item: its position in a list, or a borrow of its key in a map.
    type Key<'a>: Hash
    where
        Self: 'a;
    /// One of the things.
    type Item;
    /// What [`Collection::nth`] needs in order to be quick. For a map without positions, it is a copy of the keys.
    type Lookup: Default + 'static;

    /// Fills `lookup`, and gives all the items in order.
    fn items(&self, lookup: &mut Self::Lookup) -> impl Iterator<Item = &Self::Item>;

    /// The item that [`Collection::items`] gave in this place, counting from 0.
    fn nth(&self, lookup: &Self::Lookup, number: usize) -> (Self::Key<'_>, &Self::Item);
}

macro_rules! impl_for_list {
    ($list:ty $(, $len:ident)?) => {
        impl<T $(, const $len: usize)?> Collection for $list {
            type Key<'a> = usize where Self: 'a;
            type Item = T;
            type Lookup = ();

            fn items(&self, (): &mut ()) -> impl Iterator<Item = &T> {
                self.iter()
            }

            fn nth(&self, (): &(), number: usize) -> (usize, &T) {
                (number, &self[number])
            }
        }
    };
}

impl_for_list!([T]);
impl_for_list!([T; N], N);
impl_for_list!(Vec<T>);

impl<K: Hash, T, S> Collection for IndexMap<K, T, S> {
    type Key<'a>
        = &'a K
    where
        Self: 'a;
    type Item = T;
    type Lookup = ();

    fn items(&self, (): &mut ()) -> impl Iterator<Item = &T> {
        self.values()
    }

    fn nth(&self, (): &(), number: usize) -> (&K, &T) {
        self.get_index(number).expect("the map is as it was indexed")
    }
}

macro_rules! impl_for_map {
    ($map:ty, $key_bound:path $(, $hasher:ident)?) => {
        impl<K: $key_bound + Hash + Clone + 'static, T $(, $hasher: BuildHasher)?> Collection for $map {
            type Key<'a> = &'a K where Self: 'a;
            type Item = T;
            type Lookup = Vec<K>;

            fn items(&self, keys: &mut Vec<K>) -> impl Iterator<Item = &T> {
                copy_keys(self.keys(), keys);
                self.values()
            }

            fn nth(&self, keys: &Vec<K>, number: usize) -> (&K, &T) {
                self.get_key_value(&keys[number]).expect("the map is as it was indexed")
            }
        }
    };
}

impl_for_map!(BTreeMap<K, T>, Ord);
impl_for_map!(HashMap<K, T, S>, Eq, S);

/// Reuses the memory of the last copy's keys.
fn copy_keys<'a, K: Clone + 'a>(mut keys: impl ExactSizeIterator<Item = &'a K>, copy: &mut Vec<K>) {
    copy.truncate(keys.len());
    copy.iter_mut().zip(&mut keys).for_each(|(old, key)| old.clone_from(key));
    copy.extend(keys.cloned());
}
