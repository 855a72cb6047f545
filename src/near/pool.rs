//! Lists that reuse their memory, so that a steady tick's searches allocate nothing.

use std::cell::RefCell;
use std::thread::LocalKey;

/// What a thread keeps of each kind of list: this many, of at most this size.
const MAX_SPARE_LISTS: usize = 16;
const MAX_SPARE_BYTES: usize = 4 << 20;

pub(super) type Spare<T> = RefCell<Vec<Vec<T>>>;

/// A list that goes back to its thread's spare ones when it is dropped.
pub(super) struct Pooled<T: 'static> {
    pub list: Vec<T>,
    spare: &'static LocalKey<Spare<T>>,
}

impl<T> Pooled<T> {
    pub(super) fn new(spare: &'static LocalKey<Spare<T>>) -> Self {
        Self { list: spare.with_borrow_mut(Vec::pop).unwrap_or_default(), spare }
    }
}

impl<T: Copy> Clone for Pooled<T> {
    fn clone(&self) -> Self {
        let mut copy = Self::new(self.spare);
        copy.list.extend_from_slice(&self.list);
        copy
    }
}

impl<T> Drop for Pooled<T> {
    fn drop(&mut self) {
        // A thread that is ending may have dropped its spare lists already.
        _ = self.spare.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            if spare.len() < MAX_SPARE_LISTS && self.list.capacity() * size_of::<T>() <= MAX_SPARE_BYTES {
                self.list.clear();
                spare.push(std::mem::take(&mut self.list));
            }
        });
    }
}
