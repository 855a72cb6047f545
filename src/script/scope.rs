//! Lets the native functions that JavaScript calls reach the room whose hook is running.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr::NonNull;

use super::live::Live;
use crate::room::Cx;

/// What the code that is running may do. `js/host.js` knows the first two by their numbers.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    /// A view or a question, which may change nothing.
    Read,
    /// A hook that often refuses, so it is worth noting whether it writes to the state first.
    Watched,
    Free,
    /// Deferred work, which may also `fetch`.
    Task,
}

pub(super) struct Scope<'s, 'a> {
    pub live: &'s Live,
    /// Unset for `migrate` and `history`.
    pub cx: Option<&'s mut Cx<'a>>,
    pub access: Access,
}

thread_local! {
    static CURRENT: Cell<Option<NonNull<()>>> = const { Cell::new(None) };
}

/// Puts back what was current before, also after a panic.
struct Outer(Option<NonNull<()>>);

impl Drop for Outer {
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

impl Scope<'_, '_> {
    pub(super) fn enter<T>(mut self, code: impl FnOnce() -> T) -> T {
        let _outer = Outer(CURRENT.replace(Some(NonNull::from(&mut self).cast())));
        code()
    }

    /// Gives `None` if no hook is running, as while a game loads.
    pub(super) fn with<T>(work: impl FnOnce(Option<&mut Scope>) -> T) -> T {
        let outer = Outer(CURRENT.take());
        // SAFETY: the pointer is set only while `enter` holds the scope, and is taken out for as long as it is lent here.
        // `work` must accept any lifetimes, so it can neither keep the scope nor put anything shorter-lived into it.
        work(outer.0.map(|scope| unsafe { scope.cast().as_mut() }))
    }
}
