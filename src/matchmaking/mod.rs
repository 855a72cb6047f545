//! Finding a game: each game's directory of rooms, and the server's queues and parties.

mod code;
mod directory;
mod queues;
#[cfg(test)]
pub(crate) mod tests;

pub(crate) use self::directory::Directory;
pub(crate) use self::queues::{Queues, find_queue};

/// How long a directory or a queue waits for a room to hold seats, before it gives up on that room.
const HOLD_TIMEOUT_MS: u64 = 8_000;
