//! Catches panics in authors' code.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
    static LOCATION: Cell<Option<String>> = const { Cell::new(None) };
}

/// Runs `code`, and gives the message of its panic. Whatever it was changing must be thrown away after one.
pub(crate) fn guard<T>(code: impl FnOnce() -> T) -> Result<T, String> {
    let outer = GUARDED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(code));
    GUARDED.set(outer);
    result.map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref().copied());
        let message = text.unwrap_or("a panic without a message");
        let message = &message[..message.floor_char_boundary(1_000)];
        LOCATION.take().map_or_else(|| message.to_owned(), |location| format!("{message} at {location}"))
    })
}

/// Has guarded panics give their place in the source in their message, and print nothing. Others print as before.
pub(crate) fn quieten() {
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if GUARDED.get() { LOCATION.set(info.location().map(ToString::to_string)) } else { print(info) }
    }));
}
