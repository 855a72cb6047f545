//! Keeps quiet connections alive. Their clients cannot be relied on for that, because a hidden tab's timers run only once a
//! minute.

use super::core::{Core, Session, Timer};
use crate::ConnId;

/// A connection that has been quiet for this long is pinged, so that no proxy takes it for dead.
const PING_AFTER_MS: u64 = 25_000;

/// When a connection that is quiet from `since_ms` is pinged. It is a whole second, so that a core wakes once for many.
pub(super) fn ping_ms(since_ms: u64) -> u64 {
    (since_ms + PING_AFTER_MS) / 1_000 * 1_000
}

/// Returns false if the connection is no visitor's.
pub(super) fn ping_visitor(core: &mut Core, conn: ConnId) -> bool {
    let Some(Session::Visitor(visitor)) = core.sessions.get(conn) else { return false };
    core.io.ping(conn, b"");
    visitor.timer = core.wheel.set(ping_ms(core.now_ms), Timer::Quiet(conn));
    true
}
