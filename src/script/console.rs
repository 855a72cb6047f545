//! From `console` to the log.

use std::cell::Cell;
use std::time::Instant;

use rquickjs::prelude::Func;
use rquickjs::{Object, Result};

use super::scope::Scope;

/// For each game, on each core.
const MAX_LINES_PER_SECOND: u32 = 50;
const MAX_LINE_BYTES: usize = 2_000;

/// `file` is the game's.
pub(super) fn define(native: &Object, file: String) -> Result<()> {
    let (since, lines, name) = (Cell::new(Instant::now()), Cell::new(0u32), file.clone());
    let may_log = move || {
        if since.get().elapsed().as_secs() > 0 {
            since.set(Instant::now());
            lines.set(0);
        }
        if lines.get() == MAX_LINES_PER_SECOND {
            tracing::warn!(file = name, "the game prints more than the log shows");
        }
        lines.replace(lines.get().saturating_add(1)) < MAX_LINES_PER_SECOND
    };
    native.set("mayLog", Func::from(may_log))?;
    native.set("log", Func::from(move |level: String, text: String| log(&file, &level, &text)))
}

fn log(file: &str, level: &str, text: &str) {
    // The text may be a player's, so it must not start a line or steer the terminal.
    let text = text[..text.floor_char_boundary(MAX_LINE_BYTES)].replace(char::is_control, " ");
    let room = Scope::with(|scope| scope?.cx.as_ref().map(|cx| cx.room_id().to_string()));
    match level {
        "error" => tracing::error!(file, room, "console: {text}"),
        "warn" => tracing::warn!(file, room, "console: {text}"),
        "debug" => tracing::debug!(file, room, "console: {text}"),
        _ => tracing::info!(file, room, "console: {text}"),
    }
}
